"""A commit's change as files of numbered lines: all of it, or what is new since an earlier commit."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from army.board.generated import Fold, folds
from army.catalogue import Phrase
from army.core.record import digest
from army.git.patches import patch
from army.git.run import merge_trees

if TYPE_CHECKING:
    from army.workspace.mirror import Mirror

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_REMARKS = {
    r"new file mode 100644": "board.diff.new",
    r"new file mode (?P<mode>\d+)": "board.diff.new_with_mode",
    r"deleted file mode \d+": "board.diff.deleted",
    r"new mode (?P<mode>\d+)": "board.diff.new_mode",
    r"rename from (?P<path>.*)": "board.diff.renamed",
    r"Binary files .* differ": "board.diff.binary",
    r"\\ No newline at end of file": "board.diff.no_newline",
    r"\\ Left out by army: .*": "board.diff.left_out",
}
"""What git says besides the lines. The rest of a file's header repeats its name or these."""


class Line(NamedTuple):
    kind: Literal["add", "del", "same", "note"]
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True, eq=False)
class File:
    number: int
    path: str
    lines: list[Line]
    digest: str
    """Of its patch. A viewed mark lasts for as long as this does."""
    fold: Fold | None

    @cached_property
    def added(self) -> int:
        return sum(line.kind == "add" for line in self.lines)

    @cached_property
    def removed(self) -> int:
        return sum(line.kind == "del" for line in self.lines)


@dataclass(frozen=True, eq=False)
class Diff:
    old: str
    """The commit or tree that its old lines are numbered in."""
    files: list[File]

    @cached_property
    def rows(self) -> list[tuple[File, Line | None]]:
        """What is shown a page at a time. A folded file takes one row."""
        return [(file, line) for file in self.files for line in (None if file.fold else file.lines) or (None,)]

    @cached_property
    def starts(self) -> dict[File, int]:
        """Each file's first row."""
        return {file: number for number, (file, _) in reversed(list(enumerate(self.rows)))}


@lru_cache(maxsize=8)
def read(mirror: "Mirror", base: str, sha: str, since: str | None = None) -> Diff:
    fork = old = mirror.merge_base(base, sha)
    if since:
        # Merged with the base as `sha` has it, the earlier commit differs only by what was done to the change.
        old = since if mirror.contains(since, fork) else merge_trees(mirror.path, since, fork)[0]
    patches = re.split(r"^diff --git ", patch(mirror.path, old, sha), flags=re.MULTILINE)[1:]
    paths = list(map(_path, patches))
    folded = folds(mirror.path, fork, paths)
    files = [
        File(number, path, list(_lines(text)), digest(text)[:12], folded.get(path))
        for number, (path, text) in enumerate(zip(paths, patches, strict=True))
    ]
    return Diff(old, files)


def _path(text: str) -> str:
    names, renamed = text.partition("\n")[0], re.search(r"^rename to (.*)", text, re.MULTILINE)
    # Without a rename the first line is `a/PATH b/PATH`, and a path may hold anything.
    path = renamed[1] if renamed else names[: len(names) // 2].replace("a/", "", 1)
    return codecs.escape_decode(path[1:-1].encode())[0].decode(errors="replace") if path[0] == '"' else path


def _lines(text: str) -> Iterator[Line]:
    old = new = -1
    for line in text.removesuffix("\n").split("\n")[1:]:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("note", None, None, line)
        elif old < 0 or line.startswith("\\"):
            yield from _remark(line)
        elif line.startswith("+"):
            yield Line("add", None, new, line[1:])
            new += 1
        elif line.startswith("-"):
            yield Line("del", old, None, line[1:])
            old += 1
        else:
            yield Line("same", old, new, line[1:])
            old, new = old + 1, new + 1


def _remark(line: str) -> Iterator[Line]:
    for pattern, key in _REMARKS.items():
        if found := re.fullmatch(pattern, line):
            yield Line("note", None, None, Phrase(key, **found.groupdict()))
            return
