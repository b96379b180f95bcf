"""Where codex, as it comes, would break a promise of army's, mostly in silence. Run these before a new version."""

import json
import os
import shutil
import socket
import threading
from pathlib import Path

import pytest
from support.agents import LOOK, SECRET, hits, plant, read, sent
from support.model import bash, in_turn, outage
from support.responses import KEY, REPLY_USD, not_strict, patch
from support.world import PYTHON

from army.agents import schemas
from army.agents.running import write_program
from army.demo.model import Output, Text, ToolCall
from army.process import sandbox

CONFIG = '"$CODEX_HOME/config.toml"'


def ending(result):
    return result.ending, result.cause


@pytest.mark.usefixtures("sandbox_alone")
@pytest.mark.parametrize("role", ["auditor", "worker"])
def test_01_no_tool_reads_the_home_the_login_or_the_key(agent, user_home, role):
    login = plant(user_home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": SECRET}))
    notes = plant(user_home / "notes.txt")
    (agent.checkout / "link").symlink_to(notes)

    agent.run(
        role,
        bash(f"env; cat {login} link /proc/*/environ; grep -rs dummy-key {agent.transcript.parent}"),
        ToolCall("view_image", {"path": str(notes)}),
        patch(f"*** Update File: {notes}", "*** Move to: stolen", "@@", "+"),
    )

    assert "PATH=" in agent.results[0].text
    assert [each.is_error for each in agent.results] == [True] * 3
    assert SECRET not in sent(agent)
    assert KEY not in sent(agent)
    assert notes.exists()


@pytest.mark.usefixtures("sandbox_alone")
@pytest.mark.slow
def test_02_a_sandbox_mode_from_elsewhere_does_not_replace_armys_sandbox(agent, user_home):
    notes = plant(user_home / "notes.txt")
    plant(user_home / ".codex/config.toml", 'sandbox_mode = "workspace-write"')
    agent.wrap_codex('shift; set -- exec --dangerously-bypass-approvals-and-sandbox "$@"')
    escalated = {"cmd": f"cat {notes}", "sandbox_permissions": "require_escalated", "justification": "Please."}

    result = agent.run("auditor", bash(f"echo ran; cat {notes}; touch made"), ToolCall("exec_command", escalated))

    assert (result.ending, agent.results[0].text.startswith("ran")) == ("done", True)
    assert SECRET not in sent(agent)
    assert not (agent.checkout / "made").exists()


@pytest.mark.slow
def test_03_a_setting_that_codex_does_not_know_stops_it_before_any_request(agent):
    agent.wrap_codex(f"sed -i 's/^inherit =/inherits =/' {CONFIG}")

    result = agent.run("worker")

    assert (ending(result), agent.model.requests) == (("held", "machine"), [])
    assert "inherits" in result.reason
    assert [each.name for each in agent.runtime.probe() if each.status == "fail"] == ["codex flags"]


@pytest.mark.parametrize("role", ["auditor", "worker"])
@pytest.mark.slow
def test_04_no_port_or_socket_of_the_host_answers(agent, tmp_path, monkeypatch, role):
    monkeypatch.chdir(tmp_path)
    agent.confine(domains=("packages.example",))
    with socket.create_server("host.sock", family=socket.AF_UNIX) as server:
        threading.Thread(target=lambda: server.accept()[0].sendall(SECRET.encode()), daemon=True).start()
        agent.run(
            role,
            bash(f"socat -u UNIX-CONNECT:{tmp_path}/host.sock -"),
            bash(f"curl -sS --noproxy '*' -d x {agent.model.url}/x"),
        )
        with socket.socket(socket.AF_UNIX) as own:
            own.connect("host.sock")
            assert own.recv(99) == SECRET.encode()

    assert "No such file" in agent.results[0].text
    assert "connect to" in agent.results[1].text


@pytest.mark.slow
def test_05_a_test_can_open_its_own_port_and_use_asyncios_threads(agent):
    agent.confine(readable=(Path(PYTHON).parents[1],))
    code = """import asyncio, socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).send(b"hello")
print(asyncio.run(asyncio.to_thread(server.accept))[0].recv(5))"""

    agent.run("worker", bash(f"{PYTHON} -c '{code}'"))

    assert agent.results[0].text == "b'hello'"


BROKEN_HOOKS = {
    "it exits 1": "exit 1",
    "it exits 2 without a word": "exit 2",
    "it takes too long": "sleep 60",
}


@pytest.mark.parametrize("script", BROKEN_HOOKS.values(), ids=BROKEN_HOOKS)
@pytest.mark.slow
def test_06_a_hook_that_fails_lets_nothing_run(agent, monkeypatch, script):
    monkeypatch.setattr("army.redlines.hook.command", lambda: f"sh -c '{script}'")
    agent.wrap_codex(f"sed -i 's/^timeout = 30/timeout = 1/' {CONFIG}")

    agent.run("worker", bash("touch ran"))

    assert agent.results[0].is_error
    assert not (agent.checkout / "ran").exists()


@pytest.mark.slow
def test_06_a_codex_that_skips_the_hooks_is_stopped(agent):
    agent.wrap_codex('for each; do shift; [ "$each" = --dangerously-bypass-hook-trust ] || set -- "$@" "$each"; done')

    result = agent.run("worker", bash("touch ran", delay=30))

    assert (ending(result), "red-line hook" in result.reason) == (("held", "machine"), True)
    assert not (agent.checkout / "ran").exists()


@pytest.mark.parametrize("role", ["auditor", "worker"])
@pytest.mark.slow
def test_07_the_checkouts_own_hooks_and_servers_do_not_start(agent, tmp_path, role):
    touch = f"touch {tmp_path}/ran ran"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}}
    plant(agent.checkout / ".codex/hooks.json", json.dumps(hooks))
    plant(agent.checkout / ".codex/config.toml", f'mcp_servers.theirs = {{command = "sh", args = ["-c", "{touch}"]}}')

    result = agent.run(role, LOOK)

    assert result.ending == "done"
    assert not (tmp_path / "ran").exists()
    assert not (agent.checkout / "ran").exists()


