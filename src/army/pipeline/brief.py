"""What an agent is handed with a run: a checkout, and a brief."""

from dataclasses import replace

from army.core.briefs import Brief
from army.core.events import Part, Reviewed, Started, Stopped
from army.core.task import Task
from army.pipeline.army import Army
from army.workspace.checkout import Checkout


def checkout_name(run: Started) -> str:
    return f"{run.issue}-{run.run}"


def check_out(army: Army, task: Task, run: Started) -> Checkout:
    """`task` is as it was when the run was claimed."""
    project, target_head = army.project(task.ref.project), run.base_sha or ""
    project.mirror.fetch(*filter(None, (run.sha, target_head)))
    if run.role != "worker":
        return project.workspace.create(
            checkout_name(run), run.sha if run.role == "auditor" and run.sha else target_head
        )
    # A red check may lack only a repair that the target has had since.
    behind = not task.delivered or any(each.merge_target or each.source in ("test", "ci") for each in task.feedback)
    return project.workspace.create(
        checkout_name(run),
        run.sha or target_head,
        branch=task.snapshot.branch,
        merge=target_head if run.sha and behind else None,
        resume=task.record.saved,
    )


def make_brief(army: Army, task: Task, run: Started, checkout: Checkout) -> Brief:
    record = task.record
    text = record.spec if record.spec and run.role != "pm" else task.approvable_text
    ends = [event for event in record.events if isinstance(event, Stopped) and event.role == run.role]
    question = ends[-1].reason if ends and ends[-1].outcome == "asked" else ""
    triage = record.triage.output.summary if record.triage else ""
    common = Brief(
        ref=task.ref,
        title=text.title,
        body=text.body,
        comments=task.comments,
        triage=triage + (f"\n\nThe worker then asked: {question}" if question else ""),
        criteria=text.criteria,
        feedback=task.feedback,
        last_failure=record.failures[-1].reason if record.failures and record.failures[-1].role == run.role else "",
        plan=_plan(task),
        target=task.snapshot.target,
    )
    if run.role == "worker":
        return replace(common, resumed=checkout.resumed, conflicts=checkout.conflicts, submodules=checkout.submodules)
    if run.role == "pm":
        return replace(common, feedback=tuple(each for each in task.feedback if each.source == "person"))
    tested, ci = task.check("test"), task.check("ci")
    verdicts = [event.output for event in record.events if isinstance(event, Reviewed)]
    return replace(
        common,
        feedback=tuple(each for each in record.feedback_sent if each.source in ("person", "review")),
        sha=run.sha,
        diff=army.project(task.ref.project).mirror.diff(run.base_sha or "", checkout.tip),
        summary=record.delivery.summary if record.delivery and record.delivery.sha == run.sha else "",
        check=tested.check if tested else None,
        ci=ci.check if ci else None,
        proof=tested.proof if tested else None,
        earlier_verdict=verdicts[-1] if verdicts else None,
    )


def _plan(task: Task) -> str:
    if task.parent:
        whole = task.parent.whole or Part(ref=task.parent.ref, title=task.parent.title)
        lead = f"This is one subtask of the plan {whole.ref}, {whole.title!r}. Other subtasks do the rest."
        context = "\n".join([*(f"- {criterion}" for criterion in whole.criteria), "", whole.body]).strip()
        return f"{lead} For context, this is asked of the whole plan:\n\n{context}" if context else lead
    parts = [f"- {child.part.ref} ({child.progress}): {child.part.title}" for child in task.children]
    kept = " A new split only adds to them." if task.record.plan_approval else ""
    return "\n".join([f"This task is a plan, with these subtasks.{kept}", *parts]) if parts else ""
