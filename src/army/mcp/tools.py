"""The tools, for MCP and `army agent` alike. A docstring is what the model reads. None of them acts as a person."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from army.agents.schemas import without_blanks
from army.attached import claims, drafts, messages, team
from army.core.steps import State
from army.mcp import receipts
from army.mcp.arguments import After, Criteria, Handle, MaybeHandle, MaybeTask, Summary, TaskId, task_named, tasks_named
from army.mcp.receipts import Receipt, carried_on
from army.mcp.run_tools import dispatch_task, prepare_evidence, review, stop_worker, submit, triage
from army.mcp.toolbox import Tool
from army.pipeline import status
from army.pipeline.army import Army
from army.pipeline.people import Proposal
from army.switch import pause_reason

MOST_MESSAGES = 50


def join(
    army: Army,
    handle: Annotated[str, Field(description="A name of your choice, such as coder-1. It is your id.")],
    role: Annotated[str, Field(description="pm (or planner), worker (or coder), or auditor (or tester).")],
) -> Receipt:
    """Join the team. After a restart, join with the same handle to find your claim and your messages.
    A handle keeps its role."""
    return whoami(army, team.join(army, handle, role).handle)


def whoami(army: Army, handle: Handle) -> Receipt:
    """Your pending work. It lists your claim, the tasks that you can take, and questions that wait for you."""
    agent, found = team.member(army, handle), status.survey(army)
    free = [view for view in found.views if claims.is_for(view, agent.role)]
    return {
        "agent": agent.as_json(),
        "available": [receipts.row(claims.as_attached(view)) for view in free],
        "questions": [messages.as_json(each) for each in messages.open_questions(army, agent.handle)],
        "team": [each.as_json() for each in team.members(army) if each.present and each.handle != agent.handle],
        **(receipts.about(army, free[0], agent) if free and not agent.claim else {}),
        **receipts.unreachable(found),
    }


def leave(army: Army, handle: Handle) -> Receipt:
    """Leave the team. A claim is given up, and its work is kept."""
    given_up = team.leave(army, handle)
    left = {"agent": team.member(army, handle).as_json()}
    return left | (carried_on(army, handle, claims.task_of(given_up)) if given_up else {})


def list_tasks(
    army: Army,
    handle: MaybeHandle = None,
    project: str | None = None,
    state: State | None = None,
    plan: Annotated[str | None, Field(description="Only this plan's subtasks.")] = None,
) -> Receipt:
    """The open tasks, most urgent first. With state done or cancelled, the last ones that ended."""
    name, parent = project and army.config.project(project).name, plan and task_named(army, plan)
    found = status.Survey(status.ended(army, last=50)) if state in ("done", "cancelled") else status.survey(army)
    views = (
        view
        for view in found.views
        if (not name or view.ref.project == name)
        and (not state or view.step.state == state)
        and (not parent or (view.task.parent and view.task.parent.ref == parent))
    )
    return {"tasks": list(map(receipts.row, views)), "projects": [*army.config.projects], **receipts.unreachable(found)}


def get_task(army: Army, task: TaskId, handle: MaybeHandle = None) -> Receipt:
    """One task in full. It has the accepted text, criteria, feedback, what army ran, what agents reported, and the
    thread. For a pm, `edited` is a newer text that is not accepted yet."""
    team.require_task(army, ref := task_named(army, task))
    view, agent = status.best_view(army, ref), team.member(army, handle) if handle else None
    return receipts.about(army, view, agent) | receipts.details(army, view, agent)


def create_task(
    army: Army,
    handle: Handle,
    project: str,
    title: str,
    body: Annotated[str, Field(description="All that a worker needs who has read nothing else.")] = "",
    criteria: Criteria = (),
    parent: Annotated[str | None, Field(description="The plan that this is a subtask of.")] = None,
    after: After = (),
    reserve: Annotated[bool, Field(description="Leave it, and its subtasks, to attached agents.")] = False,
) -> Receipt:
    """Draft a task, a plan or a subtask (pm only). A draft becomes a plan with its first subtask, and nothing runs
    until a person approves. A repeat returns the same draft."""
    project = army.config.project(project).name
    plan, earlier = task_named(army, parent, project) if parent else None, tasks_named(army, after, project)
    proposal = Proposal(title=title, body=body, criteria=without_blanks(criteria), parent=plan, after=earlier)
    return carried_on(army, handle, drafts.create(army, handle, project, proposal, reserve=reserve))


def update_task(
    army: Army,
    handle: Handle,
    task: TaskId,
    title: str | None = None,
    body: str | None = None,
    criteria: Criteria | None = None,
    after: After | None = None,
) -> Receipt:
    """Change a draft, a plan or a subtask (pm only). What you give replaces what was there, and a person must
    approve again whatever they had approved."""
    ref = task_named(army, task)
    earlier = None if after is None else tasks_named(army, after, ref.project)
    drafts.update(
        army, handle, ref, title=title, body=body, criteria=criteria and without_blanks(criteria), after=earlier
    )
    return carried_on(army, handle, ref)


def request_approval(army: Army, handle: Handle, task: TaskId) -> Receipt:
    """Ask a person to approve a finished draft or plan (pm only). army goes on by itself once they have."""
    drafts.offer(army, handle, ref := task_named(army, task))
    return carried_on(army, handle, ref)


def complete_plan(army: Army, handle: Handle, task: TaskId, summary: Summary) -> Receipt:
    """Report that a plan's subtasks have all landed (pm only). Its checks, its audit and a person's approval follow,
    as they would without this call. It refuses while a subtask is open."""
    drafts.complete(army, handle, ref := task_named(army, task), summary)
    return carried_on(army, handle, ref)


def post_message(
    army: Army,
    handle: Handle,
    text: Annotated[str, Field(description="@HANDLE, @role:NAME, @assignee and @human reach those inboxes.")],
    task: MaybeTask = None,
    channel: str | None = None,
    to: Annotated[str | None, Field(description="A handle or `human`, for a direct message.")] = None,
    reply_to: Annotated[int | None, Field(description="A message's id. A reply resolves its question.")] = None,
    question: Annotated[bool, Field(description="It stays open until someone replies.")] = False,
) -> Receipt:
    """Write in a task's thread, in a channel (by default general), or to one recipient. A message moves no task."""
    where: dict[str, Any] = {
        "task": task_named(army, task) if task else None,
        "channel": channel or None,
        "to": to or None,
    }
    posted = messages.post(army, handle, text, person=False, reply_to=reply_to, question=question, **where)
    return {"message": messages.as_json(posted)}


