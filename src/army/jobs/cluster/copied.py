"""Giving a machine a project's `copy_files`. They lie in a folder that stands for the project's `path` there."""

import os
from contextlib import suppress
from pathlib import Path

from army.config.schema import Project
from army.core.jobs import ShouldStop
from army.core.record import digest
from army.home import Home
from army.jobs.cluster import files
from army.jobs.cluster.files import End, File
from army.jobs.cluster.values import elsewhere
from army.workspace.copied_files import local_files
from army.workspace.disk import remove_tree


def root(home: Home) -> Path:
    """Holds a folder for each project, and in it one for each state of its files. None ever changes."""
    return home.data / "copied"


def send(project: Project, here: End, there: End, should_stop: ShouldStop) -> Project:
    """Returns the project as that machine is to know it."""
    if not (project.path and project.copy_files):
        return elsewhere(project)
    if missing := [name for name in project.copy_files if not (project.path / name).exists()]:
        # The job then fails on that name before it copies anything, and tells the operator of their own path.
        return elsewhere(project, path=project.path, copy_files=tuple(missing))
    found = {name: file.stat() for name, file in local_files(project).items()}
    state = digest(project.copy_files, [(str(name), each.st_size, each.st_ctime_ns) for name, each in found.items()])
    path = root(there.home) / project.name / state
    theirs = elsewhere(project, path=path)
    if not there.call(_is_there, theirs, digest(sorted((str(name), each.st_size) for name, each in found.items()))):
        draft = there.folder / "copied"
        parts = (File(project.path / name, draft / name, each.st_size) for name, each in found.items())
        files.copy(parts, here, there, should_stop)
        there.call(_put_in_place, draft, theirs, {name: each.st_mode for name, each in found.items()})
    return theirs


def _is_there(_: Home, project: Project, sizes: str) -> bool:
    assert project.path
    if not project.path.exists():
        return False
    if sizes != digest(sorted((str(name), file.stat().st_size) for name, file in local_files(project).items())):
        remove_tree(project.path)
        return False
    os.utime(project.path)  # By this it is known to be in use.
    return True


def _put_in_place(_: Home, draft: Path, project: Project, modes: dict[Path, int]) -> None:
    assert project.path
    for name, mode in modes.items():
        (draft / name).chmod(mode)
    for each in project.copy_files:
        if not (draft / each).exists():
            (draft / each).mkdir(parents=True)  # An empty directory.
    project.path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # Another job's copy was first.
        draft.rename(project.path)
