"""The board's routes."""

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from army.board import actions, compose, diff_page, eval_pages, live, pages, task_pages
from army.board.cache import TaskCache
from army.board.render import language_of, page
from army.board.state import BoardState
from army.catalogue import say
from army.core.errors import ArmyError

Handler = Callable[[Request, BoardState], Response]
_TASK = "/tasks/{project}/{issue}"


def _nowhere(request: Request, board: BoardState) -> Response:
    raise ArmyError("board.unknown_page")


_ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/", pages.needs_me),
    ("GET", "/board", pages.kanban),
    ("GET", "/activity", pages.activity),
    ("GET", "/insights", pages.insights),
    ("GET", "/agents", pages.agents),
    ("GET", "/evals", eval_pages.evals),
    ("GET", "/evals/{project}/{number:int}/{commit}", eval_pages.eval_task),
    ("GET", "/search", pages.results),
    ("GET", "/new", compose.new_form),
    ("POST", "/new", compose.create),
    ("GET", "/suggestions", compose.suggest),
    ("GET", _TASK, task_pages.task),
    ("GET", _TASK + "/diff/{sha}", diff_page.diff),
    ("GET", _TASK + "/logs/{name}", task_pages.log),
    ("GET", _TASK + "/screenshots/{check:int}/{number:int}/{side}", task_pages.screenshot),
    ("GET", _TASK + "/evidence/{number:int}", task_pages.exhibit),
    ("GET", _TASK + "/edit", compose.edit_form),
    ("POST", _TASK + "/edit", compose.edit),
    ("GET", _TASK + "/{verb}", actions.ask),
    ("POST", _TASK + "/{verb}", actions.decide),
    ("GET", "/messages/{id}/reply", actions.ask_for_reply),
    ("POST", "/messages/{id}/reply", actions.reply),
    ("POST", "/agents/{handle}/freeze", actions.freeze),
    ("POST", "/agents/{handle}/unfreeze", actions.freeze),
    ("POST", "/pause", actions.pause),
    ("POST", "/resume", actions.resume),
    ("GET", "/{anything:path}", _nowhere),
]


def create_app(tasks: TaskCache, operator: str, stopping: Callable[[], bool]) -> Starlette:
    routes: list[BaseRoute] = [
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/events", live.events),
        *(Route(path, _endpoint(tasks, handler), methods=[method]) for method, path, handler in _ROUTES),
    ]
    app = Starlette(routes=routes)
    app.state.tasks, app.state.operator, app.state.stopping = tasks, operator, stopping
    return app


def _endpoint(tasks: TaskCache, handler: Handler) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        board = tasks.now()
        try:
            return handler(request, board)
        except ArmyError as refusal:
            error = refusal
        except OSError as fault:
            error = ArmyError("board.system", fault=fault)
        status = 404 if error.code.startswith("unknown_") else 409
        if request.method == "POST":
            language = language_of(request, board)
            return JSONResponse({name: say(language, text) for name, text in error.as_json().items()}, status)
        return page(request, board, "error", status, error=error)

    return endpoint
