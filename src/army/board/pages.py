"""The pages about all tasks."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from starlette.requests import Request
from starlette.responses import Response

from army.attached import team
from army.board import columns, figures, inbox
from army.board.cache import BoardState
from army.board.paging import number_in, page_of
from army.board.render import language_of, page
from army.catalogue import Phrase, say
from army.core.errors import ArmyError
from army.core.events import Approved, Checked, Ended, Event, Rejected, Retried, Reviewed
from army.core.forge_types import Ref
from army.core.team import Posted
from army.home import local_time
from army.ledger.lines import to_event
from army.pipeline.army import Army
from army.reports import charts, runs
from army.reports.cost import dollars
from army.reports.search import search
from army.wording.amounts import lasting
from army.wording.history import narrate

ROWS = 50
PERIODS = (7, 30, 90)


@dataclass(frozen=True)
class Happening:
    at: float
    offset: int
    ref: Ref | None
    what: Event | runs.Run | runs.Hit

    @property
    def tone(self) -> str:
        what = self.what
        if isinstance(what, Ended):
            return what.state
        if isinstance(what, Approved | Rejected | Retried):
            return "person"
        if isinstance(what, Reviewed):
            return "good" if what.output.verdict == "LGTM" else "bad"
        if isinstance(what, Checked) and what.result == "ok":
            return "good"
        return {"fail": "bad", "deny": "bad", "warn": "warn", "held": "warn"}.get(what.result, "info")


@dataclass(frozen=True)
class Chart:
    title: str
    figure: str | None
    note: str
    points: list[tuple[date, float | None]]
    show: Callable[[float], str]


def needs_me(request: Request, picture: BoardState) -> Response:
    order = asked if (asked := request.query_params.get("sort", "")) in inbox.ORDERS else "priority"
    listed = page_of(sorted(picture.needs, key=inbox.ORDERS[order]), request.query_params.get("page", ""), ROWS)
    is_new = not picture.views and not picture.army.ledger.ended_tasks(last=1)
    return page(request, picture, "needs", order=order, listed=listed, is_new=is_new)


def board(request: Request, picture: BoardState) -> Response:
    query, views = request.query_params, picture.views.values()
    parent = ref_in(picture.army, query["parent"]) if query.get("parent") else None
    most = number_in(query.get("most", ""), columns.CARDS)
    project, who = query.get("project", ""), query.get("assignee", "")
    shown = columns.columns(picture, project=project, who=who, parent=parent, most=most)
    plans = {view.ref: view.task.issue.title for view in views if view.task.is_plan}
    assignees = sorted({*filter(None, (who, *map(columns.assignee, views)))})
    plans |= {parent: ""} if parent and parent not in plans else {}
    return page(request, picture, "board", columns=shown, plans=plans, assignees=assignees, most=most)


def activity(request: Request, picture: BoardState) -> Response:
    ledger = picture.army.ledger
    before = min(number_in(request.query_params.get("before", ""), ledger.size()), ledger.size())
    found: list[Happening] = []
    reach, start = 2**16, before
    while len(found) <= 2 * ROWS and start > 0:
        start, reach = max(before - reach, 0), reach * 4
        found = _happenings(picture.army, start, before)
    shown = found[: -2 * ROWS - 1 : -1]
    titles = {ref: _title(picture, ref) for ref in {each.ref for each in shown} if ref}
    older = shown[-1].offset if len(found) > len(shown) else None
    return page(request, picture, "activity", shown=shown, titles=titles, older=older)


def _title(picture: BoardState, ref: Ref) -> str:
    if view := picture.views.get(ref):
        return view.task.issue.title
    return ended.title if (ended := picture.army.ledger.record(ref).ended) else ""


def _happenings(army: Army, start: int, end: int) -> list[Happening]:
    found = []
    for offset, line in army.ledger.lines(offset=start):
        if offset >= end:
            break
        event = to_event(line, offset)
        what = (event if narrate(event) else None) if event else runs.read_entry(line)
        if what:
            found.append(Happening(what.at, offset, what.ref, what))
    return found


def insights(request: Request, picture: BoardState) -> Response:
    ledger, today = picture.army.ledger, local_time(time.time()).date()
    days = asked if (asked := number_in(request.query_params.get("days", ""), 0)) in PERIODS else 30
    since = runs.day_begins(today - timedelta(days - 1))
    ended = runs.runs(ledger, since=since)
    by_day = charts.by_day(ledger, [(run.at, None if run.estimated else run.cost_usd) for run in ended], today, days)
    agents = figures.by_agent(ledger, ended, since)
    chosen = language_of(request, picture)
    shown = _charts(by_day, lambda seconds: say(chosen, lasting(seconds)))
    return page(request, picture, "insights", periods=PERIODS, days=days, charts=shown, agents=agents)


def _charts(days: list[charts.Day], span: Callable[[float], str]) -> list[Chart]:
    leads = [day.lead_s for day in days if day.lead_s is not None]
    cost, merges = sum(day.cost_usd or 0 for day in days), sum(day.merges for day in days)
    usual_lead = span(median(leads)) if leads else None
    spent = dollars(cost) if cost or all(day.cost_usd is not None for day in days) else None
    lead_points = [(day.date, day.lead_s if day.merges else 0) for day in days]
    return [
        Chart(
            Phrase("board.chart.merges"),
            f"{merges:,}",
            Phrase("board.chart.in_all"),
            [(day.date, day.merges) for day in days],
            "{:.0f}".format,
        ),
        Chart(Phrase("board.chart.lead_time"), usual_lead, Phrase("board.chart.median_day"), lead_points, span),
        Chart(
            Phrase("board.cost"),
            spent,
            Phrase("board.chart.in_all"),
            [(day.date, day.cost_usd) for day in days],
            dollars,
        ),
    ]


def agents(request: Request, picture: BoardState) -> Response:
    army = picture.army
    running = [view for view in picture.views.values() if (run := view.task.record.run) and not run.handle]
    said = army.ledger.events(Posted, last=ROWS)[::-1]
    return page(request, picture, "agents", running=running, members=team.members(army), said=said)


def results(request: Request, picture: BoardState) -> Response:
    words = request.query_params.get("q", "").split()
    matches = search(picture.army, " ".join(words), limit=ROWS + 1) if words else []
    return page(request, picture, "search", words=words, matches=matches[:ROWS], more=len(matches) > ROWS)


def ref_in(army: Army, text: str) -> Ref:
    if not (named := re.fullmatch(r"(.+)#([0-9]{1,9})", text)):
        raise ArmyError("board.unknown_issue", text=text)
    return army.ref(named[1], int(named[2]))
