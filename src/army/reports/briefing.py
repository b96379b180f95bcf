"""The morning's facts: done yesterday, planned today, waiting for you, risks."""

import time
from collections.abc import Iterator
from datetime import date, timedelta

from army.attached import messages
from army.catalogue import Phrase
from army.core.events import Ended
from army.core.offers import needs_person
from army.core.team import HUMAN
from army.core.view import View
from army.pipeline import status
from army.pipeline.army import Army
from army.reports.cost import Spend, account, dollars
from army.reports.daily import Facts, Routine, bounds, priced
from army.reports.runs import Hit, entries
from army.switch import pause_reason
from army.timezone import local_date, local_time
from army.wording.amounts import lasting
from army.wording.history import waiting_since

NEAR_A_CAP = 0.8


def gather(army: Army, day: date) -> Facts:
    since, until = bounds(day - timedelta(1))
    ends = [end for end in army.ledger.events(Ended, since=since) if end.at < until]
    spend, found = account(army.ledger, since=since, until=until).total, status.survey(army)
    waiting = [_open_task(view, _waited(view)) for view in found.views if needs_person(view)]
    waiting += [f"{asked.author} ({asked.place}): {asked.text}" for asked in messages.open_questions(army, HUMAN)]
    planned = [view for view in found.views if view.step.who != "person"]
    risks = [
        *(_about(name, problem.text) for name, problem in found.problems.items()),
        *_obstacles(army),
        *(risk for view in planned for risk in _near_its_caps(army, view)),
        *_yesterdays_risks(army, spend, since, until),
    ]

    done = [_about(f"{end.ref} {end.title}", end.reason) for end in ends if end.state == "done"]
    dropped = [
        _about(f"{end.ref} {end.title}", Phrase("report.briefing.cancelled", why=end.reason))
        for end in ends
        if end.state != "done"
    ]
    worked = [Phrase("report.briefing.worked", runs=spend.runs, cost=priced(army, spend.cost_usd))] * bool(spend.runs)
    headline = Phrase(
        "report.briefing.headline", done=len(done), planned=len(planned), waiting=len(waiting), risks=len(risks)
    )
    if day != (today := local_date()):
        headline = Phrase("report.briefing.as_of", headline=headline, today=today)
    return Facts(
        Phrase("report.briefing.title", day=day),
        headline,
        {
            Phrase("report.briefing.done"): [*done, *dropped, *worked],
            Phrase("report.briefing.planned"): [_open_task(view, _actor(view)) for view in planned],
            Phrase("report.briefing.waiting"): waiting,
            Phrase("report.briefing.risks"): risks,
        },
    )


def _about(what: str, text: str) -> str:
    return Phrase("term.because", what=what, why=text)


def _open_task(view: View, note: str) -> str:
    task, state = view.task, Phrase(f"term.state.{view.step.state}")
    named = f"{view.ref} {task.issue.title}"
    return Phrase("report.briefing.task", task=named, priority=task.priority, state=state, note=note, why=view.step.why)


def _actor(view: View) -> str:
    return "army" if view.step.who == "army" else Phrase(f"term.role.{view.step.who}")


def _waited(view: View) -> str:
    began = waiting_since(view.task) or time.time()
    return Phrase("report.briefing.waited", time=lasting(time.time() - began))


def _obstacles(army: Army) -> Iterator[str]:
    if paused := pause_reason():
        yield Phrase("why.paused", paused=paused)
    for hold in status.holds_in_force(army):
        held = Phrase("report.risk.held", until=f"{local_time(hold.until):%m-%d %H:%M}", why=hold.reason)
        yield _about(what, held) if (what := hold.project or hold.runtime) else held


def _near_its_caps(army: Army, view: View) -> Iterator[str]:
    ref, record, limits = view.ref, view.task.record, army.limits
    if record.rounds and record.rounds + 1 >= limits.rounds:
        yield Phrase("report.risk.last_round", ref=ref)
    if record.failures and len(record.failures) + 1 >= limits.attempts:
        yield Phrase("report.risk.last_attempt", ref=ref, why=record.failures[-1].reason)
    if record.spent_usd >= NEAR_A_CAP * limits.task_usd:
        yield Phrase("report.risk.task_cap", ref=ref, spent=dollars(record.spent_usd), cap=dollars(limits.task_usd))


def _yesterdays_risks(army: Army, spend: Spend, since: float, until: float) -> Iterator[str]:
    limits = army.limits
    if spend.known_usd >= NEAR_A_CAP * limits.day_usd or spend.runs >= NEAR_A_CAP * limits.day_runs:
        used = f"{dollars(spend.known_usd)} / {dollars(limits.day_usd)}, {spend.runs} / {limits.day_runs}"
        yield Phrase("report.risk.day_cap", used=used)
    if hits := sum(isinstance(each, Hit) and each.at < until for each in entries(army.ledger, since=since)):
        yield Phrase("report.risk.hits", count=hits)
    if damaged := len(army.ledger.damaged_lines()):
        yield Phrase("report.risk.damaged", count=damaged)


BRIEFING = Routine("briefing", "pm", gather)
