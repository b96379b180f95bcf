"""How tasks hang together: their branches, which belong to a plan, when one starts afresh, and dependency cycles."""

from collections.abc import Callable, Collection, Iterable

from army.core.events import Part
from army.core.forge_types import BRANCH_PREFIX, ELIGIBLE, Ref, Snapshot
from army.core.record import Record
from army.core.task import Task


def branch_of(task: Task) -> str:
    return _plan_branch(task.ref) if task.is_plan else f"{BRANCH_PREFIX}issue-{task.ref.issue}"


def target_of(task: Task, base: str) -> str:
    """A subtask lands on its plan's branch, if that is in its own project."""
    plan = task.parent.ref if task.parent else None
    return _plan_branch(plan) if plan and plan.project == task.ref.project else base


def is_reopened(record: Record, snapshot: Snapshot) -> bool:
    """Whether the issue was seen open and labelled after its task had ended."""
    ended, issue = record.ended, snapshot.issue
    # Offsets alone would mislead once a person has shortened the ledger.
    is_later = ended and snapshot.ledger_size > ended.seq and snapshot.taken_at > ended.at
    return bool(is_later) and issue.progress == "open" and ELIGIBLE in issue.labels


def covers(plan: Record, seq: int) -> bool:
    """Whether this cycle of a plan had begun when the line at `seq` was written."""
    return not plan.events or plan.events[0].seq < seq


def approved_part(plan: Record, ref: Ref) -> Part | None:
    """The text of a subtask, or of the plan itself, in the plan's latest approval."""
    scope = plan.plan_approval.scope if plan.plan_approval else ()
    return next((part for part in scope if part.ref == ref), None)


def is_replaced(plan: Record, ref: Ref, child: Record) -> bool:
    """The PM's proposal replaces the drafts that were there before it, but nothing that a person approved."""
    return bool(plan.proposal and child.scope and child.scope.seq < plan.proposal.seq and not approved_part(plan, ref))


def find_path(starts: Iterable[Ref], ends: Collection[Ref | None], waits_for: Callable[[Ref], list[Ref]]) -> list[Ref]:
    """A chain from one of `starts` to one of `ends`, along what each task waits for. Empty if there is none."""
    came_from: dict[Ref, Ref | None] = dict.fromkeys(starts)
    queue = list(came_from)
    for ref in queue:
        if ref in ends:
            path = [ref]
            while before := came_from[path[0]]:
                path.insert(0, before)
            return path
        new = [each for each in dict.fromkeys(waits_for(ref)) if each not in came_from]
        came_from |= dict.fromkeys(new, ref)
        queue += new
    return []


def _plan_branch(plan: Ref) -> str:
    return f"{BRANCH_PREFIX}plan-{plan.issue}"
