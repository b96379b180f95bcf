"""What waits for a person, and how much waits behind it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from army.attached import messages
from army.catalogue import Phrase
from army.core.events import APPROVALS, Held
from army.core.forge_types import Ref
from army.core.offers import Need as Kind, needs_person
from army.core.team import HUMAN, Posted
from army.core.view import View
from army.pipeline.army import Army
from army.wording.history import waiting_since


@dataclass(frozen=True, kw_only=True)
class Need:
    kind: Kind | Literal["hold"]
    text: str
    since: float
    priority: int = 2
    holds_up: int = 0
    view: View | None = None
    """Its task. For a hold, one of those that it keeps waiting, whose retry lifts it."""
    hold: Held | None = None
    question: Posted | None = None
    """An attached agent's."""

    @property
    def is_approval(self) -> bool:
        return self.kind in APPROVALS

    @property
    def held_up(self) -> str:
        """What its hold stops."""
        assert self.hold
        project, runtime, node = self.hold.outage.project, self.hold.runtime, self.hold.node
        if node and (what := project or runtime):
            return Phrase("board.held_up_on_machine", what=what, name=node)
        if node:
            return Phrase("board.machine_held_up", name=node)
        if project:
            return Phrase("board.project_held_up", project=project)
        return Phrase("board.runtime_held_up", runtime=runtime) if runtime else Phrase("board.all_held_up")


ORDERS: dict[str, Callable[[Need], tuple[float, ...]]] = {
    "priority": lambda need: (need.priority, need.since),
    "wait": lambda need: (need.since,),
    "blocking": lambda need: (-need.holds_up, need.priority, need.since),
}


def need_of(view: View) -> Need | None:
    kind = needs_person(view)
    return kind and Need(
        kind=kind, text=view.step.why, since=waiting_since(view.task), priority=view.task.priority, view=view
    )


def in_order(needs: Iterable[Need], order: str) -> list[Need]:
    """Approvals come first in every order, so that no number of blocked tasks can push one off the page."""
    return sorted(needs, key=lambda need: (not need.is_approval, ORDERS[order](need)))


def needs_of(
    army: Army, views: Mapping[Ref, View], own: Mapping[Ref, Need | None], holds: Iterable[Held]
) -> list[Need]:
    """All that waits for a person: what each task does by `own`, the holds, and attached agents' questions."""
    behind = _waiting_behind(views)
    needs = [
        replace(need, holds_up=_count(ref, behind)) if ref in behind else need for ref in views if (need := own[ref])
    ]
    for hold in holds:
        kept = [view for view in views.values() if view.step.hold and view.step.hold.outage == hold.outage]
        first, since = next(iter(kept), None), hold.began or hold.at
        needs.append(
            Need(kind="hold", text=hold.reason, since=since, priority=0, holds_up=len(kept), view=first, hold=hold)
        )
    for asked in messages.open_questions(army, HUMAN):
        if not asked.ref or asked.ref in views:
            about = views[asked.ref] if asked.ref else None
            rank = about.task.priority if about else 2
            needs.append(
                Need(kind="answer", text=asked.text, since=asked.at, priority=rank, view=about, question=asked)
            )
    return needs


def _waiting_behind(views: Mapping[Ref, View]) -> dict[Ref, list[Ref]]:
    behind: dict[Ref, list[Ref]] = defaultdict(list)
    for ref, view in views.items():
        for dependency in view.task.dependencies:
            behind[dependency].append(ref)
        if parent := view.task.parent:
            if view.step.state == "draft" or parent.held:
                behind[parent.ref].append(ref)
            else:
                behind[ref].append(parent.ref)
    return behind


def _count(start: Ref, behind: Mapping[Ref, list[Ref]]) -> int:
    reached, edge = {start}, [start]
    while edge:
        new = set(behind.get(edge.pop(), ())) - reached
        reached |= new
        edge += new
    return len(reached) - 1
