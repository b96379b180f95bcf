"""The only place that knows what comes next. The first rule that has something to say wins."""

from dataclasses import replace

from army.core.events import ApprovalKind, Checked
from army.core.forge_types import RED_LINE, Outcome
from army.core.jobs import Role
from army.core.limits import Limits
from army.core.record import digest
from army.core.steps import Action, Job, Quick, State, Step, Who
from army.core.task import Task

CI_START_SECONDS = 120
"""Just after a push or a re-run, CI that has not started looks like no CI, or like the old result."""
CI_PATIENCE = 3
"""CI may take this many times `check_minutes`: it queues, and often does more than the test command."""
RED_BASE_RECHECK_SECONDS = 3600

_ACTIONS: dict[Role, Action] = {"pm": "triage", "worker": "work", "auditor": "review"}
_RUNNING: dict[Role, State] = {"pm": "triage", "worker": "in-progress", "auditor": "review"}
_NAMES: dict[Role, str] = {"pm": "the PM", "worker": "the worker", "auditor": "the auditor"}


def decide(task: Task, limits: Limits, now: float) -> Step:
    step = (
        _ending(task)
        or _occupied(task, now)
        or _admission(task)
        or (_drafting(task, limits) if task.is_plan else None)
        or _dependencies(task)
        or (_subtasks(task) if task.is_plan else _triage(task, limits))
        or _publishing(task)
        or _work(task, limits)
        or _tests(task, now)
        or _ci(task, limits, now)
        or _audit(task, limits)
        or _approval(task)
        or _landing(task, now)
    )
    return _unless_prevented(step, task, now)


def _ending(task: Task) -> Step | None:
    record, pull = task.record, task.pull
    if record.ended:
        return Step("wait", record.ended.state, "none", None, record.ended.reason)
    if record.merged or (pull and pull.state == "merged"):
        return _stop_first(task, _army("finish", "done", f"merged into {task.snapshot.target}"))
    if _is_done_elsewhere(task):
        return _stop_first(task, _army("finish", "done", "its subtasks were merged in their own projects"))
    if not record.is_open and not (task.labelled and task.issue.progress == "open"):
        why = "it is not labelled auto-eligible" if task.issue.progress == "open" else "the issue is closed"
        return Step("wait", "draft", "none", None, why)
    if record.cancelling:
        why = record.cancelling.reason
    elif task.snapshot.gone:
        why = "the project's forge no longer has the issue"
    elif task.issue.progress != "open":
        why = "the issue was closed"
    elif pull and pull.state == "closed":
        why = "the pull request was closed"
    elif record.opened and not task.labelled:
        why = "the auto-eligible label was removed"
    elif task.parent and task.parent.dropped:
        why = f"it is no longer part of plan {task.parent.ref}"
    else:
        return None
    if record.cancelling and any(child.progress == "open" for child in task.children):
        return _stop_first(task, Step("wait", "cancelled", "wait", "army", "its open subtasks are cancelled first"))
    return _stop_first(task, _army("cancel", "cancelled", why))


def _is_done_elsewhere(task: Task) -> bool:
    """A plan that has nothing of its own to merge."""
    done = [child.part.ref.project for child in task.children if child.progress == "done"]
    settled = all(child.progress != "open" for child in task.children) and not task.record.cancelling
    return bool(done) and settled and task.ref.project not in done


def _occupied(task: Task, now: float) -> Step | None:
    if task.held:
        what = f"its plan {task.parent.ref} is" if task.parent and task.parent.held else "it is"
        return _stop_first(task, Step("wait", "held", "retry", "person", f"{what} on hold"))
    if not (run := task.record.run):
        return None
    if run.handle and now > task.lease_until:
        return _blocked(f"{run.handle}'s claim ran out; a retry releases it and keeps the work")
    if not run.handle and not task.busy:
        return Step("wait", _RUNNING[run.role], "wait", "army", "its run was cut off; the next tick starts it again")
    return Step("wait", _RUNNING[run.role], _ACTIONS[run.role], run.role, f"{run.handle or _NAMES[run.role]} is on it")


