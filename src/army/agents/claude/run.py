"""One agent run: `claude -p` from its start to a result."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents.claude import launch, worker
from army.agents.claude.endings import classify, held
from army.agents.claude.stream import Stream
from army.agents.claude.transcript import append
from army.catalogue import Phrase
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.faults import is_disk_full
from army.core.jobs import Activity, AgentJob, AgentResult, ShouldStop
from army.process.supervise import Exit, supervise
from army.text.escape import for_terminal
from army.text.secrets import mask_all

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
    try:
        job.transcript.parent.mkdir(parents=True, exist_ok=True)
        append(job.transcript, mask_all({"type": "prompt", "role": job.role, "text": job.prompt}))
        exit, stderr = _supervise(job, settings, should_stop, stream)
        seconds = exit.seconds
        result = classify(job, settings.limits, exit, stream, stderr)
        if stderr.strip():
            append(job.transcript, {"type": "stderr", "text": stderr})
        append(job.transcript, {"type": "ending", "ending": result.ending, "reason": str(result.reason)})
    except ArmyError as error:
        result = held("login" if error.code == "login_at_gateway" else "machine", error.text)
    except OSError as error:
        result = held("disk" if is_disk_full(error) else "machine", Phrase("agent.could_not_go_on", error=error))
    return replace(
        result,
        usage=stream.usage(seconds),
        estimated=stream.is_estimated,
        quota=stream.quota,
        turns=stream.turns,
        context_percent=stream.context_percent,
    )


def _supervise(job: AgentJob, settings: Settings, should_stop: ShouldStop, stream: Stream) -> tuple[Exit, str]:
    limits = settings.limits
    stderr = bytearray()
    with (
        # Beside the transcript no agent's shell can reach what is in it.
        TemporaryDirectory(prefix=".run-", dir=job.transcript.parent) as private,
        # claude's default is one directory for all of a user's sessions.
        TemporaryDirectory(prefix="army-", ignore_cleanup_errors=True) as temp,
    ):
        command = launch.prepare(job, settings, private=Path(private), temp=Path(temp))

        def follow(chunk: bytes) -> None:
            stream.feed(chunk)
            if job.shell and stream.model:
                worker.check(Path(private))

        exit = supervise(
            command.argv,
            cwd=job.cwd,
            env=command.env,
            stdin=job.prompt.encode(errors="replace"),
            on_output=follow,
            on_stderr=stderr.extend,
            should_stop=should_stop,
            seconds=limits.run_minutes * 60,
            silence_seconds=limits.silence_minutes * 60,
            excused_seconds=lambda: limits.check_minutes * 60 if stream.calls else 0,
            is_done=lambda: bool(stream.result),
        )
    # systemd signals every process of a service at once, so claude may be gone before anyone asks it to stop.
    if not exit.cut and not stream.result and (reason := should_stop()):
        exit = replace(exit, cut="stopped", reason=reason)
    return exit, for_terminal(stderr.decode(errors="replace"))
