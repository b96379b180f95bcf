"""What a person is told about a task, and that they are told once."""

import os
import subprocess
import sys

import pytest
from support.cast import FIX, Act, ask, deliver, issue_of, split
from support.feishu import CHAT
from support.github import Job
from support.world import eventually

from army.core.forge_types import HOLD, Ref
from army.core.jobs import AgentResult
from army.pipeline import courier, holds, outbox
from army.pipeline.dispatch import Dispatcher


@pytest.mark.slow
def test_the_approval_card_is_enough_to_decide_on_and_follows_the_task(github_world, feishu):
    world = github_world
    world.pm.will(Act({"decision": "accept", "summary": "abs() is wrong.", "criteria": ["Sums", "Looks right"]}))
    world.worker.will(deliver({"totals.py": FIX, "tests/test_sums.py": "from totals import total\n"}))
    verdict = {"verdict": "LGTM", "summary": "Sound.", "criteria_met": [1], "criteria_for_person": [2]}
    world.auditor.will(Act(verdict))
    issue = world.ready()
    world.tick()

    (card,) = feishu.messages
    sha, pull = world.head("army/issue-1"), world.view(issue).task.pull
    assert (card.chat, card.title, feishu.calls) == (CHAT, "Merge shop#1 into main?", ["POST"])
    for said in (
        "Totals ignore refunds",
        f"[Issue 1]({world.forge.issue(issue).url}) · [Pull request 2]({pull.url})",
        "Refunds now count.",
        "abs() is wrong.",
        "Files: 2, +1 −3",
        "+1 −1 totals.py",
        "exit 0",
        "**Warnings**\n⚠️ Its tests also pass without the fix\n⚠️ Existing tests edited: tests/test_sums.py",
        "**For you to check**\n👀 Looks right",
        "**Criteria met: 1 of 2**\n✅ Sums",
        "**Auditor: LGTM**\nSound.",
        f"{sha[:7]} · round 1 · $0.75",
    ):
        assert said in card.text
    for action in ("merge", "diff", "reject"):
        assert card.value(action) == {"action": action, "project": "shop", "issue": issue, "sha": sha}
    assert sha[:7] in card.buttons["merge"]["confirm"]["text"]["content"]

    world.repo.set_ci(sha, Job("netlify/shop/deploy-preview", via="status", url="https://preview.example/a_(1)"))
    world.tick()
    assert "[Preview](https://preview.example/a_%281%29)" in card.text

    world.repo.merge(pull.number)
    world.tick()
    world.tick()
    assert card.title == f"shop#1: Merged into main as {world.head()[:7]}"
    assert (card.buttons, feishu.calls) == ({}, ["POST", "PATCH", "PATCH"])


def test_each_commit_has_one_card_and_an_outdated_one_loses_its_buttons(world, feishu):
    issue = world.ready()
    feishu.an_hour_passes()
    world.do("hold", issue)
    first, held = feishu.messages
    assert (first.buttons, held.title) == ({}, "shop#1 is on hold")

    world.unlabel(issue, HOLD)
    world.tick()
    assert "merge" in first.buttons
    assert held.title == "shop#1: No longer on hold"

    pushed = world.push("army/issue-1", {"extra.py": "x = 1\n"})
    world.tick()
    _, _, second = feishu.messages
    assert (first.buttons, second.value("merge")["sha"]) == ({}, pushed)
    assert f"moved to {pushed[:7]}" in first.title

    world.forge.close_issue(issue, completed=False)
    world.tick()
    assert "Cancelled; nothing was merged" in second.title
    assert "the issue was closed" in second.text


@pytest.mark.slow
def test_while_feishu_is_down_the_work_goes_on_and_cards_come_later(world, feishu, caplog):
    feishu.down = True
    issue = world.ready()
    assert caplog.text.count("Feishu did not answer (HTTP 502)") == 1
    assert world.lines("told") == []

    feishu.down = False
    world.tick()
    (card,) = feishu.messages

    feishu.down = True
    world.approve(issue)
    assert (world.read("main", "totals.py"), len(card.versions)) == (FIX, 1)

    feishu.down = False
    world.tick()
    assert "Merged into main" in card.title


@pytest.mark.slow
def test_a_feishu_that_hangs_holds_up_no_merge(world, feishu):
    feishu.answering.clear()
    issue = world.open_issue()
    Dispatcher(world.army).run()
    world.record_approval(issue)
    Dispatcher(world.army).run()
    assert (world.state(issue), feishu.messages) == ("done", [])

    feishu.answering.set()
    outbox.flush()
    world.tick()
    assert all(not card.buttons for card in feishu.messages)


def test_a_resident_dispatcher_tries_again_by_itself(world, feishu, monkeypatch, caplog):
    monkeypatch.setattr(courier, "FIRST_WAIT_SECONDS", 0.05)
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    feishu.down = True
    with world.dispatching(watch=True):
        eventually(lambda: "did not answer" in caplog.text)
        feishu.down = False
        (card,) = eventually(lambda: feishu.messages)
    assert "Which currency?" in card.text


