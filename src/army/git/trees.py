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
_DIFF_TREE = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")


class Change(NamedTuple):
    old_mode: str
    mode: str
    old_id: str
    id: str


def differences(repository: Path, old: str, new: str, *, env: Mapping[str, str] | None = None) -> dict[str, Change]:
    return _parse(git(repository, *_DIFF_TREE, old, new, env=env))[0]


def differences_of_commits(
    repository: Path, pairs: Collection[tuple[str, str]]
) -> dict[tuple[str, str], dict[str, Change]]:
    """`differences` for each old and new commit, in one process."""
    request = "".join(f"{new} {old}\n" for old, new in pairs).encode()
    listing = run_git(repository, *_DIFF_TREE, "--always", "--stdin", stdin=request).stdout
    return dict(zip(pairs, _parse(os.fsdecode(listing))[1:], strict=True))


def _parse(listing: str) -> list[dict[str, Change]]:
    """The changes before the first commit id in the listing, and those after each."""
    groups: list[dict[str, Change]] = [{}]
    fields = iter(listing.split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            groups[-1][next(fields)] = Change(*field[1:].split()[:4])
        else:
            groups.append({})
    return groups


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
