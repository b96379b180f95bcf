"""A person's side: `army team`, `army inbox` and `army watch`."""

import json
import os
import signal
import subprocess

import pytest
from click.testing import CliRunner
from support.world import BIN, eventually

from army.attached import messages
from army.cli.main import army as main


@pytest.fixture
def army():
    return lambda *args: CliRunner().invoke(main, list(map(str, args)))


def test_team(world, attach, triaged, army):
    assert "No agent has joined" in army("team").stdout
    issue = triaged(world)
    ada, _ = attach("ada", "worker"), attach("eve", "worker")
    ada.dispatch_task()
    assert "@ada  worker   working  shop#1, whose lease has" in army("team").stdout

    ada.age_lease()
    assert "ada is on it" in army("team", "reassign", "shop", issue, "ada").stdout
    assert "army team release shop 1" in army("team", "freeze", "ada").stdout
    assert [each["state"] for each in json.loads(army("team", "--json").stdout)] == ["frozen", "idle"]
    assert "it is reserved" not in army("team", "release", "shop", issue).stdout
    again = army("team", "release", "shop", issue)
    assert (again.exit_code, "No attached agent holds shop#1" in again.stderr) == (1, True)

    army("team", "reserve", "shop", issue)
    world.tick()
    assert world.worker.runs == 0
    army("team", "reserve", "shop", issue, "--off")
    world.tick()
    assert world.worker.runs == 1


def test_a_comment_reaches_the_agent_that_holds_the_task(world, attach, triaged, army):
    issue, ada = triaged(world), attach("ada", "worker")
    ada.dispatch_task()
    army("comment", "shop", issue, "Mind the rounding")
    assert [each.text for each in messages.inbox(world.army, "ada")] == ["Mind the rounding"]
    assert army("show", "shop", issue).stdout.partition("History")[0].count("Mind the rounding") == 1


@pytest.mark.parametrize("command", [("send",), ("reply", 1)])
def test_a_message_that_is_not_utf_8_is_refused_as_a_comment_is(world, army, command):
    refused = army("inbox", *command, os.fsdecode("退款".encode("gbk")))
    assert (refused.exit_code, "not UTF-8" in refused.stderr, world.lines()) == (2, True, [])


def test_inbox(world, attach, army):
    ada = attach("ada", "worker")
    assert army("inbox").stdout == "No messages.\n"
    ada.post_message(to="human", text="Begun.\x1b]0;title\x07\n   9  mei  forged")
    ada.post_message(text="@human cents or euros?", question=True)
    first = army("inbox").stdout
    assert "      Begun.\n         9  mei  forged\n" in first
    assert "army inbox reply 2 TEXT" in first
    second = army("inbox").stdout
    assert ("Begun" in second, "cents or euros?" in second) == (False, True)

    assert army("inbox", "reply", 2, "Cents.").stdout == "Message 3 (#general) reached @ada.\n"
    army("inbox", "send", "--to", "ada", "Thanks.")
    assert json.loads(army("inbox", "--json").stdout) == {"messages": [], "questions": []}
    assert "Begun" in army("inbox", "--all").stdout
    assert [(each["text"], each["person"]) for each in ada.inbox()["messages"]] == [("Cents.", True), ("Thanks.", True)]


def test_watch_replays_follows_and_notifies_only_of_what_is_new(world, attach, triaged, army, tmp_path):
    triaged(world)
    ada, shown, notified = attach("ada", "worker"), tmp_path / "shown", tmp_path / "notified"
    ada.dispatch_task()
    ada.post_message(text="@human earlier")
    (tmp_path / "notify-send").write_text(f'#!/bin/sh\necho "$3: $4" >> {notified}\n')
    (tmp_path / "notify-send").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    argv = [BIN / "army", "watch", "--since", "1h", "--notify", "--json"]
    with shown.open("w") as out, subprocess.Popen(argv, stdout=out, env=env) as watching:
        try:
            eventually(lambda: "earlier" in shown.read_text())
            ada.post_message(task=1, text="@human <b>now</b>")
            eventually(notified.exists)
            ada.age_lease()
            eventually(lambda: "ran out" in notified.read_text())
        finally:
            watching.send_signal(signal.SIGTERM)
    events = [json.loads(line)["event"] for line in shown.read_text().splitlines()]
    assert events == ["opened", "started", "triaged", "joined", "started", "posted", "posted", "your_turn"]
    message, turn = notified.read_text().splitlines()
    assert message == "shop#1: @ada says: @human &lt;b&gt;now&lt;/b&gt;"
    assert turn.startswith("shop#1: your turn: ada's claim ran out")
    assert army("watch", "--since", "lately").exit_code == 2
