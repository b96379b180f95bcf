"""Which of a checkout's files are the worker's change, and the tree that they make."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from army.core.jobs import LeftOut, LeftOutKind
from army.git.trees import GITLINK
from army.workspace import build_output, left_out
from army.workspace.path_kinds import DEPENDENCIES, matches
from army.workspace.worker_git import Entries, Files

Leftovers = Mapping[str, str | None]
"""What `setup` left, by path: a digest if a later edit is the worker's to deliver, otherwise `_STAMP` and its time."""
_STAMP = "written at "


class Reader:
    def __init__(self, files: Files) -> None:
        self._files, self._project = files, files.project
        self._dropped: dict[LeftOutKind, list[str]] = defaultdict(list)
        self._untracked_now: set[str] = set()

    def leftovers(self) -> Leftovers:
        """Ignored files too, since the worker may change what is ignored."""
        files = self._files
        edited = {*files.edited(), *left_out.in_submodules(files, files.entries())}
        return {
            path: files.digest(path) if path in edited or matches(path, DEPENDENCIES) else self._stamp(path)
            for path in (*edited, *files.untracked())
        }

    def tree(self, leftovers: Leftovers, conflicts: Collection[str]) -> str:
        files = self._files
        tracked, staged = files.entries(), files.staged()
        restaged = {path: entry for path, entry in staged.items() if tracked.get(path) != entry}
        new = files.untracked(*([] if self._project.is_folder else ["--exclude-standard"]))  # `out/` is often ignored.
        changes = self._select(new, leftovers, conflicts, self._forced(restaged.keys() - tracked.keys()))
        if staged and (untracked := tracked.keys() - staged.keys()):  # By `git rm --cached`, and ignored from now on.
            self._untracked_now = untracked & files.ignored(staged=False)
            changes |= dict.fromkeys(self._untracked_now, "D")
        # After a change of attributes, `git add --renormalize` stages files whose bytes are as they were.
        if any(PurePosixPath(path).name == ".gitattributes" for path in changes):
            kept_out = {*changes, *leftovers, *(path for paths in self._dropped.values() for path in paths)}
            changes |= dict.fromkeys(filter(files.has, (restaged.keys() & tracked.keys()) - kept_out), "R")
        self._note_staged_only(tracked, {path: entry for path, entry in restaged.items() if path not in changes})
        files.update((path for path, status in changes.items() if status in "DR"), "--force-remove")
        files.update((path.rstrip("/") for path in changes if changes[path] != "D"), "--add", "--remove", "--replace")
        # The mirror may have been lost meanwhile. The forge has what is missing, and nobody has this work.
        return files.git("write-tree", "--missing-ok")[0].strip()

    def left_out(self, leftovers: Leftovers, began_with: Collection[str]) -> tuple[LeftOut, ...]:
        """After `tree`: what the worker made that is not in it. `began_with` are the commits that it was given."""
        files, delivered, found = self._files, self._files.entries(), self._dropped
        found["submodule"] += (
            path for path in left_out.in_submodules(files, delivered) if not self._is_as_left(path, leftovers)
        )
        if not self._project.is_folder:
            for path in set(files.untracked()) - set(files.untracked("--exclude-standard")):
                if not self._is_as_left(path, leftovers) and path not in self._untracked_now:
                    found["copied" if self._is_copied(path) else "ignored"].append(path)
        found |= left_out.in_other_commits(files, delivered, began_with)
        made = {kind: build_output.without_caches(files.root, paths) for kind, paths in sorted(found.items())}
        return tuple(left_out.summed_up(kind, paths) for kind, paths in made.items() if paths)

    def differs_from(self, commit: str, leftovers: Leftovers) -> bool:
        self._files.read_commit(commit)
        return bool(self._select(self._files.untracked("--exclude-standard"), leftovers, (), ()))

    def _forced(self, added: Collection[str]) -> set[str]:
        """Of the new files in the worker's index, those that it can only have added on purpose."""
        files = self._files
        if not added:
            return set()
        by_name = (path for path in added if build_output.is_under_output_name(files.root, path, self._project))
        return set(filter(files.has, files.ignored(staged=True).intersection(added).union(by_name)))

    def _select(
        self, new: list[str], leftovers: Leftovers, conflicts: Collection[str], forced: Collection[str]
    ) -> dict[str, str]:
        """Git's status letter for each path that is the worker's doing, and that army delivers."""
        files, changes = self._files, {}
        output = self._build_output(new)
        for path, status in (files.edited() | dict.fromkeys((*new, *forced), "A")).items():
            kind: LeftOutKind | None = None
            if path == ".gitmodules":
                kind = "submodule"
            elif self._is_copied(path):
                kind = "copied"
            elif path in forced:
                pass
            elif path in leftovers and (_is_stamp(leftovers[path]) or self._is_as_left(path, leftovers)):
                kind = "setup"
            elif output.intersection(map(str, PurePosixPath(path).parents)):
                kind = "build_output"
            if not kind or path in conflicts:
                changes[path] = status
            elif not self._is_as_left(path, leftovers):
                self._dropped[kind].append(path)
        return changes

    def _note_staged_only(self, tracked: Entries, restaged: Entries) -> None:
        """Changes that git can stage without touching a file: a submodule's commit, and a file's mode."""
        for path, (mode, _) in restaged.items():
            if path in tracked and mode == GITLINK:
                self._dropped["submodule"].append(path)
            elif path in tracked and mode != tracked[path][0]:
                self._dropped["mode"].append(path)

    def _build_output(self, new: list[str]) -> set[str]:
        files = self._files
        directories = {str(parent) for path in new for parent in PurePosixPath(path).parents[:-1]}
        suspects = build_output.output_directories(files.root, directories, self._project)
        return {directory for directory in suspects if not files.git("ls-files", "-z", "--", f"{directory}/")}

    def _is_copied(self, path: str) -> bool:
        return any(PurePosixPath(path).is_relative_to(name) for name in self._project.copy_files)

    def _is_as_left(self, path: str, leftovers: Leftovers) -> bool:
        if path not in leftovers:
            return False
        return leftovers[path] == (self._stamp(path) if _is_stamp(leftovers[path]) else self._files.digest(path))

    def _stamp(self, path: str) -> str:
        file = self._files.root / path
        return f"{_STAMP}{file.lstat().st_mtime_ns if os.path.lexists(file) else 0}"


def _is_stamp(left: str | None) -> bool:
    return left is None or left.startswith(_STAMP)
