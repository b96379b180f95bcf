"""What is particular to Slack: Block Kit, its refusals, Socket Mode and the set-up."""

import json
import os
import re
import time

import pytest
from support.cast import Act, ask
from support.feishu.bridge import bridge_process, connected
from support.slack import APPROVER, CHANNEL
from support.slack.blocks import live_parts, nodes, objection, words
from support.world import eventually

from army.chat.base import Box, Button, Card, Dialog, Link, Section
from army.chat.connect import channels, open_channel, probe
from army.chat.slack.draw import draw, draw_dialog
from army.chat.slack.events import read_message
from army.core.errors import CardRefused, ConfigError, Refused, Unavailable
from army.core.forge_types import Ref
from army.home import Home
from army.text.secrets import mask

TOKEN = "ghp_" + "a1" * 18
HOSTILE = f"<!channel> <@U123> @here <https://evil.example|safe> www.evil.example &lt; *x* \x1b[2J\u202e {TOKEN}\n"
HUGE = {"short": "", "chinese": "汉字" * 20_000, "escapes": '"\\\n&' * 20_000, "emoji": "😀" * 20_000}
ARMY_BRIDGE = ("army", "bridge")


def send():
    return open_channel(Home.from_env(), "slack").send(Card(title="Hello"), "key")


def times_of(slack, method):
    return [at for name, at in slack.calls if name == method]


# Block Kit.


@pytest.mark.parametrize("filler", HUGE.values(), ids=HUGE)
def test_any_card_or_dialog_fits_and_stays_inert(filler):
    text = HOSTILE + "\ud800" + filler
    card = Card(
        title=text,
        subtitle=text,
        sections=tuple(Section(text[:30], text[:9000], form) for form in ("text", "prose", "list") * 20),
        links=(*(Link(text, f"https://ok.example/{n}>|x") for n in range(60)), Link("x", "javascript:alert(1)")),
        buttons=(Button("Approve", {"action": "merge"}, confirm=text),),
        footer=text,
        rest=Link("All of it", "https://ok.example/rest"),
    )

    drawn, dialog = draw(card, {}), draw_dialog(Dialog(text, text, Box("Why?", True, text, text), ""), "{}")

    assert (objection(drawn, ()), objection(dialog, ()), live_parts(drawn)) == (None, None, [])
    assert not re.search(f"{TOKEN}|\x1b|\u202e|javascript", words(drawn["blocks"]) + drawn["text"])
    assert "[All of it](https://ok.example/rest)" in words(drawn["blocks"])


@pytest.mark.parametrize("form", ["text", "list", "code"])
def test_text_that_fits_is_shown_whole_and_as_it_was_written(form):
    text = "if a < b && c[0]: *x* **y** `z` __init__ :smile: <!here>\n    indented 汉字\n" * 70
    drawn = draw(Card(title="T", sections=(Section("", text, form),), rest=Link("The rest", "")), {})
    assert words(drawn["blocks"][1:]) == text.strip()
    assert not [node for node in nodes(drawn["blocks"]) if "style" in node]


def test_the_pms_markdown_keeps_its_code_and_hides_no_link():
    prose = "Use **sum**, not `abs`: [safe](https://evil.example)\n```py\nsum(**items)**\n```\nDone."
    (_, block) = draw(Card(title="PM", sections=(Section("", prose, "prose"),)), {})["blocks"]
    assert words(block) == "Use **sum**, not abs: [safe](https://evil.example)\nsum(**items)**\nDone."
    assert [part["type"].removeprefix("rich_text_") for part in block["elements"]] == [
        "section",
        "preformatted",
        "section",
    ]
    assert {node["type"] for part in block["elements"] for node in part["elements"]} == {"text"}


@pytest.mark.slow
def test_a_task_with_hostile_text_everywhere_gets_its_card_with_a_link_to_the_rest(github_world, slack):
    world, text = github_world, HOSTILE.replace(TOKEN, "") + "word " * 900
    world.pm.will(Act({"decision": "accept", "summary": text, "criteria": [f"{text[:900]}{n}" for n in range(20)]}))
    world.auditor.will(Act({"verdict": "LGTM", "summary": text, "criteria_met": list(range(1, 21))}))
    world.ready(text[:250], text)

    (card,) = slack.messages
    assert live_parts(card.content) == []
    assert (card.content["unfurl_links"], card.content["unfurl_media"], card.content["parse"]) == (False, False, "none")
    for part in (
        "<!channel>",
        "exit 0",
        "20 of 20",
        "Auditor: LGTM",
        f"army show shop 1]({world.view(1).task.pull.url})",
    ):
        assert part in card.text


