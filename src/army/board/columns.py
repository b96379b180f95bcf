"""The board's columns: by state, and inside each by plan."""

from dataclasses import dataclass
from typing import get_args

from army.board.cache import BoardState, look
from army.core.forge_types import Ref
from army.core.steps import State
from army.core.view import View
from army.pipeline import status

CARDS = 30
"""In each column, until a person asks for more."""
ENDED = 15


@dataclass(frozen=True)
class Column:
    state: State
    count: int
    groups: dict[tuple[Ref, str] | None, list[View]]
    """By plan and its title; the tasks without one come first."""


def assignee(view: View) -> str | None:
    """The attached agent that has it, or else who acts next."""
    run = view.task.record.run
    return f"@{run.handle}" if run and run.handle and view.step.who == run.role else view.step.who


def columns(picture: BoardState, *, project: str, who: str, parent: Ref | None, most: int) -> list[Column]:
    army = picture.army
    if parent:
        family = (ref for ref in [parent, *army.ledger.children(parent)] if ref.project in army.config.projects)
        views = [picture.views.get(ref) or look(army, ref) for ref in family]
    else:
        ended = (view for view in status.ended(army, last=ENDED) if view.ref not in picture.views)
        views = [*picture.views.values(), *ended]
    by_state: dict[State, list[View]] = {state: [] for state in get_args(State)}
    for view in views:
        if project in ("", view.ref.project) and who in ("", assignee(view)):
            by_state[view.step.state].append(view)
    return [Column(state, len(cards), _by_plan(cards[:most])) for state, cards in by_state.items()]


def _by_plan(views: list[View]) -> dict[tuple[Ref, str] | None, list[View]]:
    groups: dict[tuple[Ref, str] | None, list[View]] = {None: []}
    for view in views:
        plan = view.task.parent
        groups.setdefault((plan.ref, plan.title) if plan else None, []).append(view)
    return groups
