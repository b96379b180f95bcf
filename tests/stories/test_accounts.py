"""The model's account and claude's process, through the real claude: what the person is told, and what is paid."""

import json
import os
import subprocess
import time
from unittest.mock import patch

import pytest
from support.cast import deliver
from support.model import SUBSCRIPTION_TOKEN, spend_limit, wrapped
from support.processes import descendants
from support.world import BIN

from army.demo import model


def paid(world):
    return [line["role"] for line in world.lines() if line.get("tokens")]


def store_login(home):
    login = {"accessToken": SUBSCRIPTION_TOKEN, "expiresAt": 4e12, "scopes": ["user:inference"]}
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))


def test_the_accounts_spend_limit_holds_all_tasks_and_blocks_none(make_world, chat):
    world = make_world(real=True)
    world.configure(concurrency=1, limits={"attempts": 1}, language="zh")
    world.model.script = lambda _: spend_limit()
    issues = [world.open_issue(), world.open_issue()]
    world.tick()
    world.tick()

    (notice,) = chat.messages
    assert "消费上限" in notice.text and "2099-01-01" in notice.text
    assert (len(world.lines("started")), paid(world)) == (1, [])
    assert [world.state(issue) for issue in issues] == ["triage", "triage"]

    world.model.script = world.cast.script
    world.do("cancel", issues[1], "operator")
    with patch("time.time", lambda now=time.time: now() + 61):
        world.tick()
    assert (world.state(issues[0]), paid(world)) == ("awaiting-approval", ["pm", "worker", "auditor"])


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["claude", "dispatcher"])
def test_a_killed_run_is_charged_what_its_stream_recorded(make_world, monkeypatch, victim):
    monkeypatch.setattr(model, "USAGE", {"input_tokens": 100, "output_tokens": 10})
    world = make_world(real=True)
    world.worker.will(deliver(hangs=True))
    issue = world.open_issue()
    with subprocess.Popen([BIN / "army-dispatch", "--live"]) as dispatcher:
        assert world.cast.hanging.wait(60)
        started = descendants(dispatcher.pid)
        victims = [each for each, name in started.items() if name == "claude"]
        for each in victims if victim == "claude" else (dispatcher, *started):
            each.kill()
    world.tick()

    (killed,) = world.lines("stopped")
    assert (killed["tokens"], killed["estimated"], killed["cost_usd"]) == (110, True, pytest.approx(0.0006))
    assert (world.state(issue), paid(world)) == ("awaiting-approval", ["pm", "worker", "worker", "auditor"])
    assert "Estimated" in world.command("army", "cost").stdout


@pytest.mark.slow
def test_an_answer_is_used_though_claude_does_not_exit(make_world, chat, tmp_path):
    world = make_world(real=True)
    claude = world.settings["claude"]
    lingers = f'case "$*" in *criteria_met*) {claude} "$@"; exec sleep 3600;; esac'
    world.configure(claude=wrapped(claude, lingers, tmp_path), limits={"attempts": 1})

    world.ready()

    assert (paid(world), world.lines("stopped")) == (["pm", "worker", "auditor"], [])
    assert "It does what was asked." in chat.messages[-1].text
    assert "sleep" not in descendants().values()


@pytest.mark.slow
@pytest.mark.parametrize("billing", ["subscription", "api"])
def test_a_gateway_is_never_sent_the_subscriptions_login(make_world, chat, user_home, billing):
    world = make_world(real=True)
    world.configure(billing=billing)
    store_login(user_home)
    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = SUBSCRIPTION_TOKEN
    key = os.environ.pop("ANTHROPIC_API_KEY")
    issue = world.open_issue()
    world.tick()
    world.tick()

    (notice,) = chat.messages
    assert "Nothing was sent" in notice.text and "ANTHROPIC_API_KEY" in notice.text
    assert "Nothing was sent" in world.command("pm", "-p", "Hello", input="").stderr
    assert (world.model.requests, paid(world), world.state(issue)) == ([], [], "triage")

    os.environ["ANTHROPIC_API_KEY"] = key
    world.configure(billing="api")
    world.do("retry", issue, "operator")
    world.tick()
    assert paid(world) == ["pm", "worker", "auditor"]
    assert SUBSCRIPTION_TOKEN not in str([request.headers for request in world.model.requests])
