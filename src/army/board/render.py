"""From values to HTML. Whatever a template prints is escaped, and has its secrets masked."""

import os
import re
import time
from functools import cache, partial
from pathlib import Path
from typing import get_args
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse

from army.agents.connect import is_api_equivalent
from army.board import moves
from army.board.state import BoardState, assignee
from army.catalogue import Language, Phrase, say, sentence
from army.core.forge_types import Ref
from army.core.offers import offers
from army.core.steps import State, Who
from army.core.view import View
from army.reports.charts import bar_chart
from army.reports.cost import dollars
from army.text.escape import for_terminal
from army.text.secrets import SHORTEST
from army.timezone import local_time
from army.wording import proof
from army.wording.amounts import lasting
from army.wording.authors import authors
from army.wording.history import narrate

# Structure only. Links, images, HTML and emphasis stay as typed, so an approver sees all that an agent does.
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(["list", "fence", "code", "blockquote", "backticks", "newline"])
_ACTORS = (*get_args(Who), "chat", "briefing", "report", "eval")
"""Any other name is a handle, or from the original scripts' ledger."""


def page(request: Request, board: BoardState, template: str, status: int = 200, **values: object) -> HTMLResponse:
    def here(**changes: object) -> str:
        """This page's address with some of its query changed."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value}
        return quote(request.url.path) + (f"?{urlencode(query)}" if query else "")

    theme = request.cookies.get("army_theme")
    shared = {"board": board, "army": board.army, "query": request.query_params, "here": here}
    shared["found_at"] = found_at(request)
    found = _environment(language_of(request, board)).get_template(f"{template}.html")
    return HTMLResponse(found.render(shared | values, theme=theme if theme in ("light", "dark") else "system"), status)


def language_of(request: Request, board: BoardState) -> Language:
    language = request.cookies.get("army_language", board.army.settings.language)
    return "zh" if language == "zh" else "en"


def found_at(request: Request) -> float | None:
    """The time of the message or event that a search has led to."""
    given = request.query_params.get("at", "")
    return float(given) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", given) else None


def link(ref: Ref) -> str:
    return f"/tasks/{quote(ref.project, safe='')}/{ref.issue}"


def takes_comments(view: View) -> bool:
    """Whether there is a commit to reject. During a pause nothing is offered, but comments can be collected."""
    return view.step.approval in ("push", "merge") or any(
        (each.verb, each.kind) == ("reject", "merge") for each in offers(view)
    )


def state_name(language: Language, state: State) -> str:
    return sentence(language, Phrase(f"term.state.{state}")).replace("-", " ")


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "language": language,
        "_": lambda key, **values: say(language, Phrase(key, **values)),
        "authors": authors,
        "findings": partial(proof.findings, language=language),
        "evidence": proof,
        "bar_chart": bar_chart,
        "offers": offers,
        "is_api_equivalent": is_api_equivalent,
        "is_file": os.path.isfile,
        "takes_comments": takes_comments,
        "keys": moves.KEYS,
        "assignee": assignee,
    }
    environment.filters |= {
        "sentence": partial(sentence, language),
        "say": partial(say, language),
        "state": partial(state_name, language),
        "who": lambda name: say(language, Phrase(f"board.who.{name}")) if name in _ACTORS else name,
        "label": lambda offer: say(language, moves.label(offer)),
        "told": narrate,
        "prose": lambda text: Markup(_MARKDOWN.render(for_terminal(text))),
        "ticked": lambda text: _wrapped(text, "`([^`\n]+)`", "code"),
        "marked": lambda text, words: _wrapped(text, f"({'|'.join(map(re.escape, filter(None, words)))})", "mark"),
        "link": link,
        "span": lambda seconds: say(language, lasting(seconds)),
        "age": lambda at: say(language, lasting(time.time() - at)),
        "clock": lambda at, form="%Y-%m-%d %H:%M:%S": local_time(at).strftime(form),
        "usd": lambda amount: say(language, dollars(amount)),
    }
    return environment


def _printable(value: object) -> object:
    """A text with its secrets masked. Markup has been through this already, and a short text can hold none."""
    is_harmless = type(value) is not str or (len(value) < SHORTEST and value.isprintable())
    return value if is_harmless else for_terminal(str(value))


def _wrapped(text: str, pattern: str, tag: str) -> Markup:
    parts = re.split(pattern, for_terminal(text), flags=re.IGNORECASE)
    element = Markup("<{0}>{1}</{0}>")
    return Markup().join(element.format(tag, part) if at % 2 else escape(part) for at, part in enumerate(parts))
