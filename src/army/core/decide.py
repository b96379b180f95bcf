"""What comes next for a task. The first rule that has something to say wins."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from army.catalogue import Phrase
from army.core import branch_rules
from army.core.ci import CI_START_SECONDS, ci_outcome
from army.core.clock import is_within
from army.core.events import ApprovalKind, Checked, Held
from army.core.forge_types import RED_LINE
from army.core.jobs import CURED_BY_A_PERSON, Role
from army.core.limits import Limits
from army.core.record import digest
from army.core.steps import Action, Job, Quick, State, Step, Who
from army.core.task import Task

RED_BASE_RECHECK_SECONDS = 3600

_ACTIONS: dict[Role, Action] = {"pm": "triage", "worker": "work", "auditor": "review"}
_RUNNING: dict[Role, State] = {"pm": "triage", "worker": "in-progress", "auditor": "review"}
_LANDING_STEPS = ("check_merge", "confirm", "update_branch", "enqueue", "merge")


def decide(task: Task, limits: Limits, now: float) -> Step:
    step = _before_landing(task, limits, now) or branch_rules.waiting(task) or _landing(task, now)
    step = _unless_prevented(step, task, now)
    return replace(step, why=Phrase("why.in_queue", place=step.place, why=step.why)) if step.place else step


def has_only_to_land(task: Task, limits: Limits, now: float) -> bool:
    """Whether all that is left is the branch's rules, the merge queue and the merge."""
    return _before_landing(task, limits, now) is None


def _before_landing(task: Task, limits: Limits, now: float) -> Step | None:
    return (
        _ending(task)
        or branch_rules.in_queue(task)
        or _occupied(task, now)
        or _admission(task)
        or (_drafting(task, limits) if task.is_plan else None)
        or _foreign_branch(task)
        or _dependencies(task)
        or (_subtasks(task) if task.is_plan else _triage(task, limits))
        or _publishing(task)
        or _work(task, limits)
        or _tests(task, now)
        or _ci(task, limits, now)
        or _audit(task, limits)
        or _approval(task)
    )


def _ending(task: Task) -> Step | None:
    record, pull = task.record, task.pull
    if record.ended:
        return Step("wait", record.ended.state, "none", None, record.ended.reason)
    if record.merged or (pull and pull.state == "merged"):
        return _stop_first(task, _army("finish", "done", Phrase("why.merged", target=task.snapshot.target)))
    if _is_done_elsewhere(task):
        return _stop_first(task, _army("finish", "done", Phrase("why.merged_elsewhere")))
    if not record.is_open and not (task.labelled and task.issue.progress == "open"):
        key = "why.not_labelled" if task.issue.progress == "open" else "why.is_closed"
        return Step("wait", "draft", "none", None, Phrase(key))
    if record.cancelling:
        why = record.cancelling.reason
    elif task.snapshot.gone:
        why = Phrase("why.issue_gone")
    elif task.issue.progress != "open":
        why = Phrase("why.issue_closed")
    elif pull and pull.state == "closed":
        why = Phrase("why.pull_closed")
    elif record.opened and not task.labelled:
        why = Phrase("why.unlabelled")
    elif task.parent and task.parent.dropped:
        why = Phrase("why.dropped", plan=task.parent.ref)
    else:
        return None
    if record.cancelling and any(child.progress == "open" for child in task.children):
        return _stop_first(task, Step("wait", "cancelled", "wait", "army", Phrase("why.subtasks_first")))
    return _stop_first(task, _army("cancel", "cancelled", why))


def _is_done_elsewhere(task: Task) -> bool:
    """A plan that has nothing of its own to merge."""
    done = [child.part.ref.project for child in task.children if child.progress == "done"]
    settled = all(child.progress != "open" for child in task.children) and not task.record.cancelling
    return bool(done) and settled and task.ref.project not in done


def _occupied(task: Task, now: float) -> Step | None:
    if task.held:
        why = Phrase("why.plan_held", plan=task.parent.ref) if task.parent and task.parent.held else Phrase("why.held")
        return _stop_first(task, Step("wait", "held", "retry", "person", why))
    if not (run := task.record.run):
        return None
    if run.handle and now > task.lease_until:
        return _blocked(Phrase("why.claim_expired", handle=run.handle))
    if not run.handle and not task.busy:
        return Step("wait", _RUNNING[run.role], "wait", "army", Phrase("why.run_lost"))
    why = Phrase("why.running", who=run.handle or _name(run.role))
    return Step("wait", _RUNNING[run.role], _ACTIONS[run.role], run.role, why)


