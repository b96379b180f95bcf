"""A disk that is really full: each story runs again in a namespace of its own, with its files on a small tmpfs."""

import os
import shutil
import subprocess
import sys
from functools import wraps

import pytest
from support.cast import FIX, TEST_COMMAND, deliver

from army.core.events import Opened, Warned
from army.core.forge_types import Ref

FILL = "cat /dev/zero > {} 2>/dev/null; true"


def on_a_small_disk(story):
    @wraps(story)
    def run(**fixtures):
        if os.environ.get("PYTEST_SMALL_DISK"):
            return story(**fixtures)
        disk = fixtures["tmp_path"] / "disk"
        disk.mkdir()
        mount = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"', disk]
        test = [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", f"--basetemp={disk}/in"]
        env = os.environ | {"PYTEST_SMALL_DISK": "1"}
        done = subprocess.run([*mount, *test, f"{__file__}::{story.__name__}"], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return run


@pytest.fixture
def chat(chat, monkeypatch):
    monkeypatch.setattr("army.pipeline.budget.LOW_DISK_BYTES", 32 * 2**20)
    return chat


@on_a_small_disk
def test_a_disk_that_fills_while_the_worker_runs_is_told_once_and_costs_no_second_run(world, chat, tmp_path):
    other = tmp_path / "someone else's"

    def fill():
        subprocess.run(["sh", "-c", FILL.format('"$0"') + '; cat /dev/zero >> "$0"', other], capture_output=True)

    def play_and_fill(*job, play=world.cast.plays):
        result = play(*job)
        if job[0].role == "worker":
            fill()
        return result

    world.cast.plays = play_and_fill
    issue = world.open_issue()
    world.tick()
    fill()
    for _ in range(2):
        world.tick(failing=True)

    assert (world.army.ledger.unfinished_runs(), world.army.ledger.damaged_lines()) == ([], [])
    assert (chat.titles, world.runs) == (["Work is on hold"], (1, 1, 0))
    assert "disk" in chat.messages[0].text
    assert "disk" in world.command("army", "status").stdout

    other.unlink()
    world.tick()

    assert sorted(chat.titles[1:]) == ["Merge shop#1 into main?", "Work has resumed"]
    assert (world.state(issue), world.read("army/issue-1", "totals.py")) == ("awaiting-approval", FIX)
    assert (world.runs, list(world.home.root.rglob(".new-*"))) == ((1, 1, 1), [])


@pytest.mark.slow
@on_a_small_disk
def test_a_run_that_leaves_no_room_at_all_still_has_its_end_recorded_and_told(world, chat, tmp_path, monkeypatch):
    monkeypatch.setattr("army.jobs.agent.ROOM_TO_SAVE_BYTES", 1)
    world.worker.will(deliver(shell=FILL.format(tmp_path / "junk")))
    issue = world.open_issue()

    world.tick()
    world.tick()

    assert [(line["outcome"], line["cost_usd"]) for line in world.lines("stopped")] == [("held", 0.25)]
    assert (chat.titles, world.runs) == (["Work is on hold"], (1, 1, 0))
    (tmp_path / "junk").unlink()
    world.tick()
    assert (world.state(issue), len(chat.titles)) == ("awaiting-approval", 3)


@pytest.mark.slow
@on_a_small_disk
def test_a_test_that_fills_the_disk_blocks_its_own_task_and_is_not_run_again_unasked(world, chat, tmp_path):
    world.configure(project={"test": f"if [ -f greedy ]; then {FILL.format('junk')}; fi; {TEST_COMMAND}"})
    world.worker.will(deliver({"greedy": ""}))
    greedy = world.open_issue()
    world.tick()
    world.configure(project={"test": "true"})
    other = world.ready()

    assert (world.state(greedy), world.state(other)) == ("blocked", "awaiting-approval")
    assert (chat.titles, world.runs) == (["shop#1 is blocked", "Merge shop#2 into main?"], (2, 2, 1))
    assert "The disk was full" in chat.messages[0].text
    world.do("retry", greedy, "mei")
    world.tick()
    assert (world.state(greedy), world.runs) == ("awaiting-approval", (2, 2, 2))


@pytest.mark.slow
@on_a_small_disk
def test_the_ledger_can_be_written_and_read_without_a_free_byte(world, tmp_path):
    ledger, task = world.army.ledger, Ref("shop", 1)
    ledger.append(Opened(), task)
    subprocess.run(["sh", "-c", FILL.format(tmp_path / "junk")], check=True)

    for _ in range(100):
        ledger.append(Warned(reason="A long reason. " * 100), task)

    assert (len(ledger.history(task)), shutil.disk_usage(tmp_path).free) == (101, 0)
