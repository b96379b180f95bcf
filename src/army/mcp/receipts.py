"""What a tool hands back. Every receipt says what comes next, who does it, what blocks it, and what is unread."""

from dataclasses import asdict
from typing import Any

from army.agents.quoting import Attachments
from army.attached import claims, follow, manifests, messages, team
from army.attached.team import Member
from army.core.events import Started
from army.core.forge_types import Ref
from army.core.offers import offers
from army.core.view import View
from army.mcp import hosts
from army.pipeline import status
from army.pipeline.army import Army
from army.pipeline.runs import make_brief
from army.pipeline.status import observe
from army.switch import pause_reason
from army.text.escape import clip, for_agent
from army.text.secrets import mask
from army.wording import proof
from army.wording.history import narrate
from army.workspace.checkout import Checkout

Receipt = dict[str, Any]

MOST_UNREAD = 5
MOST_HISTORY = 30
_IN_BACKGROUND = (
    "army has started a background process that runs the checks, with or without a dispatcher, and outlives your "
    "session. You need not wait: `get_task` shows the result."
)
_HAND_IN = {
    "pm": "read the brief and the code, then call `triage`",
    "worker": "change the checkout, commit, then call `submit` with `git rev-parse HEAD`",
    "auditor": "read the diff and the checkout, then call `review`",
}


def about(army: Army, view: View, agent: Member | None) -> Receipt:
    """The part of a receipt that is about one task."""
    task = row(view := claims.as_attached(view))
    step = task.pop("next") | {"how": _how(army, view, agent)}
    return {"task": task, "next": step, "blockers": _blockers(view)}


def carried_on(army: Army, handle: str, ref: Ref) -> Receipt:
    """`about`, once army has taken the steps that follow the agent's."""
    view, problem = follow.carry_on(army, ref)
    receipt = about(army, view, team.member(army, handle))
    if follow.is_checking(view):
        receipt["next"]["how"] = _IN_BACKGROUND
    receipt["blockers"] += [problem] if problem else []
    return receipt


def unreachable(found: status.Survey) -> Receipt:
    """Those projects' tasks are as last seen."""
    return {"unreachable_projects": {name: error.message for name, error in found.problems.items()}}


def complete(army: Army, receipt: Receipt, agent: Member | None) -> Receipt:
    """A receipt that is about no task speaks of the caller's own claim, if it has one."""
    if "next" not in receipt and agent and agent.claim and agent.claim.project in army.config.projects:
        receipt = receipt | about(army, status.last_view(army, claims.task_of(agent.claim)), agent)
    idle = {"action": "none", "who": None, "reason": "you hold no task", "how": "`whoami` lists what you can take."}
    paused, unread = pause_reason(), messages.unread(army, agent.handle) if agent else []
    blockers = [f"army is {paused}"] if paused else []
    blockers += [f"a person has frozen {agent.handle}"] if agent and agent.frozen else []
    return receipt | {
        "next": receipt.get("next", idle),
        "blockers": list(dict.fromkeys([*blockers, *receipt.get("blockers", ())])),
        "unread_count": len(unread),
        "unread": [messages.as_json(each) | {"text": clip(each.text, 300)} for each in unread[-MOST_UNREAD:]],
    }


def row(view: View) -> Receipt:
    """`army status`'s object, with what only attached agents need."""
    task, run = view.task, view.task.record.run
    return {
        "id": str(view.ref),
        **view.as_json(),
        "title": "" if task.issue.distrust else for_agent(task.issue.title),
        "plan": str(task.parent.ref) if task.parent else None,
        "claimed_by": run.handle if run else None,
        "reserved": task.reserved,
    }


def details(army: Army, view: View, agent: Member | None) -> Receipt:
    task, verdict = view.task, view.task.review
    # What was accepted or approved, and never a text that someone without write access may have changed.
    text = task.record.spec or (None if task.issue.distrust else task.approvable_text)
    # A planner's next `update_task` replaces the edited text, so it must be able to read that.
    edited = agent and agent.role == "pm" and task.record.spec and not (task.is_pinned or task.issue.distrust)
    return {
        "body": for_agent(text.body) if text else "",
        **(
            {"edited": {"body": for_agent(task.approvable_text.body), "criteria": list(task.approvable_text.criteria)}}
            if edited
            else {}
        ),
        "criteria": [{"number": number, **asdict(each)} for number, each in enumerate(proof.criteria(task), 1)],
        "after": {str(ref): progress for ref, progress in task.dependencies.items()},
        "subtasks": [
            {"id": str(child.part.ref), "title": for_agent(child.part.title), "progress": child.progress}
            for child in task.children
        ],
        "comments": [{"from": each.author, "text": for_agent(each.body)} for each in task.comments],
        "feedback": [{"source": each.source, "text": for_agent(each.text)} for each in task.feedback],
        "verdict": asdict(verdict.output) if verdict else None,
        **_proof(army, view),
        "thread": [messages.as_json(each) for each in messages.thread(army, view.ref)[-MOST_HISTORY:]],
        "history": [clip(line, 300) for line in filter(None, map(narrate, task.record.events))][-MOST_HISTORY:],
    }


