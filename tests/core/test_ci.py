"""What CI's jobs amount to, and when army stops waiting for them."""

import pytest
from support import tasks as t

from army.core import events as e
from army.core.ci import Result, ci_outcome, sum_up
from army.core.forge_types import Aside, Ci, CiJob
from army.core.limits import Limits


def job(name, state, **more):
    return Result(job=CiJob(id=name, name=name), state=state, **more)


GREEN, RED = job("unit", "passed"), job("lint", "failed")
SUMS = {
    "red, then green": ([RED, job("lint", "passed", order=1)], {}, "pass", []),
    "green, then red": ([job("lint", "failed", order=1), job("lint", "passed")], {}, "fail", []),
    "red, then skipped": ([RED, job("lint", "skipped", order=1)], {}, "fail", []),
    "green in another workflow": ([RED, job("lint", "passed", order=1, workflow="other")], {}, "fail", []),
    "continue-on-error": ([GREEN, job("lint", "failed", may_fail=True)], {}, "pass", ["may_fail"]),
    "the same, but required": ([job("lint", "failed", may_fail=True)], {"required": ["lint"]}, "fail", []),
    "red, and not required": ([GREEN, RED], {"required": ["unit"]}, "pass", ["optional"]),
    "red, where nothing is required": ([GREEN, RED], {}, "fail", []),
    "a CLA that never ends": ([GREEN, job("license/cla", "running")], {}, "pass", ["agreement"]),
    "no CLA": ([job("clang-format", "failed")], {}, "fail", []),
    "ignored": ([job("codecov/patch", "failed")], {"ignore": ["codecov/*"]}, "none", ["ignored"]),
    "ignored by its very name": ([job("e2e [gpu]", "running")], {"ignore": ["e2e [gpu]"]}, "none", ["ignored"]),
    "awaits a maintainer": ([GREEN, job("e2e", "needs_approval")], {}, "unknown", []),
}


@pytest.mark.parametrize(("results", "settings", "outcome", "aside"), SUMS.values(), ids=SUMS)
def test_what_the_jobs_amount_to(results, settings, outcome, aside):
    ci = sum_up(results, **settings)
    assert (ci.outcome, [each.reason for each in ci.aside]) == (outcome, aside)


LONG_AGO = [*t.DELIVERED, t.checked(at=t.NOW - 86400, expects_ci=True)]
RED_AND_PENDING = Ci(outcome="pending", failed=(RED.job,))
WAITS = {
    "red is red, whatever else never ends": (LONG_AGO, RED_AND_PENDING, "fail"),
    "a re-run is waited for": ([*LONG_AGO, e.CiRerun(sha=t.HEAD, jobs=("lint",), at=t.NOW)], RED_AND_PENDING, None),
    "but not the endless job again": ([*LONG_AGO, e.CiRerun(sha=t.HEAD, at=t.NOW)], RED_AND_PENDING, "fail"),
    "it never started": (LONG_AGO, Ci(), "unknown"),
    "only what is ignored ran": (LONG_AGO, Ci(aside=(Aside("lint", "ignored"),)), "none"),
    "it will never run": ([*t.DELIVERED, t.checked(at=t.NOW)], Ci(), "none"),
}


@pytest.mark.parametrize(("events", "ci", "outcome"), WAITS.values(), ids=WAITS)
def test_when_the_wait_ends(events, ci, outcome):
    assert ci_outcome(t.task(events, ci=ci), Limits(), t.NOW) == outcome
