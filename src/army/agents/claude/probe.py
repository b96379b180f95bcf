"""Trying claude for `army doctor`, without a request: its version, its flags, and who would pay."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents import schemas
from army.agents.claude import account, billing, launch
from army.config.schema import Settings
from army.core.findings import Finding, fail, failed, ok, warn
from army.core.jobs import AgentJob, Shell
from army.process.programs import ask, said

TESTED_CLAUDE = (2, 1, 358)
_UPDATE = "Run `claude update`, or name another executable as `settings.claude` in projects.yaml."


def examine(settings: Settings) -> Iterator[Finding]:
    program = launch.find_claude(settings)
    if problem := account.choose(settings).problem:
        yield failed("billing", problem)
        return
    for step in (_version, _flags, billing.examine):
        yield (finding := step(settings, program))
        if finding.status == "fail":
            return


def _version(settings: Settings, program: str) -> Finding:
    done = ask(program, "--version", env=launch.claude_environment(account.choose(settings)))
    if done.returncode or not (found := re.search(r"(\d+)\.(\d+)\.(\d+)", done.stdout)):
        return fail("claude", f"`{program} --version` gave no version: {said(done)}", _UPDATE)
    if tuple(map(int, found.groups())) < TESTED_CLAUDE:
        tested = ".".join(map(str, TESTED_CLAUDE))
        return warn("claude", f"{found[0]} is older than {tested}, which army is tested with.", _UPDATE)
    return ok("claude", f"{found[0]}, at {program}")


def _flags(settings: Settings, _: str) -> Finding:
    """A worker's own command line, with no prompt. claude reads its flags first, and then stops for want of one."""
    with TemporaryDirectory(prefix="army-") as name:
        scratch = Path(name)
        job = AgentJob(
            role="worker",
            model=settings.models.worker,
            system="",
            prompt="",
            cwd=scratch,
            transcript=scratch / "transcript",
            budget_usd=0.01,
            schema=schemas.schema("worker"),
            shell=Shell(command=("false",), checkout=scratch, temp=scratch),
        )
        command = launch.prepare(job, settings, account.choose(settings), {}, private=scratch, temp=scratch)
        done = ask(*command.argv, env=command.env, cwd=scratch)
    if "Input must be provided" in done.stderr:
        return ok("claude flags", "It takes every flag that a worker is started with.")
    return fail("claude flags", f"It does not start as a worker: {said(done)}", _UPDATE)
