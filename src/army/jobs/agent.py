"""An agent's job: its checkout, set-up, prompt and run, and the tree that a worker leaves."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO

from army.agents import prompts, schemas
from army.agents.base import Runtime
from army.core.briefs import Brief
from army.core.checks import CheckResult
from army.core.errors import ArmyError, Interrupted
from army.core.jobs import AgentJob, Role, ShouldStop
from army.git.run import GitError
from army.jobs.base import AgentRun, OnActivity, RunResult, Source, Work
from army.jobs.worker import run_worker
from army.text.escape import one_line
from army.workspace.checkout import Checkout, Workspace
from army.workspace.mirror import Mirror

ROOM_TO_SAVE_BYTES = 16 * 2**20


def run(
    spec: AgentRun, workspace: Workspace, runtime: Runtime, should_stop: ShouldStop, on_activity: OnActivity
) -> RunResult:
    with check_out(workspace, spec.site.checkout, spec.source) as checkout:
        brief = complete(spec.brief, spec.role, checkout, workspace.mirror, spec.target_head)
        setup = _set_up(spec, workspace, checkout, should_stop) if spec.role == "worker" else None
        is_set_up = bool(setup and setup.outcome in ("pass", "none"))
        if setup and not is_set_up:
            brief = replace(brief, setup_failure=setup.tail)
        job = _job(spec, workspace, checkout, brief)
        if reason := should_stop():
            raise Interrupted(reason)
        with TemporaryFile(dir=workspace.mirror.path) as spare:
            # Should the disk fill meanwhile, this is the room to save what was paid for.
            os.posix_fallocate(spare.fileno(), 0, ROOM_TO_SAVE_BYTES)
            if spec.role == "worker":
                agent = run_worker(job, checkout.workbench, runtime, should_stop, on_activity)
            else:
                agent = runtime.run(job, should_stop, on_activity)
            result = RunResult(agent=agent, is_set_up=is_set_up)
            if spec.role != "worker" or not (agent.usage.tokens or agent.ending == "done"):
                return result
            try:
                return replace(result, work=_save_with(spare, checkout, workspace.mirror))
            except (ArmyError, OSError) as error:
                return replace(result, unsaved=error)


def _save_with(spare: IO[bytes], checkout: Checkout, mirror: Mirror) -> Work:
    """The spare room is given up only after a failure, since the disk may fill during the save itself."""
    for seconds in (0, 1):  # A job that is starting may take the room for a moment.
        with suppress(GitError, OSError):
            return save(checkout, mirror)
        spare.truncate(0)  # Closing frees nothing while another thread's child still has the descriptor.
        time.sleep(seconds)
    return save(checkout, mirror)


def check_out(workspace: Workspace, name: str, source: Source) -> Checkout:
    return workspace.create(
        name, source.tip, branch=source.branch, merge=source.merge, resume=source.resume, target=source.target
    )


def complete(brief: Brief, role: Role, checkout: Checkout, mirror: Mirror, target_head: str) -> Brief:
    """Add to a brief what only its checkout can tell, and the diff, which may be large."""
    if role == "worker":
        return replace(brief, resumed=checkout.resumed, conflicts=checkout.conflicts, submodules=checkout.submodules)
    return replace(brief, diff=mirror.diff(target_head, checkout.tip)) if role == "auditor" else brief


def save(checkout: Checkout, mirror: Mirror) -> Work:
    tree, left_out = checkout.hand_over()
    return Work(saved=mirror.save(tree, checkout.tip), merged=checkout.merged, left_out=left_out)


def _set_up(spec: AgentRun, workspace: Workspace, checkout: Checkout, should_stop: ShouldStop) -> CheckResult:
    """Raises if it fails on the target's own code. Where earlier work may have broken it, the worker can mend it."""
    site = spec.site
    setup = checkout.setup(workspace.home.task_log(*site.ref) / f"{site.name}.setup.log", should_stop)
    if setup.outcome in ("pass", "none") or checkout.tip != spec.target_head or checkout.resumed:
        return setup
    key = "jobs.setup_failed.command" if setup.command else "jobs.setup_failed.files"
    raise ArmyError(key, command=setup.command, target=spec.brief.target, tail=one_line(setup.tail[-300:], 300))


def _job(spec: AgentRun, workspace: Workspace, checkout: Checkout, brief: Brief) -> AgentJob:
    site = spec.site
    for name, image in spec.attachments.items():
        (checkout.scratch / name).write_bytes(image)
    return AgentJob(
        role=spec.role,
        model=spec.model,
        effort=spec.effort,
        system=spec.system,
        prompt=prompts.task_prompt(spec.role, brief, site.project, checkout.scratch),
        cwd=checkout.path,
        transcript=workspace.home.task_log(*site.ref) / f"{site.name}.jsonl",
        budget_usd=spec.budget_usd,
        schema=schemas.schema(spec.role),
        read_dirs=(checkout.scratch,),
        web=spec.role == "worker" and site.project.worker_type == "research",
        protected_branches=spec.protected_branches,
        run=site.name,
        project=site.ref.project,
        issue=site.ref.issue,
    )
