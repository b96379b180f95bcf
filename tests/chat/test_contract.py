"""What holds in every chat. Each story runs on Feishu and on Slack."""

import copy
import json
import os

import pytest
from click.testing import CliRunner
from support.cast import BUG, FIX, ask, deliver, give_up, issue_of, split
from support.github import Job
from support.world import eventually

from army.cli import daily, health
from army.core.notices import Received
from army.demo.model import Text
from army.pipeline import holds, outbox
from army.switch import pause_reason


def talk(world, chat, text, **options):
    """The one card that answers a message, as it ends up."""
    message = chat.write(text, **options)
    eventually(lambda: any(line["key"] == message for line in world.lines("answered")))
    (card,) = chat.replies(message)
    return card


def test_from_issue_to_merge_by_a_tap_with_a_rejection_on_the_way(world, chat, listen_to):
    bridge, by = listen_to(chat), f"{chat.service}:{chat.approver}"
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    issue = world.ready()
    (first,) = chat.messages
    sha = world.status(issue)["sha"]
    assert first.title == "Merge shop#1 into main?"
    for said in (
        "Totals ignore refunds",
        "**Files: 1, +1 −1**\n+1 −1 totals.py",
        "exit 0",
        "**Auditor: LGTM**",
        sha[:7],
    ):
        assert said in first.text
    assert [first.value(action) for action in first.buttons] == [
        {"action": action, "project": "shop", "issue": issue, "sha": sha} for action in ("merge", "diff", "reject")
    ]
    assert f"Commit {sha[:7]} lands on main." in json.dumps(first.buttons["merge"]["confirm"])

    chat.tap(first, "diff")
    assert "needs a reason" in chat.refusal(first, "reject", text=" ")
    bridge.finish()
    assert "+    return sum(items)" in chat.replies(first.id)[0].text
    chat.tap(first, "reject", text="加一个退款的测试")
    bridge.finish()
    assert (first.title, first.buttons) == (f"shop#1: Rejected by {by}", {})

    world.tick()
    second = chat.messages[-1]
    assert ("加一个退款的测试" in world.worker.prompts[1], "round 2" in second.text) == (True, True)
    phone = copy.deepcopy(second)
    chat.tap(second, "merge")
    bridge.finish()
    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert (second.title, second.buttons) == (f"shop#1: Merged into main as {world.head()[:7]}", {})
    assert "already done" in chat.refusal(phone, "merge")
    assert ([line["by"] for line in world.lines("approved")], len(chat.messages)) == ([by], 3)


@pytest.mark.slow
def test_a_rejection_is_remembered_only_if_its_box_is_ticked(world, chat, listen_to):
    bridge = listen_to(chat)
    world.worker.usually = lambda _: deliver({"totals.py": f"{FIX}# {world.worker.runs}\n"})
    world.ready()

    for reason, remember in (("Rename it.", False), ("Money is in cents.", True)):
        chat.tap(chat.messages[-1], "reject", text=reason, remember=remember)
        bridge.finish()
        world.tick()

    lessons = json.loads(world.command("army", "lessons", "shop", "--json").stdout)
    assert [(each["text"], each["by"]) for each in lessons] == [
        ("Money is in cents.", f"{chat.service}:{chat.approver}")
    ]
    assert "Remember this" in json.dumps(chat.dialogs if chat.service == "slack" else chat.messages[-1].content)


@pytest.mark.slow
def test_a_stranger_a_pause_and_an_old_commit_merge_nothing(world, chat, listen_to):
    bridge, approvers = listen_to(chat), f"{chat.service.upper()}_APPROVERS"
    world.ready()
    (card,) = chat.messages
    phone = copy.deepcopy(card)

    for action, text in (("merge", None), ("reject", "No."), ("diff", None)):
        assert chat.stranger in chat.refusal(card, action, by=chat.stranger, text=text)
    os.environ[approvers] = ""
    assert approvers in chat.refusal(card, "merge")
    os.environ[approvers] = chat.approver
    world.pause()
    assert "paused" in chat.refusal(card, "reject", text="No.")
    bridge.finish()
    world.resume()
    assert chat.messages == [card]

    pushed = world.push("army/issue-1", {"extra.py": "unreviewed = True\n"})
    world.tick()
    for action, text in (("merge", None), ("reject", "No."), ("diff", None)):
        assert pushed[:7] in chat.refusal(phone, action, text=text)
    bridge.finish()
    assert card.title == f"shop#1: The branch moved to {pushed[:7]}; this card merged nothing"
    assert (world.lines("approved") + world.lines("rejected"), world.read("main", "totals.py")) == ([], BUG)


