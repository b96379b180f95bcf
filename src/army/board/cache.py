"""The open tasks, kept in memory and read again only where something changed."""

import os
import threading
import time
from pathlib import Path

from army.board import inbox
from army.board.inbox import Need
from army.board.spending import RecentSpending
from army.board.state import BoardState
from army.config.reload import Reloader
from army.core.cluster import Cluster
from army.core.errors import ArmyError
from army.core.events import Held, Scoped
from army.core.forge_types import Ref
from army.core.view import View
from army.ledger.lines import to_event
from army.ledger.tail import News, Tail
from army.pipeline import status
from army.pipeline.army import Army
from army.switch import pause_reason

TASKS_AT_ONCE = 25
"""How many are read before a page is served. It says how many are left, and fills in by itself."""
_SETTLED_NS = 50_000_000


def look(army: Army, ref: Ref) -> View:
    """The task as of its last snapshot. A local issue that has none costs nothing to read."""
    if not status.last_snapshot(army, ref):
        is_remote = army.project(ref.project).forge.traits.is_remote
        # With `cache/` deleted, the ledger alone would hide that a task waits for approval.
        if not is_remote or army.ledger.record(ref).is_open:
            return status.look_at(army, ref, keep=is_remote)
    return status.last_view(army, ref)


def relatives(view: View) -> list[Ref]:
    task = view.task
    return [*([task.parent.ref] if task.parent else []), *(c.part.ref for c in task.children), *task.dependencies]


class TaskCache:
    """Gives every page and every live connection the same `BoardState`."""

    def __init__(self, army: Army) -> None:
        self._army = army
        self._lock = threading.Lock()
        self._marks: dict[object, object] = {}
        self._tasks: set[Ref] = set()
        self._views: dict[Ref, View] = {}
        self._needs: dict[Ref, Need | None] = {}
        self._urgency: dict[Ref, tuple[float, int, bool, float, Ref]] = {}
        self._running: set[Ref] = set()
        self._due: dict[Ref, None] = {}
        """What must be read again. The last is read first."""
        self._problems: dict[str, ArmyError] = {}
        self._holds: tuple[Held, ...] = ()
        self._cluster: Cluster | None = None
        self._machines: list[status.MachineStatus] = []
        self._reloader = Reloader(army.home.registry, army.config)
        self._tail = Tail(army.ledger)
        self._spending = RecentSpending(army.ledger)
        self._state = BoardState(army)

    def now(self) -> BoardState:
        """The last state if nothing has changed, and else a new one."""
        with self._lock:
            recent = self._spending.count()
            if self._notice_changes() or self._due or recent != self._state.recent:
                for _ in range(min(len(self._due), TASKS_AT_ONCE)):
                    self._read(self._due.popitem()[0])
                ranked = sorted(self._views, key=self._urgency.__getitem__)
                self._state = BoardState(
                    self._army,
                    views={ref: view for ref in ranked if (view := self._views[ref]).step.who},
                    holds=self._holds,
                    cluster=self._cluster,
                    machines=self._machines,
                    paused=pause_reason(),
                    problems=tuple({error.message: error for error in self._problems.values()}.values()),
                    unread=len(self._due.keys() - self._views.keys()),
                    has_dispatcher=bool(self._marks["dispatcher"]),
                    running=tuple(self._views[ref] for ref in ranked if ref in self._running),
                    chat_faults=status.chat_faults(self._army),
                    recent=recent,
                    own_needs=dict(self._needs),
                )
            return self._state

    def _notice_changes(self) -> bool:
        home = self._army.home
        if reconfigured := self._reloader.refresh():
            self._army = Army(home, self._reloader.config)
            self._problems = {"registry": self._reloader.problem} if self._reloader.problem else {}
        news, self._holds = self._tail.read(), tuple(status.holds_in_force(self._army))
        self._cluster = cluster = self._army.cluster()
        self._machines = status.machines(self._army, cluster) if cluster else []
        everything = self._differs("all", (pause_reason(), self._holds, cluster)) or reconfigured or news.replaced
        folders = map(home.snapshots, self._army.config.projects)
        saved = self._differs("forges", [_stamp(path) for path in (home.data / "forge.sqlite", *folders)])
        if everything or news or saved:
            self._list_tasks(everything)
        self._follow_ledger(news)
        # A job that starts, dies or outlasts its lease changes its task's step without a line in the ledger.
        for ref in self._running:
            task = self._views[ref].task
            expired = 0 < task.lease_until < time.time() and self._views[ref].step.who != "person"
            if expired or task.busy != self._army.job_lock(ref).is_held():
                self._mark_due(ref)
        started_or_died = self._differs("dispatcher", status.is_dispatcher_alive(self._army))
        placed = self._differs("machines", self._machines)
        return everything or bool(news) or saved or started_or_died or placed

    def _list_tasks(self, everything: bool) -> None:
        army = self._army
        recorded = [ref for ref in army.ledger.open_tasks() if ref.project in army.config.projects]
        found = dict.fromkeys(recorded)
        for name in army.config.projects:
            try:
                if not army.project(name).forge.traits.is_remote:
                    found |= dict.fromkeys(status.tasks_of(army, name, recorded))
                else:
                    found |= {Ref(name, issue): None for issue in status.unrecorded_issues(army, name)}
                self._problems.pop(name, None)
            except ArmyError as error:
                self._problems[name] = error
        for ref in self._tasks - found.keys():
            self._forget(ref)
        self._tasks = set(found)
        # As text, since making a Path for each of thousands of tasks would take longer than the stat.
        folders = {name: str(army.home.snapshots(name)) for name in army.config.projects}
        for ref in found:
            if self._differs(ref, _stamp(f"{folders[ref.project]}/{ref.issue}.json")) or everything:
                self._mark_due(ref)

    def _follow_ledger(self, news: News) -> None:
        events = (event for offset, line in news.lines if (event := to_event(line, offset)))
        named = {ref for event in events for ref in (event.ref, event.parent if isinstance(event, Scoped) else None)}
        for ref, view in self._views.items() if named else ():
            # A task's place in the merge queue depends on the others'.
            if ref in named or view.step.place or not named.isdisjoint(relatives(view)):
                self._mark_due(ref)

    def _read(self, ref: Ref) -> None:
        try:
            view = self._views[ref] = look(self._army, ref)
        except ArmyError as error:
            self._problems[str(ref)] = error
            return
        self._problems.pop(str(ref), None)
        self._needs[ref], self._urgency[ref] = inbox.need_of(view), status.urgency(view)
        may_run = view.task.record.run or view.task.busy or view.step.action == "check"
        (self._running.add if may_run else self._running.discard)(ref)

    def _forget(self, ref: Ref) -> None:
        self._views.pop(ref, None)
        self._needs.pop(ref, None)
        self._urgency.pop(ref, None)
        self._due.pop(ref, None)
        self._marks.pop(ref, None)
        self._problems.pop(str(ref), None)
        self._running.discard(ref)

    def _mark_due(self, ref: Ref) -> None:
        self._due.pop(ref, None)
        self._due[ref] = None

    def _differs(self, name: object, mark: object) -> bool:
        differs = name not in self._marks or self._marks[name] != mark
        self._marks[name] = mark
        return differs


def _stamp(path: Path | str) -> object:
    """What differs once the file has changed. File times are coarse, so one of this instant equals no other."""
    try:
        changed = os.stat(path).st_mtime_ns
    except FileNotFoundError:
        return None
    return changed if abs(time.time_ns() - changed) > _SETTLED_NS else object()
