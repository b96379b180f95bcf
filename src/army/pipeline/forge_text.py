"""What army writes on a forge. Everything that an agent or an issue said is escaped on its way."""

from collections.abc import Sequence

from army.catalogue import Phrase
from army.core import commit_message
from army.core.errors import ArmyError
from army.core.events import Submitted, Warned
from army.core.offers import Offer, offers
from army.core.task import Task
from army.core.view import View
from army.text.escape import clip, for_commit, for_github, one_line
from army.wording import proof
from army.wording.authors import authors

_NEXT = {"pm": "the PM", "worker": "the worker", "auditor": "the auditor", "army": "army", "person": "a person"}
LONGEST = 60_000
"""GitHub refuses more than 65,536 characters."""


def status_comment(view: View) -> str:
    task, step = view.task, view.step
    if is_subtask_on_course(view):
        return _joined([_course(task), _criteria(task)])
    lead = f"Next is {_NEXT[step.who]}: " if step.who and step.state not in ("done", "cancelled") else ""
    why = Phrase("why.queued") if step.place else step.why  # Its place would edit every comment at every merge.
    reason = why if lead else step.why[:1].upper() + step.why[1:]
    parts = [f"**army: {step.state}.** {lead}{_prose(reason, 4000)}", _how_to_answer(view)]
    if is_being_checked(view):  # One text for both, which spares an edit.
        parts = [f"**army: {step.state}.** army tests the commit, and then the auditor reviews it."]
    parts += [
        f"{proof.MARKS['warn']} {_line(why)}"
        for why in dict.fromkeys(e.reason for e in task.record.events if isinstance(e, Warned))
    ]
    if (triage := task.record.triage) and triage.output.decision in ("accept", "split"):
        parts.append(f"**Triage.** {_prose(triage.output.summary, 4000)}")
    parts += [_criteria(task), _subtasks(task)]
    facts = [
        f"Pull request #{view.pr}" if task.pull and task.pull.url else "",
        f"Round {view.round}" * bool(view.round),
    ]
    parts.append(" · ".join(filter(None, facts)))
    return _joined(parts)


def is_subtask_on_course(view: View) -> bool:
    """Until it needs a person or a second round, one text holds, and each edit would cost a request."""
    task, step = view.task, view.step
    if not task.parent or not task.snapshot.targets_plan:
        return False
    has_news = view.round > 1 or task.reserved or any(isinstance(each, Warned) for each in task.record.events)
    has_news |= task.parent.approved not in (None, task.approvable_text)
    is_moving = step.state in ("draft", "ready", "in-progress", "review") and step.obstacle in (None, "busy")
    return is_moving and step.who != "person" and not has_news


def _course(task: Task) -> str:
    assert task.parent
    after = f", and it waits for {', '.join(map(str, task.dependencies))}" if task.dependencies else ""
    return (
        f"**army: part of plan #{task.parent.ref.issue}.** It starts once a person has approved the plan{after}. "
        "Then the worker writes it, army tests it, the auditor reviews it, and it merges into "
        f"`{task.snapshot.target}`. The label shows how far it is."
    )


def is_being_checked(view: View) -> bool:
    step = view.step
    is_job = step.who == "auditor" or (step.action == "check" and step.do != "await_ci")
    return is_job and step.obstacle in (None, "busy") and not view.task.review and not view.task.reserved


def pull_title(task: Task) -> str:
    delivery, spec = task.record.delivery, task.record.spec
    title = delivery.title if delivery and not task.is_plan else spec.title if spec else task.issue.title
    return _plain(task, one_line(title, 100))


def pull_body(task: Task) -> str:
    delivery, review, tested = task.record.delivery, task.review, task.check("test")
    parts = [
        f"Closes #{task.ref.issue}",
        _prose(delivery.summary, 8000) if delivery else "",
        _subtasks(task),
        _criteria(task),
    ]
    if findings := proof.findings(task):
        lines = (f"- {proof.MARKS[finding.tone]} {_line(finding.text)}" for finding in findings)
        parts.append("\n".join([f"**Proof for {task.head}**", *lines]))
    if tested and tested.check.tail:
        parts.append(
            f"<details><summary>The end of the test log</summary>\n\n{_code(tested.check.tail[-4000:])}\n\n</details>"
        )
    if review:
        lines = (f"- {_line(finding)}" for finding in review.output.findings)
        parts.append(
            "\n".join([f"**Auditor: {review.output.verdict}.** {_prose(review.output.summary, 4000)}", *lines])
        )
    return _joined([*parts, _line(authors(task))])


def answer_to_review(submitted: Submitted) -> str:
    return f"The worker's answer, at {submitted.sha}:\n\n{_prose(submitted.summary, 8000)}"


def refusal(error: ArmyError) -> str:
    return _prose(error.text, 4000)


def merge_message(view: View, subjects: Sequence[str]) -> tuple[str, str]:
    """The subject and the body of the commit that lands. `subjects` are those of the target's latest commits."""
    task = view.task
    approval = task.approval
    number = f" (#{view.pr})" if task.pull and task.pull.url else ""
    by = f"Approved-by: {_plain(task, one_line(approval.by or ''))}\n" if approval else ""
    subject = commit_message.in_convention(pull_title(task), subjects)
    body = f"{_plain(task, clip(commit_message.body(task), 8000))}\n\nFor issue #{task.ref.issue}.".lstrip()
    return subject + number, f"{body}\n\nReviewed-commit: {task.head}\n{by}"


def _how_to_answer(view: View) -> str:
    match offers(view):
        case [Offer(verb="approve", subject=str(subject)), *_]:
            return f"To decide here, comment `/army approve {subject[:12]}` or `/army reject REASON`."
        case [Offer(verb="comment", leads=True), *_]:
            return "Answer in a comment, or edit the issue."
        case [Offer(verb="retry", leads=True), *_]:
            return "When it may go on, comment `/army retry`, with a note if you like."
    return ""


def _criteria(task: Task) -> str:
    lines = [
        f"{number}. [{'x' if each.status == 'met' else ' '}] {_line(each.text)}"
        + (" **(for a person to check)**" if each.status == "for_person" else "")
        for number, each in enumerate(proof.criteria(task), 1)
    ]
    return "\n".join(["**Criteria**", *lines]) if lines else ""


def _subtasks(task: Task) -> str:
    lines = []
    for child in task.children:
        ref = child.part.ref
        name = f"#{ref.issue}" if ref.project == task.ref.project else ref.args
        lines.append(f"- {name} ({child.progress}): {_line(child.part.title)}")
    return "\n".join(["**Subtasks**", *lines]) if lines else ""


def _prose(text: str, width: int) -> str:
    text = for_github(clip(text, width))
    # Quoted, a fence left open or a forged heading ends with the quote, and cannot pass for army's own words.
    return "\n\n" + "\n".join(f"> {line}" for line in text.splitlines()) if "\n" in text.strip() else text.strip()


def _plain(task: Task, text: str) -> str:
    return for_commit(text, on_github=bool(task.issue.url))


def _line(text: str) -> str:
    return for_github(one_line(text, 1000))


def _code(text: str) -> str:
    return "\n".join(f"    {line}" for line in for_github(text).splitlines())


def _joined(parts: list[str]) -> str:
    return clip("\n\n".join(part.strip("\n") for part in parts if part), LONGEST)
