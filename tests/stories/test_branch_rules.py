"""A protected branch on GitHub, under a token that may pass its rules."""

import os

import pytest
from support.cast import BUG, FIX, deliver, issue_of
from support.github import OPERATOR, WRITER, Drop, Job

BRANCH = "army/issue-1"


@pytest.fixture
def world(github_world):
    github_world.repo.roles["lu"] = "write"
    return github_world


def approve_in_a_comment(world, issue, by=WRITER):
    world.repo.comment(issue, f"/army approve {world.status(issue)['sha']}", by=by)
    world.tick()


def is_merged(world):
    return {BUG: False, FIX: True}[world.read("main", "totals.py")]


@pytest.mark.slow
@pytest.mark.parametrize("rules_in", ["protection", "ruleset"])
def test_a_writers_approval_waits_for_the_required_reviews(world, rules_in):
    world.repo.required_reviews, world.repo.rules_in = 2, rules_in
    world.configure(project={"reviewers": ["lu"]})
    issue = world.ready()
    world.repo.review(2, "APPROVED")
    approve_in_a_comment(world, issue)

    assert "requires 2 approving reviews on GitHub, and has 1: it waits for lu" in world.reason(issue)
    assert (is_merged(world), world.status(issue)["next"]["who"]) == (False, "person")

    world.repo.review(2, "APPROVED", by="lu")
    world.tick()
    assert (is_merged(world), len(world.lines("approved")), len(world.lines("started"))) == (True, 1, 3)


@pytest.mark.parametrize(("setting", "merged"), [(None, True), (False, False)])
def test_an_admins_own_approval_merges_past_the_rules_unless_the_project_forbids_it(world, setting, merged):
    world.repo.required_reviews = 1
    world.configure(project={"bypass_rules": setting})
    approve_in_a_comment(world, issue := world.ready())
    assert not is_merged(world)
    approve_in_a_comment(world, issue, by=OPERATOR)
    assert is_merged(world) == merged


def test_a_branch_that_only_bypass_may_update_is_named_and_bypass_rules_lets_any_approval_past(world):
    world.repo.restricts_updates, world.repo.rules_in = True, "ruleset"
    assert any(each.status == "warn" and "only by bypassing" in each.message for each in world.forge.probe())
    approve_in_a_comment(world, issue := world.ready())
    assert (is_merged(world), "restricted updates" in world.reason(issue)) == (False, True)

    world.configure(project={"bypass_rules": True})
    world.tick()
    assert is_merged(world)


@pytest.mark.slow
def test_a_tap_in_a_chat_is_no_admins_approval_and_the_operators_command_is(world):
    world.repo.required_reviews = 1
    world.do("approve", issue := world.ready(), "feishu:ou_1", world.head(BRANCH))
    assert "An admin's own approval" in world.reason(issue)
    world.approve(issue)
    assert is_merged(world)


def test_rules_that_cannot_be_read_are_not_no_rules(world):
    world.repo.linear_history, world.hub.denied = True, {"administration:read"}
    approve_in_a_comment(world, issue := world.ready())
    assert (is_merged(world), "rules that army cannot read" in world.reason(issue)) == (False, True)

    world.hub.denied = set()
    list(world.forge.probe())
    world.tick()
    assert is_merged(world)


@pytest.mark.slow
@pytest.mark.parametrize("has_graphql", [True, False])
def test_a_required_deployment_is_kept_though_rest_does_not_show_it(world, has_graphql):
    world.repo.awaits_deployment = True
    world.hub.fail("QUERY", times=0 if has_graphql else float("inf"))
    approve_in_a_comment(world, issue := world.ready())
    assert not is_merged(world)
    assert ("required deployments" if has_graphql else "a rule of main is not met") in world.reason(issue)

    world.repo.awaits_deployment = False
    world.tick()
    assert is_merged(world)


@pytest.mark.slow
def test_a_merge_queue_is_used_where_it_is_the_only_rule(world):
    world.repo.merge_queue = True
    approve_in_a_comment(world, world.ready())
    assert (is_merged(world), world.repo.issues[2].queued) == (False, world.head(BRANCH))


@pytest.mark.slow
@pytest.mark.parametrize("lacks", ["plan", "server"])
def test_a_github_without_rulesets_has_none(world, lacks):
    world.repo.lacks = lacks
    approve_in_a_comment(world, world.ready())
    assert is_merged(world)


@pytest.mark.slow
def test_an_open_conversation_is_named_and_resolving_it_is_noticed(world):
    world.repo.require_resolution = True
    issue = world.ready()
    world.repo.review(2, "COMMENTED", inline=[("totals.py", 2, "Why?")], by="lu")
    approve_in_a_comment(world, issue)
    assert "it waits for lu to resolve theirs" in world.reason(issue)

    world.hub.settle(world.tick)
    world.repo.issues[2].resolved = True  # Nothing's `updated_at` moves.
    world.tick()
    assert is_merged(world)


