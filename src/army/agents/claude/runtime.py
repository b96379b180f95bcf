"""Claude Code as a `Runtime`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from army.agents.base import CommandLine, OnActivity
from army.agents.claude import account, launch, probe, run, usage
from army.config.schema import Settings
from army.core.findings import Finding
from army.core.jobs import AgentJob, AgentResult, ShouldStop, Usage


@dataclass
class ClaudeCode:
    settings: Settings
    name: str = "claude"

    def run(self, job: AgentJob, should_stop: ShouldStop, on_activity: OnActivity) -> AgentResult:
        return run.run_agent(job, self.settings, should_stop, on_activity)

    def recorded_usage(self, transcript: Path) -> Usage:
        return usage.recorded(transcript)

    def api_url(self) -> str:
        return f"{account.choose(self.settings).url.rstrip('/').removesuffix('/v1')}/v1/models"

    def probe(self) -> Iterator[Finding]:
        return probe.examine(self.settings)

    def program(self) -> str:
        return launch.find_claude(self.settings)

    def check(self) -> None:
        self.program()

    def is_paid_by_token(self) -> bool:
        return self.settings.billing == "api"

    def environment(self) -> dict[str, str]:
        return launch.claude_environment(account.choose(self.settings))

    def interactive(self, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]) -> CommandLine:
        return launch.interactive(self.settings, model, system, folders, arguments)
