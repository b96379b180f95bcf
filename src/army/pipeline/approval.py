"""A person's decision, judged and recorded. The CLI, the card, the board and a GitHub comment all end up here.

The caller holds the task's lock.
"""

from dataclasses import dataclass, replace

from army.core import events as e
from army.core.errors import ArmyError
from army.core.forge_types import HOLD
from army.core.record import cycles
from army.core.task import Task
from army.core.view import View
from army.pipeline import act, holds, snapshots
from army.pipeline.army import Army

SHORTEST_SUBJECT = 7


class NotRecorded(ArmyError):
    """The decision does not fit the task as it is now. Nothing was changed."""


@dataclass(frozen=True)
class Person:
    name: str
    comment: str | None = None
    """The id of the comment that they decided in."""


def record_approval(
    army: Army, task: Task, person: Person, subject: str, override: str | None = None, kind: str | None = None
) -> e.Approved:
    """`subject` is the view's `sha`, or its first characters.

    `kind` is what the person was asked, if they were: a push and the merge after it have the same subject.
    """
    view = _live(army, task)
    _check_subject(view, subject)
    if kind and view.step.approval not in (None, kind):
        message = f"That asked about the {kind}, and now the {view.step.approval} is due; nothing was recorded."
        raise NotRecorded("approval_stale", message, _next(view))
    if override is not None:
        approved = _overruling(army, view, override)
    elif view.step.approval and view.step.subject:
        scope = task.scope if view.step.approval == "plan" else ()
        approved = e.Approved(kind=view.step.approval, sha=view.step.subject, scope=scope)
    elif earlier := next((each for each in task.record.approvals.values() if each.sha == view.sha), None):
        raise NotRecorded("already_approved", f"{earlier.by} has already approved {earlier.sha[:7]}.", _next(view))
    else:
        raise _not_due(view, "approval")
    approved = replace(approved, by=person.name, prompted_by=person.comment)
    army.ledger.append(approved, task.ref)
    return approved


def record_rejection(army: Army, task: Task, person: Person, reason: str, subject: str | None = None) -> None:
    view = _live(army, task)
    if subject is not None:
        _check_subject(view, subject)
    if not reason.strip():
        raise NotRecorded("no_reason", "A rejection needs a reason.", "Say what should change: the agent acts on it.")
    # An approval can be taken back for as long as the commit has not landed.
    kind = view.step.approval or ("merge" if ("merge", task.head) in task.record.approvals else None)
    if not kind or not view.sha:
        raise _not_due(view, "decision")
    rejected = e.Rejected(kind=kind, sha=view.sha, reason=reason.strip(), by=person.name, prompted_by=person.comment)
    army.ledger.append(rejected, task.ref)


def record_retry(army: Army, task: Task, person: Person, note: str = "") -> None:
    """Lift whatever keeps the task from going on: a hold, a spent cap, a question, an expired claim."""
    view = _live(army, task)
    if task.labelled and task.issue.distrust and not task.held:
        raise NotRecorded("untrusted", f"{task.issue.distrust}.", f"Read the issue, then `army run {_args(view)}`.")
    held_up = view.step.action == "wait" and army.view(replace(task, holds=())).step != view.step
    if view.step.state not in ("blocked", "held") and view.step.action != "retry" and not held_up:
        raise _not_due(view, "retry")
    if task.parent and task.parent.held and HOLD not in task.issue.labels:
        raise NotRecorded("plan_held", f"Its plan {task.parent.ref} is on hold.", "Retry the plan.")
    if HOLD in task.issue.labels:
        army.project(task.ref.project).forge.relabel(task.ref.issue, remove=[HOLD])
        labels = tuple(label for label in task.issue.labels if label != HOLD)
        snapshots.save(army.home, task.ref, replace(task.snapshot, issue=replace(task.issue, labels=labels)))
    for hold in task.holds if held_up else ():
        holds.lift(army, hold, person.name)
    if (run := task.record.run) and run.handle:
        act.release(army, run, f"{person.name} released the claim")
    army.ledger.append(replace(retried(task, person.name), note=note.strip(), prompted_by=person.comment), task.ref)


def retried(task: Task, by: str) -> e.Retried:
    triage = task.record.triage
    unanswered = triage and triage.output.decision in ("ask", "decline")
    waived = tuple(ref for ref, progress in task.dependencies.items() if progress == "cancelled" and not task.held)
    return e.Retried(by=by, redo="triage" if unanswered and not task.held else None, waived=waived)


def refuse_if_paused(task: Task) -> None:
    if task.paused:
        raise NotRecorded(
            "paused", f"army is {task.paused}; nothing was recorded.", "Run `army resume`, then try again."
        )


def _live(army: Army, task: Task) -> View:
    refuse_if_paused(task)
    view = army.view(task)
    if view.step.state in ("done", "cancelled"):
        message = f"{task.ref} is already {view.step.state}: {view.step.reason}."
        raise NotRecorded("ended", message, "Label it again, or reopen it, to start afresh.")
    return view


def _check_subject(view: View, subject: str) -> None:
    subject = subject.strip().lower()
    if len(subject) < SHORTEST_SUBJECT:
        message = f"Name what you decide on, by {SHORTEST_SUBJECT} or more characters of its SHA."
        raise NotRecorded("sha_too_short", message, f"`army show {_args(view)}` gives it, with the proof.")
    if view.sha is None:
        raise _not_due(view, "decision")
    if not view.sha.startswith(subject):
        message = (
            f"{view.ref} is now at {view.sha[:7]}, not {subject[:7]}; nothing was recorded, and nothing was merged."
        )
        raise NotRecorded("approval_stale", message, _next(view))


def _overruling(army: Army, view: View, reason: str) -> e.Approved:
    """It sets aside the auditor's verdict or a rejection, and counts only if the merge would then be due."""
    task = view.task
    if not reason.strip():
        raise NotRecorded("no_reason", "Overruling the auditor needs a reason.", "Say why the commit is good.")
    approved = e.Approved(kind="merge", sha=task.head or "", override=reason.strip())
    then = army.view(replace(task, record=cycles([*task.record.events, approved])[-1]))
    if then.step.do not in ("merge", "check_merge"):
        raise _not_due(then, "overruling")
    return approved


def _not_due(view: View, what: str) -> NotRecorded:
    return NotRecorded("not_due", f"No {what} is due on {view.ref}; nothing was recorded.", _next(view))


def _next(view: View) -> str:
    return f"Its state is {view.step.state}: {view.step.reason.rstrip('.')}."


def _args(view: View) -> str:
    return f"{view.ref.project} {view.ref.issue}"
