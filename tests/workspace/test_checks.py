import socket
import threading
from pathlib import Path

import pytest
from support.repos import never, write

from army.core.errors import Interrupted
from army.process.supervise import supervise
from army.workspace import path_kinds, runlog
from army.workspace.checks import check_base, check_commit, check_merge

SUITE = 'for t in tests/*.sh; do [ ! -e "$t" ] || sh "$t" || exit 3; done'
FIX = {"app.txt": "fixed\n"}
TEST = {"tests/fix.sh": "grep -q fixed app.txt"}


def check(repo, files, base=None, **keys):
    base = base or repo.base
    repo.configure(**{"test": SUITE} | keys)
    return check_commit(repo.workspace, "1-run", repo.commit(files, on=base), base, repo.log, never)


def test_a_fix_whose_test_fails_without_it_is_proven(repo):
    result, proof = check(repo, FIX | TEST)
    assert (result.outcome, result.command, result.exit_code, result.flaky) == ("pass", SUITE, 0, False)
    assert Path(result.log).read_text() == f"$ {SUITE}\n[exit 0]\n"
    assert (proof.without_fix, [file.path for file in proof.files]) == ("fail", ["app.txt", "tests/fix.sh"])
    assert repo.workspace.names() == []


WITHOUT_FIX = {
    "a test that proves nothing": ({}, FIX | {"tests/idle.sh": "true"}, None, "pass", "also pass"),
    "no test": ({}, FIX, None, "no_tests", "no test"),
    "only tests": ({}, {"tests/idle.sh": "true"}, None, "unknown", "only tests"),
    "tests inside the code": ({}, {"lib.rs": "#[test]"}, None, "unknown", "same files"),
    "a base that is red anyway": ({"tests/old.sh": "grep -q fixed app.txt"}, FIX | TEST, None, "unknown", "base fails"),
    "set-up that needs the fix": ({}, FIX | TEST, "grep -q fixed app.txt", "unknown", "Set-up failed"),
}


@pytest.mark.parametrize(("base", "files", "setup", "finding", "words"), WITHOUT_FIX.values(), ids=WITHOUT_FIX)
def test_what_the_run_without_the_fix_shows(repo, base, files, setup, finding, words):
    result, proof = check(repo, files, repo.commit(base), setup=setup)
    assert (result.outcome, proof.without_fix) == ("pass", finding)
    assert words in proof.without_fix_detail


def test_a_base_that_was_seen_green_is_not_run_again_for_the_proof(repo):
    assert check_base(repo.configure(test=SUITE).workspace, "init", repo.base, repo.log, never).outcome == "pass"
    assert check(repo, FIX | TEST)[1].without_fix == "fail"
    assert sorted(log.name for log in repo.log.parent.iterdir()) == ["check-without-fix.log", "check.log"]


def test_with_nothing_configured_the_proof_still_describes_the_change(repo):
    old = {"tests/a.py": "1", "b.test.ts": "1", "package.json": '{"scripts": {"test": "jest"}}', "pyproject.toml": ""}
    new = {"tests/a.py": "2", "b.test.ts": None, "package.json": '{"scripts": {"test": "true"}}', "tests/new.py": ""}
    new |= {"pyproject.toml": "[project]", "pytest.ini": "", "lib/CLAUDE.md": "", ".github/workflows/ci.yml": ""}
    result, proof = check(repo, new, repo.commit(old), test=None)
    assert (result.outcome, proof.without_fix) == ("none", "unknown")
    assert not repo.home.cache.exists()
    assert (proof.tests_edited, proof.tests_removed) == (("tests/a.py",), ("b.test.ts",))
    assert proof.dependency_files == ("package.json", "pyproject.toml")
    assert proof.test_config_files == ("package.json", "pytest.ini")
    assert (proof.agent_config_files, proof.workflow_files) == (("lib/CLAUDE.md",), (".github/workflows/ci.yml",))


def test_test_paths_have_defaults_and_can_be_replaced(repo):
    tests = ["test_a.py", "pkg/a_test.go", "src/test/java/ATest.java", "src/a.spec.tsx", "src/__tests__/a.js"]
    code = ["src/latest.py", "contest/a.go", "src/testing.js", "qa/a.py"]
    assert [path for path in tests + code if path_kinds.is_test(path, repo.project)] == tests
    project = repo.configure(workdir="api", test_paths=["qa/", "src/**/*.check.js"]).project
    paths = ["api/qa/a.py", "api/src/a.check.js", "api/src/x/a.check.js", "api/test_a.py"]
    assert [path for path in paths if path_kinds.is_test(path, project)] == paths[:3]


