"""How many requests GitHub gets, and that a quiet tick misses nothing."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support.cast import Act, ask, deliver, issue_of, lgtm, split
from support.github import WRITER, Job
from support.github.forges import requests_of
from support.world import eventually

from army.core.events import Branched, Shown
from army.core.forge_types import Ref, Snapshot
from army.pipeline import people, status
from army.pipeline.dispatch import Dispatcher, advance
from army.pipeline.shared_reads import SharedReads


@pytest.fixture
def world(github_world):
    github_world.hub.check_replies = False
    github_world.configure(poll_seconds=3600)
    github_world.worker.usually = lambda prompt: deliver({f"file-{issue_of(prompt)}": ""})
    return github_world


def approve(world, issue):
    """As `army approve` does it."""
    ref, since = Ref("shop", issue), time.time()
    people.approve(world.army, ref, "operator", status.last_view(world.army, ref).sha)
    people.run_quick_steps(world.army, ref, since=since)


@pytest.mark.slow
def test_an_issue_takes_at_most_50_requests(world):
    """Even a repository's first, which also makes the labels, and with CI."""
    world.repo.ci, issue = lambda *_: [Job()], world.open_issue()
    world.tick()
    approve(world, issue)
    assert world.lines("ended")[-1]["issue"] == issue
    assert len(world.hub.requests) <= 50, "\n".join(map(str, world.hub.requests))


@pytest.mark.slow
def test_a_plan_of_five_parts_takes_at_most_250_requests(world):
    world.pm.will(split("schema", ("reader", 1), ("writer", 1), ("command", 2, 3), ("manual", 4)))
    plan = world.open_issue()
    for _ in ("the plan", "its merge"):
        world.tick()
        approve(world, plan)
    assert [line["state"] for line in world.lines("ended")] == ["done"] * 6
    assert ["**Auditor: LGTM.**" in pull.body for pull in world.repo.pulls] == [True] * 6
    assert len(world.hub.requests) <= 250, "\n".join(map(str, world.hub.requests))


@pytest.mark.slow
def test_a_subtasks_comment_says_what_comes_and_changes_when_a_person_is_next(world):
    world.pm.will(split("schema", ("reader", 1)))
    world.worker.usually = lambda _: Act(None)
    world.configure(limits={"attempts": 1})
    world.approve(world.ready())
    first, second = (world.repo.issues[number] for number in (2, 3))
    assert "**army: blocked.** Next is a person" in first.comments[0].body
    assert "once a person has approved the plan, and it waits for shop#2." in second.comments[0].body
    assert sorted(second.labels) == ["army/ready", "army/triaged", "auto-eligible"]


def test_a_hold_on_the_plan_during_a_subtasks_audit_stops_its_merge(world):
    world.pm.will(split("schema", ("reader", 1)))
    world.auditor.will(lgtm(meanwhile=lambda: world.repo.label(1, "army/hold", by=WRITER)))
    world.approve(world.ready())
    assert (world.auditor.runs, world.lines("merged"), world.state(2)) == (1, [], "held")


def test_shared_reads_end_with_any_ledger_line_that_may_follow_a_push(world):
    army, shared = world.army, SharedReads()

    def head():
        shared.drop_outdated(army)
        return shared.reader("shop", world.forge).branch_head("army/plan-1")

    assert head() is None
    sha = world.repo.push("army/plan-1", {"a": ""})
    army.ledger.append(Shown(), Ref("shop", 1))
    assert head() is None
    army.ledger.append(Branched(sha=sha), Ref("shop", 1))
    assert head() == sha


@pytest.mark.slow
def test_a_quiet_tick_is_ten_free_requests_however_many_wait(world):
    world.repo.ci, world.repo.required_reviews = lambda *_: [Job()], 1
    world.configure(project={"bypass_rules": False})
    world.repo.comment(issue := world.ready(), f"/army approve {world.head(f'army/issue-{issue}')}", by=WRITER)
    for _ in range(8):
        other = world.open_issue(labels=())
        world.open_issue(body=f"Depends on #{other}")
    world.hub.settle(world.tick)

    statuses = [request.status for request in requests_of(world.hub, world.tick)]
    assert (set(statuses), len(statuses) <= 10) == ({304}, True)


@pytest.mark.slow
def test_one_poll_sees_another_services_ci_end_however_many_wait_for_it(world):
    world.configure(limits={"day_runs": 100})
    world.repo.ci = lambda *_: [Job("jenkins", "pending", via="status")]
    issues = [world.open_issue() for _ in range(6)]
    with world.dispatching() as dispatcher:
        eventually(lambda: [view.step.do for view in dispatcher.agenda.views.copy().values()] == ["await_ci"] * 6)
        dispatcher.stopping = "they all wait"
    world.hub.settle(lambda: poll(world))

    for issue in issues:
        world.repo.set_ci(f"army/issue-{issue}", Job("jenkins", via="status"))
    assert [view.step.who for view in poll(world)] == ["auditor"] * 6


def poll(world):
    """One, and the steps that need no job."""
    agenda = Dispatcher(world.army).agenda
    agenda.refresh(())
    return [advance(agenda.army, ref, source) for ref, source in agenda.take().items()]


CHANGES = {
    "a red job": lambda repo: repo.set_ci("army/issue-1", Job(state="action_required")),
    "a status": lambda repo: repo.set_ci("army/issue-1", Job(), Job("vercel", via="status", url="https://a.example")),
    "a push": lambda repo: repo.push("army/issue-1", {"more": ""}),
    "a review": lambda repo: repo.review(2, "COMMENTED", "Hm."),
    "a closed pull request": lambda repo: repo.close(2),
    "an edited comment": lambda repo: repo.edit_comment(repo.issues[1].comments[-1].id, "Later."),
    "a deleted comment": lambda repo: repo.delete_comment(repo.issues[1].comments[-1].id),
    "a deleted issue": lambda repo: repo.delete_issue(1),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_poll_notices_a_change_to_one_task_and_leaves_the_others_alone(world, change):
    world.repo.ci = lambda *_: [Job()]
    world.repo.comment(world.ready(), "Soon.", by=WRITER)
    world.pm.will(ask("Which?"))
    other = world.open_issue()
    world.hub.settle(world.tick)

    def unchanged():
        seen = [status.last_snapshot(world.army, Ref("shop", issue)) for issue in (1, other)]
        return [each.issue.number for each in world.forge.refresh(seen)]

    assert unchanged() == [1, other]
    change(world.repo)
    assert unchanged() == [other]


def test_a_look_within_the_second_of_a_change_is_not_relied_on(world):
    number = world.open_issue(labels=())
    world.repo.issues[number].updated_at = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    assert world.forge.refresh([Snapshot(issue=world.forge.issue(number))]) == []
    world.repo.issues[number].updated_at = "2020-01-01T00:00:00Z"
    assert len(world.forge.refresh([Snapshot(issue=world.forge.issue(number))])) == 1
