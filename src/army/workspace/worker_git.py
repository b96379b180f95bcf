"""Looking at a checkout that a worker has had, without running anything that it names.

Git runs under the mirror's directory, with an index that the worker cannot reach: the checkout's own `.git` is the
worker's to write, and a configuration file can name commands. For the same reason git never enters a submodule.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from army.config.schema import Project
from army.core.errors import ArmyError
from army.core.faults import is_disk_full
from army.git.run import TIMEOUT_SECONDS, GitError, run_git, settings
from army.workspace import build_output, lfs

LISTING_SECONDS = 60.0
"""A FIFO named `.gitignore` makes git wait for ever."""

Entries = dict[str, tuple[str, str]]
"""A mode and an object id for each path."""


class Files:
    """The files under `root`, as compared with `index`, which is a scratch file in a scratch directory."""

    def __init__(self, mirror: Path, project: Project, root: Path, index: Path) -> None:
        self.mirror, self.project, self.root, self.index = mirror, project, root, index
        self._env = {"GIT_DIR": str(mirror), "GIT_WORK_TREE": str(root), "GIT_INDEX_FILE": str(index)}
        self._options = settings({"core.excludesFile": os.devnull, "core.attributesFile": os.devnull})
        self._options += lfs.options(mirror) if shutil.which("git-lfs") and not project.is_folder else []
        self._own_index = {"GIT_INDEX_FILE": str(root / ".git/index")}
        self.own_objects = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": '"{}"'.format(root / ".git/objects")}
        """Lets git read the worker's commits too."""

    def entries(self, env: dict[str, str] | None = None) -> Entries:
        rows = (row.partition("\t") for row in self.git("ls-files", "-z", "--stage", env=env))
        return {path: (entry[:6], entry[7:-2]) for entry, _, path in rows}

    def read_commit(self, commit: str) -> None:
        """From now on, compare with one of the worker's commits."""
        self._env |= self.own_objects
        self.git("read-tree", commit)

    def staged(self) -> Entries:
        """The worker's own index, which may be anything."""
        with suppress(ArmyError):
            return self.entries(self._own_index)
        return {}

    def ignored(self, *, staged: bool) -> set[str]:
        """Of army's index or the worker's, the paths that `git add` would take only with `-f`."""
        listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *self._litter)
        return set(self.git(*listing, env=self._own_index if staged else None))

    def untracked(self, *options: str) -> list[str]:
        return self.git("ls-files", "-z", "--others", *options, *self._litter)

    def edited(self) -> dict[str, str]:
        """Git's status letter for each tracked file that is not as a checkout writes it.

        Git itself also lists an untouched file that is stored against its attributes: with CRLF, say, or outside LFS.
        """
        self.git("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh", seconds=TIMEOUT_SECONDS)
        fields = self.git("diff-files", "--raw", "-z", "--ignore-submodules=all")
        changes = {path: summary[1:].split() for summary, path in zip(fields[::2], fields[1::2], strict=True)}
        unmerged = {path for summary, path in zip(fields[::2], fields[1::2], strict=True) if summary.endswith("U")}
        suspects = [path for path, (old, new, *_) in changes.items() if old == new and path not in unmerged]
        untouched = self._as_checked_out(suspects)
        return {path: summary[-1] for path, summary in changes.items() if path not in untouched}

    def has(self, path: str) -> bool:
        """Whether there is a file or a link of that name, and no link on the way to it."""
        file = self.root / path
        return (file.is_symlink() or file.is_file()) and self.is_direct(file.parent)

    def is_direct(self, directory: Path) -> bool:
        return os.path.realpath(directory) == str(self.root.resolve() / directory.relative_to(self.root))

    def digest(self, path: str) -> str:
        return _digest(self.root / path) if self.has(path) else ""

    def update(self, paths: Iterable[str], *how: str) -> None:
        if names := "\0".join(paths):
            self.git("update-index", *how, "-z", "--stdin", stdin=names, seconds=TIMEOUT_SECONDS)

    def git(
        self, *args: str, stdin: str = "", seconds: float | None = None, env: dict[str, str] | None = None
    ) -> list[str]:
        limit, env = seconds or LISTING_SECONDS, self._env | (env or {})
        try:
            done = run_git(self.root, *self._options, *args, env=env, stdin=os.fsencode(stdin), timeout=limit)
        except GitError as error:
            if is_disk_full(error):
                raise
            raise ArmyError("git.tree_unusable", said=error.stderr) from None
        return [field for field in os.fsdecode(done.stdout).split("\0") if field]

    @cached_property
    def _litter(self) -> list[str]:
        patterns = (*build_output.litter(self.git("ls-files", "-z")), *build_output.report_patterns(self.project))
        return [f"--exclude={each}" for each in patterns]

    def _as_checked_out(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        copy = self.index.parent / "as-checked-out"
        with suppress(ArmyError):  # A file that cannot be written again counts as edited.
            self.git("checkout-index", "--force", f"--prefix={copy}/", "-z", "--stdin", stdin="\0".join(paths))
        return {path for path in paths if (digest := _digest(copy / path)) and digest == self.digest(path)}


@contextmanager
def looking_at(mirror: Path, project: Project, checkout: Path, index: Path) -> Iterator[Files]:
    """`index` is the checkout as it began, and stays so. It knows each file's times, so only edited ones are read."""
    with tempfile.TemporaryDirectory(dir=index.parent) as directory:
        yield Files(mirror, project, checkout, Path(shutil.copy2(index, directory)))


def _digest(file: Path) -> str:
    if file.is_symlink():
        return os.readlink(file)
    if not (file.is_file() and os.access(file, os.R_OK)):
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
