"""Reviewing a commit in Chromium, and what must not surprise a person."""

import re

import pytest
from playwright.sync_api import expect
from support.cast import BUG, FIX, Act, ask, changes, deliver
from support.pages import confirm, faults, forgive, press, words
from support.world import eventually

from army.attached import messages, team
from army.pipeline import holds, people
from army.pipeline.dispatch import Dispatcher
from army.switch import pause_reason

BETTER = FIX.replace("\n", '\n    """Refunds count."""\n', 1)


def number(page, path, line, side="new"):
    return page.locator(f'[data-path="{path}"] [data-side={side}][data-line="{line}"] > button').first


@pytest.mark.slow
def test_comments_on_lines_go_to_the_worker_and_come_back_answered_until_the_merge(world, board, visit):
    first = world.status(world.ready())["sha"]
    page = visit("/tasks/shop/1")
    number(page, "totals.py", 2).click()
    page.keyboard.type("Say why")
    world.do("comment", 1, "mei", "A live update")
    expect(page.locator("#discussion")).to_contain_text("A live update")
    page.keyboard.type(" refunds count")
    press(page, "Add comment")
    number(page, "tests/test_refunds.py", 1).drag_to(number(page, "tests/test_refunds.py", 3))
    page.keyboard.type("也测一下空列表")
    page.get_by_role("link", name="Board").click()
    page.go_back()

    expect(page.locator(".diff textarea").first).to_have_value("也测一下空列表")
    expect(page.locator("#unsent")).to_have_text("2")
    assert faults(page) == []
    press(page, "Approve merge")
    expect(page.get_by_role("dialog")).to_contain_text("Approving drops them")
    confirm(page, "Back")
    press(page, "Send as a rejection")
    expect(page.get_by_role("dialog").locator(".draft b")).to_have_text(["totals.py:2", "tests/test_refunds.py:1-3"])
    page.get_by_label("What should change?").fill("Public functions get a docstring")
    page.get_by_label("Remember this reason").check()
    confirm(page, "Reject")
    world.worker.will(deliver({"totals.py": BETTER}, "Documented.\n\n[C1] It has a docstring.\n[C2] 已有测试覆盖。"))
    world.tick()

    assert (
        f"totals.py:2, at {first[:7]}:\n\n    +    return sum(items)\n\nSay why refunds count"
        in world.worker.prompts[-1]
    )
    assert re.search(r"test_refunds.py:1-3.*\+from totals.*\+assert total.*空列表", world.worker.prompts[-1], re.DOTALL)
    latest = page.locator("#round-2")
    expect(latest.locator(".answer .prose")).to_have_text(["It has a docstring.", "已有测试覆盖。"])
    expect(latest.locator(".diff .add code")).to_have_text(['"""Refunds count."""'])
    latest.get_by_role("link", name="Whole change").click()
    expect(latest.locator(".file b")).to_have_text(["tests/test_refunds.py", "totals.py"])
    expect(page.locator("#review")).to_be_hidden()
    press(page, "Approve merge")
    confirm(page, "Approve merge")
    assert world.read("main", "totals.py") == BETTER
    assert [each.text for each in people.lessons_of(world.army, "shop")] == ["Public functions get a docstring"]


@pytest.mark.slow
def test_a_review_by_keyboard_alone_side_by_side_with_viewed_marks(world, visit):
    sha = world.status(world.ready())["sha"]
    page = visit(f"/tasks/shop/1/diff/{sha}")

    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("it => it === document.activeElement"):
                return expect(target).to_have_css("outline-style", re.compile("solid|auto"))
        pytest.fail("Tab never got there")

    tab_to(page.get_by_role("link", name="Side by side"))
    page.keyboard.press("Enter")
    page.wait_for_url("**layout=split")
    tab_to(page.get_by_role("checkbox", name="Viewed").first)
    page.keyboard.press("Space")
    expect(number(page, "tests/test_refunds.py", 1)).to_be_hidden()
    tab_to(number(page, "totals.py", 1, "old"))
    for key in ("ArrowRight", "Shift+ArrowDown", "Enter", "N", "o", "Control+Enter"):
        page.keyboard.press(key)
    expect(number(page, "totals.py", 2)).to_be_focused()

    visit("/tasks/shop/1")
    expect(page.locator(".files .viewed")).to_contain_text("tests/test_refunds.py")
    expect(page.locator(".split .draft b")).to_have_text("totals.py:1-2")
    page.keyboard.press("x")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    (sent,) = world.lines("rejected")[0]["comments"]
    assert (sent["code"], sent["text"]) == (" def total(items):\n+    return sum(items)", "No")


