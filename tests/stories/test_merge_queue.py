"""Approved changes are tested side by side, each on top of those ahead of it, and land in order."""

import json

import pytest
from support.cast import deliver, issue_of
from support.world import eventually

from army.core.forge_types import Ref
from army.pipeline import people

# It logs each tree that it is run on, waits while `gate` exists, and fails on two files named `clash-*`.
TEST = 'ls | xargs >> "$LOG"; while [ -e "$LOG.gate" ]; do sleep 0.05; done; [ "$(ls | grep -c ^clash-)" -lt 2 ]'


class Queue:
    def __init__(self, world, log):
        self.world, self.log, self.gate = world, log, log.with_suffix(".gate")
        world.configure(sandbox=False, concurrency=4, project={"test": TEST, "env": {"LOG": str(log)}})

    def ready(self, count, clashing=()):
        world = self.world
        issues = [world.open_issue(f"Task {number}") for number in range(count)]
        names = {issue: f"{'clash' if at in clashing else 'task'}-{issue}" for at, issue in enumerate(issues, 1)}
        world.worker.usually = lambda prompt: deliver({names[issue_of(prompt)]: "x"})
        world.tick()
        self.before = len(self.tested)
        return issues

    def approve(self, issues):
        """As taps do, with no dispatcher alive."""
        for issue in issues:
            self.world.record_approval(issue)
            people.run_quick_steps(self.world.army, Ref("shop", issue))

    @property
    def tested(self):
        return self.log.read_text().splitlines()

    @property
    def merge_checks(self):
        return len(self.tested) - self.before

    def landed(self):
        """The tasks in the order they landed, having seen that each tree was tested."""
        for commit in self.world.git("rev-list", "main").split()[:-1]:
            assert " ".join(sorted(self.world.git("ls-tree", "--name-only", commit).split())) in self.tested
        return [line["issue"] for line in self.world.lines("merged")]


@pytest.fixture
def queue(world, tmp_path):
    return Queue(world, tmp_path / "tested")


@pytest.mark.slow
def test_six_approvals_take_five_checks_and_land_in_order(any_world, tmp_path):
    world, queue = any_world, Queue(any_world, tmp_path / "tested")
    issues = queue.ready(6)[::-1]
    queue.approve(issues)

    shown = json.loads(world.command("army", "status", "--json").stdout)
    tasks = shown["tasks"] if isinstance(shown, dict) else shown
    assert [(each["issue"], each["queue"]) for each in tasks] == list(zip(issues[1:], range(1, 6), strict=True))
    assert "place 5 in the merge queue" in " ".join(world.command("army", "status").stdout.split())
    world.tick()

    assert (queue.landed(), queue.merge_checks, world.auditor.runs) == (issues, 5, 6)


@pytest.mark.slow
def test_one_that_fails_on_top_of_another_is_dropped_and_those_behind_it_are_tested_again(queue, world):
    first, second, clashing, behind, last = queue.ready(5, clashing=(2, 3))
    world.worker.will(deliver({f"clash-{clashing}": None, "mended": "x"}))
    queue.approve([first, second, clashing, behind, last])

    world.tick()

    assert queue.landed() == [first, second, behind, last]
    assert (world.state(clashing), world.worker.runs) == ("awaiting-approval", 6)
    assert "once the target branch was merged in" in world.worker.prompts[-1]


def test_a_change_is_not_blamed_for_one_ahead_of_it_that_never_lands(queue, world):
    first, withdrawn, behind = queue.ready(3, clashing=(2, 3))
    queue.approve([first, withdrawn, behind])
    queue.gate.touch()

    with world.dispatching():
        eventually(lambda: queue.merge_checks == 2)  # Both at once.
        people.cancel(world.army, Ref("shop", withdrawn), "mei")
        queue.gate.unlink()

    assert (queue.landed(), world.worker.runs) == ([first, behind], 3)


@pytest.mark.slow
def test_a_push_to_the_base_meanwhile_voids_the_line_up(queue, world):
    issues = queue.ready(3)
    queue.approve(issues)
    queue.gate.touch()

    with world.dispatching():
        eventually(lambda: queue.merge_checks == 2)
        world.push("main", {"by-hand": "x"})
        queue.log.write_text(
            queue.log.read_text() + " ".join(sorted(world.git("ls-tree", "--name-only", "main").split())) + "\n"
        )
        queue.gate.unlink()

    assert queue.landed() == issues


@pytest.mark.slow
def test_a_pause_in_the_middle_loses_no_place(queue, world):
    issues = queue.ready(4)[::-1]
    queue.approve(issues)
    queue.gate.touch()
    with world.dispatching():
        eventually(lambda: queue.merge_checks == 3)
        world.pause()
    assert [world.status(issue).get("queue") for issue in issues] == [None, 1, 2, 3]

    queue.gate.unlink()
    world.resume()
    world.tick()

    assert (queue.landed(), len(world.lines("approved"))) == (issues, 4)


@pytest.mark.slow
def test_a_merge_that_the_forge_refuses_keeps_nobody_waiting(github_world, tmp_path):
    world, queue = github_world, Queue(github_world, tmp_path / "tested")
    first, refused, behind = queue.ready(3)
    world.hub.fail(f"PUT .*/pulls/{world.status(refused)['pr']}/merge", status=405, message="Not allowed", times=99)
    queue.approve([first, refused, behind])

    world.tick()
    assert (queue.landed(), world.state(refused)) == ([first, behind], "blocked")

    world.hub.heal()
    world.tick()
    assert queue.landed() == [first, behind, refused]


@pytest.mark.slow
def test_on_a_red_base_they_wait_outside_the_queue_until_it_is_mended(queue, world):
    issues = queue.ready(2)
    world.push("main", {"clash-a": "x", "clash-b": "x"})
    queue.approve(issues)

    world.tick()
    assert len(world.lines("joined_queue")) == 2
    assert [world.status(issue)["next"]["who"] for issue in issues] == ["person", "person"]

    world.push("main", {"clash-b": None})
    world.tick()
    assert ([world.state(issue) for issue in issues], world.worker.runs) == (["done", "done"], 2)


@pytest.mark.slow
def test_approving_in_a_terminal_lands_those_ahead_too(queue, world):
    issues = queue.ready(3)
    queue.approve(issues[:2])

    done = world.command("army", "approve", "shop", issues[2], "--sha", world.status(issues[2])["sha"])

    assert (done.returncode, queue.landed()) == (0, issues), done.stdout + done.stderr
