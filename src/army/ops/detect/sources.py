"""A repository's tracked files, and what is worked out from them."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import yaml

from army.core.errors import ConfigError
from army.workspace.disk import read
from army.workspace.path_kinds import matches

REPORT = "test-report.xml"
"""Where a runner is told to write JUnit XML."""


class Recipe(NamedTuple):
    """How one ecosystem's part of a project is set up and tested. `setup` has the network; `test` must do without."""

    ecosystem: str
    setup: str | None
    test: str | None
    inputs: tuple[str, ...] = ()
    """The files on which alone `setup` depends. Empty if it also builds the sources."""
    report: str | None = None
    """The JUnit XML that `test` writes."""


@dataclass(frozen=True)
class Sources:
    """The tracked files, as seen from `workdir`. An untracked lockfile would not be in army's checkouts."""

    root: Path
    workdir: PurePosixPath
    tracked: frozenset[str]

    def at(self, workdir: str) -> "Sources":
        return Sources(self.root, PurePosixPath(workdir), self.tracked)

    def has(self, name: str) -> bool:
        return str(self.workdir / name) in self.tracked

    def above(self, name: str) -> Path | None:
        """The nearest one, here or further up: a workspace keeps one lockfile for all its members."""
        places = (folder / name for folder in (self.workdir, *self.workdir.parents))
        return next((self.root / place for place in places if str(place) in self.tracked), None)

    def matching(self, pattern: str) -> list[str]:
        prefix = f"{self.workdir}/" if self.workdir.parts else ""
        names = (name.removeprefix(prefix) for name in self.tracked if name.startswith(prefix))
        return sorted(filter(re.compile(pattern).fullmatch, names))

    def inputs(self, *patterns: str) -> tuple[str, ...]:
        """Those patterns, in the style of `.gitignore`, that name a file below here or in a folder above."""
        above = set(map(str, self.workdir.parents))
        near = [*self.matching(".*"), *(name for name in self.tracked if (os.path.dirname(name) or ".") in above)]
        return tuple(pattern for pattern in patterns if any(matches(name, [pattern]) for name in near))

    def text(self, name: str) -> str:
        return read(self.root / self.workdir / name) if self.has(name) else ""

    def parsed(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """A manifest. Nothing can be installed from one that is broken, so that is an error."""
        try:
            return dict(parse(text)) if (text := self.text(name)) else {}
        except (ValueError, TypeError) as error:
            raise ConfigError("ops.bad_manifest", file=self.root / self.workdir / name, why=error) from None

    def hints(self, name: str) -> dict[str, Any]:
        """A YAML file, with every value as text. One that is broken only teaches nothing."""
        try:
            return table(yaml.load(self.text(name), _AsText))
        except (yaml.YAMLError, RecursionError):
            return {}


class _AsText(yaml.BaseLoader):
    """Takes any tag, such as `!reference` or `!reset`, and merges `<<` as compose and GitLab do."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        own = super().construct_mapping(node, deep)
        return {key: value for each in items(own.pop("<<", [])) for key, value in table(each).items()} | own


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """Most YAML formats let a list of one be written without its dash."""
    return value if isinstance(value, list) else [value] if value else []
