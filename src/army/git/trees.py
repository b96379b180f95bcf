"""Git's listings of trees and their differences, as values."""

import os
from pathlib import Path
from typing import NamedTuple

from army.git.run import git, run_git

ABSENT = "000000"
SYMLINK = "120000"
GITLINK = "160000"


class Change(NamedTuple):
    old_mode: str
    mode: str
    old_id: str
    id: str


def differences(repository: Path, old: str, new: str) -> dict[str, Change]:
    fields = git(repository, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
    return {path: Change(*line[1:].split()[:4]) for line, path in zip(fields[::2], fields[1::2], strict=False)}


def entries_of_mode(repository: Path, tree: str, mode: str) -> dict[str, str]:
    """Object ids by path."""
    rows = git(repository, "ls-tree", "-r", "-z", tree).split("\0")
    return {row.partition("\t")[2]: row.split(maxsplit=3)[2] for row in rows if row.startswith(mode)}


def edit_index(repository: Path, entries: dict[str, tuple[str, str]], env: dict[str, str] | None = None) -> None:
    """Set each path to a mode and an id. The mode `ABSENT` removes it."""
    lines = "".join(f"{mode} {oid}\t{path}\0" for path, (mode, oid) in entries.items())
    run_git(repository, "update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)
