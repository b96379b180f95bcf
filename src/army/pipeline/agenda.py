"""Which tasks a dispatcher must look at again: after a poll, a new ledger line, a job's end or a failure."""

import time
from collections import Counter
from collections.abc import Container
from pathlib import Path

from army.config.reload import Reloader
from army.core.errors import ArmyError, Unavailable
from army.core.faults import Where
from army.core.forge_types import Ref
from army.core.jobs import Activity
from army.core.view import View
from army.ledger.lines import Line
from army.ledger.tail import Tail
from army.pipeline import budget, failures, holds, housekeeping, outbox, resting, status
from army.pipeline.army import Army
from army.pipeline.cluster_watch import lift_restarted
from army.pipeline.observe import Source
from army.pipeline.refresh import settled_tasks
from army.pipeline.shared_reads import SharedReads

RETRY_SECONDS = (0.5, 1, 2)
"""A forge's hiccup should not cost a task a whole tick. Anything longer waits for the next poll."""
_NEWS_FOR_RELATIVES = (
    "ended",
    "approved",
    "branched",
    "caught_up",
    "scoped",
    "cancelling",
    "triaged",
    "retried",
    "reserved",
    "lifted",
)


class Listener:
    """What a door may want to hear of. `activity` is called from a job's thread."""

    def passed(self, view: View) -> None: ...

    def activity(self, ref: Ref, activity: Activity) -> None: ...

    def problem(self, subject: str, error: ArmyError) -> None: ...

    def polled(self, army: Army) -> None: ...


