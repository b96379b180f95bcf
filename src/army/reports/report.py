"""The evening's facts: runs, rework, red-line hits, cost."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import get_args

from army.catalogue import Phrase
from army.core import events as e
from army.core.jobs import Role
from army.pipeline.army import Army
from army.reports import rework
from army.reports.cost import Account, account, dollars
from army.reports.daily import Facts, Routine, bounds, priced
from army.reports.runs import Hit, Run, entries
from army.timezone import local_time
from army.wording.history import narrate

DEAREST_TASKS = 3


def gather(army: Army, day: date) -> Facts:
    since, until = bounds(day)
    spent = account(army.ledger, since=since, until=until)
    happened = [entry for entry in entries(army.ledger, since=since) if entry.at < until]
    failed = Counter(run.role for run in happened if isinstance(run, Run) and run.result == "fail")
    hits = [hit for hit in happened if isinstance(hit, Hit)]
    sent_back = [event for event in rework.sent_back(army.ledger, since) if event.at < until]
    stops = army.ledger.events(e.Stopped, since=since)
    failures = [stop for stop in stops if stop.at < until and stop.outcome in ("failed", "lost")]

    total = spent.total
    headline = Phrase(
        "report.evening.headline",
        runs=total.runs,
        failed=failed.total(),
        merges=total.merges,
        sent_back=len(sent_back),
        hits=len(hits),
        cost=priced(army, total.cost_usd),
    )
    by_role = [
        Phrase("report.evening.role", role=_role(role), runs=spend.runs, failed=failed[role], tokens=spend.tokens)
        for role, spend in spent.by("role")
    ]
    return Facts(
        Phrase("report.evening.title", day=day),
        headline,
        {
            Phrase("report.evening.runs"): [*by_role, *map(_told, failures)],
            Phrase("report.evening.rework"): list(map(_told, sent_back)),
            Phrase("report.hits"): [
                " ".join(filter(None, (f"{local_time(hit.at):%H:%M}", hit.task, f"({hit.result})", hit.text)))
                for hit in hits
            ],
            Phrase("report.cost"): list(_costs(army, spent)) if total.runs else [],
        },
    )


def _role(name: str) -> str:
    """The original scripts' lines may name any role."""
    return Phrase(f"term.role.{name}") if name in get_args(Role) else name


def _told(event: e.Event) -> str:
    told = narrate(event) or ""
    return Phrase("report.evening.event", ref=event.ref, event=told) if event.ref else told


def _costs(army: Army, spent: Account) -> Iterator[str]:
    total = spent.total
    yield Phrase("report.evening.in_all", cost=priced(army, total.cost_usd), cap=dollars(army.limits.day_usd))
    if total.merges:
        yield Phrase("report.evening.per_merge", cost=dollars(total.cost_per_merge_usd))
    if total.cache_hit_rate is not None:
        yield Phrase("report.evening.cache_hits", rate=total.cache_hit_rate)
    if total.estimated_usd:
        yield Phrase("report.evening.estimated", cost=dollars(total.estimated_usd))
    if total.unpriced_runs:
        yield Phrase("report.evening.unpriced", count=total.unpriced_runs)
    for key, rows in (
        ("report.evening.by_model", spent.by("model")),
        ("report.evening.dearest", spent.by("task")[:DEAREST_TASKS]),
    ):
        if listed := ", ".join(f"{name} {dollars(spend.cost_usd)}" for name, spend in rows if spend.cost_usd):
            yield Phrase(key, listed=listed)


REPORT = Routine("report", "auditor", gather)
