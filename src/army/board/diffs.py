"""A commit's change as numbered rows. Only the page that is shown gets highlighted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from army.text.secrets import mask

if TYPE_CHECKING:
    from army.workspace.mirror import Mirror

ROWS = 1000
_LONGEST_HIGHLIGHTED = 500
"""A minified file's line can keep a lexer busy for minutes."""
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


@dataclass(eq=False)
class File:
    path: str
    number: int
    page: int
    added: int = 0
    removed: int = 0


class Row(NamedTuple):
    file: File
    kind: str
    """`add`, `del`, `same`, or `note` for what git says about the file."""
    old: int | None
    new: int | None
    text: str


@lru_cache(maxsize=4)
def read(mirror: "Mirror", base: str, sha: str) -> tuple[list[File], list[Row]]:
    files: list[File] = []
    rows: list[Row] = []
    for patch in re.split(r"^diff --git ", mirror.diff(base, sha), flags=re.MULTILINE)[1:]:
        names, *lines = patch.removesuffix("\n").split("\n")
        renamed = re.search(r"^rename to (.*)", patch, re.MULTILINE)
        # Without a rename the line is `a/PATH b/PATH`, and a path may hold anything.
        path = renamed[1] if renamed else names[: len(names) // 2].replace("a/", "", 1)
        files.append(File(_visible(path), len(files), len(rows) // ROWS + 1))
        rows += _rows(files[-1], lines)
    return files, rows


def _rows(file: File, lines: list[str]) -> Iterator[Row]:
    old = new = -1
    for line in lines:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        if hunk or old < 0 or line.startswith("\\"):
            if not line.startswith(("index ", "--- ", "+++ ")):
                yield Row(file, "note", None, None, line)
            continue
        kind = {"+": "add", "-": "del"}.get(line[:1], "same")
        yield Row(file, kind, None if kind == "add" else old, None if kind == "del" else new, line[1:])
        old, new = old + (kind != "add"), new + (kind != "del")
        file.added, file.removed = file.added + (kind == "add"), file.removed + (kind == "del")


def highlighted(rows: Sequence[Row]) -> Iterator[tuple[File, list[tuple[Row, Markup]]]]:
    for file, of_file in groupby(rows, lambda row: row.file):
        lexer = (find_lexer_class_for_filename(file.path) or TextLexer)(stripnl=False)
        shown: list[tuple[Row, Markup]] = []
        for is_note, group in groupby(of_file, lambda row: row.kind == "note"):
            hunk = list(group)
            texts = [_visible(row.text) for row in hunk]
            short = [text if len(text) <= _LONGEST_HIGHLIGHTED and not is_note else "" for text in texts]
            html = highlight("\n".join(short) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")
            for row, text, lexed, line in zip(hunk, texts, short, html, strict=False):
                shown.append((row, Markup(line) if lexed else escape(text)))
        yield file, shown


def _visible(text: str) -> str:
    """Elsewhere such characters are dropped. Whoever approves code must see that they are there."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", mask(text.removesuffix("\r")))