class Agenda:
    """With `only`, it covers that task, its subtasks, and whatever must land or catch up before they can."""

    def __init__(self, army: Army, listener: Listener, only: Ref | None) -> None:
        self.army, self.listener, self.only = army, listener, only
        self.views: dict[Ref, View] = {}
        """Each task as its last pass left it."""
        self.failures: dict[str, ArmyError] = {}
        """By project, for the exit code. Each is a hold in the ledger too."""
        self.shared = SharedReads()
        self._due: dict[Ref, Source] = {}
        self._awaited: set[Ref] = set()
        self._tries: Counter[Ref | str] = Counter()
        self._retry_at: dict[Ref | str, float] = {}
        self._tail = Tail(army.ledger)
        self._resting = {} if only else resting.load(army)
        """As the last dispatcher left them. They are good for the first poll alone."""
        self._next_poll = 0.0
        self._woken_at = _stamp(army.wake_file)
        self._registry = Reloader(army.home.registry, army.config)

    def covers(self, ref: Ref) -> bool:
        known = ref.project in self.army.config.projects
        return known and (
            self.only is None or ref in (self.only, *self._awaited, *self.army.ledger.children(self.only))
        )

    def refresh(self, running: Container[Ref]) -> bool:
        """Add what has become due, and say whether anything happened. `running` have their jobs in this process."""
        before, self._woken_at = self._woken_at, _stamp(self.army.wake_file)
        if polling := before != self._woken_at or time.monotonic() >= self._next_poll:
            self._poll()
            self._next_poll = time.monotonic() + self.army.settings.poll_seconds
        news = self._tail.read()
        if news.replaced:
            self._poll()
        for _, line in news.lines:
            self._hear(line)
        for ref in self._newly_awaited():
            self._awaited.add(ref)
            self.add(ref, "forge")
        for ref, view in self.views.items():
            if view.task.busy and ref not in running and not self.army.job_lock(ref).is_held():
                self.add(ref, "recent")  # Another process's job has ended.
        retries = [what for what, at in self._retry_at.items() if at <= time.monotonic()]
        for what in retries:
            del self._retry_at[what]
            if isinstance(what, Ref):
                self.add(what, "forge")
            else:
                self._poll_project(what, self.army.ledger.open_tasks())
        return polling or bool(news or retries)

    def save_resting(self) -> None:
        """At the end of a tick in which every task came to wait."""
        as_of = resting.stamp(self.army)
        if not (self.only or self.has_news()):
            resting.save(self.army, self.views.values(), as_of)

    def poll_next(self) -> None:
        self._next_poll = 0

    def add(self, ref: Ref, source: Source) -> None:
        if source == "forge" or self._due.get(ref, "recent") == "recent":
            self._due[ref] = source

    def take(self) -> dict[Ref, Source]:
        due, self._due = self._due, {}
        return due

    def was_woken(self) -> bool:
        return self._woken_at != _stamp(self.army.wake_file)

    def has_news(self) -> bool:
        return self.was_woken() or bool(self._due or self._newly_awaited()) or self._tail.has_news()

    def expects_news(self) -> bool:
        """Whether something will happen without a person. Another process's job is its own to follow up."""
        waits = (view for view in self.views.values() if view.ref.project not in self.failures)
        return bool(self._retry_at) or any(
            view.step.do == "await_ci" or (self.only and view.task.busy) for view in waits
        )

    def set_aside(self, what: Ref | str, error: Exception) -> None:
        """Leave a failed task or project until its retry or the next poll, so that it is not tried without pause."""
        delays = RETRY_SECONDS[self._tries[what] :]
        asked = (error.not_before or 0) - time.time() if isinstance(error, Unavailable) else 0
        may_retry = bool(delays) and asked <= sum(RETRY_SECONDS)
        if isinstance(what, Ref):
            self.views.pop(what, None)
            project, subject = what.project, holds.subject_of(what)
        else:
            project, subject = what, holds.POLL
        where: Where = "poll" if subject == holds.POLL else "look"
        if failures.record(self.army, error, where, project, subject=subject, may_retry=may_retry).scope == "soon":
            self._tries[what] += 1
            self._retry_at[what] = time.monotonic() + max(delays[0], asked)
        else:
            self.failures[project] = failures.explain(error)
            self.listener.problem(str(what), self.failures[project])

    def _hear(self, line: Line) -> None:
        ref, event = Ref(line.get("project", ""), line.get("issue", 0)), line.get("event")
        self._tries.pop(ref, None)
        if event and ref.issue and (ref in self.views or (event == "scoped" and self.covers(ref))):
            self.add(ref, "recent")
        if ref.issue and event:
            for other in self._moved_up(ref, line):
                self.add(other, "recent")
        if event in _NEWS_FOR_RELATIVES:
            for other, view in self.views.items():
                if view.task.holds or view.task.parent or view.task.children or view.task.dependencies:
                    self.add(other, "recent")

    def _moved_up(self, ref: Ref, line: Line) -> list[Ref]:
        """The tasks in a merge queue whose next step this line of `ref`'s may change."""
        behind = [view for view in self.views.values() if ref in view.task.queue.before]
        if line["event"] == "merged":  # As was expected, so only the next in line has something to do.
            joined = {queued.seq: view.ref for view in behind if (queued := view.task.record.queued)}
            stalled = [view.ref for view in behind if not view.task.record.queued]
            return [joined[min(joined)]] if joined else stalled
        is_as_expected = line["event"] in ("shown", "told", "compared") or line.get("outcome") == "pass"
        return [] if is_as_expected or line.get("state") == "done" else [view.ref for view in behind]

    def _newly_awaited(self) -> set[Ref]:
        """With `only`, no other dispatcher may be there to move on what its tasks wait for."""
        tasks = [view.task for view in self.views.values()] if self.only else []
        plans = {task.parent.ref for task in tasks if task.parent and task.parent.is_behind}
        return plans.union(*(task.queue.before for task in tasks)) - self._awaited

    def _poll(self) -> None:
        army = self._reloaded()
        housekeeping.record_lost_runs(army)
        budget.review_limits(army)
        lift_restarted(army)
        open_tasks = army.ledger.open_tasks()
        if self.only:
            self._due |= dict.fromkeys(filter(self.covers, [self.only, *open_tasks]), "forge")
            return
        self.failures.clear()
        self.views = {ref: self.views[ref] for ref in open_tasks if ref in self.views and self.covers(ref)}
        status.note_tick(army)
        for project in army.config.projects:
            self._poll_project(project, open_tasks)
        self._resting = {}
        for hold in army.ledger.holds():
            if hold.project and hold.project not in army.config.projects:
                holds.lift(army, hold)
        housekeeping.age_out_logs(army)
        self.listener.polled(army)

    def _poll_project(self, project: str, open_tasks: list[Ref]) -> None:
        try:
            self.shared.drop_outdated(self.army)
            refs = status.tasks_of(self.army, project, open_tasks)
            settled = settled_tasks(self.army, project, (ref for ref in open_tasks if ref.project == project))
            has_chat = outbox.has_channel(self.army)
            for ref in refs:
                if ref not in settled:
                    self.add(ref, "forge")
                elif (last := self._resting.pop(ref, None)) and (
                    view := resting.resumed(self.army, last, settled[ref])
                ):
                    self.views[ref] = view
                    if has_chat:  # It may be new, or may have been out of reach.
                        outbox.about_task(self.army, view)
                else:
                    self.add(ref, "recent")
            if refs:
                self.shared.take_poll(project, forge := self.army.project(project).forge)
                first = min(refs)  # Subtasks rank as their plan does, which is older.
                forge.create_labels(priorities=bool({*refs} - {first, *self.army.ledger.children(first)}))
                housekeeping.remove_checkouts(self.army, project)
        except Exception as error:
            self.set_aside(project, error)
        else:
            self._tries.pop(project, None)
            failures.poll_passed(self.army, project, refs)

    def _reloaded(self) -> Army:
        if self._registry.refresh():
            if problem := self._registry.problem:
                self.listener.problem("the last good configuration stays in use", problem)
            else:
                self.army, self._resting = Army(self.army.home, self._registry.config, self.army.worker_model), {}
        return self.army


def _stamp(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
