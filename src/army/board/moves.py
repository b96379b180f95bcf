"""What a person may do to a task now. The pipeline judges each again; this only decides what is offered."""

from dataclasses import dataclass

from army.core.events import ApprovalKind
from army.core.steps import State
from army.core.view import View

_AFTER_APPROVAL: dict[ApprovalKind, State] = {
    "start": "triage",
    "plan": "in-progress",
    "push": "review",
    "merge": "done",
}
_AFTER_REJECTION: dict[ApprovalKind, State] = {"plan": "triage", "push": "in-progress", "merge": "in-progress"}
_APPROVALS: dict[ApprovalKind, str] = {
    "start": "Approve start",
    "plan": "Approve plan",
    "push": "Approve push",
    "merge": "Approve merge",
}


@dataclass(frozen=True)
class Move:
    verb: str
    label: str
    key: str | None = None
    to: State | None = None
    """The column that its card is dragged to."""
    leads: bool = False
    """It is what the task waits for."""


def moves(view: View) -> list[Move]:
    task, step = view.task, view.step
    if step.who is None or step.state in ("done", "cancelled"):
        return []
    found = [] if task.paused else _decisions(view)
    if step.approval == "plan" or step.state == "draft" or (step.approval == "start" and not task.labelled):
        found.append(Move("edit", "Edit", "e"))
    found.append(Move("reply", "Reply", "m", leads=step.action == "answer"))
    if not task.held:
        found.append(Move("hold", "Hold", "h", "held"))
    found.append(Move("cancel", "Cancel task", None, "cancelled"))
    return sorted(found, key=lambda move: not move.leads)


def _decisions(view: View) -> list[Move]:
    task, step = view.task, view.step
    if kind := step.approval:
        return [
            Move("approve", _APPROVALS[kind], "a", _AFTER_APPROVAL[kind], leads=True),
            Move("reject", "Reject", "x", _AFTER_REJECTION.get(kind)),
        ]
    if (task.parent and task.parent.held) or (task.labelled and task.issue.distrust and not task.held):
        return []  # Only the plan's retry helps, or a trusted person's label.
    found = []
    if step.state in ("blocked", "held") or step.action == "retry" or is_held_up(view):
        to: State = "ready" if task.record.spec else "triage"
        found.append(Move("retry", "Retry", "r", None if to == step.state else to, leads=step.action != "answer"))
    review = task.review
    if step.state == "blocked" and review and review.output.verdict == "CHANGES":
        found.append(Move("overrule", "Overrule the auditor"))
    return found


def is_held_up(view: View) -> bool:
    """By the environment."""
    return view.step.action == "wait" and any(hold.reason == view.step.why for hold in view.task.holds)
