"""Starting a step that takes long, an agent run or a check, and the locks that it holds meanwhile."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal, cast

from army.core.jobs import Role, ShouldStop
from army.core.view import View
from army.jobs.base import OnActivity
from army.jobs.stop import Stop
from army.pipeline import checking, models, placement, runs
from army.pipeline.army import Army
from army.pipeline.launch import Launch


@dataclass(frozen=True)
class Running:
    """A job whose start is recorded. Call it to do the work and give up the locks."""

    work: Callable[[], None]
    locks: ExitStack

    def __call__(self) -> None:
        with self.locks:
            self.work()


def begin(army: Army, view: View, also_stop: ShouldStop, on_activity: OnActivity) -> Running:
    """Take the job's locks and record its start, under the task's lock. Raises `GateClosed` if it must wait."""
    task, step, project = view.task, view.step, army.project(view.ref.project)
    stop_file = army.stop_file(task.ref)
    stop = Stop(stop_file, also_stop)
    with ExitStack() as locks:
        job = f"{task.ref} {step.who if step.do == 'launch' else 'check'}"
        place = placement.take(army, project.config, task.open_nodes(step.who, view.now), job, locks)
        locks.enter_context(army.job_lock(task.ref))
        stop_file.unlink(missing_ok=True)
        if step.do != "launch":
            kind: Literal["test", "merge"] = "test" if step.do == "check" else "merge"
            return Running(lambda: checking.check(army, view, kind, place, stop), locks.pop_all())
        role = cast(Role, step.who)
        run = runs.claim(army, task, role, model=models.choose(army, role, task, [place.node]), node=place.node)
        return Running(Launch(army, view, run, place, stop, on_activity), locks.pop_all())
