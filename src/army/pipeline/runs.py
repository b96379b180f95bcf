"""How a step passes to an agent and comes back: the same functions for army's own runs and for attached agents.

What needs the agents' or the workspace's modules imports them late, since an idle tick does without.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from army.agents.connect import runtime_name
from army.catalogue import Phrase
from army.core.briefs import Brief
from army.core.checks import CheckResult
from army.core.errors import ArmyError, Interrupted
from army.core.events import Started, StopOutcome, Submitted
from army.core.forge_types import Ref
from army.core.jobs import AgentJob, AgentResult, Role, ShouldStop
from army.core.outputs import Delivery
from army.core.record import Record
from army.core.task import Task
from army.jobs.base import AgentRun, JobLost, OnActivity, Prose, RunResult, checkout_name
from army.jobs.stop import Stop
from army.pipeline import budget, failures, holds, housekeeping, models, placement, run_ends
from army.pipeline.army import Army
from army.pipeline.budget import GateClosed as GateClosed, new_run_id as new_run_id
from army.pipeline.placement import take_ports as take_ports
from army.pipeline.run_ends import Bill, review as review, stop as stop, triage as triage

if TYPE_CHECKING:
    from army.workspace.checkout import Checkout


def claim(
    army: Army, task: Task, role: Role, *, model: str | None = None, handle: str | None = None, node: str | None = None
) -> Started:
    """Start the run that is due. The caller holds the task's lock and, unless `handle` is attached, its job lock."""
    step = army.view(task).step
    if (step.do, step.who) != ("launch", role):
        raise ArmyError("jobs.not_due", ref=task.ref, role=role, why=step.why)
    if handle and role == "auditor":
        refuse_author(handle, task.ref, task.record)
    run = Started(
        project=task.ref.project,
        issue=task.ref.issue,
        by=handle,
        run=budget.new_run_id(role),
        role=role,
        model=model,
        sha=task.head,
        base_sha=task.snapshot.target_head,
        digest=task.digest,
        comments=tuple(comment.id for comment in task.comments),
        handle=handle,
        node=node,
    )
    if not handle:
        return budget.admit(army, run, most_usd=army.limits.task_usd - task.record.spent_usd)
    army.ledger.append(run)
    return run


def refuse_author(handle: str, ref: Ref, record: Record) -> None:
    if handle in record.authors:
        raise ArmyError("jobs.own_work", handle=handle, ref=ref)


# An attached agent works in a checkout of this machine's, which lasts from its claim to its run's end.


def check_out(army: Army, task: Task, run: Started) -> "Checkout":
    """Make the run's checkout. `task` is as it was when the run was claimed."""
    from army.jobs import agent
    from army.pipeline import brief

    housekeeping.remove_checkouts(army, task.ref.project)  # There may be no dispatcher to do it.
    project = army.project(task.ref.project)
    project.mirror.fetch(*filter(None, (run.sha, run.base_sha)))
    return agent.check_out(project.workspace, checkout_name(task.ref, run.run), brief.source(task, run))


def open_checkout(army: Army, run: Started) -> "Checkout":
    assert run.ref
    return army.project(run.ref.project).workspace.open(checkout_name(run.ref, run.run))


def make_brief(army: Army, task: Task, run: Started, checkout: "Checkout") -> Brief:
    """The brief that army's own agent would be given."""
    from army.jobs import agent
    from army.pipeline import brief

    mirror = army.project(task.ref.project).mirror
    return agent.complete(brief.for_run(army, task, run), run.role, checkout, mirror, run.base_sha or "")


def submit(army: Army, run: Started, checkout: "Checkout", output: Delivery) -> Submitted:
    """Deliver the checkout's tree. A refusal changes nothing, so the agent can mend it and submit again."""
    from army.jobs import agent

    return run_ends.submit(army, run, agent.save(checkout, army.project(run.project or "").mirror), output)


def release(army: Army, run: Started, reason: str, outcome: StopOutcome = "stopped") -> None:
    """End an attached agent's run. A worker's work so far is kept for whoever comes next."""
    from army.jobs import agent

    saved = None
    with suppress(ArmyError, OSError):  # Its checkout may be gone or unreadable, and the run must end all the same.
        if run.role == "worker":
            saved = agent.save(open_checkout(army, run), army.project(run.project or "").mirror).saved
    stop(army, run, outcome, reason, saved=saved)


