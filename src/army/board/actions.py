"""What a person does: a dialog asks, and its form calls the functions that the commands call."""

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from army.attached import messages, team
from army.board.cache import look
from army.board.paging import number_in
from army.board.render import language_of, link, page, state_name
from army.board.rounds import rounds
from army.board.state import BoardState
from army.board.task_pages import ref_of
from army.catalogue import Phrase, say, sentence
from army.core.errors import ArmyError, ConfigError
from army.core.forge_types import Ref
from army.core.line_comments import LineComment
from army.core.offers import offer_of
from army.core.team import Posted
from army.pipeline import people
from army.switch import set_paused

_COMMENTS = TypeAdapter(list[LineComment])


def form_of(request: Request) -> QueryParams:
    return QueryParams(request.state.body.decode(errors="replace"))


def text_in(form: QueryParams, name: str) -> str:
    return form.get(name, "").replace("\r\n", "\n")


def ask(request: Request, board: BoardState) -> Response:
    view = look(board.army, ref_of(request, board.army))
    if not (offer := offer_of(view, request.path_params["verb"])):
        raise ArmyError("board.not_due", ref=view.ref, state=Phrase(f"term.state.{view.step.state}"), why=view.step.why)
    current = next((each for each in reversed(rounds(view.task)) if each.sha == view.sha), None)
    return page(request, board, "decide", view=view, offer=offer, round=current)


def decide(request: Request, board: BoardState) -> Response:
    army, form = board.army, form_of(request)
    ref, by = ref_of(request, army), request.app.state.operator
    sha, text = form.get("sha", ""), text_in(form, "text")
    match request.path_params["verb"]:
        case "approve":
            people.approve(army, ref, by, sha, kind=form.get("kind"))
        case "overrule":
            people.approve(army, ref, by, sha, override=text)
        case "reject":
            comments = _line_comments(form)
            people.reject(army, ref, by, text, subject=sha, comments=comments, remember="remember" in form)
        case "retry":
            people.retry(army, ref, by, text)
        case "comment":
            messages.comment(army, ref, by, text)
        case "hold":
            people.hold(army, ref)
        case "cancel":
            people.cancel(army, ref, by)
        case _:
            raise ConfigError("board.unknown_action")
    return settled(request, board, ref)


def _line_comments(form: QueryParams) -> list[LineComment]:
    try:
        return _COMMENTS.validate_json(form.get("comments") or "[]")
    except ValidationError:
        raise ArmyError("board.bad_form") from None


def settled(request: Request, board: BoardState, ref: Ref, *, go: bool = False) -> Response:
    """Take the steps that follow a decision. It stands even if they fail, so the form must not be sent again."""
    language = language_of(request, board)
    try:
        step = people.run_quick_steps(board.army, ref).step
        said = f"{ref} · {state_name(language, step.state)} · {sentence(language, step.why)}"
    except ArmyError as error:
        said = say(language, Phrase("board.recorded", why=error.message))
    return JSONResponse({"said": said, "go": link(ref) if go else None})


def ask_for_reply(request: Request, board: BoardState) -> Response:
    number = number_in(request.path_params["id"], 0)
    if not (asked := next((each for each in board.army.ledger.events(Posted) if each.id == number), None)):
        raise ArmyError("board.unknown_message", number=number)
    return page(request, board, "answer", asked=asked)


def reply(request: Request, board: BoardState) -> Response:
    text, number = text_in(form_of(request), "text"), number_in(request.path_params["id"], 0)
    messages.post(board.army, request.app.state.operator, text, person=True, reply_to=number)
    return JSONResponse({})


def freeze(request: Request, board: BoardState) -> Response:
    frozen = request.url.path.endswith("/freeze")
    team.freeze(board.army, request.path_params["handle"], request.app.state.operator, frozen=frozen)
    return JSONResponse({})


def pause(request: Request, board: BoardState) -> Response:
    set_paused(True)
    return JSONResponse({})


def resume(request: Request, board: BoardState) -> Response:
    set_paused(False)
    return JSONResponse({})
