"""The two doors, as real processes: MCP, with the real claude behind it too, and `army agent`."""

import asyncio
import json
import os
import subprocess
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
from mcp import Client, StdioServerParameters
from support.cast import FIX, Act
from support.world import eventually

from army.attached import team
from army.core.errors import ArmyError
from army.demo.model import ScriptedModel, Text, ToolCall
from army.forge.github.hosts import named_certificates
from army.forge.github.login import token_login
from army.mcp import hosts
from army.mcp.server import Server

WORKERS_TOOLS = {
    *("join", "whoami", "leave", "list_tasks", "get_task", "dispatch_task", "stop_worker", "prepare_evidence"),
    *("submit", "post_message", "inbox", "doctor"),
}
OTHER_TOOLS = {"create_task", "update_task", "request_approval", "complete_plan", "triage", "review"}


def receipt_in(text):
    return json.loads(text.partition("\n")[0])  # claude may add a reminder of its own.


@pytest.mark.slow
def test_the_real_claude_configured_by_setup_claims_and_submits_a_task(world, triaged, claude_binary, tmp_path):
    issue, session = triaged(world), tmp_path / "session"
    session.mkdir()
    (session / "mcp.json").write_text(world.command("army", "setup", "--host", "claude-code").stdout)
    assert world.command("army", "install-skill").returncode == 0

    def script(request):
        said = [result.text for result in request.tool_results]
        run = receipt_in(said[2]) if len(said) > 2 else {}
        mine = {"handle": "claude-1", "run_id": run.get("run_id")}
        match request.turn:
            case 0:
                return ToolCall("mcp__army__join", {"handle": "claude-1", "role": "coder"})
            case 1:
                return ToolCall("mcp__army__dispatch_task", {"handle": "claude-1", "task": "shop#99"})
            case 2:
                return ToolCall("mcp__army__dispatch_task", {"handle": "claude-1"})
            case 3:
                test = run["evidence_command"].replace("TEXT -- COMMAND", "unit -- grep -q 'sum(items)' totals.py")
                work = f"cd {run['checkout']} && {Act(files={'totals.py': FIX}).command} && {test} 2>/dev/null"
                return ToolCall("Bash", {"command": f"{work} && git commit -qam Fix && git rev-parse HEAD"})
            case 4:
                return ToolCall("mcp__army__submit", mine | {"sha": said[3][:40], "summary": "Refunds now count."})
        return Text("Submitted.")

    options = ["--mcp-config", "mcp.json", "--allowedTools", "Bash,mcp__army", "--permission-mode", "dontAsk"]
    with ScriptedModel(script) as model:
        env = os.environ | model.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        done = subprocess.run(
            [claude_binary, "-p", *options], input=b"Take a task.", cwd=session, env=env, capture_output=True
        )
    assert done.stdout.strip() == b"Submitted.", done.stderr
    last = model.requests[-1]
    assert "army's shared task board" in last.prompt + last.system
    assert [result.is_error for result in last.tool_results] == [False, True, False, False, False]
    assert receipt_in(last.tool_results[1].text)["code"] == "unknown_task"
    sha = receipt_in(last.tool_results[-1].text)["sha"]
    assert (world.head(f"army/issue-{issue}"), world.read(sha, "totals.py")) == (sha, FIX)
    assert world.lines("evidence_logged")[0]["exhibit"]["exit_code"] == 0

    # claude and its server have gone, and no dispatcher runs.
    (checked,) = eventually(lambda: world.lines("checked"))
    assert (checked["sha"], checked["outcome"]) == (sha, "pass")
    eventually(lambda: world.status(issue)["next"]["who"] == "auditor")


def race(calls):
    argv = [sys.executable, Path(__file__).with_name("race.py"), json.dumps(calls)]
    return Counter(json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True, timeout=300).stdout))


def test_twenty_processes_racing_for_one_claim_give_one_winner(world, triaged):
    issue, army = triaged(world), world.army
    handles = [team.join(army, f"coder-{number}", "worker").handle for number in range(20)]
    outcomes = race([{"handle": handle, "task": issue} for handle in handles])
    (run,) = army.ledger.unfinished_runs()
    assert outcomes == {run.run: 1, "claimed": 19}


@pytest.mark.slow
def test_one_handle_racing_for_two_tasks_gets_one(world, triaged):
    issues = [triaged(world), triaged(world)]
    team.join(world.army, "ada", "worker")
    outcomes = race([{"handle": "ada", "task": issue} for issue in issues * 3])
    (run,) = world.army.ledger.unfinished_runs()
    assert outcomes == {run.run: 3, "one_task": 3}


