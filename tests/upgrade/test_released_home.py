"""A home that the released code left, with tasks in every state, opens whole and goes on. See README.md."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.cast import deliver, issue_of
from support.feishu import Feishu
from support.feishu.bridge import InProcess
from support.feishu.cards import Message
from support.repos import run_git

from army.attached import follow
from army.cli.main import army
from army.core.forge_types import Ref
from army.mcp.tools import TOOLS
from army.pipeline import outbox

KEPT = Path(__file__).with_name("2ad8683")
ROOT_LENGTH = 150
STATUS = json.loads((KEPT / "status.json").read_text())
ISSUE = {row["title"]: row["issue"] for row in STATUS}
OLD_LINES = (KEPT / "runs.jsonl").read_text().count("\n")


def kept(name, root):
    return (KEPT / name).read_text().replace("@ROOT@", str(root))


def unpack(world, root):
    home = world.home.root
    run_git(root, "clone", "-q", "--mirror", "--template=", KEPT / "mirror.bundle", home / "data/mirrors/shop.git")
    for name, text in json.loads(kept("files.json", root)).items():
        (home / name if text is None else (home / name).parent).mkdir(parents=True, exist_ok=True)
        if text is not None:
            (home / name).write_text(text)
    world.home.ledger.write_text(kept("runs.jsonl", str(root).ljust(ROOT_LENGTH, "/")))
    with closing(sqlite3.connect(home / "data/forge.sqlite")) as database:
        database.executescript(kept("forge.sql", root))
    run_git(world.path, "fetch", "-q", "--update-head-ok", KEPT / "shop.bundle", "+refs/heads/*:refs/heads/*")
    run_git(world.path, "reset", "-q", "--hard")
    (checkout,) = home.glob("cache/checkouts/shop/*/checkout")
    run_git(checkout, "read-tree", "HEAD")
    shutil.copy(checkout / ".git/index", checkout.parent)


@pytest.fixture
def world(world, tmp_path):
    """The clock is today's, which is months after the home was left."""
    unpack(world, tmp_path)
    world.worker.usually = lambda prompt: deliver({f"new-{issue_of(prompt)}": "Done.\n"})
    return world


@pytest.fixture
def feishu(user_home):
    with Feishu() as feishu:
        os.environ.update(feishu.env)
        feishu.messages += [Message(**card) for card in json.loads((KEPT / "cards.json").read_text())]
        yield feishu
        outbox.flush()


@pytest.fixture
def same_day(world, monkeypatch):
    """Sets the clock to a minute after the ledger's last line. A lease goes by a file's time, so that follows."""
    now, touch = time.time, Path.touch
    since = now() - datetime.fromisoformat(world.lines()[-1]["ts"]).timestamp() - 60
    monkeypatch.setattr(time, "time", lambda: now() - since)
    monkeypatch.setattr(Path, "touch", lambda path, **how: touch(path, **how) or os.utime(path, (time.time(),) * 2))


def new_lines(world, event):
    return [line for line in world.lines()[OLD_LINES:] if line.get("event") == event]


def runs(world, title):
    return [line["role"] for line in new_lines(world, "started") if line["issue"] == ISSUE[title]]


def test_it_opens_whole_and_says_what_the_released_code_said(world, same_day):
    printed = json.loads(CliRunner().invoke(army, ["status", "--all", "--json"], catch_exceptions=False).stdout)

    said = {row["issue"]: row for row in STATUS}
    assert {row["issue"]: {key: row[key] for key in STATUS[0]} for row in printed} == said
    ledger = world.army.ledger
    assert (len(list(ledger.lines())), ledger.damaged_lines()) == (OLD_LINES, [])
    assert ledger.record(Ref("shop", ISSUE["rejected"])).cost_usd == 0.75


def test_the_first_tick_keeps_the_hold_and_the_claim_merges_what_was_approved_and_sends_no_card_again(
    world, same_day, feishu, monkeypatch
):
    cards = len(feishu.messages)

    world.tick()

    assert (new_lines(world, "started"), len(feishu.messages)) == ([], cards)
    assert [line["issue"] for line in new_lines(world, "ended")] == [ISSUE["approved and not merged"]]
    assert [line["issue"] for line in new_lines(world, "checked") if line["kind"] == "test"] == [
        ISSUE["submitted and not pushed"]
    ]
    assert "Merged into main" in feishu.messages[2].title

    monkeypatch.setattr(follow, "in_background", follow.follow)
    (run,) = world.army.ledger.unfinished_runs()
    (checkout,) = world.home.cache.glob(f"checkouts/shop/*{run.run}/checkout")
    run_git(checkout, "add", "-A")
    run_git(checkout, "commit", "-qm", "Mine")
    work = {"run_id": run.run, "sha": run_git(checkout, "rev-parse", "HEAD"), "summary": "Added it."}
    TOOLS["submit"].call({"handle": "lin", **work})
    assert f"part-{run.issue}" in world.files(f"army/issue-{run.issue}")


def test_months_later_an_old_cards_tap_merges_that_commit(world, feishu):
    issue, card = ISSUE["awaits its merge approval"], feishu.messages[1]
    bridge = InProcess(feishu)

    assert feishu.tap(card, "merge")["type"] == "success"
    bridge.close()

    assert [line["sha"] for line in new_lines(world, "ended")] == [
        row["sha"] for row in STATUS if row["issue"] == issue
    ]
    assert (f"part-{issue}" in world.files(), new_lines(world, "started")) == (True, [])
    assert "Merged into main" in card.title


@pytest.mark.slow
def test_months_later_every_task_goes_on_to_its_merge_and_nothing_is_paid_for_twice(world, feishu):
    asked = {line["issue"] for line in world.lines("told")} - {None, ISSUE["rejected"], ISSUE["plan under way"]}
    world.tick()
    old_cards = {card["id"] for card in json.loads((KEPT / "cards.json").read_text())}
    assert not asked & {line["issue"] for line in new_lines(world, "told") if line.get("message") not in old_cards}

    for _ in range(6):
        for ref in world.army.ledger.open_tasks():
            step = world.view(ref.issue).step
            if step.approval:
                world.record_approval(ref.issue)
            elif step.action == "answer":
                world.comment(ref.issue, "The blue one.")
            elif step.action == "retry":
                world.do("retry", ref.issue, "mei")
        world.tick()

    assert {title for title, issue in ISSUE.items() if world.state(issue) != "done"} == {"cancelled"}
    saved = {"sketch", "sketch-paused", f"part-{ISSUE['claimed by an attached agent']}"}
    assert saved | {f"part-{ISSUE['first subtask']}", f"new-{ISSUE['third subtask']}"} < set(world.files())
    paid = {
        "awaits its merge approval": [],
        "approved and not merged": [],
        "first subtask": [],
        "due for review": ["auditor"],
        "submitted and not pushed": ["auditor"],
        "plan under way": ["auditor"],
        "rejected": ["worker", "auditor"],
        "paused with saved work": ["worker", "auditor"],
        "the worker asks": ["worker", "auditor"],
        "held by a person": ["worker", "auditor"],
        "new": ["pm", "worker", "auditor"],
    }
    assert {title: runs(world, title) for title in paid} == paid
    assert any("Name it in Chinese too." in prompt for prompt in world.worker.prompts)
