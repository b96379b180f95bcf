"""The forge of a media or research project: the local forge over a private repository that follows a folder.

The base branch is a series of snapshots of the folder, so a deliverable is an ordinary commit. The folder's own `.git`
is never read or written, and what its `.gitignore` files name is left out.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from army.config.credentials import credential_paths
from army.config.schema import Project
from army.core.errors import ConfigError
from army.core.forge_types import Pull, Remote, Snapshot
from army.forge.local.forge import LocalForge
from army.forge.local.repository import LocalRepository
from army.forge.local.worktree import INCOMING, Directory
from army.git.identity import commit_as_army
from army.git.run import git, resolve, run_git
from army.home import Home, replace_file

QUIET_SECONDS = 2.0
_EXACT_BYTES = "* -text -filter -ident -working-tree-encoding\n"


class FolderForge(LocalForge):
    def __init__(self, project: Project, home: Home) -> None:
        super().__init__(project, home)
        self._base = project.base or "main"
        self._store = home.data / "folders" / f"{project.name}.git"
        self._git = _Snapshots(self._store)
        self._env = {"GIT_DIR": str(self._store), "GIT_WORK_TREE": str(self._path)}

    def default_branch(self) -> str:
        self._require_folder()
        return self._base

    def remote(self) -> Remote:
        if not self._git.heads():
            self._snapshot()
        return Remote(str(self._store))

    def branch_head(self, branch: str) -> str | None:
        return self._snapshot() if branch == self._base else super().branch_head(branch)

    def refresh(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        self._snapshot()
        return super().refresh(snapshots)

    def merge(self, pull: Pull, *, branch: str, sha: str, target_head: str, title: str, message: str) -> str:
        # After a merge that was cut short, a snapshot would take army's own writes for a moved base.
        if pull.base == self._base and not self._row(pull.number)["merge_sha"]:
            self._snapshot()
        return super().merge(pull, branch=branch, sha=sha, target_head=target_head, title=title, message=message)

    def _update_files(self, branch: str, old: str, new: str) -> None:
        if branch == self._base:
            self._require_folder()
            self._drop_stale_locks()
            Directory(self._path, env=self._env).update(old, new)

    def _snapshot(self) -> str:
        self._require_folder()
        with self._lock():
            if not (attributes := self._store / "info" / "attributes").exists():
                self._store.mkdir(parents=True, exist_ok=True)
                git(self._store, "init", "--quiet", "--bare", f"--initial-branch={self._base}")
                replace_file(attributes, _EXACT_BYTES)
            self._drop_stale_locks()
            tree = self._take()
            head = resolve(self._store, f"refs/heads/{self._base}")
            if head and git(self._store, "rev-parse", f"{head}^{{tree}}") == tree:
                return head
            new = commit_as_army(self._store, tree, [head] if head else [], "Snapshot of the folder")
            self._git.move_branch(self._base, head or "", new, "snapshot")
            return new

    def _take(self) -> str:
        """The index stays from one snapshot to the next, so git reads only the files whose size or time changed."""
        files = set(self._files(self._path))
        known = git(self._path, "ls-files", "-z", env=self._env).split("\0")[:-1]
        gone, finished = set(known) - files, files - self._being_written(files)
        for options, paths in ((("--force-remove",), gone), (("--add", "--remove"), finished)):
            if paths:
                names = b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))
                run_git(self._path, "update-index", *options, "-z", "--stdin", env=self._env, stdin=names)
        return git(self._path, "write-tree", env=self._env)

    def _being_written(self, files: set[str]) -> set[str]:
        """A recording or a download. Each look would store another copy, and move the base under every merge."""
        now = time.time()
        fresh = {name: at for name in files if abs(now - (at := self._written_at(name))) < QUIET_SECONDS}
        while any(self._written_at(name) == at and time.time() < at + QUIET_SECONDS for name, at in fresh.items()):
            time.sleep(0.05)
        return {name for name, at in fresh.items() if self._written_at(name) != at}

    def _written_at(self, name: str) -> float:
        with suppress(OSError):
            return os.lstat(self._path / name).st_mtime
        return 0

    def _files(self, folder: Path) -> Iterator[str]:
        """git stops at a nested repository and names it with a final slash. Its files are as good as any."""
        env = self._env | {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(self._store / "no-index")}
        home = self._home
        own = (home.data, home.cache, home.run, home.log, home.ledger, home.im_env, self._path / INCOMING)
        private = (*own, *credential_paths())
        inside = tuple(os.path.relpath(each.resolve(), folder.resolve()) + "/" for each in private)
        listing = git(folder, "ls-files", "-z", "--others", "--exclude-standard", env=env)
        for name in listing.split("\0")[:-1]:
            if f"{name}/".startswith(inside):
                continue
            if name.endswith("/"):
                yield from (name + inner for inner in self._files(folder / name))
            else:
                yield name

    def _drop_stale_locks(self) -> None:
        """Only the holder of army's own lock takes these, so any that is there was left by a killed git."""
        for name in ("index", "HEAD", f"refs/heads/{self._base}"):
            (self._store / f"{name}.lock").unlink(missing_ok=True)

    def _require_folder(self) -> None:
        if not self._path.is_dir():
            raise ConfigError("local.no_folder", path=self._path)


class _Snapshots(LocalRepository):
    def heads(self) -> dict[str, str]:
        """Before the first snapshot there are none, which is nobody's mistake."""
        try:
            return super().heads()
        except ConfigError as error:
            if error.code == "program_missing":
                raise
            return {}
