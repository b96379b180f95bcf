"""The dispatcher's way to one machine, through Dask's client. No wait here outlasts that machine or the scheduler."""

import asyncio
import pickle
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

from distributed import Client

from army.catalogue import Phrase
from army.core.cluster import Cluster, Node
from army.home import Home
from army.jobs.base import MachineLost
from army.jobs.cluster import engine, keys, roster, worker

LOOK_SECONDS = 0.5

_starting = threading.Lock()
"""`cache` alone would let two threads start a loop each."""
_clients: dict[str, Client] = {}
"""By scheduler. All of a process's jobs share one, and only the event loop's thread touches them."""


class Link:
    def __init__(self, home: Home, cluster: Cluster, node: Node) -> None:
        self._home, self._cluster, self._node = home, cluster, node
        self._lost: MachineLost | None = None

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        """`function(home, *args)` on the machine, in a thread and with that machine's home."""
        return self._run(worker.run_errand, function, *args)

    def call_leases(self, method: Callable[..., Any], *args: object) -> Any:
        return self._run(worker.run_on_leases, method, *args)

    def submit(self, attempt: str, parcel: object, *, takes_slot: bool) -> Future[bytes]:
        async def job(client: Client) -> bytes:
            # Pinned, since Dask would otherwise run a job again elsewhere when its worker dies.
            where = {"workers": [self._node.address], "resources": {"slot": 1} if takes_slot else None}
            task = client.submit(worker.run_job, attempt, pickle.dumps(parcel), key=f"job-{attempt}", **where)
            try:
                return bytes(await task)
            finally:
                task.release()

        return self._start(job)

    def result(self, future: Future[bytes], meanwhile: Callable[[], object] = lambda: None) -> Any:
        """Wait for it, and do `meanwhile` twice a second. Raises what the machine raised, or `MachineLost`."""
        try:
            while not wait([future], LOOK_SECONDS).done:
                self._raise_if_lost()
                meanwhile()
        finally:
            future.cancel()
        try:
            outcome = future.result()
        except Exception as error:
            raise self._broken(error) from error
        return worker.unpack(outcome)

    def _run(self, runner: Callable[..., object], *request: object) -> Any:
        async def errand(client: Client) -> bytes:
            answers = await client.run(runner, pickle.dumps(request), workers=[self._node.address])
            return bytes(answers[self._node.address])

        if self._lost:
            raise self._lost
        return self.result(self._start(errand))

    def _start(self, work: Callable[[Client], Awaitable[bytes]]) -> Future[bytes]:
        async def connected() -> bytes:
            return await work(await _client(self._home, self._cluster))

        with _starting:
            return asyncio.run_coroutine_threadsafe(connected(), _loop())

    def _broken(self, error: Exception) -> MachineLost:
        """A connection breaks a moment before the roster says why, so this waits to see whether the machine is gone."""
        for _ in range(10):
            self._raise_if_lost()
            time.sleep(LOOK_SECONDS)
        self._lost = MachineLost("cluster.unreachable", why=repr(error))
        return self._lost

    def _raise_if_lost(self) -> None:
        now = roster.read(self._home)
        if not self._lost and all(node.id != self._node.id for node in now.nodes):
            is_served = now.id == self._cluster.id and not now.problem
            why = Phrase("cluster.machine_lost" if is_served else "cluster.scheduler_lost", name=self._node.name)
            self._lost = MachineLost("cluster.job_cut_off", why=why)
        if self._lost:
            raise self._lost


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="dask", daemon=True).start()
    return loop


async def _client(home: Home, cluster: Cluster) -> Client:
    client = _clients.get(cluster.id)
    if not client or client.status == "closed":
        engine.configure(home)
        security = engine.security(keys.issue(home, cluster.address))
        client = Client(cluster.address, security=security, asynchronous=True, set_as_default=False)
        _clients[cluster.id] = client
    await asyncio.shield(client)  # One job that gives up must not cancel the connection for the others.
    return client
