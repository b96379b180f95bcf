"""New files that tools leave in a checkout, and that nobody means to commit even where no `.gitignore` says so."""

import glob
import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from army.config.schema import Project
from army.workspace.path_kinds import MANIFESTS

_PATTERNS = (
    *("__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/"),
    *("*.egg-info/", ".eggs/", ".venv", ".coverage", ".coverage.*", "htmlcov/"),
    *("node_modules", ".nyc_output/", ".next/", ".turbo/", ".parcel-cache/", ".eslintcache", "*.tsbuildinfo"),
    *(".gradle/", ".DS_Store"),
)
_INSTALLED = {"node_modules": r"(?:^|/)node_modules/", "*.egg-info/": r"\.egg-info/"}
"""Some repositories track these, as fixtures or as vendored code."""
_OUTPUT_NAMES = ("build", "dist", "target", "coverage")
_HAS_OUTPUT_NAME = re.compile(f"({'|'.join(_OUTPUT_NAMES)})/")
_BUILD_FILES = (*MANIFESTS, "Makefile")
_OUTPUT_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def litter(tracked: Collection[str]) -> list[str]:
    """The patterns of tools' own files. Installed packages of a kind that is tracked are litter only at the top."""
    patterns = list(_PATTERNS)
    for pattern, directory in _INSTALLED.items():
        if found := list(filter(None, map(re.compile(directory).search, tracked))):
            patterns.remove(pattern)
            if all(each.string.count("/", 0, each.end()) > 1 for each in found):
                patterns.append(f"/{pattern}")
    return patterns


def exclusions(project: Project, tracked: Collection[str]) -> str:
    """For `info/exclude`. `git add -A` then leaves build directories alone, so what is staged counts."""
    directories = {PurePosixPath(path).parent for path in tracked if path.rpartition("/")[2] in _BUILD_FILES}
    output = {directory / name for directory in directories for name in _OUTPUT_NAMES if not project.is_folder}
    output -= {parent for path in tracked if _HAS_OUTPUT_NAME.search(path) for parent in PurePosixPath(path).parents}
    anchored = (
        *(PurePosixPath("/", name) for name in project.copy_files),
        *report_patterns(project),
        *(f"/{glob.escape(str(directory))}/" for directory in sorted(output)),
    )
    return "".join(f"{line}\n" for line in (*litter(tracked), *anchored))


def report_patterns(project: Project) -> list[str]:
    """What `test` writes for army, as git matches it."""
    return [str(PurePosixPath("/", project.workdir, project.test_report))] if project.test_report else []


def output_directories(checkout: Path, new: Collection[str], project: Project) -> list[str]:
    """Of the directories that hold no tracked file, those that a build made: by their own mark, or name and place."""
    return [
        directory
        for directory in new
        if _is_marked(checkout / directory) or _has_output_name(checkout / directory, project)
    ]


def without_caches(checkout: Path, paths: Collection[str]) -> list[str]:
    """Those that are in no directory which says itself that a tool made it."""
    parents = {path: PurePosixPath(path).parents[:-1] for path in paths}
    marked = {each for each in set().union(*parents.values()) if _is_marked(checkout / each)}
    return [path for path in paths if marked.isdisjoint(parents[path])]


def is_under_output_name(checkout: Path, path: str, project: Project) -> bool:
    return any(_has_output_name(checkout / parent, project) for parent in PurePosixPath(path).parents[:-1])


def _is_marked(directory: Path) -> bool:
    return any(os.path.lexists(directory / mark) for mark in _OUTPUT_MARKS)


def _has_output_name(directory: Path, project: Project) -> bool:
    named = directory.name in _OUTPUT_NAMES and not project.is_folder
    return named and any(os.path.lexists(directory.parent / name) for name in _BUILD_FILES)
