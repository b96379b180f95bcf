"""army's private copy of a project's repository. Every commit that army reads or makes is here."""

import os
import re
from collections.abc import Callable

import yaml

from army.config.schema import Project
from army.core.errors import ArmyError, Moved
from army.core.forge_types import Remote
from army.core.jobs import FileChange
from army.git.run import GitError, commit_as_operator, git, run_git
from army.home import Home, replace_file
from army.process.locks import Lock
from army.workspace import lfs, transport

ARMY_IDENTITY = {"user.name": "army", "user.email": "army@localhost"}
_FETCH = ("fetch", "--quiet", "--update-shallow", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules")
_CI_EVENTS = {"push", "pull_request"}


class Mirror:
    """It is never pruned, because checkouts borrow its objects. Its only refs are tags and `refs/army/SHA`."""

    def __init__(self, home: Home, project: Project, remote: Callable[[], Remote]) -> None:
        self.path = home.data / "mirrors" / f"{project.name}.git"
        self.remote = remote
        self._project = project
        self._lock = home.run / "mirrors" / f"{project.name}.lock"

    def fetch(self, *shas: str) -> None:
        if wanted := self.missing(*shas):
            self.fetch_from(self.remote(), *wanted)

    def fetch_from(self, remote: Remote, *shas: str, tags: bool = True) -> None:
        self._create()
        with Lock(self._lock):
            self._remove_git_locks()
            refspecs = (f"{sha}:refs/army/{sha}" for sha in shas)
            transport.talk(self.path, remote, *_FETCH, *([] if tags else ["-n"]), "--", remote.url, *refspecs)

    def missing(self, *shas: str) -> list[str]:
        """A commit counts with all its history: a killed fetch may have left the commit alone."""
        self._create()
        walk = ("rev-list", "--quiet", "--objects")
        return [
            sha
            for sha in dict.fromkeys(shas)
            if not (self.path / "refs/army" / sha).exists()
            and run_git(self.path, *walk, sha, "--not", "--all", ok=(0, 128)).returncode
        ]

    def fetch_large_files(self, *shas: str) -> bool:
        """False if these commits do not use LFS."""
        if self._project.is_folder or not lfs.is_used(self.path, *shas):
            return False
        for sha in shas:
            if not lfs.is_complete(self.path, sha):
                lfs.fetch(self.path, self.remote(), sha)
        return True

    def push(self, sha: str, branch: str, *, expected: str | None) -> None:
        if expected and not self.contains(sha, expected):
            message = f"{sha[:7]} does not build on {branch} at {expected[:7]}; nothing was pushed."
            raise Moved("branch_moved", message, "army starts again from the branch's head.")
        remote = self.remote()
        lfs.push(self.path, remote, sha)
        transport.push(self.path, remote, sha, branch, expected)

    def tree(self, sha: str) -> str:
        return git(self.path, "rev-parse", "--verify", f"{sha}^{{tree}}")

    def merge_base(self, a: str, b: str) -> str:
        if base := run_git(self.path, "merge-base", a, b, ok=(0, 1)).stdout.decode().strip():
            return base
        message = f"{a[:7]} and {b[:7]} have no history in common."
        raise ArmyError("unrelated_histories", message, "Cancel the task and label it again, or check `base`.")

    def contains(self, sha: str, ancestor: str) -> bool:
        return not run_git(self.path, "merge-base", "--is-ancestor", ancestor, sha, ok=(0, 1, 128)).returncode

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        own = self._project.path
        try:
            sha = commit_as_operator(self.path, tree, parents, message, like=own if own and own.is_dir() else None)
        except GitError as error:
            if not re.search(r"gpg|sign|ssh-keygen|key|no answer", error.stderr):
                raise
            raise ArmyError(
                "signing_failed",
                f"Your git configuration asks for signed commits, and signing failed: {error.stderr}",
                "Make the key usable without a prompt where army runs, or set `commit.gpgsign false` in the project.",
            ) from None
        return self._keep(sha)

    def save(self, tree: str, parent: str) -> str:
        note = self.path / "army-merged" / tree
        return self._keep(self.private_commit(tree, parent, *([note.read_text()] if note.exists() else [])))

    def note_merge(self, tree: str, merged: str) -> None:
        """`tree` has `merged` in it. Saved without that parent, its conflicts would all come back on resuming."""
        replace_file(self.path / "army-merged" / tree, merged)

    def private_commit(self, tree: str, *parents: str) -> str:
        identity = (word for key, value in ARMY_IDENTITY.items() for word in ("-c", f"{key}={value}"))
        ancestry = (word for parent in parents for word in ("-p", parent))
        return git(self.path, *identity, "commit-tree", tree, *ancestry, "-m", "Private to army; never pushed")

    def read(self, sha: str, path: str) -> str | None:
        """A link inside the repository is followed: `CLAUDE.md` is often one."""
        request = os.fsencode(f"{sha}:{os.path.normpath(path)}\n")
        answer = run_git(self.path, "cat-file", "--batch", "--follow-symlinks", stdin=request).stdout
        header, _, content = answer.partition(b"\n")
        return content[:-1].decode("utf-8-sig", "replace") if re.fullmatch(rb"\w+ blob \d+", header) else None

    def has_workflows(self, sha: str) -> bool:
        names = git(self.path, "ls-tree", "-z", "--name-only", sha, ".github/workflows/").split("\0")
        return any(_runs_on_push(self.read(sha, name) or "") for name in names if name.endswith((".yml", ".yaml")))

    def diff(self, target_head: str, sha: str) -> str:
        patch = run_git(self.path, "diff", "--find-renames", f"{target_head}...{sha}").stdout
        return patch.decode(errors="replace")

    def changes(self, target_head: str, sha: str) -> tuple[FileChange, ...]:
        counted = run_git(self.path, "diff", "--numstat", "-z", "--no-renames", f"{target_head}...{sha}").stdout
        rows = (row.split("\t", 2) for row in counted.decode(errors="replace").split("\0") if row)
        return tuple(
            FileChange(path=path) if added == "-" else FileChange(path=path, added=int(added), removed=int(removed))
            for added, removed, path in rows
        )

    def _keep(self, sha: str) -> str:
        # Written as a file, because `update-ref` takes a lock that outlives a killed process.
        replace_file(self.path / "refs/army" / sha, f"{sha}\n")
        return sha

    def _create(self) -> None:
        ready = self.path / "army-ready"
        if ready.exists():
            return
        with Lock(self._lock):
            if not ready.exists():
                self.path.mkdir(parents=True, exist_ok=True)
                self._remove_git_locks()
                git(self.path, "init", "--quiet", "--bare", "--template=", env={"GIT_DEFAULT_REF_FORMAT": "files"})
                git(self.path, "config", "gc.auto", "0")
                ready.touch()

    def _remove_git_locks(self) -> None:
        """Git locks files here only while army's own lock is held, so these are what a killed git left."""
        for left in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            left.unlink(missing_ok=True)


def _runs_on_push(workflow: str) -> bool:
    try:
        events = yaml.load(workflow, yaml.BaseLoader)["on"]  # Any other loader reads `on` as true.
        return not _CI_EVENTS.isdisjoint([events] if isinstance(events, str) else events)
    except (yaml.YAMLError, KeyError, TypeError):
        return False
