"""Bringing the files in someone's directory from one commit to the next, without losing their work.

`git read-tree -u` would overwrite ignored files, writes in place, and cannot go on after being killed. Here each file
is renamed into place, and one that is already the new version is no obstacle, so a second call finishes the first.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from army.catalogue import Phrase
from army.core.errors import Refused, Unavailable
from army.git.run import GitError, git, run_git
from army.git.trees import NO_FILE, differences

INCOMING = ".army-incoming"
"""Where files are written first. It is inside the directory, since a rename cannot cross file systems."""


class _File(NamedTuple):
    mode: str
    blob: str


class _Change(NamedTuple):
    old: _File | None
    new: _File | None


def update_checkout(checkout: Path, old: str, new: str) -> None:
    """The files and the index of a git work tree."""
    try:
        git(checkout, "read-tree", "--dry-run", "-m", "-i", old, new, operator=True)
        listed = git(checkout, "ls-files", "-t", "-z", operator=True).split("\0")
        sparse = {line[2:] for line in listed if line.startswith("S ") and not os.path.lexists(checkout / line[2:])}
        Directory(checkout, operator=True).update(old, new, skip=sparse)
        git(checkout, "read-tree", "-m", "-i", old, new, operator=True)
    except GitError as error:
        if "index.lock" in error.stderr:
            raise Unavailable("local.repository_busy", path=checkout, said=error.stderr.splitlines()[0]) from None
        raise Refused("local.checkout_dirty.git", path=checkout, said=error.stderr) from None
    run_git(checkout, "update-index", "-q", "--refresh", ok=(0, 1, 128), operator=True)


class Directory:
    """`operator` brings in their filters, such as LFS. `env` names the repository, if it is not the directory's own."""

    def __init__(self, root: Path, *, operator: bool = False, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self._operator = operator
        self._env = dict(env or {})

    def update(self, old: str, new: str, *, skip: Collection[str] = ()) -> None:
        changes = {path: change for path, change in self._changes(old, new).items() if path not in skip}
        incoming = self.root / INCOMING
        try:
            shutil.rmtree(incoming, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix="army-index-") as scratch:
                index = Path(scratch, "index")
                stamps = {path: self._stamp(path) for path in changes}
                self._refuse(self._obstacles(changes, old, index))
                incoming.mkdir()
                self._git("read-tree", new, index=index)
                written = [path for path, change in changes.items() if change.new]
                self._git("checkout-index", f"--prefix={INCOMING}/", "-z", "--stdin", index=index, paths=written)
            # Large files take a while to read and write, and someone may have saved meanwhile.
            self._refuse([path for path in changes if self._stamp(path) != stamps[path]])
            for path in changes.keys() - written:
                self._remove(path)
            for path in written:
                self._place(path, changes[path])
        except OSError as error:
            raise Refused("local.cannot_write", path=self.root, error=error) from None
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def _changes(self, old: str, new: str) -> dict[str, _Change]:
        """A submodule counts as no file: a merge leaves its checkout alone, as git does."""
        changes = {}
        for path, change in differences(self.root, old, new, env=self._env).items():
            sides = (_File(change.old_mode, change.old_id), _File(change.mode, change.id))
            changes[path] = _Change(*(None if side.mode in NO_FILE else side for side in sides))
        return {path: change for path, change in changes.items() if any(change)}

    def _obstacles(self, changes: dict[str, _Change], old: str, index: Path) -> list[str]:
        """What is in the way: neither the old version nor the new one."""
        present = self._read([path for path in changes if self._is_file(path)], old, index)
        found = set()
        for path, (before, after) in changes.items():
            now = present.get(path)
            if now != before and (now and now.blob) != (after and after.blob):
                found.add(path)
            if after and not now:
                found.update(each for each in self._occupants(path) if each not in changes)
        return sorted(found)

    def _read(self, paths: list[str], old: str, index: Path) -> dict[str, _File]:
        """The files as git would store them. Starting from `old` keeps its modes where the file system has none."""
        self._git("read-tree", old, index=index)
        self._git("update-index", "--add", "--replace", "--info-only", "-z", "--stdin", index=index, paths=paths)
        entries = dict(line.split("\t", 1)[::-1] for line in self._git("ls-files", "-s", "-z", index=index))
        return {path: _File(*entries[path].split()[:2]) for path in paths if path in entries}

    def _occupants(self, path: str) -> list[str]:
        """What keeps a file from being created: a link or a file above it, or whatever is at or below it."""
        if blocker := self._blocker(path):
            return [blocker]
        target = self.root / path
        if not target.is_dir():
            return [path + " (not a file)"] if target.exists() else []
        inside = (each for each in target.rglob("*") if each.is_symlink() or not each.is_dir())
        return [str(each.relative_to(self.root)) for each in inside]

    def _blocker(self, path: str) -> str | None:
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            folder = self.root / parent
            if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
                return str(parent)
        return None

    def _is_file(self, path: str) -> bool:
        return not self._blocker(path) and ((self.root / path).is_symlink() or (self.root / path).is_file())

    def _stamp(self, path: str) -> tuple[int, int, int] | str | None:
        if not self._is_file(path):
            return self._blocker(path)
        status = (self.root / path).lstat()
        return status.st_ino, status.st_size, status.st_ctime_ns

    def _refuse(self, paths: list[str]) -> None:
        if paths:
            names = ", ".join(paths[:5])
            names = Phrase("local.and_more", names=names, count=len(paths) - 5) if paths[5:] else names
            raise Refused("local.checkout_dirty", path=self.root, names=names)

    def _remove(self, path: str) -> None:
        if self._is_file(path):
            (self.root / path).unlink()
        if not self._blocker(path):
            with suppress(OSError):  # Stops at the first folder that still holds something.
                for parent in PurePosixPath(path).parents[:-1]:
                    (self.root / parent).rmdir()

    def _place(self, path: str, change: _Change) -> None:
        source, target = self.root / INCOMING / path, self.root / path
        if target.is_dir() and not target.is_symlink():
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        elif change.old and change.new and change.old.mode == change.new.mode and not target.is_symlink():
            shutil.copymode(target, source)
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)

    def _git(self, *args: str, index: Path | None = None, paths: Iterable[str] = ()) -> list[str]:
        env = self._env | ({"GIT_INDEX_FILE": str(index)} if index else {})
        stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
        plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")
        done = run_git(self.root, *plain, *args, env=env, stdin=stdin, operator=self._operator)
        return os.fsdecode(done.stdout).split("\0")[:-1]
