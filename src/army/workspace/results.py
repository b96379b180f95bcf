"""Kept results. What a project's commands find is a value of the tree, the commands and their environment."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from army.core.clock import is_within
from army.core.jobs import ShouldStop
from army.core.record import digest
from army.home import replace_file
from army.process.locks import Lock
from army.workspace.checkout import Workspace
from army.workspace.copied_files import local_files
from army.workspace.disk import remove_tree
from army.workspace.prepared import toolchain

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
KEEP_SECONDS = 24 * 3600
"""`setup` installs from the network, so the same inputs drift apart in time."""

Value = TypeVar("Value")


class Results:
    """One project's. A result from before `not_before` is not used: a person may have cured something since."""

    def __init__(self, workspace: Workspace, not_before: float = 0) -> None:
        self._workspace, self._not_before = workspace, not_before
        self._root = workspace.home.cache / "results" / workspace.project.name

    def entry(self, sha: str, what: str) -> "Entry":
        """Named by the tree, since a base usually has the very files of the change that last landed on it."""
        return Entry(self._root / digest(self._workspace.mirror.tree(sha), what, self._environment), self._not_before)

    @cached_property
    def _environment(self) -> str:
        workspace, project = self._workspace, self._workspace.project
        variables = workspace.surroundings.env
        # Installing or upgrading a program changes its directory on PATH.
        programs = [os.stat(each).st_mtime for each in variables["PATH"].split(os.pathsep) if os.path.isdir(each)]
        files = sorted(local_files(project).values())
        contents = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        settings = project.model_dump(mode="json"), workspace.config.settings.sandbox
        return digest(settings, variables, toolchain(project), programs, contents)


class Entry:
    """A directory with one value, and the files that belong to it."""

    def __init__(self, directory: Path, not_before: float) -> None:
        self.directory, self._not_before = directory, not_before
        self._value = directory / "value.json"

    def read(self, kind: type[Value], seconds: float = KEEP_SECONDS) -> Value | None:
        """None unless it was kept in the last `seconds`."""
        with suppress(OSError, ValueError):
            kept = self._value.stat().st_mtime
            if kept >= self._not_before and is_within(time.time(), kept, kept + seconds):
                return cast(Value, _adapter(kind).validate_json(self._value.read_bytes()))
        return None

    def write(self, value: object, files: dict[str, Path]) -> None:
        self._remove_old_entries()
        self.directory.mkdir(parents=True, exist_ok=True)
        for name, file in files.items():
            shutil.copyfile(file, self.directory / name)
        replace_file(self._value, _adapter(type(value)).dump_json(value).decode())

    def locked(self, should_stop: ShouldStop) -> AbstractContextManager[bool]:
        """Jobs that need the same result wait for the one that is making it."""
        return Lock(self.directory / "lock").turn(should_stop)

    def _remove_old_entries(self) -> None:
        for other in self.directory.parent.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > KEEP_SECONDS and not Lock(other / "lock").is_held():
                    remove_tree(other)