def inbox(
    army: Army,
    handle: Handle,
    channel: Annotated[str | None, Field(description="Read this channel instead.")] = None,
    include_read: bool = False,
) -> Receipt:
    """Your unread messages, which this marks as read, and the questions that wait for you. Only a message with
    `person: true` is a person's."""
    agent = team.member(army, handle)
    if channel or include_read:
        shown = (messages.in_channel(army, channel) if channel else messages.inbox(army, agent.handle))[-MOST_MESSAGES:]
    else:
        shown = messages.unread(army, agent.handle)[:MOST_MESSAGES]
        if not (pause_reason() or agent.frozen):
            messages.mark_read(army, agent.handle, shown)
    questions = messages.open_questions(army, agent.handle)
    return {"messages": list(map(messages.as_json, shown)), "questions": list(map(messages.as_json, questions))}


def doctor(army: Army, handle: MaybeHandle = None) -> Receipt:
    """Try what army depends on, and say how to repair what fails. It calls no model."""
    from army.ops.doctor import examine

    return {"findings": [asdict(each) for each in examine(army, deep=False)]}


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(join),
        Tool(whoami, reads_only=True),
        Tool(leave),
        Tool(list_tasks, reads_only=True),
        Tool(get_task, reads_only=True),
        Tool(create_task, for_worker=False),
        Tool(update_task, for_worker=False),
        Tool(request_approval, for_worker=False),
        Tool(dispatch_task),
        Tool(stop_worker),
        Tool(prepare_evidence),
        Tool(submit),
        Tool(review, for_worker=False),
        Tool(triage, for_worker=False),
        Tool(complete_plan, for_worker=False),
        Tool(post_message),
        Tool(inbox),
        Tool(doctor, reads_only=True),
    )
}
