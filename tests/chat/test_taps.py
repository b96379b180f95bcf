"""Deciding from the phone."""

import copy
import os

import pytest
from support.cast import BUG, FIX, ask, changes, deliver
from support.feishu import APPROVER
from support.world import eventually

from army.core.forge_types import Ref
from army.core.notices import Received


def kept(card):
    """As a phone shows it that has missed the changes."""
    return copy.deepcopy(card)


def test_only_an_approvers_tap_merges_and_only_once(world, feishu, bridge):
    issue = world.ready()
    (card,) = feishu.messages
    phone, sha = kept(card), card.value("merge")["sha"]

    for action in ("merge", "diff"):
        refusal = feishu.tap(card, action, by="ou_stranger")
        assert (refusal["type"], "ou_stranger" in refusal["content"]) == ("error", True)
    os.environ["FEISHU_APPROVERS"] = ""
    assert APPROVER in feishu.tap(card, "merge")["content"]
    os.environ["FEISHU_APPROVERS"] = f"ou_other, {APPROVER}"
    world.pause()
    assert "paused" in feishu.tap(card, "merge")["content"]
    bridge.finish()
    world.resume()
    world.tick()
    assert (world.lines("approved"), feishu.calls) == ([], ["POST"])

    unanswered = []
    bridge.answering = unanswered.append
    assert feishu.tap(phone, "merge") == {"type": "success", "content": f"Your approval of {sha[:7]} is recorded."}
    assert "already" in feishu.tap(phone, "merge")["content"]
    assert [(line["by"], line["sha"]) for line in world.lines("approved")] == [(f"feishu:{APPROVER}", sha)]
    assert (world.read("main", "totals.py"), feishu.calls) == (BUG, ["POST"]), "nothing follows before the answer"

    unanswered[0].set()
    bridge.finish()
    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert card.title == f"shop#1: Merged into main as {world.head()[:7]}"
    assert f"feishu:{APPROVER} approved {sha[:7]}" in card.text

    assert "already done" in feishu.tap(phone, "merge")["content"]
    unanswered[-1].set()
    assert len(world.lines("merged")) == 1


@pytest.mark.slow
def test_a_stale_tap_merges_nothing_and_says_why(any_world, feishu, start_bridge):
    world, bridge = any_world, start_bridge()
    world.ready()
    (card,) = feishu.messages
    phone = kept(card)
    pushed = world.push("army/issue-1", {"extra.py": "unreviewed = True\n"})

    feishu.tap(card, "merge")
    bridge.finish()
    assert card.title == f"shop#1: The branch moved to {pushed[:7]}; this card merged nothing"
    assert world.army.wake_file.exists()

    world.tick()
    for action, text in (("merge", None), ("reject", "No."), ("diff", None)):
        toast = feishu.tap(phone, action, text=text)
        assert (toast["type"], pushed[:7] in toast["content"]) == ("error", True)
    bridge.finish()
    assert (world.read("main", "totals.py"), world.state(1)) == (BUG, "awaiting-approval")


@pytest.mark.slow
def test_the_diff_is_shown_and_a_rejection_reaches_the_worker(world, feishu, bridge):
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    world.ready()
    (card,) = feishu.messages

    feishu.tap(card, "diff")
    assert "needs a reason" in feishu.tap(card, "reject", text=" ")["content"]
    bridge.finish()
    assert "+    return sum(items)" in feishu.replies(card.id)[0].text

    # A form's button may come back without its value.
    assert feishu.tap(card, "reject", text="加一个退款的测试", value={})["type"] == "success"
    bridge.finish()
    assert card.title == f"shop#1: Rejected by feishu:{APPROVER}"
    assert world.army.wake_file.exists()
    world.tick()
    assert "加一个退款的测试" in world.worker.prompts[1]
    assert "round 2" in feishu.messages[-1].text


def test_the_auditor_is_overruled_with_a_reason(world, feishu, start_bridge):
    world.configure(limits={"rounds": 1}, language="zh")
    bridge = start_bridge()
    world.auditor.will(changes("An empty list is not tested."))
    world.open_issue()
    world.tick()
    (card,) = feishu.messages
    assert card.title == "shop#1 受阻"
    assert "已被退回 1 次；最近的原因：" in card.text
    assert "**审查结论：CHANGES**\nNot yet.\n• An empty list is not tested." in card.text
    assert list(card.buttons) == ["retry", "override", "diff", "hold", "cancel"]
    assert card.buttons["override"]["confirm"]["text"]["content"].startswith("审查结论将被推翻")

    assert "理由" in feishu.tap(card, "override", text="")["content"]
    bridge.finish()
    feishu.tap(card, "override", text="It cannot be empty.")
    bridge.finish()

    assert world.read("main", "totals.py") == FIX
    assert world.lines("approved")[0]["override"] == "It cannot be empty."
    assert "已合入 main" in card.title


def test_a_tap_that_meets_a_locked_task_is_kept_and_answered(world, feishu, bridge, monkeypatch):
    issue = world.ready()
    (card,) = feishu.messages
    monkeypatch.setattr("army.bridge.inbox.PATIENCE_SECONDS", 0.05)
    stale = card.value("merge") | {"sha": "0" * 40}

    with world.army.task_lock(Ref("shop", issue)):
        assert "busy" in feishu.tap(card, "merge", value=stale)["content"]
        assert [line["value"]["sha"] for line in world.lines("received")] == [stale["sha"]]
    bridge.finish()
    (reply,) = feishu.replies(card.id)
    assert "nothing was merged" in reply.text

    # As a bridge leaves it that is killed while it waits.
    value = {name: str(each) for name, each in card.value("merge").items()}
    world.army.ledger.append(Received(key="owed", by=APPROVER, card=card.id, value=value))
    bridge.inbox.recover()
    eventually(lambda: "Merged" in card.title)
    assert feishu.replies(card.id) == [reply]


def test_with_github_down_an_approval_is_recorded_and_merged_later(github_world, feishu, start_bridge):
    world, bridge = github_world, start_bridge()
    world.ready()
    (card,) = feishu.messages
    world.hub.fail("GET", times=float("inf"))

    assert feishu.tap(card, "merge")["type"] == "success"
    bridge.finish()
    assert card.title == "shop#1: Approved, not merged yet"
    assert "the next tick tries again" in feishu.replies(card.id)[0].title

    world.hub.heal()
    world.tick()
    assert "Merged into main" in card.title


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"action": "merge", "project": "shop", "issue": 1}, "SHA"),
        ({"action": "merge", "project": "shop", "issue": 99, "sha": "a" * 40}, "no issue 99"),
        ({"action": "merge", "project": "../x", "issue": 1, "sha": "a" * 40}, "no project"),
        ({"action": "merge", "project": "shop", "issue": "9" * 5000}, "does not know"),
        ({"action": ["merge"], "issue": {}}, "does not know"),
        ({"action": "cancel", "project": "shop", "issue": 1}, "out of date"),
        ({"action": "start", "proposal": "none"}, "no record"),
    ],
)
def test_a_button_that_army_did_not_make_changes_nothing(world, feishu, bridge, value, said):
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    world.tick()

    toast = feishu.tap(feishu.messages[0], None, value=value)
    bridge.finish()

    assert (toast["type"], said in toast["content"], world.state(issue)) == ("error", True, "blocked")
