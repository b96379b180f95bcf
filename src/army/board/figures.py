"""How each agent and model has done."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from army.core import events as e
from army.ledger.store import Ledger
from army.reports.cost import Spend
from army.reports.rework import judged_runs
from army.reports.runs import Run


@dataclass(frozen=True)
class Figures:
    """None is unknown."""

    role: str
    handle: str | None
    model: str | None
    spend: Spend
    completions: int
    seconds: float | None
    """The median, from a completed run's start to its end."""
    sent_back: float | None
    """The share of a worker's judged commits."""


def by_agent(ledger: Ledger, runs: Iterable[Run], since: float) -> list[Figures]:
    groups: dict[tuple[str, str | None, str | None], list[Run]] = defaultdict(list)
    for run in runs:
        groups[run.role if run.purpose == "task" else run.purpose, run.handle, run.model].append(run)
    began = {start.run: start.at for start in ledger.events(e.Started, since=since)}
    sent_back = judged_runs(ledger, since)
    rows = []
    for who, own in sorted(groups.items(), key=lambda group: -len(group[1])):
        done = [run for run in own if run.result == "ok"]
        seconds = [took for run in done if (took := run.at - began[run.id] if run.id in began else run.duration_s)]
        judged = [sent_back[run.id] for run in own if run.id in sent_back]
        rate = sum(judged) / len(judged) if judged else None
        rows.append(Figures(*who, Spend.of(own), len(done), median(seconds) if seconds else None, rate))
    return rows
