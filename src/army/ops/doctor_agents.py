"""Trying what an agent's run needs: claude, its login, the sandbox and the red-line hook."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents import schemas
from army.agents.claude import launch
from army.config.schema import Project
from army.core.jobs import AgentJob
from army.ops.findings import Finding, fail, ok, warn
from army.ops.programs import ask, said
from army.ops.watchdog import probe_api
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.runner import run_without_task
from army.pipeline.runs import GateClosed
from army.process import sandbox
from army.redlines import hook
from army.reports.cost import dollars
from army.workspace.sandbox_policy import surroundings

TESTED_CLAUDE = (2, 1, 358)
_UPDATE = "Run `claude update`, or name another executable as `settings.claude` in projects.yaml."
_LOG_IN = "Run `claude auth login`; or set ANTHROPIC_API_KEY, and `billing: api` in projects.yaml."


def claude(army: Army, *, deep: bool) -> Iterator[Finding]:
    program = launch.find_claude(army.settings)
    for step in (_version, _flags, _billing, lambda *_: probe_api()):
        yield (finding := step(army, program))
        if finding.status == "fail":
            return
    yield _login(army) if deep else warn("login", "No request was made with it.", "Run `army doctor` without --quick.")


def _version(army: Army, program: str) -> Finding:
    done = ask(program, "--version", env=launch.claude_environment(army.settings))
    if done.returncode or not (found := re.search(r"(\d+)\.(\d+)\.(\d+)", done.stdout)):
        return fail("claude", f"`{program} --version` gave no version: {said(done)}", _UPDATE)
    if tuple(map(int, found.groups())) < TESTED_CLAUDE:
        tested = ".".join(map(str, TESTED_CLAUDE))
        return warn("claude", f"{found[0]} is older than {tested}, which army is tested with.", _UPDATE)
    return ok("claude", f"{found[0]}, at {program}")


def _flags(army: Army, _: str) -> Finding:
    """A worker's own command line, with no prompt. claude reads its flags first, and then stops for want of one."""
    with TemporaryDirectory(prefix="army-") as name:
        scratch = Path(name)
        job = AgentJob(
            role="worker",
            model=army.settings.models.worker,
            system="",
            prompt="",
            cwd=scratch,
            transcript=scratch / "transcript",
            budget_usd=0.01,
            schema=schemas.schema("worker"),
        )
        command = launch.prepare(job, army.settings, private=scratch, temp=scratch)
        done = ask(*command.argv, env=command.env, cwd=scratch)
    if "Input must be provided" in done.stderr:
        return ok("claude flags", "It takes every flag that a worker is started with.")
    return fail("claude flags", f"It does not start as a worker: {said(done)}", _UPDATE)


def _billing(army: Army, program: str) -> Finding:
    environment = launch.claude_environment(army.settings)
    done = ask(program, "auth", "status", env=environment)
    if done.returncode:
        withheld = " ANTHROPIC_API_KEY is withheld, since `billing` is `subscription`." * _has_unused_key(environment)
        return fail("login", f"claude is not logged in.{withheld}", _LOG_IN)
    try:
        status = json.loads(done.stdout)
    except ValueError:
        return warn("billing", f"`claude auth status` does not say who pays: {said(done)}", _UPDATE)
    source = status.get("apiKeySource") or ("ANTHROPIC_AUTH_TOKEN" if "ANTHROPIC_AUTH_TOKEN" in environment else None)
    account = f" of {status['email']}" if status.get("email") else ""
    payer = f"The API account behind {source} pays for each token." if source else f"The subscription{account} pays."
    if bool(source) == (army.settings.billing == "api"):
        return ok("billing", payer + " ANTHROPIC_API_KEY is withheld from the agents." * _has_unused_key(environment))
    surprise = f"`billing` is `{army.settings.billing}`, but: {payer}"
    if source:
        return fail("billing", surprise, "Log in with the subscription (`claude auth login`), or set `billing: api`.")
    return warn("billing", surprise, "Set ANTHROPIC_API_KEY, or `billing: subscription`.")


def _has_unused_key(environment: dict[str, str]) -> bool:
    return bool(os.environ.get("ANTHROPIC_API_KEY")) and "ANTHROPIC_API_KEY" not in environment


def _login(army: Army) -> Finding:
    """`claude auth status` calls any key logged in, so only a run can tell. It passes the gate like every other."""
    for hold in (hold for hold in army.ledger.holds() if hold.project is None):
        if hold.cause in ("login", "api", "machine"):  # Whoever runs this after a repair is retrying.
            people.lift(army, hold, by="army doctor")
    try:
        result = run_without_task(army, "doctor", "auditor", lambda job: replace(job, prompt="Are you there?"))
    except GateClosed as closed:
        return warn("login", f"No request was made with it: {closed.message}", closed.next)
    if result.usage.tokens:
        return ok("login", f"{result.usage.model} answered, for {dollars(result.usage.cost_usd)}.")
    if result.cause == "usage_limit":
        return warn("login", f"It works, but the limit is reached: {result.reason}", "army waits for the reset.")
    return fail(
        "login", result.reason, _LOG_IN if result.cause == "login" else "Fix that, and run `army doctor` again."
    )


def confinement(army: Army) -> Iterator[Finding]:
    if not army.settings.sandbox:
        risk = "It is off: agents, set-up and tests run with all your rights, and can read your credentials."
        yield warn("sandbox", risk, "Remove `sandbox: false` from projects.yaml.")
        return
    sandbox.probe()
    army.home.run.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="army-") as scratch:
        walls = surroundings(army.home, army.config, Project(path=army.home.root))
        ended = sandbox.run_confined(
            'test ! -e "$PRIVATE"',
            replace(walls, env=walls.env | {"PRIVATE": str(army.home.run)}),
            cwd=Path("/"),
            home=Path(scratch),
            network=False,
            on_output=lambda _: None,
            should_stop=lambda: None,
            seconds=60,
        )
    if ended.code:
        yield fail(
            "sandbox", f"A command in it can see {army.home.run}.", "Make sure that `bwrap` is the real bubblewrap."
        )
    else:
        yield ok("sandbox", "It starts, and hides army's files.")


def red_lines() -> Iterator[Finding]:
    with TemporaryDirectory(prefix="army-") as scratch:
        # Its own ledger, so that the trial is not counted as a hit.
        environment = {"HOME": scratch, "ARMY_REDLINE_ENFORCE": "1", "ARMY_LEDGER": f"{scratch}/ledger"}

        def judged(command: str) -> subprocess.CompletedProcess[str]:
            event = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": scratch}
            return ask("/bin/sh", "-c", hook.command(), env=environment, stdin=json.dumps(event))

        harmless, forbidden = judged("ls"), judged("git push --force origin main")
    if harmless.returncode or forbidden.returncode != 2:
        problem = f"It denies `ls`: {said(harmless)}" if harmless.returncode else "It lets a force push pass."
        yield fail("hook", problem, "Install army again.")
    elif os.environ.get("ARMY_REDLINE_ENFORCE", "").strip() == "0":
        yield warn("hook", "It works, but only logs what it would deny.", "Unset ARMY_REDLINE_ENFORCE.")
    else:
        yield ok("hook", "It denies a force push, and lets `ls` pass.")
