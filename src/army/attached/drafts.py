"""What an attached planner may do to tasks. Whatever it writes is a draft until a person approves it."""

from dataclasses import replace
from itertools import count
from typing import Any

from army.attached import messages, team
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.record import digest
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.people import Proposal
from army.pipeline.status import observe


def create(army: Army, handle: str, project: str, proposal: Proposal, *, reserve: bool = False) -> Ref:
    """A repeat gives the same draft for as long as that is open, so a call that timed out can be sent again."""
    agent, proposal = team.writer(army, handle, "pm"), replace(proposal, draft=True, labels=()).inert(army, project)
    if proposal.parent:
        team.require_task(army, proposal.parent)
    for generation in count():
        key = digest(agent.handle, project, proposal, generation)[:16]
        ref = people.create(army, project, proposal, agent.handle, key=key)
        if not (record := army.ledger.record(ref)).ended:
            break
    if reserve and not record.reserved:
        people.reserve(army, ref, agent.handle)
    return ref


def update(army: Army, handle: str, ref: Ref, **changes: Any) -> None:
    """`changes` are fields of a `Proposal`; what is None stays as it is."""
    agent = team.writer(army, handle, "pm")
    if not (given := {name: value for name, value in changes.items() if value is not None}):
        raise ArmyError("attached.no_change")
    part = observe(army, ref).approvable_text
    old = Proposal(title=part.title, body=part.body, after=part.after, criteria=part.criteria)
    new = replace(old, **given).inert(army, ref.project)
    # Only the agent's own words are made inert. A person's title or body stays as they wrote it.
    people.edit(army, ref, replace(old, **{name: getattr(new, name) for name in given}), agent.handle)


def offer(army: Army, handle: str, ref: Ref) -> None:
    people.offer(army, ref, team.writer(army, handle, "pm").handle)


def complete(army: Army, handle: str, ref: Ref, summary: str) -> None:
    """Put the planner's account into the plan's thread. The plan's checks, audit and approval are still to come."""
    agent, plan = team.writer(army, handle, "pm"), observe(army, ref)
    if not plan.is_plan:
        raise ArmyError("attached.not_a_plan", ref=ref)
    if not plan.record.plan_approval:
        raise ArmyError("attached.not_approved", ref=ref)
    if unfinished := [str(child.part.ref) for child in plan.children if child.progress == "open"]:
        raise ArmyError("attached.plan_unfinished", ref=ref, subtasks=", ".join(unfinished))
    if not any((each.sender, each.text) == (agent.handle, summary.strip()) for each in messages.thread(army, ref)):
        messages.post(army, agent.handle, summary, person=False, task=ref)
