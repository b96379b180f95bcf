"""Test names, named checks and screenshots on a task's page."""

import re
import sys
from io import BytesIO

import pytest
from PIL import Image
from support.cast import BUG, FIX, deliver
from support.pages import words

PYTEST = 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$PYTHON" -m pytest -q --junitxml=report.xml'
SHOTS = """import os, pathlib
from PIL import Image
for page in pathlib.Path().glob("*.colour"):
    Image.new("RGB", (40, 30), page.read_text()).save(f"{os.environ['ARMY_SCREENSHOTS']}/{page.stem}.png")
"""


@pytest.mark.slow
def test_the_approver_sees_test_names_checks_and_the_pages_that_changed(make_world, serve):
    red = "def test_tax(): assert 100 == 119\n"
    pages = {"cart.colour": "red", "home.colour": "white", "shots.py": SHOTS}
    world = make_world(files={"totals.py": BUG, "test_old.py": red, **pages})
    python = {"env": {"PYTHON": sys.executable}, "readable": [sys.prefix, sys.base_prefix]}
    proof = {"test_report": "report.xml", "checks": {"lint": "true"}, "screenshots": '"$PYTHON" shots.py'}
    world.configure(project={"test": PYTEST, **python, **proof})
    test = "from totals import total\ndef test_refund(): assert total([5, -2]) == 3\n"
    world.worker.will(deliver({"totals.py": FIX, "test_new.py": test, "cart.colour": "blue", "help.colour": "lime"}))
    world.ready()
    board = serve()

    for path in ("/tasks/shop/1", "/tasks/shop/1/approve"):
        page = board.html(path)
        for said in ("test_refund", "test_tax", "lint", "The page is new."):
            assert said in words(page)
        images = {alt: board.get(src) for src, alt in re.findall(r'<img src="([^"]+)" alt="([^"]+)"', page)}
        colours = [Image.open(BytesIO(each.content)).convert("RGB").getpixel((0, 0)) for each in images.values()]
        assert colours == [(255, 0, 0), (0, 0, 255), (0, 255, 0)]
        assert [re.sub(r"\.png", "", alt) for alt in images] == ["cart: Before", "cart: After", "help: After"]

    without_fix = re.search(r'href="([^"]+)">Tests without the fix', board.html("/tasks/shop/1"))[1]
    assert "assert 7 == 3" in board.html(without_fix)
    for picture in world.home.log.rglob("*.png"):
        picture.unlink()
    assert "The picture is no longer kept." in board.html("/tasks/shop/1")
    assert [board.client.get(each.url).status_code for each in images.values()] == [404] * 3
