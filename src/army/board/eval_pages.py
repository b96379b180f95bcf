"""The pages about evals: all of a project's, and one task of one."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from army.board.paging import number_in, page_of
from army.board.render import page
from army.board.state import BoardState
from army.board.task_pages import LOG_LINES
from army.core.errors import ArmyError
from army.evals import store, wording
from army.evals.score import Score
from army.evals.store import Eval
from army.reports.logs import log_lines

MOST_DIFF_LINES = 2000


@dataclass(frozen=True)
class Scored:
    eval: Eval
    score: Score

    @property
    def link(self) -> str:
        return f"/evals/{quote(self.eval.project, safe='')}/{self.eval.number}"


def evals(request: Request, board: BoardState) -> Response:
    """The plot and the list, and below them one eval's tasks, beside another's if that is asked for."""
    army, query = board.army, request.query_params
    projects = [name for name in army.config.projects if any(store.evals_root(army.home, name).glob("*/plan.json"))]
    project = query["project"] if query.get("project") in projects else next(iter(projects), None)
    found = store.load_all(army.home, project) if project else []
    scored = {each.number: Scored(each, Score.of(each.results.values())) for each in found}
    chosen = scored.get(number_in(query.get("eval", ""), 0)) or next(reversed(scored.values()), None)
    beside = scored.get(number_in(query.get("beside", ""), chosen.eval.plan.like or 0)) if chosen else None
    shown = [each for each in (beside if beside is not chosen else None, chosen) if each]
    return page(
        request,
        board,
        "evals",
        wording=wording,
        projects=projects,
        project=project,
        scored=list(scored.values()),
        shown=shown,
        tasks=list({task.commit: task for each in shown for task in each.eval.tasks}.values()),
    )


def eval_task(request: Request, board: BoardState) -> Response:
    army, asked = board.army, request.path_params
    evaluation = store.load(army.home, army.config.project(asked["project"]).name, asked["number"])
    task = evaluation.task(asked["commit"])
    files = evaluation.files(task)
    logs = {path.name: path for path in sorted(files.transcripts.glob("[0-9]*"), key=lambda path: path.stat().st_mtime)}
    if (name := request.query_params.get("log")) and name not in logs:
        raise ArmyError("board.unknown_log", ref=task.commit[:7])
    return page(
        request,
        board,
        "eval_task",
        wording=wording,
        evaluation=evaluation,
        past=task,
        result=evaluation.results.get(task.commit),
        diffs={"own": _lines(files.own_diff), "real": _lines(files.real_diff)},
        most=MOST_DIFF_LINES,
        logs=list(logs),
        log=page_of(log_lines(logs[name]), request.query_params.get("page", ""), LOG_LINES) if name else None,
    )


def _lines(diff: Path) -> list[str]:
    return diff.read_text(encoding="utf-8").splitlines() if diff.exists() else []
