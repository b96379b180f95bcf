"""Running commands as a person does: on a terminal, or, to save a start-up, in this process."""

import os
import pty
import re
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

from click.testing import CliRunner

from army.cli.main import army as group
from support.world import BIN, eventually


def call(command, *args, code=0):
    result = CliRunner().invoke(command, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def army(*args, code=0):
    return call(group, *args, code=code)


class Terminal:
    def __init__(self, process, master):
        self.process, self._master = process, master
        self._seen = b""
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with suppress(OSError):  # The command has ended.
            while chunk := os.read(self._master, 4096):
                self._seen += chunk

    @property
    def raw(self):
        return self._seen.decode(errors="replace")

    @property
    def text(self):
        """All that was ever shown, without colours and cursor movements."""
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw).replace("\r\n", "\n")

    def expect(self, text, times=1):
        eventually(lambda: self.text.count(text) >= times or not self._reader.is_alive())
        assert self.text.count(text) >= times, self.text

    def type(self, line):
        os.write(self._master, f"{line}\n".encode())

    def wait(self):
        code = self.process.wait(120)
        self._reader.join()
        return code


@contextmanager
def on_terminal(name, *args, columns=80, **variables):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (200, columns))
    environment = os.environ | {"TERM": "xterm-256color"} | variables
    process = subprocess.Popen([BIN / name, *map(str, args)], stdin=slave, stdout=slave, stderr=slave, env=environment)
    os.close(slave)
    terminal = Terminal(process, master)
    try:
        yield terminal
    finally:
        process.terminate()
        terminal.wait()
        os.close(master)
