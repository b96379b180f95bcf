"""Feishu and Slack side by side."""

import os

import psutil
import pytest
from support.cast import ask
from support.feishu.bridge import bridge_process, connected
from support.world import eventually

from army.pipeline import outbox
from army.pipeline.dispatch import Dispatcher


@pytest.mark.slow
@pytest.mark.parametrize("tapped", ["feishu", "slack"])
def test_a_tap_in_one_chat_updates_the_card_in_the_other(world, feishu, slack, listen_to, tapped):
    chat = {"feishu": feishu, "slack": slack}[tapped]
    bridge = listen_to(chat)
    world.ready()

    chat.tap(chat.messages[0], "merge")
    bridge.finish()

    for (card,) in (feishu.messages, slack.messages):
        assert ("Merged into main" in card.title, card.buttons) == (True, {})
        assert f"{tapped}:{chat.approver} approved" in card.text


@pytest.mark.slow
def test_a_chat_that_hangs_does_not_silence_the_other(world, feishu, slack):
    feishu.answering.clear()
    world.open_issue()

    Dispatcher(world.army).run()

    assert eventually(lambda: slack.titles) == ["Merge shop#1 into main?"]
    assert feishu.messages == []
    feishu.answering.set()


def test_that_one_chat_is_cut_off_is_told_once_in_the_other_and_so_is_its_return(world, feishu, slack):
    slack.archived = True
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    for _ in range(3):
        world.tick()
    assert sorted(feishu.titles) == ["No card reaches slack", "shop#1 needs your answer"]
    assert any("Unarchive the channel" in card.text for card in feishu.messages)

    slack.restore()
    for _ in range(2):
        world.tick()
    assert (slack.titles, feishu.titles[2:]) == (["shop#1 needs your answer"], ["Cards reach slack again"])


@pytest.mark.slow
def test_a_chat_that_is_added_gets_the_open_questions_and_no_old_notices(world, feishu, slack):
    token = os.environ.pop("SLACK_BOT_TOKEN"), os.environ.pop("SLACK_APP_TOKEN")
    world.ready()
    outbox.tell(world.army, "morning", "Morning", "One task waits.")
    outbox.flush()

    os.environ["SLACK_BOT_TOKEN"], os.environ["SLACK_APP_TOKEN"] = token
    world.tick()

    assert (feishu.titles, slack.titles) == (["Merge shop#1 into main?", "Morning"], ["Merge shop#1 into main?"])


@pytest.mark.slow
def test_army_bridge_serves_one_chat_while_the_other_refuses_it(world, feishu, slack, tmp_path):
    world.ready()
    feishu.discovery_code = 1000040351
    with bridge_process(tmp_path / "bridge.log", command=("army", "bridge")) as bridge:
        connected(slack, bridge)
        eventually(lambda: "No tap or message arrives from feishu" in slack.titles, seconds=180)
        slack.tap(slack.messages[0], "merge")
        eventually(lambda: "Merged" in feishu.messages[0].title)

        feishu.discovery_code = 0
        connected(feishu, bridge)
        message = feishu.write("status")
        eventually(lambda: feishu.replies(message) and world.lines("lifted"))
        assert slack.socket.connections == 1

        assert "Another bridge" in world.command("army", "bridge").stderr
        children = psutil.Process(bridge.pid).children()
        bridge.kill()
        eventually(lambda: not (slack.socket.clients or feishu.socket.clients))
    assert len(children) == 2
