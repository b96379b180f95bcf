"""How claude's runs go and end. contract/ has what holds for every runtime."""

import json
import os
import time
from dataclasses import replace

import pytest
from support.agents import LOOK
from support.model import (
    bash,
    expired_login,
    in_turn,
    out_of_credit,
    outage,
    quota_headers,
    spend_limit,
    subscription,
    usage_limit,
)

from army.agents.claude import launch
from army.agents.claude.launch import find_claude
from army.agents.connect import runtime_for
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.jobs import Quota
from army.demo.model import HttpError, Text, ToolCall

RESET = int(time.time()) + 3600


@pytest.fixture
def subscriber(agent, tmp_path):
    agent.set(**subscription(agent.model, agent.settings.claude, tmp_path))
    return agent


def wrapper(tmp_path, line):
    script = tmp_path / "claude"
    script.write_text(f"#!/bin/sh\n{line}\n")
    script.chmod(0o755)
    return str(script)


def refusal(message):
    return HttpError(400, message, "invalid_request_error")


HOLDS = {
    "a workspace's spend limit": (spend_limit("workspace "), "api", "spend limit"),
    "a gateway's budget": (refusal("Budget has been exceeded! Current cost: 5.1"), "api", "spend limit"),
    "a disabled organization": (refusal("This organization has been disabled."), "login", "disabled"),
    "terms to accept": (refusal("You need to accept the updated Consumer Terms."), "login", "Consumer Terms"),
    "an expired key": (expired_login(), "login", "Get a new key"),
    "a server error": (outage(500), "api", "500"),
    "an overloaded API": (outage(529), "api", "529"),
    "a plain rate limit": (outage(429), "api", "429"),
    "no credit": (out_of_credit(), "api", "out of credit"),
    "an unknown model": (HttpError(404, "model: x", "not_found_error"), "machine", "`sonnet`"),
}


@pytest.mark.parametrize(("reply", "cause", "words"), HOLDS.values(), ids=HOLDS)
def test_the_environments_failure_is_a_hold(agent, reply, cause, words):
    result = agent.run("pm", reply)

    assert (result.ending, result.cause, result.usage.cost_usd) == ("held", cause, 0)
    assert words in result.reason


def test_a_usage_limit_marked_success_is_held_until_its_reset(subscriber):
    result = subscriber.run("pm", LOOK, usage_limit(RESET))

    assert '"subtype": "success"' in subscriber.transcript.read_text()
    assert (result.ending, result.cause, result.resets_at) == ("held", "usage_limit", RESET)
    assert result.usage.cost_usd > 0
    assert len(subscriber.model.requests) == 2


def test_the_fullest_window_of_the_quota_is_reported(subscriber):
    headers = quota_headers(85, RESET + 9000, "7d") | quota_headers(40, RESET)

    result = subscriber.run("pm", ToolCall("Glob", {"pattern": "*"}, headers=headers))

    assert (result.ending, result.quota) == ("done", Quota(percent=85, resets_at=RESET + 9000))


def test_a_key_without_api_billing_is_no_login(subscriber):
    del os.environ["CLAUDE_CODE_OAUTH_TOKEN"]

    result = subscriber.run("pm")

    assert (result.ending, result.cause, subscriber.model.requests) == ("held", "login", [])
    assert "claude is not logged in" in result.reason
    assert "billing: api" in result.reason
    assert f"`{subscriber.settings.claude} auth login`" in result.reason


MACHINES = {
    "an unknown flag": ('exec {claude} --no-such-flag "$@"', "--no-such-flag"),
    "another shell": ('unset CLAUDE_CODE_SHELL SHELL; exec {claude} "$@"', "army's sandboxed shell"),
    "another shell, without the guard": (
        'unset CLAUDE_CODE_SHELL SHELL CLAUDE_ENV_FILE; exec {claude} "$@"',
        "army's sandboxed shell",
    ),
    "tools that were not asked for": ('exec {claude} "$@" --tools=Agent', "instead of"),
}


@pytest.mark.parametrize(("line", "words"), MACHINES.values(), ids=MACHINES)
def test_a_claude_that_does_not_fit_holds_the_machine(agent, tmp_path, claude_binary, line, words):
    agent.set(claude=wrapper(tmp_path, line.format(claude=claude_binary)))

    result = agent.run("worker", bash("touch ran"))

    assert (result.ending, result.cause) == ("held", "machine")
    assert words in result.reason
    assert not (agent.checkout / "ran").exists()


