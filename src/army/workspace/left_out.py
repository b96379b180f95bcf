"""Work that a worker left where army does not deliver from: in a submodule, in the stash or on another branch."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from army.core.errors import ArmyError
from army.core.jobs import LeftOut, LeftOutKind
from army.git.run import resolve, run_git
from army.git.trees import ABSENT, GITLINK, differences
from army.text.escape import for_terminal, one_line
from army.workspace.worker_git import LISTING_SECONDS, Entries, Files

MOST_NAMES = 50
_MOST_COMMITS = 50


def summed_up(kind: LeftOutKind, paths: Collection[str]) -> LeftOut:
    """Those nearest the top come first: they are the likeliest to be written by hand."""
    names = sorted(set(paths), key=lambda path: (path.count("/"), path))
    return LeftOut(
        kind=kind, paths=tuple(one_line(for_terminal(name)) for name in names[:MOST_NAMES]), count=len(names)
    )


def in_submodules(files: Files, entries: Entries) -> Iterator[str]:
    """The files that differ from each submodule's commit, by their paths from the top."""
    for name, sha in ((name, sha) for name, (mode, sha) in entries.items() if mode == GITLINK):
        root = files.root / name
        if not (root.is_dir() and files.is_direct(root)):
            yield name
        elif any(root.iterdir()):  # One with `update = none` is empty.
            with tempfile.TemporaryDirectory(dir=files.index.parent) as directory:
                inner = Files(files.mirror, files.project, root, Path(directory, "index"))
                if resolve(files.mirror, sha):
                    inner.git("read-tree", sha)
                changed = (
                    *inner.edited(),
                    *inner.untracked("--exclude-standard"),
                    *in_submodules(inner, inner.entries()),
                )
            yield from (f"{name}/{path}" for path in changed)


def in_other_commits(files: Files, delivered: Entries, began_with: Collection[str]) -> dict[LeftOutKind, list[str]]:
    """The files of the stash, and of commits that HEAD does not lead to, where they differ from what is delivered."""
    found: dict[LeftOutKind, list[str]] = {"stash": [], "branch": []}

    def undelivered(old: str, new: str) -> list[str]:
        changes = differences(files.mirror, old, new, env=files.own_objects).items()
        return [
            path for path, to in changes if delivered.get(path) != (None if to.mode == ABSENT else (to.mode, to.id))
        ]

    def revisions(*args: str) -> list[str]:
        return run_git(files.mirror, "rev-list", *args, env=files.own_objects).stdout.decode().split()

    with suppress(ArmyError):  # The worker may have broken its repository, or deleted it.
        for stash in _ask_own(files, "rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash")[:_MOST_COMMITS]:
            _, start, _, *untracked = revisions("--no-walk", "--parents", stash)
            found["stash"] += undelivered(start, stash)
            for commit in untracked:
                nothing = files.git("hash-object", "-t", "tree", "--stdin")[0].strip()
                found["stash"] += undelivered(nothing, commit)
        heads = _ask_own(files, "rev-parse", "HEAD", "--branches")
        for head in sorted(set(heads[1:]) - {heads[0], *began_with})[:_MOST_COMMITS]:
            walk = revisions("--boundary", head, "--not", heads[0], *began_with)
            if fork := next((each[1:] for each in walk if each.startswith("-")), None):
                found["branch"] += undelivered(fork, head)
    return found


def _ask_own(files: Files, *args: str) -> list[str]:
    """Only for commands that read refs. A configuration can make them start a program by fetching, which is barred."""
    env = {"GIT_DIR": str(files.root / ".git"), "GIT_ALLOW_PROTOCOL": "none"}
    return os.fsdecode(run_git(files.root, *args, env=env, timeout=LISTING_SECONDS).stdout).split()
