"""Comparing what the commands found with a change and without it. Nothing here runs anything."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Literal, get_args

from army.catalogue import Phrase
from army.core.checks import KILLED, Cause, CheckResult, NamedCheck, Proof, Tally, WithoutFix
from army.core.forge_types import Outcome
from army.workspace.failure_kinds import cause_of
from army.workspace.junit import Report
from army.workspace.measure import Measurement
from army.workspace.runlog import output_of

MOST_NAMES = 500
"""Of one list in the ledger."""
NAMES_IN_TAIL = 30

Blame = Literal["change", "base", "unclear"]


def is_excused(head: Measurement, base: Measurement, *, edits_tests: bool) -> bool:
    """Whether tests that are red on the base account for all that is red about `test` on the head."""
    if not (head.report and base.report and head.red_tests and head.red_tests <= base.red_tests):
        return False
    # A run that ended early, or that lost a file of tests, may hide a newly red one.
    is_whole = not head.report.has_unnamed_errors and (edits_tests or not head.report.lacks(base.report))
    ended_alike = head.test.exit_code not in (None, KILLED) and head.test.exit_code in (0, base.test.exit_code)
    return is_whole and ended_alike and bool(head.report.named("passed"))


def red_commands(found: Measurement) -> list[str | None]:
    """The names of the red checks. None stands for `setup` and `test`."""
    test: list[str | None] = [None] if found.test.outcome == "fail" or found.red_tests else []
    return [*test, *(name for name, each in found.checks.items() if each.outcome == "fail")]


def breaks_tests(head: Measurement, base: Measurement) -> bool:
    return bool(base.comparable and head.red_tests - base.red_tests)


def blame(name: str | None, head: Measurement, base: Measurement) -> Blame:
    """Whose it is that a command is red on the head, where no red test of the base excuses it."""
    own, old = head.result(name) or head.test, base.result(name) or base.test
    if old.outcome != "fail" or (base.is_set_up and not head.is_set_up):
        return "change"
    if name is None and is_excused(base, base, edits_tests=False):
        return "change"  # The base's report accounts for the base, so anything else is new.
    if own.exit_code is None:
        return "unclear" if old.exit_code is None else "change"
    return "base"


def summary(head: Measurement, blames: dict[str | None, Blame], base: Report | None, target_head: str) -> CheckResult:
    """One result for all the commands. `blames` has those that are red, and the change's own failures lead."""
    tests = tally(head.report, base) if head.report else None
    checks = tuple(
        NamedCheck(
            name=name,
            command=each.command or "",
            outcome="unknown" if blames.get(name) == "unclear" else each.outcome,
            flaky=each.flaky,
            fails_on_base=blames.get(name) == "base",
        )
        for name, each in head.checks.items()
    )
    is_unexplained = tests and None in blames and not tests.broken and head.test.exit_code and base is not head.report
    problem = head.report_problem or ("unexplained" if is_unexplained else None)
    worst = next((kind for kind in get_args(Blame) if kind in blames.values()), None)
    leading = [head.result(name) or head.test for name, kind in blames.items() if kind == worst] or [head.test]
    remarks = [each.tail for each in leading]
    if worst == "unclear":
        remarks.append(f"`{leading[0].command}` did not finish within check_minutes, here or on the base.")
    if problem:
        remarks.append(Phrase(f"proof.report.{problem}"))
    if tests and tests.broken:
        remarks += ["Tests that this change broke:", *tests.broken[:NAMES_IN_TAIL]]
    if tests and tests.already_failing and worst:
        remarks += ["Tests that were failing before it:", *tests.already_failing[:NAMES_IN_TAIL]]
    outcome: Outcome = "fail" if worst else "pass" if head.red_tests else head.test.outcome
    return replace(
        leading[0],
        outcome="unknown" if worst == "unclear" or (problem and not worst) else outcome,
        tail="\n".join(remarks),
        base_failed=target_head if worst == "base" else None,
        flaky=head.test.flaky and not worst,
        tests=tests,
        report_problem=problem,
        checks=checks,
    )


def without_fix(head: Measurement, without: Measurement, base: Callable[[], Measurement]) -> Proof:
    """What the run of a passing change's tests on the base's code shows. `base` is asked only if it must be."""
    code = without.test.exit_code
    if not without.is_set_up:
        return finding("unknown", "setup_failed")
    if code is None:
        return finding("unknown", "overdue")
    if head.report and without.report:
        passed, unloadable = head.report.named("passed"), without.report.named("unloadable")
        if turned := without.red_tests & passed:
            return finding("fail", "failed", "load" if turned <= unloadable else "assertion", code=code)
        if unloadable - head.red_tests or (without.report.has_unnamed_errors and code):
            return finding("fail", "failed", "load", code=code)
        if passed <= without.report.tests.keys():
            return finding("pass", "passed")
    if not (code or without.red_tests):
        return finding("pass", "passed")
    if base().test.outcome != "pass" and not is_excused(base(), base(), edits_tests=False):
        return finding("unknown", "red_base")
    return finding("fail", "failed", cause_of(output_of(without.test)), code=code)


def finding(answer: WithoutFix, why: str, cause: Cause | None = None, **values: object) -> Proof:
    detail = Phrase(f"proof.why.{why}", **values)
    return Proof(without_fix=answer, without_fix_why=why, without_fix_detail=str(detail), without_fix_cause=cause)


def tally(head: Report, base: Report | None = None, without_fix: Measurement | None = None) -> Tally:
    """`without_fix` is the run of the change's tests on the base's code."""
    passed, red, old = head.named("passed"), head.red, base or Report({})
    counts = Tally(passed=len(passed), failed=len(red), skipped=len(head.named("skipped")))
    ran = without_fix.report.tests if without_fix and without_fix.report else {}
    before = Report(old.tests | ran)
    unloadable = passed & before.named("unloadable")
    if base and without_fix and without_fix.test.exit_code and without_fix.is_set_up:
        unloadable |= passed - before.tests.keys()  # They are new, and that run did not get as far as them.
    return _with_names(
        counts,
        fixed=passed & before.red,
        broken=red - old.red if base else set(),
        already_failing=red & old.red,
        unloadable=unloadable - old.red,
        vanished=head.lacks(old),
        newly_skipped=head.named("skipped") & (old.red | old.named("passed")),
    )


def confirmed(first: Measurement, second: Measurement) -> Measurement:
    """Two runs of one tree as one. A test is red only if it was red both times, so a flake excuses nothing."""
    if not (first.report and second.report):
        return first
    flaky = first.red_tests - second.red_tests
    report = replace(first.report, tests=first.report.tests | dict.fromkeys(flaky, "passed"))
    return replace(first if report.red else second, report=report, is_confirmed=True)


def _with_names(counts: Tally, **lists: Collection[str]) -> Tally:
    left_out = {name: len(tests) - MOST_NAMES for name, tests in lists.items() if len(tests) > MOST_NAMES}
    kept: dict[str, Any] = {name: tuple(sorted(tests)[:MOST_NAMES]) for name, tests in lists.items()}
    return replace(counts, left_out=left_out, **kept)
