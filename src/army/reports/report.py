"""The evening's facts: runs, rework, red-line hits, cost."""

from collections import Counter
from datetime import date

from army.core import events as e
from army.home import local_time
from army.pipeline.army import Army
from army.reports.cost import Account, account, dollars
from army.reports.daily import Facts, Routine, bounds, priced, wording
from army.reports.runs import Hit, Run, entries
from army.wording.history import narrate

DEAREST_TASKS = 3


def gather(army: Army, day: date) -> Facts:
    words, (since, until) = wording(army), bounds(day)
    spent = account(army.ledger, since=since, until=until)
    happened = [entry for entry in entries(army.ledger, since=since) if entry.at < until]
    failed = Counter(run.role for run in happened if isinstance(run, Run) and run.result == "fail")
    hits = [hit for hit in happened if isinstance(hit, Hit)]
    kinds = (e.Reviewed, e.Checked, e.Stopped, e.Rejected, e.Heard)
    events = [event for event in army.ledger.events(*kinds, since=since) if event.at < until]
    sent_back = [event for event in events if _is_sent_back(event)]
    failures = [event for event in events if isinstance(event, e.Stopped) and event.outcome in ("failed", "lost")]

    by_role = words("{}: {} ({} failed), {:,} tokens", "{}：{} 次（失败 {} 次），{:,} tokens")
    total = spent.total
    headline = words(
        "Runs: {} ({} failed). Merged: {}. Sent back: {}. Red-line hits: {}. Cost: {}.",
        "运行 {} 次（失败 {} 次），合并 {} 项，打回 {} 次，触发红线 {} 次，费用 {}。",
    ).format(total.runs, failed.total(), total.merges, len(sent_back), len(hits), priced(army, total.cost_usd))
    return Facts(
        words(f"Report for {day}", f"{day} 晚报"),
        headline,
        {
            words("Runs", "运行"): [
                *(by_role.format(role, spend.runs, failed[role], spend.tokens) for role, spend in spent.by("role")),
                *map(_told, failures),
            ],
            words("Rework", "返工"): list(map(_told, sent_back)),
            words("Red-line hits", "红线"): [
                " ".join(filter(None, (f"{local_time(hit.at):%H:%M}", hit.task, f"({hit.result})", hit.text)))
                for hit in hits
            ],
            words("Cost", "费用"): _costs(army, spent) if total.runs else [],
        },
    )


def _is_sent_back(event: e.Event) -> bool:
    """What gives the worker more to do. A check that fails on the base as well is not its fault."""
    match event:
        case e.Reviewed():
            return event.output.verdict == "CHANGES"
        case e.Checked():
            return event.check.outcome == "fail" and not event.check.base_failed
        case e.Stopped():
            return event.outcome == "refused"
        case e.Rejected():
            return event.kind != "start"
    return isinstance(event, e.Heard) and event.feedback is not None


def _told(event: e.Event) -> str:
    return f"{event.ref or ''} {narrate(event)}".strip()


def _costs(army: Army, spent: Account) -> list[str]:
    words, total = wording(army), spent.total
    cost, cap = priced(army, total.cost_usd), dollars(army.limits.day_usd)
    lines = [words(f"In all: {cost}; day_usd is {cap}", f"合计 {cost}，day_usd 为 {cap}")]
    if total.merges:
        lines.append(words("Per merged change: ", "每项合并：") + dollars(total.cost_per_merge_usd))
    if total.cache_hit_rate is not None:
        lines.append(words("Cache hit rate: ", "缓存命中率：") + f"{total.cache_hit_rate:.0%}")
    if total.estimated_usd:
        lines.append(
            words("Estimated, for runs that were cut off: ", "中断运行的估算：") + dollars(total.estimated_usd)
        )
    if total.unpriced_runs:
        lines.append(words("Runs of unknown cost: ", "费用未知的运行：") + str(total.unpriced_runs))
    for label, rows in (
        (words("By model: ", "按模型："), spent.by("model")),
        (words("Dearest: ", "费用最高："), spent.by("task")[:DEAREST_TASKS]),
    ):
        if listed := ", ".join(f"{name} {dollars(spend.cost_usd)}" for name, spend in rows if spend.cost_usd):
            lines.append(label + listed)
    return lines


REPORT = Routine("report", "auditor", gather)
