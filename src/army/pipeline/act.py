"""The quick steps. Each can be repeated after a crash: it changes the forge first, and says so in the ledger last."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from army.catalogue import Phrase
from army.core import events as e
from army.core.checks import CheckResult
from army.core.ci import ci_outcome
from army.core.forge_types import ELIGIBLE, TRIAGED, Ci
from army.core.view import View
from army.home import replace_file
from army.jobs.stop import request_stop
from army.pipeline import (
    branch_rules,
    drafts,
    failures,
    forge_text,
    forge_view,
    merge_queue,
    plan_branch,
    run_ends,
    runs,
    snapshots,
    sync,
)
from army.pipeline.army import Army
from army.text.escape import for_terminal


def act(army: Army, view: View) -> None:
    """Take the quick step that is due. The caller holds the task's lock."""
    _STEPS[view.step.do](army, view)


def _update_snapshot(army: Army, view: View, **changes: Any) -> None:
    """Note army's own write in the snapshot, which saves asking the forge what it already knows."""
    snapshots.save(army.home, view.ref, replace(view.task.snapshot, **changes))


def _stop(army: Army, view: View) -> None:
    run = view.task.record.run
    if run and run.handle:
        runs.release(army, run, view.step.why)
    else:
        request_stop(army.stop_file(view.ref), view.step.why)


def _commit(army: Army, view: View) -> None:
    finished = view.task.record.finished
    run = army.ledger.run(finished.run) if finished else None
    assert finished and run
    run_ends.commit(army, run, finished)


def _mark_eligible(army: Army, view: View) -> None:
    task = view.task
    if (task.parent or task.is_plan) and not task.is_pinned:
        army.ledger.append(e.Adopted(part=task.approvable_text), task.ref)
    if not task.labelled:
        # What an approved subtask is about to show goes in the same request.
        added = [ELIGIBLE, TRIAGED, f"army/{view.step.state}"] if task.parent else [ELIGIBLE]
        army.project(task.ref.project).forge.relabel(task.ref.issue, add=added)
        labels = tuple(dict.fromkeys((*task.issue.labels, *added)))
        _update_snapshot(army, view, issue=replace(task.issue, labels=labels, distrust=None))


def _push(army: Army, view: View) -> None:
    task, project, submitted = view.task, army.project(view.ref.project), view.task.record.unpushed
    assert submitted
    if sync.void_if_lost(army, task):
        return
    project.mirror.push(submitted.sha, task.snapshot.branch, expected=submitted.onto)
    if task.pull and any(feedback.source == "review" for feedback in task.record.feedback_sent):
        with failures.caught(army, view, "extra"):
            project.forge.put_comment(task.pull, f"answer-{submitted.run}", forge_text.answer_to_review(submitted))
    _update_snapshot(army, view, head=submitted.sha)
    army.ledger.append(e.Pushed(sha=submitted.sha), task.ref)


def _void(army: Army, view: View) -> None:
    assert view.task.record.unpushed
    army.ledger.append(e.Voided(sha=view.task.record.unpushed.sha), view.ref)


def _open_pull(army: Army, view: View) -> None:
    task, seen = view.task, view.task.snapshot
    forge = army.project(view.ref.project).forge
    _update_snapshot(
        army,
        view,
        pull=forge.open_pull(seen.branch, seen.target, forge_text.pull_title(task), forge_text.pull_body(task)),
    )


def _rerun_ci(army: Army, view: View) -> None:
    sha, failed = view.task.head or "", view.task.snapshot.ci.failed
    again = army.project(view.ref.project).forge.rerun_ci(sha, failed)
    _update_snapshot(army, view, ci_sha=None)
    army.ledger.append(e.CiRerun(sha=sha, jobs=tuple(job.id for job in failed) if again else ()), view.ref)


def _record_ci(army: Army, view: View) -> None:
    task, ci, sha = view.task, view.task.snapshot.ci, view.task.head or ""
    base_sha, forge = task.snapshot.target_head, army.project(task.ref.project).forge
    # The wait has run out. A poll does not read every task's CI, so it may have ended unseen.
    if ci.outcome in ("pending", "none") and (now := forge.ci(sha, expected=ci.runs is not None)) != ci:
        _update_snapshot(army, view, ci=now)
        return
    match outcome := ci_outcome(task, army.limits, time.time()):
        case "fail":
            on_base = forge.ci(base_sha or "")
            check = _failed_ci(army, view, on_base)
            base_sha = None if on_base.outcome == "pending" else base_sha
        case "unknown":
            overdue = Phrase("pipeline.ci_overdue" if ci.outcome == "pending" else "pipeline.ci_unstarted")
            check = CheckResult(outcome="unknown", tail=ci.detail or overdue)
        case _:
            check = CheckResult(outcome=outcome or "unknown", flaky=outcome == "pass" and sha in task.record.reruns)
    army.ledger.append(e.Checked(kind="ci", sha=sha, base_sha=base_sha, check=check, recipe=task.recipe), task.ref)