def test_questions_are_answered_held_retried_and_cancelled_from_their_cards(world, chat, listen_to):
    bridge = listen_to(chat)
    world.pm.will(ask("Which currency?"))
    world.worker.will(give_up("Round half up?"), give_up("Are you sure?"))
    issue = world.open_issue()
    world.tick()
    (question,) = chat.messages
    phone = copy.deepcopy(question)
    assert "**The PM asks**\nWhich currency?" in question.text
    assert list(question.buttons) == ["answer", "retry", "hold", "cancel"]

    chat.tap(question, "answer", text="Euros.")
    bridge.finish()
    world.tick()
    assert "Euros." in world.pm.prompts[1]
    assert question.buttons == {}
    assert "out of date" in chat.refusal(phone, "cancel")

    assert "**The worker asks**\nRound half up?" in chat.messages[-1].text
    chat.tap(chat.messages[-1], "hold")
    bridge.finish()
    assert (world.state(issue), chat.messages[-1].title) == ("held", "shop#1 is on hold")

    chat.tap(chat.messages[-1], "retry", text="Round half to even.")
    bridge.finish()
    world.tick()
    assert "Round half to even." in world.worker.prompts[1]

    chat.tap(chat.messages[-1], "cancel")
    bridge.finish()
    assert world.state(issue) == "cancelled"
    assert [card.buttons for card in chat.messages] == [{}] * 4


@pytest.mark.slow
def test_a_question_is_answered_in_its_thread_and_only_by_an_approver(world, chat, listen_to):
    bridge = listen_to(chat)
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    world.tick()
    (question,) = chat.messages

    chat.write("Roubles.", by=chat.stranger, thread=question)
    answer = chat.write("Euros, if a < b & c.", thread=question)
    chat.write("Euros, if a < b & c.", thread=question, id=answer)
    bridge.finish()
    world.tick()

    assert [comment.body for comment in world.forge.issue(1).comments if not comment.key] == ["Euros, if a < b & c."]
    assert (question.title, world.roles_started) == ("shop#1: The work goes on", ["pm", "pm", "worker", "auditor"])

    chat.write("Or pounds.", thread=question)
    bridge.finish()
    assert "out of date" in chat.replies(question.id)[-1].text


@pytest.mark.slow
def test_a_plan_is_approved_with_a_tap(world, chat, listen_to):
    bridge = listen_to(chat)
    world.pm.will(split("Cart", ("Receipt", 1)))
    world.worker.usually = lambda prompt: deliver({f"part{issue_of(prompt)}.py": "done = True\n"})
    world.ready()
    (plan,) = chat.messages
    assert "**shop#3**\nReceipt\nAfter shop#2\nDo Receipt.\n▫️ Receipt is done" in plan.text

    chat.tap(plan, "merge")
    bridge.finish()
    world.tick()

    assert [card.title for card in chat.messages] == ["shop#1: The work goes on", "Merge shop#1 into main?"]


def test_pause_resume_status_and_the_pm_with_its_proposal(world, chat, listen_to):
    bridge, proposal = listen_to(chat), json.dumps({"project": "shop", "title": "Subtract refunds"})
    world.cast.prose.usually = lambda _: Text(f"I would **do** this.\n\n```proposal\n{proposal}\n```")

    assert ("paused" in talk(world, chat, "pause").text, bool(pause_reason())) == (True, True)
    assert "No task is open." in talk(world, chat, "status").text
    assert ("running again" in talk(world, chat, "resume").text, pause_reason()) == (True, None)
    card = talk(world, chat, "Refunds are ignored")
    assert "I would **do** this." in card.text
    (prompt,) = world.cast.prose.prompts
    assert prompt.endswith("\n\nRefunds are ignored")

    value = card.value("start")
    chat.tap(card, "start")
    bridge.finish()
    assert "already" in chat.refusal(card, "start", value=value)
    assert (list(world.forge.eligible()), card.buttons, "started shop#1" in card.text) == ([1], {}, True)


