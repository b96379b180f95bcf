import json
import shutil

import pytest
from support.cast import deliver

from army.attached import messages
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.pipeline import drafts
from army.reports.search import search


def found(world, text):
    return [(match.kind, str(match.ref)) for match in search(world.army, text)]


@pytest.mark.slow
def test_tasks_messages_and_runs_are_found_in_that_order(any_world):
    world = any_world
    world.configure(project={"test": "echo 退款 checked; echo ghp_" + "a" * 36})
    world.worker.will(deliver(summary="退款现在会计入"))
    issue = world.ready("订单退款金额错误", "Straße, 100% of API calls")
    world.do("comment", issue, "mei", "部分退款也要算")
    messages.post(world.army, "mei", "退款规则见文档", person=True, channel="general")

    matches = search(world.army, "退款")
    assert [each.kind for each in matches if not each.log] == ["task", "message", "message", "run"]
    assert "退款 checked" in next(each.text for each in matches if each.log)
    for text in ("额", "金额 订单", "STRASSE", "ａｐｉ", "100%", "shop#1"):
        assert found(world, text)[0] == ("task", "shop#1"), text
    for text in ("退款 missing", "1_0%", "';--", "ghp_aaaa", "订单\udcff"):
        assert found(world, text) == [], text


def test_the_index_follows_edits_and_can_be_deleted_or_damaged(world):
    ref = drafts.create(world.army, "shop", drafts.Proposal(title="Old wording", draft=True), "mei")
    assert found(world, "old") == [("task", "shop#1")]

    drafts.edit(world.army, ref, drafts.Proposal(title="New wording", criteria=("Excel opens it",)), "mei")
    assert found(world, "excel") == [("task", "shop#1")]
    assert found(world, "old") == []
    (world.home.cache / "search-2.sqlite").write_bytes(b"damaged" * 1000)
    assert found(world, "wording") == [("task", "shop#1")]
    shutil.rmtree(world.home.cache)
    assert found(world, "new wording") == [("task", "shop#1")]


def test_a_line_is_indexed_once_and_goes_with_its_ledger(world):
    world.open_issue()
    for count in (1, 2):
        messages.post(world.army, "mei", "hello", person=True, task=Ref("shop", 1))
        assert found(world, "hello") == [("message", "shop#1")] * count

    world.home.ledger.write_text(json.dumps({"role": "pm", "task": "restored " * 200}) + "\n")
    assert (found(world, "hello"), found(world, "restored")) == ([], [("run", "None")])


@pytest.mark.slow
def test_the_command(world):
    world.open_issue("退款 \x1b[31mwrong", "before " * 100 + "needle after")

    assert world.command("army", "search", "退款").stdout.startswith("task     shop#1  退款 wrong\n")
    (match,) = json.loads(world.command("army", "search", "needle", "--json").stdout)
    assert (match["project"], match["issue"], match["text"][0], match["text"][-12:]) == ("shop", 1, "…", "needle after")
    assert world.command("army", "search", "absent").stdout == "Nothing has all of these words.\n"
    with pytest.raises(ArmyError, match="nothing to search for"):
        search(world.army, " ")