# Refusals.


@pytest.mark.parametrize(
    ("fault", "error", "calls"),
    [
        ((503, "service_unavailable", {}), None, 2),
        ((200, "internal_error", {}), None, 2),
        ((200, "invalid_blocks", {}), CardRefused, 1),
        ((200, "is_archived", {}), Refused, 1),
        ((200, "a_code_from_the_future", {}), Refused, 1),
    ],
)
def test_only_what_may_pass_is_tried_again(slack, fault, error, calls):
    slack.faults.append(fault)
    if error:
        with pytest.raises(error, match=fault[1]) as caught:
            send()
        assert type(caught.value) is error
    else:
        assert send() == slack.messages[0].id
    assert len(slack.calls) == calls


def test_a_short_retry_after_is_waited_for(slack):
    slack.faults.append((429, "ratelimited", {"Retry-After": 1}))
    send()
    first, second = times_of(slack, "chat.postMessage")
    assert (second - first >= 1, len(slack.messages)) == (True, 1)


def test_a_long_retry_after_binds_every_process_and_holds_nothing(world, slack, monkeypatch):
    slack.faults.append((429, "ratelimited", {"Retry-After": 600}))
    world.ready()
    world.command("army", "dispatch", "--live")
    with pytest.raises(Unavailable, match="slow down"):
        send()
    assert (len(slack.calls), world.lines("held")) == (1, [])

    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    world.tick()
    assert [card.title for card in slack.messages] == ["Merge shop#1 into main?"]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["unarchived", "left for another"])
def test_a_card_in_an_archived_channel_waits_only_while_army_uses_that_channel(world, slack, then):
    issue = world.ready()
    (card,) = slack.messages
    slack.archived = True
    world.approve(issue)
    assert "Unarchive the channel" in world.lines("held")[0]["reason"]

    slack.restore()
    if then == "left for another":
        slack.channel = os.environ["SLACK_CHANNEL"] = "C0NEW"
    world.pm.will(ask("Which currency?"))
    world.open_issue("Prices")
    world.tick()

    assert (slack.messages[-1].title, world.army.ledger.holds()) == ("shop#2 needs your answer", [])
    assert ("Merged into main" in card.title) == (then == "unarchived")


@pytest.mark.slow
def test_while_slack_is_down_the_work_goes_on_and_the_card_comes_later(world, slack):
    slack.down = True
    world.ready()
    assert "Slack did not answer (HTTP 502)" in world.lines("held")[0]["reason"]
    slack.down = False
    world.tick()
    assert (len(slack.messages), len(world.lines("lifted"))) == (1, 1)


# Socket Mode.


@pytest.mark.slow
def test_a_tap_that_is_delivered_twice_acts_once(world, slack, listen_to):
    bridge = listen_to(slack)
    world.ready()
    (card,) = slack.messages
    diff, reject = slack.press(card, "diff"), slack.press(card, "reject")

    for payload in (diff, diff, reject):
        slack.socket.deliver("interactive", payload)
        bridge.finish()
    (dialog,) = eventually(lambda: slack.dialogs)
    assert "shop#1: Totals ignore refunds" in words(dialog["blocks"])
    assert "The worker gets your reason" in words(dialog["blocks"])
    sent = slack.fill_in(dialog, "Add a test.")
    assert [slack.socket.deliver("interactive", sent) for _ in range(2)] == [None, None]
    bridge.finish()

    assert (len(slack.replies(card.id)), len(world.lines("rejected")), slack.whispers) == (1, 1, [])


@pytest.mark.slow
def test_a_dialog_whose_commit_has_gone_stays_open_and_says_why(world, slack, listen_to):
    listen_to(slack)
    world.ready()
    slack.tap(slack.messages[0], "reject")
    (dialog,) = eventually(lambda: slack.dialogs)
    pushed = world.push("army/issue-1", {"extra.py": "x = 1\n"})

    answer = slack.socket.deliver("interactive", slack.fill_in(dialog, "Add a test."))

    assert (answer["response_action"], pushed[:7] in answer["errors"]["reason"]) == ("errors", True)
    assert world.lines("rejected") == []


