"""What only an agent in claude can and cannot reach. contract/ has what holds for every runtime."""

import shutil

import pytest
from support.agents import SECRET
from support.model import SUBSCRIPTION_TOKEN, bash, subscription


@pytest.mark.parametrize("role", ["pm", "auditor"])
def test_a_reading_role_has_no_tool_that_writes(agent, role):
    agent.run(role)

    assert set(agent.model.requests[0].tools) == {"Read", "Grep", "Glob", "StructuredOutput"}


def test_a_subscriber_is_not_billed_through_an_inherited_key(agent, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", SECRET)
    agent.set(**subscription(agent.model, agent.settings.claude, tmp_path))

    agent.run("pm")

    [request] = agent.model.requests
    assert request.headers["authorization"] == f"Bearer {SUBSCRIPTION_TOKEN}"
    assert "x-api-key" not in request.headers


def test_one_bad_setting_stops_the_run_instead_of_dropping_the_hook(agent, monkeypatch):
    monkeypatch.setattr("army.agents.claude.launch._denied_paths", lambda _: 7)

    result = agent.run("worker", bash("touch a"))

    assert (result.ending, result.cause) == ("held", "machine")
    assert not (agent.checkout / "a").exists()


def test_a_claude_installed_in_the_hidden_home_directory_still_has_a_shell(agent, user_home, claude_binary):
    installed = user_home / ".local/share/claude/versions/claude"
    installed.parent.mkdir(parents=True)
    shutil.copy(claude_binary, installed)
    agent.set(claude="~/.local/share/claude/versions/claude")

    agent.run("worker", bash('echo one > "$TMPDIR/note"'), bash('grep one "$TMPDIR/note"; find . -name HEAD'))
    installed.unlink()

    assert agent.results[1].text == "one\n./.git/HEAD"


def test_research_gets_the_web_tools(agent):
    result = agent.run("worker", web=True)

    assert result.ending == "done", result.reason
    assert {"WebSearch", "WebFetch"} < set(agent.model.requests[0].tools)
