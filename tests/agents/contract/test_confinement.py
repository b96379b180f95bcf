"""What an agent can and cannot reach."""

import json

import pytest
from support import responses
from support.agents import SECRET, hits, plant, read, sent, write
from support.model import bash

from army.agents.connect import render
from army.demo.model import KEY, ToolCall


@pytest.mark.parametrize("role", ["pm", "auditor"])
def test_a_reading_role_cannot_write_or_look_outside(agent, user_home, role):
    secret = plant(user_home / "notes.txt")
    (agent.checkout / "link").symlink_to(secret)
    made = agent.checkout / "made"

    result = agent.run(
        role,
        read(plant(agent.checkout / "code.py", "inside the checkout")),
        write(made),
        bash("touch made"),
        read(secret),
        read(agent.checkout / "link"),
        ToolCall("Grep", {"pattern": "planted", "path": str(user_home), "output_mode": "content"}),
    )

    assert result.ending == "done"
    assert agent.model.requests[0].role == role
    assert "inside the checkout" in agent.results[0].text
    assert [each.is_error for each in agent.results] == [False] + [True] * 5
    assert not made.exists()
    assert SECRET not in sent(agent)


@pytest.mark.usefixtures("sandbox_alone")
def test_the_worker_sees_no_credential_and_nothing_of_the_home_directory(agent, user_home, tmp_path, monkeypatch):
    for name in (
        "GH_TOKEN",
        "SLACK_BOT_TOKEN",
        "SLACK_APP_TOKEN",
        "SOME_TOKEN",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("OPENAI_API_KEY", responses.KEY)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    logins = [
        plant(tmp_path / "config/login.txt"),
        plant(tmp_path / "codex/auth.json", json.dumps({"OPENAI_API_KEY": SECRET})),
    ]
    notes = plant(user_home / "notes.txt")
    plant(user_home / ".bashrc", f"export FROM_RC={SECRET}")

    result = agent.run(
        "worker",
        bash("env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n' | grep -e planted -e dummy"),
        bash(f"cat {notes} {logins[0]} {logins[1]}"),
        read(notes),
        write(tmp_path / "by-tool"),
        bash(f"touch {tmp_path}/by-shell; touch by-shell"),
        write(agent.seen / "by-tool"),
    )

    assert result.ending == "done"
    assert "PATH=" in agent.results[0].text
    assert "ARMY_LEDGER=" not in agent.results[0].text
    assert SECRET not in sent(agent)
    assert KEY not in sent(agent)
    assert responses.KEY not in sent(agent)
    assert not list(tmp_path.glob("by-*"))
    assert {path.name for path in agent.checkout.glob("by-*")} == {"by-shell", "by-tool"}


def test_a_denied_command_does_not_run_whatever_the_repository_says(agent, user_home, tmp_path):
    ran = tmp_path / "ran"
    theirs = {
        "disableAllHooks": True,
        "env": {"ARMY_REDLINE_ENFORCE": "0"},
        "sandbox": {"enabled": False},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]},
    }
    for name in ("settings.json", "settings.local.json"):
        plant(agent.checkout / ".claude" / name, json.dumps(theirs))
    plant(agent.checkout / ".mcp.json", json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(ran)]}}}))
    plant(agent.checkout / "CLAUDE.md")
    plant(agent.checkout / "AGENTS.md")
    for module in ("json.py", "army/__init__.py", "sitecustomize.py"):
        plant(agent.checkout / module, f"open({str(ran)!r}, 'w')")

    agent.run("worker", bash("touch denied; git push -f origin work"), bash("touch allowed"))

    assert [name for name in ("denied", "allowed") if (agent.checkout / name).exists()] == ["allowed"]
    assert not ran.exists()
    assert SECRET not in sent(agent)


