"""Codex CLI as a `Runtime`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from army.agents.base import CommandLine, OnActivity
from army.agents.codex import account, launch, probe, run, usage
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.findings import Finding
from army.core.jobs import AgentJob, AgentResult, ShouldStop, Usage


@dataclass
class Codex:
    settings: Settings
    name: str = "codex"

    def run(self, job: AgentJob, should_stop: ShouldStop, on_activity: OnActivity) -> AgentResult:
        return run.Run(job, self.settings, should_stop, on_activity)()

    def recorded_usage(self, transcript: Path) -> Usage:
        return usage.recorded(transcript)

    def api_url(self) -> str:
        with suppress(ConfigError):
            return f"{account.choose(self.settings).url}/models"
        with suppress(ConfigError):  # There is no account, which `doctor` and each run say.
            return f"{account.address()}/models"
        return f"{account.OPENAI}/models"

    def probe(self) -> Iterator[Finding]:
        return probe.examine(self.settings)

    def program(self) -> str:
        return launch.find_codex(self.settings)

    def check(self) -> None:
        self.program()
        account.choose(self.settings)
        usage.prices_in_use(self.settings)

    def is_paid_by_token(self) -> bool:
        with suppress(ConfigError):
            return not account.choose(self.settings).is_subscription
        return True  # This shell may lack the key that the service has.

    def environment(self) -> dict[str, str]:
        return launch.codex_environment()

    def interactive(self, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]) -> CommandLine:
        return launch.interactive(self.settings, model, system, folders, arguments)
