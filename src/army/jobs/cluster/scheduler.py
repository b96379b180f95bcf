"""`army cluster serve`: Dask's scheduler, and the roster that it keeps for the dispatcher."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from distributed import Scheduler

from army.catalogue import Phrase
from army.core.cluster import Cluster, Node
from army.core.errors import ArmyError
from army.core.jobs import ShouldStop
from army.home import Home
from army.jobs.cluster import engine, keys, roster
from army.jobs.cluster.version import version

TICK_SECONDS = 0.2
REACH_SECONDS = 10
STALL_SECONDS = 5

OnLine = Callable[[str], None]


def serve(
    home: Home, host: str, port: int, new_keys: bool, should_stop: ShouldStop, on_ready: OnLine, on_news: OnLine
) -> None:
    """Serve until `should_stop`. `on_ready` gets the address, and `on_news` a line when a machine comes or goes."""
    if not (lock := roster.serving_lock(home)).acquire(wait=False):
        raise ArmyError("cluster.already_served", address=roster.read(home).address)
    try:
        roster.file(home).unlink(missing_ok=True)  # The last scheduler's machines are gone.
        host = engine.own_address(host, port)
        keys.ensure_authority(home, anew=new_keys)
        engine.configure(home)
        asyncio.run(_serve(home, host, port, should_stop, on_ready, on_news))
    finally:
        lock.release()


async def _serve(home: Home, host: str, port: int, should_stop: ShouldStop, on_ready: OnLine, on_news: OnLine) -> None:
    scheduler = await _Scheduler(home, host, port, on_news)
    try:
        scheduler.publish()
        on_ready(scheduler.address)
        await scheduler.publish_until(should_stop)
        await scheduler.publish_until(asyncio.create_task(scheduler.recall_jobs()).done)
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(scheduler.close(), engine.CLOSE_SECONDS)


class _Scheduler(engine.WithoutHttp, Scheduler):
    def __init__(self, home: Home, host: str, port: int, on_news: OnLine) -> None:
        security = engine.security(keys.issue(home, ""))
        super().__init__(host=host, port=port, protocol="tls", security=security, dashboard=False)
        self.handlers |= {"army_version": version, "army_admit": self.admit, "army_leave": self.leave}
        self.periodic_callbacks["worker-ttl"].callback_time = 1000  # Dask looks only once in each time to live.
        self._home, self._on_news = home, on_news
        self._nodes: dict[str, Node] = {}
        self._gone: dict[str, Node] = {}
        self._published = ""
        self._looked_at = time.time()

    async def check_worker_ttl(self) -> None:
        """Give up the silent machines. A silence while this process stood still is not theirs."""
        before, self._looked_at = self._looked_at, time.time()
        if self._looked_at - before > STALL_SECONDS:
            for worker in self.workers.values():
                worker.last_seen += self._looked_at - before
        await super().check_worker_ttl()

    async def admit(self, address: str, slots: int, tags: list[str]) -> bool:
        """List a worker that has registered. False if it cannot be reached from here, as every job needs."""
        try:
            await asyncio.wait_for(self.broadcast(msg={"op": "ping"}, workers=[address]), REACH_SECONDS)
        except OSError:
            return False
        if not (worker := self.workers.get(address)):
            return False
        name = str(worker.name)
        self._nodes[name] = Node(
            id=worker.server_id, name=name, address=address, slots=slots, tags=tuple(tags), joined_at=time.time()
        )
        self._gone.pop(name, None)
        self.publish()
        self._on_news(Phrase("cluster.joined", name=name))
        return True

    def leave(self, name: str) -> None:
        self._nodes[name] = replace(self._nodes[name], is_leaving=True)
        self.publish()

    async def recall_jobs(self) -> None:
        """Before closing, so that no unfinished work is lost."""
        self._nodes = {name: replace(node, is_leaving=True) for name, node in self._nodes.items()}
        with suppress(TimeoutError):
            asked = self.broadcast(msg={"op": "army_hand_back"}, on_error="ignore")
            await asyncio.wait_for(asked, engine.HAND_BACK_SECONDS)

    async def publish_until(self, is_over: Callable[[], object]) -> None:
        while not is_over():
            with suppress(OSError):  # On a full disk the roster ages, and so says that nothing can be placed.
                self.publish()
            await asyncio.sleep(TICK_SECONDS)

    def publish(self) -> None:
        """Bring the roster up to date. Its age is the scheduler's sign of life."""
        news = []
        for name, node in list(self._nodes.items()):
            if (worker := self.workers.get(node.address)) and worker.server_id == node.id:
                self._nodes[name] = replace(node, warmth=worker.metrics.get("warmth", {}))
                continue
            self._gone[name] = self._nodes.pop(name)
            news.append(Phrase("cluster.left" if node.is_leaving else "cluster.machine_lost", name=name))
        nodes = tuple(self._nodes[name] for name in sorted(self._nodes))
        cluster = Cluster(id=self.id, address=self.address, nodes=nodes, gone=tuple(self._gone.values()))
        if repr(cluster) == self._published and roster.file(self._home).exists():
            os.utime(roster.file(self._home))
        else:
            roster.write(self._home, cluster)
            self._published = repr(cluster)
        for line in news:
            self._on_news(line)
