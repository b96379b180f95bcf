"""What an eval is made of. These are stored as JSON: add fields with defaults, and never rename one."""

from dataclasses import dataclass, field
from typing import Any, Literal

from army.config.schema import Efforts, Models
from army.core.record import digest

Drop = Literal[
    "no_tests", "no_source", "too_large", "not_fetched", "setup_failed", "passes_before", "fails_after", "flaky"
]
"""Why a commit is no task."""
Ending = Literal["offered", "pm_asked", "pm_declined", "pm_split", "worker_asked", "blocked"]
"""Where the pipeline stopped to wait for a person."""


@dataclass(frozen=True, kw_only=True)
class PastTask:
    """A commit of the base, to be made again from its first parent."""

    commit: str
    parent: str
    title: str
    body: str = ""
    issue: int | None = None
    """The issue that the text is from. Without one it is the commit's message."""
    must_pass: tuple[str, ...] | None = None
    """The tests that the commit fixed, and those that passed before and after. None: the exit code decides."""
    new_names: tuple[str, ...] = ()
    """What its tests use, its source introduced, and its text does not mention."""


@dataclass(kw_only=True)
class Search:
    tasks: list[PastTask] = field(default_factory=list)
    dropped: dict[Drop, int] = field(default_factory=dict)

    @property
    def looked_at(self) -> int:
        return len(self.tasks) + sum(self.dropped.values())


@dataclass(frozen=True, kw_only=True)
class Team:
    """The settings that an eval puts to the test."""

    models: Models
    effort: Efforts
    texts: dict[str, str]
    """The constitution and the roles, by their paths in a home."""
    notes: str | None = None
    """The operator's, on the project."""

    @property
    def texts_digest(self) -> str:
        return digest(self.texts, self.notes)[:7]


@dataclass(frozen=True, kw_only=True)
class Result:
    ending: Ending
    why: str = ""
    why_phrase: dict[str, Any] = field(default_factory=dict)
    """Its key and values in the catalogue."""
    sha: str | None = None
    """The worker's last delivery."""
    solved: bool = False
    failing: tuple[str, ...] = ()
    """The first few of the tests that had to pass and did not."""
    cost_usd: float = 0
    rounds: int = 0
    worker_models: tuple[str, ...] = ()
    """The PM may have chosen a cheaper one than the team's."""

    @property
    def offered(self) -> bool:
        return self.ending == "offered"

    @property
    def outcome(self) -> str:
        if self.offered:
            return "solved" if self.solved else "offered_wrong"
        return "withheld" if self.solved else self.ending


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that is settled before an eval's first run."""

    version: Literal[1] = 1
    began: float
    wanted: int
    search: Search
    team: Team
    recipe: str
    """Of the project's commands, which the tasks were found with."""
    like: int | None = None
    """The eval whose tasks these are."""
