"""The merge queue: each cleared change is tested on top of those ahead of it, side by side, and they land in order.

The line-up only says what is worth testing. What lets a change land is that its tested tree is the one that merging
gives, and that is compared once it is at the front.
"""

from collections.abc import Mapping

from army.core.events import Checked, Merged
from army.core.forge_types import Ref
from army.core.record import Record
from army.core.values import value


@value(kw_only=True)
class Queue:
    """A target's queue, as one task sees it."""

    before: tuple[Ref, ...] = ()
    """The tasks that joined earlier."""
    ahead: tuple[str, ...] = ()
    """Their commits that are expected to land: all but those that have failed."""
    tested: bool = False
    """The task's tentative check was on top of exactly these."""


def line_up(
    ref: Ref, record: Record, members: Mapping[Ref, Record], target_head: str, landed: Mapping[str, Merged]
) -> Queue:
    """`members` are the tasks in the queue, in order, and `landed` army's merges by the commit that each made."""
    before: list[Ref] = []
    ahead: tuple[str, ...] = ()
    for other, theirs in members.items():
        if other == ref or not theirs.queued:
            break
        before.append(other)
        tried = theirs.tentative
        failed = tried and tried.check.outcome == "fail" and not tried.check.base_failed
        if not (failed and _is_on_top_of(tried, ahead, target_head, landed)):
            ahead += (theirs.queued.sha,)
    return Queue(before=tuple(before), ahead=ahead, tested=_is_on_top_of(record.tentative, ahead, target_head, landed))


def _is_on_top_of(checked: Checked | None, ahead: tuple[str, ...], base: str, landed: Mapping[str, Merged]) -> bool:
    """A check stays true while those that were ahead of it land, in that order."""
    while checked and len(ahead) < len(checked.ahead) and (merged := landed.get(base)) and merged.onto:
        base, ahead = merged.onto, (merged.sha, *ahead)
    return checked is not None and (checked.base_sha, checked.ahead) == (base, ahead)
