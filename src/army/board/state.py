"""How things stand at one moment, as the pages need it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from secrets import token_hex
from typing import get_args

from army.board import inbox
from army.board.inbox import Need
from army.core.cluster import Cluster
from army.core.errors import ArmyError
from army.core.events import Held
from army.core.forge_types import Ref
from army.core.steps import Job, State
from army.core.view import View
from army.pipeline.army import Army
from army.pipeline.status import MachineStatus
from army.reports.cost import Spend

_JOBS = get_args(Job)


@dataclass(frozen=True)
class BoardState:
    """How things stand. Its `stamp` changes whenever a page might."""

    army: Army
    stamp: str = field(default_factory=lambda: token_hex(6))
    views: dict[Ref, View] = field(default_factory=dict)
    """Most urgent first."""
    holds: tuple[Held, ...] = ()
    cluster: Cluster | None = None
    machines: Sequence[MachineStatus] = ()
    paused: str | None = None
    problems: tuple[ArmyError, ...] = ()
    chat_faults: Sequence[str] = ()
    unread: int = 0
    has_dispatcher: bool = True
    running: tuple[View, ...] = ()
    """Those that may have a run or a check under way."""
    recent: tuple[Spend, Spend] | None = None
    """Today's and yesterday's, once they have been counted."""
    own_needs: dict[Ref, Need | None] = field(default_factory=dict)
    _sorted: dict[str, list[Need]] = field(default_factory=dict)

    # What follows goes through every open task, so it is worked out once for all the pages that show this state.

    @cached_property
    def needs(self) -> list[Need]:
        return inbox.needs_of(self.army, self.views, self.own_needs, self.holds)

    def needs_by(self, order: str) -> list[Need]:
        if order not in self._sorted:
            self._sorted[order] = inbox.in_order(self.needs, order)
        return self._sorted[order]

    @cached_property
    def holds_on_all(self) -> list[Need]:
        return [need for need in self.needs if need.hold and not (need.hold.outage.project or need.hold.node)]

    @cached_property
    def without_machine(self) -> Counter[str]:
        """How many tasks have no machine, for each reason."""
        return Counter(view.step.why for view in self.views.values() if view.step.obstacle == "machine")

    @cached_property
    def nodes(self) -> dict[str, str]:
        """By a task's name, the machine that runs its job."""
        return {job.partition(" ")[0]: machine.node.name for machine in self.machines for job in machine.jobs}

    @cached_property
    def upcoming(self) -> list[View]:
        """Those whose next step is a job that nothing prevents, most urgent first."""
        return [view for view in self.views.values() if view.step.do in _JOBS and not view.task.reserved]

    @cached_property
    def by_state(self) -> dict[State, list[View]]:
        found: dict[State, list[View]] = {state: [] for state in get_args(State)}
        for view in self.views.values():
            found[view.step.state].append(view)
        return found

    @cached_property
    def plans(self) -> dict[Ref, str]:
        return {ref: view.task.issue.title for ref, view in self.views.items() if view.task.is_plan}

    @cached_property
    def assignees(self) -> set[str | None]:
        return set(map(assignee, self.views.values()))


def assignee(view: View) -> str | None:
    """The attached agent that has it, or else who acts next."""
    run = view.task.record.run
    return f"@{run.handle}" if run and run.handle and view.step.who == run.role else view.step.who
