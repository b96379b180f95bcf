"""A task and its next step, as every door shows them."""

from dataclasses import field, replace
from typing import Any

from army.core.events import Stopped
from army.core.forge_types import Ref
from army.core.limits import Limits
from army.core.steps import Step
from army.core.task import Task
from army.core.values import value


@value()
class View:
    task: Task
    step: Step
    limits: Limits = Limits()
    now: float = field(default=0, compare=False)
    """The step was decided with these two."""

    @property
    def ref(self) -> Ref:
        return self.task.ref

    @property
    def unobstructed(self) -> "View":
        """With the step that its obstacle prevents."""
        return replace(self, step=self.step.prevented or self.step)

    @property
    def sha(self) -> str | None:
        """The subject of the approval that is due, or else the branch's head."""
        ended = self.task.record.ended
        return ended.sha if ended else self.step.subject or self.task.head

    @property
    def pr(self) -> int | None:
        task = self.task
        if not task.shows_pull:
            return None
        return task.pull.number if task.pull else task.record.pull.pr if task.record.pull else None

    @property
    def round(self) -> int:
        """The worker's deliveries so far, and the one that is due or under way."""
        record = self.task.record
        refused = sum(isinstance(event, Stopped) and event.outcome == "refused" for event in record.events)
        return record.deliveries + refused + bool(self.step.who == "worker" or record.finished or record.unpushed)

    def as_json(self) -> dict[str, Any]:
        return {
            "project": self.ref.project,
            "issue": self.ref.issue,
            "title": self.task.issue.title,
            "state": self.step.state,
            "pr": self.pr,
            "sha": self.sha,
            "round": self.round,
            **({"queue": self.step.place} if self.step.place else {}),
            "next": {"action": self.step.action, "who": self.step.who, "reason": self.step.why},
        }
