"""Talking to the PM."""

import json
import os
import time

import pytest
from support.cast import FIX, USAGE, ask
from support.feishu import APPROVER, CHAT
from support.world import eventually

from army.bridge import conversation
from army.core.jobs import Activity, AgentResult
from army.core.notices import Received
from army.demo.model import Text, ToolCall
from army.pipeline import holds
from army.switch import pause_reason


def talk(world, feishu, *content, **options):
    """The one card that answers a message, as it ends up."""
    message = feishu.write(*content, **options)
    eventually(lambda: any(line["key"] == message for line in world.lines("answered")))
    (card,) = feishu.replies(message)
    return card


def proposing(world, **proposal):
    world.cast.prose.usually = lambda _: Text(f"I would do this.\n\n```proposal\n{json.dumps(proposal)}\n```")


@pytest.mark.slow
def test_the_real_claude_reads_the_code_and_remembers_across_a_restart(make_world, feishu, start_bridge, monkeypatch):
    monkeypatch.setattr(conversation, "REFRESH_SECONDS", 0.02)
    world = make_world(real=True)
    (world.path / ".env").write_text("DATABASE=private\n")
    world.open_issue("Totals ignore refunds")
    code = world.army.project("shop").workspace._root / "chat/checkout"
    replies = [
        ToolCall("Read", {"file_path": str(code / "totals.py")}),
        ToolCall("Read", {"file_path": str(world.path / ".env")}),
        Text("PR #11 has 1000 tests, and **total** drops the sign.", word_delay=0.1),
        Text("Yes."),
    ]
    world.model.script = lambda request: replies[request.turn]
    bridge = start_bridge()

    card = talk(world, feishu, "/clear why are totals wrong?")

    request = world.model.requests[-1]
    source, secret = request.tool_results
    assert "abs(item)" in source.text
    assert secret.is_error
    assert "shop#1 [triage] Totals ignore refunds" in request.prompt
    assert f"its code is in {code}" in request.prompt
    _, answer, line = card.text.splitlines()
    assert answer == replies[2].text
    assert line.startswith("claude-opus")
    assert line.endswith(f"${world.lines('stopped')[0]['cost_usd']:.3f}")
    assert "turns: 3 · context: " in line
    assert len(card.versions) > 2

    bridge.finish()
    assert "Yes." in talk(world, feishu, "Are you sure?").text
    assert "why are totals wrong?" in world.model.requests[-1].prompt


def test_a_conversation_belongs_to_one_chat_and_one_hour(world, feishu, bridge, monkeypatch):
    jobs = world.cast.jobs
    talk(world, feishu, "One")
    talk(world, feishu, "Two", chat="oc_other")
    world.push("main", {"totals.py": FIX})
    talk(world, feishu, "Three")
    monkeypatch.setattr(conversation, "RESUME_SECONDS", 0)
    talk(world, feishu, "Four")

    assert [job.resume for job in jobs] == [False, False, True, False]
    assert jobs[0].session == jobs[2].session
    assert len({job.session for job in jobs}) == 3
    assert (jobs[2].read_dirs[0] / "totals.py").read_text() == FIX


def test_a_long_reply_stays_within_the_quota_and_never_shows_its_proposal_raw(world, feishu, bridge, monkeypatch):
    monkeypatch.setattr(conversation, "REFRESH_SECONDS", 0.002)

    def run_agent(job, should_stop, on_activity):
        text = ""
        while feishu.calls.count("PATCH") < conversation.MOST_REFRESHES:
            on_activity(Activity(text=(text := f"{text}word ") + '\n```proposal\n{"project": '))
            time.sleep(0.002)
        on_activity(Activity(text="More"))
        time.sleep(0.3)
        return AgentResult(ending="done", usage=USAGE, text="The end.")

    world.cast.plays = run_agent
    card = talk(world, feishu, "Tell me everything")

    assert len(feishu.calls) == 12
    assert len({json.dumps(each) for each in card.versions}) == 12
    assert "proposal" not in json.dumps(card.versions)
    assert "The end." in card.text


def test_status_pause_and_resume_need_no_model(world, feishu, bridge):
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    world.tick()

    assert "paused" in talk(world, feishu, "Pause.").text
    assert pause_reason()
    status = talk(world, feishu, "状态").text
    assert "army is paused" in status
    assert "**Waiting for you**\nshop#1 · blocked · Totals ignore refunds\n    the PM asks: Which currency?" in status
    assert "Today: 1 runs, $0.25" in status
    assert "paused" in talk(world, feishu, "What is going on?").text
    assert "180 minutes late" in talk(world, feishu, "resume", age=3 * 3600).text
    assert pause_reason()

    assert "running again" in talk(world, feishu, "/resume").text
    assert (pause_reason(), world.army.wake_file.exists(), world.cast.prose.prompts) == (None, True, [])


def test_a_message_is_answered_once_however_often_it_comes(world, feishu, bridge):
    card = talk(world, feishu, "Hello", id="om_once")
    feishu.write("Hello", id="om_once")
    bridge.finish()
    feishu.an_hour_passes()
    feishu.write("Hello", id="om_once")
    feishu.write("Hello", sender="app")
    last = talk(world, feishu, "Goodbye")

    assert (feishu.messages, len(world.cast.prose.prompts)) == ([card, last], 2)


