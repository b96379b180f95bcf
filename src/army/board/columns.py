"""The board's columns: by state, and inside each by plan."""

from dataclasses import dataclass

from army.board.cache import look
from army.board.state import BoardState, assignee
from army.core.forge_types import Ref
from army.core.steps import State
from army.core.view import View
from army.pipeline import status

CARDS = 20
"""In each column, until a person asks for more."""
ENDED = 15


@dataclass(frozen=True)
class Column:
    state: State
    count: int
    groups: dict[tuple[Ref, str] | None, list[View]]
    """By plan and its title; the tasks without one come first."""


def columns(board: BoardState, *, project: str, who: str, parent: Ref | None, most: int) -> list[Column]:
    army = board.army
    by_state = {state: [] if parent else [*views] for state, views in board.by_state.items()}
    if parent:
        family = (ref for ref in [parent, *army.ledger.children(parent)] if ref.project in army.config.projects)
        others = [board.views.get(ref) or look(army, ref) for ref in family]
    else:
        others = [view for view in status.ended(army, last=ENDED) if view.ref not in board.views]
    for view in others:
        by_state[view.step.state].append(view)
    for views in by_state.values() if project or who else ():
        views[:] = [view for view in views if project in ("", view.task.ref.project) and who in ("", assignee(view))]
    return [Column(state, len(cards), _by_plan(cards[:most])) for state, cards in by_state.items()]


def _by_plan(views: list[View]) -> dict[tuple[Ref, str] | None, list[View]]:
    groups: dict[tuple[Ref, str] | None, list[View]] = {None: []}
    for view in views:
        plan = view.task.parent
        groups.setdefault((plan.ref, plan.title) if plan else None, []).append(view)
    return groups
