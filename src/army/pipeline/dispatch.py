"""The dispatcher: advances the tasks on its agenda, runs their jobs side by side, and returns when all of them wait."""

import queue
import threading
from collections.abc import Callable
from typing import get_args

from army.catalogue import Phrase
from army.core.forge_types import Ref
from army.core.steps import Job
from army.core.view import View
from army.pipeline import budget, outbox, placement, status
from army.pipeline.advance import Starter, advance
from army.pipeline.agenda import Agenda, Listener
from army.pipeline.army import Army
from army.pipeline.cluster_watch import ClusterWatch
from army.pipeline.observe import Source
from army.switch import pause_reason

__all__ = ["Dispatcher", "Listener", "advance"]

NAP_SECONDS = 0.2


class Dispatcher:
    """Drives every task; or `only` one and its subtasks, beside any other dispatcher. `allow` limits the jobs."""

    def __init__(
        self,
        army: Army,
        listener: Listener | None = None,
        *,
        only: Ref | None = None,
        allow: Callable[[View], bool] = lambda _: True,
    ) -> None:
        self.listener, self.allow = listener or Listener(), allow
        self.agenda = Agenda(army, self.listener, only)
        self.stopping: str | None = None
        """Set, from a signal handler too, to stop the jobs and return."""
        self._queued: set[Ref] = set()
        self._turned_away: set[Ref] = set()
        """Queued again only when something has happened, since each try may ask the forge."""
        self._running: dict[Ref, str] = {}
        self._finished: queue.SimpleQueue[tuple[Ref, Exception | None]] = queue.SimpleQueue()
        self._turn = army.turn_lock
        self._cluster = ClusterWatch(army)

    @property
    def army(self) -> Army:
        """With the last good configuration."""
        return self.agenda.army

    def run(self, *, watch: bool = False) -> None:
        """One tick; with `watch`, ticks without end."""
        try:
            while not self.stopping:
                if not pause_reason():
                    if self._cluster.has_changed(self.army):
                        self.agenda.poll_next()
                    if eventful := self.agenda.refresh(self._running):
                        self._queue_again()
                    self._advance_all()
                    self._cluster.tell(self.army, self.agenda.views.values())
                    if eventful:
                        outbox.about_army(self.army)
                elif not (watch or self._running):
                    break
                else:
                    self.agenda.poll_next()
                if self.agenda.has_news() and not pause_reason():
                    continue
                if not (watch or self._running or self._queued or self._turned_away or self.agenda.expects_news()):
                    self.agenda.save_resting()
                    break
                self._collect(NAP_SECONDS)
        finally:
            self._turn.release()
            self.stopping = self.stopping or Phrase("jobs.exiting")
            while self._running:
                self._collect(NAP_SECONDS)

    def _advance_all(self) -> None:
        """Quick steps first and jobs after, so that a merge never queues and the most urgent job gets the slot."""
        self._collect(0)
        unshown = set()
        for ref, source in self.agenda.take().items():
            view = self._advance(ref, source, show_due_job=False)
            self._queued.discard(ref)
            if view and view.step.do in get_args(Job):
                unshown.add(ref)
                if self._may_run(view) and (source == "forge" or view.step.obstacle != "stall"):
                    self._queued.add(ref)
        self._queued &= self.agenda.views.keys()
        has_slot, with_room = True, placement.with_room(self.army) if self._queued else set()
        for view in self._in_turn():
            if with_room.isdisjoint(view.task.open_nodes(view.step.who, view.now)):
                continue
            if view.step.do == "launch":
                has_slot = has_slot and budget.has_slot(self.army)
            if has_slot if view.step.do == "launch" else self._has_room_for_check():
                self._queued.discard(view.ref)
                unshown.discard(view.ref)
                self._advance(view.ref, "forge" if view.step.obstacle == "stall" else "recent", self)
                with_room = placement.with_room(self.army)
        for ref in unshown:
            self._advance(ref, "recent")
        self.agenda.shared.forget()
        self._claim_next_turn(not has_slot or bool(self._turned_away))

    def _claim_next_turn(self, is_waiting: bool) -> None:
        if not is_waiting:
            self._turn.release()
        elif not self._turn.is_held():
            self._turn.acquire(wait=False)

    def _in_turn(self) -> list[View]:
        """Most urgent first. Triage stays a slot's worth ahead of the workers, or a batch would end on one task."""
        views = sorted((self.agenda.views[ref] for ref in self._queued), key=status.urgency)
        if sum(view.step.who == "worker" for view in views) < placement.most_agents(self.army):
            views.sort(key=lambda view: (view.task.priority, view.step.who != "pm"))
        return views

    def _advance(
        self, ref: Ref, source: Source, starter: Starter | None = None, *, show_due_job: bool = True
    ) -> View | None:
        if self.stopping or not self.agenda.covers(ref):
            return None
        try:
            view = advance(self.army, ref, source, starter, show_due_job=show_due_job, shared=self.agenda.shared)
        except Exception as error:
            self.agenda.set_aside(ref, error)
            return None
        self.agenda.views[ref] = view
        self.listener.passed(view)
        return view

    def _may_run(self, view: View) -> bool:
        return self.allow(view) and not (view.step.do == "launch" and view.task.reserved)

    def _has_room_for_check(self) -> bool:
        settings = self.army.settings
        return settings.cluster or sum(kind != "launch" for kind in self._running.values()) < settings.concurrency

    def _queue_again(self) -> None:
        self._queued |= self._turned_away
        self._turned_away.clear()

    def wants(self, view: View) -> bool:
        return self._may_run(view) and view.ref not in self._running

    def start(self, view: View) -> None:
        _ = self.army.executor  # It gets ready while this process imports.
        from army.pipeline import starting  # An idle tick does without the agents' and the workspace's imports.

        ref = view.ref
        try:
            job = starting.begin(self.army, view, lambda: self.stopping, lambda seen: self.listener.activity(ref, seen))
        except budget.GateClosed as closed:
            if closed.code == "no_room":
                self._turned_away.add(ref)
            return
        self._running[ref] = view.step.do
        threading.Thread(target=self._work, args=(ref, job), name=str(ref)).start()

    def _work(self, ref: Ref, job: Callable[[], None]) -> None:
        failure = None
        try:
            job()
        except Exception as error:
            failure = error
        finally:
            self._finished.put((ref, failure))

    def _look_after_run(self, ref: Ref) -> Source:
        """A worker who answers a pull request's reviewers may have got more from them meanwhile."""
        view = self.agenda.views.get(ref)
        return "forge" if not view or (view.task.pull and view.step.who != "auditor") else "glance"

    def _collect(self, seconds: float) -> None:
        try:
            while True:
                ref, failure = self._finished.get(timeout=seconds)
                seconds = 0
                self._queue_again()
                # An agent's run is long, and its result rests on the forge's text and branch: look again.
                source = self._look_after_run(ref) if self._running.pop(ref) == "launch" else "recent"
                if failure:
                    self.agenda.set_aside(ref, failure)
                else:
                    self.agenda.add(ref, source)
        except queue.Empty:
            return