def test_a_card_that_was_sent_but_not_noted_is_not_sent_twice(world, feishu):
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    world.tick()
    lines = world.home.ledger.read_text().splitlines(keepends=True)
    world.home.ledger.write_text("".join(line for line in lines if '"event": "told"' not in line))

    world.tick()

    assert [line["message"] for line in world.lines("told")] == [card.id for card in feishu.messages]
    assert feishu.calls == ["POST", "POST"]


@pytest.mark.slow
def test_processes_side_by_side_send_one_card_without_the_sdk(world, webhook):
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    webhook.down = True
    world.tick()
    webhook.down = False
    script = (
        "import sys; from army.pipeline import army, people, outbox; one = army.Army.open();"
        "people.run_quick_steps(one, one.ref('shop', 1)); outbox.flush(); sys.exit('lark_oapi' in sys.modules)"
    )

    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]

    assert [each.wait() for each in processes] == [0, 0, 0]
    (post,) = webhook.posts
    assert "army comment shop 1 TEXT" in post


@pytest.mark.slow
def test_a_refused_card_is_replaced_by_one_with_only_our_own_words(world, feishu):
    world.worker.will(deliver(summary="Ring 13812345678 about refunds."))
    issue = world.ready()

    (card,) = feishu.messages
    assert "Tests: passed\nAuditor: LGTM\nThe chat refused this card's text" in card.text
    assert "efunds" not in card.text
    assert card.value("merge")["sha"] == world.status(issue)["sha"]

    feishu.delete(card, 230011)
    world.approve(issue)
    calls = len(feishu.calls)
    world.tick()
    assert len(feishu.calls) == calls


@pytest.mark.slow
def test_a_webhook_alone_gets_the_same_notices_as_text(world, webhook):
    world.configure(language="zh")
    issue = world.ready("退款没有计入 <at user_id='all'>总额</at>")
    sha = world.status(issue)["sha"]
    world.tick()
    world.approve(issue)
    world.tick()

    asking, merged = webhook.posts
    assert asking.startswith("army: 将 shop#1 合入 main？\n退款没有计入")
    assert "去掉修复后，其测试会失败" in asking
    assert f"army approve shop 1 --sha {sha[:12]}" in asking
    assert "<at" not in asking
    assert "已合入 main" in merged


@pytest.mark.slow
def test_with_no_feishu_or_a_broken_file_the_work_is_done_all_the_same(world, caplog):
    world.approve(world.ready())
    outbox.tell(world.army, "key", "Title", "Text")
    assert (caplog.text, world.lines("told"), world.lines("notice")) == ("", [], [])
    assert not outbox.has_channel(world.army)

    world.home.im_env.parent.mkdir()
    world.home.im_env.write_text("FEISHU_APP_ID=cli_1\n")
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    world.tick()
    assert world.state(issue) == "blocked"
    assert caplog.text.count("FEISHU_APP_SECRET is not set") == 1
    assert "FEISHU_APP_SECRET is not set" in world.command("army", "status").stdout


def test_a_hold_alerts_once_and_its_end_is_told_once(world, feishu, monkeypatch):
    monkeypatch.setattr(holds, "FIRST_WAIT_SECONDS", 0)
    for _ in range(2):
        holds.place(world.army, "login", "OAuth token has expired")
        world.tick()
    monkeypatch.setattr(holds, "FIRST_WAIT_SECONDS", 600)
    holds.place(world.army, "login", "OAuth token has expired")
    issue = world.open_issue()
    world.tick()
    (alert,) = feishu.messages
    assert (alert.title, world.lines("held")[-1]["streak"]) == ("Work is on hold", 3)
    assert "Log in again" in alert.text

    world.pm.will(ask("Which currency?"))
    world.do("retry", issue, "operator")
    world.tick()
    holds.place(world.army, "login", "OAuth token has expired")
    world.tick()
    titles = [card.title for card in feishu.messages]
    assert titles == ["Work is on hold", "Work has resumed", "shop#1 needs your answer", "Work is on hold"]


def test_a_notice_is_told_once_for_its_key_and_waits_for_feishu(world, feishu):
    feishu.down = True
    outbox.tell(world.army, "one", "Morning", "Two tasks wait.")
    outbox.tell(world.army, "two", "Evening", "Ring 13812345678.")
    outbox.flush()
    feishu.down = False
    world.tick()
    feishu.an_hour_passes()
    outbox.tell(world.army, "one", "Morning", "Three tasks wait.")
    outbox.flush()

    first, second = feishu.messages
    assert first.text == "Morning\nTwo tasks wait."
    assert "refused a notice's text" in second.text