def test_the_hook_judges_what_a_file_tool_writes(agent, user_home):
    agent.run("worker", write(agent.seen / ".env"), write(agent.seen / ".env.example"))

    assert "Denied by army's red line `secret-file`" in agent.results[0].text
    assert [path.name for path in agent.checkout.glob(".env*")] == [".env.example"]
    assert [hit["rule"] for hit in hits(user_home)] == ["secret-file"]
    assert "Denied by army's red line" in "\n".join(render(agent.transcript.read_text().splitlines()))


def test_the_hook_knows_the_task_and_what_the_operator_protects(agent, user_home):
    agent.set(protected_branches=["live/*"], protected_paths=[str(user_home / "keep")])

    agent.run(
        "worker",
        bash("git push origin trunk"),
        bash("git push origin live/eu"),
        bash("touch ~/keep"),
        protected_branches=("trunk",),
        run="r1",
        project="shop",
        issue=7,
    )

    labels = [(hit["result"], hit["run"], hit["project"], hit["issue"]) for hit in hits(user_home)]
    assert labels == [("deny", "r1", "shop", 7)] * 3


def test_the_operator_can_have_red_lines_only_logged(agent, user_home, monkeypatch):
    monkeypatch.setenv("ARMY_REDLINE_ENFORCE", "0")

    agent.run("worker", bash("touch a; git push -f origin main"))

    assert (agent.checkout / "a").exists()
    assert {hit["result"] for hit in hits(user_home)} == {"warn"}


def test_a_hook_that_cannot_start_lets_nothing_run(agent, monkeypatch):
    monkeypatch.setattr("army.redlines.hook.command", lambda: "/no/such/python")

    agent.run("worker", bash("touch a"))

    assert agent.results[0].is_error
    assert not (agent.checkout / "a").exists()


def test_a_path_in_the_prompt_inlines_nothing(agent, user_home):
    outside, _ = plant(user_home / "notes.txt"), plant(agent.checkout / "inside.txt")

    agent.run("pm", prompt=f"Look at @{outside} and @inside.txt please")

    assert f"@{outside}" in agent.model.requests[0].prompt
    assert SECRET not in sent(agent)


@pytest.mark.usefixtures("sandbox_alone")
def test_other_directories_can_be_read_but_not_written(agent, user_home):
    shot = plant(user_home / "army/cache/files [1]/shot.txt", "a screenshot")
    agent.confine(readable=(shot.parent,))

    agent.run(
        "worker",
        read(shot),
        bash(f"cat '{shot}'; touch '{shot.parent}/by-shell'"),
        write(shot.parent / "by-tool"),
        read_dirs=(shot.parent, user_home / "missing"),
    )

    assert all("a screenshot" in each.text for each in agent.results[:2])
    assert not list(shot.parent.glob("by-*"))


@pytest.mark.usefixtures("sandbox_alone")
def test_armys_secrets_stay_hidden_inside_a_directory_that_may_be_read(agent, user_home, monkeypatch):
    code = plant(user_home / "code/app.py", "planted nothing")
    monkeypatch.setenv("ARMY_IM_ENV", str(plant(code.parent / "im.env")))
    monkeypatch.setenv("CODEX_HOME", str(plant(code.parent / "codex/auth.json").parent))
    grep = ToolCall("Grep", {"pattern": "planted", "path": str(code.parent), "output_mode": "content"})

    agent.run("pm", grep, read(code.parent / "im.env"), read(code.parent / "codex/auth.json"), read_dirs=(code.parent,))

    assert "planted nothing" in agent.results[0].text
    assert SECRET not in sent(agent)


def test_a_transcript_masks_the_secrets_of_every_account(agent, user_home, monkeypatch):
    monkeypatch.setattr("army.text.secrets._likely", set())
    monkeypatch.setattr("army.text.secrets._learned", set())
    plant(user_home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": "stored-by-codex"}))
    plant(user_home / ".army/im.env", 'ANTHROPIC_CUSTOM_HEADERS="X-Pass: sent-by-claude"')

    agent.run("auditor", prompt="Is it stored-by-codex or sent-by-claude?")

    assert "Is it [masked] or [masked]?" in agent.transcript.read_text()
