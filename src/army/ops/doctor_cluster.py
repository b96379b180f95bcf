"""Trying a cluster: the scheduler, and on each machine what its jobs need."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from army.agents.connect import runtimes_in_use
from army.catalogue import sentence
from army.config.load import load_config
from army.config.schema import Project, Settings
from army.core.cluster import Cluster, Node
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, failed, ok, warn
from army.home import Home
from army.jobs.connect import open_remote
from army.ops import doctor_agents
from army.pipeline import status
from army.pipeline.army import Army
from army.text.amounts import count

_INVITE = "Run `army cluster invite` here, and `army cluster join` on a machine."


def scheduler(army: Army, cluster: Cluster) -> Iterator[Finding]:
    if cluster.problem:
        yield failed("cluster", ArmyError("cluster.not_serving", problem=cluster.problem))
        return
    slots = sum(node.slots for node in cluster.nodes)
    if not slots:
        yield fail("cluster", f"No machine has joined {cluster.address}.", _INVITE)
        return
    yield ok("cluster", f"{count(len(cluster.nodes), 'machine')} with {count(slots, 'slot')}, at {cluster.address}.")
    for node in cluster.lost:
        yield warn("cluster", f"The machine {node.name} was lost.", "Start `army cluster join` there again.")
    for project in (each for each in army.config.projects.values() if not cluster.fitting(each.runs_on)):
        why = cluster.why_none_fits(project.runs_on)
        yield fail(project.name, f"Every task {why}.", "Join one with --tag, or change `runs_on` in projects.yaml.")
    if army.settings.most_agents < slots:
        message = f"`concurrency` lets only {army.settings.concurrency} of the {slots} slots run an agent."
        yield warn("cluster", message, "Remove it from projects.yaml to use them all.")
    if (affordable := -(-army.limits.day_usd // army.limits.run_usd)) < min(slots, army.settings.most_agents):
        message = f"Each run reserves `run_usd` of `day_usd`, so only {affordable:g} agents can run at once."
        yield warn("cluster", message, "Lower `run_usd`, or raise `day_usd`.")


def machine(army: Army, cluster: Cluster, node: Node, *, deep: bool) -> Iterator[Finding]:
    """Each finding has the machine's name."""
    jobs = next(each.jobs for each in status.machines(army, cluster) if each.node == node)
    tags = f", tagged {', '.join(node.tags)}" if node.tags else ""
    yield ok(node.name, f"{count(node.slots, 'slot')}{tags}. It runs {', '.join(jobs) or 'nothing'} now.")
    remote = open_remote(army.home, army.config, cluster, node)
    remote.check_ready()
    projects = [project for project in army.config.projects.values() if node.has(project.runs_on)]
    found: list[Finding] = remote.call(_examine_here, army.settings, projects)
    if deep and all(each.status != "fail" for each in found):
        found += [doctor_agents.login(army, runtime, node.name) for runtime in runtimes_in_use(army.settings)]
    for each in found:
        yield replace(each, name=node.name, message=f"{each.name}: {sentence('en', each.message)}")


def _examine_here(home: Home, dispatchers: Settings, projects: list[Project]) -> list[Finding]:
    """On a joined machine, with its own settings and the dispatcher's models."""
    army = Army(home, load_config(home.registry))
    models = {"models": dispatchers.models, "fallback_models": dispatchers.fallback_models}
    runtimes = runtimes_in_use(army.settings.model_copy(update=models))
    checks: list[doctor_agents.Check] = [
        *((each.name, partial(doctor_agents.probe, each)) for each in runtimes),
        ("sandbox", partial(doctor_agents.confinement, army)),
        ("hook", doctor_agents.red_lines),
        *((each.name, partial(doctor_agents.services, army, each)) for each in projects),
    ]
    return [finding for name, check in checks for finding in doctor_agents.guarded(name, check)]
