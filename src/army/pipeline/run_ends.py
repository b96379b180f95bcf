"""Recording how a run ended. Each function validates and then appends one line, so a refusal changes nothing."""

from dataclasses import dataclass, replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter

from army.catalogue import Phrase
from army.core import commit_message
from army.core.errors import ArmyError
from army.core.events import Finished, Reviewed, RunEnd, Started, StopOutcome, Stopped, Submitted, Triaged
from army.core.faults import Fault, classify
from army.core.forge_types import Ref
from army.core.jobs import AgentResult, Usage
from army.core.outputs import Delivery, Triage, Verdict
from army.core.record import Record, Spec
from army.core.task import Task
from army.jobs.base import Work
from army.pipeline import failures
from army.pipeline.army import Army
from army.text.escape import clip, for_commit, one_line
from army.wording.proof import left_out_sentence

MOST_SUBTASKS = 20


@dataclass(frozen=True)
class Bill:
    """What a run cost, and what else it has to report whichever way it ends."""

    usage: Usage = Usage()
    estimated: bool = False
    refused_hosts: tuple[str, ...] = ()

    @staticmethod
    def of(result: AgentResult) -> "Bill":
        return Bill(result.usage, result.estimated, result.refused_hosts)


def recorded_bill(army: Army, run: Started) -> Bill:
    """For a run that gave no result: what its transcript shows, if its agent started at all."""
    from army.agents.connect import runtime_for

    if not (transcript := army.transcript(run)).exists():
        return Bill(Usage(cost_usd=0))
    return Bill(runtime_for(army.settings, run.model or "").recorded_usage(transcript), estimated=True)


def reason_for(error: Exception, fault: Fault) -> str:
    """Why a run ended with this error. The next step is a person's only if the run is held."""
    explained = failures.explain(error)
    return explained.text if fault.outcome == "held" else explained.message


def triage(army: Army, run: Started, task: Task, output: Triage, bill: Bill = Bill()) -> None:
    """End the PM's run with its decision. `task` is as it was when the run was claimed."""
    if output.decision == "accept" and not any(criterion.strip() for criterion in output.criteria):
        raise ArmyError("jobs.no_criteria")
    if output.decision == "split":
        _check_split(task, output)
    title, body = task.issue.title, task.issue.body
    triaged = Triaged(run=run.run, role="pm", output=output, digest=task.text_digest, title=title, body=body)
    _end(army, run, triaged, bill)


def commit(army: Army, run: Started, finished: Finished, bill: Bill = Bill()) -> None:
    """Submit a worker's saved tree, or end its run for what is wrong with that tree. Raises any other failure."""
    try:
        work = Work(saved=finished.saved, merged=finished.merged, left_out=finished.left_out)
        submit(army, run, work, finished.output, bill)
    except Exception as error:
        if (fault := classify(error, "commit")).outcome == "held":
            raise
        stop(army, run, fault.outcome, reason_for(error, fault), bill)


def submit(army: Army, run: Started, work: Work, output: Delivery, bill: Bill = Bill()) -> Submitted:
    """Make army's commit from a worker's tree, if the publish gate lets it pass."""
    from army.workspace.publish_gate import Inspection, inspect

    ref, record, spec = _live(army, run)
    project, tip = army.project(ref.project), run.sha or run.base_sha or ""
    if project.mirror.is_lost(work.saved):
        raise ArmyError("jobs.work_gone")
    target_head, tree = run.base_sha or tip, project.mirror.tree(work.saved)
    title, description = commit_message.title_and_description(record, output, spec.title)
    title = commit_message.in_convention(one_line(title, 100), project.mirror.subjects(target_head))
    description = clip(description, 8000)
    sha, found = tip, Inspection()
    if work.merged or tree != project.mirror.tree(tip):
        found = inspect(project.mirror, project.config, tree=tree, tip=tip, target_head=target_head, merged=work.merged)
        if found.refusals:
            raise ArmyError("jobs.gate_refused", refusals="\n".join(found.refusals))
        subject = for_commit(title, on_github=project.forge.traits.has_pull_pages)
        message = f"{subject}\n\nRound {record.deliveries + 1} of army's work on #{ref.issue}.\n"
        parents = [tip, *([work.merged] if work.merged else [])]
        sha = project.mirror.commit(tree, parents, message)
    elif _needs_a_change(record, run):
        raise _all_left_out(work) or ArmyError("jobs.no_change.asked")
    if not (changes := project.mirror.changes(target_head, sha)):
        raise _all_left_out(work) or ArmyError("jobs.no_change.at_all")
    submitted = Submitted(
        run=run.run,
        role="worker",
        sha=sha,
        onto=run.sha,
        title=title,
        description=description,
        summary=clip(output.summary, 8000),
        tried=clip(output.tried or "", 8000),
        files_touched=len(changes),
        workflows=found.workflows,
        left_out=work.left_out,
        unread=found.unread,
    )
    _end(army, run, submitted, bill)
    return submitted


