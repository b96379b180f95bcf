"""`army cost`."""

from datetime import timedelta

import click
from rich.cells import cell_len

from army.agents.connect import is_api_equivalent
from army.cli import tasklist
from army.cli.base import Command, json_option, print_json, say
from army.cli.screen import padded, warn
from army.pipeline.army import Army
from army.reports.cost import GROUPINGS, Spend, account, dollars
from army.text.escape import for_terminal, one_line
from army.timezone import day_begins, local_date

ROWS_IN_OVERVIEW = 10


@click.command(cls=Command)
@click.option("--by", type=click.Choice(GROUPINGS), help="Only this grouping, with all its rows.")
@click.option("--days", type=click.IntRange(1, 36500), metavar="N", help="Only the last N days; 1 is today.")
@json_option
def cost(by: str | None, days: int | None, as_json: bool) -> None:
    """What was spent: by day, project, role, model and task."""
    army = Army.open()
    first = local_date() - timedelta(days - 1) if days else None
    found = account(army.ledger, since=day_begins(first) if first else 0)
    groups = {grouping: found.by(grouping) for grouping in ([by] if by else GROUPINGS)}
    equivalent = is_api_equivalent(army.settings)
    warn(tasklist.damage(army), as_json)
    if as_json:
        listed = {
            f"by_{name}": [{name: key, **spend.as_json()} for key, spend in rows] for name, rows in groups.items()
        }
        print_json({"since": first, "api_equivalent": equivalent, "total": found.total.as_json(), **listed})
    elif not found.total.runs:
        say(f"No agent has run since {first}." if first else "No agent has run yet.")
    else:
        say(_summary(found.total, f" since {first}" if first else "", equivalent))
        shown = {grouping: rows if by else rows[:ROWS_IN_OVERVIEW] for grouping, rows in groups.items()}
        tables = {grouping: _cells(grouping, rows) for grouping, rows in shown.items()}
        widths = [max(map(cell_len, column)) for column in zip(*(r for t in tables.values() for r in t), strict=True)]
        for grouping, table in tables.items():
            say("\n" + "\n".join(_aligned(row, widths) for row in table))
            if more := len(groups[grouping]) - len(shown[grouping]):
                say(f"and {more} more: army cost --by {grouping}")


def _summary(total: Spend, period: str, equivalent: bool) -> str:
    label = " API-equivalent (a subscription is not charged this)" if equivalent else ""
    merges = f"{total.merges:,}, at {dollars(total.cost_per_merge_usd)} each" if total.merges else "none"
    lines = [
        f"Cost{period}: {dollars(total.cost_usd)}{label}",
        f"Runs: {total.runs:,}, with {total.tokens:,} tokens",
        f"Merged changes: {merges}",
        f"Cache hit rate: {_percent(total.cache_hit_rate)}",
    ]
    if total.estimated_usd:
        lines.append(f"Estimated: {dollars(total.estimated_usd)} of the cost, for runs that never reported theirs")
    if total.unpriced_runs:
        lines.append(
            f"Runs without a cost: {total.unpriced_runs:,} (such as attached agents', or with no count of tokens)"
        )
    return "\n".join(lines)


def _cells(grouping: str, rows: list[tuple[str, Spend]]) -> list[tuple[str, ...]]:
    merging = any(spend.merges for _, spend in rows)
    head = (grouping.upper(), "RUNS", "TOKENS", "CACHE", "COST", "MERGES" * merging, "PER MERGE" * merging)
    return [head, *(_row(key, spend) for key, spend in rows)]


def _row(key: str, spend: Spend) -> tuple[str, ...]:
    figures = (f"{spend.runs:,}", f"{spend.tokens:,}", _percent(spend.cache_hit_rate), dollars(spend.cost_usd))
    merged = (f"{spend.merges:,}", dollars(spend.cost_per_merge_usd)) if spend.merges else ("", "")
    return (one_line(for_terminal(key), 60), *figures, *merged)


def _aligned(row: tuple[str, ...], widths: list[int]) -> str:
    return "  ".join([padded(row[0], widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"
