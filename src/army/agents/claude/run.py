"""One agent run: `claude -p` from its start to a result."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents.base import CommandLine
from army.agents.claude import launch, worker
from army.agents.claude.account import choose
from army.agents.claude.endings import classify
from army.agents.claude.helpers import Helpers
from army.agents.claude.stream import Stream
from army.agents.running import private_directory, recorded, watch
from army.agents.transcript import append
from army.config.schema import Settings
from army.core.jobs import Activity, AgentJob, AgentResult, ShouldStop
from army.process.supervise import Exit
from army.text.escape import for_terminal

_SESSION_MISTAKEN = re.compile(r"No conversation found|Session ID \S+ is already in use")


def run_agent(
    job: AgentJob,
    settings: Settings,
    should_stop: ShouldStop,
    on_activity: Callable[[Activity], None] = lambda _: None,
) -> AgentResult:
    """Never raises for how a run ends."""
    result = _run(job, settings, should_stop, on_activity)
    # claude clears out old sessions, and a run that failed may or may not have left one.
    if job.session and result.cause == "machine" and _SESSION_MISTAKEN.search(result.reason):
        return _run(replace(job, resume=not job.resume), settings, should_stop, on_activity)
    return result


def _run(
    job: AgentJob, settings: Settings, should_stop: ShouldStop, on_activity: Callable[[Activity], None]
) -> AgentResult:
    tools = {*launch.tools(job), *(["StructuredOutput"] if job.schema else [])}
    stream = Stream(tools, lambda event: append(job.transcript, event), on_activity)
    seconds = 0.0
    account = choose(settings)

    def run() -> AgentResult:
        nonlocal seconds
        with (
            private_directory(job) as private,
            # claude's default is one directory for all of a user's sessions.
            TemporaryDirectory(prefix="army-", ignore_cleanup_errors=True) as temp,
            # Not among the logs, where a run that is killed would leave a copy of AWS's files.
            TemporaryDirectory(prefix="army-") as unseen,
            Helpers(account.checked().setup, Path(unseen)) as helpers,
        ):
            given = replace(account, variables=account.variables | helpers.variables)
            command = launch.prepare(job, settings, given, helpers.settings, private=Path(private), temp=Path(temp))
            exit, stderr = _supervise(command, job, settings, should_stop, stream, Path(private))
        seconds = exit.seconds
        if stderr.strip():
            append(job.transcript, {"type": "stderr", "text": stderr})
        result = classify(job, settings, account, exit, stream, stderr)
        return replace(result, reason=helpers.failure) if helpers.failure and result.cause == "login" else result

    result = recorded(job, run)
    return replace(
        result,
        usage=stream.usage(seconds),
        estimated=stream.is_estimated,
        quota=stream.quota,
        turns=stream.turns,
        context_percent=stream.context_percent,
    )


def _supervise(
    command: CommandLine, job: AgentJob, settings: Settings, should_stop: ShouldStop, stream: Stream, private: Path
) -> tuple[Exit, str]:
    def follow(chunk: bytes) -> None:
        stream.feed(chunk)
        if job.shell and stream.model:
            worker.check(private)

    stderr = bytearray()
    exit = watch(
        command,
        job,
        settings.limits,
        should_stop,
        on_output=follow,
        on_stderr=stderr.extend,
        is_in_a_tool=lambda: bool(stream.calls),
        is_done=lambda: bool(stream.result),
    )
    return exit, for_terminal(stderr.decode(errors="replace"))
