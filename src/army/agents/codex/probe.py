"""Trying codex for `army doctor`, without a request: its version, who would pay, the prices, and its sandbox."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents import schemas
from army.agents.codex import account, launch, tools, usage
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, failed, ok, warn
from army.core.jobs import AgentJob
from army.process import sandbox
from army.process.programs import ask, said
from army.text.secrets import mask

TESTED_CODEX = "0.177.3"
_INSTALL = f"Run `npm install -g @openai/codex@{TESTED_CODEX}`, or name that version as `settings.codex`."


def examine(settings: Settings) -> Iterator[Finding]:
    launch.find_codex(settings)
    steps = {
        "codex": _version,
        "billing": _billing,
        "prices": _prices,
        "codex sandbox": _sandbox,
        "codex flags": _start,
    }
    for name, step in steps.items():
        try:
            finding = step(settings)
        except ArmyError as error:
            finding = failed(name, error)
        yield finding
        if finding.status == "fail":
            return


def _version(settings: Settings) -> Finding:
    program = launch.find_codex(settings)
    with TemporaryDirectory(prefix="army-") as home:
        done = ask(program, "--version", env=launch.codex_environment() | {account.HOME: home})
    if done.returncode or not (found := re.search(r"\d+\.\d+\.\d+", done.stdout)):
        return fail("codex", f"`{program} --version` gave no version: {said(done)}", _INSTALL)
    if found[0] != TESTED_CODEX:  # A newer one too: what army relies on is marked experimental.
        return warn("codex", f"{found[0]} is not {TESTED_CODEX}, which army is tested with.", _INSTALL)
    return ok("codex", f"{found[0]}, at {program}")


def _billing(settings: Settings) -> Finding:
    payer = account.choose(settings)
    if payer.is_subscription:
        return ok("billing", f"The ChatGPT plan of the login in {payer.login} pays for Codex.")
    key = f"the key in {payer.login}" if payer.login else account.KEY
    return ok("billing", f"The API account behind {key} pays for each token of Codex's, at {mask(payer.url)}.")


def _prices(settings: Settings) -> Finding:
    prices = usage.prices_in_use(settings) or settings.prices
    each = (f"{model}: ${price.input:g} in and ${price.output:g} out" for model, price in prices.items())
    return ok("prices", f"{'; '.join(each)}, a million tokens.")


def _sandbox(settings: Settings) -> Finding:
    readers = (*settings.models_for("pm"), *settings.models_for("auditor"))
    if not any(model.startswith(usage.PREFIX) for model in readers):
        return ok("codex sandbox", "Only a worker runs on Codex, and it has the workbench.")
    try:
        sandbox.probe()
    except ArmyError as error:
        why = "Codex reads files with a shell, so its PM and auditor need a sandbox even with `sandbox: false`."
        return fail("codex sandbox", f"{why} {error.message}", error.next)
    return ok("codex sandbox", "Its PM and auditor get a sandbox in which they can only read.")


def _start(settings: Settings) -> Finding:
    """A reviewer's own command line, with no prompt. codex reads its configuration, and then stops for want of one."""
    with TemporaryDirectory(prefix="army-") as name:
        scratch = Path(name)
        job = AgentJob(
            role="auditor",
            model=usage.PREFIX + "gpt-5.5",
            system="",
            prompt="",
            cwd=scratch,
            transcript=scratch / "transcript",
            budget_usd=0,
            schema=schemas.schema("auditor"),
        )
        with tools.reading_shell(job, settings, scratch) as shell:
            command = launch.prepare(job, shell, settings, home=scratch / "codex", private=scratch)
            done = ask(*command.argv, env=command.env, cwd=scratch)
    if "No prompt provided" in done.stderr:
        return ok("codex flags", "It takes every flag and setting that an agent is started with.")
    return fail("codex flags", f"It does not start as an agent: {said(done)}", _INSTALL)
