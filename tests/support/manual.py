"""The manual's pages, read as Markdown."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

TOP = Path(__file__).parents[2]
PAGES = [str(page.relative_to(TOP)) for page in sorted([*TOP.glob("docs/*.md"), *TOP.glob("README*.md")])]
PAGES.append("CONTRIBUTING.md")


def text_of(page):
    return (TOP / page).read_text(encoding="utf-8")


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page, language):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info == language]


def spans(page):
    """What stands in backticks inside a sentence or a table."""
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [target for token in _inline(page) if (target := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