def _admission(task: Task) -> Step | None:
    """May work start at all?"""
    record, parent = task.record, task.parent
    if task.labelled and task.issue.distrust:
        return _blocked(f"{task.issue.distrust}; read the issue, then label it again yourself")
    if parent and parent.approved != task.approvable_text:
        change = " again, since this subtask has changed" if parent.approved else ""
        return Step("wait", "draft", "wait", "army", f"a person must approve plan {parent.ref}{change}")
    text = digest(task.authored_text)
    may_start = ("start", text) in record.approvals
    draft = bool(record.scope and record.scope.draft and not task.labelled and not parent and not task.is_plan)
    if draft and not may_start:
        step = _ask("start", text, "it is a draft: approve it to start the work")
        return step if record.offered else replace(step, state="draft")
    if RED_LINE in task.issue.labels and not may_start:
        return _ask("start", text, "it is labelled red-line: approve it before any work starts")
    if not task.is_plan and (not task.labelled or (parent and not task.is_pinned)):
        return _army("mark_eligible", "ready" if parent else "triage", "it may start")
    return None


def _drafting(task: Task, limits: Limits) -> Step | None:
    """A plan is settled before it waits for anything, so that an edit can take a dependency away."""
    record = task.record
    if record.retriage:
        return _launch(task, limits, "pm", "triage", "a person sent the plan back")
    triage, approval, decision = record.triage, record.plan_approval, record.plan_decision
    if triage and decision and triage.seq > decision.seq and triage.output.decision in ("ask", "decline"):
        return _pms_question(task) or _launch(task, limits, "pm", "triage", "its text has changed")
    if triage and triage.output.decision == "split" and not record.offered:
        return _army("split", "triage", "the PM split it into subtasks")
    if not task.children:
        return _blocked("the plan has no subtasks left; add one, or cancel it")
    if not approval or approval.sha != digest(task.scope):
        changed = "the plan has changed since it was approved" if approval else "the plan is drafted"
        step = _ask("plan", digest(task.scope), f"{changed}: approve its {len(task.children)} subtasks as a whole")
        by_person = not (record.offered or task.labelled or approval)
        return replace(step, state="draft") if by_person else step
    if not task.labelled or not task.is_pinned:
        return _army("mark_eligible", "in-progress", "the plan is approved")
    return None


def _dependencies(task: Task) -> Step | None:
    unmet = {ref: progress for ref, progress in task.dependencies.items() if progress != "done"}
    if task.cycle:
        return _blocked(f"its dependencies form a cycle: {' → '.join(map(str, task.cycle))}; remove one of them")
    if cancelled := [str(ref) for ref, progress in unmet.items() if progress == "cancelled"]:
        return _blocked(
            f"it depends on {', '.join(cancelled)}, which was cancelled or is no issue; a retry goes on without that"
        )
    state: State = "ready" if task.record.spec else "triage"
    if task.unattended:
        names = ", ".join(map(str, task.unattended))
        return Step("wait", state, "wait", "person", f"it waits for {names}, which army is not working on")
    if unmet:
        return Step("wait", state, "wait", "army", f"it waits for {', '.join(map(str, unmet))}")
    if task.parent and task.snapshot.target_head is None:
        return Step("wait", state, "wait", "army", f"it waits for plan {task.parent.ref} to start")
    return None


def _triage(task: Task, limits: Limits) -> Step | None:
    record = task.record
    if task.parent:
        return None
    if not record.retriage and (question := _pms_question(task)):
        return question
    if task.is_pinned and not record.retriage:
        return None
    return _launch(task, limits, "pm", "triage", "its text has changed" if record.triage else "it is new")


def _pms_question(task: Task) -> Step | None:
    triage = task.record.triage
    if not triage or triage.digest != task.text_digest:
        return None
    if triage.output.decision == "ask":
        return Step("wait", "blocked", "answer", "person", f"the PM asks: {triage.output.summary}")
    if triage.output.decision == "decline":
        return Step("wait", "blocked", "answer", "person", f"the PM declined it: {triage.output.summary}")
    return None


def _subtasks(task: Task) -> Step | None:
    own = [child for child in task.children if child.part.ref.project == task.ref.project]
    if task.head is None and any(child.progress == "done" for child in own):
        return _blocked(f"{task.snapshot.branch} is gone, with its subtasks' work; restore it, or cancel the plan")
    if task.head is None and own:
        return _army("branch", "in-progress", f"its subtasks need {task.snapshot.branch}")
    if unfinished := [str(child.part.ref) for child in task.children if child.progress == "open"]:
        return Step("wait", "in-progress", "wait", "army", f"it waits for {', '.join(unfinished)}")
    if all(child.progress == "cancelled" for child in task.children):
        return _army("cancel", "cancelled", "every subtask was cancelled")
    return None


