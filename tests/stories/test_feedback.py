"""CI, reviewers, a base that moves, and rules that protect it."""

import pytest
from support.cast import BUG, FIX, REGRESSION, changes, deliver, give_up, issue_of
from support.github import BOT, OPERATOR, STRANGER, WRITER, Job
from support.world import eventually

BRANCH = "army/issue-1"


def more(name="NEWS"):
    return deliver({name: "More\n"}, summary=f"Added {name}.")


# CI.


@pytest.mark.slow
@pytest.mark.parametrize("denied", [set(), {"checks:read"}], ids=["check runs", "Actions runs"])
def test_red_ci_runs_once_more_and_then_its_log_goes_to_the_worker(github_world, denied):
    world = github_world
    world.hub.denied = denied
    world.repo.ci_command("ls totals.py; if ls tests/test_refunds.py; then ls NEWS; fi")
    world.worker.will(deliver(), more())
    issue = world.ready()

    assert "cannot access 'NEWS'" in world.worker.prompts[1]
    assert [run.attempt for run in world.repo.runs.values() if run.sha != world.head()] == [2, 1]
    assert (len(world.repo.pulls), world.auditor.runs) == (1, 1)
    assert "CI passed" in world.findings(issue)


@pytest.mark.slow
def test_the_tick_waits_for_ci_and_the_auditor_waits_for_its_result(github_world):
    world = github_world
    world.repo.ci = lambda *_: [Job(state="pending")]
    issue = world.open_issue()
    with world.dispatching():
        eventually(lambda: world.lines("checked") and world.reason(issue) == "CI is running")
        assert world.auditor.runs == 0
        world.repo.ci = lambda *_: [Job(), Job("vercel", via="status", url="https://preview.example/1")]
    assert world.state(issue) == "awaiting-approval"
    assert world.view(issue).task.snapshot.ci.preview_url == "https://preview.example/1"


@pytest.mark.slow
def test_ci_that_never_ends_is_unknown_and_the_approver_is_told(github_world, monkeypatch):
    monkeypatch.setattr("army.core.ci.CI_PATIENCE", 0)
    github_world.repo.ci = lambda *_: [Job(state="pending")]
    github_world.ready()
    assert "CI is unknown: it did not finish in time" in github_world.repo.pulls[0].body


def test_ci_that_cannot_be_read_is_unknown_and_the_approver_is_told(github_world):
    github_world.hub.denied = {"checks:read", "actions:read"}
    github_world.ready()
    assert "CI is unknown: the token may not read" in github_world.repo.pulls[0].body
    assert "the token may not read" in github_world.auditor.prompts[0]


@pytest.mark.slow
def test_flaky_ci_costs_no_round_and_no_approval(github_world):
    world = github_world
    world.repo.ci = lambda sha, attempt: [Job()]
    issue = world.ready()
    world.record_approval(issue)
    world.repo.runs[world.head(BRANCH)].jobs = [Job(state="failure")]

    world.tick()

    assert (world.state(issue), world.worker.runs, len(world.lines("ci_rerun"))) == ("done", 1, 1)


@pytest.mark.slow
def test_ci_that_is_red_and_then_green_is_shown_as_flaky(github_world):
    github_world.repo.ci = lambda sha, attempt: [Job(state="failure" if attempt == 1 else "success")]
    issue = github_world.ready()
    assert "Flaky: CI failed once" in github_world.findings(issue)
    assert github_world.worker.runs == 1


@pytest.mark.slow
def test_ci_that_turns_red_after_the_approval_stops_the_merge(github_world):
    world = github_world
    issue = world.ready()
    world.record_approval(issue)
    world.repo.set_ci(BRANCH, Job("lint", "failure", via="status"))
    world.worker.will(more())
    world.do("run_quick_steps", issue)
    world.tick()
    assert (world.read("main", "totals.py"), world.state(issue)) == (BUG, "awaiting-approval")
    assert "lint failed" in world.worker.prompts[1]


