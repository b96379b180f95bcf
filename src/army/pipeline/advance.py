"""The loop for one task: observe, decide, act, until it needs a job or has to wait."""

import time
from dataclasses import replace
from typing import Protocol, get_args

from army.core.errors import ArmyError, Moved, Refused
from army.core.facts import Ref
from army.core.steps import Job, Quick
from army.core.view import View
from army.pipeline import act, intake, notify, present
from army.pipeline.army import Army
from army.pipeline.observe import Source, observe

MOST_STEPS = 100


class Starter(Protocol):
    def wants(self, view: View) -> bool:
        """Whether it has room for this job now."""

    def start(self, view: View) -> bool:
        """False if the gate turned it away."""


def advance(army: Army, ref: Ref, source: Source = "forge", starter: Starter | None = None) -> View:
    """Without a `starter`, it stops where a job is due. A refused step is tried again only with `source` "forge"."""
    view = _take_steps(army, ref, source, starter)
    notify.about_task(army, view)
    return view


def _take_steps(army: Army, ref: Ref, source: Source, starter: Starter | None) -> View:
    try_stalled = source == "forge"
    began, moves = time.time(), 0
    with army.task_lock(ref):
        for _ in range(MOST_STEPS):
            task, source = observe(army, ref, source, keep=True), "recent"
            if not task.paused and intake.take_in(army, task):
                continue
            view = army.view(task)
            is_job = view.step.do in get_args(Job)
            due = view.step.do in get_args(Quick) or bool(is_job and starter and starter.wants(view))
            if not due or (view.step.who == "person" and view.step.do != "stop" and not try_stalled):
                break
            if task.seen.taken_at < began - _oldest_look(view):
                source = "forge"
            elif is_job and starter:
                starter.start(view)
                view = army.view(observe(army, ref, "recent"))
                break
            else:
                try:
                    act.act(army, view)
                except Moved:
                    source, moves = "forge", moves + 1
                    if moves > 3:
                        raise
                except Refused as error:
                    act.stall(army, view, error)
                    try_stalled = False
                if view.step.do == "stop" and task.busy:
                    break
        else:
            raise ArmyError(
                "no_progress", f"{ref} keeps repeating a step.", f"See `army show {ref.project} {ref.issue}`."
            )
        if view.task.record.is_open and not (view.task.paused or view.task.seen.gone):
            # A hold is army's own business, and would only edit the comment back and forth.
            present.show(army, army.view(replace(view.task, holds=())))
        return view


def _oldest_look(view: View) -> float:
    """How many seconds before this pass the forge may last have been read for its step."""
    if view.step.do == "merge":
        return 0
    builds_on_the_target = view.step.do in ("check_merge", "branch") or view.step.who == "worker"
    return 1 if builds_on_the_target else float("inf")
