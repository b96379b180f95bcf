"""What each event does to a task's record: the events, and then the fields that show it."""

import pytest
from support import tasks as t
from support.tasks import APPROVED, DELIVERED, HEAD, OTHER, TESTED, TRIAGED, checked, stopped

from army.core import events as e
from army.core.briefs import Feedback
from army.core.record import cycles

RED = [*DELIVERED, checked("fail")]
FAULTED = [*TESTED, t.reviewed("CHANGES")]
UNPUSHED = [*TRIAGED, t.submitted()]
REVIEW = e.Heard(feedback=Feedback(source="review", text="Rename it.", by="lin"), prompted_by="review-1")
CASES = {
    "a red check is a round": (RED, {"rounds": 1, "feedback": ["test"]}),
    "the same red check again is not": ([*RED, checked("fail")], {"rounds": 1}),
    "a red base is nobody's round": ([*DELIVERED, checked("fail", base_failed=t.BASE)], {"rounds": 0, "feedback": []}),
    "red once the base is repaired takes the base in": (
        [*DELIVERED, checked("fail", base_failed=t.BASE), checked("fail")],
        {"rounds": 0, "conflicts": 1, "feedback": ["conflict"]},
    ),
    "a red merge is a conflict": ([*APPROVED, checked("fail", "merge")], {"rounds": 0, "conflicts": 1}),
    "red CI is a round": ([*TESTED, checked("fail", "ci")], {"rounds": 1, "feedback": ["ci"]}),
    "an unknown outcome voids an approval": ([*APPROVED, checked("unknown", "merge")], {"approvals": []}),
    "unless the approver knew": (
        [*DELIVERED, checked("unknown"), t.approved(), checked("unknown")],
        {"approvals": [("merge", HEAD)]},
    ),
    "changes are a round": (FAULTED, {"rounds": 1, "feedback": ["auditor"]}),
    "a push answers what its worker was given": ([*RED, *t.delivered(OTHER)], {"feedback": [], "deliveries": 2}),
    "and not what came later": (
        [*RED, t.started(), REVIEW, t.submitted(OTHER), e.Pushed(sha=OTHER)],
        {"feedback": ["review"], "handled_comment_ids": {"review-1"}},
    ),
    "only the gate's last refusal stands": ([*TRIAGED, *stopped("refused") * 2], {"rounds": 2, "feedback": ["gate"]}),
    "failed and lost runs are attempts": ([*TRIAGED, *stopped("failed"), *stopped("lost")], {"failures": 2}),
    "stopped and held runs are not": ([*TRIAGED, *stopped("stopped"), *stopped("held")], {"failures": 0}),
    "another step has its own attempts": ([*TRIAGED, *stopped("failed"), t.started("pm")], {"failures": 0}),
    "saved work outlives a run that saves none": (
        [*TRIAGED, *stopped("stopped", saved=OTHER), *stopped("lost")],
        {"saved": OTHER},
    ),
    "a submission takes saved work in": ([*TRIAGED, *stopped("stopped", saved=OTHER), t.submitted()], {"saved": None}),
    "a voided submission is saved work": ([*UNPUSHED, e.Voided(sha=HEAD)], {"saved": HEAD, "unpushed": None}),
    "so is a rejected push": ([*UNPUSHED, t.rejected("push")], {"saved": HEAD, "feedback": ["person"]}),
    "an attached worker is an author": ([*TRIAGED, t.started(handle="lin"), t.submitted()], {"authors": {"lin"}}),
    "a new text voids verdict and approval": (
        [*APPROVED, t.triaged()],
        {"reviews": {}, "approvals": [], "feedback": ["text"]},
    ),
    "a rejection starts the counts afresh": ([*FAULTED, t.rejected()], {"rounds": 0}),
    "a rejection takes an approval back": ([*APPROVED, t.rejected()], {"approvals": [], "feedback": ["person"]}),
    "a rejected plan is triaged again": ([*t.SPLIT, t.rejected("plan")], {"retriage": True}),
    "a rejected commit leaves a triage that was asked for": (
        [*APPROVED, e.Retried(redo="triage"), t.rejected()],
        {"retriage": True},
    ),
    "a new split answers that": ([*t.SPLIT, t.rejected("plan"), t.triaged("split")], {"feedback": []}),
    "a rejected start cancels": ([*t.OPENED, t.rejected("start")], {"cancelling": "mei refused it: Not so."}),
    "overruling sets objections aside": ([*FAULTED, t.rejected(), t.approved(override="Fine.")], {"feedback": []}),
    "an approval lapses": ([*APPROVED, e.Lapsed(sha=HEAD)], {"approvals": []}),
    "a retry resets the caps and not the cost": (
        [*TRIAGED, *stopped("refused", cost=2), *stopped("failed", cost=3), e.Retried()],
        {"rounds": 0, "failures": 0, "spent_usd": 0, "cost_usd": 5},
    ),
    "a bare retry runs a red check again": ([*RED, e.Retried()], {"checks": {}, "feedback": []}),
    "a note goes to the worker": ([*RED, e.Retried(note="So.", by="mei")], {"feedback": ["test", "person"]}),
    "a second review needs a second approval": (
        [*APPROVED, e.Retried(redo="review")],
        {"reviews": {}, "approvals": []},
    ),
    "a push ends a stall": ([*UNPUSHED, e.Stalled(step="push", reason="No."), e.Pushed(sha=HEAD)], {"stall": None}),
    "a plan's branch is its own before it is made": ([*t.SPLIT, e.Branching()], {"claims_branch": True}),
    "a triaged task has no branch": (TRIAGED, {"claims_branch": False, "is_open": True}),
}
IN_BRIEF = {
    "feedback": lambda feedback: [each.source for each in feedback],
    "approvals": list,
    "failures": len,
    "cancelling": lambda event: event.reason,
}


@pytest.mark.parametrize(("events", "expected"), CASES.values(), ids=CASES)
def test_the_record(events, expected):
    record = t.record(events)
    assert {name: IN_BRIEF.get(name, lambda value: value)(getattr(record, name)) for name in expected} == expected


def test_a_reopened_task_starts_with_nothing_and_a_late_line_stays_with_the_old_cycle():
    old, new = cycles([*APPROVED, e.Ended(state="done"), e.Warned(reason="Late."), e.Opened()])
    assert (old.is_open, old.events[-1].name) == (False, "warned")
    assert (new.is_open, new.approvals, new.spec, len(new.events)) == (True, {}, None, 1)
