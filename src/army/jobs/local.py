"""Running each job in a process of its own on this machine. `process.py` is the other end."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, cast

from army.config.schema import Config
from army.home import Home
from army.jobs.base import JobLost, OnActivity, Result, Spec
from army.jobs.stop import Stop
from army.process.supervise import POLL_SECONDS
from army.text import secrets


@dataclass(frozen=True)
class Order:
    """A job, and what of the calling process its own process needs."""

    spec: Spec[Any]
    home: Home
    config: Config
    stop_file: Path | None
    environment: dict[str, str]
    secrets: list[str]
    """To mask in its logs."""


class LocalExecutor:
    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        _forker.start()

    def run(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity = lambda _: None) -> Result:
        line, far_line = Pipe()
        far_lifeline, lifeline = Pipe(duplex=False)
        with line, lifeline:
            with far_line, far_lifeline:
                _forker.fork(far_line.fileno(), far_lifeline.fileno())
            with suppress(ConnectionError):  # Reading finds out that it has died.
                line.send(Order(spec, self._home, self._config, stop.file, dict(os.environ), secrets.known()))
            return cast(Result, _follow(line, stop, on_activity))


def _follow(line: Connection, stop: Stop, on_activity: OnActivity) -> object:
    """Relay activity until the job ends. Of `stop` only the caller's reason is sent: the job sees the rest itself."""
    reason = None
    while True:
        if not reason and (reason := stop.asked()):
            with suppress(ConnectionError):
                line.send(reason)
        if not line.poll(POLL_SECONDS):
            continue
        try:
            kind, value = line.recv()
        except (EOFError, OSError):
            raise JobLost("jobs.job_lost") from None
        if kind == "activity":
            on_activity(value)
        elif kind == "error":
            raise value
        else:
            return value


class _Forker:
    """A process that has imported all that jobs need, and forks one for each job. It ends when this one does.

    Importing takes longer than most of a job's own work, and forking the dispatcher is unsafe, since it has threads.
    The forkserver of `multiprocessing` runs the main script again in each child, and listens on a named socket.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        """Start it, unless it is running. This does not wait for its imports."""
        with self._lock:
            if not self._running or self._running[0].poll() is not None:
                near, far = socket.socketpair()
                # -P keeps the working directory, which may be anyone's repository, from shadowing a module.
                command = [sys.executable, "-P", "-m", "army.jobs.process"]
                with far:
                    forker = subprocess.Popen(command, stdin=far.fileno(), stdout=DEVNULL, start_new_session=True)
                self._running = forker, near
            return self._running[1]

    def fork(self, *descriptors: int) -> None:
        socket.send_fds(self.start(), [b"."], descriptors)


_forker = _Forker()
