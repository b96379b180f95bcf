"""Running each job in a process of its own on this machine. `process.py` is the other end."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, cast

from army.config.schema import Config
from army.home import Home
from army.jobs.base import JobLost, OnActivity, Result, Spec
from army.jobs.forker import forker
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
    def __init__(self, home: Home, config: Config, variables: Mapping[str, str] = {}) -> None:
        """A job's environment is this process's, and `variables`."""
        self._home, self._config, self._variables = home, config, variables

    def run(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity = lambda _: None) -> Result:
        line, far_line = Pipe()
        far_lifeline, lifeline = Pipe(duplex=False)
        with line, lifeline:
            with far_line, far_lifeline:
                forker.fork(far_line.fileno(), far_lifeline.fileno())
            with suppress(ConnectionError):  # Reading finds out that it has died.
                environment = {**os.environ, **self._variables}
                line.send(Order(spec, self._home, self._config, stop.file, environment, secrets.known()))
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
