"""Rewriting the text and the paths in a spec or a result, for the machine that will read it."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from army.config.schema import Project
from army.text import secrets

Value = TypeVar("Value")
_PATHS = {"log", "without_fix_log", "before", "after"}
"""The fields that name a log or a screenshot."""


def elsewhere(project: Project, **changes: object) -> Project:
    """The project as another machine knows it: without the dispatcher's directories."""
    return project.model_copy(update={"path": None, "worktree_base": None, **changes})


def translated(value: Value, path: Callable[[str], str]) -> Value:
    """With `path` applied to each log's and screenshot's path, and without this installation's secrets."""
    known = secrets.known()

    def walk(each: Any, name: str = "") -> Any:
        match each:
            case str() if name in _PATHS:
                return path(each)
            case str() if any(secret in each for secret in known):
                return secrets.mask(each)
            case list() | tuple() if type(each) in (list, tuple):
                return type(each)(map(walk, each))
            case dict():
                return {key: walk(item) for key, item in each.items()}
            case _ if is_dataclass(each) and not isinstance(each, type):
                return replace(each, **{one.name: walk(getattr(each, one.name), one.name) for one in fields(each)})
        return each

    return cast(Value, walk(value))
