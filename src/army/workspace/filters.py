"""Git's clean and smudge filters, other than LFS. army runs none, so it commits no file that needs one.

A filter is a command of the operator's that would run outside the sandbox, and what an encrypting one makes can be
neither reviewed nor tested.
"""

import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from army.config.schema import Project
from army.git.run import git, grep_attributes, run_git, settings
from army.workspace.mirror import Mirror

_ENCRYPTS = re.compile(r"crypt|secret|sops|vault|gpg|\bage|agenix", re.IGNORECASE)
"""A clone that was never unlocked has no configuration for these, and its git would store the file in the clear."""
_PLAIN_INDEX = settings({"core.sparseCheckout": "false", "core.fsmonitor": "false"})


def filtered(mirror: Mirror, project: Project, paths: Collection[str], *trees: str) -> dict[str, str]:
    """The filter that each of these paths needs, by the attributes of any of the trees or by the operator's own."""
    if project.is_folder or not paths:
        return {}
    found: dict[str, str] = {}
    request = b"".join(os.fsencode(path) + b"\0" for path in paths)
    for tree in trees:
        with tempfile.TemporaryDirectory() as directory:
            env = {"GIT_INDEX_FILE": f"{directory}/index", "GIT_OBJECT_DIRECTORY": str(mirror.path / "objects")}
            git(mirror.path, "read-tree", tree, env=env)
            query = (*_PLAIN_INDEX, "check-attr", "--cached", "-z", "--stdin", "filter")
            answer = run_git(_own(mirror, project), *query, env=env, stdin=request, operator=True).stdout
        fields = os.fsdecode(answer).split("\0")
        found |= {path: name for path, name in zip(fields[::3], fields[2::3], strict=False) if _is_named(name)}
    needed = _needed(mirror, project, set(found.values()))
    return {path: name for path, name in found.items() if name in needed}


def in_use(mirror: Mirror, project: Project, sha: str) -> dict[str, list[str]]:
    """The patterns of the commit's attributes that need a filter, by its name."""
    patterns: dict[str, list[str]] = {}
    for path, content in grep_attributes(mirror.path, sha, "filter=").items():
        for pattern, name in re.findall(r"^\s*([^#\s]\S*)\s.*?\bfilter=(\S+)", os.fsdecode(content), re.MULTILINE):
            patterns.setdefault(name, []).append(path.removesuffix(".gitattributes") + pattern)
    return {name: patterns[name] for name in sorted(_needed(mirror, project, set(filter(_is_named, patterns))))}


def _is_named(value: str) -> bool:
    return value not in ("unspecified", "unset", "set", "lfs")


def _needed(mirror: Mirror, project: Project, names: set[str]) -> set[str]:
    """Git passes over a filter that nobody has configured. Without a `path`, army cannot know whether somebody has."""
    if not names or _own(mirror, project) == mirror.path:
        return names
    query = ("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$")
    keys = os.fsdecode(run_git(_own(mirror, project), *query, ok=(0, 1), operator=True).stdout).split("\0")
    configured = {key.removeprefix("filter.").rpartition(".")[0] for key in keys}
    return {name for name in names if name in configured or _ENCRYPTS.search(name)}


def _own(mirror: Mirror, project: Project) -> Path:
    """Where git sees the operator's configuration and attributes."""
    return project.path if project.path and (project.path / ".git").exists() else mirror.path
