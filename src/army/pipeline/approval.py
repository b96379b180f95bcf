"""A person's decision, checked against `offers` and recorded.

The CLI, the card, the board and a GitHub comment all end up here. The caller holds the task's lock.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from army.catalogue import Phrase
from army.core import events as e
from army.core.branch_rules import unmet_rule
from army.core.errors import ArmyError
from army.core.forge_types import HOLD
from army.core.line_comments import LineComment, for_worker
from army.core.offers import Verb, after_overruling, offer_of, offers
from army.core.sizes import check_size
from army.core.steps import Step
from army.core.task import Task
from army.core.view import View
from army.pipeline import holds, lessons, runs, snapshots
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
    """Record that the person approves `subject`, which is the view's `sha` or its first characters.

    `kind` is what the person was asked, if they were: a push and the merge after it have the same subject.
    """
    view = _decidable(army, task)
    _check_subject(view, subject)
    if kind and view.step.approval not in (None, kind):
        asked, due = (Phrase(f"term.approval.{each}") for each in (kind, view.step.approval))
        raise NotRecorded("pipeline.approval_stale.kind", asked=asked, due=due, next=_its_state(view.step))
    if override is not None:
        approved = _overruling(view, override)
    elif (offer := offer_of(view, "approve")) and offer.kind and offer.subject:
        approved = e.Approved(kind=offer.kind, sha=offer.subject, scope=task.scope if offer.kind == "plan" else ())
    elif (
        (earlier := task.record.approvals.get(("merge", view.sha or "")))
        and earlier.by != person.name
        and unmet_rule(task)
    ):
        approved = e.Approved(kind="merge", sha=earlier.sha, override=earlier.override)  # This one may be an admin.
    elif earlier := next((each for each in task.record.approvals.values() if each.sha == view.sha), None):
        raise NotRecorded("pipeline.already_approved", by=earlier.by, sha=earlier.sha[:7], next=_its_state(view.step))
    else:
        raise _not_due(view, "approve")
    approved = replace(approved, by=person.name, prompted_by=person.comment)
    army.ledger.append(approved, task.ref)
    return approved


def record_rejection(
    army: Army,
    task: Task,
    person: Person,
    reason: str,
    subject: str | None = None,
    comments: Sequence[LineComment] = (),
    remember: bool = False,
) -> None:
    view = _decidable(army, task)
    if subject is not None:
        _check_subject(view, subject)
    check_size("text", len(for_worker(reason, comments)))
    if not (reason := reason.strip()) and not comments:
        raise NotRecorded("pipeline.no_reason.reject")
    if not ((offer := offer_of(view, "reject")) and offer.kind and offer.subject):
        raise _not_due(view, "reject")
    if remember:  # First, so that a lesson that does not fit leaves nothing half done.
        lessons.remember(army, task.ref.project, person.name, reason, issue=task.ref.issue)
    earlier = sum(len(each.comments) for each in task.record.events if isinstance(each, e.Rejected))
    rejected = e.Rejected(
        kind=offer.kind,
        sha=offer.subject,
        reason=reason or Phrase("feedback.line_comments", count=len(comments)),
        comments=tuple(replace(each, number=number) for number, each in enumerate(comments, earlier + 1)),
        by=person.name,
        prompted_by=person.comment,
    )
    army.ledger.append(rejected, task.ref)


def record_retry(army: Army, task: Task, person: Person, note: str = "") -> None:
    """Lift whatever keeps the task from going on: a hold, a spent cap, a question, an expired claim."""
    view, note = _decidable(army, task), _checked(note)
    if not offer_of(view, "retry"):
        raise _no_retry(view)
    if HOLD in task.issue.labels:
        army.project(task.ref.project).forge.relabel(task.ref.issue, remove=[HOLD])
        labels = tuple(label for label in task.issue.labels if label != HOLD)
        snapshots.save(army.home, task.ref, replace(task.snapshot, issue=replace(task.issue, labels=labels)))
    if view.step.obstacle == "hold":
        for hold in chain(*task.holds_on(view.unobstructed.step.who).values()):
            holds.lift(army, hold, person.name)
    if (run := task.record.run) and run.handle:
        runs.release(army, run, Phrase("pipeline.released_by", by=person.name))
    army.ledger.append(replace(retried(task, person.name), note=note, prompted_by=person.comment), task.ref)


def retried(task: Task, by: str) -> e.Retried:
    triage = task.record.triage
    unanswered = triage and triage.output.decision in ("ask", "decline")
    waived = tuple(ref for ref, progress in task.dependencies.items() if progress == "cancelled" and not task.held)
    waived += () if task.held else task.unknown
    return e.Retried(by=by, redo="triage" if unanswered and not task.held else None, waived=waived)


def refuse_if_paused(task: Task) -> None:
    if task.paused:
        raise NotRecorded("pipeline.paused.decision", paused=task.paused)


def _decidable(army: Army, task: Task) -> View:
    """The task's view. Raises during a pause, and once it has ended."""
    refuse_if_paused(task)
    view = army.view(task)
    if (state := view.step.state) in ("done", "cancelled"):
        raise NotRecorded("pipeline.ended", ref=task.ref, state=Phrase(f"term.state.{state}"), why=view.step.why)
    return view


def _checked(text: str) -> str:
    check_size("text", len(text))
    return text.strip()


def _check_subject(view: View, subject: str) -> None:
    subject = subject.strip().lower()
    if len(subject) < SHORTEST_SUBJECT:
        raise NotRecorded("pipeline.sha_too_short", count=SHORTEST_SUBJECT, args=view.ref.args)
    if view.sha is None:
        raise _not_due(view, "reject")
    if not view.sha.startswith(subject):
        raise NotRecorded(
            "pipeline.approval_stale.sha", ref=view.ref, now=view.sha[:7], seen=subject[:7], next=_its_state(view.step)
        )


def _overruling(view: View, reason: str) -> e.Approved:
    """An approval that sets the verdict aside. Where one is due anyway, the reason is only a remark."""
    if not (reason := _checked(reason)):
        raise NotRecorded("pipeline.no_reason.overrule")
    if not any(offer.kind == "merge" for offer in offers(view)):
        raise NotRecorded("pipeline.not_due.overrule", ref=view.ref, next=_its_state(after_overruling(view)))
    return e.Approved(kind="merge", sha=view.task.head or "", override=reason)


def _no_retry(view: View) -> NotRecorded:
    task = view.task
    if task.is_distrusted:
        return NotRecorded("pipeline.untrusted", distrust=task.issue.distrust, args=view.ref.args)
    if task.parent and task.held_by_plan_only:
        return NotRecorded("pipeline.plan_held", plan=task.parent.ref)
    return _not_due(view, "retry")


def _not_due(view: View, verb: Verb) -> NotRecorded:
    return NotRecorded(f"pipeline.not_due.{verb}", ref=view.ref, next=_its_state(view.step))


def _its_state(step: Step) -> Phrase:
    return Phrase("pipeline.its_state", state=Phrase(f"term.state.{step.state}"), why=step.why)