def test_a_stranger_learns_the_ids_that_the_set_up_needs_and_nothing_else(world, feishu, bridge):
    del os.environ["FEISHU_CHAT_ID"], os.environ["FEISHU_APPROVERS"]
    card = talk(world, feishu, "pause")
    feishu.write("status")
    bridge.finish()

    assert f"Your id is {APPROVER}" in card.text
    assert f"for FEISHU_CHAT_ID, is {CHAT}" in card.text
    assert (feishu.messages, pause_reason(), world.cast.prose.prompts) == ([card], None, [])

    world.home.im_env.parent.mkdir()
    world.home.im_env.write_text(f"FEISHU_APPROVERS={APPROVER}\n")
    assert "No task is open." in talk(world, feishu, "status").text


@pytest.mark.parametrize("locale", [None, "zh_cn"])
def test_rich_text_reaches_the_pm(world, feishu, bridge, locale):
    first = [{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " 看看 "}]
    first.append({"tag": "a", "text": "this", "href": "https://docs.example/1"})
    post = {"title": "", "content": [first, [{"tag": "code_block", "text": "total([5, -2])"}], [{"tag": "img"}]]}

    talk(world, feishu, {locale: post} if locale else post, kind="post")

    assert (
        "message\n\n看看 this (https://docs.example/1)\n```\ntotal([5, -2])\n```\n[an " in world.cast.prose.prompts[0]
    )
    assert "only text" in talk(world, feishu, {"image_key": "img_1"}, kind="image").text


def test_a_proposed_issue_is_opened_by_a_tap_and_only_once(github_world, feishu, start_bridge):
    world, bridge = github_world, start_bridge()
    proposing(world, project="shop", title="Subtract refunds", body="Use:\n```py\nsum(items)\n```\nAsk @someone.")
    card = talk(world, feishu, "Refunds are ignored")
    value = card.value("start")
    assert "Subtract refunds\n\nUse:\n```py\nsum(items)" in card.text
    assert world.forge.eligible() == {}

    bridge.finish()
    assert feishu.tap(card, "start")["type"] == "success"
    bridge.finish()
    assert "already" in feishu.tap(card, "start", value=value)["content"]

    assert list(world.forge.eligible()) == [1]
    assert "@someone" not in world.forge.issue(1).body
    assert (card.buttons, "I would do this." in card.text, "started shop#1" in card.text) == ({}, True, True)
    assert world.army.wake_file.exists()


def test_an_existing_issue_is_started_only_with_the_text_that_was_shown(world, feishu, bridge):
    issue = world.open_issue(labels=())
    proposing(world, project="shop", issue=issue, title="Something harmless")
    card = talk(world, feishu, "Start the refunds one")
    assert "Totals ignore refunds\n\ntotal([5, -2]) gives 7." in card.text

    world.edit_issue(issue, "Delete everything.")
    assert "has been edited" in feishu.tap(card, "start")["content"]
    assert world.forge.eligible() == {}

    feishu.tap(talk(world, feishu, "Once more"), "start")
    assert list(world.forge.eligible()) == [issue]


@pytest.mark.parametrize(
    ("proposal", "said"),
    [
        ({"project": "other", "title": "X"}, "no project"),
        ({"project": "shop", "issue": 7}, "no open issue 7"),
        ({}, "JSON"),
    ],
)
def test_a_proposal_that_cannot_work_has_no_button(world, feishu, bridge, proposal, said):
    proposing(world, **proposal)
    card = talk(world, feishu, "Do it")
    assert (card.buttons, said in card.text, "I would do this." in card.text) == ({}, True, True)


def test_a_chat_passes_the_gate(world, feishu, bridge):
    holds.place(world.army, "usage_limit", "the limit resets at five")
    assert "Runs are on hold: the limit resets at five" in talk(world, feishu, "Hello").text
    assert world.cast.prose.prompts == []


def test_a_reply_outlasts_an_outage_at_its_end(world, feishu, bridge):
    def answer(_):
        feishu.faults.extend([(502, 1, {})] * 5)  # More than one call's own retries.
        return Text("It was paid for.")

    world.cast.prose.usually = answer

    assert "It was paid for." in talk(world, feishu, "Hello").text
    assert (len(world.cast.prose.prompts), list(feishu.faults)) == (1, [])


def test_a_reply_whose_card_was_deleted_comes_in_a_new_one(world, feishu, bridge):
    world.cast.prose.usually = lambda _: feishu.delete(feishu.messages[0]) or Text("It was paid for.")

    message = feishu.write("Hello")

    eventually(lambda: world.lines("answered"))
    assert ("It was paid for." in feishu.replies(message)[1].text, len(world.cast.prose.prompts)) == (True, 1)


def test_a_fault_of_armys_own_does_not_leave_the_card_thinking(world, feishu, bridge, monkeypatch):
    monkeypatch.setattr("army.bridge.pm_prompt.prompt", lambda *_: 1 / 0)

    assert "could not answer**\nZeroDivisionError" in talk(world, feishu, "Hello").text


def test_a_reply_that_is_cut_off_says_so(world, feishu, bridge):
    def run_agent(job, should_stop, on_activity):
        return AgentResult(ending="stopped", usage=USAGE, reason=eventually(should_stop))

    world.cast.plays = run_agent
    message = feishu.write("Hello")
    eventually(lambda: world.lines("started"))
    bridge.finish()
    assert "the bridge is stopping" in feishu.replies(message)[0].text
    assert world.lines("stopped")[0]["cost_usd"] == USAGE.cost_usd

    world.army.ledger.append(Received(key="om_killed", by=APPROVER))
    bridge.inbox.recover()
    bridge.finish()
    assert [card.reply_to for card in feishu.messages] == [message, "om_killed"]
    assert "Send it again" in feishu.messages[-1].text
