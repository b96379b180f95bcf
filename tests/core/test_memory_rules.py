"""What still binds, and the merged commit's subject."""

import pytest
from support import tasks as t

from army.core import events as e
from army.core.briefs import Feedback
from army.core.commit_message import in_convention
from army.core.memory import instructions

REVIEW = e.Heard(feedback=Feedback(source="review", text="Rename it.", by="lin"))
BINDING = {
    "an answered rejection": ([t.rejected(), *t.delivered(t.OTHER)], ["Not so."]),
    "a note and a review, in order": ([e.Retried(note="So."), REVIEW, *t.delivered(t.OTHER)], ["So.", "Rename it."]),
    "after the issue was edited": ([t.rejected(), *t.delivered(t.OTHER), t.triaged()], ["Not so."]),
    "not an overruled rejection": ([t.rejected(), REVIEW, t.approved(override="Fine.")], ["Rename it."]),
    "not the auditor or a check": ([t.reviewed("CHANGES"), t.checked("fail")], []),
}


@pytest.mark.parametrize(("events", "expected"), BINDING.values(), ids=BINDING)
def test_what_binds(events, expected):
    assert [each.text for each in instructions([*t.REVIEWED, *events])] == expected


CONVENTIONAL = ["feat(cart): add coupons", "fix!: round the tax", "Start"]


@pytest.mark.parametrize(
    ("subject", "history", "expected"),
    [
        ("Count refunds.", CONVENTIONAL, "fix: count refunds"),
        ("Fix the tax", CONVENTIONAL, "fix: the tax"),
        ("Add CSV export", CONVENTIONAL, "feat: add CSV export"),
        ("CSV drops refunds", CONVENTIONAL, "fix: CSV drops refunds"),
        ("perf(cart): cache totals", CONVENTIONAL, "perf(cart): cache totals"),
        ("Count refunds", ["fix: Round the tax", "docs: Explain it"], "fix: Count refunds"),
        ("Count refunds", [*CONVENTIONAL, "Add a cart"], "Count refunds"),
        ("Count refunds", ["chore: start"], "Count refunds"),
        ("Count refunds", ["cart: add coupons", "tax: round"], "Count refunds"),
    ],
)
def test_a_subject_is_made_conventional_only_where_most_are(subject, history, expected):
    assert in_convention(subject, history) == expected
