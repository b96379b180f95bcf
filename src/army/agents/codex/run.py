"""One agent run: `codex exec` from its start to a result."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from army.agents.base import OnActivity
from army.agents.codex import launch, tools, usage
from army.agents.codex.endings import classify
from army.agents.codex.stream import Rollout, Stream
from army.agents.running import MAX_TURNS, failed, private_directory, recorded, watch
from army.catalogue import Phrase
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.jobs import AgentJob, AgentResult, Shell, ShouldStop
from army.process import sandbox
from army.process.supervise import Exit
from army.text.escape import one_line
from army.text.secrets import mask


class Run:
    """Call it to do the run. It never raises for how a run ends."""

    def __init__(self, job: AgentJob, settings: Settings, should_stop: ShouldStop, on_activity: OnActivity) -> None:
        self.job, self.settings, self.should_stop = job, settings, should_stop
        self.stream = Stream(job, on_activity)
        self.failure: str | None = None
        """Why army ends the run, if that is the run's own fault."""

    def __call__(self) -> AgentResult:
        began = time.monotonic()
        result, stream = recorded(self.job, self._run), self.stream
        seconds = time.monotonic() - began
        used = replace(usage.total(stream.replies), model=usage.model_name(self.job.model), duration_s=seconds)
        # A gateway may report no tokens, and that does not make its answers free.
        is_unknown = not used.tokens and (stream.has_answered or stream.call_count)
        return replace(
            result,
            usage=replace(used, cost_usd=None) if is_unknown else used,
            estimated=stream.has_prompt and not stream.ending,  # A reply that was cut off has no count.
            quota=stream.quota,
            turns=len(stream.replies),
            context_percent=stream.context_percent,
        )

    def _run(self) -> AgentResult:
        with ExitStack() as stack:
            private = Path(stack.enter_context(private_directory(self.job)))
            shell = self.job.shell or stack.enter_context(tools.reading_shell(self.job, self.settings, private))
            exit = self._supervise(shell, stack.enter_context(launch.home_for(self.job, self.settings)), private)
        return failed(self.failure) if self.failure else classify(self.job, self.settings.limits, exit, self.stream)

    def _supervise(self, shell: Shell, home: Path, private: Path) -> Exit:
        job, stream = self.job, self.stream
        price, rollout = usage.price_of(self.settings, job.model), Rollout(home)
        command = launch.prepare(job, shell, self.settings, home=home, private=private, thread=rollout.earlier_thread)

        def look() -> str | None:
            stream.follow_rollout(rollout, price)
            if reason := self.should_stop():
                return reason
            self.failure = self._check_tools(private) or self._over_a_limit()
            return self.failure

        exit = watch(
            command,
            replace(job, prompt=launch.without_skill_links(job.prompt)),
            self.settings.limits,
            look,
            on_output=stream.feed,
            on_stderr=stream.feed_errors,
            is_in_a_tool=lambda: bool(stream.calls),
            is_done=lambda: bool(stream.ending),
        )
        stream.follow_rollout(rollout, price)
        if stream.has_answered:  # It is paid for, so no limit counts against it. But it must have had its tools.
            self.failure = self._check_tools(private)
        return exit

    def _check_tools(self, private: Path) -> str | None:
        """Raises if they never ran in army's sandbox. Losing them later is the run's own failure."""
        if self.stream.has_prompt or self.stream.call_count or self.stream.has_answered:
            tools.check(private)
        if (said := tools.why_lost(private)) is None:
            return None
        if tools.were_used(private):
            return Phrase("codex.tools_lost")
        if not self.job.shell:
            sandbox.probe()
        raise ArmyError("codex.sandbox_unavailable.no_tools", said=one_line(mask(said), 500))

    def _over_a_limit(self) -> str | None:
        """codex has none of its own."""
        if self.stream.ending:
            return None
        if (usage.total(self.stream.replies).cost_usd or 0) >= self.job.budget_usd:
            return Phrase("agent.budget_spent", budget=self.job.budget_usd)
        is_endless = max(len(self.stream.replies), self.stream.call_count) >= MAX_TURNS
        return Phrase("agent.turns_spent") if is_endless else None