def _admission(task: Task) -> Step | None:
    """May work start at all?"""
    record, parent = task.record, task.parent
    if task.labelled and task.issue.distrust:
        return _blocked(Phrase("why.distrusted", distrust=task.issue.distrust))
    if parent and parent.approved != task.approvable_text:
        why = Phrase("why.subtask_changed" if parent.approved else "why.plan_unapproved", plan=parent.ref)
        return Step("wait", "draft", "wait", "army", why)
    text = digest(task.authored_text)
    may_start = ("start", text) in record.approvals
    draft = bool(record.scope and record.scope.draft and not task.labelled and not parent and not task.is_plan)
    if draft and not may_start:
        step = _ask("start", text, Phrase("why.draft"))
        return step if record.offered else replace(step, state="draft")
    if RED_LINE in task.issue.labels and not may_start:
        return _ask("start", text, Phrase("why.red_line"))
    if not task.is_plan and (not task.labelled or (parent and not task.is_pinned)):
        return _army("mark_eligible", "ready" if parent else "triage", Phrase("why.may_start"))
    return None


def _drafting(task: Task, limits: Limits) -> Step | None:
    """A plan is settled before it waits for anything, so that an edit can take a dependency away."""
    record = task.record
    if record.retriage:
        return _launch(task, limits, "pm", "triage", Phrase("why.plan_rejected"))
    triage, approval, decision = record.triage, record.plan_approval, record.plan_decision
    if triage and decision and triage.seq > decision.seq and triage.output.decision in ("ask", "decline"):
        return _pms_question(task) or _launch(task, limits, "pm", "triage", Phrase("why.text_changed"))
    if triage and triage.output.decision == "split" and not record.offered:
        return _army("split", "triage", Phrase("why.split"))
    if not task.children:
        return _blocked(Phrase("why.plan_empty"))
    if not approval or approval.sha != digest(task.scope):
        why = Phrase("why.plan_changed" if approval else "why.plan_drafted", count=len(task.children))
        step = _ask("plan", digest(task.scope), why)
        by_person = not (record.offered or task.labelled or approval)
        return replace(step, state="draft") if by_person else step
    if not task.labelled or not task.is_pinned:
        return _army("mark_eligible", "in-progress", Phrase("why.plan_approved"))
    return None


def _foreign_branch(task: Task) -> Step | None:
    """After a restore from a backup an issue's number can come again, and find the branch of a forgotten task."""
    if task.head in (None, task.snapshot.target_head) or task.owns_branch:
        return None
    return _blocked(Phrase("why.foreign_branch", branch=task.snapshot.branch))


def _dependencies(task: Task) -> Step | None:
    unmet = {ref: progress for ref, progress in task.dependencies.items() if progress != "done"}
    if task.cycle:
        return _blocked(Phrase("why.cycle", chain=" → ".join(map(str, task.cycle))))
    if task.unknown and not (task.delivered or task.record.unpushed):
        return _blocked(Phrase("why.dependency_unknown", tasks=_listed(task.unknown)))
    if cancelled := [ref for ref, progress in unmet.items() if progress == "cancelled"]:
        return _blocked(Phrase("why.dependency_cancelled", tasks=_listed(cancelled)))
    state: State = "ready" if task.record.spec else "triage"
    if task.unattended:
        why = Phrase("why.dependency_unattended", tasks=_listed(task.unattended))
        return Step("wait", state, "wait", "person", why)
    if unmet:
        return Step("wait", state, "wait", "army", Phrase("why.waits_for", tasks=_listed(unmet)))
    if task.parent and task.parent.is_behind:
        why = Phrase("why.waits_for_base", plan=task.parent.ref, base=task.snapshot.base)
        return Step("wait", state, "wait", "army", why)
    unbranched = task.parent and not (task.parent.has_branch or task.record.last_run)
    if task.parent and (task.snapshot.target_head is None or (unbranched and task.snapshot.targets_plan)):
        return Step("wait", state, "wait", "army", Phrase("why.waits_for_plan", plan=task.parent.ref))
    return None