@pytest.mark.slow
def test_a_double_click_or_a_held_key_acts_once(world, visit):
    world.ready()
    team.join(world.army, "coder", "worker")
    page = visit("/agents")

    def twice(name, then):
        """The second click comes once the page has changed under the pointer."""
        page.get_by_role("button", name=name, exact=True).first.click()
        then()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

    twice("Freeze", lambda: expect(page.locator("#members")).to_contain_text("frozen"))
    twice("Pause", lambda: expect(page.locator("#paused")).to_be_visible())
    page.keyboard.press("Enter")
    page.reload()
    assert (bool(pause_reason()), len(world.lines("frozen"))) == (True, 1)

    world.resume()
    visit("/tasks/shop/1")
    twice("Approve merge", page.get_by_role("dialog").get_by_role("button", name="Approve merge").hover)
    page.keyboard.press("Escape")
    page.keyboard.down("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.press("Escape")
    press(page, "Reply")
    page.get_by_label("Your reply").fill("Once")
    page.get_by_role("dialog").get_by_role("button", name="Reply").dblclick()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert [each.body for each in world.forge.issue(1).comments if not each.key] == ["Once"]
    assert world.read("main", "totals.py") == BUG


@pytest.mark.slow
def test_typed_text_survives_a_refusal_and_back_and_filters_survive_an_action(world, visit):
    world.configure(limits={"rounds": 1})
    world.auditor.will(changes())
    world.open_issue()
    world.tick()
    visit("/")
    page = visit("/board?project=shop&assignee=person")
    page.keyboard.press("c")
    page.get_by_label("Title").fill("收据")
    press(page, "Add a subtask")
    page.get_by_placeholder("Subtask").fill("Print")
    page.get_by_placeholder("After: 1, 2").fill("7")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("cannot come after")
    forgive(page, "409")
    page.go_back()
    page.keyboard.press("c")
    expect(page.get_by_label("Title")).to_have_value("收据")
    expect(page.get_by_placeholder("Subtask")).to_have_value("Print")

    visit("/tasks/shop/1")
    press(page, "Overrule the auditor")
    expect(page.get_by_role("dialog")).to_contain_text(f"commit {world.status(1)['sha'][:7]} lands on main")
    visit("/board?project=shop&assignee=person")
    page.keyboard.press("j")
    page.keyboard.press("h")
    confirm(page, "Hold")
    expect(page.locator("#column-held .card")).to_have_count(1)
    assert page.url.endswith("/board?project=shop&assignee=person")
    expect(page.get_by_label("Assignee")).to_have_value("person")


@pytest.mark.slow
def test_a_search_hit_opens_at_the_match(world, visit):
    filler = "无关的一行。\n" * 120
    world.configure(project={"test": "seq 700; echo '日志里：ＡＰＩ超时'; seq 1500"})
    world.worker.will(deliver(summary=f"{filler}总结里的关键词"))
    world.ready("Totals", f"{filler}正文里，金额不对\n{filler}")
    world.do("comment", 1, "mei", f"{filler}评论里的退款\n{filler}")
    for text in ("频道里的旧消息", *["later"] * 55):
        messages.post(world.army, "mei", text, person=True)
    place = "() => { const [it] = CSS.highlights.get('found') ?? []; const top = it?.getBoundingClientRect().top;"
    place += " return top > 0 && top < innerHeight && it.toString() }"

    for sought, spelled in (
        ("里,金额", "里，金额"),
        ("退款", "退款"),
        ("api超时", "ＡＰＩ超时"),
        ("关键词", "关键词"),
        ("旧消息", "旧消息"),
    ):
        page = visit(f"/search?q={sought}")
        expect(page.locator("mark").first).to_have_text(spelled)
        page.locator(".matches .open").first.click()
        page.wait_for_url("**#found")
        assert eventually(lambda: page.evaluate(place), 10) == spelled  # noqa: B023


def test_in_a_browser_the_figures_and_the_banners_follow_live(world, visit):
    page = visit("/")
    expect(page.locator("#banners")).to_contain_text("No dispatcher is running")
    world.ready()
    expect(page.locator("#totals dd")).to_have_text(["$0.75", "$0.00", "0", "0"])
    expect(page.locator("#no-dispatcher")).to_have_count(0)

    holds.place(world.army, "login", "claude is not logged in")
    world.pause()
    expect(page.locator(".banner")).to_contain_text(["army is paused", "Every project is held up"])
    expect(page.locator("#needs [data-item]").first).to_contain_text("Approve merging")


@pytest.mark.slow
def test_in_chinese_no_page_has_english_of_ours(world, visit):
    world.configure(language="zh", project={"test": ":"})
    world.pm.will(Act({"decision": "accept", "summary": "可以做", "criteria": ["退款计入"]}), ask("哪种货币？"))
    world.worker.will(deliver({"甲": "一"}, "已完成"), deliver({"乙": "二\n"}, "已修改"))
    world.auditor.usually = lambda _: Act({"verdict": "LGTM", "summary": "没问题", "criteria_met": [1]})
    world.do("reject", world.ready("退款", "金额不对"), "operator", "再改改")
    world.tick()
    world.open_issue("导出", "")
    world.tick()
    team.join(world.army, "coder", "worker")
    messages.post(world.army, "coder", "可以吗", person=False, to="human", question=True)
    world.pause()

    found, views = set(), ("/", "/board", "/activity", "/insights", "/agents", "/tasks/shop/1", "/nowhere")
    for path in (*views, "/search?q=已", f"/tasks/shop/1/diff/{world.status(1)['sha']}?since=base"):
        text = words(visit(path).locator("body").inner_html())
        found |= set(re.findall("[A-Za-z]{3,}", re.sub(r"/tmp/\S+|[0-9a-f]{7}|`[^`]*`", " ", text)))
    names = {"army", "shop", "main", "issue", "operator", "coder", "human", "opus", "sonnet", "scripted"}
    assert found - names == {"board", "LGTM", "Shift", "Ctrl", "Enter", "Esc"}  # A command, the verdict and keys.
    forgive(visit("/"), "404")


@pytest.mark.slow
def test_a_reply_typed_on_the_board_reaches_the_agent_that_holds_the_task(world, visit):
    world.open_issue()
    Dispatcher(world.army, allow=lambda view: view.step.who == "pm").run()
    team.take(world.army, world.view(1).task, team.join(world.army, "coder", "worker"))
    page = visit("/tasks/shop/1")

    press(page, "Reply")
    expect(page.get_by_role("dialog")).to_contain_text("@coder holds the task")
    page.get_by_role("dialog").get_by_role("textbox").fill("Mind the rounding")
    confirm(page, "Reply")

    assert [each.text for each in eventually(lambda: messages.inbox(world.army, "coder"))] == ["Mind the rounding"]
