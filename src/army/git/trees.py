"""Git's listings of trees and their differences, as values."""

import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from army.git.run import git, run_git

ABSENT = "000000"
SYMLINK = "120000"
GITLINK = "160000"
NO_FILE = (ABSENT, GITLINK)


class Change(NamedTuple):
    old_mode: str
    mode: str
    old_id: str
    id: str


def differences(repository: Path, old: str, new: str, *, env: Mapping[str, str] | None = None) -> dict[str, Change]:
    fields = git(repository, "diff-tree", "-r", "-z", "--no-renames", old, new, env=env).split("\0")
    return {path: Change(*line[1:].split()[:4]) for line, path in zip(fields[::2], fields[1::2], strict=False)}


def entries_of_mode(repository: Path, tree: str, mode: str) -> dict[str, str]:
    """Object ids by path."""
    rows = git(repository, "ls-tree", "-r", "-z", tree).split("\0")
    return {row.partition("\t")[2]: row.split(maxsplit=3)[2] for row in rows if row.startswith(mode)}


def blob_sizes(repository: Path, blobs: Collection[str]) -> dict[str, int]:
    """In bytes, by object id. No content is read."""
    request = "".join(f"{blob}\n" for blob in blobs).encode()
    answer = run_git(repository, "cat-file", "--batch-check=%(objectsize)", stdin=request).stdout
    return dict(zip(blobs, map(int, answer.split()), strict=True))


def edit_index(repository: Path, entries: dict[str, tuple[str, str]], env: dict[str, str] | None = None) -> None:
    """Set each path to a mode and an id. The mode `ABSENT` removes it."""
    lines = "".join(f"{mode} {oid}\t{path}\0" for path, (mode, oid) in entries.items())
    run_git(repository, "update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)


def edited_tree(repository: Path, tree: str, entries: dict[str, tuple[str, str]]) -> str:
    """A new tree, with `entries` as for `edit_index`."""
    with tempfile.TemporaryDirectory() as directory:
        env = {"GIT_INDEX_FILE": f"{directory}/index"}
        git(repository, "read-tree", tree, env=env)
        edit_index(repository, entries, env)
        return git(repository, "write-tree", env=env)
