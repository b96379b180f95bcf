"""The loop for one task: observe, decide, act, until it needs a job or has to wait."""

import time
from contextlib import ExitStack
from typing import Protocol, get_args

from army.core.errors import ArmyError, Moved
from army.core.forge_types import Ref
from army.core.steps import Job, Quick
from army.core.view import View
from army.pipeline import act, failures, forge_view, outbox, sync
from army.pipeline.army import Army
from army.pipeline.observe import Source, observe
from army.pipeline.shared_reads import SharedReads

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
    shared: SharedReads | None = None,
) -> View:
    """Take one task's steps until it waits or has started a job, and then show how it stands.

    Without a `starter`, it stops where a job is due. A refused step is tried again only after a look at the forge.
    A look at the forge that was taken after `since` counts as this pass's own. A caller that is about to start
    the job turns `show_due_job` off: what lasts only a moment is not worth GitHub's quota.
    """
    with ExitStack() as afterwards, army.task_lock(ref):
        view = _take_steps(army, ref, source, starter, since or time.time(), shared or SharedReads())
        afterwards.callback(outbox.about_task, army, view)  # The person is told even if the forge cannot be.
        if show_due_job or view.step.do not in get_args(Job):
            _show(army, view)
            failures.task_passed(army, view)
    return view


def _show(army: Army, view: View) -> None:
    task, step = view.task, view.step
    job_is_finishing = step.obstacle == "busy" and step.action == "wait"
    if task.record.is_open and not (task.paused or task.snapshot.gone or job_is_finishing):
        # A hold is army's own business, and would only edit the comment back and forth.
        forge_view.show(army, view.unobstructed if step.obstacle == "hold" else view)


def _take_steps(
    army: Army, ref: Ref, source: Source, starter: Starter | None, began: float, shared: SharedReads
) -> View:
    retry_stalled, moves = source in ("forge", "glance"), 0
    tried: set[str] = set()
    for _ in range(MOST_STEPS):
        task, source = observe(army, ref, source, keep=True, shared=shared), "recent"
        if not task.paused and sync.take_in(army, task):
            continue
        view = army.view(task)
        is_job = view.step.do in get_args(Job)
        due = view.step.do in get_args(Quick) or bool(is_job and starter and starter.wants(view))
        if not due or (view.step.obstacle == "stall" and (not retry_stalled or view.step.do in tried)):
            return view
        if needed := _look_needed(view, began):
            source = needed
            shared.forget()
        elif is_job and starter:
            starter.start(view)
            return army.view(observe(army, ref, "recent"))
        else:
            try:
                with failures.caught(army, view, "step"):
                    act.act(army, view.unobstructed)  # A stall's reason must not be written as the outcome.
                tried.add(view.step.do)
            except Moved:
                source, moves = "forge", moves + 1
                shared.forget()
                if moves > 3:
                    raise
            if view.step.do == "stop" and task.busy:
                return view
    raise ArmyError("pipeline.no_progress", ref=ref, args=ref.args)


def _look_needed(view: View, began: float) -> Source | None:
    """What must be read again before the step, if the last look is too old for it."""
    step, seen = view.step, view.task.snapshot
    if step.do in ("merge", "enqueue", "update_branch"):
        return "forge" if seen.taken_at < began else None
    if step.who == "worker" and not seen.head:
        return "glance" if max(seen.taken_at, seen.glanced_at) < began - 10 else None
    rests_on_the_branches = step.do in ("check_merge", "branch", "catch_up", "cancel") or step.who == "worker"
    return "forge" if rests_on_the_branches and seen.taken_at < began - 1 else None