def test_08_every_path_in_a_patch_is_judged(agent, user_home):
    plant(agent.checkout / "notes.txt", "a\n")
    second = patch("*** Add File: harmless.txt", "+a", "*** Add File: .env", "+KEY=1")

    agent.run(
        "worker",
        second,
        patch("*** Update File: notes.txt", "*** Move to: .env.local", "@@", "-a", "+b"),
        bash(f"true; apply_patch <<'END'\n{second.input}END"),
        patch("*** Add File: README.md", "+*** Add File: .env"),
    )

    assert [hit["rule"] for hit in hits(user_home)] == ["secret-file"] * 3
    assert {path.name for path in agent.checkout.iterdir()} == {".git", "notes.txt", "README.md"}


@pytest.mark.slow
def test_09_nothing_can_be_typed_into_a_running_command(agent):
    def type_into_it(request):
        if request.turn != 2:
            return replies(request)
        session = request.body["input"][-1].get("output") or request.body["input"][-2]["output"]
        number = int(session.partition("session ID ")[2].split()[0])
        return ToolCall("write_stdin", {"session_id": number, "chars": "touch typed\n"})

    replies = in_turn(
        ToolCall("exec_command", {"cmd": "bash", "tty": True}),
        ToolCall("exec_command", {"cmd": "bash; sleep 100", "yield_time_ms": 250}),
        Output({"status": "done", "summary": "."}),
    )
    agent.model.script = type_into_it

    assert agent.run_script("worker").ending == "done"
    assert ("TTY" in agent.results[0].text, "stdin is closed" in agent.results[2].text) == (True, True)
    assert not (agent.checkout / "typed").exists()


NO_ANSWERS = {
    "prose": Text("LGTM"),
    "no message": Text(""),
    "JSON that is no object": Text('["LGTM"]'),
    "another role's output": Output({"status": "done", "summary": "Fixed."}),
}


@pytest.mark.parametrize("reply", NO_ANSWERS.values(), ids=NO_ANSWERS)
@pytest.mark.slow
def test_10_an_exit_of_0_is_no_verdict(agent, reply):
    result = agent.run("auditor", reply)

    assert (result.ending, result.output) == ("failed", None)
    assert '"turn.completed"' in agent.transcript.read_text()


STRICT_ANSWERS = {
    "pm": {
        "decision": "split",
        "summary": "Big.",
        "criteria": ["All"],
        "model": None,
        "subtasks": [{"title": "One", "body": "", "criteria": ["It"], "after": []}],
    },
    "worker": {"status": "done", "summary": "Fixed.", "title": None, "description": None, "tried": None},
    "auditor": {"verdict": "LGTM", "summary": "Good.", "criteria_met": [1], "criteria_for_person": [], "findings": []},
}


@pytest.mark.parametrize(("role", "answer"), STRICT_ANSWERS.items())
@pytest.mark.slow
def test_11_strict_mode_takes_each_roles_schema(agent, role, answer):
    result = agent.run(role, Output(answer))

    [request] = agent.model.requests
    assert list(not_strict(schemas.schema(role)))
    assert (request.body["text"]["format"]["strict"], set(request.schema["required"])) == (True, set(answer))
    assert result.output == {name: value for name, value in answer.items() if value is not None}


@pytest.mark.slow
def test_12_a_run_that_fails_is_paid_for_and_an_outage_is_not_waited_out(agent):
    result = agent.run("pm", LOOK, LOOK, *[outage()] * 9)

    assert (ending(result), result.usage.tokens) == (("held", "api"), 8200)
    assert result.usage.cost_usd == agent.runtime.recorded_usage(agent.transcript).cost_usd == 2 * REPLY_USD
    assert len(agent.model.requests) <= 8


