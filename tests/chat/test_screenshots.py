"""The pages that a change altered, before and after, on the card in either chat."""

import io

import pytest
from PIL import Image
from support.cast import FIX, Act


@pytest.fixture
def pages(make_world, tmp_path, monkeypatch):
    """Gives a world whose base has these pages and whose worker leaves those, each in one colour."""
    monkeypatch.setattr("army.chat.slack.channel.PICTURE_WAITS_SECONDS", (0, 0))

    def paint(folder, colours):
        for name, colour in colours.items():
            Image.new("RGB", (40, 20), colour).save(folder / f"{name}.png")

    def make(before, after):
        world, new = make_world(), tmp_path / "new"
        new.mkdir()
        paint(world.path, before), paint(new, after)
        (new / "totals.py").write_text(FIX)
        world.git("add", "-A"), world.git("commit", "-qm", "Add pages")
        world.configure(project={"screenshots": 'cp *.png "$ARMY_SCREENSHOTS"'})
        world.worker.will(Act({"status": "done", "summary": "Repainted."}, shell=f"rm *.png; cp '{new}'/* ."))
        return world

    return make


def shown(chat, card):
    return [(label, Image.open(io.BytesIO(chat.files[file])).getpixel((0, 0))) for label, file in card.pictures]


def test_changed_pages_are_shown_before_and_after_and_the_others_are_not(chat, pages):
    red, blue, white = (255, 0, 0), (0, 0, 255), (255, 255, 255)
    world = pages(
        {"about": white, "cart": red, "old": red, "pay": red}, {"about": white, "cart": blue, "new": blue, "pay": blue}
    )
    chat.processing = 2  # Only Slack has this: a file that is not ready yet.

    issue = world.ready()

    (card,) = chat.messages
    assert shown(chat, card) == [("Before", red), ("After", blue), ("After", blue), ("Before", red)]
    for said in ("Page changed: cart.png", "New page: new.png", "Page gone: old.png", "One more page changed."):
        assert said in card.text
    assert "about.png" not in card.text

    world.approve(issue)
    assert (card.pictures, len(chat.files)) == ([], 4)


def test_a_card_whose_screenshots_are_refused_comes_whole_without_them_and_says_so(chat, pages):
    world = pages({"cart": "red"}, {"cart": "blue"})
    chat.refuse_uploads()

    world.ready()

    (card,) = chat.messages
    assert (card.pictures, list(card.buttons), world.lines("held")) == ([], ["merge", "diff", "reject"], [])
    for said in ("Repainted.", "**Page changed: cart.png**\nIts screenshots could not be put here."):
        assert said in card.text


@pytest.mark.slow
def test_a_webhook_is_told_where_the_screenshots_are(webhook, pages):
    pages({"cart": "red"}, {"cart": "blue"}).ready()
    assert "Page changed: cart.png\nIts screenshots could not be put here. army board" in webhook.posts[0]
