"""The loop for one task: observe, decide, act, until it needs a job or has to wait."""

import time
from dataclasses import replace
from typing import Protocol, get_args

from army.core.errors import ArmyError, Moved, Refused
from army.core.forge_types import Ref
from army.core.steps import Job, Quick
from army.core.view import View
from army.pipeline import act, forge_view, outbox, sync
from army.pipeline.army import Army
from army.pipeline.observe import Source, observe

MOST_STEPS = 100


class Starter(Protocol):
    def wants(self, view: View) -> bool:
        """Whether it has room for this job now."""

    def start(self, view: View) -> None:
        """The gate may still turn it away."""


def advance(
    army: Army,
    ref: Ref,
    source: Source = "forge",
    starter: Starter | None = None,
    *,
    since: float | None = None,
    show_due_job: bool = True,
) -> View:
    """Without a `starter`, it stops where a job is due. A refused step is tried again only with `source` "forge".

    A look at the forge that was taken after `since` counts as this pass's own. A caller that is about to start
    the job turns `show_due_job` off: what lasts only a moment is not worth GitHub's quota.
    """
    with army.task_lock(ref):
        view = _take_steps(army, ref, source, starter, since or time.time())
        if show_due_job or view.step.do not in get_args(Job):
            _show(army, view)
    outbox.about_task(army, view)
    return view


def _show(army: Army, view: View) -> None:
    task = view.task
    job_is_finishing = task.busy and not task.record.run and view.step.action == "wait"
    if task.record.is_open and not (task.paused or task.snapshot.gone or job_is_finishing):
        # A hold is army's own business, and would only edit the comment back and forth.
        forge_view.show(army, army.view(replace(task, holds=())))


def _take_steps(army: Army, ref: Ref, source: Source, starter: Starter | None, began: float) -> View:
    try_stalled, moves = source == "forge", 0
    for _ in range(MOST_STEPS):
        task, source = observe(army, ref, source, keep=True), "recent"
        if not task.paused and sync.take_in(army, task):
            continue
        view = army.view(task)
        is_job = view.step.do in get_args(Job)
        due = view.step.do in get_args(Quick) or bool(is_job and starter and starter.wants(view))
        if not due or (view.step.who == "person" and view.step.do != "stop" and not try_stalled):
            return view
        if task.snapshot.taken_at < began - _oldest_look(view):
            source = "forge"
        elif is_job and starter:
            starter.start(view)
            return army.view(observe(army, ref, "recent"))
        else:
            try:
                # Without the stall, whose reason must not be written as the outcome.
                act.act(army, army.view(replace(task, record=replace(task.record, stall=None))))
            except Moved:
                source, moves = "forge", moves + 1
                if moves > 3:
                    raise
            except Refused as error:
                act.stall(army, view, error)
                try_stalled = False
            if view.step.do == "stop" and task.busy:
                return view
    raise ArmyError("no_progress", f"{ref} keeps repeating a step.", f"See `army show {ref.project} {ref.issue}`.")


def _oldest_look(view: View) -> float:
    """How many seconds before this pass the forge may last have been read for its step."""
    if view.step.do == "merge":
        return 0
    rests_on_the_branches = view.step.do in ("check_merge", "branch", "cancel") or view.step.who == "worker"
    return 1 if rests_on_the_branches else float("inf")