@pytest.mark.slow
def test_ci_that_is_red_on_the_base_too_is_not_the_workers_fault(github_world):
    github_world.repo.ci_command("false")
    issue = github_world.open_issue()
    github_world.tick()
    assert "CI fails on main as well" in github_world.reason(issue)
    assert (github_world.worker.runs, github_world.status(issue)["next"]["who"]) == (1, "person")


# Reviewers.


@pytest.mark.slow
def test_a_request_for_changes_is_answered_once_and_blocks_the_merge_while_it_stands(github_world):
    world = github_world
    issue = world.ready()
    pr = world.status(issue)["pr"]
    world.record_approval(issue)
    world.repo.review(pr, "CHANGES_REQUESTED", "Document it.", inline=[("totals.py", 2, "Why sum?")])
    world.worker.will(more())
    world.tick()
    world.tick()

    assert world.worker.runs == 2
    assert all(words in world.worker.prompts[1] for words in ("Document it.", "totals.py:2: Why sum?"))
    (answer,) = world.repo.issues[pr].comments
    assert "Added NEWS." in answer.body
    assert f"{WRITER} must approve or dismiss" in world.reason(issue)
    assert world.read("main", "totals.py") == BUG

    world.repo.review(pr, "APPROVED")
    world.tick()
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("state", "by"), [("APPROVED", WRITER), ("CHANGES_REQUESTED", BOT), ("CHANGES_REQUESTED", STRANGER)]
)
def test_an_approving_review_a_bot_and_a_stranger_start_nothing(github_world, state, by):
    issue = github_world.ready()
    before = github_world.status(issue)
    github_world.repo.review(before["pr"], state, "Rewrite it.", by=by)
    github_world.tick()
    assert (github_world.status(issue), github_world.worker.runs) == (before, 1)


@pytest.mark.slow
def test_a_remark_on_the_pull_request_starts_nothing_and_reaches_the_next_worker(github_world):
    world = github_world
    issue = world.ready()
    pr = world.status(issue)["pr"]
    world.repo.comment(pr, "Mind the rounding.", by=WRITER)
    world.repo.review(pr, "COMMENTED", "Two notes.", inline=[("totals.py", 2, "Why sum?")], by=OPERATOR)
    world.repo.review(pr, "COMMENTED", "Rewrite it.", by=STRANGER)
    world.tick()
    assert (world.state(issue), world.worker.runs) == ("awaiting-approval", 1)

    world.worker.will(give_up("To cents?"), more())
    world.do("reject", issue, "mei", "See my comments.")
    world.tick()
    assert all(words in world.worker.prompts[1] for words in ("Mind the rounding.", "totals.py:2: Why sum?"))
    assert "Rewrite it." not in world.worker.prompts[1]

    world.repo.comment(pr, "Yes, to cents.", by=WRITER)
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("awaiting-approval", 1)


def test_reviewers_are_asked_after_lgtm_and_a_wrong_name_only_warns(github_world):
    world = github_world
    world.configure(project={"reviewers": [WRITER, "nobody"]})
    asked_before = []
    world.auditor.usually = lambda _, usual=world.auditor.usually: (
        asked_before.extend(world.repo.pulls[0].requested_reviewers) or usual(_)
    )
    issue = world.ready()
    world.tick()
    assert (asked_before, world.repo.pulls[0].requested_reviewers) == ([], [WRITER])
    assert "cannot ask nobody" in world.findings(issue)
    assert len(world.lines("warned")) == 1


@pytest.mark.slow
def test_a_push_while_the_worker_runs_is_built_upon_and_spends_no_round(any_world):
    world = any_world
    world.configure(limits={"rounds": 1})
    issue = world.ready()
    world.do("reject", issue, "mei", "Add NEWS.")
    world.worker.will(deliver({"NEWS": "More\n"}, meanwhile=lambda: world.push(BRANCH, {"MINE": "x"})), more())
    world.tick()
    assert {"MINE", "NEWS", "tests/test_refunds.py"} <= set(world.files(BRANCH))
    assert (world.state(issue), world.lines("reviewed")[-1]["sha"]) == ("awaiting-approval", world.head(BRANCH))


