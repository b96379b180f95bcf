"""What the pages say, and what their forms do."""

import html
import re
import shutil

import pytest
from support.cast import FIX, ask, changes, deliver, split
from support.pages import words
from support.world import eventually

from army.attached import manifests, messages, team
from army.board import cache
from army.core.forge_types import Ref
from army.ledger.append import append_line
from army.pipeline import drafts, holds
from army.pipeline.dispatch import Dispatcher


def listed(page):
    return [int(number) for number in re.findall(r'id="(?:need|card)-shop#(\d+)"', page)]


def test_an_open_page_spends_no_github_quota_and_its_approval_merges(github_world, serve):
    world = github_world
    sha = world.status(world.ready())["sha"]
    asked = len(world.hub.requests)
    board = serve()

    for path in ("/", "/board", "/activity", "/tasks/shop/1", "/tasks/shop/1/approve", "/search?q=refunds"):
        assert "efunds" in board.html(path)
    assert "return sum ( items )" in words(board.html(f"/tasks/shop/1/diff/{sha}"))
    with board.get("/events?task=shop%231", stream=True) as stream:
        assert b"data: changed" in stream.iter_lines(1)
    assert board.get("/tasks/shop/9").status_code == 404
    assert len(world.hub.requests) == asked

    assert "Merged into main" in board.post("/tasks/shop/1/approve", sha=sha).json()["said"]
    assert world.read("main", "totals.py") == FIX


@pytest.mark.slow
def test_needs_me_sorts_by_priority_wait_and_what_is_held_up(world, board):
    world.pm.usually = lambda _: ask("Which?")
    for labels in ([], [], ["P0"]):
        world.open_issue(labels=["auto-eligible", *labels])
        world.tick()
    world.open_issue(body="Depends on #2")
    world.open_issue(body="Depends on #4")

    orders = {order: listed(board.html(f"/?sort={order}")) for order in ("priority", "wait", "blocking")}
    assert orders == {"priority": [3, 1, 2], "wait": [1, 2, 3], "blocking": [2, 3, 1]}
    assert "Holds up 2" in board.html("/")


def test_a_dependency_that_nobody_works_on_needs_me(world, board):
    world.open_issue(labels=())
    world.open_issue(body="Depends on #1")
    world.tick()

    assert "It waits for shop#1, which army is not working on" in board.html("/")


def test_a_hold_is_one_row_that_a_retry_lifts_and_a_pause_is_none(world, board):
    first, _ = world.open_issue(), world.open_issue()
    world.pause()
    assert "Nothing needs you" in board.html("/")
    world.resume()
    holds.place(world.army, "login", "claude is not logged in")

    page = board.html("/")
    assert (page.partition('id="needs"')[2].count("claude is not logged in"), "Holds up 2" in page) == (1, True)
    assert board.post(f"/tasks/shop/{first}/retry").ok
    assert "Nothing needs you" in board.html("/")


def test_the_board_groups_by_plan_and_filters(world, board):
    world.pm.will(split("Store", ("Print", 1)))
    plan = world.ready("Receipts")
    world.open_issue()

    assert "Draft 2 Receipts shop#2" in words(board.html("/board"))
    assert listed(board.html("/board?assignee=pm")) == [4]
    assert listed(board.html(f"/board?parent=shop%23{plan}")) == [2, 3, 1]
    assert "No task matches" in board.html("/board?project=other")

    assert board.post(f"/tasks/shop/{plan}/cancel").ok
    assert sorted(listed(board.html("/board").partition('id="column-cancelled"')[2])) == [1, 2, 3]


def test_each_round_keeps_its_own_diff_verdict_and_cost_after_the_merge(world, board):
    world.worker.will(deliver({"totals.py": FIX + "# hidden \u202e order\n"}), deliver())
    world.auditor.will(changes("No test covers a refund."))
    world.approve(world.ready())
    first, second = (line["sha"] for line in world.lines("submitted"))
    shutil.rmtree(world.home.cache)

    page = words(board.html("/tasks/shop/1"))
    assert f"Round 2 {second[:7]} LGTM $0.50" in page
    assert re.search(f"Round 1 {first[:7]} CHANGES .*It adds or changes no test.*No test covers a refund", page)
    assert "Cost $1.25" in page
    assert "shop#1 Totals ignore refunds Picked up" in words(board.html("/activity"))
    assert "hidden ⟨U+202E⟩ order" in board.html(f"/tasks/shop/1/diff/{first}")
    assert "Files changed: 2" in board.html(f"/tasks/shop/1/diff/{second}")
    assert re.search(r"Worker scripted 2 2 \w+ 50% \$0.50", words(board.html("/insights")))