def _publishing(task: Task) -> Step | None:
    if submitted := task.record.unpushed:
        if task.head not in (submitted.onto, submitted.sha):
            return _army("void", "in-progress", "the branch moved while the worker ran")
        if submitted.workflows and ("push", submitted.sha) not in task.record.approvals:
            files = ", ".join(submitted.workflows)
            return _ask(
                "push", submitted.sha, f"it changes {files}, which can use the repository's secrets once pushed"
            )
        return _army("push", "in-progress", "the worker has delivered")
    if task.delivered and not task.pull:
        return _army("open_pull", "in-progress", "the branch has no pull request")
    if task.pull and task.pull.base != task.snapshot.target:
        return _blocked(f"its pull request goes into {task.pull.base}; change that back to {task.snapshot.target}")
    return None


def _work(task: Task, limits: Limits) -> Step | None:
    record = task.record
    if task.delivered and not task.feedback:
        return None
    if record.question and record.last_run and {c.id for c in task.comments} <= set(record.last_run.comments):
        return Step("wait", "blocked", "answer", "person", f"the worker asks: {record.question.reason}")
    if not task.feedback:
        return _launch(task, limits, "worker", "ready", "it has no commit yet")
    last = task.feedback[-1].text.strip().partition("\n")[0]
    if record.rounds >= limits.rounds and any(each.source != "conflict" for each in task.feedback):
        return _blocked(f"it was sent back {_times(record.rounds)}; the last reason: {last}")
    if record.conflicts >= limits.rounds:
        return _blocked(f"it clashed with {task.snapshot.target} {_times(record.conflicts)}; the last time: {last}")
    return _launch(task, limits, "worker", "in-progress", f"there is feedback: {last}")


def _tests(task: Task, now: float) -> Step | None:
    checked = task.check("test")
    if not checked or _is_outdated(task, checked, now):
        return _job("check", task, "its head has not been tested")
    return _red(task, checked)


def _ci(task: Task, limits: Limits, now: float) -> Step | None:
    outcome, recorded = ci_outcome(task, limits, now), task.check("ci")
    if outcome is None:
        return Step("await_ci", "review", "check", "army", "CI is running")
    if outcome == "fail" and task.head not in task.record.reruns:
        return _army("rerun_ci", "review", "CI failed, and runs once more", "check")
    if not recorded and outcome == "none":
        return None
    if not recorded or recorded.check.outcome != outcome or _is_outdated(task, recorded, now):
        return _army("record_ci", "review", "CI has finished", "check")
    return _red(task, recorded)


def ci_outcome(task: Task, limits: Limits, now: float) -> Outcome | None:
    """What CI says about the tested head, or None while that is worth waiting for."""
    ci, tested, rerun = task.snapshot.ci, task.check("test"), task.record.reruns.get(task.head or "")
    if not tested or task.snapshot.ci_sha != task.head:
        return None
    since = max(tested.at, rerun.at if rerun else 0)
    if ci.outcome == "pending":
        return "unknown" if now > max(since, ci.started_at) + CI_PATIENCE * limits.check_minutes * 60 else None
    starting = now < since + min(CI_START_SECONDS, limits.check_minutes * 60)
    if ci.outcome == "none" and tested.expects_ci:
        return None if starting else "unknown"
    if starting and rerun and ci.failed and {job.id for job in ci.failed} <= set(rerun.jobs):
        return None
    return ci.outcome


def _audit(task: Task, limits: Limits) -> Step | None:
    if not _has_passing_verdict(task):
        if task.head in task.record.reviews:
            return _blocked("the auditor asked for changes to this commit; retry with a note, or overrule it")
        return _launch(task, limits, "auditor", "review", "its head has not been reviewed")
    if task.pull and task.pull.change_requests:
        people = ", ".join(sorted({request.author for request in task.pull.change_requests}))
        return Step("wait", "review", "wait", "person", f"{people} must approve or dismiss their request for changes")
    return None


def _approval(task: Task) -> Step | None:
    if task.head is None or _is_cleared(task):
        return None
    untested = "" if task.snapshot.target == task.snapshot.base else ", since no check has shown that it works"
    return _ask("merge", task.head, f"approve merging {task.head[:7]} into {task.snapshot.target}{untested}")


