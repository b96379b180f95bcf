"""Lessons: corrections that a person wants every later task of a project to follow. The events are a stored format."""

from collections.abc import Iterable

from army.core.events import Event
from army.core.values import value

LONGEST_LESSON = 2_000
ALL_LESSONS = 20_000
"""Characters. Every run of the project pays for reading them."""


@value(kw_only=True)
class Learned(Event):
    """`issue` is the task that it was said on, if any."""

    lesson: int
    """Counts from 1 in each project, and is never given out again."""
    text: str

    def as_json(self) -> dict[str, object]:
        return {"id": self.lesson, "text": self.text, "by": self.by}


@value(kw_only=True)
class Forgot(Event):
    lesson: int


def in_force(events: Iterable[Learned | Forgot]) -> list[Learned]:
    """One project's lessons that were not forgotten, oldest first."""
    kept: dict[int, Learned] = {}
    for event in events:
        if isinstance(event, Learned):
            kept[event.lesson] = event
        else:
            kept.pop(event.lesson, None)
    return list(kept.values())
