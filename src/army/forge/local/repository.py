"""The branches of a repository on this machine: bare, with a work tree, or a linked work tree."""

import os
from collections.abc import Collection
from pathlib import Path

from army.core.errors import Moved, Unavailable
from army.git.branches import read_branches
from army.git.run import GitError, git, run_git
from army.git.trees import differences, differences_of_commits

_HEADS = "refs/heads/"


class LocalRepository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def heads(self) -> dict[str, str]:
        return read_branches(self.path).heads

    def merge_base(self, one: str, other: str) -> str | None:
        """None also for a commit that has been pruned."""
        return run_git(self.path, "merge-base", one, other, ok=(0, 1, 128)).stdout.decode().strip() or None

    def has_landed(self, head: str, target_head: str) -> bool:
        """Whether the target has the commit, or, after a squash or a rebase, every file as the commit left it."""
        fork = self.merge_base(head, target_head)
        if fork is None or fork in (head, target_head):
            return fork == head
        wanted = differences(self.path, fork, head).items()
        return bool(wanted) and wanted <= differences(self.path, fork, target_head).items()

    def may_have_landed(self, heads: Collection[str], target_head: str) -> set[str]:
        """All for which `has_landed` holds, and rarely another. It takes two git processes for any number."""
        request = "".join(f"{revision}\n" for revision in (*heads, f"^{target_head}")).encode()
        listing = run_git(self.path, "rev-list", "--parents", "--topo-order", "--reverse", "--stdin", stdin=request)
        forks: dict[str, set[str]] = {}
        """For each commit that the target lacks, where its history leaves the target's."""
        for commit, *parents in map(str.split, listing.stdout.decode().splitlines()):
            forks[commit] = {fork for parent in parents for fork in forks.get(parent, {parent})}
        spans = {(fork, head) for head in heads for fork in forks.get(head, ())}
        changes = differences_of_commits(self.path, spans | {(fork, target_head) for fork, _ in spans})
        copied = {
            head
            for fork, head in spans
            if changes[fork, head] and changes[fork, head].items() <= changes[fork, target_head].items()
        }
        return copied | (set(heads) - forks.keys())

    def has_no_trace(self, head: str, target_head: str) -> bool:
        """Whether the target lacks the commit, and has touched none of the files that it changed."""
        if not (fork := self.merge_base(head, target_head)) or fork == head:
            return False
        own, since = (differences(self.path, fork, tip).keys() for tip in (head, target_head))
        return own.isdisjoint(since)

    def move_branch(self, branch: str, old: str, new: str, reason: str) -> None:
        try:
            git(self.path, "update-ref", "-m", reason, _HEADS + branch, new, old, operator=True)
        except GitError as error:
            if self.heads().get(branch) != old:
                raise Moved("local.moved", branch=branch, sha=old[:7]) from None
            raise Unavailable("local.repository_busy.branch", cause=error.message) from None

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


def _is_rebasing(checkout: Path, branch: str) -> bool:
    notes = Path(git(checkout, "rev-parse", "--absolute-git-dir")).glob("rebase-*/head-name")
    return any(os.fsdecode(note.read_bytes()).strip() == _HEADS + branch for note in notes)
