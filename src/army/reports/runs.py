"""Agent runs and red-line hits as plain records, from army's own lines and from the original scripts' alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from army.core.events import Event, RunEnd
from army.core.forge_types import Ref
from army.ledger.lines import Line, time_of
from army.ledger.store import Ledger

_LARGEST = 1e15


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    at: float
    """0 if the line does not say."""
    project: str | None = None
    issue: int | None = None
    result: str = "ok"

    @property
    def ref(self) -> Ref | None:
        return Ref(self.project, self.issue) if self.project and self.issue else None

    @property
    def task(self) -> str | None:
        """`shop#12`, or `#12` from the original scripts, which name no project."""
        return f"{self.project or ''}#{self.issue}" if self.issue else None


@dataclass(frozen=True, kw_only=True, slots=True)
class Run(Entry):
    """`at` is when it ended, which is also the day that the launch gate charges."""

    role: str
    id: str | None = None
    """None for a line without an event: the original scripts', or one from `army-ledger`."""
    purpose: str = "task"
    model: str | None = None
    handle: str | None = None
    """Set for an attached agent, whose cost army does not know."""
    duration_s: float = 0
    tokens: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit(Entry):
    """`result` is `deny`, or `warn` if the hook only logged."""

    rule: str | None = None
    text: str = ""


def runs(ledger: Ledger, *, since: float = 0) -> list[Run]:
    """Those that have ended, oldest first."""
    return [entry for entry in entries(ledger, since=since) if isinstance(entry, Run)]


def entries(ledger: Ledger, *, since: float = 0) -> Iterator[Run | Hit]:
    return filter(None, (entry_in(ledger, line) for _, line in ledger.lines(since=since)))


def entry_in(ledger: Ledger, line: Line) -> Run | Hit | None:
    """As `read_entry`, with the purpose of a run that has no task: only its first line says that."""
    entry = read_entry(line)
    if isinstance(entry, Run) and entry.id and not entry.issue and (start := ledger.run(entry.id)):
        return replace(entry, purpose=start.purpose)
    return entry


def read_entry(line: Line) -> Run | Hit | None:
    """Nothing has validated a line without an event, so each of its fields may be missing or of any type."""
    event = _text(line, "event")
    if event and not issubclass(Event.types.get(event, Event), RunEnd):
        return None
    at, project, issue = time_of(line), _text(line, "project"), int(_number(line, "issue") or 0) or None
    role, result = _text(line, "role") or "unknown", _text(line, "result") or "unknown"
    if role == "redline":
        text = _text(line, "task") or ""
        return Hit(at=at, project=project, issue=issue, result=result, rule=_text(line, "rule"), text=text)
    return Run(
        at=at,
        project=project,
        issue=issue,
        result=result,
        role=role,
        id=_text(line, "run") if event else None,
        model=_text(line, "model"),
        handle=_text(line, "by"),
        duration_s=_number(line, "duration_s") or 0,
        tokens=int(_number(line, "tokens") or 0),
        input_tokens=int(_number(line, "input_tokens") or 0),
        cached_tokens=int(_number(line, "cached_tokens") or 0),
        cost_usd=_number(line, "cost_usd"),
        estimated=line.get("estimated") is True,
    )


def note_of(line: Line) -> str:
    """What a line without an event says."""
    return f"{line.get('task', '')} {line.get('detail', '')}".strip()


def _text(line: Line, name: str) -> str | None:
    value = line.get(name)
    return (value.strip() or None) if isinstance(value, str) else None


def _number(line: Line, name: str) -> float | None:
    """Shell scripts quote their numbers, and people write an issue as `#12`."""
    try:
        value = float(str(line[name]).strip().removeprefix("#"))
    except (KeyError, ValueError):
        return None
    return value if 0 <= value < _LARGEST else None