def test_a_rejection_and_an_overruling(world, board):
    world.configure(limits={"rounds": 1})
    sha = world.status(world.ready())["sha"]

    assert board.post("/tasks/shop/1/reject", sha=sha, text=" ").json()["code"] == "no_reason"
    assert board.post("/tasks/shop/1/approve", sha="").json()["code"] == "sha_too_short"
    assert 'name="kind" value="merge"' in board.html("/tasks/shop/1/approve")
    assert board.post("/tasks/shop/1/approve", sha=sha, kind="push").json()["code"] == "approval_stale"
    assert board.post("/tasks/shop/1/reject", sha=sha, text="Handle an empty list").ok
    world.worker.will(deliver({"more.py": "more = 1\n"}))
    world.auditor.will(changes())
    world.tick()

    assert "Handle an empty list" in world.worker.prompts[-1]
    assert board.get("/tasks/shop/1/approve").status_code == 409
    assert "Why is this commit good?" in board.html("/tasks/shop/1/overrule")
    assert board.post("/tasks/shop/1/overrule", sha=world.status(1)["sha"], text="It is fine").ok
    assert world.state(1) == "done"


def test_an_attached_agent_is_answered_and_frozen(world, board):
    team.join(world.army, "coder", "worker")
    asked = messages.post(world.army, "coder", "@human tabs or spaces?", person=False, question=True)
    assert "tabs or spaces?" in board.html("/")

    assert board.post(f"/messages/{asked.id}/reply", text="Spaces").ok
    assert "tabs or spaces?" not in board.html("/")
    assert [each.text for each in messages.inbox(world.army, "coder")] == ["Spaces"]
    for verb, state in (("freeze", "frozen"), ("unfreeze", "idle")):
        assert board.post(f"/agents/coder/{verb}").ok
        assert f"@coder Worker {state}" in words(board.html("/agents"))


def test_self_reported_evidence_is_labelled_and_opens_only_while_it_is_intact(world, board):
    ref = Ref("shop", world.open_issue())
    Dispatcher(world.army, allow=lambda view: view.step.who == "pm").run()
    run = team.take(world.army, world.view(1).task, team.join(world.army, "coder", "worker"))
    notes = manifests.directory(world.army, run) / "notes.jsonl"
    notes.parent.mkdir(parents=True)
    notes.write_text("<b>tried by hand</b>")
    manifests.seal(world.army, run, [notes.name])

    assert "army did not run or check this @coder: notes.jsonl" in words(board.html("/tasks/shop/1"))
    assert "&lt;b&gt;tried by hand" in board.html("/tasks/shop/1/evidence/0")
    assert listed(board.html("/board?assignee=@coder")) == [ref.issue]
    assert "Cost $0.25 + unknown" in words(board.html("/tasks/shop/1"))
    notes.write_text("something else")
    assert "the file is changed" in board.html("/tasks/shop/1")
    assert board.get("/tasks/shop/1/evidence/0").status_code == 404


def test_a_bad_plan_opens_nothing_and_one_sent_twice_opens_once(world, board):
    form = {"project": "shop", "title": "Plan", "once": "k1", "subtask_title": ["A", "B"], "subtask_criteria": ["", ""]}

    assert "Subtask 1 cannot come after '2'" in board.post("/new", **form, subtask_after=["2", ""]).json()["message"]
    assert world.forge.issue(1) is None
    for _ in range(2):
        assert board.post("/new", **form, subtask_after=["", "1"]).json()["go"] == "/tasks/shop/1"
    assert (world.state(1), world.forge.issue(4)) == ("awaiting-approval", None)


def test_a_new_task_starts_in_the_project_that_the_board_shows(world, board):
    assert 'data-ask="/new?project=shop"' in board.html("/board?project=shop")
    assert "<option selected>shop</option>" in board.html("/new?project=shop")


