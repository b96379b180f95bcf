"""Prepared environments: what `setup` left in one job, copied into later jobs whose `setup_inputs` are the same.

Each is a directory `KEY/OWNER`, with a manifest and a copy of the job's files. It is copied before any worker or test
has run, and no sandbox can reach it. The owner is `shared` if it was made from approved code, and otherwise one task.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from army.config.schema import Project
from army.core.jobs import ShouldStop
from army.core.record import digest
from army.git.trees import GITLINK
from army.home import Home
from army.process.locks import Lock
from army.workspace import path_kinds
from army.workspace.disk import remove_tree
from army.workspace.worker_git import Files

KEEP_DAYS = 7
MOST_PER_PROJECT = 8
_SHARED = "shared"
_BESIDE_THE_CHECKOUT = ("tools", "home")
_TOOLCHAINS = (
    *("python3", "python", "uv", "poetry", "node", "npm", "pnpm", "yarn", "bun"),
    *("go", "cargo", "rustc", "java", "mvn", "gradle", "ruby", "php", "cc"),
)
_DEFAULT_VERSIONS = (
    ".pyenv/version",
    ".pyenv/versions",
    ".rustup/settings.toml",
    ".rustup/update-hashes",
    ".tool-versions",
)
"""Under the operator's home. They change what a shim runs, while the shim stays as it is."""


class Environment:
    """The prepared environment for one checkout that is still as army made it.

    `tree` is that checkout's, `task` names its task, and `approved` are the trees that a person wrote or approved.
    """

    def __init__(self, home: Home, files: Files, *, task: str, tree: str | None, approved: Collection[str]) -> None:
        project = files.project
        self._home, self._files, self._job = home, files, files.root.parent
        self._tree, self._approved = tree, approved
        self._tracked = files.entries()
        self._inputs = [path for path in self._tracked if path_kinds.is_named(path, project.setup_inputs, project)]
        self._links = [path for path, (mode, _) in self._tracked.items() if mode == GITLINK]
        copied = {
            str(file.relative_to(files.root)) for name in project.copy_files for file in _under(files.root / name)
        }
        self._key = digest(
            project.model_dump(mode="json", include={"setup", "workdir", "env", "readable"}),
            {path: self._tracked[path] for path in (*self._inputs, *self._links)},
            {path: files.digest(path) for path in sorted(copied)},
            toolchain(project),
        )
        self._root = _root(home) / project.name / self._key
        self._own = self._root / (_SHARED if tree in approved else f"task-{task}")

    def turn(self, should_stop: ShouldStop) -> AbstractContextManager[bool]:
        """Jobs that start together wait for the first one's `setup`."""
        return _lock(self._home, self._key).turn(should_stop)

    def restore(self) -> bool:
        """Copy it into the job, if there is one that fits. Otherwise the job is left as it was."""
        self._share_if_approved()
        for source in (self._root / _SHARED, self._own):
            if (manifest := _manifest(source)) and self._fits(manifest["paths"]):
                (source / "manifest.json").touch()
                for path in manifest["removed"]:
                    (self._files.root / path).unlink(missing_ok=True)
                if (copied := _copy(source / "files", self._job, ["checkout", *_BESIDE_THE_CHECKOUT])).returncode:
                    remove_tree(source)
                    raise OSError(f"A prepared environment could not be copied, and was dropped: {copied.stderr}")
                return True
        return False

    def keep(self) -> None:
        """After a `setup` that passed. If this fails, the next job only runs `setup` again."""
        if not self._inputs:  # A mistyped pattern would keep one environment for ever.
            return
        files, draft = self._files, self._root / "draft"
        edited = files.edited()
        removed = [path for path, status in edited.items() if status == "D"]
        new = [path.rstrip("/") for path in files.git("ls-files", "-z", "--others", "--directory")]
        # The inputs come along for their times: by those, make and package managers judge what is out of date.
        paths = {*new, *edited, *self._inputs, *self._links}
        names = [f"checkout/{path}" for path in sorted(paths.difference(removed))]
        remove_tree(draft)
        (draft / "files").mkdir(parents=True)
        if not _copy(self._job, draft / "files", [*names, *_BESIDE_THE_CHECKOUT]).returncode:
            manifest = {
                "tree": self._tree,
                "paths": {path: self._tracked.get(path) for path in paths},
                "removed": removed,
            }
            (draft / "manifest.json").write_text(json.dumps(manifest))
            remove_tree(self._own)
            draft.rename(self._own)
        remove_tree(draft)

    def _share_if_approved(self) -> None:
        """What a task prepared serves all, once exactly that code has been approved."""
        for own in self._root.glob("task-*"):
            if not (self._root / _SHARED).exists() and _manifest(own).get("tree") in self._approved:
                own.rename(self._root / _SHARED)

    def _fits(self, paths: Mapping[str, list[str] | None]) -> bool:
        """Whether this commit has what that one had, wherever `setup` wrote. So it overwrites nothing of a change."""
        folders = {path.rpartition("/")[0] for path in self._tracked}
        directories = folders | {str(parent) for folder in folders for parent in Path(folder).parents}
        return all(
            self._tracked.get(path) == (tuple(entry) if entry else None)
            and path not in directories
            and self._tracked.keys().isdisjoint(map(str, Path(path).parents))  # A link there would lead the copy out.
            for path, entry in paths.items()
        )


