"""Statuses, check runs and Actions."""

import pytest
from support.github import Job
from support.github.forges import new_forge, requests_of

from army.core.errors import Unavailable

CASES = {
    "no CI is not pending": ([], "none", []),
    "a green job": ([Job()], "pass", []),
    "a green status": ([Job(via="status")], "pass", []),
    "a red job beside a green status": ([Job("a", "failure"), Job("b", via="status")], "fail", ["a"]),
    "a red status beside a green job": ([Job("a"), Job("b", "error", via="status")], "fail", ["b"]),
    "a job runs on after another failed": ([Job("a", "failure"), Job("b", "pending")], "pending", None),
    "a job waits for the one before it": ([Job("a"), Job("b", "waiting")], "pending", []),
    "a timeout": ([Job("a", "timed_out")], "fail", ["a"]),
    "a cancelled job": ([Job("a", "cancelled")], "fail", ["a"]),
    "a cancelled job that ran elsewhere": ([Job("a", "cancelled"), Job("a")], "pass", []),
    "a skipped job beside a green one": ([Job("a", "skipped"), Job("b")], "pass", []),
    "only skipped jobs": ([Job("a", "skipped")], "none", []),
    "a run that someone must allow": ([Job("a", "action_required")], "unknown", []),
}


@pytest.fixture
def sha(shop):
    return shop.head("main")


@pytest.mark.parametrize(("jobs", "outcome", "failed"), CASES.values(), ids=CASES)
def test_the_outcome_is_the_same_with_and_without_the_checks_api(hub, shop, forge, sha, jobs, outcome, failed):
    shop.set_ci(sha, *jobs)
    for hub.denied in (set(), {"checks:read"}):
        ci = forge.ci(sha, expected=True)
        assert ci.outcome == outcome
        assert failed is None or [job.name for job in ci.failed] == failed
        assert (ci.started_at > 0) == (outcome == "pending")


@pytest.mark.parametrize("denied", [{"checks:read", "actions:read"}, {"statuses:read"}])
def test_what_cannot_be_read_is_never_green(hub, shop, forge, sha, denied):
    shop.set_ci(sha, Job("a"), Job("b", via="status"))
    hub.denied = denied
    ci = forge.ci(sha)
    assert ci.outcome == "unknown" and "the token may not read" in ci.detail


def test_armys_own_status_is_left_out_and_written_only_on_change(hub, shop, forge, sha):
    for each in (forge, new_forge()):
        each.set_status(sha, "failure", "🚫 " + "long " * 60)
    assert (len(shop.statuses[sha]), forge.ci(sha).outcome) == (1, "none")


def test_a_status_is_written_again_after_a_write_of_unknown_outcome(hub, shop, forge, sha):
    forge.set_status(sha, "pending", "In review")
    hub.fail("POST", after=True)
    with pytest.raises(Unavailable):
        forge.set_status(sha, "success", "LGTM")
    forge.set_status(sha, "pending", "In review")
    assert shop.statuses[sha][-1]["state"] == "pending"


@pytest.mark.parametrize("via", ["status", "check"])
def test_a_preview_deployment_is_linked(shop, forge, sha, via):
    preview = Job("netlify/shop/deploy-preview", via=via, url="https://preview.example/1")
    shop.set_ci(sha, Job("coverage", via=via, url="https://coverage.example/1"), preview)
    assert forge.ci(sha).preview_url == "https://preview.example/1"


def test_the_end_of_a_log_is_fetched_without_the_token(hub, shop, forge, sha):
    shop.set_ci(sha, Job("test", "failure", "noise\n" * 20_000 + "断言失败: 2 != 3"))
    log = forge.ci_log(forge.ci(sha).failed[0])

    assert log.startswith("noise\n") and log.endswith("noise\n断言失败: 2 != 3\n") and len(log) < 60_000
    assert [request.authorised for request in hub.transfers] == [False]


def test_without_a_log_there_is_the_checks_report_or_its_link(hub, shop, forge, sha):
    status = Job("c", "failure", via="status", url="https://ci.example/7")
    shop.set_ci(sha, Job("a", "failure"), Job("b", "failure", "2 tests failed", via="check"), status)
    hub.denied = {"actions:read"}
    logs = {job.name: forge.ci_log(job) for job in forge.ci(sha).failed}

    assert "exit code 1" in logs["a"] and "2 tests failed" in logs["b"] and "https://ci.example/7" in logs["c"]


@pytest.mark.parametrize("denied", [set(), {"checks:read"}])
def test_a_failed_job_is_run_again_once_and_gets_a_new_id(hub, shop, forge, sha, denied):
    hub.denied = denied
    shop.ci = lambda sha, attempt: [Job("test", "failure" if attempt < 3 else "success")]
    first = forge.ci(sha).failed

    assert forge.rerun_ci(sha, first) and forge.rerun_ci(sha, first)
    second = forge.ci(sha).failed
    assert (shop.runs[sha].attempt, second[0].name) == (2, "test") and second[0].id != first[0].id
    assert forge.rerun_ci(sha, second)
    assert forge.ci(sha).outcome == "pass"


def test_what_cannot_be_run_again_says_so(hub, shop, forge, sha):
    shop.set_ci(sha, Job("a", "failure", via="status"), Job("b", "failure"))
    status, job = forge.ci(sha).failed
    hub.denied = {"actions:write"}
    assert (forge.rerun_ci(sha, [status]), forge.rerun_ci(sha, [job])) == (False, False)


def test_a_token_without_the_checks_api_is_not_refused_on_every_look(hub, shop, forge, sha):
    hub.denied = {"checks:read"}
    shop.ci_command("grep two app.py || { echo no two; exit 1; }")
    assert forge.ci_log(forge.ci(sha).failed[0]) == "no two\n"

    fixed = shop.push("main", {"app.py": "two\n"})
    assert [request.status for request in requests_of(hub, lambda: forge.ci(fixed))] == [200, 200]
    assert forge.ci(fixed).outcome == "pass"
