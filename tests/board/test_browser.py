"""What a person does, in Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support.cast import BUG, FIX, Act, ask, changes, deliver, split
from support.pages import confirm, faults, forgive, press
from support.world import eventually

from army.attached import messages, team
from army.core.forge_types import Ref
from army.pipeline.dispatch import Dispatcher
from army.switch import pause_reason

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_merge_appears_live_and_is_approved_by_keyboard(world, visit):
    page = visit()
    expect(page.get_by_text("No tasks yet")).to_be_visible()

    issue = world.ready()
    expect(page.get_by_role("button", name="Approve merge")).to_be_visible()
    expect(page).to_have_title("(1) Needs me · army")
    page.keyboard.press("j")
    page.keyboard.press("a")
    expect(page.get_by_role("dialog")).to_contain_text("Its tests fail without the fix")
    assert world.read("main", "totals.py") == BUG
    page.keyboard.press("Enter")

    expect(page.get_by_role("status")).to_contain_text("Merged into main")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert [line["by"] for line in world.lines("approved")] == ["operator"]


@pytest.mark.slow
def test_a_dialog_approves_only_the_commit_that_it_showed(world, visit):
    world.ready()
    page = visit("/tasks/shop/1")
    press(page, "Approve merge")
    expect(page.get_by_role("dialog")).to_be_visible()

    pushed = world.push("army/issue-1", {"extra.py": "unseen = True\n"})
    world.tick()
    expect(page.locator("#next")).to_contain_text(f"Approve merging {pushed[:7]}")
    press(page.get_by_role("dialog"), "Approve merge")

    expect(page.get_by_role("alert")).to_contain_text("nothing was merged")
    assert world.lines("approved") == []
    forgive(page, "409")


@pytest.mark.slow
def test_a_plan_is_written_edited_and_approved(world, visit):
    world.open_issue("退款金额计算错误")
    page = visit()
    page.keyboard.press("c")
    page.get_by_label("Title").fill("Receipts")
    page.get_by_placeholder("Search for a task").fill("退款")
    page.get_by_role("checkbox", name="退款金额计算错误").check()
    for title, after in (("Mistake", ""), ("Store them", ""), ("Print them", "2")):
        press(page, "Add a subtask")
        page.get_by_placeholder("Subtask").last.fill(title)
        page.get_by_placeholder("After: 1, 2").last.fill(after)
    press(page, "Remove")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    press(page, "Create")

    expect(page.locator(".graph a")).to_have_text(["shop#3Store them", "shop#4Print them"])
    expect(page.locator(".graph .edge")).to_have_count(1)
    expect(page.locator("#next")).to_contain_text("approve its 2 subtasks")
    press(page, "Edit")
    page.get_by_role("dialog").get_by_label("Description").fill("Line one\nLine two")
    confirm(page, "Save")
    press(page, "Approve plan")
    expect(page.get_by_role("dialog")).to_contain_text("Line two")
    confirm(page, "Approve plan")

    (approved,) = world.lines("approved")
    assert (approved["kind"], approved["scope"][0]["body"]) == ("plan", "Line one\nLine two")
    assert [part["after"] for part in approved["scope"]] == [[["shop", 1]], [], [["shop", 3]]]
    expect(page.locator("#next")).to_contain_text("It waits for shop#1")
    world.forge.close_issue(1, completed=True)
    Dispatcher(world.army, allow=lambda _: False).run()  # No job, so both subtasks stay open.
    expect(page.locator("#next")).to_contain_text("It waits for shop#3, shop#4")


@pytest.mark.slow
def test_a_page_survives_a_restart_with_what_was_typed_and_what_it_missed(world, board, visit):
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    world.tick()
    page = visit("/tasks/shop/1")
    press(page, "Reply")
    page.get_by_label("Your reply").fill("欧元")

    board.stop()
    expect(page.locator("#offline")).to_be_visible()
    world.do("comment", issue, "mei", "Said while it was down")
    board.start()

    expect(page.locator("#discussion")).to_contain_text("Said while it was down")
    expect(page.locator("#offline")).to_be_hidden()
    confirm(page, "Reply")
    assert world.forge.issue(issue).comments[-1].body == "欧元"
    forgive(page, "net::ERR_", "401")


def test_dragging_offers_only_the_legal_moves_and_asks(world, visit):
    issue = world.ready()
    page = visit("/board")

    def drag_to(state):
        page.locator(".card").hover()
        page.mouse.down()
        page.mouse.move(600, 400, steps=3)
        expect(page.locator(".legal .drop")).to_have_text(["Reject", "Hold", "Approve merge", "Cancel task"])
        for _ in range(2):  # The first move only enters the column.
            page.locator(f"#column-{state}").hover(force=True)
        page.mouse.up()

    drag_to("draft")
    expect(page.locator(".legal")).to_have_count(0)
    drag_to("held")
    expect(page.get_by_role("dialog")).to_contain_text("its work is kept")
    assert world.state(issue) == "awaiting-approval"
    confirm(page, "Hold")
    expect(page.locator("#column-held .card")).to_have_count(1)

    page.get_by_label("Assignee").select_option("person")
    page.wait_for_url("**/board?assignee=person")


@pytest.mark.slow
def test_a_running_agent_is_followed_and_paused(make_world, serve, tab):
    world = make_world(real=True)
    world.worker.will(Act(shell="echo tool output $((6 * 7))", hangs=True))
    world.open_issue()
    board = serve()
    tab.goto(board.url.replace("/?", "/tasks/shop/1?"))

    with world.dispatching(watch=True):
        expect(tab.locator("#live")).to_contain_text("tool output 42")
        expect(tab.locator("#properties")).to_contain_text(re.compile(r"\+ (?!\$0\.00)<?\$[\d.]+ so far"))
        press(tab, "Pause")
        expect(tab.locator("#banners")).to_contain_text("army is paused")
        expect(tab.locator("#live")).to_have_count(0)
    assert [line["outcome"] for line in world.lines("stopped")] == ["stopped"]

    press(tab, "Resume")
    eventually(lambda: not pause_reason())


@pytest.mark.slow
def test_a_50_000_line_diff_and_log_come_a_page_at_a_time(world, visit):
    world.configure(project={"test": "seq 50000"})
    world.worker.will(deliver({}, shell="seq -f 'value = %g' 50000 > big.py"))
    world.ready()
    page = visit("/tasks/shop/1")

    expect(page.locator(".code > div")).to_have_count(1000)
    page.keyboard.press("End")
    expect(page.get_by_text("History", exact=True)).to_be_in_viewport()
    page.get_by_role("link", name="Last").first.click()
    expect(page.locator(".code .mi").last).to_have_text("50000")
    page.get_by_role("link", name="Tests").click()
    expect(page.locator(".log code").get_by_text("50000", exact=True)).to_have_count(1)
    assert page.locator(".log > div").count() <= 1000


@pytest.mark.slow
def test_every_view_shows_markup_as_text_fits_and_is_accessible(world, visit, tab):
    world.configure(project={"test": f"echo '{MARKUP}'"})
    world.worker.will(deliver(), deliver({f"{MARKUP}.py": f'x = "{MARKUP}"  # ok\n'}, MARKUP))
    world.auditor.will(changes(MARKUP))
    world.ready(MARKUP, f"[link](javascript:alert(1)) ![](x) {MARKUP} {'long' * 100}", ["auto-eligible", "P0"])
    world.pm.will(split(MARKUP, ("Second", 1)))
    world.ready(MARKUP)
    team.join(world.army, "coder", "worker")
    messages.post(world.army, "coder", f"@human {MARKUP}", person=False, task=Ref("shop", 1), question=True)
    log = next(world.home.log.glob("shop/1/*-test-*.log"))
    views = ["/board", "/activity", "/insights", "/agents", "/search?q=<img", f"/tasks/shop/1/logs/{log.name}"]
    views += [f"/tasks/shop/1/diff/{world.status(1)['sha']}?layout=split", "/tasks/shop/2", "/tasks/shop/1", "/"]
    dialogs = {"/tasks/shop/1": "a", "/": "c"}

    for scheme, language, width in (("light", "en", 1440), ("dark", "zh", 390)):
        world.configure(language=language)
        tab.emulate_media(color_scheme=scheme)
        tab.set_viewport_size({"width": width, "height": 900})
        for path in views:
            page = visit(path)
            if path == "/tasks/shop/1":
                expect(page.locator(".file").first).to_contain_text(MARKUP)
            assert path == "/insights" or MARKUP in page.locator("main").inner_text()
            assert page.locator("#content").evaluate("it => it.scrollWidth <= it.clientWidth"), page.url
            assert faults(page) == [], (page.url, language)
            if path in dialogs:
                page.keyboard.press(dialogs[path])
                expect(page.get_by_role("dialog")).to_be_visible()
                assert faults(page) == [], (page.url, language)
        assert ("待我处理" in page.title()) == (language == "zh")


@pytest.mark.slow
def test_the_theme_and_the_language_are_remembered(visit):
    page = visit()
    press(page, "Light or dark")
    press(page, "中文")

    expect(page.get_by_role("heading", level=1)).to_have_text("待我处理")
    expect(page.locator("body")).to_have_css("background-color", "rgb(11, 12, 14)")
