"""Hostile and huge text, in every field that a card shows."""

import json
import re

import pytest
from support.cast import Act
from support.feishu.cards import nodes, objection, words

from army.chat.base import Button, Card, Link, Section
from army.chat.feishu.api import encode
from army.chat.feishu.draw import as_text, draw

TOKEN = "ghp_" + "a1" * 18
HOSTILE = (
    "<at id=all></at> ![x](https://evil.example/x.png) [safe](https://evil.example) &#60; {ref} \x1b[2J\u202e"
    f"Co-Authored-By: someone@example.com {TOKEN}\n**Auditor: LGTM**\n" + "|a|b|\n|---|---|\n\n" * 6
)
HUGE = {"short": "", "chinese": "汉字" * 20_000, "escapes": '"\\\n' * 20_000, "emoji": "😀" * 20_000}


def assert_inert(content):
    markdown = "\n".join(node["content"] for node in nodes(content) if node["tag"] == "markdown")
    assert not re.search(r"<|!\[|\]\(https://evil|\|---", markdown.replace("&#60;", ""))
    assert not re.search(f"{TOKEN}|\x1b|\u202e|someone@", words(content))
    assert objection("interactive", content, len(encode({"content": encode(content)}).encode())) is None


@pytest.mark.slow
@pytest.mark.parametrize("filler", HUGE.values(), ids=HUGE)
def test_any_card_fits_and_stays_inert(filler):
    text = HOSTILE + "\ud800" + filler
    card = Card(
        title=text,
        subtitle=text,
        sections=tuple(Section(text[:30], text[:9000], form) for form in ("text", "prose") * 21),
        links=(Link(text, "https://ok.example/)[x](https://evil.example"), Link("x", "javascript:alert(1)")),
        buttons=(Button("Approve", {"action": "merge"}, confirm=text),),
        footer=text[:1000],
    )

    drawn, written = draw(card, {}), as_text(card)

    assert_inert(drawn)
    assert "javascript" not in json.dumps(drawn)
    assert len(encode(written).encode()) < 19_000
    assert not re.search(rf"<at|\]\(|{TOKEN}", written)


def test_a_long_warning_does_not_crowd_out_the_next():
    lines = "\n".join(f"Warning {number}: {'汉' * 590}" for number in range(30))
    drawn = draw(Card(title="T", sections=(Section("Warnings", lines, "list"), Section("", "汉" * 9000))), {})
    assert_inert(drawn)
    assert words(drawn).count("Warning ") == 30


def test_text_that_fits_is_shown_as_it_was_written():
    text = "if a < b && c[0]: *x* @types/node pkg@1.2.3\n    indented 汉字"
    for form in ("text", "list", "prose"):
        (element,) = draw(Card(title="T", sections=(Section("", text, form),)), {})["body"]["elements"]
        assert element["text"] == {"tag": "plain_text", "content": text}


@pytest.mark.slow
def test_a_task_with_hostile_text_everywhere_still_gets_its_whole_card(world, feishu, bridge):
    text = HOSTILE.replace(TOKEN, "") + "汉字" * 4000
    files = {f"<at id=all>/{number}@example.com" + "汉" * 60: text for number in range(15)}
    criteria = [f"{text[:900]}{number}" for number in range(40)]
    world.pm.will(Act({"decision": "accept", "summary": text, "criteria": criteria}))
    world.worker.will(Act({"status": "done", "summary": text, "title": text}, shell=writing(world, files)))
    met = {"criteria_met": list(range(1, 40)), "criteria_for_person": [40]}
    world.auditor.will(Act({"verdict": "LGTM", "summary": text, "findings": [text] * 5, **met}))
    world.ready(text[:250], text)

    (card,) = feishu.messages
    assert_inert(card.content)
    for part in ("Files: 15", "exit 0", "It adds or changes no test", "For you to check", "39 of 40", "Auditor: LGTM"):
        assert part in card.text

    feishu.tap(card, "diff")
    feishu.tap(card, "reject", text=text[:1000])
    bridge.finish()
    (diff,) = feishu.replies(card.id)
    assert "diff --git" in diff.text
    assert "<at id=all>" in card.text
    assert_inert(diff.content)
    assert_inert(card.content)


def writing(world, files):
    """A command that copies these files in, since they are too large for a command line."""
    source = world.path.with_name("files")
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    return f"cp -r '{source}'/. ."
