"""Running each job on a joined machine."""

import queue
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from typing import cast

from army.config.load import load_config
from army.config.schema import Config
from army.core.cluster import STOP_SECONDS, Cluster, Node
from army.core.errors import ArmyError, Interrupted
from army.core.faults import LOW_DISK_BYTES
from army.core.jobs import Activity
from army.home import Home
from army.jobs.base import MachineLost, OnActivity, Prose, Result, Spec
from army.jobs.cluster import guest
from army.jobs.cluster.leases import Leases
from army.jobs.cluster.link import Link
from army.jobs.cluster.trip import Trip
from army.jobs.stop import Stop
from army.switch import pause_reason

LEASE_SECONDS = 3.0
"""Short, so that a job ends within `STOP_SECONDS` even if its machine is cut off and it ignores signals."""
RENEW_SECONDS = 0.4


class DaskExecutor:
    def __init__(self, home: Home, config: Config, cluster: Cluster, node: Node) -> None:
        self._home, self._config, self._cluster, self._node = home, config, cluster, node

    def run(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity = lambda _: None) -> Result:
        try:
            self.check_ready()
        except ArmyError:
            if reason := stop():  # On one host, the machine may be reading the dispatcher's own switch.
                raise Interrupted(reason) from None
            raise
        link = Link(self._home, self._cluster, self._node)
        with Trip(self._home, self._config, spec, self._node.name, link.call) as trip:
            parcel = trip.send(stop)
            with _Lease(link, stop, on_activity) as lease:

                def follow() -> None:
                    lease.relay()
                    with suppress(OSError):  # No reason to give up a paid run: what is missed comes at the end.
                        trip.follow()

                job = link.submit(lease.attempt, parcel, takes_slot=not isinstance(spec, Prose))
                return trip.bring_back(link.result(job, follow))

    def check_ready(self) -> None:
        """Raise if the machine can take no job at all."""
        self.call(_check_ready)

    def call(self, function: Callable[..., Result], *args: object) -> Result:
        """`function(home, *args)` on the machine, with its home."""
        return cast(Result, Link(self._home, self._cluster, self._node).call(function, *args))


def _check_ready(home: Home) -> None:
    if paused := pause_reason():
        raise ArmyError("cluster.not_ready.paused", paused=paused)
    # Jobs live in the cache, which may be a link to another disk.
    if (free := shutil.disk_usage(home.cache if home.cache.exists() else home.root).free) < LOW_DISK_BYTES:
        raise ArmyError("cluster.low_disk", megabytes=free // 2**20)
    try:
        guest.leave(home, guest.arrive(home, "probe")[1])
    except OSError as error:
        raise ArmyError("cluster.not_ready.unwritable", folder=home.cache, why=error.strerror) from None
    try:
        load_config(home.registry)
    except ArmyError as error:
        raise ArmyError("cluster.not_ready.settings", problem=error.message, next=error.next) from None


class _Lease:
    """Keeps one attempt at a job alive, and tells it to stop. It has a thread, so that no transfer delays either."""

    def __init__(self, link: Link, stop: Stop, on_activity: OnActivity) -> None:
        self.attempt = token_hex(8)
        self._link, self._stop, self._on_activity = link, stop, on_activity
        self._activity: queue.SimpleQueue[Activity] = queue.SimpleQueue()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._renewed_at = time.monotonic()

    def __enter__(self) -> "_Lease":
        self._link.call_leases(Leases.open, self.attempt, LEASE_SECONDS)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._over.set()
        self._thread.join()
        try:
            self._take(self._link.call_leases(Leases.close, self.attempt))
        except MachineLost:
            if kind:  # The job may be running still, and the next attempt must not start beside it.
                time.sleep(max(self._renewed_at + STOP_SECONDS - time.monotonic(), 0))
        self.relay()

    def relay(self) -> None:
        """Hand on the activity so far, in the caller's thread."""
        while not self._activity.empty():
            self._on_activity(self._activity.get())

    def _keep(self) -> None:
        with suppress(MachineLost, OSError):  # The lease runs out, and the job's own thread finds out why.
            while not self._over.wait(RENEW_SECONDS):
                self._renewed_at = time.monotonic()
                self._take(self._link.call_leases(Leases.renew, self.attempt, LEASE_SECONDS, self._stop()))

    def _take(self, activity: list[Activity]) -> None:
        for each in activity:
            self._activity.put(each)
