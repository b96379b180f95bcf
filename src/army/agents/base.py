"""What army needs of the program that an agent runs in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from army.core.errors import ConfigError
from army.core.findings import Finding
from army.core.jobs import Activity, AgentJob, AgentResult, ShouldStop, Usage

OnActivity = Callable[[Activity], None]


class NoAccount(ConfigError):
    """It is not clear who would pay for a run, or where the credential would go. Nothing was sent."""


@dataclass(frozen=True)
class CommandLine:
    """With its whole environment."""

    argv: list[str]
    env: dict[str, str]


class Runtime(Protocol):
    """An agent program, such as Claude Code, under the operator's settings."""

    name: str

    def run(self, job: AgentJob, should_stop: ShouldStop, on_activity: OnActivity) -> AgentResult:
        """Run one agent to its end, and write its transcript. It never raises for how a run ends."""

    def recorded_usage(self, transcript: Path) -> Usage:
        """What a run had used by its transcript's last line, for one that died before it could say."""

    def api_url(self) -> str:
        """An address of its API that answers without a credential, if only to refuse."""

    def probe(self) -> Iterator[Finding]:
        """Try all that a run needs and that costs nothing. It ends at the first failure."""

    def program(self) -> str:
        """The executable's path. Raises, with the cure, if there is none."""

    def check(self) -> None:
        """Raise, with the cure, if the settings alone show that a role's run cannot start."""

    def is_paid_by_token(self) -> bool:
        """Whether its runs are charged what they cost, which on a subscription they are not."""

    def environment(self) -> dict[str, str]:
        """The variables that the program is started with."""

    def interactive(self, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]) -> CommandLine:
        """A session at a person's keyboard, with their own rights and `system` added to its instructions."""
