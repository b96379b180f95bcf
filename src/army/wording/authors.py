"""Which model wrote a change, and which reviewed it."""

import re
from collections.abc import Sequence

from army.catalogue import Phrase
from army.core.events import Event, RunEnd, Started, Stopped
from army.core.task import Task
from army.text.escape import one_line

_AWS_ACCOUNT = re.compile(r"^arn:([^:]*:){4}")
"""The start of an ARN has the account's number, and the sentence goes into pull requests that anyone may read."""


def authors(task: Task) -> str:
    """One sentence, or nothing while no agent has written or reviewed it."""
    events = task.record.events
    # What a worker left unfinished is where the next one starts.
    unfinished = (end for end in events if isinstance(end, Stopped) and end.saved and end.usage.tokens)
    names = (_name(end, events) for end in (*unfinished, *task.submissions))
    writers = ", ".join(dict.fromkeys(filter(None, names)))
    reviewer = _name(task.review, events) if task.review else ""
    if writers and reviewer:
        return Phrase("proof.authors.both", writers=writers, reviewer=reviewer)
    if writers:
        return Phrase("proof.authors.written", writers=writers)
    return Phrase("proof.authors.reviewed", reviewer=reviewer) if reviewer else ""


def _name(end: RunEnd, events: Sequence[Event]) -> str:
    """An attached agent's handle, or the model that answered, which may not be the one that was asked for."""
    lines = [each for each in (end, *events) if isinstance(each, Started | RunEnd) and each.run == end.run]
    answered = (each.usage.model for each in lines if isinstance(each, RunEnd))
    asked = (each.model for each in lines if isinstance(each, Started))
    model = next(filter(None, (*answered, *asked)), "")
    return one_line(end.by or _AWS_ACCOUNT.sub("", model), 120)
