"""What was spent, and on what."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from army.catalogue import Phrase
from army.core.events import Ended
from army.home import local_time
from army.ledger.store import Ledger
from army.reports.runs import Run, entries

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

    def add_run(self, run: Run) -> None:
        errand = None if run.purpose == "task" else f"({run.purpose})"
        model = run.model or (f"(attached: {run.handle})" if run.handle else None)
        keys = (day_of(run.at), run.project or errand, run.role, model, run.task or errand)
        for spend in self._spends(dict(zip(GROUPINGS, keys, strict=True))):
            spend.add(run)

    def add_merge(self, end: Ended) -> None:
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
    for entry in entries(ledger, since=since):
        if isinstance(entry, Run) and entry.at < until:
            found.add_run(entry)
    for end in ledger.events(Ended, since=since):
        if end.merge_sha and end.at < until:
            found.add_merge(end)
    return found


def dollars(amount: float | None) -> str:
    if amount is None:
        return Phrase("report.unknown")
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def day_of(at: float) -> str | None:
    """None for a line without a time."""
    return local_time(at).date().isoformat() if at else None
