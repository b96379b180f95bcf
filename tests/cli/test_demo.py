import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.terminal import army, on_terminal
from support.world import CLAUDE

from army.home import Home
from army.pipeline.army import Army

EXAMPLE = Path(__file__).parents[2] / "runs.example.jsonl"


@pytest.fixture(autouse=True)
def pinned_claude(user_home, monkeypatch):
    monkeypatch.setenv("PATH", f"{CLAUDE.parent}:{os.environ['PATH']}")


def story(ledger):
    lines = map(json.loads, ledger.read_text().splitlines())
    return [(line["role"], line.get("event"), line["result"]) for line in lines if line.get("event") != "shown"]


def test_the_demo_merges_a_real_fix_and_touches_nothing_of_the_users(user_home, tmp_path, make_world):
    world = make_world("github")
    world.pause()
    (user_home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    before = {path: path.stat().st_mtime_ns for path in user_home.rglob("*")}
    kept, own = tmp_path / "kept 演示", {"ARMY_LEDGER": str(user_home / "mine.jsonl"), "ARMY_DISPATCH_LIVE": "1"}

    done = world.command("army", "demo", "--keep", kept, env=os.environ | own, input="")

    assert (done.returncode, done.stderr) == (0, "")
    steps = ("scripted", "pm: accept", "red line denied", "CHANGES", "LGTM", "without the fix", "no terminal", "Merged")
    assert re.search(".*".join(steps), done.stdout, re.DOTALL)
    fixed = {}
    exec((kept / "tab" / "tab.py").read_text(), fixed)
    assert fixed["split"](10000, 3) == [3334, 3333, 3333]
    assert {path: path.stat().st_mtime_ns for path in user_home.rglob("*")} == before
    assert world.hub.quota_used == 0
    assert story(kept / "runs.jsonl") == story(EXAMPLE)
    assert "is not empty" in army("demo", "--keep", kept, code=2).stderr


@pytest.mark.slow
def test_without_a_sandbox_it_says_so_and_on_a_terminal_it_asks(tmp_path):
    (broken := tmp_path / "broken").mkdir()
    (broken / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create new namespace' >&2\nexit 1\n")
    (broken / "bwrap").chmod(0o755)
    (scratch := tmp_path / "t").mkdir()

    with on_terminal(
        "army", "demo", columns=120, PATH=f"{broken}:{os.environ['PATH']}", TMPDIR=str(scratch)
    ) as terminal:
        terminal.expect("into main? [y/N")
        terminal.type("n")
        assert terminal.wait() == 0

    assert "The sandbox cannot start: No permissions" in terminal.text
    assert "nothing was merged" in terminal.text and "Merged into" not in terminal.text
    assert not list(scratch.glob("army-*"))


def test_the_example_ledger_opens_and_names_no_machine():
    home = Home.from_env()
    home.root.mkdir()
    shutil.copy(EXAMPLE, home.ledger)
    ledger = Army.open().ledger

    assert [(each.ref, each.state) for each in ledger.ended_tasks()] == [(("tab", 1), "done")]
    assert not ledger.damaged_lines()
    assert ("redline", None, "deny") in story(EXAMPLE)
    assert not re.search(r"(?<![\w~>])/\w+/", EXAMPLE.read_text())
