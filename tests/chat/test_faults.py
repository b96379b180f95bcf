"""A chat's failure is as narrow as its cause: one card, or that one chat. It never holds a launch."""

import pytest
from support.cast import FIX, ask, deliver, issue_of
from support.github import Job

from army.pipeline import outbox


def army_status(world):
    return " ".join(world.command("army", "status").stdout.split())


def runs_paid_for(world):
    return [line["role"] for line in world.lines("started")]


@pytest.mark.parametrize("code", [230110, 230011, 230031, 232009], ids=["deleted", "recalled", "too old", "dissolved"])
def test_a_card_that_is_gone_stops_no_other_card(world, feishu, code):
    first = world.ready()
    feishu.delete(feishu.messages[0], code)
    world.record_approval(first)
    world.pm.will(ask("Which currency?"))
    world.open_issue("Prices")

    world.tick()
    calls = len(feishu.calls)
    world.tick()

    assert [card.title for card in feishu.messages] == ["Merge shop#1 into main?", "shop#2 needs your answer"]
    assert (world.read("main", "totals.py"), len(feishu.calls), world.lines("held")) == (FIX, calls, [])
    assert runs_paid_for(world) == ["pm", "worker", "auditor", "pm"]


def test_a_question_that_is_still_open_gets_a_new_card(github_world, feishu):
    world = github_world
    world.ready()
    (deleted,) = feishu.messages
    feishu.delete(deleted)

    world.repo.set_ci(world.head("army/issue-1"), Job("deploy-preview", via="status", url="https://preview.example"))
    world.tick()
    world.tick()

    _, card = feishu.messages
    assert (card.value("merge"), "[Preview]" in card.text) == (deleted.value("merge"), True)
    world.approve(1)
    assert "Merged into main" in card.title
    assert runs_paid_for(world) == ["pm", "worker", "auditor"]


def test_a_card_that_is_refused_in_every_form_waits_alone(world, feishu):
    feishu.forbidden = "shop#1"
    world.pm.usually = lambda _: ask("Which currency?")
    world.open_issue(), world.open_issue("Prices")
    world.tick()

    assert [card.title for card in feishu.messages] == ["shop#2 needs your answer"]
    assert "A card does not reach feishu (shop#1): Feishu refused (code 230022)" in army_status(world)

    feishu.forbidden = None
    world.tick()
    assert feishu.messages[-1].title == "shop#1 needs your answer"
    assert ("does not reach" in army_status(world), runs_paid_for(world)) == (False, ["pm", "pm"])


def test_a_refused_card_that_is_no_longer_due_is_no_longer_reported(world, feishu):
    feishu.forbidden = "shop#1"
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    world.tick()
    assert "does not reach" in army_status(world)

    world.do("cancel", issue, "operator")
    world.tick()

    assert (feishu.messages, "does not reach" in army_status(world)) == ([], False)


@pytest.mark.parametrize(("cause", "fix"), [("secret", "Check FEISHU_APP_ID"), ("bot", "Add the bot to the chat")])
def test_a_chat_that_refuses_army_is_one_line_in_the_status_and_holds_no_launch(world, feishu, cause, fix):
    secret = feishu.secret
    feishu.revoke() if cause == "secret" else setattr(feishu, "has_bot", False)
    world.worker.usually = lambda prompt: deliver({"totals.py": FIX, f"{issue_of(prompt)}.txt": "x\n"})
    world.ready()
    world.ready("Prices")
    outbox.tell(world.army, "morning", "Morning", "Two tasks wait.")
    outbox.flush()

    (held,) = world.lines("held")
    shown = army_status(world)
    assert (held["cause"], held["subject"], feishu.messages) == ("chat", "feishu", [])
    assert (shown.count("No card reaches feishu"), fix in shown, "on hold" in shown) == (1, True, False)

    feishu.secret, feishu.has_bot = secret, True
    world.tick()
    titles = sorted(card.title for card in feishu.messages)
    assert titles == ["Merge shop#1 into main?", "Merge shop#2 into main?", "Morning"]
    assert (len(world.lines("lifted")), "No card reaches" in army_status(world)) == (1, False)
    assert runs_paid_for(world) == ["pm", "worker", "auditor"] * 2