def _triage(task: Task, limits: Limits) -> Step | None:
    record = task.record
    if task.parent:
        return None
    if not record.retriage and (question := _pms_question(task)):
        return question
    if task.is_pinned and not record.retriage:
        return None
    return _launch(task, limits, "pm", "triage", Phrase("why.text_changed") if record.triage else Phrase("why.new"))


def _pms_question(task: Task) -> Step | None:
    triage = task.record.triage
    if not triage or triage.digest != task.text_digest:
        return None
    if triage.output.decision == "ask":
        return Step("wait", "blocked", "answer", "person", Phrase("why.pm_asks", question=triage.output.summary))
    if triage.output.decision == "decline":
        return Step("wait", "blocked", "answer", "person", Phrase("why.pm_declined", reason=triage.output.summary))
    return None


def _subtasks(task: Task) -> Step | None:
    own = [child for child in task.children if child.part.ref.project == task.ref.project]
    if task.head is None and any(child.progress == "done" for child in own):
        return _blocked(Phrase("why.plan_branch_gone", branch=task.snapshot.branch))
    if own and (task.head is None or not task.record.base_taken):
        return _army("branch", "in-progress", Phrase("why.needs_branch", branch=task.snapshot.branch))
    if any(child.progress == "open" for child in own) and task.record.base_seen != task.snapshot.target_head:
        why = Phrase("why.plan_behind", base=task.snapshot.target)
        # A merge that is red would block every subtask, so it is tested first, unless the branch has nothing yet.
        if _tentative(task) or task.head == task.record.base_seen:
            return _army("catch_up", "in-progress", why)
        return replace(_job("check_merge", task, why), state="in-progress", tentative=True)
    if unfinished := [child.part.ref for child in task.children if child.progress == "open"]:
        return Step("wait", "in-progress", "wait", "army", Phrase("why.waits_for", tasks=_listed(unfinished)))
    if all(child.progress == "cancelled" for child in task.children):
        return _army("cancel", "cancelled", Phrase("why.subtasks_cancelled"))
    return None


def _publishing(task: Task) -> Step | None:
    if task.record.finished:
        return _army("commit", "in-progress", Phrase("jobs.uncommitted"))
    if submitted := task.record.unpushed:
        if task.head not in (submitted.onto, submitted.sha):
            return _army("void", "in-progress", Phrase("why.branch_moved"))
        if submitted.workflows and ("push", submitted.sha) not in task.record.approvals:
            return _ask("push", submitted.sha, Phrase("why.changes_workflows", files=_listed(submitted.workflows)))
        return _army("push", "in-progress", Phrase("why.delivered"))
    if task.delivered and not task.pull:
        return _army("open_pull", "in-progress", Phrase("why.no_pull"))
    if task.pull and task.pull.base != task.snapshot.target:
        return _blocked(Phrase("why.wrong_base", base=task.pull.base, target=task.snapshot.target))
    return None


def _work(task: Task, limits: Limits) -> Step | None:
    record = task.record
    if task.delivered and not task.feedback:
        return None
    if record.question and record.last_run and {c.id for c in task.comments} <= set(record.last_run.comments):
        return Step("wait", "blocked", "answer", "person", Phrase("why.worker_asks", question=record.question.reason))
    if not task.feedback:
        return _launch(task, limits, "worker", "ready", Phrase("why.no_commit"))
    last = task.feedback[-1].headline
    if record.rounds >= limits.rounds and any(each.source != "conflict" for each in task.feedback):
        return _blocked(Phrase("why.out_of_rounds", count=record.rounds, feedback=last))
    if record.conflicts >= limits.rounds:
        return _blocked(
            Phrase("why.out_of_conflicts", target=task.snapshot.target, count=record.conflicts, feedback=last)
        )
    return _launch(task, limits, "worker", "in-progress", Phrase("why.feedback", feedback=last))


def _tests(task: Task, now: float) -> Step | None:
    checked = task.check("test")
    if not checked or _is_outdated(task, checked, now):
        return _job("check", task, Phrase("why.untested"))
    return _red(task, checked)


