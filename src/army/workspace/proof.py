"""What a change's diff says about it, for whoever must judge it."""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from army.config.schema import Project
from army.core.checks import Proof
from army.git.trees import ABSENT, Change, edited_tree
from army.text.escape import for_terminal
from army.workspace import path_kinds
from army.workspace.mirror import Mirror

# These files hold much else, so only a change to the part about tests counts.
_TEST_SECTIONS = {
    "pyproject.toml": r"^\[tool\.(?:pytest|coverage|tox).*?(?=^\[|\Z)",
    "setup.cfg": r"^\[(?:tool:pytest|coverage).*?(?=^\[|\Z)",
    "package.json": r'"(?:pre|post)?test[\w:-]*"\s*:\s*"(?:[^"\\]|\\.)*"'
    r'|^(\s*)"(?:jest|mocha|ava|vitest)"\s*:\s*\{.*?^\1\}',
}


def describe(found: Proof, mirror: Mirror, project: Project, base: str, sha: str, changes: dict[str, Change]) -> Proof:
    """Add to a proof everything that needs no run. `changes` is the difference from the merge base `base`."""
    old_tests = {
        path for path, change in changes.items() if change.old_mode != ABSENT and path_kinds.is_test(path, project)
    }
    removed = {path for path in old_tests if changes[path].mode == ABSENT}
    return replace(
        found,
        files=mirror.changes(base, sha),
        tests_edited=_listed(old_tests - removed),
        tests_removed=_listed(removed),
        dependency_files=_listed(path for path in changes if path_kinds.matches(path, path_kinds.DEPENDENCIES)),
        test_config_files=_listed(path for path in changes if _configures_tests(mirror, project, base, sha, path)),
        agent_config_files=_listed(path for path in changes if path_kinds.matches(path, path_kinds.AGENT_CONFIG)),
        developer_files=_listed(path for path in changes if path_kinds.matches(path, path_kinds.DEVELOPER_TOOLS)),
        workflow_files=_listed(path for path in changes if path_kinds.matches(path, path_kinds.WORKFLOWS)),
    )


def with_changes(mirror: Mirror, base: str, changes: dict[str, Change]) -> str:
    """A private commit: `base` with just these changes."""
    entries = {path: (change.mode, change.id) for path, change in changes.items()}
    return mirror.private_commit(edited_tree(mirror.path, base, entries), base)


def adds_inline_tests(mirror: Mirror, base: str, sha: str, paths: Iterable[str]) -> bool:
    """Rust keeps tests in the file that they test, where they cannot be run without the fix."""

    def count(commit: str, path: str) -> int:
        return len(re.findall(r"#\[(?:\w+::)?test\b", mirror.read(commit, path) or ""))

    return any(count(sha, path) > count(base, path) for path in paths if path.endswith(".rs"))


def _configures_tests(mirror: Mirror, project: Project, base: str, sha: str, path: str) -> bool:
    if section := _TEST_SECTIONS.get(PurePosixPath(path).name):
        old, new = (
            [found[0].strip() for found in re.finditer(section, mirror.read(commit, path) or "", re.M | re.S)]
            for commit in (base, sha)
        )
        return old != new
    with suppress(ValueError):  # The script that `test` or `setup` runs.
        words = shlex.split(f"{project.test or ''} {project.setup or ''}")
        if any(PurePosixPath(project.workdir, word) == PurePosixPath(path) for word in words):
            return True
    return path_kinds.matches(path, path_kinds.TEST_CONFIG)


def _listed(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(for_terminal, paths)))