# The base moves.


@pytest.mark.slow
def test_a_moved_base_is_tested_with_the_change_and_needs_no_second_approval(any_world):
    world = any_world
    issue = world.ready()
    moved = world.push("main", {"README": "Hello\n"})
    world.approve(issue)
    last = world.lines("checked")[-1]
    assert (last["kind"], last["base_sha"], last["outcome"]) == ("merge", moved, "pass")
    assert (world.state(issue), len(world.lines("started"))) == ("done", 3)
    assert {"README", "tests/test_refunds.py"} <= set(world.files())


@pytest.mark.slow
def test_two_changes_that_pass_alone_and_fail_together_never_both_land(any_world):
    world = any_world
    renaming = {"totals.py": BUG.replace("total", "add"), "tests/test_sums.py": "from totals import add\n"}
    using = {"tests/test_more.py": "from totals import total\n"}
    issues = {world.open_issue(): renaming, world.open_issue(): using}
    world.worker.usually = lambda prompt: deliver(issues[issue_of(prompt)])
    world.configure(limits={"rounds": 1})
    world.tick()
    for issue in issues:
        world.record_approval(issue)

    with world.dispatching(), world.dispatching():
        pass

    assert sorted(map(world.state, issues)) == ["blocked", "done"]
    assert world.git("rev-list", "--count", "main") == "2"
    assert "ImportError" in world.lines("checked")[-1]["tail"]


@pytest.mark.slow
def test_a_conflict_goes_to_the_worker_and_its_commit_is_reviewed_and_approved_anew(any_world):
    world = any_world
    issue = world.ready()
    first = world.head(BRANCH)
    moved = world.push("main", {"totals.py": BUG.replace("abs(item)", "abs(int(item))")})
    resolved = FIX.replace("sum(items)", "sum(map(int, items))")
    world.worker.will(deliver({}, shell=f"grep -q '<<<<<<<' totals.py && printf '%s' '{resolved}' > totals.py"))

    world.approve(issue)

    assert (world.head(), world.state(issue), world.auditor.runs) == (moved, "awaiting-approval", 2)
    assert world.git("show", "-s", "--format=%P", BRANCH).split() == [first, moved]
    assert "may have replaced what others wrote in: totals.py" in world.findings(issue)
    world.approve(issue)
    assert world.read("main", "totals.py") == resolved


@pytest.mark.parametrize("dropped", [True, False], ids=["a commit is dropped", "a message is reworded"])
def test_a_merge_never_brings_back_what_was_dropped_from_the_base(any_world, dropped):
    world, start = any_world, any_world.head()
    world.push("main", {"leak.txt": "customers\n"})
    issue = world.ready()
    reworded = world.git("commit-tree", "-p", start, "-m", "Reworded", "main^{tree}")
    world.git("update-ref", "refs/heads/main", start if dropped else reworded)
    if not world.repo:
        world.git("reset", "--hard")

    world.approve(issue)

    assert (world.state(issue), "leak.txt" in world.files()) == (("blocked", False) if dropped else ("done", True))
    assert ("git rebase --onto main" in world.reason(issue)) == dropped


def test_a_push_to_the_base_just_before_the_merge_is_tested_first(github_world):
    world = github_world
    issue = world.ready()
    world.record_approval(issue)
    look, pushes = world.hub._route, [{"tests/test_late.py": "from totals import total\nassert total([-1]) == 1\n"}]

    def pushing(request, headers):
        if pushes and request.path.endswith("/pulls/2"):
            world.push("main", pushes.pop())
        return look(request, headers)

    world.hub._route = pushing
    world.configure(limits={"rounds": 1})
    world.tick()
    assert (pushes, world.read("main", "totals.py"), world.state(issue)) == ([], BUG, "blocked")


