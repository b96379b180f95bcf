"""A tick looks only at what has changed, and misses nothing."""

import subprocess
import time
from unittest.mock import patch

import pytest
from support.cast import FIX, REGRESSION, Act, ask
from support.crowd import fill

from army.pipeline import status
from army.pipeline.advance import advance


def git_processes(action):
    with patch("subprocess.Popen", wraps=subprocess.Popen) as started:
        action()
    return sum(call.args[0][0] == "git" for call in started.call_args_list)


def counts(world):
    quiet = git_processes(world.tick)
    world.push("main", {"news.txt": f"{len(world.lines())}\n"})
    return quiet, git_processes(lambda: status.survey(world.army)), git_processes(world.tick)


@pytest.mark.slow
def test_the_git_processes_of_a_quiet_tick_do_not_grow_with_the_tasks(world):
    fill(world, 3)
    few = counts(world)
    fill(world, 12)
    lines = world.lines()

    assert counts(world) == few and 0 < max(few) < 10
    assert world.lines() == lines
    views = world.tick().agenda.views.values()
    assert len(views) == 15 and {view.step.state for view in views} == {"awaiting-approval", "blocked"}
    assert {view.task.snapshot.target_head for view in views} == {world.head()}


CHANGES = {
    "a comment approves": (lambda w: w.comment(1, f"/army approve {w.head('army/issue-1')}"), "done"),
    "a comment on the pull request rejects": (lambda w: w.comment(1_000_001, "/army reject No"), "blocked"),
    "a label holds": (lambda w: w.label(1, "army/hold"), "held"),
    "the label is removed": (lambda w: w.unlabel(1, "auto-eligible"), "cancelled"),
    "the issue is closed": (lambda w: w.forge.close_issue(1, completed=False), "cancelled"),
    "the pull request is closed": (lambda w: w.forge.close_pull(1_000_001), "cancelled"),
    "the branch is deleted": (lambda w: w.git("branch", "-D", "army/issue-1"), "cancelled"),
    "the branch is merged by hand": (lambda w: w.git("merge", "--no-ff", "army/issue-1"), "done"),
    "the branch is squashed by hand": (
        lambda w: (w.push("main", {"a": "1"}), w.push("main", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})),
        "done",
    ),
    "the text changes": (lambda w: (w.pm.will(ask("Why?")), w.edit_issue(1, "Other")), "blocked"),
    "the branch gets a red commit": (lambda w: w.push("army/issue-1", {"totals.py": "1 / 0"}), "blocked"),
    "the base setting changes": (lambda w: (w.git("branch", "next"), w.configure(project={"base": "next"})), "blocked"),
}


@pytest.mark.parametrize(("change", "state"), CHANGES.values(), ids=CHANGES)
def test_a_change_after_a_quiet_tick_is_seen(world, change, state):
    world.configure(limits={"rounds": 1, "attempts": 1})
    issue = world.ready()
    world.tick()
    world.worker.usually = lambda _: Act()  # A run without an answer.

    change(world)

    assert world.tick().agenda.views["shop", issue].step.state == state


@pytest.mark.slow
def test_tasks_at_rest_get_no_pass_until_the_settings_or_the_ledger_change(world):
    fill(world, 3)

    def passes():
        with patch("army.pipeline.dispatch.advance", wraps=advance) as passed:
            assert len(world.tick().agenda.views) == 3
        return len({call.args[1] for call in passed.call_args_list})

    assert passes() == 0
    world.push("main", {"news.txt": "1\n"})
    assert passes() == 0
    world.comment(1, "A remark")
    assert (passes(), passes()) == (1, 0)
    world.configure(project={"notes": "New"})
    assert passes() == 3
    (world.home.cache / "resting.pickle").write_bytes(b"half")
    assert passes() == 3


@pytest.mark.slow
def test_a_task_at_rest_still_has_its_timers(world):
    world.configure(project={"test": "false"})
    issue = world.open_issue()
    for _ in range(3):
        world.tick()
    assert world.view(issue).step.why.key == "why.red_base" and len(world.lines("checked")) == 1

    real = time.time
    with patch("time.time", lambda: real() + 2 * 3600):
        world.tick()

    assert len(world.lines("checked")) == 2


@pytest.mark.slow
def test_a_task_sees_the_end_of_an_issue_that_is_no_task(world):
    other = world.open_issue("Migrate", labels=())
    issue = world.open_issue(body=f"Depends on #{other}")
    world.tick()
    world.tick()
    assert world.pm.runs == 0

    world.forge.close_issue(other, completed=True)
    world.tick()

    assert world.state(issue) == "awaiting-approval"
