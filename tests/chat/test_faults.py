"""Feishu's refusal of one card stops no other. What both chats share is in the contract."""

import pytest
from support.cast import FIX, ask


@pytest.mark.slow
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
    assert world.roles_started == ["pm", "worker", "auditor", "pm"]


def test_a_card_that_is_refused_in_every_form_waits_alone(world, feishu):
    feishu.forbidden = "shop#1"
    world.pm.usually = lambda _: ask("Which currency?")
    world.open_issue(), world.open_issue("Prices")
    world.tick()

    assert [card.title for card in feishu.messages] == ["shop#2 needs your answer"]
    assert "A card does not reach feishu (shop#1): Feishu refused (code 230022)" in world.printed_status()

    feishu.forbidden = None
    world.tick()
    assert feishu.messages[-1].title == "shop#1 needs your answer"
    assert ("does not reach" in world.printed_status(), world.roles_started) == (False, ["pm", "pm"])


@pytest.mark.slow
def test_a_refused_card_that_is_no_longer_due_is_no_longer_reported(world, feishu):
    feishu.forbidden = "shop#1"
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    world.tick()
    assert "does not reach" in world.printed_status()

    world.do("cancel", issue, "operator")
    world.tick()

    assert (feishu.messages, "does not reach" in world.printed_status()) == ([], False)
