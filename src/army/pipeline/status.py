"""Which tasks there are, and how they stand. Nothing here changes a task."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import inf

from army.catalogue import Phrase
from army.core.cluster import Cluster, Node
from army.core.errors import ArmyError, Unavailable
from army.core.events import Held
from army.core.faults import is_disk_full
from army.core.forge_types import ELIGIBLE, Ref, Snapshot
from army.core.task import label_value
from army.core.view import View
from army.pipeline import snapshots
from army.pipeline.army import Army
from army.pipeline.budget import is_outgrown, low_disk as low_disk, today as today
from army.pipeline.holds import subject_of_bridge
from army.pipeline.observe import Source as Source, lease_until as lease_until, observe as observe
from army.pipeline.refresh import current_snapshots

TIMER_SECONDS = 15 * 60
"""Between two ticks of the systemd timer."""


@dataclass
class Survey:
    views: list[View] = field(default_factory=list)
    problems: dict[str, ArmyError] = field(default_factory=dict)
    """By project. Its tasks are then as of their last snapshots."""


@dataclass(frozen=True)
class MachineStatus:
    node: Node
    jobs: list[str]
    """Such as `shop#12 worker`."""
    holds: list[Held]

    def as_json(self) -> dict[str, object]:
        node, holds = self.node, [hold.reason for hold in self.holds]
        running = {"running": len(self.jobs), "jobs": self.jobs}
        return {"name": node.name, "slots": node.slots, "tags": node.tags, **running, "holds": holds}


def tasks_of(army: Army, project: str, open_tasks: list[Ref]) -> list[Ref]:
    """The labelled issues, and every task that is open in the ledger. One request."""
    sharing = army.projects_in_same_repo(project)
    found = [ref for ref in open_tasks if ref.project == project]
    recorded = {ref for ref in open_tasks if ref.project in sharing}
    for number, labels in army.project(project).forge.eligible().items():
        named = label_value(labels, "project:")
        started = [name for name in sharing if Ref(name, number) in recorded]
        if project == next(iter(started or [name for name in sharing if name.casefold() == named]), sharing[0]):
            found.append(Ref(project, number))
    return list(dict.fromkeys(found))


def survey(army: Army, *, ask_github: bool = True, keep: bool = False) -> Survey:
    """The open tasks, most urgent first. The local forge is always read, since that is free."""
    result, open_tasks = Survey(), army.ledger.open_tasks()
    for name in army.config.projects:
        views = None
        if ask_github or not army.project(name).forge.traits.is_remote:
            try:
                refs = tasks_of(army, name, open_tasks)
                current = current_snapshots(army, name, (ref for ref in open_tasks if ref.project == name))
                views = [
                    army.view(observe(army, ref, "recent", seen=current[ref]))
                    if ref in current
                    else look_at(army, ref, keep=keep)
                    for ref in refs
                ]
            except ArmyError as error:
                result.problems[name] = error
        result.views += _remembered(army, name, open_tasks) if views is None else views
    result.views = sorted((view for view in result.views if view.step.who), key=urgency)
    return result


def look_at(army: Army, ref: Ref, *, keep: bool = False) -> View:
    """A fresh look. `keep` saves it for when the forge is out of reach, unless a step is under way."""
    lock = army.task_lock(ref)
    try:
        return army.view(observe(army, ref, keep=keep and lock.acquire(wait=False)))
    except OSError as error:
        if not (keep and is_disk_full(error)):
            raise
        return army.view(observe(army, ref))  # A person must be able to see why everything has stopped.
    finally:
        lock.release()


def best_view(army: Army, ref: Ref) -> View:
    """A fresh look, or the last one if the forge is out of reach."""
    try:
        return look_at(army, ref)
    except Unavailable:
        if not snapshots.load(army.home, ref):
            raise
        return last_view(army, ref)


def last_view(army: Army, ref: Ref) -> View:
    """From the ledger and the last snapshot alone."""
    return army.view(observe(army, ref, "offline"))


def ended(army: Army, *, last: int = -1) -> list[View]:
    """Newest first."""
    refs = (each.ref for each in army.ledger.ended_tasks(last=last))
    views = (last_view(army, ref) for ref in refs if ref and ref.project in army.config.projects)
    return [view for view in views if view.task.record.ended]


def holds_in_force(army: Army) -> list[Held]:
    """One for each outage, however many tasks have run into it."""
    now = time.time()
    lasting = (hold for hold in army.ledger.holds() if hold.is_in_force(now) or hold.is_tried_each_tick)
    by_cause = {(hold.outage, hold.cause == "setup" and hold.subject): hold for hold in lasting}
    return [hold for hold in by_cause.values() if hold.cause != "chat" and not is_outgrown(army, hold)]


def machines(army: Army, cluster: Cluster) -> list[MachineStatus]:
    from army.pipeline import placement

    held = holds_in_force(army)
    return [
        MachineStatus(node, placement.jobs_on(army, node), [hold for hold in held if hold.node == node.name])
        for node in cluster.nodes
    ]


def chat_faults(army: Army) -> list[Phrase]:
    """What does not get to or from a chat that is in use. The work goes on all the same."""
    if not (standing := [hold for hold in army.ledger.holds() if hold.cause == "chat"]):
        return []
    from army.chat.connect import channels  # Otherwise `army status` does without the chats' imports.

    found = []
    for service, hold in product(channels(army.home), standing):
        name, _, card = (hold.subject or "").partition(" ")
        if name == service:
            key = "chat.cut_off_card" if card else "chat.cut_off_chat"
            found.append(Phrase(key, service=service, what=card, why=hold.reason))
        elif name == subject_of_bridge(service):
            found.append(Phrase("chat.cut_off_taps", service=service, why=hold.reason))
    return found


def last_tick(army: Army) -> float:
    """When a dispatcher last polled, or 0."""
    return army.tick_file.stat().st_mtime if army.tick_file.exists() else 0


def note_tick(army: Army) -> None:
    """Note that a dispatcher has polled: with its pid, unless systemd started it and so will start the next."""
    army.home.run.mkdir(parents=True, exist_ok=True)
    army.tick_file.touch()
    with suppress(OSError):  # On a full disk its time must do.
        army.tick_file.write_text("" if os.environ.get("INVOCATION_ID") else str(os.getpid()))


def is_dispatcher_alive(army: Army) -> bool:
    """Whether a dispatcher will come to what is due: the last tick is recent, and its process or systemd goes on."""
    if abs(time.time() - last_tick(army)) >= max(TIMER_SECONDS, army.settings.poll_seconds) + 60:
        return False
    process = army.tick_file.read_text()
    return not process.isdecimal() or _is_running(int(process))


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def last_snapshot(army: Army, ref: Ref) -> Snapshot | None:
    return snapshots.load(army.home, ref)


def unrecorded_issues(army: Army, project: str) -> list[int]:
    """Those that have a snapshot, and no line in the ledger yet."""
    return sorted(snapshots.known(army.home, project).difference(army.ledger.issues(project)))


def urgency(view: View) -> tuple[float, int, bool, float, Ref]:
    """The merge queue in its order; then by priority; then work that is under way before new work; then the oldest."""
    return view.step.place or inf, view.task.priority, view.step.who == "pm", view.task.issue.created_at, view.ref


def _remembered(army: Army, project: str, open_tasks: list[Ref]) -> list[View]:
    refs = [ref for ref in open_tasks if ref.project == project]
    for issue in unrecorded_issues(army, project):
        if (seen := snapshots.load(army.home, ref := Ref(project, issue))) and ELIGIBLE in seen.issue.labels:
            refs.append(ref)
    return [last_view(army, ref) for ref in refs]
