"""Between ledger lines and events."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from army.catalogue import Phrase
from army.core import lessons, notices, team  # noqa: F401  Importing an event registers it.
from army.core.errors import ConfigError
from army.core.events import Event
from army.ledger.append import VERSION
from army.ledger.codec import decode, encode

Line = dict[str, Any]
_FLATTENED = ("usage", "check")
"""Their fields stand at the top of a line, where the original scripts and `jq` expect them."""


def to_line(event: Event) -> Line:
    fields = encode(event)
    del fields["at"], fields["seq"]
    for name in _FLATTENED:
        fields |= fields.pop(name, {})
    if isinstance(reason := getattr(event, "reason", None), Phrase):
        fields["why"] = reason.as_json()
    said = {name: value for name, value in fields.items() if value is not None and value != ()}
    task = f"{event.ref or event.project or ''} {event.name}".strip()
    return {"task": task, "result": event.result, "event": event.name, **said}


def parse(raw: bytes) -> Line:
    """Raises ValueError for a damaged line."""
    line = json.loads(raw)
    if not isinstance(line, dict):
        raise ValueError("not a JSON object")
    if isinstance(version := line.get("v"), int) and version > VERSION:
        raise ConfigError("ledger.ledger_too_new", found=version, known=VERSION)
    return line


def time_of(line: Line) -> float:
    """0 if the line does not say, or says what cannot be a time in seconds."""
    stamp = str(line.get("ts")).strip()
    try:
        at = datetime.fromisoformat(stamp).timestamp() if "-" in stamp else float(stamp)
    except (ValueError, OverflowError):
        return 0
    return at if 0 < at < 1e10 else 0


def to_event(line: Line, offset: int) -> Event | None:
    """None for a line that decides nothing. Raises ValueError for a damaged one."""
    if (name := str(line.get("event"))) not in Event.types:
        return None
    fields = line | dict.fromkeys(_FLATTENED, line) | {"at": time_of(line), "seq": offset}
    event: Any = decode(Event.types[name], fields)
    with suppress(LookupError, TypeError, AttributeError):  # Without a usable `why`, the English stands by itself.
        event = replace(event, reason=Phrase.from_json(event.reason, line["why"]))
    return cast(Event, event)
