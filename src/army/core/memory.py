"""What a task's later runs are told of its earlier ones. `Record.feedback` has only what is still unanswered."""

from collections.abc import Iterable, Iterator

from army.core import events as e
from army.core.briefs import Earlier, Feedback
from army.core.record import Record

_FROM_PEOPLE = ("person", "review")


def instructions(events: Iterable[e.Event]) -> tuple[Feedback, ...]:
    """All that people asked for in rejections, retries and reviews, but for what a person has overruled."""
    said: list[Feedback] = []
    for event, added, dropped in _changes(events):
        said += (each for each in added if each.source in _FROM_PEOPLE)
        if isinstance(event, e.Approved):
            said = [each for each in said if each not in dropped]
    return tuple(said)


def history(events: Iterable[e.Event]) -> tuple[Earlier, ...]:
    """What the worker said, and what the auditor and the checks made of it, oldest first."""
    found: list[Earlier] = []
    for event, added, _ in _changes(events):
        match event:
            case e.Submitted():
                found.append(Earlier(who="worker", sha=event.sha, text=event.summary, tried=event.tried))
            case e.Stopped(role="worker", outcome="asked"):
                found.append(Earlier(who="worker", text=event.reason))
            case e.Stopped(outcome="refused"):
                found.append(Earlier(who="army", text=event.reason))
            case e.Reviewed(output=output):
                found.append(Earlier(who="auditor", sha=event.sha, text=output.text, verdict=output.verdict))
            case e.Checked():
                found += (Earlier(who="army", sha=event.sha, text=each.headline) for each in added)
    return tuple(found)


def _changes(events: Iterable[e.Event]) -> Iterator[tuple[e.Event, list[Feedback], list[Feedback]]]:
    """Each event, with the feedback that it added and dropped."""
    record = Record()
    for event in events:
        before = list(record.feedback)
        record.apply(event)
        after = record.feedback
        yield event, [each for each in after if each not in before], [each for each in before if each not in after]
