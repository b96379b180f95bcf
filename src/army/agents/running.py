"""What a run is in every runtime: a process under the limits, a transcript around it, and an ending."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents.base import CommandLine, NoAccount
from army.agents.transcript import append
from army.catalogue import Phrase
from army.config.credentials import mask_accounts
from army.config.network import CERTIFICATES, PROXIES
from army.core.errors import ArmyError
from army.core.faults import is_disk_full
from army.core.jobs import AgentJob, AgentResult, HoldCause, ShouldStop
from army.core.limits import Limits
from army.process.supervise import Exit, supervise
from army.text.secrets import mask_all

MAX_TURNS = 400
"""Far above honest work. It ends a loop of calls that are too cheap to reach the budget."""

_INHERITED = ("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", *CERTIFICATES, *PROXIES)


def inherited(more: Iterable[str]) -> dict[str, str]:
    """The variables of army's own that any runtime gets, and these too."""
    # It starts in the checkout, where a relative entry would find the repository's own `bwrap` or `git`.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return {name: os.environ[name] for name in (*_INHERITED, *more) if os.environ.get(name)} | {"PATH": path}


def private_directory(job: AgentJob) -> TemporaryDirectory[str]:
    """For the files that a runtime is given. Beside the transcript, no agent's shell can reach them."""
    return TemporaryDirectory(prefix=".run-", dir=job.transcript.parent)


def write_program(path: Path, script: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{script}\n"))
    path.chmod(0o700)
    return path


def path_without_git(private: Path, path: str) -> str:
    """A runtime runs git in the checkout, outside the sandbox, and git runs what a repository's files tell it to."""
    return os.pathsep.join((str(write_program(private / "bin/git", "exit 1").parent), path))


def recorded(job: AgentJob, run: Callable[[], AgentResult]) -> AgentResult:
    """Call `run` between the transcript's first line and its last. What keeps it from running is a hold."""
    mask_accounts()
    try:
        job.transcript.parent.mkdir(parents=True, exist_ok=True)
        append(job.transcript, mask_all({"type": "prompt", "role": job.role, "text": job.prompt}))
        result = run()
        append(job.transcript, {"type": "ending", "ending": result.ending, "reason": str(result.reason)})
    except ArmyError as error:
        return held("login" if isinstance(error, NoAccount) else "machine", error.text)
    except OSError as error:
        return held("disk" if is_disk_full(error) else "machine", Phrase("agent.could_not_go_on", error=error))
    return result


def watch(
    command: CommandLine,
    job: AgentJob,
    limits: Limits,
    should_stop: ShouldStop,
    *,
    on_output: Callable[[bytes], object],
    on_stderr: Callable[[bytes], object],
    is_in_a_tool: Callable[[], bool],
    is_done: Callable[[], bool],
) -> Exit:
    """Run the runtime's process on the job's prompt, to its end or to a limit."""
    exit = supervise(
        command.argv,
        cwd=job.cwd,
        env=command.env,
        stdin=job.prompt.encode(errors="replace"),
        on_output=on_output,
        on_stderr=on_stderr,
        should_stop=should_stop,
        seconds=limits.run_minutes * 60,
        silence_seconds=limits.silence_minutes * 60,
        excused_seconds=lambda: limits.check_minutes * 60 if is_in_a_tool() else 0,
        is_done=is_done,
    )
    # systemd signals every process of a service at once, so the runtime may be gone before anyone asks it to stop.
    if not exit.cut and not is_done() and (reason := should_stop()):
        return replace(exit, cut="stopped", reason=reason)
    return exit


def held(cause: HoldCause, reason: str, resets_at: float | None = None) -> AgentResult:
    return AgentResult(ending="held", cause=cause, reason=reason, resets_at=resets_at)


def failed(reason: str) -> AgentResult:
    return AgentResult(ending="failed", reason=reason)


def cut_short(limits: Limits, exit: Exit, api_error: str | None) -> AgentResult:
    """How a run ends that army has ended. `api_error` is why its last request failed, if it did."""
    if exit.cut == "stopped":
        return AgentResult(ending="stopped", reason=exit.reason)
    if exit.cut == "timeout":
        return failed(Phrase("agent.overdue", minutes=limits.run_minutes))
    if api_error:
        return held("api", Phrase("agent.api_kept_failing", error=api_error))
    return failed(Phrase("agent.silent", minutes=limits.silence_minutes))
