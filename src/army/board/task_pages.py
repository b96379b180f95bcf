"""The pages about one task."""

from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from army.attached import manifests, messages
from army.board import graph, running
from army.board.cache import look, relatives
from army.board.pages import ref_in
from army.board.paging import page_of
from army.board.render import page
from army.board.rounds import rounds
from army.board.state import BoardState
from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Checked, Stopped, Triaged
from army.core.forge_types import Ref
from army.core.team import HUMAN, Posted
from army.core.view import View
from army.pipeline.army import Army
from army.reports.cost import spend_on
from army.reports.logs import LOG_SUFFIXES, log_lines
from army.reports.search import locate

LOG_LINES = 1000
LIVE_LINES = 40


@dataclass(frozen=True)
class Remark:
    """A comment on the forge, a message in the ledger, or what an agent told the person."""

    at: float
    author: str
    text: str
    trusted: bool = True
    question: Posted | None = None
    """Set while it waits for a person's reply."""


def ref_of(request: Request, army: Army) -> Ref:
    return ref_in(army, "{project}#{issue}".format_map(request.path_params))


def task(request: Request, board: BoardState) -> Response:
    army = board.army
    view = look(army, ref_of(request, army))
    history, log = army.ledger.history(view.ref), live_log(army, view)
    family = [view.ref, *(child.part.ref for child in view.task.children)]
    return page(
        request,
        board,
        "task",
        view=view,
        rounds=rounds(view.task),
        spend=spend_on(army.ledger, family),
        job=running.of_task(army, view),
        reported=list(enumerate(manifests.evidence_of(army, view.ref))),
        related=_related(board, view),
        graph=graph.graph(view.task) if view.task.children else None,
        remarks=_remarks(army, view),
        history=history,
        logs=_logs(army, view.ref),
        live=(log.name, log_lines(log, last_bytes=2**18)[-LIVE_LINES:]) if log else None,
    )


def log(request: Request, board: BoardState) -> Response:
    army, name = board.army, request.path_params["name"]
    view = look(army, ref_of(request, army))
    if not (path := _logs(army, view.ref).get(name)):
        raise ArmyError("board.unknown_log", ref=view.ref)
    return _lines_page(request, board, view, name, log_lines(path))


def screenshot(request: Request, board: BoardState) -> Response:
    """Only a file that one of the task's checks has recorded."""
    army, asked = board.army, request.path_params
    ref = ref_of(request, army)
    checks = (each for each in army.ledger.history(ref) if isinstance(each, Checked) and each.seq == asked["check"])
    pages = dict(enumerate(shot for each in checks if each.proof for shot in each.proof.screenshots))
    shot = pages.get(asked["number"])
    path = shot and {"before": shot.before, "after": shot.after}.get(asked["side"])
    if not (path and Path(path).is_file()):
        raise ArmyError("board.unknown_log", ref=ref)
    return FileResponse(path, media_type="image/png")


def exhibit(request: Request, board: BoardState) -> Response:
    army = board.army
    view = look(army, ref_of(request, army))
    reported = dict(enumerate(manifests.evidence_of(army, view.ref))).get(request.path_params["number"])
    # An agent can write to its evidence directory: only what still matches its hash is that evidence.
    if not reported or reported.state != "intact":
        raise ArmyError("board.unknown_evidence")
    if "\0" in (text := reported.path.read_text(encoding="utf-8", errors="replace")):
        raise ArmyError("board.not_text", file=reported.exhibit.file, path=reported.path)
    return _lines_page(request, board, view, reported.exhibit.file, text.splitlines())


def _lines_page(request: Request, board: BoardState, view: View, name: str, lines: list[str]) -> Response:
    sought = request.query_params.get("find", "").split()
    found = next((number for number, line in enumerate(lines) if locate(line, sought)), None) if sought else None
    first = max(len(lines) - 1, 0) if found is None else found  # A failure is usually at the end.
    shown = page_of(lines, request.query_params.get("page", ""), LOG_LINES, showing=first)
    return page(request, board, "log", view=view, name=name, shown=shown, found=found)


def live_log(army: Army, view: View) -> Path | None:
    """What the task's running agent or check is writing."""
    logs = _logs(army, view.ref).values() if view.task.busy else ()
    since = view.task.record.run.at if view.task.record.run else 0
    newest = max(logs, key=lambda path: path.stat().st_mtime, default=None)
    is_over = newest and not view.task.record.run and newest.suffix == ".jsonl"
    return newest if newest and not is_over and newest.stat().st_mtime >= since - 1 else None


def _logs(army: Army, ref: Ref) -> dict[str, Path]:
    return {path.name: path for path in army.home.task_log(*ref).glob("[0-9]*") if path.suffix in LOG_SUFFIXES}


def _related(board: BoardState, view: View) -> dict[Ref, View]:
    """Its plan, subtasks and dependencies, without the issues that army has never worked on."""
    army = board.army
    refs = (ref for ref in relatives(view) if ref.project in army.config.projects)
    return {
        ref: board.views.get(ref) or look(army, ref)
        for ref in refs
        if ref in board.views or army.ledger.record(ref).ended
    }


def _remarks(army: Army, view: View) -> list[Remark]:
    task, waiting = view.task, messages.open_questions(army, HUMAN)
    comments = (*task.issue.comments, *(task.pull.comments if task.pull else ()))
    remarks = [Remark(each.at, each.author, each.body, each.trusted) for each in comments if not each.key]
    for each in messages.thread_besides(army, view.ref, comments):
        remarks.append(Remark(each.at, each.author, each.text, question=each if each in waiting else None))
    for event in task.record.events:
        if isinstance(event, Triaged):
            remarks.append(
                Remark(event.at, f"@{event.by}" if event.by else Phrase("board.who.pm"), event.output.summary)
            )
        elif isinstance(event, Stopped) and event.outcome == "asked":
            author = f"@{event.by}" if event.by else Phrase(f"board.who.{event.role}")
            remarks.append(Remark(event.at, author, event.reason))
    return sorted(remarks, key=lambda remark: remark.at)