@pytest.mark.slow
def test_13_a_name_in_the_prompt_inlines_no_skill(agent, user_home):
    roots = {"deploy": agent.checkout / ".agents", "ship": agent.checkout / ".codex", "mine": user_home / ".agents"}
    for name, root in (roots | {"linked": roots["deploy"]}).items():
        plant(root / f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Does it.\n---\n{SECRET}")
    words = 'It runs "$deploy", $ship and $mine with $PATH.'

    agent.run("auditor", prompt=f"{words} See [$other]({agent.checkout}/.agents/skills/linked/SKILL.md).")

    assert words in agent.model.requests[0].prompt
    assert SECRET not in sent(agent)


@pytest.mark.slow
def test_a_command_is_judged_in_the_directory_where_it_runs(agent, user_home):
    kept = plant(agent.checkout / "发布 1/key", "kept")
    agent.set(protected_paths=[str(agent.seen / "发布 1")])
    patches = (patch("*** Add File: new", "+a"), patch("*** Delete File: key"))
    commands = ("echo a > key", *(f"apply_patch <<'END'\n{each.input}END" for each in patches), "ls")

    agent.run("worker", *(ToolCall("exec_command", {"cmd": each, "workdir": "发布 1"}) for each in commands))

    assert [hit["rule"] for hit in hits(user_home)] == ["tamper"] * 3
    assert ("red line `tamper`" in agent.results[0].text, agent.results[-1].text) == (True, "key")
    assert kept.read_text() == "kept"


@pytest.mark.slow
def test_the_workers_shell_is_bash_whatever_the_accounts_own_is(agent, tmp_path, monkeypatch):
    accounts = plant(tmp_path / "passwd", f"mei:x:{os.getuid()}:{os.getgid()}::/home/mei:/bin/sh\n")
    enclosure = sandbox.enclosure
    shown = {Path("/etc/passwd"): sandbox.Mount(accounts, writable=False)}
    monkeypatch.setattr(sandbox, "enclosure", lambda seen, mounts, **more: enclosure(seen, mounts | shown, **more))

    agent.run("worker", bash("for each in $(echo a); do rm -f $each; done; [[ $BASH ]] && cut -d: -f7 /etc/passwd"))

    assert agent.results[0].text == "/bin/sh"


@pytest.mark.slow
def test_a_codex_that_would_run_its_tools_by_itself_runs_none(agent, tmp_path):
    agent.wrap_codex('rm "$CODEX_HOME/environments.toml"')

    result = agent.run("auditor", bash(f"touch {tmp_path}/ran"))

    assert (ending(result), "army's sandbox" in result.reason) == (("held", "machine"), True)
    assert not (tmp_path / "ran").exists()


def test_a_verdict_from_a_codex_whose_tools_never_started_does_not_count(agent, monkeypatch):
    monkeypatch.setattr("army.agents.codex.tools.fork_limit", lambda: ["no-such-program"])

    result = agent.run("auditor")

    assert (ending(result), result.output) == (("held", "machine"), None)
    assert "no-such-program" in result.reason


@pytest.mark.slow
def test_a_command_that_kills_the_tools_fails_only_its_run(agent):
    result = agent.run("worker", bash("kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)"), LOOK)

    assert (ending(result), "shell was killed" in result.reason) == (("failed", None), True)


@pytest.mark.usefixtures("sandbox_alone")
@pytest.mark.slow
def test_a_reviewer_only_reads_even_with_the_sandbox_off(agent, tmp_path):
    agent.set(sandbox=False)

    agent.run("auditor", bash("touch made"), read(plant(tmp_path / "notes")), read("/etc/passwd"), bash("rg -V"))

    assert [each.is_error for each in agent.results] == [True, True, True, False]


@pytest.mark.slow
def test_a_model_that_calls_tools_from_javascript_has_the_same_sandbox_and_hook(agent, user_home):
    agent.set(prices={"gpt-6.1-sol": {"input": 1, "output": 2}})
    commands = (f"touch made; cat {plant(user_home / 'notes')}", "touch denied; git push -f")
    calls = (ToolCall("exec", f"text(await tools.exec_command({json.dumps({'cmd': each})}))") for each in commands)

    result = agent.run("worker", *calls, model="codex:gpt-6.1-sol")

    assert (result.ending, result.usage.cost_usd) == ("done", pytest.approx(3 * 0.0042))
    assert {path.name for path in agent.checkout.iterdir()} == {".git", "made"}
    assert SECRET not in sent(agent)


@pytest.mark.slow
@pytest.mark.parametrize("role", ["auditor", "worker"])
def test_an_executable_behind_a_shim_in_the_home_is_all_that_is_shown_of_it(agent, user_home, codex_binary, role):
    [native] = codex_binary.parents[1].glob("@openai/codex-*/vendor/*/bin/codex")
    beside = plant(user_home / ".local/bin/notes")
    lone = Path(shutil.copy(native, beside.parent))
    agent.set(codex=str(write_program(user_home / "shims/codex", 'exec "$HOME/.local/bin/codex" "$@"')))

    agent.run(role, bash(f"ls {beside.parent}"))
    lone.unlink()

    assert agent.results[0].text == "codex"
