"""A card as Feishu's JSON 2.0, or as plain text. Whatever the words are, they stay inert and the result fits."""

import re
from collections.abc import Mapping

from army.chat.base import Button, Card, Picture, Section
from army.chat.feishu.api import Json, encode
from army.chat.fit import fitted, masked
from army.text.escape import for_terminal, one_line

CARD_BYTES = 24_000
TEXT_BYTES = 16_000
"""Feishu allows 30 kB and 20 kB, and counts a card with the styles that it adds."""

_COLOURS = {"ask": "blue", "good": "green", "warn": "orange", "bad": "red", "quiet": "grey"}
_ADDRESS = re.compile(r"(?<=[\w.+-])@(?=[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2})")


def draw(card: Card, images: Mapping[Picture, str]) -> Json:
    """`images` has the key of each of its pictures, as uploaded."""
    return fitted(card, lambda shown: _card(shown, images), _size, CARD_BYTES)


def as_text(card: Card) -> str:
    return fitted(card, _text, _size, TEXT_BYTES)


def inert_text(text: str) -> str:
    return _untagged(_clean(text))


def markdown_card(text: str) -> Json:
    """The operator's own Markdown, links and all."""
    return {"schema": "2.0", "body": {"elements": [_markdown(_clean(text))]}}


def _size(drawn: object) -> int:
    """A card travels as a JSON string inside JSON, so its quotes and line ends are escaped twice."""
    return len(encode(encode(drawn)).encode())


def _text(card: Card) -> str:
    head = f"army: {_line(card.title)}\n{_line(card.subtitle)}".strip()
    sections = (f"{_line(each.heading, 80)}\n{_without_addresses(each.text)}".strip() for each in card.sections)
    links = "\n".join(f"{_line(link.label, 80)}: {link.url}" for link in card.links)
    return _untagged("\n\n".join(filter(None, (head, *sections, links, "\n".join(card.commands), _line(card.footer)))))


def _card(card: Card, images: Mapping[Picture, str]) -> Json:
    elements = [element for section in card.sections for element in _section(section, images)]
    if card.links:
        elements.append(_markdown(" · ".join(f"[{_escaped(link.label)}]({link.url})" for link in card.links)))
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


def _section(section: Section, images: Mapping[Picture, str]) -> list[Json]:
    # Without these, Markdown has no mention, tag, image, labelled link or table. Escaping them would garble code.
    formatted = section.form == "prose" and not re.search(r"[<\[&|]", section.text)
    text = _without_addresses(section.text)
    elements = [_markdown(f"**{_escaped(section.heading)}**")] if section.heading else []
    if text:
        elements.append(_markdown(text) if formatted else {"tag": "div", "text": _plain(text)})
    if section.pictures:
        columns = [_picture(each, images[each]) for each in section.pictures]
        elements.append({"tag": "column_set", "flex_mode": "bisect", "columns": columns})
    return elements


def _picture(picture: Picture, key: str) -> Json:
    label = _plain(_line(picture.label))
    image = {"tag": "img", "img_key": key, "alt": label, "title": label, "scale_type": "fit_horizontal"}
    return {"tag": "column", "width": "weighted", "weight": 1, "elements": [image]}


def _form(card: Card) -> list[Json]:
    if not (buttons := [each for each in card.buttons if each.box]):
        return []
    hints = one_line(" / ".join(each.box.hint for each in buttons if each.box), 100)
    box = {"tag": "input", "name": "reason", "width": "fill", "placeholder": _plain(hints)}
    labels = (each.box.remember for each in buttons if each.box and each.box.remember)
    ticks = [{"tag": "checker", "name": "remember", "checked": False, "text": _plain(label)} for label in labels]
    elements = [box | {"input_type": "multiline_text"}, *ticks, *_row(buttons)]
    return [{"tag": "form", "name": "words", "elements": elements}]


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
    return one_line(_without_addresses(masked(text, width)), width)


def _clean(text: str) -> str:
    return _without_addresses(for_terminal(text))


def _without_addresses(text: str) -> str:
    """Feishu's content audit refuses a message that holds an e-mail address."""
    return _ADDRESS.sub("[at]", text)