FAILURES = {
    "JSON written as text": (Text('{"decision": "accept", "summary": "x"}'), {}, "without its structured output"),
    "endless turns": (LOOK, {}, "limit of turns"),
    "a field that sounds like money": (refusal("max_tokens is below thinking.budget_tokens"), {}, "refused"),
    "a prompt that is too long": (refusal("prompt is too long"), {}, "too long"),
}


@pytest.mark.parametrize(("reply", "job", "words"), FAILURES.values(), ids=FAILURES)
def test_the_runs_own_failure_spends_an_attempt(agent, monkeypatch, reply, job, words):
    monkeypatch.setattr(launch, "MAX_TURNS", 8)
    agent.model.script = in_turn(reply)

    result = agent.run_script("pm", **job)

    assert (result.ending, result.output) == ("failed", None)
    assert words in result.reason


@pytest.mark.slow
def test_a_long_command_and_a_slow_reply_are_not_silence(agent):
    agent.set(limits={"silence_minutes": 0.06})

    result = agent.run("worker", bash("sleep 4; echo slept"), Text("word " * 18, word_delay=0.2))

    assert result.ending == "done", result.reason
    assert agent.results[0].text == "slept"


@pytest.mark.slow
def test_a_command_may_last_as_long_as_a_check_and_no_longer(agent):
    agent.set(limits={"check_minutes": 0.01})

    result = agent.run("worker", bash("sleep 100"))

    assert result.ending == "done"
    assert "timed out" in agent.results[0].text
    assert agent.transcript.read_text().count('"type": "result"') == 1


@pytest.mark.parametrize("model", ["haiku", "sonnet", "opus", "fable"])
def test_an_estimate_is_what_claude_would_have_reported(agent, model):
    reported = agent.run("pm", LOOK, model=model).usage
    lines = agent.transcript.read_text().splitlines()
    agent.transcript.write_text(
        "\n".join([*(line for line in lines if '"type": "result"' not in line), '{"type": "us'])
    )

    estimate = runtime_for(agent.settings, model).recorded_usage(agent.transcript)

    assert estimate == replace(reported, duration_s=0, cost_usd=pytest.approx(reported.cost_usd))


def test_a_model_without_a_known_price_is_not_free_and_a_run_without_a_reply_is(tmp_path):
    runtime, transcript = runtime_for(Settings(), "new"), tmp_path / "run.jsonl"
    assert runtime.recorded_usage(transcript).cost_usd == 0

    transcript.write_text(json.dumps({"type": "usage", "id": "1", "model": "new", "output_tokens": 1_000_000}))
    assert runtime.recorded_usage(transcript).cost_usd == 50


def test_a_reply_that_a_stop_cuts_off_is_paid_for_too(agent):
    def is_writing():
        return "paused" if any(each.text for each in agent.activity) else None

    result = agent.run("pm", LOOK, Text("word " * 1000, word_delay=0.2), should_stop=is_writing)

    assert (result.ending, result.usage.tokens > 8000) == ("stopped", True)
    assert next(each.text for each in agent.activity if each.text) == "word"


ADDRESSES = {
    "https://api.anthropic.com/": True,
    "HTTPS://API.ANTHROPIC.COM:443": True,
    "": True,
    "http://api.anthropic.com": False,
    "https://api.anthropic.com.example": False,
    "https://api.anthropic.com@gateway.example": False,
    "https://gateway.example/api.anthropic.com": False,
    "https://[": False,
}


@pytest.mark.parametrize(("address", "is_anthropics"), ADDRESSES.items())
def test_only_anthropics_own_address_is_given_the_login(monkeypatch, address, is_anthropics):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "a-login")

    assert ("CLAUDE_CODE_OAUTH_TOKEN" in runtime_for(Settings(), "opus").environment()) == is_anthropics


def test_claude_comes_from_the_path_and_else_from_the_sdk(tmp_path, monkeypatch, claude_binary):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_claude(Settings()) == str(claude_binary)

    on_path = wrapper(tmp_path, "true")
    assert find_claude(Settings()) == on_path

    with pytest.raises(ConfigError, match="claude-beta"):
        find_claude(Settings(claude="claude-beta"))


def test_claude_gets_the_proxy_but_no_relative_path_entry(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([".", "/usr/bin", "", "node_modules/.bin"]))
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")

    environment = runtime_for(Settings(), "opus").environment()

    assert (environment["PATH"], environment["https_proxy"]) == ("/usr/bin", "http://127.0.0.1:9")