# A red base.


@pytest.mark.slow
def test_a_red_base_does_not_blame_the_worker_and_its_repair_lets_the_task_go_on(any_world):
    world = any_world
    world.push("main", {"tests/test_red.py": "assert False\n"})
    world.worker.will(deliver(), deliver({}))
    issue = world.open_issue()
    world.tick()
    world.tick()
    assert "fails on main as well" in world.reason(issue)
    assert (world.worker.runs, len(world.lines("checked"))) == (1, 1)

    world.push("main", {"tests/test_red.py": "assert True\n"})
    world.tick()

    assert (world.state(issue), world.view(issue).task.record.rounds) == ("awaiting-approval", 0)


@pytest.mark.slow
def test_a_change_that_turns_a_red_base_green_goes_through(world):
    world.push("main", {"tests/test_refunds.py": REGRESSION})
    world.worker.will(deliver({"totals.py": FIX}))
    world.approve(world.ready())
    assert world.read("main", "totals.py") == FIX


# Rules on GitHub.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "value", "cause"),
    [
        ("required_reviews", 1, "requires an approving review"),
        ("required_checks", ["build"], "requires a status check"),
        ("merge_methods", {"rebase"}, "`squash` cannot be used"),
        ("require_signatures", True, "verified signatures"),
    ],
)
def test_a_refused_merge_names_its_cause_and_goes_through_once_that_is_gone(github_world, rule, value, cause):
    world = github_world
    world.repo.admins_pass = False
    issue = world.ready()
    usual = getattr(world.repo, rule)
    setattr(world.repo, rule, value)
    world.approve(issue)
    world.tick()
    assert (world.state(issue), len(world.lines("stalled"))) == ("blocked", 1)
    assert cause in world.reason(issue)

    setattr(world.repo, rule, usual)
    world.tick()
    assert (world.state(issue), len(world.lines("approved"))) == ("done", 1)


@pytest.mark.slow
def test_a_refused_push_names_its_cause_and_keeps_the_commit(github_world):
    world = github_world
    world.repo.refuse_pushes("GH013: Repository rule violations found")
    issue = world.open_issue()
    world.tick()
    assert (world.state(issue), "GH013" in world.reason(issue)) == ("blocked", True)
    world.repo.refuse_pushes(None)
    world.tick()
    assert (world.state(issue), world.worker.runs) == ("awaiting-approval", 1)


@pytest.mark.slow
def test_a_token_that_may_not_set_a_status_only_warns(github_world):
    github_world.hub.denied = {"statuses:write"}
    issue = github_world.ready()
    assert "refused to set a status" in github_world.findings(issue)
    github_world.approve(issue)
    assert github_world.state(issue) == "done"


# Proof.


@pytest.mark.slow
def test_the_proof_reaches_the_pull_request_and_the_auditor(github_world):
    world = github_world
    world.worker.will(deliver(deliver().files | {"tests/test_sums.py": "", "requirements.txt": "six\n"}))
    world.ready()
    for text in (world.repo.pulls[0].body, world.auditor.prompts[0]):
        assert all(fact in text for fact in ("for file in tests/", "without the fix", "requirements.txt"))
    assert "Existing tests edited: tests/test_sums.py" in world.repo.pulls[0].body


# What a person asked for, or cured.


@pytest.mark.slow
def test_a_rejection_outlasts_a_push_and_may_turn_out_to_be_answered_by_it(world):
    issue = world.ready()
    world.do("reject", issue, "mei", "Round to cents.")
    pushed = world.push(BRANCH, {"rounding.py": ""})
    world.worker.will(deliver({}))
    world.tick()
    assert "Round to cents." in world.worker.prompts[1]
    assert (world.state(issue), world.status(issue)["sha"]) == ("awaiting-approval", pushed)


