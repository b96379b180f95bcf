"""What counts as sent back, in the report and on the board."""

import pytest

from army.core import events as e
from army.core.briefs import Feedback
from army.core.checks import CheckResult
from army.core.forge_types import Ref
from army.core.outputs import Verdict
from army.home import Home
from army.ledger.store import Ledger
from army.reports import rework

SHA = "a" * 40
REVIEWED = [
    e.Submitted(run="w", role="worker", sha=SHA, title="Count refunds"),
    e.Reviewed(run="a", role="auditor", sha=SHA, output=Verdict(verdict="LGTM", summary="Fine.")),
]


def red(kind, base_failed=None, **more):
    return e.Checked(kind=kind, sha=SHA, check=CheckResult(outcome="fail", base_failed=base_failed), **more)


CASES = {  # What follows the review; how often the report counts it; whether it counts against the worker.
    "nothing": ([], 0, False),
    "a rejection": ([e.Rejected(kind="merge", sha=SHA, reason="No.")], 1, True),
    "a reviewer asks for changes": ([e.Heard(feedback=Feedback(source="review", text="No.", sha=SHA))], 1, True),
    "red CI": ([red("ci")], 1, True),
    "a red base": ([red("ci", base_failed="b" * 40)], 0, False),
    "it fails once merged": ([red("merge")], 1, False),
    "it fails on top of one that lands": (
        [red("merge", tentative=True), e.Compared(base_sha="b", same=True)],
        1,
        False,
    ),
    "and of one that does not": ([red("merge", tentative=True), e.Compared(base_sha="b", same=False)], 0, False),
}


@pytest.mark.parametrize(("events", "times", "is_the_workers"), CASES.values(), ids=CASES)
def test_sent_back(events, times, is_the_workers):
    ledger = Ledger(Home.from_env())
    for event in (*REVIEWED, *events):
        ledger.append(event, Ref("shop", 1))
    assert (len([*rework.sent_back(ledger, 0)]), rework.judged_runs(ledger, 0)) == (times, {"w": is_the_workers})
