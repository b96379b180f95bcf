"""Cutting a card until a service takes it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from army.chat.base import Card, Link, Section
from army.text.escape import clip, for_terminal

T = TypeVar("T")

MOST_SECTIONS = 36
MOST_LINKS = 40
LONGEST_URL = 1000


def fitted(card: Card, render: Callable[[Card], T], size: Callable[[T], int], most: int) -> T:
    """Render it masked, with safe links, in a `size` of `most` or less. The longest sections give way first."""
    sections = [replace(each, text=masked(each.text, most + 1)) for each in card.sections]
    sections, width = [each for each in sections if each.text.strip() or each.pictures], most
    while True:
        # A plan's many parts and links can fill a card however short they are, so at last their number gives way too.
        kept = sections[: min(MOST_SECTIONS, 4 + width // 2)]
        shown = replace(card, sections=tuple(_narrowed(each, width) for each in kept))
        if card.rest and list(shown.sections) != sections:
            shown = _with_the_rest(shown, card.rest)
        drawn = render(replace(shown, links=_safe(shown.links)[: min(MOST_LINKS, 3 + width // 8)]))
        if size(drawn) <= most or width < 10:
            return drawn
        width = width * 4 // 5


def masked(text: str, width: int) -> str:
    """Masked, and then cut to `width`. Half a secret would not be recognised."""
    return clip(for_terminal(text[: width + 4000]).strip("\n"), width)


def _narrowed(section: Section, width: int) -> Section:
    lines = section.text.split("\n")
    if section.form == "list" and len(lines) * 2 <= width < len(section.text):
        return replace(section, text="\n".join(clip(line, width // len(lines)) for line in lines))
    return replace(section, text=clip(section.text, width))


def _with_the_rest(card: Card, rest: Link) -> Card:
    if _safe((rest,)):
        return replace(card, links=(rest, *card.links))
    return replace(card, sections=(*card.sections, Section("", rest.label)))


def _safe(links: tuple[Link, ...]) -> tuple[Link, ...]:
    quoted = (Link(link.label, quote(link.url, safe="/:?=&%#+,;", errors="replace")) for link in links)
    return tuple(link for link in quoted if re.match(r"https?://", link.url) and len(link.url) <= LONGEST_URL)
