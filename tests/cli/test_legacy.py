import json
import os

import pytest
from support.cast import changes, decline, deliver
from support.model import subscription
from support.terminal import army, call

from army.cli import legacy
from army.demo.model import Text


def test_each_runner_goes_as_far_as_its_own_step(any_world):
    world = any_world
    issue = world.open_issue(labels=())
    assert "not labelled" in call(legacy.run_worker, "shop", issue, code=1).stderr

    call(legacy.run_pm, "shop", issue, "haiku")
    pr = world.status(issue)["pr"]
    assert pr and world.worker.models == ["haiku"] and not world.lines("checked")
    for early in (legacy.run_pm, legacy.run_worker):
        assert "The next step is check" in call(early, "shop", issue, code=1).stderr

    world.auditor.will(changes())
    call(legacy.run_auditor, "shop", pr)
    assert world.status(issue)["next"]["action"] == "work"

    world.worker.will(deliver({"tests/test_empty.py": "assert True\n"}))
    call(legacy.run_worker, "shop", issue, "sonnet")
    call(legacy.run_auditor, "shop", pr, issue)
    assert "army approve shop 1" in call(legacy.run_auditor, "shop", pr, code=1).stderr
    assert (world.pm.runs, world.worker.models, world.auditor.runs) == (1, ["haiku", "sonnet"], 2)


def test_a_declined_issue_fails_and_is_not_triaged_again(world):
    world.pm.will(decline("It already works."))
    issue = world.open_issue()
    for _ in range(2):
        assert "It already works" in call(legacy.run_pm, "shop", issue, code=1).stderr
    assert world.pm.runs == 1


def test_the_auditor_refuses_a_pull_request_that_is_not_the_issues(world):
    pr = world.status(world.ready())["pr"]
    assert "no pull request 77" in call(legacy.run_auditor, "shop", 77, code=1).stderr
    assert "is for issue 1, not 2" in call(legacy.run_auditor, "shop", pr, 2, code=1).stderr


@pytest.mark.slow
def test_paused_runners_exit_0_and_do_nothing(world):
    issue = world.open_issue(labels=())
    world.pause()
    for name in ("army-run-pm", "army-run-worker", "army-run-auditor"):
        done = world.command(name, "shop", issue)
        assert done.returncode == 0 and "paused" in done.stdout
    assert not world.lines() and not world.forge.issue(issue).labels


def test_army_ledger_appends_the_original_fields(world):
    task = '修复 "totals"\nsecond line'
    given = {"role": "worker", "task": task, "issue": "#12", "duration": 1.5, "tokens": 900, "files": "  3"}
    done = world.command("army-ledger", *(f"--{name}={value}" for name, value in given.items()), "--result", "fail")
    call(legacy.ledger, "--role", "pm", "--issue", "", "--tokens", "")
    assert "'many' is not a number" in call(legacy.ledger, "--role", "pm", "--tokens", "many", code=2).stderr

    first, second = world.lines()
    expected = {"role": "worker", "task": task, "issue": 12, "duration_s": 1.5, "tokens": 900, "files_touched": 3}
    assert done.returncode == 0 and first == expected | {"result": "fail", "v": 1, "ts": first["ts"]}
    assert (second["issue"], second["tokens"], second["result"]) == (None, 0, "ok")
    assert json.loads(army("status", "--all", "--json").stdout) == []


@pytest.mark.slow
def test_pm_starts_claude_with_the_role_and_the_state_even_while_paused(make_world, tmp_path):
    world = make_world(real=True)
    world.configure(**subscription(world.model, world.settings["claude"], tmp_path))
    world.open_issue("Totals ignore refunds")
    world.cast.prose.usually = lambda _: Text("One task is open.")
    world.pause()
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    done = world.command("pm", "-p", "What is open?", env=os.environ | quiet, cwd=world.path, input="")

    assert (done.returncode, done.stdout.strip()) == (0, "One task is open.")
    request = world.model.requests[-1]
    assert "You are the PM" in request.system and "Totals ignore refunds" in request.system
    assert "x-api-key" not in request.headers
    assert not world.lines()
