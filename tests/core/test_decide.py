"""One row for each rule of `decide`, in its order: the task, and then `do state who why.key`."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import APPROVED, DELIVERED, HEAD, OPENED, OTHER, REVIEWED, TESTED, TRIAGED, checked, child, task

from army.core import events as e
from army.core.forge_types import ELIGIBLE, HOLD, RED_LINE, ChangeRequest, Ci, CiJob
from army.core.outputs import Delivery
from army.core.record import digest

CLAIMED = [*TRIAGED, t.started(handle="lin")]
DRAFT = [e.Scoped(draft=True)]
FAILED_JOB = Ci(outcome="fail", failed=(CiJob(id="1", name="unit"),))
RED_BASE = [*DELIVERED, checked("fail", base_failed=t.BASE)]
CLASH = checked("fail", "merge", base=t.NEW_BASE, conflicts=("totals.py",))
SUBTASK = [*t.ADOPTED, *t.delivered(), e.PullOpened(pr=5)]
WORKFLOW = [*TRIAGED, t.submitted(workflows=("ci.yml",))]
FINISHED = e.Finished(run="run", saved=OTHER, output=Delivery(status="done", summary=""))
OBJECTION = ChangeRequest(id="1", author="mei", text="No.")


def plan(*events, progress="open", **changes):
    return task([*t.PLANNED, *events], **{"children": (child(progress),), "head": t.BASE} | changes)


ENDING = {
    "ended": (task([*APPROVED, e.Ended(state="done", reason="So.")]), "wait done None So."),
    "merged by army": (task([*APPROVED, e.Merged(sha=HEAD, merge_sha=OTHER)]), "finish done army merged"),
    "merged by hand": (task(DELIVERED, pull=replace(t.PULL, state="merged")), "finish done army merged"),
    "all parts landed elsewhere": (plan(children=(child("done", "site"),)), "finish done army merged_elsewhere"),
    "never labelled": (task([], labels=()), "wait draft None not_labelled"),
    "closed before army saw it": (task([], progress="done"), "wait draft None is_closed"),
    "cancelled by a person": (task([*APPROVED, e.Cancelling(reason="So.")]), "cancel cancelled army So."),
    "issue deleted": (task(gone=True), "cancel cancelled army issue_gone"),
    "issue closed": (task(progress="done"), "cancel cancelled army issue_closed"),
    "pull request closed": (task(pull=replace(t.PULL, state="closed")), "cancel cancelled army pull_closed"),
    "label removed": (task(labels=()), "cancel cancelled army unlabelled"),
    "its plan ended": (task(t.ADOPTED, parent=replace(t.PARENT, dropped=True)), "cancel cancelled army dropped"),
    "a plan's parts go first": (plan(e.Cancelling()), "wait cancelled army subtasks_first"),
    "a job is stopped first": (task(labels=(), busy=True), "stop cancelled army unlabelled"),
    "a claim is released first": (task(CLAIMED, labels=()), "stop cancelled army unlabelled"),
}
STARTING = {
    "held": (task(labels=(ELIGIBLE, HOLD)), "wait held person held"),
    "held while it runs": (task(labels=(ELIGIBLE, HOLD), busy=True), "stop held person held"),
    "its plan is held": (task(t.ADOPTED, parent=replace(t.PARENT, labels=(HOLD,))), "wait held person plan_held"),
    "claim ran out": (task(CLAIMED, lease_until=t.NOW - 1), "wait blocked person claim_expired"),
    "claimed": (task(CLAIMED, lease_until=t.NOW + 1), "wait in-progress worker running"),
    "runner died": (task([*TRIAGED, t.started()]), "wait in-progress army run_lost"),
    "running": (task([*OPENED, t.started("pm")], busy=True), "wait triage pm running"),
    "labelled by a stranger": (task(distrust="a stranger"), "wait blocked person distrusted"),
    "plan not approved": (task(DRAFT, parent=replace(t.PARENT, approved=None)), "wait draft army plan_unapproved"),
    "subtask edited": (task(t.ADOPTED, parent=t.PARENT, body="More."), "wait draft army subtask_changed"),
    "a draft": (task(DRAFT, labels=()), "wait draft person draft"),
    "an offered draft": (task([*DRAFT, e.Offered()], labels=()), "wait awaiting-approval person draft"),
    "an approved draft": (
        task([*DRAFT, t.approved("start", digest(t.TEXT))], labels=()),
        "mark_eligible triage army may_start",
    ),
    "an approved subtask": (task(DRAFT, parent=t.PARENT, labels=()), "mark_eligible ready army may_start"),
    "red line": (task(OPENED, labels=(ELIGIBLE, RED_LINE)), "wait awaiting-approval person red_line"),
    "red line, approved": (
        task([*OPENED, t.approved("start", digest(t.TEXT))], labels=(ELIGIBLE, RED_LINE)),
        "launch triage pm new",
    ),
    "a forgotten task's branch": (task(OPENED, head=OTHER), "wait blocked person foreign_branch"),
    "an earlier cycle's branch": (task(OPENED, head=OTHER, inherits_branch=True), "launch triage pm new"),
    "a cycle": (task(cycle=(t.REF, t.RELATIVE, t.REF)), "wait blocked person cycle"),
    "dependency cancelled": (task(dependencies={t.RELATIVE: "cancelled"}), "wait blocked person dependency_cancelled"),
    "dependency unattended": (task(unattended=(t.RELATIVE,)), "wait ready person dependency_unattended"),
    "dependency open": (task(OPENED, dependencies={t.RELATIVE: "open"}), "wait triage army waits_for"),
    "dependency done": (task(OPENED, dependencies={t.RELATIVE: "done"}), "launch triage pm new"),
    "no plan branch yet": (task(t.ADOPTED, parent=t.PARENT, target_head=None), "wait ready army waits_for_plan"),
    "the PM asks": (task([*OPENED, t.triaged("ask")]), "wait blocked person pm_asks"),
    "the PM declines": (task([*OPENED, t.triaged("decline")]), "wait blocked person pm_declined"),
    "the PM is answered": (task([*OPENED, t.triaged("ask")], comments=(t.REMARK,)), "launch triage pm text_changed"),
    "edited after its approval": (task(body="More."), "launch triage pm text_changed"),
    "a remark voids nothing": (task(comments=(t.REMARK,)), "merge review army cleared"),
}
PLANS = {
    "sent back": (task([*t.SPLIT, t.rejected("plan")], children=(child(),)), "launch triage pm plan_rejected"),
    "the PM asks about it": (plan(t.triaged("ask")), "wait blocked person pm_asks"),
    "split": (task(t.SPLIT[:-1]), "split triage army split"),
    "no subtasks left": (task(t.SPLIT), "wait blocked person plan_empty"),
    "drafted": (task(t.SPLIT, children=(child(),)), "wait awaiting-approval person plan_drafted"),
    "still being drafted": (task(DRAFT, children=(child(),), labels=()), "wait draft person plan_drafted"),
    "edited since its approval": (plan(body="More."), "wait awaiting-approval person plan_changed"),
    "approved": (task(t.PLANNED[:-2], children=(child(),)), "mark_eligible in-progress army plan_approved"),
    "its branch is gone": (plan(progress="done", head=None), "wait blocked person plan_branch_gone"),
    "no branch yet": (plan(head=None), "branch in-progress army needs_branch"),
    "under way": (plan(), "wait in-progress army waits_for"),
    "every subtask cancelled": (plan(progress="cancelled"), "cancel cancelled army subtasks_cancelled"),
    "every subtask done": (plan(progress="done", head=HEAD), "open_pull in-progress army no_pull"),
}
WORK = {
    "its commit is not made yet": (
        task([*TRIAGED, t.started(), FINISHED, t.stopped("held")[1]]),
        "commit in-progress army jobs.uncommitted",
    ),
    "submitted": (task([*TRIAGED, t.submitted()]), "push in-progress army delivered"),
    "pushed to meanwhile": (task([*TRIAGED, t.submitted()], head=OTHER), "void in-progress army branch_moved"),
    "changes a workflow": (task(WORKFLOW), "wait awaiting-approval person changes_workflows"),
    "workflow approved": (task([*WORKFLOW, t.approved("push")]), "push in-progress army delivered"),
    "pushed": (task(DELIVERED[:-1]), "open_pull in-progress army no_pull"),
    "base changed": (task(pull=replace(t.PULL, base="dev")), "wait blocked person wrong_base"),
    "triaged": (task(TRIAGED), "launch ready worker no_commit"),
    "the worker asks": (task([*TRIAGED, *t.stopped("asked")]), "wait blocked person worker_asks"),
    "and is answered": (task([*TRIAGED, *t.stopped("asked")], comments=(t.REMARK,)), "launch ready worker no_commit"),
    "red tests": (task([*DELIVERED, checked("fail")]), "launch in-progress worker feedback"),
    "changes asked for": (task([*TESTED, t.reviewed("CHANGES")]), "launch in-progress worker feedback"),
    "approval taken back": (task([*APPROVED, t.rejected()]), "launch in-progress worker feedback"),
    "sent back twice": (task([*TRIAGED, *t.stopped("refused") * 2]), "launch in-progress worker feedback"),
    "sent back three times": (task([*TRIAGED, *t.stopped("refused") * 3]), "wait blocked person out_of_rounds"),
    "three conflicts": (task([*APPROVED, *[CLASH] * 3]), "wait blocked person out_of_conflicts"),
    "two failed attempts": (task([*TRIAGED, *t.stopped("failed") * 2]), "launch ready worker no_commit"),
    "three failed attempts": (task([*TRIAGED, *t.stopped("failed") * 3]), "wait blocked person out_of_attempts"),
    "a stop is no attempt": (task([*TRIAGED, *t.stopped("stopped") * 3]), "launch ready worker no_commit"),
    "budget spent": (task([*TRIAGED, *t.stopped("stopped", cost=30)]), "wait blocked person out_of_budget"),
    "reserved": (task([*TRIAGED, *t.stopped("stopped", cost=30), e.Reserved()]), "launch ready worker reserved"),
}
CHECKS = {
    "delivered": (task(DELIVERED), "check review army untested"),
    "a push voids everything": (task(head=OTHER), "check review army untested"),
    "the test command changed": (task(recipe="new"), "check review army untested"),
    "the base is red too": (task(RED_BASE), "wait review person red_base"),
    "the red base has moved": (task(RED_BASE, target_head=t.NEW_BASE), "check review army untested"),
    "moved back to a red commit": (
        task([*DELIVERED, checked("fail"), *t.delivered(OTHER)], head=HEAD),
        "wait blocked person red",
    ),
    "CI runs": (task(TESTED, ci=Ci(outcome="pending")), "await_ci review army ci_running"),
    "CI has not started": (task([*DELIVERED, checked(expects_ci=True)]), "await_ci review army ci_unstarted"),
    "CI never ends": (
        task([*DELIVERED, checked(at=t.NOW - 3600)], ci=Ci(outcome="pending")),
        "record_ci review army ci_finished",
    ),
    "CI fails once": (task(TESTED, ci=FAILED_JOB), "rerun_ci review army ci_again"),
    "CI shows the old failure": (
        task([*TESTED, e.CiRerun(sha=HEAD, jobs=("1",), at=t.NOW)], ci=FAILED_JOB),
        "await_ci review army ci_running",
    ),
    "CI fails again": (task([*TESTED, e.CiRerun(sha=HEAD)], ci=FAILED_JOB), "record_ci review army ci_finished"),
    "CI passed": (task([*TESTED, checked(kind="ci")], ci=Ci(outcome="pass")), "launch review auditor unreviewed"),
    "tested": (task(TESTED), "launch review auditor unreviewed"),
    "moved back to a faulted commit": (
        task([*TESTED, t.reviewed("CHANGES"), *t.delivered(OTHER)], head=HEAD, ci_sha=HEAD),
        "wait blocked person auditor_objects",
    ),
    "a reviewer objects": (
        task(pull=replace(t.PULL, change_requests=(OBJECTION,))),
        "wait review person people_object",
    ),
}
LANDING = {
    "reviewed": (task(REVIEWED), "wait awaiting-approval person approve_merge"),
    "another commit approved": (
        task([*REVIEWED, t.approved(sha=OTHER)]),
        "wait awaiting-approval person approve_merge",
    ),
    "A, B, and A again": (task([*APPROVED, e.Lapsed(sha=HEAD)]), "wait awaiting-approval person approve_merge"),
    "a proven subtask": (task([*SUBTASK, checked(), t.reviewed()], parent=t.PARENT), "merge review army cleared"),
    "an unproven subtask": (
        task([*SUBTASK, checked("none"), t.reviewed()], parent=t.PARENT),
        "wait awaiting-approval person approve_unproven",
    ),
    "the base moved": (task(target_head=t.NEW_BASE), "join_queue review army target_moved"),
    "and the result passes": (
        task([*APPROVED, checked(kind="merge", base=t.NEW_BASE)], target_head=t.NEW_BASE),
        "merge review army cleared",
    ),
    "and it conflicts": (task([*APPROVED, CLASH], target_head=t.NEW_BASE), "launch in-progress worker feedback"),
    "overruled": (task([*TESTED, t.reviewed("CHANGES"), t.approved(override="Fine.")]), "merge review army cleared"),
    "approved": (task(), "merge review army cleared"),
}
OBSTACLES = {
    "its check runs": (task(DELIVERED, busy=True), "wait review army checking"),
    "its last job ends": (task(busy=True), "wait review army job_finishing"),
    "paused": (task(paused="paused"), "wait review person paused"),
    "a pause stops no stop": (task(labels=(), busy=True, paused="paused"), "stop cancelled army unlabelled"),
    "a hold that passes": (task(TRIAGED, holds=(t.held("api"),)), "wait ready army The hold's reason."),
    "a hold for a person": (task(TRIAGED, holds=(t.held("login"),)), "wait ready person The hold's reason."),
    "a hold whose time is up": (task(TRIAGED, holds=(t.held("api", until=t.NOW),)), "launch ready worker no_commit"),
    "a hold stops no merge": (task(holds=(t.held("login"),)), "merge review army cleared"),
    "a stall is tried again": (
        task([*APPROVED, e.Stalled(step="merge", sha=HEAD, reason="So.")]),
        "merge blocked person So.",
    ),
    "but not a launch": (task([*TRIAGED, e.Stalled(step="launch", reason="So.")]), "wait blocked person So."),
    "nor a check that filled the disk": (
        task([*DELIVERED, e.Stalled(step="check", sha=HEAD, reason="So.", needs_retry=True)]),
        "wait blocked person So.",
    ),
    "another commit's stall": (
        task([*APPROVED, e.Stalled(step="merge", sha=OTHER, reason="So.")]),
        "merge review army cleared",
    ),
}
ROWS = [
    pytest.param(*row, id=name)
    for table in (ENDING, STARTING, PLANS, WORK, CHECKS, LANDING, OBSTACLES)
    for name, row in table.items()
]


@pytest.mark.parametrize(("subject", "expected"), ROWS)
def test_the_next_step(subject, expected):
    step = t.view(subject).step
    why = getattr(step.why, "key", step.why).removeprefix("why.")  # A stored reason has no key.
    assert f"{step.do} {step.state} {step.who} {why}" == expected
    if step.do in ("merge", "check", "check_merge") or step.approval == "merge":
        assert step.subject == subject.head
