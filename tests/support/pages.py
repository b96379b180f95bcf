"""Reading the board's pages, and working them in a browser."""

import html
import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SERIOUS = ("serious", "critical")


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def press(where, name):
    where.get_by_role("button", name=name, exact=True).first.click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_be_hidden()


def forgive(page, *expected):
    """The browser reports a refused or failed request as a console error."""
    page.errors[:] = [error for error in page.errors if not any(each in error for each in expected)]


def faults(page):
    """Markup that came alive, and serious faults of accessibility."""
    alive = page.locator("img[src=x], [href^=javascript]").evaluate_all("all => all.map(each => each.outerHTML)")
    found = Axe().run(page).response["violations"]
    return alive + [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in SERIOUS]