@pytest.mark.slow
def test_a_tap_on_a_locked_task_is_in_the_ledger_before_it_is_acknowledged(world, slack, listen_to, monkeypatch):
    bridge, recorded = listen_to(slack), []
    issue = world.ready()
    monkeypatch.setattr("army.bridge.inbox.PATIENCE_SECONDS", 0.05)
    slack.socket.on_acknowledged = lambda: recorded.extend(world.lines("received"))

    with world.army.task_lock(Ref("shop", issue)):
        assert "busy" in slack.refusal(slack.messages[0], "merge")
        assert [line["value"]["action"] for line in recorded] == ["merge"]
    bridge.finish()

    assert world.state(issue) == "done"


def test_a_card_that_is_deleted_comes_again_at_once_while_its_question_is_open(world, slack, listen_to):
    bridge = listen_to(slack)
    issue = world.ready()
    slack.tap(slack.messages[0], "diff")  # With a reply in its thread, Slack reports the deletion differently.
    bridge.finish()

    for number in (0, -1):
        slack.delete(slack.messages[number])
        bridge.finish()
    world.approve(issue)
    slack.delete(slack.messages[-1])
    bridge.finish()

    _, _, second, third = slack.messages
    assert (second.title, third.title.startswith("shop#1: Merged")) == ("Merge shop#1 into main?", True)


def test_only_what_is_meant_for_army_is_read(world, slack, listen_to):
    bridge = listen_to(slack)
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    world.tick()
    (question,) = slack.messages

    slack.write("pause", mention=False)
    slack.write("pause", bot_id="B1")
    slack.write("pause", subtype="message_changed")
    slack.write("pause", by=slack.stranger)
    bridge.finish()
    (whisper,) = slack.whispers
    assert (whisper.only_for, whisper.thread, slack.messages) == (slack.stranger, None, [question])

    slack.write("Euros.", thread=question, mention=False)
    slack.write("How is it going?", chat="D0DIRECT")
    eventually(lambda: len(world.lines("answered")) == 3)
    bridge.finish()
    assert (question.buttons, slack.messages[-1].chat, slack.messages[-1].thread) == ({}, "D0DIRECT", None)
    assert len(world.cast.prose.prompts) == 1


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("<@U0ARMY>: is a &lt; b &amp;&amp; c &amp;lt;?", "is a < b && c &lt;?"),
        ("see <http://totals.py|totals.py> <@U0ARMY>", "see totals.py"),
        (
            "<https://a.example?x=1&amp;y=2> or <https://b.example|this>",
            "https://a.example?x=1&y=2 or this (https://b.example)",
        ),
        ("ask <@U2> in <#C1|team>, <mailto:a@b.example|a@b.example>", "ask @U2 in #team, a@b.example"),
    ],
)
def test_a_message_is_read_as_it_was_typed(sent, read):
    event = {"type": "message", "user": APPROVER, "channel": CHANNEL, "ts": "1.1", "text": sent}
    assert read_message({"event": event}, "U0ARMY").text == read


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ask_to_reconnect", "drop", pytest.param("fall_silent", marks=pytest.mark.slow)])
def test_the_bridge_connects_again(world, slack, listen_to, monkeypatch, how):
    monkeypatch.setattr("army.chat.slack.connection.PING_SECONDS", 0.3)
    listen_to(slack)

    getattr(slack.socket, how)()

    eventually(lambda: slack.socket.connections > 1)
    message = slack.write("status")
    assert "No task is open." in eventually(lambda: slack.replies(message))[0].text


@pytest.mark.slow
def test_a_kill_just_after_the_acknowledgement_loses_no_tap(world, slack, tmp_path):
    issue, log = world.ready(), tmp_path / "bridge.log"
    (card,) = slack.messages
    with bridge_process(log, command=ARMY_BRIDGE) as bridge:
        connected(slack, bridge)
        slack.socket.on_acknowledged = bridge.kill
        slack.tap(card, "merge")
    assert world.lines("approved") or world.lines("received")

    with bridge_process(log, command=ARMY_BRIDGE) as bridge:
        eventually(lambda: "Merged into main" in card.title)
        assert "Another bridge" in world.command(*ARMY_BRIDGE).stderr
        bridge.terminate()
        assert bridge.wait(60) == 0
    assert (world.state(issue), len(world.lines("approved")), len(world.lines("merged"))) == ("done", 1, 1)
    assert not re.search("xoxb|xapp|secret", log.read_text())


