"""What army needs of the program that an agent runs in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from army.core.findings import Finding
from army.core.jobs import Activity, AgentJob, AgentResult, ShouldStop, Usage

OnActivity = Callable[[Activity], None]


@dataclass(frozen=True)
class Launch:
    """A command line, and its whole environment."""

    argv: list[str]
    env: dict[str, str]


class Runtime(Protocol):
    """An agent program, such as Claude Code, under the operator's settings."""

    name: str

    def run(self, job: AgentJob, should_stop: ShouldStop, on_activity: OnActivity) -> AgentResult:
        """Run one agent to its end, and write its transcript. It never raises for how a run ends."""

    def recorded_usage(self, transcript: Path) -> Usage:
        """What a run had used by its transcript's last line, for one that died before it could say."""

    def render(self, lines: Iterable[str]) -> Iterator[str]:
        """Any stretch of a transcript as readable lines, safe for a terminal."""

    def probe(self) -> Iterator[Finding]:
        """Try all that a run needs and that costs nothing. It ends at the first failure."""

    def program(self) -> str:
        """The executable's path. Raises, with the cure, if there is none."""

    def environment(self) -> dict[str, str]:
        """The variables that the program is started with."""

    def interactive(self, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]) -> Launch:
        """A session at a person's keyboard, with their own rights and `system` added to its instructions."""
