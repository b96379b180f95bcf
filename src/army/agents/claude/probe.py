"""Trying claude for `army doctor`, without a request: its version, its flags, and who would pay."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents import schemas
from army.agents.claude import account, launch
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.findings import Finding, fail, failed, ok, warn
from army.core.jobs import AgentJob, Shell
from army.process.programs import ask, said

TESTED_CLAUDE = (2, 1, 358)
_UPDATE = "Run `claude update`, or name another executable as `settings.claude` in projects.yaml."
_LOG_IN = "Run `claude auth login`; or set ANTHROPIC_API_KEY, and `billing: api` in projects.yaml."


def examine(settings: Settings) -> Iterator[Finding]:
    program = launch.find_claude(settings)
    try:
        account.refuse_login_at_gateway(settings)
    except ConfigError as error:
        yield failed("billing", error)
        return
    for step in (_version, _flags, _billing):
        yield (finding := step(settings, program))
        if finding.status == "fail":
            return


def _version(settings: Settings, program: str) -> Finding:
    done = ask(program, "--version", env=launch.claude_environment(settings))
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
        command = launch.prepare(job, settings, private=scratch, temp=scratch)
        done = ask(*command.argv, env=command.env, cwd=scratch)
    if "Input must be provided" in done.stderr:
        return ok("claude flags", "It takes every flag that a worker is started with.")
    return fail("claude flags", f"It does not start as a worker: {said(done)}", _UPDATE)


def _billing(settings: Settings, program: str) -> Finding:
    environment = launch.claude_environment(settings)
    done = ask(program, "auth", "status", env=environment)
    if done.returncode:
        withheld = " ANTHROPIC_API_KEY is withheld, since `billing` is `subscription`." * _has_unused_key(environment)
        return fail("login", f"claude is not logged in.{withheld}", _LOG_IN)
    try:
        status = json.loads(done.stdout)
    except ValueError:
        return warn("billing", f"`claude auth status` does not say who pays: {said(done)}", _UPDATE)
    source = status.get("apiKeySource") or ("ANTHROPIC_AUTH_TOKEN" if "ANTHROPIC_AUTH_TOKEN" in environment else None)
    owner = f" of {status['email']}" if status.get("email") else ""
    payer = f"The API account behind {source} pays for each token." if source else f"The subscription{owner} pays."
    if bool(source) == (settings.billing == "api"):
        return ok("billing", payer + " ANTHROPIC_API_KEY is withheld from the agents." * _has_unused_key(environment))
    surprise = f"`billing` is `{settings.billing}`, but: {payer}"
    if source:
        return fail("billing", surprise, "Log in with the subscription (`claude auth login`), or set `billing: api`.")
    return warn("billing", surprise, "Set ANTHROPIC_API_KEY, or `billing: subscription`.")


def _has_unused_key(environment: dict[str, str]) -> bool:
    return bool(os.environ.get("ANTHROPIC_API_KEY")) and "ANTHROPIC_API_KEY" not in environment
