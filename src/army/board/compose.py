"""The form for a new task or plan, and for editing a draft."""

import re
from dataclasses import replace
from itertools import islice
from secrets import token_hex

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from army.board.actions import form_of, settled, text_in
from army.board.cache import look
from army.board.pages import ref_in
from army.board.render import page
from army.board.state import BoardState
from army.board.task_pages import ref_of
from army.core.errors import ArmyError
from army.core.record import digest
from army.pipeline import people, status
from army.pipeline.army import Army
from army.pipeline.people import Proposal
from army.reports.search import search

SUGGESTIONS = 6


def new_form(request: Request, board: BoardState) -> Response:
    named = request.query_params.get("parent")
    parent = ref_in(board.army, named) if named else None
    return page(request, board, "compose", view=None, parent=parent, once=token_hex(8))


def edit_form(request: Request, board: BoardState) -> Response:
    view = look(board.army, ref_of(request, board.army))
    return page(request, board, "compose", view=view, parent=None, once=digest(view.task.approvable_text))


def suggest(request: Request, board: BoardState) -> Response:
    if text := request.query_params.get("q", "").strip():
        found = {each.ref: each.title for each in search(board.army, text, only="task", limit=SUGGESTIONS)}
    else:
        found = {view.ref: view.task.issue.title for view in islice(board.views.values(), SUGGESTIONS)}
    return page(request, board, "suggestions", found=found)


def create(request: Request, board: BoardState) -> Response:
    """Open the task and its subtasks. The form's `once` is their key, so sending it again opens nothing twice."""
    army, form, by = board.army, form_of(request), request.app.state.operator
    subtasks, key = _subtasks(form), form.get("once") or token_hex(8)
    if not re.fullmatch(r"\w{1,40}", key, re.ASCII):
        raise ArmyError("board.bad_form")
    parent = ref_in(army, form["parent"]) if form.get("parent") else None
    labels = (form["priority"],) if form.get("priority") in ("P0", "P1", "P2", "P3") else ()
    project = parent.project if parent else form.get("project", "")
    proposal = replace(_proposal(army, form), parent=parent, labels=labels, draft="draft" in form or bool(subtasks))
    ref = people.create(army, project, proposal, by, key=key)
    made = {0: ref}
    for number, (subtask, after) in enumerate(subtasks, 1):
        subtask = replace(subtask, parent=ref, labels=labels, after=tuple(made[earlier] for earlier in after))
        made[number] = people.create(army, project, subtask, by, key=f"{key}-{number}")
    if subtasks and "draft" not in form and status.look_at(army, ref).step.approval:
        people.offer(army, ref, by)
    return settled(request, board, parent or ref, go=True)


def edit(request: Request, board: BoardState) -> Response:
    army, form = board.army, form_of(request)
    ref = ref_of(request, army)
    if form.get("once") != digest(status.look_at(army, ref, keep=True).task.approvable_text):
        raise ArmyError("board.edited_meanwhile", ref=ref)
    people.edit(army, ref, _proposal(army, form), request.app.state.operator)
    return settled(request, board, ref)


def _proposal(army: Army, form: QueryParams) -> Proposal:
    after = tuple(dict.fromkeys(ref_in(army, named) for named in form.getlist("after")))
    title, criteria = form.get("title", "").strip(), _lines(form.get("criteria", ""))
    return Proposal(title=title, body=text_in(form, "body"), criteria=criteria, after=after)


def _subtasks(form: QueryParams) -> list[tuple[Proposal, list[int]]]:
    """Each with the numbers of those that it comes after. All are checked before the first issue is opened."""
    rows = zip(*(form.getlist(f"subtask_{field}") for field in ("title", "criteria", "after")), strict=False)
    subtasks = []
    for number, (title, criteria, after) in enumerate(rows, 1):
        if not title.strip():
            raise ArmyError("board.no_title", number=number)
        earlier = re.findall(r"[^\s,，、#]+", after)
        if wrong := [each for each in earlier if each not in map(str, range(1, number))]:
            raise ArmyError("board.bad_order", number=number, earlier=wrong[0])
        subtasks.append((Proposal(title=title.strip(), criteria=_lines(criteria)), sorted({*map(int, earlier)})))
    return subtasks


def _lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.splitlines() if line.strip())