def _ci(task: Task, limits: Limits, now: float) -> Step | None:
    outcome, recorded = ci_outcome(task, limits, now), task.check("ci")
    if outcome is None:
        key = "why.ci_unstarted" if task.snapshot.ci.outcome == "none" else "why.ci_running"
        return Step("await_ci", "review", "check", "army", Phrase(key))
    if outcome == "fail" and task.head not in task.record.reruns:
        return _army("rerun_ci", "review", Phrase("why.ci_again"), "check")
    if not recorded and outcome == "none":
        return None
    if not recorded or recorded.check.outcome != outcome or _is_outdated(task, recorded, now):
        return _army("record_ci", "review", Phrase("why.ci_finished"), "check")
    return _red(task, recorded)


def _audit(task: Task, limits: Limits) -> Step | None:
    if not _has_passing_verdict(task):
        if task.head in task.record.reviews:
            return _blocked(Phrase("why.auditor_objects"))
        return _launch(task, limits, "auditor", "review", Phrase("why.unreviewed"))
    if task.pull and task.pull.change_requests:
        people = _listed(sorted({request.author for request in task.pull.change_requests}))
        return Step("wait", "review", "wait", "person", Phrase("why.people_object", people=people))
    return None


def _approval(task: Task) -> Step | None:
    if task.head is None or _is_cleared(task):
        return None
    key = "why.approve_unproven" if task.snapshot.targets_plan else "why.approve_merge"
    return _ask("merge", task.head, Phrase(key, sha=task.head[:7], target=task.snapshot.target))


def _landing(task: Task, now: float) -> Step:
    """A change that cannot land at once joins the merge queue.

    One that has stalled, or would wait for a person at the front, stays out. Two such would take turns without end.
    """
    record, queue = task.record, task.queue
    stall, front = record.stall, _at_the_front(task, now)
    if stall and stall.sha == task.head and stall.step in _LANDING_STEPS:
        return _blocked(stall.reason) if queue.before else front
    step = _behind_others(task) if queue.ahead and front.who == "army" else front
    waits_for_forge = (step.do, step.action) == ("wait", "wait")
    if step.who != "army" or waits_for_forge or (step.action == "merge" and step.do != "wait" and not record.queued):
        return step
    if not record.queued or record.queued.sha != task.head:
        return _army("join_queue", "review", step.why, "merge")
    return replace(step, place=len(queue.before) + 1)


def _behind_others(task: Task) -> Step:
    if _tentative(task) and task.queue.tested:
        return Step("wait", "review", "merge", "army", Phrase("why.waits_for", tasks=task.queue.before[-1]))
    return replace(_job("check_merge", task, Phrase("why.tested_behind")), tentative=True)


def _tentative(task: Task) -> Checked | None:
    tried = task.record.tentative
    return tried if tried and (tried.sha, tried.recipe) == (task.head, task.recipe) else None


def _may_confirm(task: Task) -> bool:
    """A red test is no longer excused if it was a change ahead that broke it, and that change has left the queue."""
    if not (tried := _tentative(task)):
        return False
    return task.queue.tested or not (tried.check.tests and tried.check.tests.already_failing)


def _at_the_front(task: Task, now: float) -> Step:
    tested = task.check("test")
    if tested and tested.base_sha != task.snapshot.target_head:
        merged = task.check("merge")
        if not merged or merged.base_sha != task.snapshot.target_head or _is_outdated(task, merged, now):
            why = Phrase("why.target_moved", target=task.snapshot.target)
            return _army("confirm", "review", why, "check") if _may_confirm(task) else _job("check_merge", task, why)
        if red := _red(task, merged):
            return red
    # The rules above have already asked for all of this. It is said again so that merging is never what is left over.
    if tested and tested.check.outcome != "fail" and _has_passing_verdict(task) and _is_cleared(task):
        merge = Step("merge", "review", "merge", "army", Phrase("why.cleared"), subject=task.head)
        return branch_rules.landing(task, merge)
    return _blocked(Phrase("why.not_cleared"))


