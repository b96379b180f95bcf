"""The steps that take long, agent runs and checks: starting one, and the locks that it holds meanwhile."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Literal, cast

from army.core.errors import ArmyError, Interrupted
from army.core.events import Checked
from army.core.jobs import Role, ShouldStop
from army.core.task import Task
from army.core.view import View
from army.pipeline import failures, runs
from army.pipeline.army import Army
from army.pipeline.budget import GateClosed
from army.pipeline.runner import OnActivity, TaskRun, choose_model
from army.switch import pause_reason
from army.workspace.checks import check_commit, check_merge, revives_dropped_work


@dataclass(frozen=True)
class Job:
    work: Callable[[], None]
    locks: ExitStack

    def __call__(self) -> None:
        with self.locks:
            self.work()


def begin(army: Army, view: View, also_stop: ShouldStop, on_activity: OnActivity, worker_model: str | None) -> Job:
    """Take the job's locks and record its start, under the task's lock. Raises `GateClosed` if it must wait."""
    task, step, project = view.task, view.step, army.project(view.ref.project)
    stop_file = army.stop_file(task.ref)

    def should_stop() -> str | None:
        with suppress(FileNotFoundError):
            return stop_file.read_text(encoding="utf-8") or "it was told to stop"
        return f"army is {reason}" if (reason := pause_reason()) else also_stop()

    shared = [f"ports/{project.config.name}"] if project.config.ports else []
    if step.do == "check_merge":  # The first to land would void the other's result.
        shared.append(f"merge-checks/{project.repository_key}/{task.snapshot.target}")
    with ExitStack() as locks:
        for lock in map(army.lock, shared):
            if not lock.acquire(wait=False):
                raise GateClosed("no_room", "Another job of this project is running.", "Wait for it.")
            locks.callback(lock.release)
        locks.enter_context(army.job_lock(task.ref))
        stop_file.unlink(missing_ok=True)
        if step.do != "launch":
            kind: Literal["test", "merge"] = "test" if step.do == "check" else "merge"
            return Job(lambda: _check(army, view, kind, should_stop), locks.pop_all())
        role = cast(Role, step.who)
        run = runs.claim(army, task, role, model=choose_model(army, task, role, worker_model))
        return Job(TaskRun(army, task, run, should_stop, on_activity), locks.pop_all())


def _check(army: Army, view: View, kind: Literal["test", "merge"], should_stop: ShouldStop) -> None:
    with failures.caught(army, view, "step"), suppress(Interrupted):
        army.ledger.append(_run_check(army, view.task, kind, should_stop), view.ref)


def _run_check(army: Army, task: Task, kind: Literal["test", "merge"], should_stop: ShouldStop) -> Checked:
    project, sha, target_head = army.project(task.ref.project), task.head or "", task.snapshot.target_head or ""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{kind}-{token_hex(3)}"
    name, log = f"{task.ref.issue}-{stamp}", army.home.task_log(*task.ref) / f"{stamp}.log"
    project.mirror.fetch(sha, target_head)
    if kind == "merge":
        tested, seen = task.check("test"), task.snapshot
        if tested and tested.base_sha and revives_dropped_work(project.mirror, sha, tested.base_sha, target_head):
            message = f"{seen.target} was rewritten, and merging {seen.branch} would bring back what was dropped."
            rebase = f"git rebase --onto {seen.target} {tested.base_sha[:12]} {seen.branch}"
            raise ArmyError("base_rewritten", message, f"Run `{rebase}` and push that, or cancel the task.")
        check = check_merge(project.workspace, name, sha, target_head, log, should_stop)
        return Checked(kind=kind, sha=sha, base_sha=target_head, check=check, recipe=project.recipe)
    check, proof = check_commit(project.workspace, name, sha, target_head, log, should_stop)
    return Checked(
        kind=kind,
        sha=sha,
        base_sha=project.mirror.merge_base(sha, target_head),
        check=check,
        proof=proof,
        recipe=project.recipe,
        expects_ci=bool(task.pull) and project.forge.traits.has_pull_pages and project.mirror.has_workflows(sha),
    )
