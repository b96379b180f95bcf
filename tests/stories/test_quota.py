"""How many requests GitHub gets, and that a quiet tick misses nothing."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support.cast import ask, deliver, issue_of
from support.github import WRITER, Job
from support.github.forges import requests_of

from army.core.forge_types import Ref, Snapshot
from army.pipeline import people, status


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


def test_an_issue_takes_at_most_50_requests(world):
    for ci in (None, lambda *_: [Job()]):  # The first also makes the labels.
        world.repo.ci, issue = ci, world.open_issue()
        world.hub.requests.clear()
        world.tick()
        approve(world, issue)
        assert world.lines("ended")[-1]["issue"] == issue
        assert len(world.hub.requests) <= 50, "\n".join(map(str, world.hub.requests))


def test_a_quiet_tick_is_ten_free_requests_however_many_wait(world):
    world.repo.ci, world.repo.required_reviews = lambda *_: [Job()], 1
    world.configure(project={"bypass_rules": False})
    world.approve(world.ready())
    for _ in range(8):
        other = world.open_issue(labels=())
        world.open_issue(body=f"Depends on #{other}")
    world.hub.settle(world.tick)

    statuses = [request.status for request in requests_of(world.hub, world.tick)]
    assert (set(statuses), len(statuses) <= 10) == ({304}, True)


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
