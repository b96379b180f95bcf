"""The hook as Claude Code starts it: a process, an event on stdin, an exit status."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from army.redlines import hook

BIN = Path(__file__).parents[2] / "bin" / "army-redline-hook"
FORCE = {"tool_name": "Bash", "tool_input": {"command": "git push -f"}}


def ask(event, program=None, cwd=None, **env):
    text = event if isinstance(event, bytes) else json.dumps(event).encode()
    env = {**os.environ, "ARMY_REDLINE_ENFORCE": "1", **env}
    done = subprocess.run(program or hook.command(), shell=True, input=text, env=env, cwd=cwd, capture_output=True)
    assert done.stdout == b""
    return done.returncode, done.stderr.decode()


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def ledger(home):
    return [json.loads(line) for line in (home / "army" / "runs.jsonl").read_text().splitlines()]


def test_a_denial_names_the_rule_and_the_way_forward_and_is_recorded(user_home):
    status, said = ask(FORCE, cwd=user_home, ARMY_RUN="r1", ARMY_PROJECT="shop", ARMY_ISSUE="7")
    assert status == 2
    assert "`force-push`" in said and "Add a new commit" in said
    [line] = ledger(user_home)
    wanted = {"role": "redline", "result": "deny", "rule": "force-push", "tool": "Bash", "detail": "git push -f"}
    assert (wanted | {"run": "r1", "project": "shop", "issue": 7}).items() <= line.items()
    assert "event" not in line


@pytest.mark.parametrize("enforce", ["", "0"])
def test_without_enforcing_a_hit_is_only_recorded(user_home, enforce):
    assert ask(FORCE, cwd=user_home, ARMY_REDLINE_ENFORCE=enforce) == (0, "")
    assert ask(b"{", ARMY_REDLINE_ENFORCE=enforce) == (0, "")
    assert [(line["rule"], line["result"]) for line in ledger(user_home)] == [
        ("force-push", "warn"),
        ("unreadable", "warn"),
    ]


@pytest.mark.parametrize(
    "event",
    [bash("python -c 'print(1)' | wc"), {"tool_name": "StructuredOutput", "tool_input": {"command": "rm -r /"}}],
)
def test_an_allowed_call_leaves_no_trace(user_home, event):
    assert ask(event) == (0, "")
    assert not (user_home / "army").exists()


@pytest.mark.parametrize(
    "event", [b"", b"[]", b"\xff", b'{"tool_name": "Bash"}', json.dumps(bash("ls")).encode() + b"x", bash(None)]
)
def test_an_unreadable_event_is_denied(event):
    status, said = ask(event)
    assert status == 2
    assert "`unreadable`" in said and "Traceback" not in said


def test_an_event_saved_with_a_byte_order_mark_is_read():
    assert ask(json.dumps(bash("ls")).encode("utf-8-sig") + b"\r\n") == (0, "")


def test_secrets_reach_neither_the_ledger_nor_the_agent(user_home):
    token = "ghp_" + "a1" * 18
    status, said = ask(bash(f"rm -rf /srv/{token}/$PASSWORD"), PASSWORD="hunter2hunter2")
    everything = said + json.dumps(ledger(user_home))
    assert status == 2
    assert "[masked]" in everything and token not in everything and "hunter2" not in everything


def test_a_ledger_that_cannot_be_written_does_not_change_the_verdict(user_home):
    assert ask(FORCE, ARMY_LEDGER=str(user_home))[0] == 2
    assert ask(FORCE, ARMY_LEDGER=str(user_home), ARMY_REDLINE_ENFORCE="0")[0] == 0


@pytest.mark.parametrize("program", [None, str(BIN)], ids=["command", "bin"])
def test_the_checkout_cannot_replace_the_hooks_modules(tmp_path, program):
    for name in ("army", "json", "re", "subprocess"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(0)")
    assert "`force-push`" in ask(FORCE, program, cwd=tmp_path, PYTHONPATH=str(tmp_path))[1]


def test_the_bin_script_works_through_a_symlink(tmp_path):
    (tmp_path / "hook").symlink_to(BIN)
    assert ask(bash("ls"), str(tmp_path / "hook")) == (0, "")


def test_the_bin_script_denies_when_its_virtualenv_is_missing(tmp_path):
    (tmp_path / "bin").mkdir()
    copy = shutil.copy(BIN, tmp_path / "bin")
    status, said = ask(bash("ls"), copy)
    assert status == 2 and ".venv is missing" in said
    assert ask(bash("ls"), copy, ARMY_REDLINE_ENFORCE="0")[0] == 1


def test_an_everyday_call_imports_nothing_slow():
    status, imports = ask(bash("ls | wc > out"), hook.command().replace(" -I ", " -X importtime -I ", 1))
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert status == 0 and "army.redlines.judge" in imported
    assert not imported & {"typing", "dataclasses", "subprocess", "tree_sitter"}
