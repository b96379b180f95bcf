"""Trying what an agent's run needs: its runtime, the login, the sandbox, services and the red-line hook."""

import json
import os
import shlex
import subprocess
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents.base import Runtime
from army.agents.connect import runtime_name
from army.config.schema import Project, Service
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, failed, ok, warn
from army.core.jobs import Role
from army.ops.watchdog import probe_api
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.runs import GateClosed, run_without_task
from army.process import sandbox
from army.process.programs import ask, said
from army.redlines import hook
from army.reports.cost import dollars
from army.workspace.sandbox_policy import surroundings
from army.workspace.workbench import Workbench

_ROLES_TO_TRY: tuple[Role, ...] = ("auditor", "pm", "worker")
"""The auditor's model is usually the cheapest."""


Check = tuple[str, Callable[[], Iterator[Finding]]]


def guarded(name: str, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    """The check's findings, and one more in place of its error."""
    try:
        yield from check()
    except ArmyError as error:
        untried = warn(name, f"It was not tried: {error.message}", error.next)
        yield untried if error.code in ("paused", "no_machine") else failed(name, error)
    except OSError as error:
        yield fail(name, str(error), "Check that path, and that the disk has room.")


def probe(runtime: Runtime) -> Generator[Finding, None, bool]:
    """All that costs nothing. Returns whether it passed."""
    for step in (runtime.probe, lambda: [probe_api([runtime])]):
        for finding in step():
            yield finding
            if finding.status == "fail":
                return False
    return True


def runtime(army: Army, runtime: Runtime, *, deep: bool) -> Iterator[Finding]:
    if not (yield from probe(runtime)):
        return
    yield (
        login(army, runtime)
        if deep
        else warn("login", "No request was made with it.", "Run `army doctor` without --quick.")
    )


def runtime_for_labels(runtime: Runtime) -> Iterator[Finding]:
    """One that only a `model:` label would use. Every other task runs without it, so nothing here fails."""
    for finding in guarded(runtime.name, runtime.probe):
        yield replace(finding, status="warn") if finding.status == "fail" else finding


def login(army: Army, runtime: Runtime, node: str | None = None) -> Finding:
    """A runtime calls any key logged in, so only a run can tell. It passes the gate like every other."""
    for hold in (hold for hold in army.ledger.holds() if hold.project is None and hold.covers(runtime.name, node)):
        if hold.cause in ("login", "api", "machine"):  # Whoever runs this after a repair is retrying.
            people.lift(army, hold, by="army doctor")
    role, model = next(
        (role, model)
        for role in _ROLES_TO_TRY
        for model in army.settings.models_for(role)
        if runtime_name(model) == runtime.name
    )
    try:
        result = run_without_task(
            army, "doctor", role, lambda job: replace(job, prompt="Are you there?"), model=model, node=node
        )
    except GateClosed as closed:
        return warn("login", f"No request was made with it: {closed.message}", closed.next)
    if result.usage.tokens:
        return ok("login", f"{result.usage.model} answered, for {dollars(result.usage.cost_usd)}.")
    if result.cause == "usage_limit":
        return warn("login", f"It works, but the limit is reached: {result.reason}", "army waits for the reset.")
    return fail("login", result.reason, "Fix that, and run `army doctor` again.")


def second_models(army: Army) -> Iterator[Finding]:
    for role, second in army.settings.fallback_models:
        if second and runtime_name(second) == runtime_name(getattr(army.settings.models, role)):
            message = f"The {role}'s `{second}` is never used: a hold on {runtime_name(second)} stops both its models."
            yield warn("fallback_models", message, "Name a model of another runtime (docs/models.md).")


def confinement(army: Army) -> Iterator[Finding]:
    if not army.settings.sandbox:
        risk = "It is off: agents, set-up and tests run with all your rights, and can read your credentials."
        yield warn("sandbox", risk, "Remove `sandbox: false` from projects.yaml.")
        return
    sandbox.probe()
    army.home.run.mkdir(parents=True, exist_ok=True)
    with _empty_workbench(army, Project(path=army.home.root)) as workbench:
        ended = workbench.run(shlex.join(("test", "!", "-e", str(army.home.run))), len, lambda: None)
    if ended.code:
        yield fail(
            "sandbox", f"A command in it can see {army.home.run}.", "Make sure that `bwrap` is the real bubblewrap."
        )
    else:
        yield ok("sandbox", "It starts, and hides army's files.")


def services(army: Army, project: Project) -> Iterator[Finding]:
    for name, service in project.services.items():
        try:
            with _empty_workbench(army, project, {name: service}) as workbench:
                workbench.start_services(lambda: None)
        except ArmyError as error:
            if service.run and (project.setup or "ARMY_CHECKOUT" in service.run):
                cure = "It may need the checkout or `setup`. Without --quick, it is tried with the project's tests."
                yield warn(project.name, error.message, cure)
            else:
                yield failed(project.name, error)
        else:
            yield ok(project.name, f"Its service `{name}` starts, and listens on port {service.port}.")


@contextmanager
def _empty_workbench(army: Army, project: Project, wanted: Mapping[str, Service] = {}) -> Iterator[Workbench]:
    confinement = surroundings(army.home, army.config, project)
    with (
        TemporaryDirectory(prefix="army-", ignore_cleanup_errors=True) as directory,
        Workbench(Path(directory), confinement, army.settings, wanted) as workbench,
    ):
        yield workbench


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
