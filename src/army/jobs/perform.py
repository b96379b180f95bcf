"""Doing a job, in this process. Every executor ends up here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from army.agents.base import Runtime
from army.agents.connect import runtime_for
from army.config.schema import Config, Project, Settings
from army.core.errors import ArmyError
from army.core.forge_types import Remote
from army.core.jobs import ShouldStop
from army.home import Home
from army.jobs import agent
from army.jobs.base import AgentRun, BaseCheck, CommitCheck, MergeCheck, OnActivity, Prose, Result, Site, Spec, TestRun
from army.workspace import checks
from army.workspace.checkout import Workspace
from army.workspace.measure import measure
from army.workspace.mirror import Mirror

Check = CommitCheck | MergeCheck | BaseCheck | TestRun


@dataclass(frozen=True)
class Machine:
    """Where jobs run: its directories, its own settings and its agent programs."""

    home: Home
    config: Config
    runtime_for: Callable[[Settings, str], Runtime] = runtime_for

    def runtime(self, model: str, site: Site | None = None) -> Runtime:
        return self.runtime_for((self._config_for(site) if site else self.config).settings, model)

    def workspace(self, site: Site) -> Workspace:
        mirror = offline_mirror(self.home, site.project)
        return Workspace(self.home, self._config_for(site), site.project, mirror, site.approved)

    def _config_for(self, site: Site) -> Config:
        settings = self.config.settings.model_copy(update={"limits": site.limits})
        return self.config.model_copy(update={"settings": settings})


def perform(spec: Spec[Result], machine: Machine, should_stop: ShouldStop, on_activity: OnActivity) -> Result:
    result: object
    match spec:
        case Prose(job=job):
            result = machine.runtime(job.model).run(job, should_stop, on_activity)
        case AgentRun(site=site):
            runtime = machine.runtime(spec.model, site)
            result = agent.run(spec, machine.workspace(site), runtime, should_stop, on_activity)
        case CommitCheck() | MergeCheck() | BaseCheck() | TestRun():
            result = _check(spec, machine, should_stop)
        case _:
            raise TypeError(f"{spec!r} is not a job")
    return cast(Result, result)


def _check(spec: Check, machine: Machine, should_stop: ShouldStop) -> object:
    site = spec.site
    workspace, log = machine.workspace(site), machine.home.task_log(*site.ref) / f"{site.name}.log"
    match spec:
        case CommitCheck():
            return checks.check_commit(
                workspace, site.checkout, spec.sha, spec.target_head, log, should_stop, spec.not_before
            )
        case MergeCheck():
            return checks.check_merge(workspace, site.checkout, spec.sha, spec.onto, log, should_stop, spec.not_before)
        case BaseCheck():
            return checks.check_base(workspace, site.checkout, spec.sha, log, should_stop)
        case TestRun():
            return measure(workspace, site.checkout, spec.sha, log, should_stop, with_checks=False)


def offline_mirror(home: Home, project: Project) -> Mirror:
    """A project's mirror, for code that must not ask the forge."""
    return Mirror(home, project, _no_forge)


def _no_forge() -> Remote:
    raise ArmyError("jobs.not_fetched")
