"""The patch between two commits, within bounds. Each file that is cut short or left out has a line that says so."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import IO

from army.git.run import git_output
from army.git.trees import ABSENT, NO_FILE, Change, blob_sizes, differences, edited_tree
from army.text.escape import one_line

LARGEST_FILE = 10_000_000
"""Git holds both versions in memory to compare them, so a larger file is not compared at all."""
MOST_PER_FILE = 1_000_000
MOST_IN_ALL = 5_000_000
_START = b"diff --git "
_NOTE = "\\ Left out by army: "
"""In a patch, a backslash starts a remark."""


def patch(repository: Path, old: str, new: str) -> str:
    changes = differences(repository, old, new)
    large = _large_files(repository, changes)
    parts = [
        _mention(path, changes[path], f"the content of this {size / 1e6:.1f} MB file") for path, size in large.items()
    ]
    if large:
        without = {path: (ABSENT, changes[path].id) for path in large}
        old, new = (edited_tree(repository, commit, without) for commit in (old, new))
    room = MOST_IN_ALL
    with git_output(repository, "diff", "--find-renames", old, new) as output:
        for text in _file_patches(output):
            parts.append(text.decode(errors="replace"))
            if (room := room - len(text)) < 0:
                break
    if room < 0:
        rest = _after(parts[-1], [path for path in changes if path not in large])
        parts += [_mention(path, changes[path], f"the patch is over {MOST_IN_ALL / 1e6:g} MB") for path in rest]
    return "".join(parts)


def _large_files(repository: Path, changes: dict[str, Change]) -> dict[str, int]:
    versions = [
        (path, blob)
        for path, change in changes.items()
        for mode, blob in ((change.old_mode, change.old_id), (change.mode, change.id))
        if mode not in NO_FILE
    ]
    sizes = blob_sizes(repository, {blob for _, blob in versions})
    return {path: sizes[blob] for path, blob in versions if sizes[blob] >= LARGEST_FILE}


def _file_patches(output: IO[bytes]) -> Iterator[bytes]:
    for _, pieces in groupby(_numbered_pieces(output), key=lambda each: each[0]):
        kept, dropped = bytearray(), 0
        for _, piece in pieces:
            fits = 0 if dropped else piece.rfind(b"\n", 0, MOST_PER_FILE - len(kept)) + 1
            kept += piece[:fits]
            dropped += piece.count(b"\n", fits)
        yield bytes(kept) + (f"{_NOTE}the last {dropped:,} lines of this file's patch\n".encode() if dropped else b"")


def _numbered_pieces(output: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its file. Line by line, a long patch would take seconds."""
    number = 0
    while chunk := output.read(1 << 16) + output.readline():
        for piece in filter(None, re.split(rb"(?<=\n)(?=diff --git )", chunk)):
            number += piece.startswith(_START)
            yield number, piece


def _after(last: str, paths: list[str]) -> list[str]:
    """The paths that come after the file whose patch is `last`. All of them, if git had to quote its name."""
    header = last.partition("\n")[0]
    return paths[next((at + 1 for at, path in enumerate(paths) if header.endswith(f" b/{path}")), 0) :]


def _mention(path: str, change: Change, what: str) -> str:
    name = one_line(path, 4096)
    fate = f"new file mode {change.mode}\n" if change.old_mode == ABSENT else ""
    fate += f"deleted file mode {change.old_mode}\n" if change.mode == ABSENT else ""
    return f"diff --git a/{name} b/{name}\n{fate}{_NOTE}{what}\n"