def test_editing_keeps_what_pages_mask_and_refuses_to_overwrite_a_newer_text(world, board):
    body = "Use postgres://shop:hunter22@db"
    ref = drafts.create(world.army, "shop", drafts.Proposal(title="Draft", body=body, draft=True), "mei")
    form = board.html("/tasks/shop/1/edit")
    assert (body in form, "hunter22" in board.html("/tasks/shop/1")) == (True, False)

    drafts.edit(world.army, ref, drafts.Proposal(title="Newer"), "mei")
    once = re.search(r'name="once" value="(\w+)"', form)[1]
    assert board.post("/tasks/shop/1/edit", once=once, title="Older").json()["code"] == "edited_meanwhile"
    assert world.forge.issue(1).title == "Newer"


def test_the_pms_plan_can_be_edited_before_it_is_approved(world, board):
    world.pm.will(split("Store", "Print"))
    before = world.status(world.ready())["sha"]
    once = re.search(r'name="once" value="(\w+)"', board.html("/tasks/shop/1/edit"))[1]

    assert board.post("/tasks/shop/1/edit", once=once, title="Receipts", criteria="Both work").ok
    assert board.post("/tasks/shop/1/approve", sha=before).json()["code"] == "approval_stale"
    assert "Both work" in board.html("/tasks/shop/1/approve")


def test_an_old_ledger_is_paged_and_what_it_does_not_say_is_unknown(world, board):
    world.home.ledger.write_text("not json\n")
    for number in range(1, 151):
        append_line(str(world.home.ledger), {"role": "worker", "issue": number, "task": "x" * 900})

    newest = board.html("/activity")
    older = board.html(html.unescape(re.search(r'href="([^"]*)">Older', newest)[1]))
    assert [int(n) for n in re.findall(r"worker #(\d+)", newest + older)] == list(range(150, 0, -1))
    figures = words(board.html("/insights"))
    assert "Worker unknown 150 150 unknown unknown unknown" in figures
    assert "Cost unknown" in figures


def test_a_stream_resumes_from_its_last_event(world, board):
    def first_id(last, meanwhile=lambda: None):
        with board.get("/events", stream=True, headers={"last-event-id": last}) as stream:
            meanwhile()
            return next(line[4:].decode() for line in stream.iter_lines(1) if line.startswith(b"id: "))

    first = first_id("")
    second = first_id(first, meanwhile=world.open_issue)
    assert second != first
    assert first_id(first) != first


def test_many_open_tasks_are_read_a_slice_at_a_time(world, monkeypatch):
    monkeypatch.setattr(cache, "TASKS_AT_ONCE", 2)
    for _ in range(3):
        world.open_issue()
    open_tasks = cache.TaskCache(world.army)

    shown = open_tasks.now()
    assert (len(shown.views), shown.unread) == (2, 1)
    eventually(lambda: open_tasks.now() is open_tasks.now())
    assert sorted(open_tasks.now().views) == [Ref("shop", number) for number in (1, 2, 3)]


def test_a_broken_registry_is_named_and_the_last_good_one_stays(world, board):
    world.open_issue()
    world.home.registry.write_text("projects: [")

    page = board.html("/board")
    assert ("projects.yaml" in page, listed(page)) == (True, [1])


def test_bad_addresses_say_what_to_do(world, board):
    world.open_issue()
    paths = ["/tasks/none/1", "/tasks/shop/x", f"/tasks/shop/{'9' * 30}", "/tasks/shop/1/diff/--all", "/board?parent=x"]
    for path in (
        *paths,
        "/tasks/shop/1/logs/..%2F..%2Fprojects.yaml",
        "/tasks/shop/1/logs/none.log",
        "/messages/x/reply",
    ):
        response = board.get(path)
        assert (response.status_code, "Cannot show that" in response.text) == (404, True), path
    for path in ("/?page=-1&sort=x", "/activity?before=x", "/insights?days=1e9", "/board?most=0", '/search?q="(%00'):
        assert board.get(path).ok, path


def test_the_loop_is_told_in_chinese(world, board):
    world.configure(language="zh")
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    world.auditor.will(changes())
    world.approve(world.ready())

    told = re.findall(r'class="said" *>(.*?)</span>', board.html("/activity"), re.DOTALL)
    assert len(told) > 15
    assert [each for each in told if each.isascii()] == []
    assert "开发提交了" in words(board.html("/search?q=refunds+count")).replace(" ", "")
    assert "delivered" not in board.html("/search?q=refunds+count")
    assert board.post("/tasks/shop/1/hold").json()["next"].isascii() is False