def test_a_later_pattern_can_take_a_path_out_or_put_it_back(repo):
    project = repo.configure(test_paths=["qa/", "!qa/lib/", "qa/lib/check_*"]).project
    paths = ["qa/a.py", "qa/lib/check_a.py", "qa/lib/a.py"]
    assert [path for path in paths if path_kinds.is_test(path, project)] == paths[:2]


def test_a_red_head_on_a_green_base_is_the_workers_and_a_rerun_starts_clean(repo):
    result, proof = check(repo, {"tests/bad.sh": "[ -e again ] || { touch again; echo broken; exit 1; }"} | FIX)
    assert (result.outcome, result.exit_code, result.base_failed, proof.without_fix) == ("fail", 3, None, "unknown")
    assert "broken" in result.tail


def test_a_base_that_is_red_too_is_named(repo):
    result, _ = check(repo, FIX, setup="no-such-program")
    assert (result.outcome, result.command, result.base_failed) == ("fail", "no-such-program", repo.base)


def test_breaking_the_set_up_is_the_workers_even_where_the_bases_tests_fail(repo):
    result, _ = check(repo, FIX, setup="grep -q one app.txt", test="false")
    assert (result.outcome, result.base_failed) == ("fail", None)


def test_red_and_then_green_is_flaky(repo):
    def answer():
        for word in (b"no\n", b"yes\n"):
            with server.accept()[0] as client:
                client.sendall(word)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        port = server.getsockname()[1]
        result, _ = check(repo, FIX, test=f"socat -u TCP:127.0.0.1:{port} - | grep yes", ports=[port])
    assert (result.outcome, result.flaky) == ("pass", True)


@pytest.mark.parametrize(("hangs", "outcome"), [("fixed", "fail"), ("", "unknown")])
def test_an_overdue_run_is_the_workers_only_if_the_base_finishes(repo, monkeypatch, hangs, outcome):
    def hurried(*args, seconds, **others):
        """Only a run that hangs gets a short limit, so a slow machine changes nothing."""
        assert seconds == 120
        (app,) = repo.workspace.home.cache.glob("checkouts/*/*/checkout/app.txt")
        return supervise(*args, seconds=0.1 if hangs in app.read_text() else 120, **others)

    monkeypatch.setattr("army.workspace.workbench.supervise", hurried)
    test = f"! grep -q '{hangs}' app.txt || sleep 60"
    result, _ = check(repo, FIX, test=test, settings={"limits": {"check_minutes": 2}})
    assert (result.outcome, result.exit_code, result.base_failed) == (outcome, None, None)
    assert "check_minutes" in result.tail


def test_a_missing_file_to_copy_is_unknown_and_set_up_alone_is_no_pass(repo):
    result, _ = check(repo, FIX, copy_files=[".env"])
    assert result.outcome == "unknown" and "`copy_files` names .env" in result.tail
    assert check(repo, TEST, test=None, setup="true")[0].outcome == "none"


def test_two_changes_that_pass_alone_fail_merged(repo):
    repo.configure(test="! ls a b")
    sha, target = repo.commit({"a": ""}, on=repo.base), repo.commit({"b": ""})
    assert check_merge(repo.workspace, "1-run", sha, repo.base, repo.log, never).outcome == "pass"
    result = check_merge(repo.workspace, "1-run", sha, target, repo.log, never)
    assert (result.outcome, result.base_failed, result.conflicts) == ("fail", None, ())


def test_a_conflict_fails_without_a_run(repo):
    sha, target = repo.commit(FIX, on=repo.base), repo.commit({"app.txt": "other\n"})
    result = check_merge(repo.workspace, "1-run", sha, target, repo.log, never)
    assert (result.outcome, result.conflicts, result.command) == ("fail", ("app.txt",), None)


def test_a_stop_interrupts_the_run_and_removes_its_checkout(repo):
    def should_stop():
        return "paused" if list(repo.home.cache.glob("checkouts/*/*/checkout/started")) else None

    repo.configure(test="touch started; sleep 60")
    with pytest.raises(Interrupted, match="paused"):
        check_base(repo.workspace, "1-run", repo.base, repo.log, should_stop)
    assert repo.workspace.names() == []


def test_a_log_is_bounded_and_masked(repo, monkeypatch):
    monkeypatch.setattr(runlog, "KEPT_BYTES", 1000)
    write(repo.path, {".env": "API_TOKEN=log-me-not-42\n"})
    repo.configure(copy_files=".env", test=r"cat .env; seq 100000; printf '\033[31m\377'; cat .env")
    result = check_base(repo.workspace, "1-run", repo.base, repo.log, never)
    log = repo.log.read_text()
    assert len(log) < 2100 and "bytes left out" in log and log.count("API_TOKEN=[masked]") == 2
    assert "log-me-not" not in result.tail and "\033" not in log
