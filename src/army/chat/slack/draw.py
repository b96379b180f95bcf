"""A card or a dialog in Block Kit. Whatever the words are, they stay inert and the result fits.

Words go into `rich_text` and `plain_text`, in which Slack looks for no mention, link or markup. Nothing is `mrkdwn`.
"""

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from army.chat.base import Button, Card, Dialog, Picture, Section
from army.chat.fit import fitted, masked
from army.text.escape import clip, one_line

Json = dict[str, Any]

CARD_CHARACTERS = 11_000
"""Slack documents no limit on all the blocks together, but is reported to refuse them from about 12,000."""
LONGEST_TEXT = 3000
TEXT_BOX, TICK_BOX = "reason", "remember"

_MARKS = {"ask": "🔵", "good": "🟢", "warn": "🟠", "bad": "🔴", "quiet": "⚪"}


def draw(card: Card, files: Mapping[Picture, str]) -> Json:
    """The arguments that make a message of it. `files` has the id of each of its pictures, as uploaded."""
    blocks = fitted(card, lambda shown: list(_blocks(shown, files)), _size, CARD_CHARACTERS)
    return {"blocks": blocks, "text": _notification(card), "parse": "none", "link_names": False}


def draw_dialog(dialog: Dialog, metadata: str) -> Json:
    box = dialog.box
    field = {"type": "plain_text_input", "action_id": TEXT_BOX, "multiline": True, "focus_on_load": True}
    blocks = [_rich([_words(f"{_line(dialog.subject, 300)}\n", bold=True), _words(_line(box.effect, 500))])]
    blocks.append(_input(field, box.hint, optional=not box.needed))
    if box.remember:
        tick = {"type": "checkboxes", "action_id": TICK_BOX, "options": [{"text": _plain(box.remember), "value": "1"}]}
        blocks.append(_input(tick, " ", optional=True))
    title = _plain(dialog.action, 24)
    return {"type": "modal", "title": title, "submit": title, "private_metadata": metadata, "blocks": blocks}


def _size(blocks: list[Json]) -> int:
    return len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))


def _notification(card: Card) -> str:
    """What a phone shows. Slack does parse this, so a joiner also ends whatever could become a mention or a link."""
    first = next((each.text for each in card.sections if each.text.strip()), "")
    text = "\n".join(filter(None, (_line(each, 150) for each in (card.title, card.subtitle, first))))
    return re.sub(r"@(?=\w)|:(?=//)|\bwww(?=\.)", lambda found: found[0] + "\u2060", html.escape(text, quote=False))


def _blocks(card: Card, files: Mapping[Picture, str]) -> Iterator[Json]:
    if card.title != "army":  # The app's name stands above every message already.
        yield {"type": "header", "text": _plain(f"{_MARKS[card.tone]} {card.title}", 150)}
    if card.subtitle.strip():
        yield {"type": "section", "text": _plain(card.subtitle, 200)}
    for section in card.sections:
        if parts := _parts(section):
            yield {"type": "rich_text", "elements": parts}
        for picture in section.pictures:
            label = _plain(picture.label, 200)
            yield {"type": "image", "slack_file": {"id": files[picture]}, "alt_text": label["text"], "title": label}
    if links := [{"type": "link", "url": link.url, "text": _line(link.label, 80)} for link in card.links]:
        yield _rich([element for link in links for element in (_words(" · "), link)][1:])
    if card.buttons:
        yield {"type": "actions", "elements": [_button(each) for each in card.buttons]}
    if card.footer:
        yield {"type": "context", "elements": [_plain(card.footer, 300)]}


def _parts(section: Section) -> list[Json]:
    """Its heading and its text, with code set apart."""
    parts = [_part([_words(_line(section.heading, 80), bold=True)])] if section.heading else []
    pieces = re.split(r"(?m)^```.*$", section.text) if section.form == "prose" else [section.text]
    for number, piece in enumerate(each.strip("\n") for each in pieces):
        is_code = section.form == "code" or number % 2 == 1
        runs = _styled(piece) if section.form == "prose" and not is_code else [(piece, {})]
        elements = [_words(chunk, **style) for text, style in runs for chunk in _chunks(text)]
        if elements:
            parts.append(_part(elements, "preformatted" if is_code else "section"))
    return parts


def _styled(prose: str) -> Iterator[tuple[str, dict[str, bool]]]:
    """Of a model's Markdown, only bold and code are drawn. A link stays as it was written, so it hides nothing."""
    for number, piece in enumerate(re.split(r"\*\*(\S[^\n]*?)\*\*|`([^`\n]+)`", prose)):
        yield piece or "", ({}, {"bold": True}, {"code": True})[number % 3]


def _chunks(text: str) -> list[str]:
    return [text[start : start + LONGEST_TEXT] for start in range(0, len(text), LONGEST_TEXT)]


def _button(button: Button) -> Json:
    drawn: Json = {
        "type": "button",
        "action_id": button.value["action"],
        "text": _plain(button.label),
        "value": json.dumps(button.value),
    }
    if button.style != "default":
        drawn["style"] = button.style
    if button.confirm and not button.box:  # Its dialog says the same.
        label = _plain(button.label, 30)
        drawn["confirm"] = {"title": label, "text": _plain(button.confirm, 300), "confirm": label}
    return drawn


def _input(element: Json, label: str, *, optional: bool) -> Json:
    named = {"block_id": element["action_id"], "label": {"type": "plain_text", "text": clip(label, 2000)}}
    return {"type": "input", **named, "element": element, "optional": optional}


def _rich(elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [_part(elements)]}


def _part(elements: list[Json], kind: str = "section") -> Json:
    return {"type": f"rich_text_{kind}", "elements": elements}


def _words(text: str, **style: bool) -> Json:
    return {"type": "text", "text": text, **({"style": style} if style else {})}


def _plain(text: str, width: int = 75) -> Json:
    return {"type": "plain_text", "text": _line(text, width) or " ", "emoji": False}


def _line(text: str, width: int) -> str:
    """Slack may count an emoji as two characters."""
    line = one_line(masked(text, width), width)
    while len(line.encode("utf-16-le")) > 2 * width:
        line = clip(line, len(line) - 1)
    return line