def _failed_ci(army: Army, view: View, on_base: Ci) -> CheckResult:
    forge, seen = army.project(view.ref.project).forge, view.task.snapshot
    logs = {job.name: for_terminal(forge.ci_log(job)) for job in seen.ci.failed[:3]}
    path = army.home.task_log(*view.ref) / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-ci.log"
    replace_file(path, "\n".join(f"== {name} ==\n{text}" for name, text in logs.items()))
    if on_base.outcome == "pending" and (earlier := view.task.check("ci")):
        red_base = bool(earlier.check.base_failed)  # It stays red until it is seen green.
    else:
        red_base = bool(on_base.failed) and {job.name for job in seen.ci.failed} <= {job.name for job in on_base.failed}
    return CheckResult(
        outcome="fail",
        log=str(path),
        tail="\n".join(f"== {name} ==\n{text[-3000:]}" for name, text in logs.items()),
        base_failed=seen.target_head if red_base else None,
    )


def _merge(army: Army, view: View) -> None:
    task, seen, project, sha = view.task, view.task.snapshot, army.project(view.ref.project), view.step.subject
    assert task.pull and sha and seen.target_head
    project.mirror.fetch(seen.target_head)
    title, message = forge_text.merge_message(view, project.mirror.subjects(seen.target_head))
    # Under this lock the forge reads the target once more, so nothing of army's lands between that look and the merge.
    with army.lock(f"merges/{project.repository_key}/{seen.target}"):
        merge_sha = project.forge.merge(
            task.pull,
            branch=seen.branch,
            sha=sha,
            target_head=seen.target_head,
            title=title,
            message=project.mirror.signed_off(message),
        )
    _update_snapshot(army, view, pull=replace(task.pull, state="merged", merge_sha=merge_sha))
    army.ledger.append(e.Merged(sha=sha, merge_sha=merge_sha, into=seen.target, onto=seen.target_head), task.ref)


def _finish(army: Army, view: View) -> None:
    task, forge = view.task, army.project(view.ref.project).forge
    if not task.snapshot.gone:
        forge_view.show(army, view)
    if task.issue.progress == "open":
        forge.close_issue(task.ref.issue, completed=True)
    landed = task.record.merged or task.pull
    sha, merge_sha = (landed.sha or task.head, landed.merge_sha) if landed else (task.head, None)
    if task.head and task.head == sha:  # Otherwise someone has pushed to it since.
        with failures.caught(army, view, "extra"):
            forge.delete_branch(task.snapshot.branch)
    _end(army, view, sha=sha, merge_sha=merge_sha, into=task.snapshot.target if merge_sha else None)


def _cancel(army: Army, view: View) -> None:
    task, forge = view.task, army.project(view.ref.project).forge
    if not task.record.cancelling:
        # From here the forge no longer shows why, and a plan's subtasks must see that it is going.
        army.ledger.append(e.Cancelling(reason=view.step.why), task.ref)
        return
    if task.pull and task.pull.state == "open":
        forge.close_pull(task.pull.number)
    if not task.snapshot.gone:
        forge_view.show(army, view)
        if task.labelled:
            forge.relabel(task.ref.issue, remove=[ELIGIBLE])
        if task.issue.progress == "open" and (task.parent or not task.record.opened):
            forge.close_issue(task.ref.issue, completed=False)  # A draft or a subtask means nothing by itself.
    _end(army, view, sha=task.head)


def _end(army: Army, view: View, **outcome: Any) -> None:
    state: Literal["done", "cancelled"] = "done" if view.step.do == "finish" else "cancelled"
    ended = e.Ended(state=state, title=view.task.issue.title, reason=view.step.why, pr=view.pr, **outcome)
    army.ledger.append(ended, view.ref)


_STEPS: dict[str, Callable[[Army, View], None]] = {
    "stop": _stop,
    "split": drafts.split,
    "mark_eligible": _mark_eligible,
    "branch": plan_branch.start,
    "catch_up": plan_branch.catch_up,
    "commit": _commit,
    "push": _push,
    "void": _void,
    "open_pull": _open_pull,
    "rerun_ci": _rerun_ci,
    "record_ci": _record_ci,
    "join_queue": merge_queue.join,
    "confirm": merge_queue.confirm,
    "update_branch": branch_rules.update_branch,
    "enqueue": branch_rules.enqueue,
    "dequeue": branch_rules.dequeue,
    "merge": _merge,
    "finish": _finish,
    "cancel": _cancel,
}
