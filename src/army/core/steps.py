"""What comes next for a task: for army to do, and for people to read."""

from typing import Literal

from army.core.events import ApprovalKind, Held
from army.core.values import value

State = Literal[
    "draft", "triage", "ready", "in-progress", "review", "awaiting-approval", "held", "blocked", "done", "cancelled"
]
Action = Literal["triage", "work", "check", "review", "approve", "merge", "answer", "retry", "wait", "none"]
Who = Literal["pm", "worker", "auditor", "army", "person"]
Obstacle = Literal["pause", "hold", "stall", "busy", "machine"]

Waiting = Literal["wait", "await_ci"]
Job = Literal["launch", "check", "check_merge"]
Quick = Literal[
    "stop",
    "finish",
    "cancel",
    "split",
    "mark_eligible",
    "branch",
    "catch_up",
    "commit",
    "push",
    "void",
    "open_pull",
    "rerun_ci",
    "record_ci",
    "join_queue",
    "confirm",
    "update_branch",
    "enqueue",
    "dequeue",
    "merge",
]


@value()
class Step:
    do: Waiting | Job | Quick
    state: State
    action: Action
    who: Who | None
    why: str
    """A `Phrase`, unless it is from a ledger line that has only English."""
    approval: ApprovalKind | None = None
    subject: str | None = None
    """The commit or digest that the step is about."""
    tentative: bool = False
    """Its merge check decides nothing yet."""
    place: int | None = None
    """In the merge queue, from 1."""
    obstacle: Obstacle | None = None
    prevented: "Step | None" = None
    """What would be next without the obstacle."""
    hold: Held | None = None
    """The obstacle, if that is a hold."""