# Jobs without a task.


def run_without_task(
    army: Army,
    purpose: str,
    role: Role,
    prepare: Callable[[AgentJob], AgentJob],
    on_activity: OnActivity = lambda _: None,
    also_stop: ShouldStop = lambda: None,
    model: str | None = None,
    node: str | None = None,
) -> AgentResult:
    """A read-only run that has no task: a chat reply, the briefing or the report. Raises `GateClosed`.

    `prepare` is given a job with the role's text and model in an empty directory, and adds the prompt.
    `model` takes the place of the role's, and `node` of the first machine that is not held.
    """
    from army.agents.prompts import system_prompt

    nodes = [node] if node else placement.any_node(army)
    model = model or models.choose(army, role, nodes=nodes)
    # Always the first that can, since a conversation is kept on the machine that had it.
    node = min(nodes, key=lambda each: bool(holds.on_run(army, None, runtime_name(model), each)))
    executor = placement.without_slot(army, node).executor
    run = Started(run=budget.new_run_id(purpose), role=role, model=model, purpose=purpose, node=node)
    lock = army.job_lock(run.run)
    with ExitStack() as cleanup, lock:
        cleanup.callback(lock.path.unlink, missing_ok=True)
        job = AgentJob(
            role=role,
            model=run.model or "",
            effort=getattr(army.settings.effort, role),
            system=system_prompt(army.home, purpose, language=army.settings.language),
            prompt="",
            cwd=Path(cleanup.enter_context(TemporaryDirectory(prefix="army-"))),
            transcript=army.transcript(run),
            budget_usd=0,
            run=run.run,
        )
        job = prepare(job)
        run = budget.admit(army, run)
        spec = Prose(replace(job, budget_usd=run.budget_usd))
        try:
            result = executor.run(spec, Stop(asked=also_stop), on_activity)
        except Interrupted as stopped:  # On its way to a machine.
            result = AgentResult(ending="stopped", reason=stopped.args[0])
        except Exception as error:
            fault = failures.record(army, error, "run", None, node=node)
            stop(army, run, fault.outcome, run_ends.reason_for(error, fault), run_ends.recorded_bill(army, run))
            raise
        budget.update_holds(army, run, result)
        stop(army, run, result.ending, result.reason, Bill.of(result))
        return result


def run_for_eval(army: Army, spec: AgentRun, transcript: Path, do: Callable[[AgentRun], RunResult]) -> RunResult:
    """Pass a run of an eval's private installation through this one's gate, and pay for it. Raises `GateClosed`."""
    run = Started(run=spec.site.name, role=spec.role, model=spec.model, purpose="eval", transcript=str(transcript))
    lock = army.job_lock(run.run)
    with ExitStack() as cleanup, lock:
        cleanup.callback(lock.path.unlink, missing_ok=True)
        housekeeping.record_lost_runs(army)  # There may be no dispatcher to free what a killed eval had reserved.
        run = budget.admit(army, run, most_usd=spec.budget_usd)
        try:
            result = do(replace(spec, budget_usd=run.budget_usd))
        except Exception as error:
            reason = error.args[0] if isinstance(error, Interrupted) else failures.explain(error).message
            stop(army, run, "lost" if isinstance(error, JobLost) else "held", reason, run_ends.recorded_bill(army, run))
            raise
        agent = result.agent
        if budget.was_cut_short(run, agent, spec.budget_usd):
            agent = replace(agent, ending="stopped", reason=Phrase("jobs.budget_used_up"))
        if agent.cause != "machine":  # A mistyped model of the eval's must not hold the real tasks.
            budget.update_holds(army, run, agent)
        stop(army, run, agent.ending, agent.reason, Bill.of(agent))
        return replace(result, agent=agent)


def try_commit(army: Army, project: str, sha: str) -> CheckResult:
    """Run `setup` and the checks on a commit of the project's base, as a task's check would."""
    from army.pipeline import checking

    return checking.check_base(army, project, sha)
