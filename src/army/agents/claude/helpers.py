"""Running `apiKeyHelper` and the clouds' credential commands whenever claude asks for one.

claude would run them in the checkout and outside the sandbox, where `./key.sh` or `python -m vault` is the worker's to
write. And army could not mask a key that it had never seen. So claude gets commands that only ask army.
"""

import selectors
import shlex
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from army.catalogue import Phrase
from army.config.claude_setup import KEY_HELPER, Setup
from army.config.credentials import secrets_in
from army.process.supervise import POLL_SECONDS, supervise
from army.text.escape import for_terminal, one_line
from army.text.secrets import also_mask

PATIENCE_SECONDS = 60
"""Nobody is there to finish a sign-in in a browser."""
_ASK = (
    "import socket, sys; line = socket.socket(socket.AF_UNIX); line.connect(sys.argv[1]); "
    "answer = line.makefile('rb').read(); sys.stdout.buffer.write(answer[1:]); sys.exit(answer[:1] != b'+')"
)


class Helpers:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._over = threading.Event()
        self.failure: Phrase | None = None
        """Why the last one that ran has failed, if it has."""

    @contextmanager
    def serving(self, directory: Path) -> Iterator[dict[str, str]]:
        """Gives claude's settings for them. `directory` is for the sockets, and out of every sandbox's sight."""
        with ExitStack() as stack:
            waiting, commands = stack.enter_context(selectors.DefaultSelector()), {}
            for name in self._setup.helpers:
                path = str(directory / name)
                listener = stack.enter_context(socket.socket(socket.AF_UNIX))
                listener.bind(path)
                listener.listen()
                waiting.register(listener, selectors.EVENT_READ, (listener, name))
                commands[name] = shlex.join((sys.executable, "-I", "-S", "-c", _ASK, path))
            if commands:
                (thread := threading.Thread(target=self._serve, args=(waiting,))).start()
                stack.callback(thread.join)
                stack.callback(self._over.set)
            yield commands

    def _serve(self, waiting: selectors.BaseSelector) -> None:
        while not self._over.is_set():
            for key, _ in waiting.select(POLL_SECONDS):
                listener, name = key.data
                with suppress(ConnectionError), listener.accept()[0] as line:
                    if (output := self.run(name)) is not None:
                        line.sendall(b"+" + output)

    def run(self, name: str) -> bytes | None:
        """What the helper prints, or None if it fails. It has all of army's variables, and the settings' `env`."""
        output, errors = bytearray(), bytearray()
        exit = supervise(
            ("/bin/sh", "-c", self._setup.helpers[name]),
            cwd=Path.home(),
            env=self._setup.variables,
            on_output=output.extend,
            on_stderr=errors.extend,
            should_stop=lambda: "the run is over" if self._over.is_set() else None,
            seconds=PATIENCE_SECONDS,
        )
        printed = output.decode(errors="replace")
        also_mask(*printed.split() if name == KEY_HELPER else secrets_in(printed))
        if exit.cut == "timeout":
            self.failure = Phrase("account.helper_silent", name=name, seconds=PATIENCE_SECONDS)
        elif exit.code:
            said = one_line(for_terminal(errors.decode(errors="replace")) or f"exit code {exit.code}", 300)
            self.failure = Phrase("account.helper_failed", name=name, said=said)
        else:
            self.failure = None
        return None if self.failure else bytes(output)
