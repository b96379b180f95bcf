"""The dispatcher: advances every task, runs their jobs side by side, and returns when all of them wait."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from army.config import load_config
from army.core.errors import ArmyError, Unavailable
from army.core.facts import Ref
from army.core.jobs import Activity
from army.core.steps import Job
from army.core.view import View
from army.pipeline import gate, housekeeping, notify, survey
from army.pipeline.advance import Starter, advance
from army.pipeline.army import Army
from army.pipeline.observe import Source
from army.switch import pause_reason

log = logging.getLogger(__name__)

NAP_SECONDS = 0.2
RETRY_SECONDS = (0.5, 1, 2)
"""A forge's hiccup should not cost a task a whole tick. Anything longer waits for the next poll."""
_NEWS_FOR_RELATIVES = ("ended", "approved", "branched", "scoped", "cancelling", "triaged", "retried", "reserved")


class Listener:
    """What a door may want to hear of. `activity` is called from a job's thread."""

    def passed(self, view: View) -> None: ...

    def activity(self, ref: Ref, activity: Activity) -> None: ...

    def problem(self, subject: str, error: ArmyError) -> None: ...

    def polled(self, army: Army) -> None: ...


class Dispatcher:
    """With `only`, it drives that task and its subtasks, beside any other dispatcher. `allow` limits the jobs."""

    def __init__(
        self,
        army: Army,
        listener: Listener | None = None,
        *,
        only: Ref | None = None,
        allow: Callable[[View], bool] = lambda _: True,
        worker_model: str | None = None,
    ) -> None:
        self.army, self.listener = army, listener or Listener()
        self.only, self.allow, self.worker_model = only, allow, worker_model
        self.views: dict[Ref, View] = {}
        self.failures: dict[str, ArmyError] = {}
        """By project."""
        self.stopping: str | None = None
        """Set, from a signal handler too, to stop the jobs and return."""
        self._due: dict[Ref, Source] = {}
        self._queued: set[Ref] = set()
        self._turned_away: set[Ref] = set()
        """Queued again only when something has happened, since each try may ask the forge."""
        self._tries: Counter[Ref] = Counter()
        self._retry_at: dict[Ref, float] = {}
        self._running: dict[Ref, str] = {}
        self._finished: queue.SimpleQueue[tuple[Ref, Exception | None]] = queue.SimpleQueue()
        self._offset = army.ledger.size()
        self._next_poll = 0.0
        self._stamps = {path: _stamp(path) for path in (army.home.registry, army.wake_file)}

    def run(self, *, watch: bool = False, first_look: Source = "forge") -> None:
        """One tick; with `watch`, ticks without end."""
        try:
            while not self.stopping:
                if not pause_reason():
                    eventful = self._look_for_work(first_look)
                    first_look = "forge"
                    self._advance_all()
                    if eventful:
                        notify.about_army(self.army)
                elif not (watch or self._running):
                    break
                else:
                    self._next_poll = 0
                if self._has_news() and not pause_reason():
                    continue
                if not (watch or self._in_flight()):
                    break
                self._collect(NAP_SECONDS)
        finally:
            self.stopping = self.stopping or "the dispatcher is exiting"
            while self._running:
                self._collect(NAP_SECONDS)

    # Finding what is due.

    def _look_for_work(self, source: Source) -> bool:
        """Whether it polled or found new ledger lines."""
        if polling := self._changed(self.army.wake_file) or time.monotonic() >= self._next_poll:
            self._poll(source)
            self._next_poll = time.monotonic() + self.army.settings.poll_seconds
        size = self.army.ledger.size()
        lines = [line for _, line in self.army.ledger.lines(offset=self._offset)] if size != self._offset else []
        self._offset = size
        for line in lines:
            ref, event = Ref(line.get("project", ""), line.get("issue", 0)), line.get("event")
            self._tries.pop(ref, None)
            if event and ref.issue and (ref in self.views or (event == "scoped" and self._is_mine(ref))):
                self._due.setdefault(ref, "recent")
            for other, view in self.views.items() if event == "lifted" or event in _NEWS_FOR_RELATIVES else ():
                if view.task.holds or view.task.parent or view.task.children or view.task.dependencies:
                    self._due.setdefault(other, "recent")
        for ref, view in self.views.items():
            if view.task.busy and ref not in self._running and not self.army.job_lock(ref).is_held():
                self._due.setdefault(ref, "recent")  # Another process's job has ended.
        for ref in [ref for ref, at in self._retry_at.items() if at <= time.time()]:
            del self._retry_at[ref]
            self._due[ref] = "forge"
        if polling or lines:
            self._queue_again()
        return polling or bool(lines)

    def _queue_again(self) -> None:
        self._queued |= self._turned_away
        self._turned_away.clear()

    def _is_mine(self, ref: Ref) -> bool:
        known = ref.project in self.army.config.projects
        return known and (self.only is None or ref == self.only or ref in self.army.ledger.children(self.only))

    def _poll(self, source: Source) -> None:
        army = self._reloaded()
        housekeeping.record_lost_runs(army)
        gate.review_limits(army)
        open_tasks = army.ledger.open_tasks()
        if self.only:
            self._due |= {ref: source for ref in [self.only, *open_tasks] if self._is_mine(ref)}
            return
        self.failures.clear()
        self.views = {ref: view for ref, view in self.views.items() if ref in open_tasks and self._is_mine(ref)}
        army.home.run.mkdir(parents=True, exist_ok=True)
        army.tick_file.touch()
        for project in army.config.projects:
            try:
                refs = survey.tasks_of(army, project, open_tasks)
                self._due |= dict.fromkeys(refs, source)
                if refs:
                    army.site(project).forge.create_labels()
                    housekeeping.remove_checkouts(army, project)
            except Exception as error:
                self._fail(project, project, error)
        housekeeping.age_out_logs(army)
        self.listener.polled(army)

    def _reloaded(self) -> Army:
        home = self.army.home
        if self._changed(home.registry):
            try:
                self.army = Army(home, load_config(home.registry))
            except ArmyError as error:
                self.listener.problem("the last good configuration stays in use", error)
        return self.army

    def _changed(self, path: Path) -> bool:
        before, self._stamps[path] = self._stamps[path], _stamp(path)
        return before != self._stamps[path]

    def _has_news(self) -> bool:
        woken = self._stamps[self.army.wake_file] != _stamp(self.army.wake_file)
        return woken or bool(self._due) or self.army.ledger.size() != self._offset

    def _in_flight(self) -> bool:
        """Whether something will happen without a person. Another process's job is its own to follow up."""
        waits = (view for view in self.views.values() if view.ref.project not in self.failures)
        return bool(self._running or self._queued or self._turned_away or self._retry_at) or any(
            view.step.do == "await_ci" or (self.only and view.task.busy) for view in waits
        )

    # Doing it.

    def _advance_all(self) -> None:
        """Quick steps first and jobs after, so that a merge never queues and the most urgent job gets the slot."""
        self._collect(0)
        due, self._due, unshown = self._due, {}, set()
        for ref, source in due.items():
            view = self._advance(ref, source, show_due_job=False)
            self._queued.discard(ref)
            if view and view.step.do in get_args(Job):
                unshown.add(ref)
                if self._may_run(view) and (source == "forge" or view.step.who != "person"):
                    self._queued.add(ref)
        self._queued &= self.views.keys()
        has_slot = True
        for view in self._in_turn():
            if view.step.do == "launch":
                has_slot = has_slot and gate.has_slot(self.army)
            if has_slot if view.step.do == "launch" else self._has_room_for_check():
                self._queued.discard(view.ref)
                unshown.discard(view.ref)
                self._advance(view.ref, "forge" if view.step.who == "person" else "recent", self)
        for ref in unshown:
            self._advance(ref, "recent")

    def _in_turn(self) -> list[View]:
        """Most urgent first. Triage stays a slot's worth ahead of the workers, or a batch would end on one task."""
        views = sorted((self.views[ref] for ref in self._queued), key=survey.urgency)
        if sum(view.step.who == "worker" for view in views) < self.army.settings.concurrency:
            views.sort(key=lambda view: (view.task.priority, view.step.who != "pm"))
        return views

    def _advance(
        self, ref: Ref, source: Source, starter: Starter | None = None, *, show_due_job: bool = True
    ) -> View | None:
        if self.stopping or not self._is_mine(ref):
            return None
        try:
            view = self.views[ref] = advance(self.army, ref, source, starter, show_due_job=show_due_job)
        except Exception as error:
            self._set_aside(ref, error)
            return None
        self.listener.passed(view)
        return view

    def _may_run(self, view: View) -> bool:
        return self.allow(view) and not (view.step.do == "launch" and view.task.reserved)

    def _has_room_for_check(self) -> bool:
        return sum(kind != "launch" for kind in self._running.values()) < self.army.settings.concurrency

    def wants(self, view: View) -> bool:
        return self._may_run(view) and view.ref not in self._running

    def start(self, view: View) -> bool:
        from army.pipeline import jobs  # An idle tick does without the agents' and the workspace's imports.

        ref = view.ref
        try:
            job = jobs.begin(
                self.army,
                view,
                lambda: self.stopping,
                lambda seen: self.listener.activity(ref, seen),
                self.worker_model,
            )
        except gate.GateClosed as closed:
            if closed.code == "no_room":
                self._turned_away.add(ref)
            return False
        self._running[ref] = view.step.do
        threading.Thread(target=self._work, args=(ref, job), name=str(ref)).start()
        return True

    def _work(self, ref: Ref, job: Callable[[], None]) -> None:
        failure = None
        try:
            job()
        except Exception as error:
            failure = error
        finally:
            self._finished.put((ref, failure))

    def _collect(self, seconds: float) -> None:
        try:
            while True:
                ref, failure = self._finished.get(timeout=seconds)
                seconds = 0
                self._queue_again()
                # An agent's run is long, and its result rests on the forge's text and branch: look again.
                source: Source = "forge" if self._running.pop(ref) == "launch" else "recent"
                if failure:
                    self._set_aside(ref, failure)
                elif self._due.get(ref) != "forge":
                    self._due[ref] = source
        except queue.Empty:
            return

    def _set_aside(self, ref: Ref, error: Exception) -> None:
        """Until its retry or the next poll, so that a broken task is not tried without pause."""
        self.views.pop(ref, None)
        if isinstance(error, Unavailable) and self._tries[ref] < len(RETRY_SECONDS):
            at = max(time.time() + RETRY_SECONDS[self._tries[ref]], error.not_before or 0)
            if at <= time.time() + sum(RETRY_SECONDS):
                self._tries[ref] += 1
                self._retry_at[ref] = at
                return
        self._fail(ref.project, str(ref), error)

    def _fail(self, project: str, subject: str, error: Exception) -> None:
        if not isinstance(error, ArmyError):
            log.error("%s crashed", subject, exc_info=error)
            error = ArmyError("crashed", f"army crashed: {error!r}.", "It tries again; report this if it stays.")
        self.failures[project] = error
        self.listener.problem(subject, error)


def _stamp(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
