"""An eval's rules, as tables."""

import pytest

from army.core.checks import CheckResult
from army.evals.hidden_tests import failures, qualify
from army.evals.score import Rate
from army.evals.values import PastTask
from army.workspace.junit import Report
from army.workspace.measure import Measurement


def ran(code=None, **tests):
    """By its exit code alone, or test by test."""
    code = int("failed" in tests.values()) if code is None else code
    result = CheckResult(outcome="fail" if code else "pass", exit_code=code, command="pytest")
    return Measurement(test=result, report=Report(tests) if tests else None)


RED, GREEN, NO_SETUP = ran(1), ran(0), Measurement(test=CheckResult(outcome="fail"), is_set_up=False)
BEFORE, AFTER = ran(old="passed", new="failed", odd="failed"), ran(old="passed", new="passed", odd="failed")
RUNS = {
    "red and then green, twice": ([RED, GREEN, RED, GREEN], None),
    "green without the commit": ([GREEN], "passes_before"),
    "red with it": ([RED, RED], "fails_after"),
    "green without it the second time": ([RED, GREEN, GREEN], "flaky"),
    "red with it the second time": ([RED, GREEN, RED, RED], "flaky"),
    "no set-up": ([RED, NO_SETUP], "setup_failed"),
    "an unrelated red test is left out": ([BEFORE, AFTER, BEFORE, AFTER], ("new", "old")),
    "so is one that flakes": ([BEFORE, AFTER, BEFORE, ran(old="failed", new="passed")], ("new",)),
    "only the unrelated test is red before": ([AFTER, AFTER], "passes_before"),
    "its own test flakes": ([BEFORE, AFTER, AFTER, AFTER], "flaky"),
    "no report before, as when nothing loads": ([RED, AFTER, RED, AFTER], ("new", "old")),
}


@pytest.mark.parametrize(("runs", "verdict"), RUNS.values(), ids=RUNS)
def test_which_commits_make_tasks(runs, verdict):
    before, after = iter(runs[::2]), iter(runs[1::2])

    assert qualify(before.__next__, after.__next__) == verdict
    assert [*before, *after] == []


@pytest.mark.parametrize(
    ("found", "failing"),
    [
        (AFTER, []),
        (ran(old="failed", new="passed"), ["old"]),
        (ran(new="skipped"), ["new", "old"]),
        (GREEN, ["pytest"]),
    ],
)
def test_a_test_that_must_pass_must_be_seen_to(found, failing):
    assert failures(PastTask(commit="b", parent="a", title="", must_pass=("new", "old")), found) == failing


@pytest.mark.parametrize(
    ("count", "of", "interval"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (29, 29, (0.883, 1))]
)
def test_intervals_are_those_in_newcombes_1998_paper(count, of, interval):
    assert Rate(count, of).interval == interval
