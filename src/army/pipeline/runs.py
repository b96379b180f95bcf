"""How a step passes to an agent and comes back: the same functions for army's own runs and for attached agents.

Each validates, then appends one line, which is the commit point. A refusal changes nothing.
"""

from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from army.core.errors import ArmyError
from army.core.events import Reviewed, RunEnd, Started, StopOutcome, Stopped, Submitted, Triaged
from army.core.forge_types import Ref
from army.core.jobs import Role, Usage
from army.core.outputs import Delivery, Triage, Verdict
from army.core.record import Record, Spec
from army.core.task import Task
from army.pipeline import budget
from army.pipeline.army import Army
from army.pipeline.budget import GateClosed as GateClosed
from army.text.escape import clip, for_github, one_line

if TYPE_CHECKING:
    from army.workspace.checkout import Checkout

MOST_SUBTASKS = 20


@dataclass(frozen=True)
class Bill:
    """What a run cost, and what else it has to report whichever way it ends."""

    usage: Usage = Usage()
    estimated: bool = False
    refused_hosts: tuple[str, ...] = ()


def claim(army: Army, task: Task, role: Role, *, model: str | None = None, handle: str | None = None) -> Started:
    """Start the run that is due. The caller holds the task's lock and, unless `handle` is attached, its job lock."""
    step = army.view(task).step
    if (step.do, step.who) != ("launch", role):
        raise ArmyError("not_due", f"{task.ref} has nothing for the {role}: {step.why}.", "Take another task.")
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
    )
    if not handle:
        return budget.admit(army, run, most_usd=army.limits.task_usd - task.record.spent_usd)
    army.ledger.append(run)
    return run


def refuse_author(handle: str, ref: Ref, record: Record) -> None:
    if handle in record.authors:
        raise ArmyError("own_work", f"{handle} wrote part of {ref}, so cannot review it.", "Leave it to an auditor.")


def triage(army: Army, run: Started, task: Task, output: Triage, bill: Bill = Bill()) -> None:
    """`task` is as it was when the run was claimed."""
    if output.decision == "accept" and not any(criterion.strip() for criterion in output.criteria):
        raise ArmyError("no_criteria", "it accepted without any criteria", "Give criteria that can be checked.")
    if output.decision == "split":
        _check_split(task, output)
    title, body = task.issue.title, task.issue.body
    triaged = Triaged(run=run.run, role="pm", output=output, digest=task.text_digest, title=title, body=body)
    _end(army, run, triaged, bill)


def submit(army: Army, run: Started, checkout: "Checkout", output: Delivery, bill: Bill = Bill()) -> Submitted:
    """Make army's commit from the checkout's tree, if the publish gate lets it pass."""
    from army.workspace.publish_gate import inspect

    ref, record, spec = _live(army, run)
    project, target_head, tree = army.project(ref.project), run.base_sha or checkout.tip, checkout.take()
    title = one_line(output.title or spec.title, 100)
    sha, workflows = checkout.tip, tuple[str, ...]()
    if checkout.merged or tree != project.mirror.tree(checkout.tip):
        found = inspect(
            project.mirror, project.config, tree=tree, tip=checkout.tip, target_head=target_head, merged=checkout.merged
        )
        if found.refusals:
            raise ArmyError("gate_refused", "\n".join(found.refusals), "Take that out of the tree, and submit again.")
        message = (
            f"{for_github(one_line(spec.title, 72))}\n\nRound {record.deliveries + 1} of army's work on #{ref.issue}.\n"
        )
        parents = [checkout.tip, *([checkout.merged] if checkout.merged else [])]
        sha, workflows = project.mirror.commit(tree, parents, message), found.workflows
    elif _needs_a_change(record, run):
        raise ArmyError("no_change", "it changed nothing", "Make the change that the feedback asks for.")
    if not (changes := project.mirror.changes(target_head, sha)):
        raise ArmyError("no_change", "it changed nothing", "Make the change, or say why it cannot be made.")
    submitted = Submitted(
        run=run.run,
        role="worker",
        sha=sha,
        onto=run.sha,
        title=title,
        summary=clip(output.summary, 8000),
        files_touched=len(changes),
        workflows=workflows,
    )
    _end(army, run, submitted, bill)
    return submitted