def variables(project: Project) -> dict[str, str]:
    """`uv run` takes a copied pyproject.toml for a changed one, and would build the project again, with the network."""
    return {"UV_NO_SYNC": "1"} if project.setup_inputs and "uv sync" in (project.setup or "") else {}


def expire(home: Home) -> None:
    """Remove those that no job has used for a week, and all but each project's most recently used."""
    for project in _root(home).glob("*"):
        used = {each: _last_used(each) for each in project.glob("*/*")}
        for rank, environment in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
            is_old = rank >= MOST_PER_PROJECT or abs(time.time() - used[environment]) > KEEP_DAYS * 24 * 3600
            if is_old and (lock := _lock(home, environment.parent.name)).acquire(wait=False):
                (environment / "manifest.json").unlink(missing_ok=True)  # First, so that half of one is never used.
                remove_tree(environment)
                with suppress(OSError):
                    environment.parent.rmdir()
                lock.release()


def has_any(home: Home, project: str) -> bool:
    return any((_root(home) / project).glob("*/*/manifest.json"))


def _root(home: Home) -> Path:
    return home.cache / "prepared"


def _lock(home: Home, key: str) -> Lock:
    return Lock(home.run / "prepared" / f"{key}.lock")


def _manifest(environment: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((environment / "manifest.json").read_text()))
    except (OSError, ValueError):
        return {}


def _last_used(environment: Path) -> float:
    return _stamp(environment / "manifest.json")[0] / 1e9


def toolchain(project: Project) -> object:
    """It changes when a compiler, an interpreter or a package manager is replaced."""
    path = project.env.get("PATH") or os.environ.get("PATH")
    found = filter(None, (shutil.which(name, path=path) for name in _TOOLCHAINS))
    places = (*(Path(program).resolve() for program in found), *(Path.home() / name for name in _DEFAULT_VERSIONS))
    return {str(place): _stamp(place) for place in places}


def _stamp(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _under(path: Path) -> list[Path]:
    return [path, *path.rglob("*")]


def _copy(source: Path, target: Path, names: list[str]) -> subprocess.CompletedProcess[str]:
    """Whole copies, never hard links, which a later job could write through. No link is followed."""
    command = [
        "xargs",
        "-0",
        "cp",
        "-a",
        "--parents",
        "--remove-destination",
        "--reflink=auto",
        "-t",
        str(target),
        "--",
    ]
    names_given = "\0".join(names)
    return subprocess.run(command, cwd=source, input=names_given, capture_output=True, errors="surrogateescape")
