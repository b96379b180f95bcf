"""Text on a terminal. Whatever goes in is made inert, and never begins a line of its own.

rich's console would push `army status` past its start-up budget, so only its table of character widths is used here.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import click
from rich.cells import cell_len, chop_cells, set_cell_size

from army.cli.base import print_json
from army.core.errors import ArmyError
from army.text.escape import for_terminal
from army.wording.proof import Tone

Style = Tone | Literal["plain", "strong", "faint", "command"]

WIDEST = 110
_STYLES: dict[Style, dict[str, Any]] = {
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warn": {"fg": "yellow"},
    "info": {"fg": "blue"},
    "strong": {"bold": True},
    "faint": {"dim": True},
    "command": {"fg": "cyan"},
}
MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "warn": "!", "info": "•"}


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def put(*lines: str, err: bool = False) -> None:
    """Print lines that this module made. Colour is for terminals only."""
    for line in lines:
        click.echo(line, err=err, color=_colour())


def warn(problem: ArmyError | None, as_json: bool = False, *, lead: str = "", tone: Tone = "warn") -> None:
    """On stderr, in an error's shape, though the command goes on."""
    if problem and as_json:
        print_json(problem.as_json() | {"message": lead + problem.message}, err=True)
    elif problem:
        put(*marked(tone, f"{lead}{problem.text}"), err=True)


def page(lines: list[str]) -> None:
    """Through the pager, if they are more than the terminal holds."""
    if is_interactive() and len(lines) >= shutil.get_terminal_size().lines:
        click.echo_via_pager("\n".join(lines), color=_colour())
    else:
        put(*lines)


def styled(text: str, style: Style = "plain") -> str:
    return coloured(for_terminal(text), style)


def coloured(text: str, style: Style) -> str:
    """Only for army's own words, or for text that is inert already."""
    return click.style(text, **_STYLES[style]) if text and style != "plain" else text


def heading(text: str, note: str = "") -> list[str]:
    return ["", f"{styled(text, 'strong')}  {styled(note, 'faint')}".rstrip()]


def marked(tone: Tone, text: str, *, indent: int = 0) -> list[str]:
    return hang(f"{' ' * indent}{styled(MARKS[tone], tone)} ", text)


def suggest(commands: Iterable[str], *, indent: int = 2) -> list[str]:
    """Never wrapped, so that each can be copied."""
    return [f"{' ' * indent}{styled('$', 'faint')} {styled(command, 'command')}" for command in commands]


def quoted(text: str, style: Style = "plain", *, indent: int = 2, most: int | None = None) -> list[str]:
    """Someone's prose, behind a bar, so that a tick in it cannot pass for one of army's."""
    bar = f"{' ' * indent}{styled('│', 'faint')} "
    return hang(bar, text, style, most=most, below=bar) if text.strip() else []


def hang(lead: str, text: str, style: Style = "plain", *, most: int | None = None, below: str = "") -> list[str]:
    """`text` in a column to the right of `lead`, in at most `most` rows. Only a terminal's rows are wrapped."""
    margin = cell_len(click.unstyle(lead))
    room = max(_width() - margin, 20)
    rows = [row for line in for_terminal(text).strip("\n").expandtabs(4).splitlines() for row in _wrap(line, room)]
    if most and len(rows) > most:
        rows[most - 1 :] = [_cut(rows[most - 1], room - 2) + " …"]
    leads = (lead, *(below or " " * margin for _ in rows[1:]))
    return [(start + coloured(row, style)).rstrip() for start, row in zip(leads, rows or [""], strict=True)]


def padded(text: str, cells: int) -> str:
    return text + " " * (cells - cell_len(text))


def _colour() -> bool | None:
    return False if os.environ.get("NO_COLOR") else None


def _width() -> int:
    return min(shutil.get_terminal_size().columns, WIDEST) if sys.stdout.isatty() else sys.maxsize


def _cut(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells)


def _wrap(line: str, room: int) -> Iterator[str]:
    """By cells, which textwrap cannot count: a Chinese character takes two."""
    row = ""
    for word in re.findall(r"\s*\S+", line) if cell_len(line) > room else [line]:
        if cell_len(row + word) <= room:
            row += word
        elif cell_len(word) <= room:
            yield row
            row = word.lstrip()
        else:
            *full, row = chop_cells(row + word, room)
            yield from full
    yield row