def review(army: Army, run: Started, output: Verdict, bill: Bill = Bill()) -> None:
    """The verdict is on the commit that the run was given, wherever the branch is by now."""
    _, _, spec = _live(army, run)
    missing = set(range(1, len(spec.criteria) + 1)) - {*output.criteria_met, *output.criteria_for_person}
    if output.verdict == "LGTM" and missing:
        message = f"its LGTM says nothing of criterion {', '.join(map(str, sorted(missing)))}"
        raise ArmyError(
            "criteria_missing", message, "List each criterion as met or as for a person, or ask for CHANGES."
        )
    _end(army, run, Reviewed(run=run.run, role="auditor", sha=run.sha or "", output=output), bill)


def stop(
    army: Army, run: Started, outcome: StopOutcome, reason: str, bill: Bill = Bill(), checkout: "Checkout | None" = None
) -> None:
    """End a run that has nothing to hand on. What is in `checkout` is kept for the next worker."""
    saved = _save(army, run, checkout) if checkout and run.role == "worker" else None
    _end(army, run, Stopped(run=run.run, role=run.role, outcome=outcome, reason=clip(reason, 8000), saved=saved), bill)


def record_lost(army: Army, run: Started) -> None:
    """For a run whose runner has died. Nobody knows what it spent."""
    bill = Bill(Usage(model=run.model, cost_usd=army.limits.run_usd), estimated=True)
    with army.ledger.locked():
        if run in army.ledger.unfinished_runs():
            stop(army, run, "lost", "the process that ran it died", bill)


def _needs_a_change(record: Record, run: Started) -> bool:
    """New wording or a reviewer's doubt may need none. Nor may a rejection, once the person was asked about it."""
    ends = [event for event in record.events if isinstance(event, RunEnd)]
    asked = bool(ends) and isinstance(ends[-1], Stopped) and ends[-1].outcome == "asked"
    lenient = ("text", "review", "person") if asked else ("text", "review")
    return any(each.source not in lenient and each.sha in (None, run.sha) for each in record.feedback_sent)


def _save(army: Army, run: Started, checkout: "Checkout") -> str | None:
    try:
        return army.project(run.project or "").mirror.save(checkout.take(), checkout.tip)
    except (ArmyError, OSError):
        return None  # The tree or the disk is what failed. The run's end must be recorded all the same.


def _check_split(task: Task, output: Triage) -> None:
    def refuse(why: str) -> ArmyError:
        return ArmyError("bad_split", f"its split cannot be used: {why}", "Correct the subtasks, or accept the issue.")

    if task.delivered and not task.is_plan:
        raise refuse("the task already has a pull request")
    if not 1 <= len(output.subtasks) <= MOST_SUBTASKS:
        raise refuse(f"it needs 1 to {MOST_SUBTASKS} subtasks")
    order = {number: subtask.after for number, subtask in enumerate(output.subtasks, 1)}
    if unknown := {number for after in order.values() for number in after} - order.keys():
        raise refuse(f"there is no subtask {min(unknown)}")
    if not all(subtask.title.strip() for subtask in output.subtasks):
        raise refuse("a subtask has no title")
    try:
        TopologicalSorter(order).prepare()
    except CycleError as error:
        raise refuse(f"subtasks {' → '.join(map(str, error.args[1]))} form a cycle") from None


def _live(army: Army, run: Started) -> tuple[Ref, Record, Spec]:
    record = army.ledger.record(run.ref) if run.ref else Record()
    if not (run.ref and record.run and record.run.run == run.run and record.spec):
        raise _finished(run)
    return run.ref, record, record.spec


def _end(army: Army, run: Started, end: RunEnd, bill: Bill) -> None:
    usage = replace(bill.usage, model=bill.usage.model or run.model)
    end = replace(end, by=run.handle, usage=usage, estimated=bill.estimated, refused_hosts=bill.refused_hosts)
    with army.ledger.locked():
        if run.run not in {other.run for other in army.ledger.unfinished_runs()}:
            raise _finished(run)
        army.ledger.append(end, run.ref)


def _finished(run: Started) -> ArmyError:
    return ArmyError(
        "run_finished", f"Run {run.run} has ended; nothing was recorded.", "Claim the task again if it is due."
    )
