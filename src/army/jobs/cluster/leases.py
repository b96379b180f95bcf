"""The jobs on a joined machine. Each runs only while the dispatcher that sent it keeps renewing its lease.

Dask alone would let a job run on after a cancel, or after its client has died.
"""

import shutil
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from army.catalogue import Phrase
from army.core.errors import Interrupted
from army.core.jobs import Activity
from army.jobs.stop import Stop, extend_lease, open_lease

FORGET_SECONDS = 3600


@dataclass
class Lease:
    file: Path
    """The job's own process reads it, so the lease runs out even if this process is frozen."""
    wanted_until: float
    """Until then the dispatcher may still come for what the job left, whether or not the lease has run out."""
    reason: str | None = None
    is_used: bool = False
    activity: deque[Activity] = field(default_factory=deque)


class Leases:
    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)  # A killed worker leaves its files.
        self._folder = folder
        self._leases: dict[str, Lease] = {}
        self._leaving: str | None = None

    def open(self, attempt: str, seconds: float) -> None:
        for old, lease in list(self._leases.items()):
            if time.monotonic() > lease.wanted_until + FORGET_SECONDS:
                self.close(old)
        open_lease(self._folder / attempt, Phrase("cluster.dispatcher_silent"), seconds)
        self._leases[attempt] = Lease(self._folder / attempt, time.monotonic() + seconds)

    def use(self, attempt: str) -> tuple[Stop, deque[Activity]]:
        """What stops the job, and where its activity goes. Raises if Dask delivers a job late, or for a second time."""
        if not (lease := self._leases.get(attempt)) or lease.is_used:
            raise Interrupted(Phrase("cluster.dispatcher_silent"))
        lease.is_used = True
        stop = Stop(lease.file, lambda: lease.reason or self._leaving)
        if reason := stop():
            raise Interrupted(reason)
        return stop, lease.activity

    def renew(self, attempt: str, seconds: float, reason: str | None) -> list[Activity]:
        """Pass on the dispatcher's `reason` to stop, if it has one. Returns what the job has done meanwhile."""
        if not (lease := self._leases.get(attempt)):
            return []
        lease.reason, lease.wanted_until = lease.reason or reason, time.monotonic() + seconds
        extend_lease(lease.file, seconds)
        return self._take_activity(lease)

    def close(self, attempt: str) -> list[Activity]:
        """The dispatcher is done with the job. Returns the rest of its activity."""
        if not (lease := self._leases.pop(attempt, None)):
            return []
        lease.reason = lease.reason or Phrase("cluster.dispatcher_silent")
        lease.file.unlink(missing_ok=True)
        return self._take_activity(lease)

    def stop_all(self, reason: str) -> None:
        self._leaving = reason

    def are_wanted(self) -> bool:
        """Whether a dispatcher is still following any job."""
        return any(time.monotonic() < lease.wanted_until for lease in self._leases.values())

    @staticmethod
    def _take_activity(lease: Lease) -> list[Activity]:
        return [lease.activity.popleft() for _ in range(len(lease.activity))]
