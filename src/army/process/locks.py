"""File locks. The kernel drops one when its holder dies, so a held lock is proof of life."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from army.core.errors import Interrupted
from army.core.jobs import ShouldStop


class Lock:
    """Exclusive between processes, and between `Lock` objects in one process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    def acquire(self, *, wait: bool = True) -> bool:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(descriptor)
            return False
        os.utime(descriptor)
        self._descriptor = descriptor
        return True

    @contextmanager
    def turn(self, should_stop: ShouldStop) -> Iterator[bool]:
        """Hold it meanwhile, and give whether that meant waiting. Raises `Interrupted` if told to stop waiting."""
        has_waited = False
        while not self.acquire(wait=False):
            if reason := should_stop():
                raise Interrupted(reason)
            has_waited = True
            time.sleep(0.05)
        try:
            yield has_waited
        finally:
            self.release()

    @property
    def taken_at(self) -> float:
        """When it was last acquired."""
        return self.path.stat().st_mtime

    def release(self) -> None:
        if self._descriptor is not None:
            # A child between fork and exec shares the descriptor, so closing alone may not unlock.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    def is_held(self) -> bool:
        """Looks with a shared lock, so two who look at once do not take each other for the holder."""
        try:
            with open(self.path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                fcntl.flock(file, fcntl.LOCK_UN)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def __enter__(self) -> "Lock":
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
