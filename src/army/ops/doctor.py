"""Trying everything that army depends on. One failure never hides the checks after it."""

import os
import platform
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from army.agents.connect import is_api_equivalent, runtimes_allowed, runtimes_in_use
from army.chat import connect as chats
from army.config.variables import app_settings
from army.core.findings import Finding, fail, ok, warn
from army.home import Home
from army.ops import doctor_agents, doctor_cluster, service_env, units
from army.ops.advice import advice
from army.ops.doctor_agents import Check
from army.ops.doctor_repository import examine_repository
from army.ops.trial import is_usable, try_base
from army.pipeline import people, status
from army.pipeline.army import Army
from army.process.programs import ask, said
from army.reports.cost import dollars
from army.switch import pause_reason
from army.text.escape import one_line
from army.timezone import local_time, zone

OLDEST_GIT = (2, 38)
_GO_DEEP = "Run `army doctor` without --quick."
POWER_SUPPLIES = Path("/sys/class/power_supply")


def examine_as_service(*, deep: bool) -> Iterator[Finding]:
    """In the environment that the installed units have; without them, in this shell's."""
    unit, home = units.user_directory() / units.DISPATCH, Home.from_env()
    service = service_env.read(unit) if unit.exists() else None
    if service is None or Path(service.get("ARMY_HOME", Path.home() / "army")) != home.root:
        yield from examine(Army.open(), deep=deep)
        state = "No units are installed" if service is None else "The installed units are another ARMY_HOME's"
        yield warn("systemd", f"{state}, so army works only when you start it.", "Run `army install-systemd`.")
        return
    shell = service_env.capture(Army.open())
    with service_env.entered(service):
        yield ok("environment", "What follows was tried with the services' own variables.")
        # PATH differs between any two shells, and a program that is missing from it shows below.
        if differing := [name for name in shell if name != "PATH" and shell[name] != service.get(name)]:
            message = f"The services lack this shell's {', '.join(differing)}."
            yield warn("environment", message, f"If they should have that, run `{units.command_again()}` again.")
        army = Army.open()
        yield from examine(army, deep=deep)
        yield from doctor_agents.guarded("systemd", partial(units.examine, army.home))


def examine(army: Army, *, deep: bool = True) -> Iterator[Finding]:
    """Only `deep` runs a model and the projects' own commands, and posts in the chat."""
    checks: list[Check] = [
        ("git", _git),
        *_where_jobs_run(army, deep=deep),
        *((name, partial(_project, army, name, deep=deep)) for name in army.config.projects),
        ("fallback_models", partial(doctor_agents.second_models, army)),
        ("chat", partial(_channel, army, deep=deep)),
        ("day", _day),
        ("state", partial(_state, army)),
        ("machine", _machine),
    ]
    if not army.config.projects:
        yield fail("projects", f"{army.home.registry} names none.", "Run `army init` in your repository.")
    for name, check in checks:
        yield from doctor_agents.guarded(name, check)
    yield _worst_case(army)


def _where_jobs_run(army: Army, *, deep: bool) -> list[Check]:
    if cluster := army.cluster():
        machines = (
            (node.name, partial(doctor_cluster.machine, army, cluster, node, deep=deep)) for node in cluster.nodes
        )
        return [("cluster", partial(doctor_cluster.scheduler, army, cluster)), *machines]
    in_use = runtimes_in_use(army.settings)
    others = (each for each in runtimes_allowed(army.settings) if each not in in_use)
    return [
        *((each.name, partial(doctor_agents.runtime, army, each, deep=deep)) for each in in_use),
        *((each.name, partial(doctor_agents.runtime_for_labels, each)) for each in others),
        ("sandbox", partial(doctor_agents.confinement, army)),
        ("hook", doctor_agents.red_lines),
    ]


def _git() -> Iterator[Finding]:
    done = ask("git", "--version")
    version = re.search(r"(\d+)\.(\d+)", done.stdout)
    if version and tuple(map(int, version.groups())) >= OLDEST_GIT:
        yield ok("git", said(done))
    else:
        yield fail("git", said(done), "Install git {}.{} or newer.".format(*OLDEST_GIT))


