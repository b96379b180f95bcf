"""Whether it is a person's turn on a task, and what has become of a card that told them so. All of it is pure."""

from dataclasses import dataclass, field

from army.chat.base import Tone
from army.core import events as e
from army.core.notices import Told
from army.core.offers import needs_person
from army.core.record import Record, digest
from army.core.view import View
from army.wording import proof


@dataclass(frozen=True)
class Turn:
    """`key` and `shows` are stored. Computing either in another way asks people again about every open task."""

    key: str
    """Changes when the person must be told again."""
    about: str
    shows: str
    """Changes when the card must be redrawn."""


@dataclass(frozen=True)
class Outcome:
    phrase: str
    values: dict[str, str] = field(default_factory=dict)
    tone: Tone = "quiet"
    final: bool = True
    after: e.Event | None = None
    """The person's decision that led to it."""

    @property
    def shows(self) -> str:
        return digest(self.phrase, self.values)[:12]


def turn_of(view: View) -> Turn | None:
    task, step, record = view.task, view.step, view.task.record
    if not (about := _about(view)):
        return None
    if step.approval:
        # A commit whose approval was voided can become approvable again.
        decided = sum(isinstance(each, e.Approved | e.Rejected) and each.sha == view.sha for each in record.events)
        cause: tuple[object, ...] = (decided,)
    else:
        cause = (step.why, record.retries, record.last_run and record.last_run.run)
    key = digest(view.ref, record.events[0].at, about, view.sha, cause)[:20]
    return Turn(key, about, digest(proof.findings(task), proof.criteria(task), task.snapshot.ci.preview_url)[:12])


def _about(view: View) -> str | None:
    task, step = view.task, view.step
    return None if task.paused or not task.record.is_open or step.state == "draft" else needs_person(view)


def outcome_of(told: Told, record: Record, view: View) -> Outcome | None:
    """For a card that is not about the present turn; None leaves it as it is. `record` is the cycle it was sent in."""
    decisions = (each for each in record.events if isinstance(each, e.Approved | e.Rejected | e.Retried))
    news = [each for each in decisions if each.seq > told.since and _concerns(each, told)]
    decision = news[-1] if news else None
    if ended := record.ended:
        if not ended.merge_sha:
            return Outcome(ended.state, {"why": ended.reason}, "good" if ended.state == "done" else "quiet")
        if told.about == "merge" and ended.sha != told.sha:
            return Outcome("moved_on", {"sha": (ended.sha or "")[:7]})
        return Outcome("merged", {"target": ended.into or "", "sha": ended.merge_sha[:7]}, "good", after=decision)
    if isinstance(decision, e.Rejected):
        return Outcome("rejected", {"by": decision.by or "", "why": decision.reason}, "warn")
    if isinstance(decision, e.Retried):
        return Outcome("retried", {"by": decision.by or ""}, "good")
    return _still_open(told, view, decision)


def _still_open(told: Told, view: View, approval: e.Approved | None) -> Outcome | None:
    lands = told.about == "merge" or bool(approval and approval.override)
    turn = turn_of(view)
    if lands and view.task.head != told.sha:
        return Outcome("moved_on", {"sha": (view.task.head or "")[:7]}, "warn", after=approval)
    if approval and not lands:
        asked_again = turn and turn.about == told.about
        return Outcome("replaced", after=approval) if asked_again else Outcome("goes_on", tone="good", after=approval)
    if approval and approval in view.task.record.approvals.values():
        return Outcome("merging", tone="good", final=False, after=approval)
    if told.about == "held" and view.step.state != "held":
        return Outcome("released", tone="good")
    if turn and (told.about not in e.APPROVALS or turn.about in e.APPROVALS):
        return Outcome("now_held" if turn.about == "held" else "replaced")
    if told.about in e.APPROVALS:
        # It may well come back to this very question, and then this card asks it again.
        return Outcome("not_now", final=False)
    if told.about == "blocked" and view.step.action == "check" and view.task.head == told.sha:
        return None  # army tries a stalled or red-based check again by itself, and that must not ring each time.
    return Outcome("goes_on", tone="good")


def _concerns(decision: e.Approved | e.Rejected | e.Retried, told: Told) -> bool:
    if isinstance(decision, e.Retried):
        return told.about not in e.APPROVALS
    # A blocked task's card can overrule the auditor, or take an approval back.
    from_a_block = told.about not in e.APPROVALS and (isinstance(decision, e.Rejected) or bool(decision.override))
    return decision.sha == told.sha and (decision.kind == told.about or from_a_block)
