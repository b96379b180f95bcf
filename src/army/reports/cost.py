"""What was spent, and on what."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from army.catalogue import Phrase
from army.core.events import Ended
from army.core.forge_types import Ref
from army.ledger.lines import Line, time_of, to_event
from army.ledger.store import Ledger
from army.reports.runs import Run, entry_in
from army.timezone import local_time

GROUPINGS = ("day", "project", "role", "model", "task")
UNKNOWN = "unknown"


@dataclass
class Spend:
    runs: int = 0
    unpriced_runs: int = 0
    """The original scripts' runs and attached agents' have no cost, which is not the same as a cost of 0."""
    tokens: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    known_usd: float = 0
    estimated_usd: float = 0
    merges: int = 0

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "Spend":
        spend = cls()
        for run in runs:
            spend.add(run)
        return spend

    def add(self, run: Run) -> None:
        self.runs += 1
        self.unpriced_runs += run.cost_usd is None
        self.tokens += run.tokens
        self.input_tokens += run.input_tokens
        self.cached_tokens += run.cached_tokens
        self.known_usd += run.cost_usd or 0
        self.estimated_usd += (run.cost_usd or 0) * run.estimated

    @property
    def cost_usd(self) -> float | None:
        return None if self.runs and self.runs == self.unpriced_runs else round(self.known_usd, 6)

    @property
    def cost_per_merge_usd(self) -> float | None:
        """Failed and cancelled work counts too: it is part of what a merge takes."""
        return round(self.cost_usd / self.merges, 6) if self.merges and self.cost_usd is not None else None

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cached_tokens / self.input_tokens if self.input_tokens else None

    def as_json(self) -> dict[str, Any]:
        figures = ("runs", "tokens", "cost_usd", "estimated_usd", "unpriced_runs", "cache_hit_rate")
        return {name: getattr(self, name) for name in (*figures, "merges", "cost_per_merge_usd")}


@dataclass
class Account:
    total: Spend = field(default_factory=Spend)
    _groups: dict[str, dict[str, Spend]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Spend)))

    def add_line(self, ledger: Ledger, offset: int, line: Line) -> None:
        """Count a ledger line, if it ends a run or merges a task. Every door's figures are counted here."""
        if isinstance(run := entry_in(ledger, line), Run):
            self._add_run(run)
        elif line.get("event") == Ended.name and isinstance(end := to_event(line, offset), Ended) and end.merge_sha:
            self._add_merge(end)

    def on(self, day: date) -> Spend:
        """A copy, which later lines leave as it is."""
        return replace(self._groups["day"].get(day.isoformat(), Spend()))

    def _add_run(self, run: Run) -> None:
        errand = None if run.purpose == "task" else f"({run.purpose})"
        model = run.model or (f"(attached: {run.handle})" if run.handle else None)
        keys = (day_of(run.at), run.project or errand, run.role, model, run.task or errand)
        for spend in self._spends(dict(zip(GROUPINGS, keys, strict=True))):
            spend.add(run)

    def _add_merge(self, end: Ended) -> None:
        for spend in self._spends({"day": day_of(end.at), "project": end.project, "task": str(end.ref)}):
            spend.merges += 1

    def by(self, grouping: str) -> list[tuple[str, Spend]]:
        """Days from the newest; anything else from the dearest."""
        rows = self._groups[grouping].items()
        if grouping == "day":
            return sorted(rows, key=lambda row: (row[0] != UNKNOWN, row[0]), reverse=True)
        return sorted(rows, key=lambda row: (-row[1].known_usd, -row[1].tokens, row[0]))

    def _spends(self, keys: dict[str, str | None]) -> list[Spend]:
        return [self.total, *(self._groups[grouping][key or UNKNOWN] for grouping, key in keys.items())]


def account(ledger: Ledger, *, since: float = 0, until: float = float("inf")) -> Account:
    found = Account()
    for offset, line in ledger.lines(since=since):
        if time_of(line) < until:
            found.add_line(ledger, offset, line)
    return found


def spend_on(ledger: Ledger, tasks: Iterable[Ref]) -> Spend:
    """What these tasks have cost together, each as `army cost --by task` has it."""
    found = Account()
    for ref in tasks:
        for offset, line in ledger.lines(ref=ref):
            found.add_line(ledger, offset, line)
    return found.total


def dollars(amount: float | None) -> str:
    if amount is None:
        return Phrase("report.unknown")
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def day_of(at: float) -> str | None:
    """None for a line without a time."""
    return local_time(at).date().isoformat() if at else None