def assigned(army: Army, run: Started, checkout: Checkout) -> Receipt:
    """The same brief as army's own agent would be given."""
    view = army.view(observe(army, claims.task_of(run), "recent"))
    brief, project = make_brief(army, view.task, run, checkout), army.project(view.ref.project).config
    copies = Attachments(checkout.scratch / "guides")
    told: Receipt = {
        "title": for_agent(brief.title),
        "body": for_agent(brief.body),
        "criteria": [{"number": number, "text": text} for number, text in enumerate(brief.criteria, 1)],
        "comments": [{"from": each.author, "text": for_agent(each.body)} for each in brief.comments],
        "pm_notes": brief.triage,
        "plan": for_agent(brief.plan),
        "feedback": [{"source": each.source, "text": each.text, "log": each.log} for each in brief.feedback],
        "lessons": list(map(for_agent, brief.lessons)),
        "said_earlier": [{"from": each.by, "text": for_agent(each.text)} for each in brief.instructions],
        "earlier_rounds": [{name: value for name, value in asdict(each).items() if value} for each in brief.history],
        "guides": [
            {
                "path": each.path,
                "for": each.directory or ".",
                "file": str(copies.attach(f"{at}.md", for_agent(each.text))),
            }
            for at, each in enumerate(brief.guides, 1)
        ],
        "latest_subjects": brief.subjects,
        "commit_message": brief.commit_message,
        "last_failure": brief.last_failure,
        "target": brief.target,
        "project_notes": project.notes,
        "workdir": project.workdir != "." and project.workdir,
        "setup_command": project.setup,
        "test_command": project.test,
        "holds_unfinished_work": brief.resumed,
        "merge_in_progress": checkout.merged is not None,
        "conflicts": brief.conflicts,
        "submodules_not_to_change": brief.submodules,
        "worker_summary": brief.summary,
        "earlier_verdict": brief.earlier_verdict and asdict(brief.earlier_verdict),
    }
    if run.role == "auditor":
        diff = checkout.scratch / "change.diff"  # Hosts cut a long result short.
        diff.write_text(mask(brief.diff), encoding="utf-8", errors="replace")
        told |= {"diff_file": str(diff), **_proof(army, view)}
    return {
        "run_id": run.run,
        "role": run.role,
        "sha": checkout.tip,
        "checkout": str(checkout.path),
        "evidence_dir": str(manifests.directory(army, run)),
        "evidence_command": f"{hosts.shell_command()} evidence --run {run.run} --scope TEXT -- COMMAND",
        "lease_until": int(view.task.lease_until),
        "brief": {name: value for name, value in told.items() if value},
    }


def _proof(army: Army, view: View) -> Receipt:
    return {
        "army_ran": [each.text for each in proof.findings(view.task)],
        "self_reported": [each.as_json() for each in manifests.evidence_of(army, view.ref)],
    }


def _how(army: Army, view: View, agent: Member | None) -> str:
    step, run, args = view.step, view.task.record.run, f"{view.ref.args}"
    if step.who is None:
        return "Nothing more is due."
    if step.who == "person":
        verb = next((offer.verb for offer in offers(view) if offer.leads), None)
        return f"Only a person can do this{f', with `army {verb} {args}`' if verb else ''}. Do not wait for it."
    if run and agent and run.handle == agent.handle:
        return f"It is yours, as run {run.run}: {_HAND_IN[run.role]}. `dispatch_task` gives its checkout again."
    if run:
        return f"{run.handle or 'An agent of army'} has it."
    if step.do == "launch":
        takes = "You can take it" if agent and agent.role == step.who else f"An attached {step.who} can take it"
        return f"{takes} with `dispatch_task`. {_own_agents(army, view, args)}"
    if step.do == "wait":
        return "There is nothing to do for it until then."
    return f"Unless army is at it already, it does this on its next tick, or at once on `army run {args}`."


def _own_agents(army: Army, view: View, args: str) -> str:
    if view.task.reserved:
        return "It is reserved, so army will not start its own."
    if status.is_dispatcher_alive(army):
        return "Otherwise army's dispatcher starts its own on its next tick."
    return f"No dispatcher is running, so army starts its own only on `army run {args}`."


def _blockers(view: View) -> list[str]:
    task, step = view.task, view.step
    if step.who is None:
        return []
    found = [f"{ref} is {progress}" for ref, progress in task.dependencies.items() if progress != "done"]
    if task.record.plan_approval:
        found += [f"subtask {child.part.ref} is open" for child in task.children if child.progress == "open"]
    waits = step.who == "person" or (step.do, step.action) == ("wait", "wait")
    return [*found, step.why] if step.who == "person" or (waits and not found) else found
