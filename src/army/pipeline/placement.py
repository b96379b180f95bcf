"""Where a job runs: here, or with `cluster: true` in a free slot of a joined machine.

A slot is a lock on this machine, so that every process that starts jobs sees the same ones taken.
"""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from math import inf

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.cluster import Cluster, Node
from army.core.errors import Interrupted
from army.jobs import connect
from army.jobs.base import Executor
from army.pipeline import holds
from army.pipeline.army import Army
from army.pipeline.budget import GateClosed
from army.process.locks import Lock
from army.switch import pause_reason

WAIT_SECONDS = 0.3


@dataclass(frozen=True)
class Place:
    executor: Executor
    node: str | None = None
    """None is this machine."""
    check_ready: Callable[[], None] = lambda: None
    """Raises if that machine can take no job."""


def take(army: Army, project: Project, names: Collection[str | None], job: str, locks: ExitStack) -> Place:
    """A slot on one of these machines, and the project's `ports` there, until `locks` closes. Raises `GateClosed`.

    The warmest machine is chosen, and of those the least busy. `job` says what the slot is taken for.
    """
    if not (cluster := army.cluster()):
        take_ports(army, project, locks)
        return Place(army.executor)
    with army.lock("placement"):
        free = {node.name: _free_slots(army, node) for node in cluster.nodes if node.name in names}
        nodes = [node for node in cluster.fitting(project.runs_on) if free.get(node.name)]
        nodes.sort(key=lambda node: (-node.warmth.get(project.name, 0), -len(free[node.name]) / node.slots))
        for node in nodes:
            with suppress(GateClosed):
                take_ports(army, project, locks, node.name)
                locks.enter_context(free[node.name][0]).path.write_text(job, encoding="utf-8")
                return _on(army, cluster, node)
    raise GateClosed("pipeline.no_room")


def wait_for(army: Army, project: Project, job: str, locks: ExitStack) -> Place:
    """For a trial that a person waits for. It goes to a held machine if it must, since they may have repaired it."""
    while cluster := army.cluster():
        names = _fitting(cluster, project.runs_on)
        unheld = [name for name in names if not holds.on_node(army, project.name, name)]
        with suppress(GateClosed):
            return take(army, project, unheld or names, job, locks)
        if paused := pause_reason():
            raise Interrupted(Phrase("why.paused", paused=paused))
        time.sleep(WAIT_SECONDS)
    return Place(army.executor)


def any_node(army: Army) -> Sequence[str | None]:
    """The machines that may take a run without a task. Raises `GateClosed` if there are none."""
    return _fitting(cluster, ()) if (cluster := army.cluster()) else [None]


def without_slot(army: Army, name: str | None) -> Place:
    """For a run without a task, which only reads and must not wait for a worker to finish. Raises `GateClosed`."""
    if not (cluster := army.cluster()):
        return Place(army.executor)
    if not (node := next((node for node in cluster.nodes if node.name == name), None)):
        raise GateClosed("cluster.no_machine", why=Phrase("cluster.left", name=name))
    return _on(army, cluster, node)


def take_ports(army: Army, project: Project, locks: ExitStack, node: str | None = None) -> None:
    """Have the project's `ports` to oneself until `locks` closes. Raises `GateClosed` while another job has them."""
    if project.ports:
        if not (lock := army.lock(f"ports/{project.name}{f'@{node}' if node else ''}")).acquire(wait=False):
            raise GateClosed("jobs.no_room")
        locks.callback(lock.release)


def with_room(army: Army) -> set[str | None]:
    """The machines that have a free slot. Without a cluster that is this one, which only `concurrency` bounds."""
    if not (cluster := army.cluster()):
        return {None}
    return {node.name for node in cluster.nodes if any(not slot.is_held() for slot in _slots(army, node))}


def most_agents(army: Army) -> float:
    """How many can run at once."""
    slots = sum(node.slots for node in cluster.nodes) if (cluster := army.cluster()) else inf
    return min(slots, army.settings.most_agents)


def jobs_on(army: Army, node: Node) -> list[str]:
    """What its slots are taken for."""
    return [slot.path.read_text(encoding="utf-8") for slot in _slots(army, node) if slot.is_held()]


def _fitting(cluster: Cluster, tags: Collection[str]) -> list[str]:
    if not (nodes := cluster.fitting(tags)):
        raise GateClosed("cluster.no_machine", why=cluster.why_none_fits(tags))
    return [node.name for node in nodes]


def _slots(army: Army, node: Node) -> list[Lock]:
    return [army.lock(f"cluster/slots/{node.name}/{number}") for number in range(node.slots)]


def _free_slots(army: Army, node: Node) -> list[Lock]:
    return [slot for slot in _slots(army, node) if not slot.is_held()]


def _on(army: Army, cluster: Cluster, node: Node) -> Place:
    executor = connect.open_remote(army.home, army.config, cluster, node)
    return Place(executor, node.name, executor.check_ready)
