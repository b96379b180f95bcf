"""A card as Feishu's JSON 2.0, or as plain text. Whatever the words are, they stay inert and the result fits."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from army.chat.base import Button, Card, Link, Section
from army.chat.feishu.api import Json, encode
from army.text.escape import clip, for_terminal, one_line

CARD_BYTES = 24_000
TEXT_BYTES = 16_000
"""Feishu allows 30 kB and 20 kB, and counts a card with the styles that it adds."""
MOST_SECTIONS = 40
MOST_LINKS = 40
LONGEST_URL = 1000

_COLOURS = {"ask": "blue", "good": "green", "warn": "orange", "bad": "red", "quiet": "grey"}
_ADDRESS = re.compile(r"(?<=[\w.+-])@(?=[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2})")
T = TypeVar("T")


def draw(card: Card) -> Json:
    return _fitted(card, _card, CARD_BYTES)


def as_text(card: Card) -> str:
    return _fitted(card, _text, TEXT_BYTES)


def inert_text(text: str) -> str:
    return _untagged(_clean(text))


def markdown_card(text: str) -> Json:
    """The operator's own Markdown, links and all."""
    return {"schema": "2.0", "body": {"elements": [_markdown(_clean(text))]}}


def _fitted(card: Card, render: Callable[[Card], T], most_bytes: int) -> T:
    """The longest sections give way first."""
    cleaned = (replace(each, text=_cut(each.text, most_bytes)) for each in card.sections[:MOST_SECTIONS])
    sections, width = [each for each in cleaned if each.text.strip()], most_bytes
    while True:
        drawn = render(replace(card, sections=tuple(_narrowed(each, width) for each in sections)))
        # A card travels as a JSON string inside JSON, so its quotes and line ends are escaped twice.
        if len(encode(encode(drawn)).encode()) <= most_bytes or width < 10:
            return drawn
        width = width * 4 // 5


def _narrowed(section: Section, width: int) -> Section:
    pieces = section.text.split("\n") if section.form == "list" and len(section.text) > width else [section.text]
    return replace(section, text="\n".join(clip(piece, max(2, width // len(pieces))) for piece in pieces))


def _text(card: Card) -> str:
    head = f"army: {_line(card.title)}\n{_line(card.subtitle)}".strip()
    sections = (f"{_line(each.heading, 80)}\n{each.text}".strip() for each in card.sections)
    links = "\n".join(f"{_line(link.label, 80)}: {link.url}" for link in _links(card))
    return _untagged("\n\n".join(filter(None, (head, *sections, links, "\n".join(card.commands), _line(card.footer)))))


def _card(card: Card) -> Json:
    elements = [element for section in card.sections for element in _section(section)]
    if links := _links(card):
        elements.append(_markdown(" · ".join(f"[{_escaped(link.label)}]({link.url})" for link in links)))
    # The main button comes first, whether or not it needs the text box.
    groups = [_row([each for each in card.buttons if not each.box]), _form(card)]
    for group in reversed(groups) if card.buttons and card.buttons[0].box else groups:
        elements += group
    if card.footer:
        note = _plain(_line(card.footer, 300)) | {"text_size": "notation", "text_color": "grey"}
        elements.append({"tag": "div", "text": note})
    subtitle = {"subtitle": _plain(_line(card.subtitle))} if card.subtitle.strip() else {}
    return {
        "schema": "2.0",
        "config": {"update_multi": True, "enable_forward": False},
        "header": {"template": _COLOURS[card.tone], "title": _plain(_line(card.title)), **subtitle},
        "body": {"elements": elements},
    }


def _section(section: Section) -> list[Json]:
    # Without these, Markdown has no mention, tag, image, labelled link or table. Escaping them would garble code.
    formatted = section.form == "prose" and not re.search(r"[<\[&|]", section.text)
    body = _markdown(section.text) if formatted else {"tag": "div", "text": _plain(section.text)}
    return [_markdown(f"**{_escaped(section.heading)}**"), body] if section.heading else [body]


def _links(card: Card) -> list[Link]:
    links = (Link(link.label, quote(link.url, safe="/:?=&%#+,;", errors="replace")) for link in card.links)
    return [link for link in links if re.match(r"https?://", link.url) and len(link.url) <= LONGEST_URL][:MOST_LINKS]


def _form(card: Card) -> list[Json]:
    if not (buttons := [each for each in card.buttons if each.box]):
        return []
    hints = one_line(" / ".join(each.box.hint for each in buttons if each.box), 100)
    box = {"tag": "input", "name": "reason", "width": "fill", "placeholder": _plain(hints)}
    return [{"tag": "form", "name": "words", "elements": [box | {"input_type": "multiline_text"}, *_row(buttons)]}]


def _row(buttons: list[Button]) -> list[Json]:
    columns = [{"tag": "column", "width": "auto", "elements": [_button(each)]} for each in buttons]
    return [{"tag": "column_set", "flex_mode": "flow", "columns": columns}] if columns else []


def _button(button: Button) -> Json:
    drawn: Json = {
        "tag": "button",
        "type": button.style,
        "text": _plain(button.label),
        "behaviors": [{"type": "callback", "value": button.value}],
    }
    if button.confirm:
        drawn["confirm"] = {"title": _plain(button.label), "text": _plain(_line(button.confirm, 300))}
    if button.box:
        drawn |= {"name": button.value["action"], "form_action_type": "submit"}
    return drawn


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": text}


def _markdown(text: str) -> Json:
    return {"tag": "markdown", "content": text}


def _escaped(text: str) -> str:
    return re.sub(r"[&<>\[\]()*_~#:`\\]", lambda found: f"&#{ord(found[0])};", _line(text, 80))


def _untagged(text: str) -> str:
    """A text message is not plain: it has `<at>` and other tags, and links with a label."""
    return re.sub(r"<(?=/?[A-Za-z])|\](?=\()", lambda found: found[0] + "\u2060", text)


def _line(text: str, width: int = 200) -> str:
    return one_line(_cut(text, width), width)


def _cut(text: str, width: int) -> str:
    """Masked before it is cut, since half a secret would not be recognised."""
    return clip(_clean(text[: width + 4000]).strip("\n"), width)


def _clean(text: str) -> str:
    """Feishu's content audit refuses a message that holds an e-mail address."""
    return _ADDRESS.sub("[at]", for_terminal(text))
