import json
import os
import signal
import subprocess
import time

import pytest
from support.cast import deliver
from support.terminal import army, on_terminal
from support.world import BIN, eventually

from army.pipeline import holds


def files(*roots):
    found = (path for root in roots for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if not path.match("cache/ledger-*.sqlite")}


@pytest.mark.slow
def test_a_dry_run_prints_each_next_step_and_writes_nothing(world):
    approved = world.ready()
    world.record_approval(approved)
    world.open_issue("Another")
    before = files(world.home.root, world.path)

    done = world.command("army-dispatch", env=os.environ | {"ARMY_DISPATCH_LIVE": "0"})

    assert done.returncode == 0
    assert "army merges it next" in done.stdout and "the PM triages it next" in done.stdout
    assert files(world.home.root, world.path) == before


@pytest.mark.slow
def test_the_variable_makes_it_live(world, monkeypatch):
    issue = world.open_issue()
    monkeypatch.setenv("ARMY_DISPATCH_LIVE", "1")
    said = army("dispatch").stdout
    assert world.state(issue) == "awaiting-approval"
    assert "shop#1 ✓ auditor: LGTM" in said and "$ army approve shop 1" in said


def test_paused_or_already_running_is_no_failure(world):
    world.open_issue()
    with world.army.lock("dispatcher"):
        assert "already running" in army("dispatch", "--live").stdout
    world.pause()
    assert "army is paused" in army("dispatch", "--live").stdout
    assert "army resume" in army("run", "shop", 1, code=1).stderr
    assert not world.lines()


def test_json_is_the_status_after_the_tick_whatever_kept_it_from_working(world):
    issue = world.open_issue()
    assert json.loads(army("dispatch", "--json").stdout) == [world.status(issue)]
    assert json.loads(army("dispatch", "--live", "--json").stdout) == [world.status(issue)]
    assert world.state(issue) == "awaiting-approval"
    world.pause()
    paused = army("dispatch", "--live", "--json")
    assert (json.loads(paused.stdout), json.loads(paused.stderr)["code"]) == ([world.status(issue)], "paused")


@pytest.mark.slow
def test_a_failing_project_fails_the_tick_and_stops_no_other(world, monkeypatch):
    issue = world.open_issue()
    world.projects = {"gone": {"repo": "acme/gone"}} | world.projects
    world.configure()
    monkeypatch.setenv("GH_TOKEN", "a-token-for-nowhere")

    assert "gone:" in army("dispatch", code=1).stderr
    assert army("dispatch", "--live", code=1).stderr.count("gone:") == 1
    assert json.loads(army("dispatch", "--live", "--json", code=1).stderr)["message"].startswith("gone:")
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
def test_run_labels_the_issue_and_ends_with_the_proof(world):
    other, issue = world.open_issue("Not this one"), world.open_issue(labels=())

    said = army("run", "shop", issue).stdout

    assert "✓ tests on" in said and "Its tests fail without the fix" in said and "\x1b" not in said
    assert (world.state(issue), world.state(other)) == ("awaiting-approval", "triage")


def test_run_names_a_missing_claude_and_places_no_hold(world):
    world.configure(claude="no-such-claude")
    assert "Claude Code was not found" in army("run", "shop", world.open_issue(), code=2).stderr
    assert not world.lines("held")


def test_run_fails_while_agents_are_on_hold(world):
    holds.place(world.army, "usage_limit", "the usage limit was reached", until=time.time() + 600)
    assert "the usage limit was reached" in army("run", "shop", world.open_issue(), code=1).stderr


@pytest.mark.slow
def test_run_shows_the_agents_tool_live_and_ctrl_c_keeps_the_work(make_world):
    world = make_world(real=True)
    world.worker.will(deliver({}, shell="touch begun.py", hangs=True))

    with on_terminal("army", "run", "shop", world.open_issue(), columns=120) as terminal:
        assert world.cast.hanging.wait(60)
        terminal.expect("Bash: touch begun.py")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.wait() == 1

    assert "shop#1 worker  0:" in terminal.text and "Traceback" not in terminal.text
    (stopped,) = world.lines("stopped")
    assert stopped["outcome"] == "stopped" and stopped["saved"]


def test_a_tick_that_a_pause_ends_does_not_say_that_the_worker_is_still_running(world):
    def pause_meanwhile(_):
        world.pause()
        return deliver(hangs=True)

    world.worker.usually = pause_meanwhile
    world.open_issue()

    (task,) = json.loads(army("dispatch", "--live", "--json").stdout)

    assert "paused" in task["next"]["reason"]


@pytest.mark.slow
def test_watch_outlasts_a_pause_picks_up_work_and_ends_on_sigterm(make_world):
    world = make_world(real=True)
    world.worker.will(deliver(hangs=True))
    world.pause()
    with subprocess.Popen([BIN / "army-dispatch", "--live", "--watch"], stdout=subprocess.PIPE, text=True) as watching:
        try:
            eventually(world.army.lock("dispatcher").path.exists)
            world.open_issue()
            world.resume()
            assert world.cast.hanging.wait(60)
        finally:
            watching.terminate()
        said = watching.stdout.read()

    assert watching.returncode == 0 and "SIGTERM" in said
    (stopped,) = world.lines("stopped")
    assert stopped["outcome"] == "stopped" and stopped["saved"] and stopped["cost_usd"] > 0
