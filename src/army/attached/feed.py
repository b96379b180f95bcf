"""The ledger as it grows, told in sentences, with a word whenever a task starts to wait for a person."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from army.core.errors import ArmyError
from army.core.events import Started
from army.core.forge_types import Ref
from army.core.offers import needs_person
from army.core.team import HUMAN, Posted
from army.ledger.lines import to_event
from army.ledger.tail import Tail
from army.pipeline import status
from army.pipeline.army import Army
from army.pipeline.status import lease_until
from army.wording.history import narrate

NAP_SECONDS = 0.3


@dataclass(frozen=True)
class Entry:
    at: float
    ref: Ref | None
    event: str
    text: str
    for_person: bool = False


def entries(army: Army, since: float) -> Iterator[Entry]:
    """Without end. It asks no forge."""
    tail = Tail(army.ledger, since=since)
    waits: dict[Ref, str | None] = {}
    moved: dict[Ref, None] = {}
    claims = _claims(army)
    while True:
        if news := tail.read():
            claims = _claims(army)
            for at, line in news.lines:
                event = to_event(line, at)
                if event and event.ref:
                    moved[event.ref] = None
                if event and (text := narrate(event)):
                    for_person = isinstance(event, Posted) and HUMAN in event.recipients
                    yield Entry(event.at, event.ref, event.name, text, for_person)
        # A claim runs out without a line.
        for run in [run for run in claims if time.time() > lease_until(army, run)]:
            claims.remove(run)
            moved |= {run.ref: None} if run.ref else {}
        for ref in [ref for ref in moved if not army.task_lock(ref).is_held()]:
            del moved[ref]
            before, waits[ref] = waits.get(ref), _waits_for_person(army, ref)
            if waits[ref] not in (None, before):
                yield Entry(time.time(), ref, "your_turn", f"your turn: {waits[ref]}", True)
        time.sleep(NAP_SECONDS)


def _claims(army: Army) -> list[Started]:
    return [run for run in army.ledger.unfinished_runs() if run.handle]


def _waits_for_person(army: Army, ref: Ref) -> str | None:
    with suppress(ArmyError):  # Its project may have been removed.
        view = status.last_view(army, ref)
        if needs_person(view) and view.step.state != "draft":
            return view.step.why
    return None
