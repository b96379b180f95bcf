"""Reading a checkout's files into a tree.

Git runs under the mirror's directory, with an index that the worker cannot reach: the checkout's own `.git` is the
worker's to write, and a configuration file can name commands. For the same reason git never enters a submodule.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from army.config.schema import Project
from army.core.errors import ArmyError
from army.git.run import TIMEOUT_SECONDS, GitError, run_git
from army.workspace import build_output, lfs
from army.workspace.path_kinds import DEPENDENCIES, matches

LISTING_SECONDS = 60.0
"""A FIFO named `.gitignore` makes git wait for ever."""

Leftovers = Mapping[str, str | None]
"""What `setup` left, by path: a digest if a later edit is the worker's to deliver, otherwise None."""


class Reader:
    def __init__(self, mirror: Path, project: Project, checkout: Path, index: Path) -> None:
        self._project = project
        self._checkout = checkout
        self._env = {"GIT_DIR": str(mirror), "GIT_WORK_TREE": str(checkout), "GIT_INDEX_FILE": str(index)}
        self._options = ["-c", f"core.excludesFile={os.devnull}", "-c", f"core.attributesFile={os.devnull}"]
        self._options += lfs.options(mirror) if shutil.which("git-lfs") and not project.is_folder else []

    def leftovers(self) -> Leftovers:
        """Ignored files too, since the worker may change what is ignored."""
        edited = self._edited()
        return {
            path: self._digest(path) if path in edited or matches(path, DEPENDENCIES) else None
            for path in (*edited, *self._untracked())
        }

    def tree(self, leftovers: Leftovers, conflicts: Collection[str]) -> str:
        changes = self._changes(self._new(), leftovers, conflicts)
        removed = [path for path, status in changes.items() if status == "D"]
        written = [path.rstrip("/") for path, status in changes.items() if status != "D"]
        for paths, how in ((removed, ["--force-remove"]), (written, ["--add", "--remove", "--replace"])):
            if paths:
                self._git("update-index", *how, "-z", "--stdin", stdin="\0".join(paths), seconds=TIMEOUT_SECONDS)
        return self._git("write-tree")[0].strip()

    def differs_from(self, commit: str, leftovers: Leftovers) -> bool:
        self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = '"{}"'.format(self._checkout / ".git/objects")
        self._git("read-tree", commit)
        return bool(self._changes(self._untracked("--exclude-standard"), leftovers, ()))

    def _new(self) -> list[str]:
        """Ignored files count after `git add -f`, and in a folder, where videos and `out/` are often ignored."""
        if self._project.is_folder:
            return self._untracked()
        forced: set[str] = set()
        with suppress(ArmyError):  # The worker's own index may be anything.
            own = {"GIT_INDEX_FILE": str(self._checkout / ".git/index")}
            forced.update(self._git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", env=own))
        return [*self._untracked("--exclude-standard"), *(forced.intersection(self._untracked()) if forced else ())]

    def _changes(self, new: list[str], leftovers: Leftovers, conflicts: Collection[str]) -> dict[str, str]:
        """Git's status letter for each path that is the worker's doing."""
        new = [path for path in new if not build_output.is_placeholder(self._checkout, path)]
        kept_out = {".gitmodules", *self._project.copy_files, *self._build_output(new)}
        return {
            path: status
            for path, status in (self._edited() | dict.fromkeys(new, "A")).items()
            if path in conflicts
            or not (
                kept_out.intersection((path, *map(str, PurePosixPath(path).parents)))
                or (path in leftovers and leftovers[path] in (None, self._digest(path)))
            )
        }

    def _build_output(self, new: list[str]) -> list[str]:
        directories = {str(parent) for path in new for parent in PurePosixPath(path).parents[:-1]}
        suspects = build_output.output_directories(self._checkout, directories, self._project)
        return [directory for directory in suspects if not self._git("ls-files", "-z", "--", f"{directory}/")]

    def _edited(self) -> dict[str, str]:
        fields = self._git("diff", "--name-status", "-z", "--no-renames", "--ignore-submodules=all")
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def _untracked(self, *options: str) -> list[str]:
        patterns = (*build_output.PATTERNS, *build_output.report_patterns(self._project))
        return self._git("ls-files", "-z", "--others", *options, *(f"--exclude={each}" for each in patterns))

    def _digest(self, path: str) -> str:
        file = self._checkout / path
        if file.is_symlink():
            return os.readlink(file)
        if not (file.is_file() and os.access(file, os.R_OK)):
            return ""
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()

    def _git(
        self, *args: str, stdin: str = "", seconds: float | None = None, env: dict[str, str] | None = None
    ) -> list[str]:
        limit, env = seconds or LISTING_SECONDS, self._env | (env or {})
        try:
            done = run_git(self._checkout, *self._options, *args, env=env, stdin=os.fsencode(stdin), timeout=limit)
        except GitError as error:
            if "No space left" in error.stderr or "quota exceeded" in error.stderr:
                raise
            raise ArmyError("git.tree_unusable", said=error.stderr) from None
        return [field for field in os.fsdecode(done.stdout).split("\0") if field]


@contextmanager
def reading(mirror: Path, project: Project, checkout: Path, index: Path) -> Iterator[Reader]:
    """`index` is the checkout as it began, and stays so. It knows each file's times, so only edited ones are read."""
    with tempfile.TemporaryDirectory(dir=index.parent) as directory:
        yield Reader(mirror, project, checkout, Path(shutil.copy2(index, directory)))
