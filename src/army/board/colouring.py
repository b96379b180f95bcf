"""A diff's lines as HTML, with syntax colour, in one column or side by side."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from army.board.diffs import Line
from army.text.secrets import mask

_LONGEST_HIGHLIGHTED = 500
"""A minified file's line can keep a lexer busy for minutes."""
_UNSEEN = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")

Cell = tuple[Line, Markup]


@lru_cache(maxsize=256)
def coloured(path: str, lines: tuple[Line, ...]) -> list[Cell]:
    """Each line with its HTML."""
    lexer = (find_lexer_class_for_filename(path) or TextLexer)(stripnl=False)
    cells: list[Cell] = []
    for _, group in groupby(lines, lambda line: line.kind == "note"):
        hunk = list(group)
        # Old and new apart, or a removed line that opens a string would colour the added ones.
        html = _lexed(lexer, [line for line in hunk if line.old]) | _lexed(lexer, [line for line in hunk if line.new])
        cells += [(line, html.get(line, Markup())) for line in hunk]
    return cells


def side_by_side(cells: Sequence[Cell]) -> Iterator[tuple[Cell | None, Cell | None]]:
    """Removed lines stand beside the added ones that follow them."""
    for is_change, group in groupby(cells, lambda cell: cell[0].kind in ("add", "del")):
        run = list(group)
        if is_change:
            yield from zip_longest(*([cell for cell in run if cell[0].kind == kind] for kind in ("del", "add")))
        else:
            yield from zip(run, run, strict=True)


def visible(text: str) -> str:
    """With invisible characters spelled out, since whoever approves code must see that they are there."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", mask(text.removesuffix("\r")))


def _lexed(lexer: Lexer, lines: list[Line]) -> dict[Line, Markup]:
    texts = [visible(line.text) for line in lines]
    short = [text if len(text) <= _LONGEST_HIGHLIGHTED else "" for text in texts]
    html = highlight("\n".join(short) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")
    return {
        line: Markup(marked_up) if lexed else escape(text)
        for line, text, lexed, marked_up in zip(lines, texts, short, html, strict=False)
    }
