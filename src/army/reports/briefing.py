"""The morning's facts: done yesterday, planned today, waiting for you, risks."""

import time
from collections.abc import Iterator
from datetime import date, timedelta

from army.attached import messages
from army.core.events import Ended
from army.core.view import View
from army.home import local_time
from army.pipeline import status
from army.pipeline.army import Army
from army.reports.cost import account, dollars
from army.reports.daily import Facts, Routine, bounds, priced, wording
from army.reports.runs import Hit, entries
from army.text.amounts import span
from army.wording.history import narrate

NEAR_A_CAP = 0.8


def gather(army: Army, day: date) -> Facts:
    words, (since, until) = wording(army), bounds(day - timedelta(1))
    ends = [end for end in army.ledger.events(Ended, since=since) if end.at < until]
    spend, found = account(army.ledger, since=since, until=until).total, status.survey(army)
    waiting = [_open_task(view, _waited(army, view)) for view in found.views if view.step.who == "person"]
    waiting += [f"{asked.author} ({asked.place}): {asked.text}" for asked in messages.open_questions(army, "human")]
    planned = [view for view in found.views if view.step.who != "person"]

    risks = [f"{name}: {problem.message} {problem.next}" for name, problem in found.problems.items()]
    for hold in status.holds_in_force(army):
        end, scope = f"{local_time(hold.until):%m-%d %H:%M}", f"{hold.project}: " if hold.project else ""
        risks.append(scope + words(f"Runs are held until {end}: {hold.reason}", f"运行暂缓至 {end}：{hold.reason}"))
    risks += [f"{view.ref} {risk}" for view in planned for risk in _near_its_caps(army, view)]
    if spend.known_usd >= NEAR_A_CAP * army.limits.day_usd or spend.runs >= NEAR_A_CAP * army.limits.day_runs:
        used = f"{dollars(spend.known_usd)} / {dollars(army.limits.day_usd)}, {spend.runs} / {army.limits.day_runs}"
        risks.append(words(f"Yesterday came near day_usd or day_runs: {used}", f"昨日接近 day_usd 或 day_runs：{used}"))
    if hits := sum(isinstance(each, Hit) and each.at < until for each in entries(army.ledger, since=since)):
        risks.append(words(f"Red-line hits yesterday: {hits}", f"昨日触发红线：{hits} 次"))
    if damaged := len(army.ledger.damaged_lines()):
        risks.append(words(f"Damaged lines in the ledger: {damaged}", f"账本中损坏的行：{damaged}"))

    done = [f"{end.ref} {end.title}: {end.reason}" for end in ends if end.state == "done"]
    cancelled = words("cancelled", "已取消")
    dropped = [f"{end.ref} {end.title}: {cancelled} ({end.reason})" for end in ends if end.state != "done"]
    cost = priced(army, spend.cost_usd)
    worked = [words(f"Agent runs: {spend.runs}. Cost: {cost}.", f"运行 {spend.runs} 次，费用 {cost}。")] * bool(
        spend.runs
    )
    counts = len(done), len(planned), len(waiting), len(risks)
    headline = words(
        "Done yesterday: {}. Planned today: {}. Waiting for you: {}. Risks: {}.",
        "昨日完成 {} 项，今日计划 {} 项，等你处理 {} 项，风险 {} 项。",
    ).format(*counts)
    if day != (today := local_time(time.time()).date()):
        headline += words(f" Open tasks are as of {today}.", f"未完成的任务以 {today} 为准。")
    return Facts(
        words(f"Briefing for {day}", f"{day} 晨报"),
        headline,
        {
            words("Done yesterday", "昨日完成"): done + dropped + worked,
            words("Planned today", "今日计划"): [_open_task(view, view.step.who or "") for view in planned],
            words("Waiting for you", "等你处理"): waiting,
            words("Risks", "风险"): risks,
        },
    )


def _open_task(view: View, note: str) -> str:
    return f"{view.ref} {view.task.issue.title} (P{view.task.priority}, {view.step.state}, {note}): {view.step.why}"


def _waited(army: Army, view: View) -> str:
    news = [event.at for event in view.task.record.events if narrate(event)]
    waited = span(time.time() - max(news, default=view.task.issue.created_at or time.time()))
    return wording(army)(f"for {waited}", f"已等 {waited}")


def _near_its_caps(army: Army, view: View) -> Iterator[str]:
    words, record, limits = wording(army), view.task.record, army.limits
    if record.rounds and record.rounds + 1 >= limits.rounds:
        yield words("is on its last round", "已到最后一轮")
    if record.failures and len(record.failures) + 1 >= limits.attempts:
        yield words("is on its last attempt: ", "只剩一次尝试：") + record.failures[-1].reason
    if record.spent_usd >= NEAR_A_CAP * limits.task_usd:
        spent, cap = dollars(record.spent_usd), dollars(limits.task_usd)
        yield words(f"has spent {spent} of its {cap}", f"已花费 {spent}，上限 {cap}")


BRIEFING = Routine("briefing", "pm", gather)
