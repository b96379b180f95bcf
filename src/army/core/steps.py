"""What comes next for a task: for army to do, and for people to read."""

from dataclasses import dataclass
from typing import Literal

from army.core.events import ApprovalKind

State = Literal[
    "draft", "triage", "ready", "in-progress", "review", "awaiting-approval", "held", "blocked", "done", "cancelled"
]
Action = Literal["triage", "work", "check", "review", "approve", "merge", "answer", "retry", "wait", "none"]
Who = Literal["pm", "worker", "auditor", "army", "person"]

Waiting = Literal["wait", "await_ci"]
Job = Literal["launch", "check", "check_merge"]
Quick = Literal[
    "stop",
    "finish",
    "cancel",
    "split",
    "mark_eligible",
    "branch",
    "push",
    "void",
    "open_pull",
    "rerun_ci",
    "record_ci",
    "merge",
]


@dataclass(frozen=True)
class Step:
    do: Waiting | Job | Quick
    state: State
    action: Action
    who: Who | None
    reason: str
    approval: ApprovalKind | None = None
    subject: str | None = None
    """The commit or digest that the step is about."""
