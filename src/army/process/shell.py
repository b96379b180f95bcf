"""A shell whose commands army runs: a runtime starts `shell_client.py`, which hands its arguments and streams here."""

import json
import os
import select
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from army.process.ports import serving

Start = Callable[
    [Sequence[str], Path, Sequence[int], Sequence[Path]], AbstractContextManager["subprocess.Popen[bytes]"]
]
"""Starts bash with these arguments, in this directory, on these three streams, and kills it on leaving.

The last argument lists what else it must be able to read.
"""


@contextmanager
def served_shell(directory: Path, start: Start) -> Iterator[tuple[str, ...]]:
    """Gives a command line that takes bash's arguments. A command ends when the client that asked for it does."""

    def handle(client: socket.socket) -> None:
        with ExitStack() as stack:
            _, streams, _, _ = socket.recv_fds(client, 1, 3)
            for stream in streams:
                stack.callback(os.close, stream)
            if not (line := stack.enter_context(client.makefile("rb")).readline()).endswith(b"\n"):
                return
            request = json.loads(line)
            shown = [Path(each) for each in request["shown"]]
            command = stack.enter_context(start(request["arguments"], Path(request["cwd"]), streams, shown))
            ended = os.pidfd_open(command.pid)
            stack.callback(os.close, ended)
            watch = select.poll()
            for each in (ended, client):
                watch.register(each, select.POLLIN)
            watch.poll()
        client.sendall(str(command.returncode if command.returncode >= 0 else 128 - command.returncode).encode())

    with serving(directory, handle):
        yield sys.executable, "-I", "-S", str(Path(__file__).with_name("shell_client.py")), str(directory)
