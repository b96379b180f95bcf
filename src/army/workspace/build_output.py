"""New files that tools leave in a checkout, and that nobody means to commit even where no `.gitignore` says so."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from army.config.schema import Project
from army.workspace.path_kinds import MANIFESTS

PATTERNS = (
    *("__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/"),
    *("*.egg-info/", ".eggs/", ".venv", ".coverage", ".coverage.*", "htmlcov/"),
    *("node_modules", ".nyc_output/", ".next/", ".turbo/", ".parcel-cache/", ".eslintcache", "*.tsbuildinfo"),
    *(".gradle/", ".DS_Store", ".cc-writes/"),
)
# Claude Code's sandbox mounts over these names, which shows them in the checkout as empty files.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".claude", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile"),
    *(".ripgreprc", ".vscode", ".zprofile", ".zshrc"),
)
_OUTPUT_NAMES = ("build", "dist", "target", "coverage")
_OUTPUT_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def exclusions(project: Project) -> str:
    """For the checkout's `info/exclude`. Without the placeholders in it, the worker's `git add -A` fails."""
    anchored = (
        *(PurePosixPath("/", directory, name) for directory in {".", project.workdir} for name in _PLACEHOLDERS),
        *(PurePosixPath("/", name) for name in project.copy_files),
        *report_patterns(project),
    )
    return "".join(f"{line}\n" for line in (*PATTERNS, *anchored))


def report_patterns(project: Project) -> list[str]:
    """What `test` writes for army, as git matches it."""
    return [str(PurePosixPath("/", project.workdir, project.test_report))] if project.test_report else []


def is_placeholder(checkout: Path, path: str) -> bool:
    named = not set(path.split("/")[-2:]).isdisjoint(_PLACEHOLDERS)
    return named and not (checkout / path).lstat().st_size


def output_directories(checkout: Path, new: Collection[str], project: Project) -> list[str]:
    """Of the directories that hold no tracked file, those that a build made: by their own mark, or name and place."""

    def is_output(directory: Path) -> bool:
        if any(os.path.lexists(directory / mark) for mark in _OUTPUT_MARKS):
            return True
        named = directory.name in _OUTPUT_NAMES and not project.is_folder
        return named and any(os.path.lexists(directory.parent / name) for name in (*MANIFESTS, "Makefile"))

    return [directory for directory in new if is_output(checkout / directory)]
