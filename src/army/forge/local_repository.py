"""The branches of a repository on this machine: bare, with a work tree, or a linked work tree."""

import os
from pathlib import Path
from typing import NamedTuple

from army.core.errors import ConfigError, Moved, Unavailable
from army.git import GitError, git, run_git

_HEADS = "refs/heads/"


class _Branches(NamedTuple):
    heads: dict[str, str]
    checked_out: str | None
    origin_default: str | None


class LocalRepository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def heads(self) -> dict[str, str]:
        return self._branches().heads

    def default_branch(self, earlier: str | None, base: str | None) -> str:
        """`earlier` is the answer that tasks already rely on, and `base` the project's own setting."""
        heads, checked_out, origin_default = self._branches()
        own = [name for name in heads if not name.startswith("army/")]
        for name in (origin_default, earlier, "main", "master", base, checked_out, own[0] if len(own) == 1 else None):
            if name and name in own:
                return name
        message = f"The default branch of {self.path} is unknown: it has no main or master, and none checked out."
        raise ConfigError("no_default_branch", message, "Name it as the project's `base` in projects.yaml.")

    def merge_base(self, one: str, other: str) -> str | None:
        """None also for a commit that has been pruned."""
        return run_git(self.path, "merge-base", one, other, ok=(0, 1, 128)).stdout.decode().strip() or None

    def has_landed(self, head: str, target_head: str) -> bool:
        """Whether the target has the commit, or, after a squash or a rebase, every file as the commit left it."""
        fork = self.merge_base(head, target_head)
        if fork in (None, head, target_head):
            return fork == head
        wanted = self._changes(f"{fork}..{head}")
        return bool(wanted) and wanted <= self._changes(f"{fork}..{target_head}")

    def move_branch(self, branch: str, old: str, new: str, reason: str) -> None:
        try:
            git(self.path, "update-ref", "-m", reason, _HEADS + branch, new, old, operator=True)
        except GitError as error:
            if self.heads().get(branch) != old:
                raise Moved(
                    "moved", f"{branch} is no longer at {old[:7]}; nothing was merged.", "Look again."
                ) from None
            raise Unavailable("repository_busy", error.message, error.next) from None

    def delete_branch(self, branch: str) -> None:
        """One that the operator has checked out stays."""
        if branch in self.heads() and not self.checkouts(branch):
            git(self.path, "update-ref", "-d", _HEADS + branch)

    def checkouts(self, branch: str) -> dict[Path, bool]:
        """The work trees that are on the branch, and whether each is in the middle of rebasing it."""
        found = {}
        for entry in git(self.path, "worktree", "list", "--porcelain", "-z").removesuffix("\0\0").split("\0\0"):
            first, *facts = entry.split("\0")
            path = Path(first.removeprefix("worktree "))
            if not path.is_dir():
                continue
            if f"branch {_HEADS}{branch}" in facts:
                # For a submodule or a --separate-git-dir repository, git lists the repository in place of the files.
                found[path if (path / ".git").exists() else self.path] = False
            elif "detached" in facts and _is_rebasing(path, branch):
                found[path] = True
        return found

    def _changes(self, span: str) -> set[tuple[str, str]]:
        fields = git(self.path, "diff-tree", "-r", "-z", span).split("\0")[:-1]
        return set(zip(fields[::2], fields[1::2], strict=True))

    def _branches(self) -> _Branches:
        layout = "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)"
        # Without a ceiling, a plain folder would be taken for the repository around it.
        ceiling = {"GIT_CEILING_DIRECTORIES": str(self.path.resolve().parent)}
        try:
            listing = git(self.path, "for-each-ref", layout, _HEADS, "refs/remotes/origin/HEAD", env=ceiling)
        except GitError as error:
            message = f"{self.path} is not the top of a git repository ({error.stderr.splitlines()[0]})."
            fix = "Correct the project's `path` (a subfolder goes in `workdir`), or run `git init` and commit there."
            raise ConfigError("no_repository", message, fix) from None
        heads, checked_out, origin_default = {}, None, None
        for ref, sha, points_to, mark in (line.split("\0") for line in listing.split("\n") if line):
            if ref.startswith(_HEADS):
                heads[ref.removeprefix(_HEADS)] = sha
                checked_out = ref.removeprefix(_HEADS) if mark == "*" else checked_out
            else:
                origin_default = points_to.removeprefix("refs/remotes/origin/")
        if not heads:
            raise ConfigError("empty_repository", f"{self.path} has no commits yet.", "Make a first commit there.")
        return _Branches(heads, checked_out, origin_default)


def _is_rebasing(checkout: Path, branch: str) -> bool:
    notes = Path(git(checkout, "rev-parse", "--absolute-git-dir")).glob("rebase-*/head-name")
    return any(os.fsdecode(note.read_bytes()).strip() == _HEADS + branch for note in notes)
