"""What the approver and the auditor are told, with a real pytest and a real browser."""

import json
import os
import shutil
import sys

import pytest
from PIL import Image
from support.cast import BUG, FIX, deliver

TESTS = """from totals import total
def test_sum(): assert total([1, 2]) == 3
def test_tax(): assert total([100]) == 119
"""
REFUNDS = """from totals import total
def test_refund(): assert total([5, -2]) == 3
def test_empty(): assert total([]) == 0
"""
SHOP = {"totals.py": BUG, "tests/test_sums.py": TESTS}
OUR_PYTHON = {"env": {"PYTHON": sys.executable}, "readable": [sys.prefix, sys.base_prefix]}
PYTEST = OUR_PYTHON | {
    "test": 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$PYTHON" -m pytest -q --junitxml=reports/tests.xml',
    "test_report": "reports/*.xml",
}


@pytest.mark.slow
def test_every_door_names_what_was_fixed_and_a_long_red_test_blocks_nothing(make_world, chat):
    world = make_world("github", files=SHOP)
    world.configure(project=PYTEST | {"checks": {"lint": "! grep -n print totals.py"}})
    world.worker.will(
        deliver({"totals.py": FIX.replace("sum(items)", "sum(items) or 1"), "tests/test_new.py": REFUNDS}),
        deliver({"totals.py": f"{FIX}print(1)\n"}),
        deliver({"totals.py": FIX}),
    )
    issue = world.ready()

    assert "Tests that this change broke:\ntests.test_new::test_empty" in world.worker.prompts[1]
    assert "3:print(1)" in world.worker.prompts[2]
    tests = json.loads(world.command("army", "show", "shop", issue, "--json").stdout)["tests"]
    assert [tests[key] for key in ("passed", "failed", "skipped", "fixed", "broken", "already_failing")] == [
        *(3, 1, 0),
        *(["tests.test_new::test_refund"], [], ["tests.test_sums::test_tax"]),
    ]
    shown = world.command("army", "show", "shop", issue, env=os.environ | {"COLUMNS": "200"}).stdout
    for door in (chat.messages[-1].text, world.repo.pulls[0].body, shown):
        text = door.replace("`", "")
        assert "Fixed (1): tests.test_new::test_refund" in text and "Checks passed: lint" in text
        assert "Already failing (1): tests.test_sums::test_tax" in text and "exit 0" not in text
    (prompt,) = world.auditor.prompts
    assert "green with it):\n\n```\ntests.test_new::test_refund\n```" in prompt and "assert 7 == 3" in prompt

    world.push("main", {"README": "Totals\n"})
    world.approve(issue)
    assert (world.state(issue), world.lines("checked")[-1]["kind"]) == ("done", "merge")


@pytest.mark.parametrize("report", ["reports/*.xml", None])
def test_a_test_that_only_imports_the_new_file_is_shown_as_no_proof(make_world, chat, report):
    world = make_world(files=SHOP | {"tests/test_sums.py": TESTS.replace("119", "100")})
    world.configure(project=PYTEST | {"test_report": report})
    world.worker.will(deliver({"refunds.py": "", "tests/test_new.py": "import refunds\ndef test_refund(): pass\n"}))
    issue = world.ready()

    (prompt,), (card,) = world.auditor.prompts, chat.messages
    assert "FAIL ONLY TO IMPORT OR BUILD" in prompt and "No module named 'refunds'" in prompt
    assert "only fail to import or build" in card.text and "Fixed" not in card.text
    if report:
        assert world.view(issue).task.check("test").check.tests.unloadable == ("tests.test_new::test_refund",)


@pytest.mark.slow
def test_a_report_that_is_not_written_is_could_not_tell(world, chat):
    world.configure(language="zh", project={"test_report": "junit.xml"})
    world.ready()
    assert "无法判断测试是否通过" in chat.messages[0].text and "没有写出" in chat.messages[0].text
    assert "could not tell. This is not a pass" in world.auditor.prompts[0]


def page(text):
    return f"<body style='font: 20px sans-serif'><h1>Shop</h1><p>{text}</p>"


SHOOT = """import os, pathlib, sys
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[1]).new_page(viewport={"width": 480, "height": 200})
    for file in pathlib.Path("site").glob("*.html"):
        page.goto(file.resolve().as_uri())
        page.screenshot(path=f"{os.environ['ARMY_SCREENSHOTS']}/{file.stem}.png")
"""


@pytest.mark.real
@pytest.mark.slow
def test_the_pages_that_changed_reach_the_auditor_as_files(make_world, chat):
    site = {"site/cart.html": page("Total: 7"), "site/about.html": page("About"), "site/old.html": page("Old")}
    world = make_world(files=site | {"shoot.py": SHOOT})
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    world.configure(project=OUR_PYTHON | {"test": "true", "screenshots": f'"$PYTHON" shoot.py {chromium}'})
    changed = {"site/cart.html": page("Total: 3"), "site/old.html": None, "site/new.html": page("New")}
    world.worker.will(deliver(changed | {"site/about.html": page("<!-- no pixel differs -->About")}))
    sizes = {}

    def looking(job, *rest):
        sizes.update({path.name: Image.open(path).size for path in job.read_dirs[0].glob("*.png")})
        return world.cast.follow_script(job, *rest)

    world.cast.plays = looking
    issue = world.ready()

    shots = world.view(issue).task.proof.screenshots
    assert [(each.name, bool(each.before), bool(each.after)) for each in shots] == [
        ("cart.png", True, True),
        ("new.png", False, True),
        ("old.png", True, False),
    ]
    names = ("page-1-before.png", "page-1-after.png", "page-2-after.png", "page-3-before.png")
    assert sizes == dict.fromkeys(names, (480, 200)) and all(name in world.auditor.prompts[0] for name in names)
    assert "Pages that look different (3): cart.png, new.png, old.png" in chat.messages[0].text
