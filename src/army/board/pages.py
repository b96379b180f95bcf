"""The pages about all tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import Response

from army.attached import team
from army.board import columns, figures, inbox, running
from army.board.paging import number_in, page_of
from army.board.render import found_at, language_of, link, page
from army.board.state import BoardState
from army.catalogue import Phrase, say
from army.core.errors import ArmyError
from army.core.events import Approved, Checked, Ended, Event, Rejected, Retried, Reviewed
from army.core.forge_types import Ref
from army.core.team import Posted
from army.ledger.lines import time_of, to_event
from army.pipeline.army import Army
from army.reports import charts, runs
from army.reports.cost import Spend, account, dollars
from army.reports.search import Match, search
from army.timezone import day_begins, local_date
from army.wording.amounts import lasting
from army.wording.history import narrate

ROWS = 50
NEEDS = 25
PERIODS = (7, 30, 90)


@dataclass(frozen=True)
class Happening:
    at: float
    offset: int
    ref: Ref | None
    what: Event | runs.Run | runs.Hit
    note: str
    """What a line without an event says of itself."""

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
    points: Sequence[tuple[date, float | None]]
    show: Callable[[float], str]


def needs_me(request: Request, board: BoardState) -> Response:
    order = asked if (asked := request.query_params.get("sort", "")) in inbox.ORDERS else "priority"
    listed = page_of(board.needs_by(order), request.query_params.get("page", ""), NEEDS)
    is_new = not board.views and not board.army.ledger.ended_tasks(last=1)
    return page(request, board, "needs", order=order, listed=listed, is_new=is_new, running=running.now(board))


def kanban(request: Request, board: BoardState) -> Response:
    query = request.query_params
    parent = ref_in(board.army, query["parent"]) if query.get("parent") else None
    most = number_in(query.get("most", ""), columns.CARDS)
    project, who = query.get("project", ""), query.get("assignee", "")
    shown = columns.columns(board, project=project, who=who, parent=parent, most=most)
    plans = {**({parent: ""} if parent else {}), **board.plans}
    assignees = sorted({*filter(None, (who, *board.assignees))})
    return page(request, board, "board", columns=shown, plans=plans, assignees=assignees, most=most)


def activity(request: Request, board: BoardState) -> Response:
    ledger = board.army.ledger
    before = min(number_in(request.query_params.get("before", ""), ledger.size()), ledger.size())
    if at := found_at(request):
        before = next((offset + 1 for offset, line in ledger.lines(since=at) if time_of(line) == at), before)
    found: list[Happening] = []
    reach, start = 2**16, before
    while len(found) <= 2 * ROWS and start > 0:
        start, reach = max(before - reach, 0), reach * 4
        found = _happenings(board.army, start, before)
    shown = found[: -2 * ROWS - 1 : -1]
    titles = {ref: _title(board, ref) for ref in {each.ref for each in shown} if ref}
    older = shown[-1].offset if len(found) > len(shown) else None
    return page(request, board, "activity", shown=shown, titles=titles, older=older)


def _title(board: BoardState, ref: Ref) -> str:
    if view := board.views.get(ref):
        return view.task.issue.title
    return ended.title if (ended := board.army.ledger.record(ref).ended) else ""


def _happenings(army: Army, start: int, end: int) -> list[Happening]:
    found = []
    for offset, line in army.ledger.lines(offset=start):
        if offset >= end:
            break
        event = to_event(line, offset)
        what = (event if narrate(event) else None) if event else runs.read_entry(line)
        if what:
            found.append(Happening(what.at, offset, what.ref, what, "" if event else runs.note_of(line)))
    return found


def insights(request: Request, board: BoardState) -> Response:
    ledger, today = board.army.ledger, local_date()
    days = asked if (asked := number_in(request.query_params.get("days", ""), 0)) in PERIODS else 30
    since = day_begins(today - timedelta(days - 1))
    spent = account(ledger, since=since)
    language = language_of(request, board)
    shown = _charts(charts.by_day(ledger, spent, today, days), spent.total, lambda took: say(language, lasting(took)))
    agents = figures.by_agent(ledger, runs.runs(ledger, since=since), since)
    recent = spent.on(today), spent.on(today - timedelta(1))
    return page(request, board, "insights", periods=PERIODS, days=days, charts=shown, agents=agents, recent=recent)


def _charts(days: list[charts.Day], total: Spend, span: Callable[[float], str]) -> list[Chart]:
    leads = [day.lead_s for day in days if day.spend.merges and day.lead_s is not None]
    merges, costs = [(day.date, day.spend.merges) for day in days], [(day.date, day.spend.cost_usd) for day in days]
    usual_lead, lead_points = span(median(leads)) if leads else None, [(day.date, day.lead_s) for day in days]
    cost, in_all = None if total.cost_usd is None else dollars(total.cost_usd), Phrase("board.chart.in_all")
    return [
        Chart(Phrase("board.chart.merges"), f"{total.merges:,}", in_all, merges, "{:.0f}".format),
        Chart(Phrase("board.chart.lead_time"), usual_lead, Phrase("board.chart.median_day"), lead_points, span),
        Chart(Phrase("board.cost"), cost, in_all, costs, dollars),
    ]


def agents(request: Request, board: BoardState) -> Response:
    army = board.army
    said = army.ledger.events(Posted, last=ROWS)[::-1]
    if (at := found_at(request)) and said and at < said[-1].at:
        said += [each for each in army.ledger.events(Posted, since=at) if each.at == at]
    members = team.members(army)
    return page(request, board, "agents", running=running.now(board), members=members, said=said)


def results(request: Request, board: BoardState) -> Response:
    words = request.query_params.get("q", "").split()
    matches = search(board.army, " ".join(words), limit=ROWS + 1, language=language_of(request, board)) if words else []
    hits = [(match, _address(board.army, match)) for match in matches[:ROWS]]
    return page(request, board, "search", words=words, hits=hits, more=len(matches) > ROWS)


def _address(army: Army, match: Match) -> str:
    """The page that shows a match. `at` picks the message or event there, and `find` the words in it."""
    if match.ref and match.log:
        path = f"{link(match.ref)}/logs/{quote(match.log)}"
    elif match.ref and (match.kind != "run" or any(each.at == match.at for each in army.ledger.history(match.ref))):
        path = link(match.ref)
    else:
        path = "/agents" if match.kind == "message" else "/activity"
    where = {} if match.log or match.kind == "task" else {"at": match.at}
    return f"{path}?{urlencode({'find': match.found, **where})}#found"


def ref_in(army: Army, text: str) -> Ref:
    if not (named := Ref.parse(text)):
        raise ArmyError("board.unknown_issue", text=text)
    return army.ref(*named)