@pytest.mark.slow
def test_codexs_configuration_starts_a_server_with_only_a_workers_tools(world, tmp_path, monkeypatch):
    world.home.root.rename(elsewhere := tmp_path / 'the "army" 🏠')
    monkeypatch.setenv("ARMY_HOME", str(elsewhere))
    monkeypatch.setenv("GH_TOKEN", "dummy-token-of-the-test")
    printed = world.command("army", "setup", "--host", "codex", "--profile", "worker").stdout
    assert "dummy-token" not in printed
    table = tomllib.loads(printed)["mcp_servers"]["army"]

    async def talk():
        server = StdioServerParameters(command=table["command"], args=table["args"], env=table["env"])
        async with Client(server) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == WORKERS_TOOLS
            calls = [("join", {"handle": "bo", "role": "tester"}), ("review", {}), ("list_tasks", {})]
            return [json.loads((await client.call_tool(*call)).content[0].text) for call in calls]

    joined, reviewed, listed = asyncio.run(talk())
    assert (joined["code"], reviewed["code"], listed["projects"]) == ("wrong_role", "unknown_tool", ["shop"])


def test_codexs_server_logs_in_to_an_enterprise_as_the_persons_shell_does(tmp_path):
    (authority := tmp_path / "ca.pem").touch()
    os.environ.update(GH_HOST="git.example.com", GH_ENTERPRISE_TOKEN="dummy", GIT_SSL_CAINFO=str(authority))
    table = tomllib.loads(hosts.configuration("codex", "all"))["mcp_servers"]["army"]
    given = {name: os.environ[name] for name in table["env_vars"] if name in os.environ} | table["env"]

    with patch.dict(os.environ, given | {"PATH": ""}, clear=True):
        assert token_login("https://git.example.com/api/v3").token == "dummy"
        assert named_certificates() == str(authority)


def test_both_doors_give_the_same_receipts_and_refusals(world, attach, triaged):
    issue = triaged(world)
    attach("pam", "pm")

    async def over_mcp(*call):
        async with Client(Server()) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == WORKERS_TOOLS | OTHER_TOOLS
            return json.loads((await client.call_tool(*call)).content[0].text)

    shown = world.command(
        "army", "agent", "get-task", "--task", issue, "--json", env=os.environ | {"ARMY_HANDLE": "pam"}
    )
    assert json.loads(shown.stdout) == asyncio.run(over_mcp("get_task", {"task": issue, "handle": "pam"}))
    refused = world.command("army", "agent", "dispatch_task", "--handle", "pam", "--json")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert json.loads(refused.stderr) == asyncio.run(over_mcp("dispatch_task", {"handle": "pam"}))

    options = ["--project", "shop", "--title", "Two", "--criteria", "a, b", "--criteria", "c", "--after", issue]
    assert "state: draft" in world.command("army", "agent", "create-task", "--handle", "pam", *options).stdout
    assert [(line["criteria"], line["after"]) for line in world.lines("scoped")] == [(["a, b", "c"], [["shop", 1]])]


def test_the_server_renews_the_lease_of_an_agent_that_says_nothing(world, attach, triaged, monkeypatch):
    triaged(world)
    ada, server = attach("ada", "worker"), Server()
    ada.dispatch_task()

    def session(_transport):
        asyncio.run(server.call_tool("inbox", {"handle": "ada"}))
        lease = ada.age_lease(29 * 60)
        eventually(lambda: lease.stat().st_mtime > time.time() - 600)

    monkeypatch.setattr(team, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(server, "run", session)
    server.serve()
    assert not team.member(world.army, "ada").expired


def test_doctor_reports_without_running_a_model(world, attach):
    world.configure(claude="/no/such/claude")
    findings = attach("ada", "worker").doctor()["findings"]
    assert any(each["status"] == "fail" and "claude" in each["name"].lower() and each["fix"] for each in findings)
    assert world.lines("started") == []


def test_installing_the_skill_overwrites_nothing(user_home):
    path, written = hosts.install_skill(hosts.skills_directory("codex"))
    assert (path, written) == (user_home / ".agents/skills/army/SKILL.md", True)
    assert hosts.install_skill(path.parents[1]) == (path, False)
    path.write_text("My own words.")
    with pytest.raises(ArmyError, match="left as it is"):
        hosts.install_skill(path.parents[1])
    assert path.read_text() == "My own words."