def _landing(task: Task, now: float) -> Step:
    tested = task.check("test")
    if tested and tested.base_sha != task.snapshot.target_head:
        merged = task.check("merge")
        if not merged or merged.base_sha != task.snapshot.target_head or _is_outdated(task, merged, now):
            return _job("check_merge", task, f"{task.snapshot.target} has moved, so the merged result is tested first")
        if red := _red(task, merged):
            return red
    # The rules above have already asked for all of this. It is said again so that merging is never what is left over.
    if tested and tested.check.outcome != "fail" and _has_passing_verdict(task) and _is_cleared(task):
        return Step("merge", "review", "merge", "army", "it is checked, reviewed and cleared", subject=task.head)
    return _blocked("army cannot tell that this commit is checked, reviewed and approved")


def _unless_prevented(step: Step, task: Task, now: float) -> Step:
    """A job that is under way, a pause, a hold or a refusal changes who is next."""
    if task.busy and step.do in ("check", "check_merge"):
        return Step("wait", "review", "check", "army", "the checks are running")
    if task.busy and step.do not in ("wait", "stop"):
        return Step("wait", step.state, "wait", "army", "its last job is finishing")
    if task.paused and step.do not in ("wait", "stop"):
        return Step("wait", step.state, "wait", "person", f"army is {task.paused}")
    if step.do == "launch" and not task.reserved:
        for hold in task.holds:
            if now < hold.until:
                who: Who = "person" if hold.cause in ("login", "disk", "setup", "machine") else "army"
                return Step("wait", step.state, "wait", who, hold.reason)
    stall = task.record.stall
    if stall and (stall.step, stall.sha) == (step.do, task.head):
        return replace(step, state="blocked", action="retry", who="person", reason=stall.reason)
    return step


def _has_passing_verdict(task: Task) -> bool:
    review = task.record.reviews.get(task.head or "")
    approval = task.record.approvals.get(("merge", task.head or ""))
    return bool((review and review.output.verdict == "LGTM") or (approval and approval.override))


def _is_cleared(task: Task) -> bool:
    """A person approved this head; or it lands on a plan's branch, and a check has shown that it works."""
    if ("merge", task.head) in task.record.approvals:
        return True
    outcomes = {each.check.outcome for kind in ("test", "ci", "merge") if (each := task.check(kind))}
    return task.snapshot.target != task.snapshot.base and "pass" in outcomes and "unknown" not in outcomes


def _is_outdated(task: Task, checked: Checked, now: float) -> bool:
    if checked.recipe != task.recipe:
        return True
    red_base = checked.check.base_failed
    patience = RED_BASE_RECHECK_SECONDS if checked.base_sha else CI_START_SECONDS
    return bool(red_base) and (red_base != task.snapshot.target_head or now > checked.at + patience)


def _red(task: Task, checked: Checked) -> Step | None:
    if checked.check.outcome != "fail":
        return None
    what = "CI" if checked.kind == "ci" else f"`{checked.check.command}`"
    if checked.check.base_failed:
        reason = f"{what} fails on {task.snapshot.target} as well; repair it there, or retry with a note for the worker"
        return Step("wait", "review", "retry", "person", reason)
    # Usually its feedback has sent the task to the worker. This is a branch that was moved back to a red commit.
    return _blocked(f"{what} failed on this commit; retry with a note for the worker")


def _launch(task: Task, limits: Limits, role: Role, state: State, reason: str) -> Step:
    record, last = task.record, task.record.last_run
    same_step = last and (last.role, last.digest, last.sha) == (role, task.digest, task.head)
    if same_step and len(record.failures) >= limits.attempts:
        return _blocked(f"{_NAMES[role]} failed {_times(len(record.failures))}: {record.failures[-1].reason}")
    if task.reserved:
        reason = f"{reason}; it is reserved for an attached agent"
    elif record.spent_usd >= limits.task_usd:
        return _blocked(f"it has spent ${record.spent_usd:.2f}, and task_usd is ${limits.task_usd:g}")
    return Step("launch", state, _ACTIONS[role], role, reason)


def _stop_first(task: Task, step: Step) -> Step:
    running = task.busy or (task.record.run is not None and task.record.run.handle is not None)
    return replace(step, do="stop") if running else step


def _army(do: Quick, state: State, reason: str, action: Action = "wait") -> Step:
    return Step(do, state, action, "army", reason)


def _job(do: Job, task: Task, reason: str) -> Step:
    return Step(do, "review", "check", "army", reason, subject=task.head)


def _ask(kind: ApprovalKind, subject: str, reason: str) -> Step:
    return Step("wait", "awaiting-approval", "approve", "person", reason, kind, subject)


def _blocked(reason: str) -> Step:
    return Step("wait", "blocked", "retry", "person", reason)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
