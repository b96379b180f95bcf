"""The tools that begin, document and end a run. `tools` lists them with the rest."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from army.agents import schemas
from army.attached import claims, manifests
from army.core.outputs import Subtask
from army.mcp import receipts
from army.mcp.arguments import (
    Criteria,
    Handle,
    MaybeTask,
    RunId,
    Summary,
    task_named,
)
from army.mcp.receipts import Receipt, carried_on
from army.pipeline.army import Army


def dispatch_task(army: Army, handle: Handle, task: MaybeTask = None) -> Receipt:
    """Claim the step that is due for your role. Without a task it takes the most urgent. Returns a run_id, your own
    checkout, an evidence directory and the brief. A repeat returns the same run."""
    run, checkout = claims.dispatch(army, handle, task_named(army, task) if task else None)
    return receipts.assigned(army, run, checkout) | carried_on(army, handle, claims.task_of(run))


def stop_worker(
    army: Army,
    handle: Handle,
    run_id: RunId,
    reason: str,
    ask_person: Annotated[bool, Field(description="The reason is a question: the task waits for its answer.")] = False,
) -> Receipt:
    """End your run without handing anything in. What is in a worker's checkout is kept for the next one."""
    return carried_on(army, handle, claims.task_of(claims.stop(army, handle, run_id, reason, ask_person=ask_person)))


def prepare_evidence(
    army: Army,
    handle: Handle,
    run_id: RunId,
    files: Annotated[tuple[str, ...], Field(description="Screenshots or reports in the evidence directory.")] = (),
) -> Receipt:
    """Seal a manifest of your evidence. It holds these files and every command that you ran through `army evidence`,
    failed ones included, and is shown as self-reported."""
    with claims.live(army, handle, run_id) as run:
        sealed = manifests.seal(army, run, files)
    return {"manifest": sealed.manifest, "exhibits": [asdict(each) for each in sealed.exhibits]}


def submit(
    army: Army,
    handle: Handle,
    run_id: RunId,
    sha: Annotated[str, Field(description="The full SHA of the checkout's HEAD.")],
    summary: Annotated[str, Field(description="The pull request's text: what changed, why, and how you checked.")],
    title: Annotated[str | None, Field(description="The subject of the merged commit and of the pull request.")] = None,
    description: Annotated[
        str | None, Field(description="That commit's body. In a later round, `title` counts only together with this.")
    ] = None,
    tried: Annotated[str | None, Field(description="For the next round's worker: what you dropped, and why.")] = None,
) -> Receipt:
    """Hand in your commit (worker only). The tree must be clean. army makes its own commit of those files, pushes it
    and runs the checks. Review and evidence are about the sha that this returns."""
    said = {"summary": summary, "title": title, "description": description, "tried": tried}
    delivery = schemas.parse_delivery({"status": "done", **said})
    run, submitted = claims.submit(army, handle, run_id, sha, delivery)
    return {"sha": submitted.sha} | carried_on(army, handle, claims.task_of(run))


def review(
    army: Army,
    handle: Handle,
    run_id: RunId,
    sha: Annotated[str, Field(description="The full SHA that dispatch_task gave you.")],
    verdict: Literal["LGTM", "CHANGES"],
    summary: Summary,
    criteria_met: Annotated[tuple[int, ...], Field(description="The numbers of those that you confirmed.")] = (),
    criteria_for_person: Annotated[tuple[int, ...], Field(description="Of those only a person can check.")] = (),
    findings: Annotated[tuple[str, ...], Field(description="Each fault to fix, with its file and line.")] = (),
) -> Receipt:
    """Give your verdict on the commit that you claimed (auditor only). LGTM needs every criterion in criteria_met or
    criteria_for_person. It is no approval: only a person approves."""
    met = {"criteria_met": criteria_met, "criteria_for_person": criteria_for_person}
    output = schemas.parse_verdict({"verdict": verdict, "summary": summary, "findings": list(findings), **met})
    run = claims.review(army, handle, run_id, sha, output)
    return {"sha": run.sha, "verdict": verdict} | carried_on(army, handle, claims.task_of(run))


def triage(
    army: Army,
    handle: Handle,
    run_id: RunId,
    decision: Literal["accept", "decline", "ask", "split"],
    summary: Annotated[str, Field(description="Where to look; or the reason, the question, or the plan in brief.")],
    criteria: Criteria = (),
    subtasks: Annotated[tuple[Subtask, ...], Field(description="For split. Their `after` counts them from 1.")] = (),
) -> Receipt:
    """Decide on the issue that you claimed (pm only). accept needs criteria, and split needs subtasks."""
    said = {"decision": decision, "summary": summary, "criteria": criteria, "subtasks": subtasks}
    return carried_on(army, handle, claims.task_of(claims.triage(army, handle, run_id, schemas.parse_triage(said))))
