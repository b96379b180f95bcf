"""Merges, lead time and cost by day, and a bar chart of any of them. The board and the dashboard draw the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from markupsafe import Markup

from army.core.events import Ended, Opened
from army.core.forge_types import Ref
from army.ledger.store import Ledger
from army.reports.cost import Account, Spend
from army.timezone import local_time

_TOP, _BASE, _HEIGHT = 22, 122, 142


@dataclass(frozen=True)
class Day:
    date: date
    spend: Spend
    lead_s: float | None
    """The median, from being picked up to being merged. 0 without a merge, and None if no merge's start is known."""


def by_day(ledger: Ledger, spent: Account, last: date, days: int = 30) -> list[Day]:
    """Oldest first, up to `last`, quiet days included."""
    leads: dict[date, list[float]] = defaultdict(list)
    opened: dict[Ref | None, float] = {}
    for event in ledger.events(Opened, Ended):
        if not isinstance(event, Ended):
            opened[event.ref] = event.at
        elif (began := opened.pop(event.ref, None)) and event.merge_sha:
            leads[local_time(event.at).date()].append(event.at - began)
    spends = {day: spent.on(day) for day in (last - timedelta(back) for back in reversed(range(days)))}
    return [
        Day(day, spend, median(leads[day]) if leads[day] else None if spend.merges else 0)
        for day, spend in spends.items()
    ]


def bar_chart(
    label: str, points: Sequence[tuple[date, float | None]], show: Callable[[float], str], unknown: str
) -> Markup:
    """Inline SVG, as wide as its container. A day without a figure gets a dot, so that it is not taken for zero.

    It has no colours of its own. The page styles `.chart` and, inside it, `.bar`, `.unknown`, `.rule` and `text`.
    """
    highest = max((value or 0 for _, value in points), default=0)
    slot = 100 / max(len(points), 1)
    parts = [Markup('<line class="rule" x1="0" x2="100%" y1="{0}" y2="{0}"/>').format(y) for y in (_TOP, _BASE)]
    if highest:
        parts.append(Markup('<text x="0" y="{}">{}</text>').format(_TOP - 6, show(highest)))
    for number, (day, value) in enumerate(points):
        title = Markup("<title>{}: {}</title>").format(day, unknown if value is None else show(value))
        if value is None:
            dot = Markup('<circle class="unknown" cx="{:.2f}%" cy="{}" r="1.5">{}</circle>')
            parts.append(dot.format((number + 0.5) * slot, _BASE - 4, title))
        elif value:
            height = max(value / highest * (_BASE - _TOP), 1.5)
            bar = Markup('<rect class="bar" x="{:.2f}%" width="{:.2f}%" y="{:.1f}" height="{:.1f}" rx="1.5">{}</rect>')
            parts.append(bar.format((number + 0.15) * slot, slot * 0.7, _BASE - height, height, title))
    if points:
        tick = Markup('<text x="{}" y="{}" text-anchor="{}">{:%m-%d}</text>')
        parts.append(tick.format("0", _HEIGHT - 4, "start", points[0][0]))
        parts.append(tick.format("100%", _HEIGHT - 4, "end", points[-1][0]))
    spoken = ", ".join(f"{day:%m-%d} {show(value)}" for day, value in points if value)
    frame = Markup('<svg class="chart" role="img" aria-label="{}" width="100%" height="{}">{}</svg>')
    return frame.format(f"{label}: {spoken}" if spoken else label, _HEIGHT, Markup().join(parts))
