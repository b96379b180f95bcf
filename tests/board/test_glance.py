"""What runs, what it costs, and why nothing moves."""

import json
import os
import re
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from support.cast import Act, ask, changes, deliver, issue_of
from support.pages import words
from support.world import eventually

from army.attached import messages, team
from army.board import pages, spending
from army.core.events import Stopped
from army.core.forge_types import Ref
from army.core.jobs import Usage
from army.ledger.append import append_line
from army.pipeline import holds
from army.pipeline.dispatch import Dispatcher
from army.reports import report
from army.timezone import local_time

PAGES = ("/", "/board", "/activity", "/insights", "/agents", "/search", "/tasks/shop/1", "/nowhere")


def test_every_figure_is_that_of_army_cost_and_the_report(world, board, monkeypatch):
    monkeypatch.setenv("ARMY_TZ", "Pacific/Kiritimati")
    midnight = local_time(time.time()).replace(hour=0, minute=0, second=0, microsecond=0)
    world.home.root.mkdir(exist_ok=True)
    for when, cost in ((midnight - timedelta(days=1, seconds=1), 7), (midnight - timedelta(seconds=1), 3)):
        append_line(str(world.home.ledger), {"ts": when.astimezone(UTC).isoformat(), "role": "pm", "cost_usd": cost})
    world.worker.will(deliver({"more.py": "more = 1\n"}), deliver())
    world.auditor.will(changes())
    issue = world.ready()
    cut_off = Stopped(run="r", role="worker", outcome="lost", estimated=True, usage=Usage(model="scripted", cost_usd=2))
    world.army.ledger.append(cut_off, Ref("shop", issue))
    world.approve(issue)

    cost = json.loads(world.command("army", "cost", "--days", "30", "--json").stdout)
    today, yesterday, _ = (f"${day['cost_usd']:.2f}" for day in cost["by_day"])
    worker = next(row for row in cost["by_role"] if row["role"] == "worker")
    task = next(row for row in cost["by_task"] if row["task"] == "shop#1")
    assert (today, yesterday, cost["total"]["merges"]) == ("$3.25", "$3.00", 1)
    for path in ("/", "/agents", "/insights"):
        assert f"Today {today} ($2.00 estimated) Yesterday {yesterday}" in words(board.html(path))
    insights = words(board.html("/insights"))
    assert f"Merges {cost['total']['merges']} in all" in insights
    assert f"Cost ${cost['total']['cost_usd']:.2f} in all" in insights
    assert re.search(rf"Worker scripted {worker['runs']} 2 \w+ 50% \${worker['cost_usd']:.2f} ", insights)
    assert f"Cost ${task['cost_usd']:.2f}" in words(board.html("/tasks/shop/1"))
    assert re.search(f"Merged: 1.*Cost: \\{today}", report.gather(world.army, midnight.date()).headline)


def test_the_days_cost_follows_a_restored_ledger_and_does_not_delay_a_large_ones_first_page(world, monkeypatch):
    monkeypatch.setattr(spending, "SMALL_LEDGER_BYTES", 0)
    world.ready()
    recent = spending.RecentSpending(world.army.ledger)
    assert (recent.count(), recent.count()[0].cost_usd) == (None, 0.75)

    world.home.ledger.write_text(json.dumps({"ts": datetime.now(UTC).isoformat(), "role": "pm", "cost_usd": 9}) + "\n")
    assert recent.count()[0].cost_usd == 9


def test_what_runs_is_shown_with_its_role_and_what_is_next(world, board):
    world.configure(concurrency=1)
    world.worker.will(Act(hangs=True))
    world.open_issue("First")
    world.open_issue("Second")

    with world.dispatching(watch=True):
        eventually(world.cast.hanging.is_set)
        page = words(board.html("/"))
        assert re.search(r"Running now 1 Waiting to run 1 Worker shop#1 First \S+ \$0.00 so far \d+[sm] ", page)
        assert "PM shop#2 Second Up next" in page


def test_a_running_check_is_shown(world, board):
    world.configure(project={"test": "sleep 600"})
    world.open_issue("First")

    with world.dispatching(watch=True):
        eventually(lambda: re.search(r"Running now 1 .* Checks shop#1 First \d+s", words(board.html("/"))))


def test_every_page_says_why_nothing_moves_and_the_cure(world, board):
    world.open_issue()
    assert [
        path for path in PAGES if "nothing moves. Start one with army dispatch" not in words(board.get(path).text)
    ] == []

    holds.place(world.army, "login", "claude is not logged in; run `claude login`")
    world.tick()
    for path in PAGES:
        page = words(board.get(path).text)
        assert "nothing moves" not in page
        assert re.search("Every project is held up · claude is not logged in; run claude login .* Retry", page)


@pytest.mark.slow
def test_a_tick_by_hand_leaves_no_dispatcher_behind_and_one_by_the_timer_does(world, board):
    for started_by, says in (({}, True), ({"INVOCATION_ID": "1"}, False)):
        assert world.command("army", "dispatch", "--live", env=os.environ | started_by).returncode == 0
        assert ("nothing moves" in board.html("/")) == says


def test_an_approval_is_in_sight_whatever_else_is_true(github_world, serve, monkeypatch):
    world = github_world
    monkeypatch.setattr(pages, "NEEDS", 2)
    world.ready(labels=["auto-eligible", "P3"])
    world.pm.usually = lambda _: ask("Which?")
    for _ in range(2):
        world.open_issue(labels=["auto-eligible", "P0"])
    world.tick()
    team.join(world.army, "coder", "worker")
    board = serve()

    for meanwhile in (
        lambda: messages.post(world.army, "coder", "@human why?", person=False, task=Ref("shop", 1), question=True),
        lambda: holds.place(world.army, "login", "claude is not logged in"),
        lambda: holds.place(world.army, "task", "it failed", project="shop", subject="#1"),
        world.pause,
        lambda: shutil.rmtree(world.home.cache),
    ):
        meanwhile()
        for order in ("priority", "wait", "blocking"):
            page = words(board.html(f"/?sort={order}"))
            assert "Approvals P3 Merge Totals ignore refunds shop#1" in page


def test_a_reply_reaches_the_inbox_of_the_agent_that_holds_the_task(world, board):
    world.open_issue()
    Dispatcher(world.army, allow=lambda view: view.step.who == "pm").run()
    team.take(world.army, world.view(1).task, team.join(world.army, "coder", "worker"))

    assert "@coder holds the task, and gets it in its inbox" in board.html("/tasks/shop/1/comment")
    assert board.post("/tasks/shop/1/comment", text="Mind the rounding\r\n").ok
    assert [each.text for each in messages.inbox(world.army, "coder")] == ["Mind the rounding"]
    assert board.html("/tasks/shop/1").partition('id="history"')[0].count("Mind the rounding") == 1


def test_a_card_says_its_place_in_the_merge_queue_as_that_changes(world, board):
    world.worker.usually = lambda prompt: deliver({f"task-{issue_of(prompt)}": "x"})
    issues = [world.ready(), world.ready()]
    world.push("main", {"moved": "x"})
    for issue in issues:
        assert board.post(f"/tasks/shop/{issue}/approve", sha=world.status(issue)["sha"]).ok

    assert re.findall(r"Place (\d) in the merge queue", board.html("/board")) == ["1", "2"]
    assert "Place 2 in the merge queue" in board.html("/tasks/shop/2")
    assert board.post("/tasks/shop/1/cancel").ok
    assert re.findall(r"Place (\d) in the merge queue", board.html("/board")) == ["1"]
