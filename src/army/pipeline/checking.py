"""A check, from fetching what it needs to its line in the ledger."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Literal

from army.core.checks import CheckResult
from army.core.errors import ArmyError, Interrupted
from army.core.events import Checked, Retried
from army.core.faults import lacks_toolchain
from army.core.forge_types import Ref
from army.core.task import Task
from army.core.view import View
from army.jobs.base import BaseCheck, CommitCheck, Executor, MergeCheck
from army.jobs.stop import Stop
from army.pipeline import brief, budget, failures, holds, merge_queue, placement
from army.pipeline.army import Army, OpenProject
from army.pipeline.placement import Place
from army.text.escape import one_line
from army.workspace.checks import revives_dropped_work
from army.workspace.fetching import fetch_files
from army.workspace.workflows import ci_for


def check(army: Army, view: View, kind: Literal["test", "merge"], place: Place, stop: Stop) -> None:
    project = army.project(view.ref.project)
    with failures.caught(army, view, "step"):  # What fails here is no joined machine's fault.
        fetch_files(project.mirror, project.config, view.task.head or "")
        _fetch_for_comparing(project, view.task.snapshot.target_head or "")
        _check_there(army, view, kind, place, stop)


def _check_there(army: Army, view: View, kind: Literal["test", "merge"], place: Place, stop: Stop) -> None:
    with failures.caught(army, view, "step", place.node), failures.blaming_the_job(army, place), suppress(Interrupted):
        checked = (_check_commit if kind == "test" else _check_merge)(army, view, place.executor, stop)
        project, result = view.ref.project, checked.check
        if place.node and lacks_toolchain(result, army.project(project).config.setup):
            raise ArmyError("cluster.cannot_check", command=result.command, tail=one_line(result.tail[-300:], 300))
        army.ledger.append(replace(checked, node=place.node), view.ref)
        holds.node_passed(army, project, place.node)
        if result.outcome == "pass":
            holds.lift_expired(army, project, "toolchain", node=place.node)


def check_base(army: Army, project: str, sha: str) -> CheckResult:
    opened, trial = army.project(project), Ref(project, 0)
    # No issue has the number 0. Its lock keeps housekeeping away from the checkout.
    with army.job_lock(trial), ExitStack() as locks:
        fetch_files(opened.mirror, opened.config, sha)
        site = brief.site(army, trial, budget.new_run_id("base"), approved=sha)
        place = placement.wait_for(army, opened.config, f"{project} trial", locks)
        result = place.executor.run(BaseCheck(site=site, sha=sha), Stop())
    if place.node and result.outcome == "pass":
        holds.lift_expired(army, project, "setup", "toolchain", node=place.node)
    return result


def _check_commit(army: Army, view: View, executor: Executor, stop: Stop) -> Checked:
    task = view.task
    project, sha, target_head = army.project(task.ref.project), task.head or "", task.snapshot.target_head or ""
    base = project.mirror.merge_base(sha, target_head)
    _fetch_for_comparing(project, *{base} - {target_head})
    site = brief.site(army, task.ref, budget.new_run_id("test"), approved=brief.approved_head(task))
    result, proof = executor.run(
        CommitCheck(site=site, sha=sha, target_head=target_head, not_before=_last_retry(task)), stop
    )
    seen, has_ci = task.snapshot, task.pull and project.forge.traits.has_pull_pages
    ci = ci_for(project.mirror, sha, seen.branch, seen.target, base) if has_ci else "absent"
    return Checked(
        kind="test",
        sha=sha,
        base_sha=base,
        check=result,
        proof=proof,
        recipe=project.recipe,
        expects_ci=ci == "expected",
        skips_ci=ci == "filtered",
    )


def _check_merge(army: Army, view: View, executor: Executor, stop: Stop) -> Checked:
    task = view.task
    project, seen, tested = army.project(task.ref.project), task.snapshot, task.check("test")
    sha, target_head = task.head or "", seen.target_head or ""
    if tested and tested.base_sha and revives_dropped_work(project.mirror, sha, tested.base_sha, target_head):
        raise ArmyError("jobs.base_rewritten", target=seen.target, branch=seen.branch, built_on=tested.base_sha[:12])
    _fetch_for_comparing(project, *task.queue.ahead)
    onto = merge_queue.expected_target(army, view)
    site = brief.site(army, task.ref, budget.new_run_id("merge"), approved=brief.approved_head(task))
    result = executor.run(MergeCheck(site=site, sha=sha, onto=onto, not_before=_last_retry(task)), stop)
    checked = Checked(kind="merge", sha=sha, base_sha=target_head, check=result, recipe=project.recipe)
    return merge_queue.as_tentative(army, view, onto, checked) if view.step.tentative else checked


def _last_retry(task: Task) -> float:
    """A person who retries may have cured something outside the repository, so earlier results do not count."""
    return max((each.at for each in task.record.events if isinstance(each, Retried)), default=0)


def _fetch_for_comparing(project: OpenProject, *shas: str) -> None:
    """Fetch the files of commits that a change may be compared with."""
    for sha in shas:
        try:
            fetch_files(project.mirror, project.config, sha)
        except ArmyError as error:
            if error.code != "submodule_unavailable":  # The change may be what repairs it.
                raise
