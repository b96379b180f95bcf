"""A task's history, cut into rounds: one for each commit, with all that was found out about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TypeVar

from army.catalogue import Phrase
from army.core import events as e
from army.core.line_comments import answers_in
from army.core.record import cycles
from army.core.task import Task
from army.ledger.lines import to_line
from army.reports.cost import Spend
from army.reports.runs import Run, read_entry
from army.wording import proof

E = TypeVar("E", bound=e.Event)


@dataclass
class Round:
    task: Task
    """As it stood at the end of this round."""
    sha: str | None = None
    events: list[e.Event] = field(default_factory=list)
    asked: list[e.Rejected] = field(default_factory=list)
    """The rejections that it is to answer."""

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def delivery(self) -> e.Submitted | None:
        return next(iter(self.of(e.Submitted)), None)

    @property
    def answers(self) -> dict[int, str]:
        """What the worker said to each line comment, by its number."""
        return answers_in(self.delivery.summary) if self.delivery else {}

    @property
    def review(self) -> e.Reviewed | None:
        return next(reversed(self.of(e.Reviewed)), None)

    @property
    def checks(self) -> list[e.Checked]:
        return self.of(e.Checked)

    @property
    def starts(self) -> list[e.Started]:
        return self.of(e.Started)

    @property
    def logs(self) -> Iterator[tuple[str, str]]:
        """What each is of, and the name that its file would have."""
        for event in self.events:
            if isinstance(event, e.Started):
                yield Phrase("board.log_of.setup"), f"{event.run}.setup.log"
                yield Phrase(f"board.who.{event.role}"), f"{event.run}.jsonl"
            elif isinstance(event, e.Checked) and event.check.log:
                yield Phrase(f"board.log_of.{event.kind}"), PurePath(event.check.log).name
                if event.proof and event.proof.without_fix_log:
                    yield Phrase("board.log_of.without_fix"), PurePath(event.proof.without_fix_log).name

    @property
    def spend(self) -> Spend:
        return Spend.of(run for end in self.of(e.RunEnd) if isinstance(run := read_entry(to_line(end)), Run))

    @property
    def setbacks(self) -> list[e.Event]:
        """What kept this round from landing, besides its checks and its verdict."""
        return [event for event in self.events if isinstance(event, e.Stopped | e.Rejected | e.Voided)]

    @property
    def criteria(self) -> list[proof.Criterion]:
        return proof.criteria(self.task) if self.review else []

    @property
    def base(self) -> str | None:
        """What its diff is taken against. The target's head of today may already contain the commit."""
        tested = (each.base_sha for each in self.checks if each.kind == "test")
        started = (each.base_sha for each in reversed(self.starts))
        return next(filter(None, (*tested, *started)), self.task.snapshot.target_head)

    @property
    def is_over(self) -> bool:
        return bool(self.sha) or any(stop.outcome == "refused" for stop in self.of(e.Stopped))


def rounds(task: Task) -> list[Round]:
    """Oldest first. A commit that a person pushed, and a plan's whole branch, make a round without a worker."""
    found: list[Round] = []
    ends: dict[int, int] = {}
    unanswered: list[e.Rejected] = []
    for position, event in enumerate(task.record.events, 1):
        sha = event.sha if isinstance(event, e.Submitted | e.Checked | e.Reviewed) else None
        works = isinstance(event, e.Started) and event.role == "worker"
        if (works and (not found or found[-1].is_over)) or (sha and (not found or found[-1].sha not in (None, sha))):
            found.append(Round(task, asked=unanswered))
        if isinstance(event, e.Rejected) and event.comments:
            unanswered = [*unanswered, event]
        elif isinstance(event, e.Submitted):
            unanswered = []
        if found:
            found[-1].sha = sha or found[-1].sha
            found[-1].events.append(event)
            ends[len(found) - 1] = position
    for number, each in enumerate(found):
        record = cycles(task.record.events[: ends[number]])[-1]
        each.task = replace(task, record=record, snapshot=replace(task.snapshot, head=each.sha))
    return found