def test_a_reply_that_a_kill_cut_off_does_not_stay_thinking(world, chat, listen_to):
    bridge = listen_to(chat)
    card = talk(world, chat, "Hello")
    lines = world.home.ledger.read_text().splitlines(keepends=True)
    world.home.ledger.write_text("".join(line for line in lines if '"event": "answered"' not in line))
    bridge.finish()

    bridge.inbox.recover()
    bridge.finish()

    assert (chat.messages, "Send it again" in card.text, len(world.lines("answered"))) == ([card], True, 1)


@pytest.mark.slow
def test_a_tap_that_was_kept_for_later_is_carried_out_by_its_own_chats_next_bridge(world, chat, listen_to):
    bridge = listen_to(chat)
    issue = world.ready()
    (card,) = chat.messages
    value = {name: str(each) for name, each in card.value("merge").items()}
    for service, state in (("another", "awaiting-approval"), (chat.service, "done")):
        world.army.ledger.append(Received(key=service, service=service, by=chat.approver, card=card.id, value=value))
        bridge.inbox.recover()
        bridge.finish()
        assert world.state(issue) == state


def test_notices_and_holds_are_told_once(world, chat):
    holds.place(world.army, "login", "OAuth token has expired")
    for _ in range(2):
        outbox.tell(world.army, "morning", "Morning", "Two tasks wait.")
        world.tick()

    morning, held = chat.messages
    assert (morning.title, "Two tasks wait." in morning.text) == ("Morning", True)
    assert (held.title, "Log in again" in held.text) == ("Work is on hold", True)


@pytest.mark.slow
def test_the_briefing_the_report_and_the_watchdogs_alert_arrive(world, chat):
    world.cast.prose.usually = lambda _: Text("A quiet day.")
    world.ready()

    for command in (daily.briefing, daily.report, health.watchdog):  # The watchdog finds no model API here.
        CliRunner().invoke(command, catch_exceptions=False)
        outbox.flush()

    _, briefing, report, *alerts = chat.messages
    assert ("Waiting for you: 1" in briefing.text, "A quiet day." in report.text) == (True, True)
    assert any("127.0.0.1:9" in alert.text for alert in alerts)


@pytest.mark.slow
def test_a_deleted_card_stops_no_other_and_its_open_question_gets_a_new_one(github_world, chat):
    world = github_world
    world.ready()
    (deleted,) = chat.messages
    chat.delete(deleted)
    world.repo.set_ci(world.head("army/issue-1"), Job("deploy-preview", via="status", url="https://preview.example"))
    world.tick()
    _, card = chat.messages
    assert (card.value("merge"), "[Preview]" in card.text) == (deleted.value("merge"), True)

    chat.delete(card)
    world.record_approval(1)
    world.pm.will(ask("Which currency?"))
    other = world.open_issue("Prices")
    world.tick()

    assert [each.title for each in chat.messages[2:]] == [f"shop#{other} needs your answer"]
    assert (world.state(1), world.lines("held")) == ("done", [])
    assert world.roles_started == ["pm", "worker", "auditor", "pm"]


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["revoked", "removed"])
def test_a_chat_that_refuses_army_is_one_line_in_the_status_and_holds_no_launch(world, chat, cause):
    fixes = {
        "revoked": {"feishu": "Check FEISHU_APP_ID", "slack": "put it in SLACK_BOT_TOKEN"},
        "removed": {"feishu": "Add the bot to the chat", "slack": "/invite @army"},
    }
    chat.revoke() if cause == "revoked" else setattr(chat, "has_bot", False)
    world.worker.usually = lambda prompt: deliver({"totals.py": FIX, f"{issue_of(prompt)}.txt": "x\n"})
    world.ready()
    world.ready("Prices")
    outbox.tell(world.army, "morning", "Morning", "Two tasks wait.")
    outbox.flush()

    (held,) = world.lines("held")
    shown = world.printed_status()
    assert (held["cause"], held["subject"], chat.messages) == ("chat", chat.service, [])
    assert shown.count(f"No card reaches {chat.service}") == 1
    assert (fixes[cause][chat.service] in shown, "on hold" in shown) == (True, False)

    chat.restore()
    world.tick()
    titles = sorted(card.title for card in chat.messages)
    assert titles == ["Merge shop#1 into main?", "Merge shop#2 into main?", "Morning"]
    assert (len(world.lines("lifted")), "No card reaches" in world.printed_status()) == (1, False)
    assert world.roles_started == ["pm", "worker", "auditor"] * 2