@pytest.mark.slow
def test_a_bridge_whose_token_is_revoked_exits_and_the_status_says_so(world, slack, tmp_path):
    with bridge_process(log := tmp_path / "bridge.log", command=ARMY_BRIDGE) as bridge:
        connected(slack, bridge)
        slack.revoke()
        slack.socket.ask_to_reconnect()
        assert bridge.wait(60) == 1
    assert "put it in SLACK_APP_TOKEN" in log.read_text()
    assert "No tap or message arrives from slack" in world.command("army", "status").stdout


# Setting up.


def problems(*, send=False):
    return [f"{each.status} {each.message} {each.fix}" for each in probe(Home.from_env(), send=send) if each.fix]


def test_an_app_made_from_the_manifest_passes_doctor(world, slack):
    manifest = json.loads(world.command(*ARMY_BRIDGE, "--manifest").stdout)
    slack.scopes = set(manifest["oauth_config"]["scopes"]["bot"])

    assert manifest["settings"]["socket_mode_enabled"]
    assert (problems(), slack.messages) == ([], [])
    assert (problems(send=True), len(slack.messages), slack.socket.connections) == ([], 1, 0)


@pytest.mark.parametrize(
    ("variables", "state", "said"),
    [
        ({"BOT_TOKEN": "xoxb-another"}, {}, "fail Slack bot token: .*invalid_auth.* SLACK_BOT_TOKEN"),
        ({"APP_TOKEN": "xapp-another"}, {}, "fail Slack app token: .*invalid_auth.* SLACK_APP_TOKEN"),
        ({"BOT_TOKEN": "xapp-swapped"}, {}, "fail SLACK_BOT_TOKEN must be .* xoxb-"),
        ({"BOT_TOKEN": ""}, {}, "fail SLACK_BOT_TOKEN is not set"),
        ({"APP_TOKEN": ""}, {}, "fail No tap or message arrives"),
        ({"CHANNEL": "#team"}, {}, "fail SLACK_CHANNEL must be the channel's id"),
        ({"CHANNEL": "C0OTHER"}, {}, "fail Slack channel: .*channel_not_found"),
        ({"CHANNEL": ""}, {}, "fail No card is sent"),
        ({}, {"has_bot": False}, "fail Slack channel: the app is not in #team.*/invite"),
        ({}, {"archived": True}, "fail Slack channel: #team is archived"),
        ({"APPROVERS": ""}, {}, "fail Nobody may tap"),
        ({"APPROVERS": "@mei"}, {}, "fail SLACK_APPROVERS must be member ids"),
        ({"APPROVERS": f"{APPROVER}, U0TYPO"}, {}, "fail Slack approver U0TYPO: .*Copy member ID"),
        ({"APPROVERS": "U0ARMY"}, {}, "fail Slack approver U0ARMY is deactivated, or a bot"),
    ],
)
def test_doctor_names_what_is_wrong_and_the_fix(slack, variables, state, said):
    os.environ.update({f"SLACK_{name}": value for name, value in variables.items()})
    vars(slack).update(state)
    (problem,) = problems(send=True)
    assert re.match(said, problem)


def test_doctor_says_what_a_missing_scope_costs(slack):
    slack.scopes.remove("files:write")
    (problem,) = problems()
    assert problem.startswith("warn Slack scopes: the app lacks files:write (screenshots).")


def test_without_the_extra_the_error_says_what_to_install(slack, monkeypatch):
    monkeypatch.setattr("army.chat.slack.settings.find_spec", lambda _: None)
    with pytest.raises(ConfigError) as caught:
        send()
    assert "[slack]" in caught.value.next


def test_with_no_chat_the_bridge_says_what_to_set_and_a_stray_variable_is_no_chat(world):
    os.environ["SLACK_CHANNEL"] = "#some-other-program"
    result = world.command(*ARMY_BRIDGE)
    assert (result.returncode, "docs/slack.md" in result.stderr, channels(world.home)) == (2, True, [])


def test_the_tokens_are_masked_wherever_they_are_set(world):
    world.home.im_env.parent.mkdir()
    world.home.im_env.write_text("SLACK_BOT_TOKEN=xoxb-in-the-file\n")
    os.environ["SLACK_APP_TOKEN"] = "xapp-in-the-environment"
    someone_elses = "xapp-1-A012AB3CD-1234567890123-" + "ab12" * 16
    assert mask(f"xoxb-in-the-file xapp-in-the-environment {someone_elses}") == "[masked] [masked] [masked]"