def review(army: Army, run: Started, output: Verdict, bill: Bill = Bill()) -> None:
    """End the auditor's run with its verdict on the commit that it was given, wherever the branch is by now."""
    _, _, spec = _live(army, run)
    missing = set(range(1, len(spec.criteria) + 1)) - {*output.criteria_met, *output.criteria_for_person}
    if output.verdict == "LGTM" and missing:
        raise ArmyError("jobs.criteria_missing", numbers=", ".join(map(str, sorted(missing))))
    _end(army, run, Reviewed(run=run.run, role="auditor", sha=run.sha or "", output=output), bill)


def stop(
    army: Army, run: Started, outcome: StopOutcome, reason: str, bill: Bill = Bill(), *, saved: str | None = None
) -> None:
    """End a run that has nothing to hand on. `saved` is its work so far, for the next worker."""
    _end(army, run, Stopped(run=run.run, role=run.role, outcome=outcome, reason=clip(reason, 8000), saved=saved), bill)


def record_lost(army: Army, run: Started) -> None:
    """End a run whose process has died."""
    bill = replace(recorded_bill(army, run), estimated=True)
    with army.ledger.locked():
        if run.run in {other.run for other in army.ledger.unfinished_runs()}:
            stop(army, run, "lost", Phrase("jobs.lost"), bill)


def _all_left_out(work: Work) -> ArmyError | None:
    """For a tree without a change, where the worker did make one."""
    sentences = [left_out_sentence(each) for each in work.left_out]
    if not sentences:
        return None
    return ArmyError(
        "git.no_change", left_out=reduce(lambda one, other: Phrase("git.both", one=one, other=other), sentences)
    )


def _needs_a_change(record: Record, run: Started) -> bool:
    """New wording or a reviewer's doubt may need none. Nor may a rejection, once the person was asked about it."""
    ends = [event for event in record.events if isinstance(event, RunEnd) and event.run != run.run]
    asked = bool(ends) and isinstance(ends[-1], Stopped) and ends[-1].outcome == "asked"
    lenient = ("text", "review", "person") if asked else ("text", "review")
    return any(each.source not in lenient and each.sha in (None, run.sha) for each in record.feedback_sent)


def _check_split(task: Task, output: Triage) -> None:
    if task.delivered and not task.is_plan:
        raise ArmyError("jobs.bad_split.delivered")
    if not 1 <= len(output.subtasks) <= MOST_SUBTASKS:
        raise ArmyError("jobs.bad_split.size", most=MOST_SUBTASKS)
    order = {number: subtask.after for number, subtask in enumerate(output.subtasks, 1)}
    if unknown := {number for after in order.values() for number in after} - order.keys():
        raise ArmyError("jobs.bad_split.unknown", number=min(unknown))
    if not all(subtask.title.strip() for subtask in output.subtasks):
        raise ArmyError("jobs.bad_split.untitled")
    try:
        TopologicalSorter(order).prepare()
    except CycleError as error:
        raise ArmyError("jobs.bad_split.cycle", chain=" → ".join(map(str, error.args[1]))) from None


def _live(army: Army, run: Started) -> tuple[Ref, Record, Spec]:
    record = army.ledger.record(run.ref) if run.ref else Record()
    if not (run.ref and record.spec and _may_end(army, run)):
        raise ArmyError("jobs.run_finished", run=run.run)
    return run.ref, record, record.spec


def _end(army: Army, run: Started, end: RunEnd, bill: Bill) -> None:
    usage = replace(bill.usage, model=bill.usage.model or run.model)
    end = replace(
        end, by=run.handle, node=run.node, usage=usage, estimated=bill.estimated, refused_hosts=bill.refused_hosts
    )
    with army.ledger.locked():
        if not _may_end(army, run):
            raise ArmyError("jobs.run_finished", run=run.run)
        army.ledger.append(end, run.ref)


def _may_end(army: Army, run: Started) -> bool:
    """It is still going, or its commit is still to be made."""
    if run.run in {other.run for other in army.ledger.unfinished_runs()}:
        return True
    finished = army.ledger.record(run.ref).finished if run.ref else None
    return bool(finished and finished.run == run.run)