def _project(army: Army, name: str, *, deep: bool) -> Iterator[Finding]:
    opened = army.project(name)
    project = opened.config
    yield from opened.forge.probe()
    base = opened.base()
    yield from examine_repository(opened)
    if not project.test and not project.is_folder:
        yield warn(
            name, "It has no `test`, so approvers are told that nothing was tested.", "Add one in projects.yaml."
        )
    if not army.settings.cluster:
        yield from doctor_agents.services(army, project)
    if not deep:
        yield warn(name, "Its set-up and tests were not run.", _GO_DEEP)
        return
    check = try_base(army, name)
    if check.outcome in ("pass", "none"):
        ran = " and ".join(f"`{one_line(command, 60)}`" for command in (project.setup, project.test) if command)
        yield ok(name, f"{ran} passed on {base}." if ran else f"Its base, {base}, is there.")
    elif is_usable(check) and check.tests:
        red = f"{check.tests.failed} of its tests fail on {base}, and so prove nothing of a change."
        yield warn(name, red, f"Repair them there. The log is {check.log}")
    else:
        what = f"`{check.command}` fails" if check.outcome == "fail" else "It could not be tried"
        key, text = advice(project, check)
        fix = f"{text} See `{key}` in projects.yaml."
        message = f"{what} on {base}: {one_line(check.tail[-300:], 300)}"
        yield fail(name, message, fix + (f" The log is {check.log}" if check.log else ""))


def _channel(army: Army, *, deep: bool) -> Iterator[Finding]:
    found = list(chats.probe(army.home, send=deep))
    yield from found
    for fault in status.chat_faults(army):
        yield warn("chat", fault, "This goes once a card has got through.")
    if not people.has_channel(army) or {finding.status for finding in found} == {"fail"}:
        on_github = any(army.project(name).forge.traits.is_remote for name in army.config.projects)
        message = "Nothing tells you when it is your turn."
        if on_github and app_settings(army.home):
            message += " GitHub notifies you of the App's pull requests, but not when army edits a task's comment."
        elif on_github:
            message += " GitHub does not notify you of what army does with your own account, nor of an edited comment."
        yield warn("channel", message, "Set up a chat (docs/chat.md), or look at `army status` or `army board`.")


def _day() -> Iterator[Finding]:
    yield ok("day", f"It begins at midnight in {zone() or time.strftime('%Z')}, for the caps and the reports.")


def _state(army: Army) -> Iterator[Finding]:
    if reason := pause_reason():
        yield warn("switch", f"army is {reason}.", "Run `army resume`.")
    for path in (army.home.root, army.home.ledger):
        if path.exists() and not os.access(path, os.W_OK):
            yield fail("files", f"{path} cannot be written.", "Make it yours, or point ARMY_HOME elsewhere.")
    if army.home.root.exists() and (reason := status.low_disk(army)):
        message = f"No run starts: {reason}."
        yield fail("disk", message, f"{army.home.cache} and {army.home.log} can be deleted.")
    for hold in status.holds_in_force(army):
        what = "A machine" if hold.node else hold.project or hold.runtime or "Every project"
        message = f"{what} is held until {local_time(hold.until):%m-%d %H:%M}: {hold.reason}"
        yield warn("hold", message, f"See `{hold.cause}` in docs/troubleshooting.md.")
    if damaged := army.ledger.damaged_lines():
        message = f"These lines of {army.home.ledger} are damaged, and skipped: {one_line(str(damaged)[1:-1], 80)}."
        yield warn("ledger", message, "Nothing is needed. To be rid of this, pause army and remove them.")


def _machine() -> Iterator[Finding]:
    if "microsoft" in platform.release().lower():
        yield warn(
            "wsl",
            "Windows shuts WSL down soon after its last terminal closes, and systemd does not keep it up.",
            "Have Task Scheduler run `wsl.exe --exec sleep infinity` at log-on, and turn sleep off in Windows.",
        )
        return
    has_slept = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic() > 60
    if has_slept or any(POWER_SUPPLIES.glob("BAT*")):
        yield warn(
            "suspend",
            f"This machine {'has slept since it started' if has_slept else 'is a laptop'}. Asleep, army does nothing.",
            "Turn automatic suspend off, or run `sudo systemctl mask sleep.target`.",
        )


def _worst_case(army: Army) -> Finding:
    limits = army.limits
    most = dollars(min(limits.day_usd, limits.day_runs * limits.run_usd))
    unit = " API-equivalent" * is_api_equivalent(army.settings)
    return ok(
        "worst case",
        f"{most}{unit} a day, in at most {limits.day_runs} runs. A run can pass its budget by its last request.",
    )
