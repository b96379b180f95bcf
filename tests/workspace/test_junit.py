"""Real runners' reports, and what the comparison makes of two reports.

`reports/` is one small suite as pytest 9, Jest 30 with jest-junit, Vitest 3, gotestsum 1.8, cargo-nextest 0.9 and
Surefire 3.2 wrote it, less the machine's own paths and properties.
"""

from pathlib import Path

import pytest

from army.core.checks import CheckResult
from army.workspace import compare, junit
from army.workspace.failure_kinds import cause_of
from army.workspace.measure import Measurement

TOTALS = {"totals sum": "passed", "totals refund": "failed", "totals tax": "skipped", "totals round": "unloadable"}
UNLOADED = "Test suite failed to run::j/discounts.test.js"
REPORTS = {
    "pytest": {
        "tests.test_discounts": "unloadable",
        "tests.test_totals::test_sum": "passed",
        "tests.test_totals::test_refund": "failed",
        "tests.test_totals::test_tax": "skipped",
        "tests.test_totals::test_round": "unloadable",
        "tests.test_totals.TestEuro::test_sign[\\u20ac]": "passed",
        "tests.test_totals.TestEuro::test_sign[<&>]": "passed",
    },
    "pytest-interrupted": {"tests.test_discounts": "unloadable"},
    "jest": TOTALS,
    "jest-suite-errors": TOTALS | {UNLOADED: "unloadable", f"{UNLOADED} (2)": "unloadable"},
    "vitest": {"v/discounts.test.mjs": "unloadable"}
    | {f"v/totals.test.mjs::{name.replace(' ', ' > ')}": status for name, status in TOTALS.items()},
    "gotestsum": {
        "shop/totals::TestSum": "passed",
        "shop/totals::TestRefund": "failed",
        "shop/totals::TestRefund/euro": "failed",
        "shop/totals::TestTax": "skipped",
    },
    "nextest": {"shop::sum": "passed", "shop::refund": "failed", "shop::flaky": "passed"},
    "surefire": {"shop.TotalsTest::flaky": "passed"}
    | {f"shop.TotalsTest::{name.split()[1]}": status for name, status in TOTALS.items()},
}


def written_by(runner):
    return (Path(__file__).with_name("reports") / f"{runner}.xml").read_bytes()


@pytest.mark.parametrize("runner", REPORTS)
def test_each_runners_report_is_read(runner):
    report = junit.parse([written_by(runner)])
    assert (report.tests, report.has_unnamed_errors) == (REPORTS[runner], runner == "gotestsum")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_may_be_in_any_encoding_of_xml_and_have_tests_outside_a_suite(encoding):
    text = '<testsuites><testcase name="退款"/><testsuite><testcase name="b"/></testsuite></testsuites>'
    assert junit.parse([text.encode(encoding)]).tests == {"退款": "passed", "b": "passed"}


BOMB = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
DAMAGED = {
    "cut off": written_by("vitest")[:900],
    "empty": b"",
    "other XML": b"<coverage/>",
    "an unknown encoding": b'<?xml version="1.0" encoding="nope"?><testsuites/>',
    "entities without end": f'<!DOCTYPE t [<!ENTITY e0 "ha">{BOMB}]><testsuites name="&e10;"/>'.encode(),
}


@pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)
def test_one_damaged_file_spoils_the_report(content):
    with pytest.raises(junit.DamagedReport):
        junit.parse([written_by("pytest"), content])


def ran(tests, code=1, **report):
    """`tests` is like "a b! c?": b is red, and c skipped."""
    marks = {"!": "<failure/>", "?": "<skipped/>"}
    cases = "".join(f'<testcase name="{each[0]}">{marks.get(each[1:], "")}</testcase>' for each in tests.split())
    parsed = junit.Report(junit.parse([f"<testsuite>{cases}</testsuite>".encode()]).tests, **report)
    return Measurement(test=CheckResult(outcome="pass" if code == 0 else "fail", exit_code=code), report=parsed)


EXCUSED = {
    "the same test is red": (ran("a b! c"), True),
    "and a new one is green": (ran("a b! c d"), True),
    "the command hides its exit code": (ran("a b! c", 0), True),
    "another is red too": (ran("a! b! c"), False),
    "another is red instead": (ran("a! b c"), False),
    "a new one is red": (ran("a b! c d!"), False),
    "a second of the same name is red": (ran("a b! b! c"), False),
    "it exits otherwise": (ran("a b! c", 2), False),
    "it was cut off": (ran("a b! c", None), False),
    "a test was lost": (ran("a b!"), False),
    "nothing passed": (ran("a? b! c?"), False),
    "a package did not build": (ran("a b! c", has_unnamed_errors=True), False),
}


@pytest.mark.parametrize(("head", "is_excused"), EXCUSED.values(), ids=EXCUSED)
def test_a_red_test_of_the_base_excuses_itself_and_nothing_else(head, is_excused):
    assert compare.is_excused(head, ran("a b! c"), edits_tests=False) == is_excused


def test_a_test_that_is_red_on_the_base_only_once_excuses_nothing():
    assert compare.confirmed(ran("a! b! c"), ran("a b! c!")).red_tests == {"b"}


def reported(code, *files):
    return Measurement(test=CheckResult(outcome="fail", exit_code=code), report=junit.parse(map(written_by, files)))


WITHOUT_FIX = {
    "its new test is red": (ran("a b! n!"), "fail", "assertion"),
    "only the long-red test is": (ran("a b! n"), "pass", None),
    "only something outside the tests fails": (ran("a b n", 3), "pass", None),
    "its file cannot be imported": (reported(2, "pytest-interrupted"), "fail", "load"),
    "its package cannot be built": (ran("a b!", has_unnamed_errors=True), "fail", "load"),
    "the run crashes first": (ran("a b!", 139), "fail", None),
}


@pytest.mark.parametrize(("without", "answer", "cause"), WITHOUT_FIX.values(), ids=WITHOUT_FIX)
def test_what_the_report_of_the_run_without_the_fix_shows(without, answer, cause):
    proof = compare.without_fix(ran("a b! n"), without, lambda: ran("a b!"))
    assert (proof.without_fix, proof.without_fix_cause) == (answer, cause)


def test_a_file_that_now_loads_has_not_vanished_but_a_test_that_did_not_load_has():
    old = reported(1, "pytest").report
    new = junit.Report({name: status for name, status in old.tests.items() if status != "unloadable"})
    assert compare.tally(new, old).vanished == ("tests.test_totals::test_round",)


def test_a_long_list_is_cut_and_counted():
    red = junit.Report(dict.fromkeys(map(str, range(compare.MOST_NAMES + 7)), "failed"))
    tests = compare.tally(red, junit.Report({}))
    assert (len(tests.broken), tests.left_out, tests.failed) == (compare.MOST_NAMES, {"broken": 7}, len(red.tests))


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("    assert total([5, -2]) == 3\nAssertionError", "assertion"),
        ("    assert totals.net([1])\nAttributeError: module 'totals' has no attribute 'net'", "load"),
        ("FAIL\tshop/broken [build failed]", "load"),
        ("error: could not compile `shop` (lib test) due to 1 previous error", "load"),
        ("tests/a.sh: 1: .: cannot open ./lib.sh: No such file", "load"),
        ("E   ImportError: no\nE       assert 7 == 3", "assertion"),
        ("ZeroDivisionError: division by zero", None),
    ],
)
def test_a_failure_to_load_is_told_from_a_failed_assertion(output, cause):
    assert cause_of(output) == cause
