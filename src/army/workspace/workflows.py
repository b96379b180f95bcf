"""Whether GitHub Actions will run for a commit, going by the triggers in its workflow files."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import yaml

from army.git.run import git
from army.workspace.mirror import Mirror

_SKIP = re.compile(r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


def ci_for(mirror: Mirror, sha: str, branch: str, target: str, fork: str) -> Literal["expected", "filtered", "absent"]:
    """`filtered`: there are workflows for pushes or pull requests, and each leaves this one out.

    `fork` is where the branch leaves the target.
    """
    names = git(mirror.path, "ls-tree", "-z", "--name-only", sha, ".github/workflows/").split("\0")
    texts = (mirror.read(sha, name) or "" for name in names if name.endswith((".yml", ".yaml")))
    triggers = [trigger for text in texts for trigger in _triggers(text)]
    if not triggers:
        return "absent"
    if _SKIP.search(git(mirror.path, "show", "--no-patch", "--format=%B", sha)):
        return "filtered"
    paths = [change.path for change in mirror.changes(fork, sha)]
    fires = any(_fires(filters, branch if event == "push" else target, paths) for event, filters in triggers)
    return "expected" if fires else "filtered"


def _triggers(workflow: str) -> list[tuple[str, dict[str, Any]]]:
    try:
        events = yaml.load(workflow, yaml.BaseLoader)["on"]  # Any other loader reads `on` as true.
        events = events if isinstance(events, dict) else dict.fromkeys(_listed(events))
    except (yaml.YAMLError, KeyError, TypeError):
        return []
    wanted = ((event, filters) for event, filters in events.items() if event in ("push", "pull_request"))
    return [(event, filters if isinstance(filters, dict) else {}) for event, filters in wanted]


def _fires(filters: dict[str, Any], branch: str, paths: Sequence[str]) -> bool:
    if "types" in filters and not {"opened", "synchronize"} & set(_listed(filters["types"])):
        return False
    if filters.keys() & {"tags", "tags-ignore"} and not filters.keys() & {"branches", "branches-ignore"}:
        return False
    return _passes(filters, "branches", [branch]) and _passes(filters, "paths", paths)


def _passes(filters: dict[str, Any], kind: str, names: Sequence[str]) -> bool:
    if kind in filters:
        return any(_matches(name, filters[kind]) for name in names)
    return f"{kind}-ignore" not in filters or not all(_matches(name, filters[f"{kind}-ignore"]) for name in names)


def _matches(name: str, patterns: Any) -> bool:
    """The last pattern that fits decides, and one that starts with `!` excludes."""
    fitting = [each for each in _listed(patterns) if _compiled(each.removeprefix("!")).fullmatch(name)]
    return bool(fitting) and not fitting[-1].startswith("!")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """In GitHub's patterns `?`, `+` and `[ ]` mean what they do in a regular expression."""
    pieces = re.findall(r"\*\*/?|\[[\w-]+\]|\\?.", pattern)
    try:
        return re.compile(
            "".join(_WILDCARDS.get(each, each if len(each) > 2 else re.escape(each[-1])) for each in pieces)
        )
    except re.error:
        return re.compile(re.escape(pattern))


def _listed(value: Any) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else [str(value)]