def test_a_base_that_stays_red_is_told_once_however_often_it_is_checked(world, feishu):
    world.configure(project={"test": "false"})
    world.open_issue()
    world.tick()
    world.push("main", {"README": "Still red.\n"})
    world.tick()

    (card,) = feishu.messages
    assert len(world.lines("checked")) == 2
    assert "fails on main as well" in card.text
    assert "retry" in card.buttons


def test_a_request_for_changes_that_still_stands_is_told(github_world, feishu):
    world = github_world
    world.ready()
    world.worker.will(deliver({"extra.py": "x = 1\n"}))
    review = world.repo.review(2, "CHANGES_REQUESTED", "Add x.")
    world.tick()
    assert [card.title for card in feishu.messages][1:] == ["shop#1 waits for a person"]

    world.repo.dismiss_review(2, review)
    world.tick()
    assert [list(card.buttons) for card in feishu.messages] == [[], [], ["merge", "diff", "reject"]]


def test_refused_hosts_and_a_missing_test_command_are_warnings(world, feishu):
    world.configure(project={"test": None})
    output = {"status": "done", "summary": "Done."}
    result = AgentResult(ending="done", output=output, refused_hosts=("pypi.example",))
    world.worker.will(deliver(result=result))
    world.ready()

    (card,) = feishu.messages
    assert "**Warnings**\n⚠️ Nothing was tested" in card.text
    assert "allowed_domains can open: pypi.example" in card.text


@pytest.mark.slow
def test_a_plan_takes_two_taps_and_its_last_card_links_each_part(github_world, feishu, start_bridge):
    world, bridge = github_world, start_bridge()
    world.pm.will(split("Cart", ("Receipt", 1)))
    world.worker.usually = lambda prompt: deliver({f"part{issue_of(prompt)}.py": "done = True\n"})
    issue = world.open_issue()
    world.tick()
    (plan,) = feishu.messages
    assert plan.title == "Approve the plan shop#1?"
    assert "**shop#3**\nReceipt\nAfter shop#2\nDo Receipt.\n▫️ Receipt is done" in plan.text

    assert feishu.tap(plan, "merge")["type"] == "success"
    bridge.finish()
    world.tick()
    _, final = feishu.messages
    assert (plan.title, final.title) == ("shop#1: The work goes on", "Merge shop#1 into main?")
    assert "shop#2 (done): Cart" in final.text
    assert final.text.endswith(" · $1.50")  # The PM, two runs for each part, and the auditor of the whole.
    for part in (2, 3):
        assert f"[shop#{part}]({world.army.ledger.record(Ref('shop', part)).pull.url})" in final.text

    feishu.tap(final, "merge")
    bridge.finish()
    assert world.state(issue) == "done"
    assert {"part2.py", "part3.py"} <= set(world.files())


def test_a_plan_that_changed_under_its_approval_does_not_claim_to_go_on(world, feishu):
    world.pm.will(split("Cart", "Receipt"))
    world.record_approval(world.ready())
    world.edit_issue(2, "Something else")
    world.tick()

    titles = [card.title for card in feishu.messages]
    assert titles == ["shop#1: A newer card replaces this one", "Approve the plan shop#1?"]


def test_a_red_line_start_and_a_workflow_push_use_the_same_card(github_world, feishu, start_bridge):
    world, bridge = github_world, start_bridge()
    world.worker.will(deliver({".github/workflows/release.yml": "on: release\n"}))
    world.open_issue(body="Publish it.<!-- hidden -->", labels=("auto-eligible", "red-line"))
    world.tick()
    (start,) = feishu.messages
    assert (start.title, world.pm.runs) == ("Start shop#1?", 0)
    assert "**The issue**\nPublish it.\n" in start.text

    feishu.tap(start, "merge")
    bridge.finish()
    world.tick()
    _, push = feishu.messages
    assert "+1 −0 .github/workflows/release.yml" in push.text
    assert world.head("army/issue-1") is None
    feishu.tap(push, "diff")
    bridge.finish()
    assert "+on: release" in feishu.replies(push.id)[0].text

    value = push.value("merge")
    feishu.tap(push, "merge")
    bridge.finish()
    assert world.head("army/issue-1") == value["sha"]

    world.tick()  # The check must be over before the limit shrinks, which is only to end the wait for CI.
    world.configure(limits={"check_minutes": 0.001})
    eventually(lambda: world.tick() and world.view(1).step.approval == "merge")
    assert feishu.tap(push, "merge", value=value)["type"] == "error"
    assert [line["kind"] for line in world.lines("approved")] == ["start", "push"]


def test_when_the_quota_is_spent_the_webhook_takes_over(world, feishu):
    os.environ.update(feishu.webhook_env)
    feishu.faults.append((429, 99991403, {}))
    outbox.tell(world.army, "key", "Morning", "Two tasks wait.")
    outbox.flush()
    assert (feishu.calls, feishu.posts) == (["POST"], ["army: Morning\n\nTwo tasks wait."])