@pytest.mark.slow
def test_with_an_app_the_operator_reviews_its_pull_request_on_a_protected_branch(world, tmp_path):
    os.environ.update(world.hub.install_app(tmp_path))
    world.repo.required_reviews, world.repo.code_owner, world.hub.denied = 1, OPERATOR, {"administration:read"}
    world.worker.will(deliver(meanwhile=world.hub.app.tokens.clear))  # Its token ends during the run.
    world.approve(issue := world.ready())
    assert "someone with write access other than acme-army[bot]" in world.reason(issue)

    world.repo.review(2, "APPROVED", by=OPERATOR)
    world.tick()
    assert (is_merged(world), world.worker.runs, world.lines("held")) == (True, 1, [])


@pytest.mark.slow
def test_a_branch_that_must_be_up_to_date_keeps_its_audit_and_its_approval(world):
    world.repo.require_up_to_date, world.repo.required_checks, world.repo.admins_pass = True, ["test"], False
    world.repo.ci = lambda *_: [Job()]
    world.worker.usually = lambda prompt: deliver({f"file-{issue_of(prompt)}": ""})
    issues = [world.open_issue(), world.open_issue()]
    world.tick()
    for issue in issues:
        world.record_approval(issue)
    lost = [Drop()]

    def lose_the_pushs_reply(when, request):
        if (when, request.method) == ("after", "PUSH") and lost:
            raise lost.pop()

    world.hub.on_write = lose_the_pushs_reply
    world.tick()

    assert ([world.state(issue) for issue in issues], lost) == (["done", "done"], [])
    assert {"file-1", "file-2"} <= set(world.files())
    assert (world.auditor.runs, len(world.lines("approved")), world.lines("lapsed")) == (2, 2, [])
    assert world.lines("updated")[0]["sha"] == world.lines("merged")[1]["sha"]


def test_a_token_that_cannot_read_check_runs_still_brings_a_branch_up_to_date(world):
    world.repo.require_up_to_date, world.repo.required_checks, world.hub.denied = True, ["test"], {"checks:read"}
    world.repo.ci = lambda *_: [Job()]
    issue = world.ready()
    world.push("main", {"other.txt": ""})
    approve_in_a_comment(world, issue)
    assert (is_merged(world), len(world.lines("updated"))) == (True, 1)


@pytest.mark.slow
def test_armys_own_status_is_kept_as_a_required_check(world):
    world.repo.required_checks = ["army"]
    world.configure(project={"test": None})
    approve_in_a_comment(world, issue := world.ready())
    assert (is_merged(world), "`army`" in world.reason(issue)) == (False, True)


@pytest.mark.parametrize(("rules_in", "lacks"), [("ruleset", None), ("protection", "server")])
def test_a_merge_queue_is_followed_to_its_end(world, rules_in, lacks):
    repo = world.repo
    repo.merge_queue, repo.required_checks, repo.rules_in, repo.lacks = True, ["test"], rules_in, lacks
    repo.ci = lambda *_: [Job()]
    world.approve(issue := world.ready())
    assert (repo.issues[2].queued, world.state(issue), is_merged(world)) == (world.head(BRANCH), "review", False)

    repo.leave_queue(2, merged=False)
    world.tick()
    assert (world.state(issue), "dropped it" in world.reason(issue)) == ("blocked", True)
    world.do("retry", issue, "mei")
    world.do("hold", issue)
    assert (len(world.lines("enqueued")), repo.issues[2].queued) == (2, None)

    world.do("retry", issue, "mei")
    repo.leave_queue(2, merged=True)
    world.tick()
    assert (world.state(issue), is_merged(world), len(world.lines("approved"))) == ("done", True, 1)


def test_doctor_says_what_the_rules_mean(world):
    assert "No rule on main" in "".join(finding.message for finding in world.forge.probe())
    vars(world.repo).update(
        required_reviews=2,
        required_checks=["test"],
        code_owner="lu",
        require_resolution=True,
        require_signatures=True,
        linear_history=True,
        army_branch_rules=["creation", "non_fast_forward"],
    )
    world.configure(project={"merge_method": "merge"})
    said = [f"{finding.status} {finding.message}" for finding in world.forge.probe()]

    for status, words in (
        ("warn", "operator, whose token this is, cannot approve their own pull request"),
        ("ok", "requires these checks: test"),
        ("ok", "a code owner's review"),
        ("ok", "resolved conversations"),
        ("warn", "requires signed commits"),
        ("fail", "requires a linear history, which rules out `merge`"),
        ("warn", "`army/*`. It forbids creating them"),
    ):
        assert any(line.startswith(status) and words in line for line in said), (words, said)


def test_githubs_verdict_is_asked_again_while_a_task_waits_for_it(world):
    world.repo.required_checks, world.hub.denied = ["test"], {"checks:read"}
    world.repo.ci = lambda *_: [Job()]
    issue = world.ready()
    world.repo.mergeable_unknown = True
    approve_in_a_comment(world, issue)
    world.hub.settle(world.tick)
    assert not is_merged(world)

    world.repo.mergeable_unknown = False  # Nothing's `updated_at` moves.
    world.tick()
    world.tick()  # A poll's spare requests go to CI and to the verdict in turns.
    assert is_merged(world)
