"""Checks with a `test_report`, named `checks` and kept results, through a runner that is a shell script."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from PIL import Image
from support.repos import Repo, never

from army.workspace import checks, measure
from army.workspace.checks import check_base, check_commit, check_merge

RUNNER = """
for t in tests/*.sh; do
  said=$(sh "$t" 2>&1)
  case $? in 0) r= ;; 77) r='<skipped/>' ;; *) r="<failure>$said</failure>"; code=1 ;; esac
  cases="$cases<testcase name='$(basename "$t" .sh)'>$r</testcase>"
done
echo "<testsuite>$cases</testsuite>" > report.xml
exit ${code:-0}
"""
GREEN = {"run.sh": RUNNER, "app.txt": "bug\n", "tests/sound.sh": "test -s app.txt", "tests/other.sh": "true"}
LONG_RED = {"tests/old.sh": "grep -q someday app.txt"}
FIX = {"app.txt": "fixed\n", "tests/new.sh": "grep -q fixed app.txt"}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop", GREEN | LONG_RED)


@pytest.fixture
def runs(monkeypatch):
    """The commits that were run."""
    seen = []

    def counting(workspace, name, sha, *rest, **options):
        seen.append(sha)
        return measure.measure(workspace, name, sha, *rest, **options)

    monkeypatch.setattr(checks, "measure", counting)
    return seen


def configure(repo, **keys):
    return repo.configure(**{"test": "sh run.sh", "test_report": "*.xml"} | keys).workspace


def check(repo, files, base=None, not_before=0, **keys):
    base = base or repo.base
    return check_commit(
        configure(repo, **keys), "1-run", repo.commit(files, on=base), base, repo.log, never, not_before
    )


def lists(result):
    return {kind: names for kind, names in vars(result.tests).items() if isinstance(names, tuple) and names}


OLD = {"already_failing": ("old",)}
CHANGES = {
    "a fix": (FIX, "pass", "fail", {"fixed": ("new",), **OLD}),
    "a new test that passes anyway": (FIX | {"tests/new.sh": "true"}, "pass", "pass", OLD),
    "a fix of the long-red test": ({"app.txt": "someday\n"}, "pass", "no_tests", {"fixed": ("old",)}),
    "a break": ({"app.txt": ""}, "fail", "no_tests", {"broken": ("sound",), **OLD}),
    "a new red test": (FIX | {"tests/new.sh": "false"}, "fail", "unknown", {"broken": ("new",), **OLD}),
    "one red test for another": (
        {"app.txt": "someday\n", "tests/other.sh": "false"},
        "fail",
        "unknown",
        {"fixed": ("old",), "broken": ("other",)},
    ),
    "a test removed and one skipped": (
        FIX | {"tests/other.sh": None, "tests/old.sh": "exit 77"},
        "pass",
        "fail",
        {"fixed": ("new",), "vanished": ("other",), "newly_skipped": ("old",)},
    ),
    "a runner that drops a test": (
        {"run.sh": RUNNER.replace("tests/*.sh", "tests/o*.sh")},
        "fail",
        "no_tests",
        {"vanished": ("sound",), **OLD},
    ),
    "an exit that no test explains": ({"run.sh": RUNNER.replace("code=1", "code=2")}, "fail", "no_tests", OLD),
}


@pytest.mark.parametrize(("files", "outcome", "without_fix", "named"), CHANGES.values(), ids=CHANGES)
def test_a_change_on_a_base_with_a_long_red_test(repo, files, outcome, without_fix, named):
    result, proof = check(repo, files)
    assert (result.outcome, result.base_failed, proof.without_fix, lists(result)) == (outcome, None, without_fix, named)
    assert (result.report_problem == "unexplained") == (outcome == "fail" and "broken" not in named)


def test_a_test_that_only_loads_the_new_file_is_no_proof(repo):
    result, proof = check(repo, {"lib.sh": "", "tests/new.sh": ". ./lib.sh"})
    assert (result.tests.unloadable, proof.without_fix_cause) == (("new",), "load")


def test_a_red_test_fails_the_change_even_if_the_command_exits_0(repo):
    result, _ = check(repo, {"app.txt": ""}, test="sh run.sh || true")
    assert (result.outcome, result.tests.broken) == ("fail", ("sound",))


UNUSABLE = {
    "missing": "true",
    "stale": "sh run.sh; touch -d 2020-01-01 report.xml",
    "damaged": "sh run.sh; truncate -s 40 report.xml",
    "too_large": "truncate -s 1G report.xml",
    "empty": "echo '<testsuites/>' > report.xml",
}


@pytest.mark.parametrize(("problem", "test"), [*UNUSABLE.items(), ("missing", "mkfifo report.xml")])
def test_an_unusable_report_is_never_a_pass(repo, problem, test):
    result, _ = check(repo, FIX, test=test)
    assert (result.outcome, result.tests, result.report_problem) == ("unknown", None, problem)
    result, _ = check(repo, FIX, test=f"{test}; grep -q bug app.txt")
    assert (result.outcome, result.base_failed) == ("fail", None)


def test_a_report_that_was_committed_or_lies_outside_is_not_read(repo, tmp_path):
    (outside := tmp_path / "outside.xml").write_text(report := '<testsuite><testcase name="a"/></testsuite>')
    assert check(repo, {"report.xml": report}, test="true")[0].report_problem == "stale"
    assert check(repo, FIX, test=f"ln -s {outside} report.xml")[0].report_problem == "missing"


def test_a_file_that_jest_leaves_out_of_its_report_is_not_hidden_by_a_long_red_test(repo):
    result, _ = check(repo, FIX | {"run.sh": f"echo '● Test suite failed to run'{RUNNER}"})
    assert (result.outcome, result.base_failed, result.report_problem) == ("fail", None, "unexplained")


@pytest.mark.slow
def test_a_runner_that_stops_at_a_long_red_test_hides_no_newly_red_one(repo):
    tests = "def test_a(): pass\ndef test_old(): assert 0\ndef test_z(): assert open('app.txt').read()\n"
    test = f"{sys.executable} -m pytest -x -q --junitxml=report.xml test_app.py"
    base = repo.commit({"test_app.py": tests})
    result, _ = check(repo, {"app.txt": ""}, base, test=test, readable=[sys.prefix, sys.base_prefix])
    assert (result.outcome, result.base_failed, result.report_problem) == ("fail", base, "unexplained")
    assert result.tests.already_failing == ("test_app::test_old",)


def test_the_report_that_a_worker_leaves_is_not_committed(repo):
    with configure(repo).create("1-run", repo.base) as checkout:
        checkout.run("sh run.sh; mkdir lib; touch lib/own.xml", repo.log, never, network=False)
        assert repo.changed(checkout.tree()) == {"lib/own.xml": "A"}


@pytest.mark.slow
def test_a_merge_is_compared_with_what_it_is_merged_into(repo):
    sha, target = repo.commit({"a": ""}, on=repo.base), repo.commit({"tests/alone.sh": "! ls a"})
    assert check_merge(configure(repo), "1-run", sha, repo.base, repo.log, never).outcome == "pass"
    result = check_merge(configure(repo), "1-run", sha, target, repo.log, never)
    assert (result.outcome, result.base_failed, lists(result)) == ("fail", None, {"broken": ("alone",), **OLD})


def test_a_trial_of_the_base_names_its_red_tests(repo):
    result = check_base(configure(repo), "init", repo.base, repo.log, never)
    assert (result.outcome, result.report_problem, lists(result)) == ("fail", None, OLD)


NAMED = {
    "they pass": (FIX, "true", "pass", "sh run.sh", False),
    "the change fails one": (FIX, "grep -q bug app.txt", "fail", "grep -q bug app.txt", False),
    "the base fails it too": (FIX, "false", "fail", "false", True),
    "that hides no broken test": ({"app.txt": ""}, "false", "fail", "sh run.sh", False),
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "lint", "outcome", "command", "is_held"), NAMED.values(), ids=NAMED)
def test_named_checks_are_judged_like_the_tests(repo, files, lint, outcome, command, is_held):
    result, _ = check(repo, files, checks={"lint": lint, "types": "true"})
    assert (result.outcome, result.command, bool(result.base_failed)) == (outcome, command, is_held)
    assert [(each.name, each.outcome) for each in result.checks] == [("lint", outcome), ("types", "pass")]


def test_checks_without_a_test_command_are_no_passed_tests(repo):
    result, _ = check(repo, FIX, test=None, test_report=None, checks={"lint": "true"})
    assert (result.outcome, result.checks[0].outcome) == ("none", "pass")


@pytest.mark.slow
def test_the_base_is_run_once_for_tasks_side_by_side(repo, runs):
    base, workspace = repo.commit({"tests/old.sh": None}), configure(repo)
    heads = [repo.commit(FIX | {"tests/new.sh": f"grep -q fixed app.txt # {each}"}, on=base) for each in range(3)]
    with ThreadPoolExecutor() as threads:
        jobs = [
            threads.submit(check_commit, workspace, sha, sha, base, repo.log.with_stem(sha), never) for sha in heads
        ]
    assert [job.result()[0].tests.fixed for job in jobs] == [("new",)] * 3
    assert (runs.count(base), len(runs)) == (1, 1 + 2 * 3)


@pytest.mark.slow
def test_what_landed_is_the_next_base_and_is_not_run_again(repo, runs):
    check(repo, FIX)
    assert (runs.count(repo.base), len(runs)) == (
        2,
        4,
    )  # The second run of the base shows that its red test is no flake.
    landed = repo.commit(FIX)
    result, _ = check(repo, {"app.txt": "fixed twice\n", "tests/next.sh": "grep -q twice app.txt"}, landed)
    assert (len(runs), lists(result)) == (6, {"fixed": ("next",), **OLD})


@pytest.mark.slow
def test_a_result_is_kept_until_its_command_or_environment_changes_or_a_person_retries(repo, runs, monkeypatch):
    base = repo.commit({"tests/old.sh": None})

    def runs_for(**options):
        runs.clear()
        result, proof = check(repo, FIX, base, **options)
        assert (result.tests.fixed, result.log, proof.without_fix) == (("new",), str(repo.log), "fail")
        return len(runs)

    assert [runs_for(), runs_for(), runs_for(test="sh ./run.sh"), runs_for(env={"A": "1"})] == [3, 0, 3, 3]
    assert runs_for(not_before=time.time()) == 3
    monkeypatch.setenv("LANG", "de_DE.UTF-8")
    assert runs_for() == 3


def png(colour, **options):
    Image.new("RGB", (4, 4), colour).save(file := BytesIO(), "PNG", **options)
    return file.getvalue()


PAGES = {
    "the same pixels, saved otherwise": ({"a.png": png("red", compress_level=0)}, "", [], "unchanged"),
    "other pixels": ({"a.png": png("blue")}, "", [("a.png", True, True)], None),
    "a damaged file": ({"a.png": png("blue")[:40], "b.png": png("blue")}, "", [("b.png", False, True)], "unusable"),
    "a command that the change adds": ({"new": ""}, "ls new &&", [("a.png", False, True)], "no_before"),
    "a command that the change breaks": ({"new": ""}, "! ls new &&", [], "failed"),
    "no file": ({"new": ""}, "exit;", [], "none"),
}


@pytest.mark.parametrize(("files", "first", "shown", "why"), PAGES.values(), ids=PAGES)
def test_screenshots_show_what_changed_and_block_nothing(repo, files, first, shown, why):
    command = f'{first} cp *.png "$ARMY_SCREENSHOTS"'
    result, proof = check(repo, files, repo.commit({"a.png": png("red")}), screenshots=command)
    assert [(each.name, bool(each.before), bool(each.after)) for each in proof.screenshots] == shown
    assert (result.outcome, proof.screenshots_why) == ("pass", why)