def _unless_prevented(step: Step, task: Task, now: float) -> Step:
    """A job that is under way, a pause, a hold or a stall changes who is next."""
    if step.do == "wait":
        return step
    waiting = Step("wait", step.state, "wait", "army", step.why, place=step.place, prevented=step)
    if task.busy and step.do in ("check", "check_merge"):
        return replace(waiting, action="check", why=Phrase("why.checking"), obstacle="busy")
    if task.busy and step.do != "stop":
        return replace(waiting, why=Phrase("why.job_finishing"), obstacle="busy")
    if task.paused and step.do != "stop":
        return replace(waiting, who="person", why=Phrase("why.paused", paused=task.paused), obstacle="pause")
    is_armys_job = step.do in get_args(Job) and not (step.do == "launch" and task.reserved)
    if is_armys_job and task.unplaced:
        return replace(waiting, who="person", why=task.unplaced, obstacle="machine")
    if is_armys_job and (hold := _hold_on(task, step.who, now)):
        who: Who = "person" if hold.cause in CURED_BY_A_PERSON else "army"
        return replace(waiting, who=who, why=hold.reason, obstacle="hold", hold=hold)
    stall = task.record.stall
    if stall and (stall.step, stall.sha) == (step.do, task.head):
        # Any other step is tried again on each tick, since that is free. A launch would be a run in the ledger.
        do = "wait" if step.do == "launch" or stall.needs_retry else step.do
        return Step(
            do, "blocked", "retry", "person", stall.reason, subject=step.subject, obstacle="stall", prevented=step
        )
    return step


def _hold_on(task: Task, who: Who | None, now: float) -> Held | None:
    """What stops the job's first choice, unless another runtime or machine can take it."""
    in_force = [[hold for hold in holds if hold.is_in_force(now)] for holds in task.holds_on(who).values()]
    return in_force[0][0] if all(in_force) else None


def _has_passing_verdict(task: Task) -> bool:
    review = task.review
    approval = task.approval
    return bool((review and review.output.verdict == "LGTM") or (approval and approval.override))


def _is_cleared(task: Task) -> bool:
    """A person approved this head; or it lands on a plan's branch, and a check has shown that it works."""
    if task.approval:
        return True
    outcomes = {each.check.outcome for kind in ("test", "ci", "merge") if (each := task.check(kind))}
    return task.snapshot.targets_plan and "pass" in outcomes and "unknown" not in outcomes


def _is_outdated(task: Task, checked: Checked, now: float) -> bool:
    if checked.recipe != task.recipe:
        return True
    red_base = checked.check.base_failed
    patience = RED_BASE_RECHECK_SECONDS if checked.base_sha else CI_START_SECONDS
    return bool(red_base) and (
        red_base != task.snapshot.target_head or not is_within(now, checked.at, checked.at + patience)
    )


def _red(task: Task, checked: Checked) -> Step | None:
    if checked.check.outcome != "fail":
        return None
    what = "CI" if checked.kind == "ci" else f"`{checked.check.command}`"
    if checked.check.base_failed:
        why = Phrase("why.red_base", what=what, target=task.snapshot.target)
        return Step("wait", "review", "retry", "person", why)
    # Usually its feedback has sent the task to the worker. This is a branch that was moved back to a red commit.
    return _blocked(Phrase("why.red", what=what))


def _launch(task: Task, limits: Limits, role: Role, state: State, why: str) -> Step:
    record, last = task.record, task.record.last_run
    same_step = last and (last.role, last.digest, last.sha) == (role, task.digest, task.head)
    if same_step and len(record.failures) >= limits.attempts:
        count, reason = len(record.failures), record.failures[-1].reason
        return _blocked(Phrase("why.out_of_attempts", who=_name(role), count=count, reason=reason))
    if task.reserved:
        why = Phrase("why.reserved", why=why)
    elif record.spent_usd >= limits.task_usd:
        return _blocked(Phrase("why.out_of_budget", spent=record.spent_usd, cap=limits.task_usd))
    return Step("launch", state, _ACTIONS[role], role, why)


def _stop_first(task: Task, step: Step) -> Step:
    running = task.busy or (task.record.run is not None and task.record.run.handle is not None)
    return replace(step, do="stop") if running else step


def _army(do: Quick, state: State, why: str, action: Action = "wait") -> Step:
    return Step(do, state, action, "army", why)


def _job(do: Job, task: Task, why: str) -> Step:
    return Step(do, "review", "check", "army", why, subject=task.head)


def _ask(kind: ApprovalKind, subject: str, why: str) -> Step:
    return Step("wait", "awaiting-approval", "approve", "person", why, kind, subject)


def _blocked(why: str) -> Step:
    return Step("wait", "blocked", "retry", "person", why)


def _name(role: Role) -> Phrase:
    return Phrase(f"term.agent.{role}")


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(str, names))
