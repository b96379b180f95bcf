"""army's private copy of a project's repository. Every commit that army reads or makes is here."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from army.config.schema import Project
from army.core.checks import FileChange
from army.core.errors import ArmyError, Moved, Unavailable
from army.core.forge_types import Remote
from army.git import partial
from army.git.identity import commit_as_army, commit_as_operator, sign_off
from army.git.patches import LARGEST_FILE, patch
from army.git.run import GitError, git, git_output, merge_trees, run_git
from army.home import Home, replace_file
from army.process.locks import Lock
from army.workspace import lfs, transport
from army.workspace.mirror_repair import DAMAGE, repair
from army.workspace.packs import LITTLE_MEMORY

_FETCH = ("fetch", "--quiet", "--update-shallow", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules")
_HERE = "--git-dir=."
"""Or git would take a damaged mirror for a plain directory, and use a repository around it."""


class Damaged(Unavailable):
    """The mirror is damaged, and will be repaired before its next use."""


class Mirror:
    """It is never pruned, because checkouts borrow its objects. Its only refs are tags and `refs/army/SHA`."""

    def __init__(self, home: Home, project: Project, remote: Callable[[], Remote]) -> None:
        self.path = home.data / "mirrors" / f"{project.name}.git"
        self.remote = remote
        self._project = project
        self._lock = home.run / "mirrors" / f"{project.name}.lock"
        self._ready = self.path / "army-ready"

    def fetch(self, *shas: str, verify: bool = False) -> None:
        """Have these commits here, whole. A mirror that turns out to be damaged is repaired, and filled again.

        `verify` also reads each of their files. That is worth it before a job, which cannot fetch.
        """
        was_ready = self._ready.exists() or not self.path.exists()
        with suppress(Damaged), self.watched():
            if wanted := self.missing(*shas):
                self._fetch_or_complete(wanted)
            if self.check(*shas, verify=verify) and was_ready:
                return
        self._fetch_or_complete(list(shas))  # Also those that survived, since that brings their tags back.

    def fetch_missing(self, *shas: str) -> None:
        """Like `fetch`, but it trusts what is here. That suits a job, whose commits were verified as it started."""
        self.fetch(*self.missing(*shas))

    def fetch_from(self, remote: Remote, *shas: str, tags: bool = True) -> None:
        self.create()
        with self.locked():
            args = (_HERE, *_FETCH, *([] if tags else ["-n"]), *transport.sender(remote), "--", remote.url)
            args += tuple(f"{sha}:refs/army/{sha}" for sha in shas)
            try:
                transport.talk(self.path, remote, *args)
            except Unavailable:
                if not (remote.url.startswith("/") and (origin := partial.promisor(Path(remote.url)))):
                    raise
                partial.complete(Path(remote.url), origin, *shas)
                transport.talk(self.path, remote, *args)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For a git command that changes refs."""
        with Lock(self._lock):
            # Git locks files here only while army's own lock is held, so these are what a killed git left.
            for left in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                left.unlink(missing_ok=True)
            yield

    def missing(self, *shas: str) -> list[str]:
        """A commit counts with all its history: a killed fetch may have left the commit alone."""
        self.create()
        walk = (_HERE, "rev-list", "--quiet", "--objects")
        return [
            sha
            for sha in dict.fromkeys(shas)
            if not self.keeps(sha) and run_git(self.path, *walk, sha, "--not", "--all", ok=(0, 128)).returncode
        ]

    def check(self, *shas: str, verify: bool = False) -> bool:
        """Whether the files of these fetched commits are here. If not, the mirror is repaired before its next use."""
        walk = (_HERE, "rev-list", "--quiet", "--no-walk", "--verify-objects" if verify else "--objects")
        if damaged := shas and run_git(self.path, *LITTLE_MEMORY, *walk, *shas, ok=(0, 128)).returncode:
            self.mark_damaged()
        return not damaged

    def mark_damaged(self) -> None:
        """Have it repaired before its next use."""
        self._ready.unlink(missing_ok=True)

    def keep(self, sha: str) -> str:
        """Give a commit its ref, which says that its history is whole."""
        # Written as a file, because `update-ref` takes a lock that outlives a killed process.
        replace_file(self.path / "refs/army" / sha, f"{sha}\n")
        return sha

    def keeps(self, sha: str) -> bool:
        """Whether the commit was fetched or made since the last repair. It starts no process."""
        return self._ready.exists() and (self.path / "refs/army" / sha).exists()

    def is_lost(self, sha: str) -> bool:
        """Whether a commit can be had neither from here nor from the forge."""
        try:
            self.fetch(sha, verify=True)
        except Moved:
            return True
        return False

    def create(self, object_format: str | None = None) -> None:
        """Make the repository, or repair it if it was found damaged."""
        if not self._ready.exists():
            with Lock(self._lock):
                if not self._ready.exists():
                    repair(self.path, object_format or self._object_format())
                    self._ready.touch()

    def fetch_large_files(self, *shas: str) -> bool:
        """False if these commits do not use LFS."""
        if self._project.is_folder or not lfs.is_used(self.path, *shas):
            return False
        for sha in shas:
            if not lfs.is_complete(self.path, sha):
                lfs.fetch(self.path, self.remote(), sha)
        return True

    def push(self, sha: str, branch: str, *, expected: str | None) -> None:
        self.fetch(sha, *filter(None, [expected]))
        if expected and not self.contains(sha, expected):
            raise Moved("git.branch_moved.unrelated", sha=sha[:7], branch=branch, head=expected[:7])
        remote = self.remote()
        with self.watched():
            lfs.push(self.path, remote, sha)
            transport.push(self.path, remote, sha, branch, expected)

    def tree(self, sha: str) -> str:
        return git(self.path, "rev-parse", "--verify", f"{sha}^{{tree}}")

    def merge_base(self, a: str, b: str) -> str:
        with self.watched():
            return _merge_base(self.path, a, b)

    def contains(self, sha: str, ancestor: str) -> bool:
        return not run_git(self.path, "merge-base", "--is-ancestor", ancestor, sha, ok=(0, 1, 128)).returncode

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        try:
            sha = commit_as_operator(self.path, tree, parents, self.signed_off(message), like=self._own)
        except GitError as error:
            if not re.search(r"gpg|sign|ssh-keygen|key|no answer", error.stderr):
                raise
            raise ArmyError("git.signing_failed", said=error.stderr) from None
        return self.keep(sha)

    def signed_off(self, message: str) -> str:
        """With the operator's sign-off as its last trailer, if the project asks for that."""
        if not self._project.signoff:
            return message
        body, _, last = message.strip().rpartition("\n")
        gap = "\n" if body and re.match(r"[\w-]+: ", last) else "\n\n"
        return f"{message.strip()}{gap}{sign_off(self._own)}\n"

    def merge(self, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
        """The tree that the forge would make, and the paths in conflict. GitHub heeds no `merge` attribute."""
        return merge_trees(self.path, ours, theirs, attributes=not (self._project.repo or self._project.is_folder))

    def save(self, tree: str, parent: str) -> str:
        note = self.path / "army-merged" / tree
        return self.keep(self.private_commit(tree, parent, *([note.read_text()] if note.exists() else [])))

    def note_merge(self, tree: str, merged: str) -> None:
        """`tree` has `merged` in it. Saved without that parent, its conflicts would all come back on resuming."""
        replace_file(self.path / "army-merged" / tree, merged)

    def private_commit(self, tree: str, *parents: str) -> str:
        return commit_as_army(self.path, tree, parents, "Private to army; never pushed")

    def read(self, sha: str, path: str) -> str | None:
        """A file's text, up to 10 MB. A link inside the repository is followed: `CLAUDE.md` is often one."""
        request = os.fsencode(f"{sha}:{os.path.normpath(path)}\n")
        with (
            self.watched(),
            git_output(self.path, "cat-file", "--batch", "--follow-symlinks", stdin=request) as answer,
        ):
            blob = re.fullmatch(rb"\w+ blob (\d+)\n", answer.readline())
            return answer.read(min(int(blob[1]), LARGEST_FILE)).decode("utf-8-sig", "replace") if blob else None

    def subjects(self, sha: str) -> tuple[str, ...]:
        """Of the latest commits up to `sha`, merges aside."""
        with self.watched():
            log = git(
                self.path, "rev-list", "--no-merges", "--no-commit-header", "-20", "--format=%<(200,trunc)%s", sha
            )
        return tuple(line.strip() for line in log.split("\n") if line.strip())

    def diff(self, target_head: str, sha: str) -> str:
        """What `sha` changes since it left the target, as a patch of bounded size."""
        with self.watched():
            return patch(self.path, self.merge_base(target_head, sha), sha)

    def changes(self, target_head: str, sha: str) -> tuple[FileChange, ...]:
        """The lines of a file over 50 MB are not counted, as if it were binary."""
        count = ("-c", "core.bigFileThreshold=50m", "diff", "--numstat", "-z", "--no-renames")
        with self.watched():
            counted = run_git(self.path, *count, self.merge_base(target_head, sha), sha).stdout
        rows = (row.split("\t", 2) for row in counted.decode(errors="replace").split("\0") if row)
        return tuple(
            FileChange(path=path) if added == "-" else FileChange(path=path, added=int(added), removed=int(removed))
            for added, removed, path in rows
        )

    @property
    def _own(self) -> Path:
        """The repository whose git configuration says who the operator is."""
        path = self._project.path
        return path if path and path.is_dir() else self.path

    def _object_format(self) -> str:
        """GitHub and army's own snapshots use SHA-1. An operator's repository may not."""
        path = None if self._project.repo or self._project.is_folder else self._project.path
        found = run_git(path, "rev-parse", "--show-object-format", ok=(0, 128)).stdout if path else b""
        return found.decode().strip() or "sha1"

    def _fetch_or_complete(self, shas: list[str]) -> None:
        """The forge does not have an unpushed commit, but it has the history that a repair took from under it."""
        try:
            self.fetch_from(self.remote(), *shas)
        except Moved:
            for sha in shas:
                listed = run_git(self.path, _HERE, "rev-parse", f"{sha}^@", ok=(0, 128))
                if self.missing(sha) and not listed.returncode and (parents := listed.stdout.decode().split()):
                    self._fetch_or_complete(parents)
                self.fetch_from(self.remote(), sha)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """If git stumbles over damage, the next fetch repairs it."""
        try:
            yield
        except (GitError, Unavailable) as error:
            if isinstance(error, Damaged) or "remote side" in error.message or not DAMAGE.search(error.message):
                raise
            self.mark_damaged()
            raise Damaged("git.mirror_damaged", path=self.path, cause=error.message) from None


@lru_cache
def _merge_base(mirror: Path, a: str, b: str) -> str:
    found = run_git(mirror, "merge-base", a, b, ok=(0, 1))
    if base := found.stdout.decode().strip():
        return base
    if found.stderr:  # Git gives up on a commit that it cannot read as if the history ended there.
        raise GitError(("merge-base",), mirror, found.stderr.decode(errors="replace").strip())
    raise ArmyError("git.unrelated_histories", one=a[:7], other=b[:7])
