"""An approved task under its target's rules: the task, and then `do state who why.key`."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import APPROVED, HEAD, OTHER, checked

from army.core import events as e
from army.core.forge_types import ELIGIBLE, HOLD, Ci, Rules, Standing


def under(events=APPROVED, **changes):
    """`changes` are fields of the rules, the standing or the task."""
    rules, standing = ({name: changes.pop(name) for name in list(changes) if name in vars(kind())} for kind in KINDS)
    return t.task(events, standing=Standing(rules=Rules(**rules), **standing), **changes)


KINDS = (Rules, Standing)
QUEUED = [*APPROVED, e.Enqueued(sha=HEAD)]
MERGE_TESTED = [*APPROVED, checked("pass", "merge", base=t.NEW_BASE)]
UPDATED = [
    *MERGE_TESTED,
    e.Updating(sha=OTHER, of=HEAD, base_sha=t.NEW_BASE),
    e.Updated(sha=OTHER, base_sha=t.NEW_BASE),
]
MERGES, WAITS = "merge review army why.cleared", "wait review person rules.unmet."
ROWS = {
    "one review of two": (under(reviews=2, approved_by=("mei",)), WAITS + "reviews"),
    "both reviews": (under(reviews=2, approved_by=("mei", "lu")), MERGES),
    "an admin's token, a writer's approval": (
        under(reviews=1, token_is_admin=True),
        "wait review person rules.or_bypass",
    ),
    "an admin's own approval": (under(reviews=1, approver_is_admin=True), MERGES),
    "which the project forbids": (under(reviews=1, approver_is_admin=True, bypass_rules=False), WAITS + "reviews"),
    "any approval, where it allows": (under(reviews=1, bypass_rules=True), MERGES),
    "the forge lets nobody past": (
        under([*APPROVED, e.Stalled(step="merge", sha=HEAD, reason="No.")], reviews=1, bypass_rules=True),
        "wait blocked person rules.unmet.reviews",
    ),
    "a check that never ran": (under(checks=("build",)), WAITS + "checks"),
    "a check that passed": (under(checks=("build",), ci=Ci(green=("build",))), MERGES),
    "a check that only the forge can see": (under(checks=("build",), ci=Ci(is_partial=True)), MERGES),
    "linear history": (under(method="merge", methods=("squash",)), WAITS + "method"),
    "code owners": (under(code_owners=True, verdict="blocked", asked=("lu",)), WAITS + "code_owners"),
    "conversations": (
        under(resolved_conversations=True, verdict="blocked", commenters=("lu",)),
        WAITS + "conversations",
    ),
    "signatures": (under(signatures=True, verdict="blocked", is_unsigned=True), WAITS + "signatures"),
    "no verdict yet": (under(code_owners=True, verdict="unknown"), "wait review army rules.undecided"),
    "the last push": (under(last_push_approval=True, verdict="blocked"), WAITS + "last_push"),
    "a rule that army does not know": (under(others=("code scanning",), verdict="blocked"), WAITS + "one_of"),
    "unread, under an admin's token": (under(unread="403", token_is_admin=True, bypass_rules=False), WAITS + "unread"),
    "unread, and the forge keeps them": (under(unread="404"), MERGES),
    "behind": (under(MERGE_TESTED, up_to_date=True, target_head=t.NEW_BASE), "update_branch review army rules.update"),
    "brought up to date": (under(UPDATED, up_to_date=True, target_head=t.NEW_BASE, head=OTHER, ci_sha=OTHER), MERGES),
    "and then set back": (under(UPDATED, target_head=t.NEW_BASE), "wait awaiting-approval person why.approve_merge"),
    "a merge queue": (under(merge_queue=True), "enqueue review army rules.enqueue"),
    "in it, while the base moves": (under(QUEUED, target_head=t.NEW_BASE), "wait review army rules.queued"),
    "dropped from it": (under(QUEUED, pull=replace(t.PULL, queue_exits=1)), "wait blocked person rules.dropped"),
    "held in it": (under(QUEUED, labels=(ELIGIBLE, HOLD)), "dequeue review army rules.dequeue"),
    "rejected in it": (
        under([*QUEUED, e.Rejected(kind="merge", sha=HEAD, reason="No.")]),
        "dequeue review army rules.dequeue",
    ),
}


@pytest.mark.parametrize(("subject", "expected"), ROWS.values(), ids=ROWS)
def test_the_next_step(subject, expected):
    step = t.view(subject).step
    assert f"{step.do} {step.state} {step.who} {step.why.key}" == expected
