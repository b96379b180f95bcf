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


def ask(request: Request, picture: BoardState) -> Response:
    view = look(picture.army, ref_of(request, picture.army))
    if not (offer := offer_of(view, request.path_params["verb"])):
        raise ArmyError("board.not_due", ref=view.ref, state=Phrase(f"term.state.{view.step.state}"), why=view.step.why)
    current = next((each for each in reversed(rounds(view.task)) if each.sha == view.sha), None)
    return page(request, picture, "decide", view=view, offer=offer, round=current)


def decide(request: Request, picture: BoardState) -> Response:
    army, form = picture.army, form_of(request)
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
    return settled(request, picture, ref)


def _line_comments(form: QueryParams) -> list[LineComment]:
    try:
        return _COMMENTS.validate_json(form.get("comments") or "[]")
    except ValidationError:
        raise ArmyError("board.bad_form") from None


def settled(request: Request, picture: BoardState, ref: Ref, *, go: bool = False) -> Response:
    """The decision stands by now. If the steps after it fail, the form must not invite sending it again."""
    chosen = language_of(request, picture)
    try:
        step = people.run_quick_steps(picture.army, ref).step
        said = f"{ref} · {state_name(chosen, step.state)} · {sentence(chosen, step.why)}"
    except ArmyError as error:
        said = say(chosen, Phrase("board.recorded", why=error.message))
    return JSONResponse({"said": said, "go": link(ref) if go else None})


def ask_for_reply(request: Request, picture: BoardState) -> Response:
    number = number_in(request.path_params["id"], 0)
    if not (asked := next((each for each in picture.army.ledger.events(Posted) if each.id == number), None)):
        raise ArmyError("board.unknown_message", number=number)
    return page(request, picture, "answer", asked=asked)


def reply(request: Request, picture: BoardState) -> Response:
    text, number = text_in(form_of(request), "text"), number_in(request.path_params["id"], 0)
    messages.post(picture.army, request.app.state.operator, text, person=True, reply_to=number)
    return JSONResponse({})


def freeze(request: Request, picture: BoardState) -> Response:
    frozen = request.url.path.endswith("/freeze")
    team.freeze(picture.army, request.path_params["handle"], request.app.state.operator, frozen=frozen)
    return JSONResponse({})


def pause(request: Request, picture: BoardState) -> Response:
    set_paused(True)
    return JSONResponse({})


def resume(request: Request, picture: BoardState) -> Response:
    set_paused(False)
    return JSONResponse({})