@pytest.mark.slow
def test_a_retry_runs_a_red_check_again_before_any_worker(world):
    world.configure(project={"test": 'test ! -e tests/test_refunds.py || test -n "$DB"'})
    world.worker.will(deliver(), give_up("The new test needs DB."))
    issue = world.open_issue()
    world.tick()
    world.configure(project={"env": {"DB": "test"}})
    world.do("retry", issue, "mei")
    world.tick()
    assert (world.state(issue), world.worker.runs) == ("awaiting-approval", 2)


@pytest.mark.slow
def test_a_test_command_that_is_added_later_is_run(world):
    world.configure(project={"test": None})
    world.ready()
    world.configure(project={"test": "true"})
    world.tick()
    assert [line["outcome"] for line in world.lines("checked")] == ["none", "pass"]


@pytest.mark.slow
def test_a_pass_lapses_with_the_settings_that_it_ran_with_and_with_no_others(world):
    issue = world.ready()
    world.configure(project={"notes": "Be brief."})
    world.tick()
    assert len(world.lines("checked")) == 1
    world.record_approval(issue)
    world.configure(limits={"rounds": 1}, project={"test": "test ! -e tests/test_refunds.py"})
    world.tick()
    assert (world.state(issue), world.read("main", "totals.py")) == ("blocked", BUG)


@pytest.mark.slow
def test_a_person_can_take_back_a_rejection(world):
    issue = world.ready()
    world.do("reject", issue, "mei", "Wrong button.")
    world.approve(issue, override="I meant to approve.")
    assert (world.state(issue), world.worker.runs) == ("done", 1)


@pytest.mark.slow
def test_a_rejection_needs_no_change_once_the_person_has_answered_the_workers_doubt(world):
    issue = world.ready()
    delivered = world.head(BRANCH)
    world.worker.will(give_up("It does round. Did you mean something else?"), deliver({}))
    world.do("reject", issue, "mei", "Round to cents.")
    world.tick()
    world.comment(issue, "You are right, leave it.")
    world.tick()
    assert (world.state(issue), world.status(issue)["sha"], world.worker.runs) == ("awaiting-approval", delivered, 3)


@pytest.mark.slow
def test_a_base_that_is_repaired_while_the_worker_runs_is_merged_in(world):
    world.push("main", {"tests/test_red.py": "assert False\n"})
    world.worker.will(deliver(meanwhile=lambda: world.push("main", {"tests/test_red.py": ""})), deliver({}))
    world.ready()
    assert world.worker.runs == 2


def test_a_red_base_stays_red_while_its_next_ci_runs(github_world):
    world = github_world
    world.repo.ci_command("false")
    issue = world.open_issue()
    world.tick()
    world.repo.set_ci(world.push("main", {"README": ""}), Job(state="pending"))
    world.tick()
    assert (world.worker.runs, "fails on main as well" in world.reason(issue)) == (1, True)


@pytest.mark.slow
def test_a_conflict_is_no_send_back(world):
    world.configure(limits={"rounds": 2})
    world.auditor.will(changes(), changes())
    world.worker.will(deliver(), more(), deliver({"totals.py": FIX}))
    issue = world.open_issue()
    world.tick()
    world.push("main", {"totals.py": BUG.replace("abs(item)", "abs(+item)")})
    world.approve(issue, override="It is fine.")
    assert (world.state(issue), world.worker.runs) == ("awaiting-approval", 3)


@pytest.mark.slow
def test_commits_pushed_after_a_merge_by_hand_are_kept(github_world):
    world = github_world
    issue = world.ready()
    merged = world.head(BRANCH)
    world.repo.merge(world.status(issue)["pr"])
    later = world.push(BRANCH, {"later.py": ""})
    world.tick()
    assert (world.state(issue), world.status(issue)["sha"], world.head(BRANCH)) == ("done", merged, later)
