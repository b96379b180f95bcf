"""Facts that the forge has and the ledger lacks. They are recorded before anything is decided."""

from dataclasses import replace
from typing import Literal

from army.catalogue import Phrase
from army.core import events as e
from army.core.briefs import Feedback
from army.core.errors import ArmyError
from army.core.forge_types import AUDITED, TRIAGED, Comment, Issue, Pull, Ref
from army.core.task import COMMAND, Task
from army.pipeline import approval, failures, forge_text, lessons, run_ends, snapshots
from army.pipeline.army import Army


def take_in(army: Army, task: Task) -> bool:
    """Record one such fact, under the task's lock. False if there is none."""
    record, pull = task.record, task.pull
    if record.ended:
        return False
    if record.run and not record.run.handle and not task.busy:
        run_ends.record_lost(army, record.run)
    elif not record.opened and task.labelled and task.issue.progress == "open":
        begin_cycle(army, task)
    elif record.is_open and pull and not (record.pull and record.pull.pr == pull.number):
        army.ledger.append(e.PullOpened(pr=pull.number, url=pull.url), task.ref)
    elif record.queued and not army.view(task).step.place:
        army.ledger.append(e.LeftQueue(), task.ref)
    elif not record.is_open or record.merged or (pull and pull.state != "open"):
        return False
    else:
        return (
            _put_labels_back(army, task)
            or _notice_update(army, task)
            or _void_approval(army, task)
            or _notice_lost_commit(army, task)
            or _obey(army, task)
            or _hear_review(army, task)
            or _notice_removed_label(army, task)
        )
    return True


def refuse_if_anothers(army: Army, ref: Ref) -> None:
    """Two tasks for one issue would share its branch, and undo each other's labels."""
    for other in army.projects_in_same_repo(ref.project):
        if other != ref.project and army.ledger.record(Ref(other, ref.issue)).is_open:
            raise ArmyError("pipeline.other_project", issue=ref.issue, other=other)


def begin_cycle(army: Army, task: Task) -> None:
    ref, record = task.ref, task.record
    refuse_if_anothers(army, ref)
    last = army.ledger.record(ref)
    if last.ended and last.scope and last.scope.parent and army.ledger.record(last.scope.parent).is_open:
        army.ledger.append(last.scope)  # Its branch has its siblings' work, so it must not go into the base by itself.
    # A draft was open before it was labelled, and a command may be waiting on it.
    old = tuple(each.id for _, each in _commands(army, task) if not record.scope or each.at < record.scope.at)
    army.ledger.append(e.Opened(title=task.issue.title, old_commands=old), ref)


def _put_labels_back(army: Army, task: Task) -> bool:
    """So that people see what still holds the task, and a trusted one can remove it."""
    if not (labels := task.issue.taken_off):
        return False
    with failures.caught(army, army.view(task), "extra"):
        army.project(task.ref.project).forge.relabel(task.ref.issue, add=labels)
        for label in labels:
            army.ledger.append(e.Warned(reason=Phrase("github.label_put_back", label=label)), task.ref)
    snapshots.save(army.home, task.ref, replace(task.snapshot, issue=replace(task.issue, taken_off=())))
    return True


def _notice_update(army: Army, task: Task) -> bool:
    if (update := task.record.update) and update.sha == task.head:
        army.ledger.append(e.Updated(sha=update.sha, base_sha=update.base_sha), task.ref)
        return True
    return False


def _void_approval(army: Army, task: Task) -> bool:
    """An approval is of the branch at that commit, and does not come back with the commit."""
    for kind, sha in task.record.approvals:
        if kind == "merge" and sha != task.head:
            army.ledger.append(e.Lapsed(sha=sha), task.ref)
            return True
    return False


def void_if_lost(army: Army, task: Task) -> bool:
    """Give up an unpushed commit that neither the mirror nor the forge has, so that a worker makes it again."""
    submitted = task.record.unpushed
    if not (submitted and army.project(task.ref.project).mirror.is_lost(submitted.sha)):
        return False
    army.ledger.append(e.Warned(reason=Phrase("git.commit_lost", sha=submitted.sha[:7])), task.ref)
    army.ledger.append(e.Voided(sha=submitted.sha, lost=True), task.ref)
    return True


def _notice_lost_commit(army: Army, task: Task) -> bool:
    """Nobody should be asked to approve the push of a commit that cannot be shown."""
    submitted = task.record.unpushed
    return bool(
        submitted and not army.project(task.ref.project).mirror.keeps(submitted.sha) and void_if_lost(army, task)
    )


def _commands(army: Army, task: Task) -> list[tuple[Issue | Pull, Comment]]:
    approvers = {login.casefold().lstrip("@") for login in army.project(task.ref.project).config.approvers}
    places: list[Issue | Pull] = [task.issue, *([task.pull] if task.pull else [])]
    found = [
        (place, comment)
        for place in places
        for comment in place.comments
        if COMMAND.match(comment.body)
        and not (comment.key or comment.edited or comment.id in task.record.handled_comment_ids)
        and (comment.author.casefold() in approvers if approvers else comment.trusted)
    ]
    return sorted(found, key=lambda each: each[1].at)


def _obey(army: Army, task: Task) -> bool:
    if not (commands := _commands(army, task)):
        return False
    place, comment = commands[0]
    words = COMMAND.match(comment.body)
    assert words
    person, rest = approval.Person(comment.author, comment.id), words["rest"].strip()
    try:
        match words["verb"].lower():
            case "approve":
                approval.record_approval(army, task, person, next(iter(rest.split()), "").strip("`.,!。，！"))
            case "reject":
                approval.record_rejection(army, task, person, rest)
            case "retry":
                approval.record_retry(army, task, person, rest)
            case "remember":
                kept = lessons.remember(army, task.ref.project, comment.author, rest, issue=task.ref.issue)
                _reply(army, task, place, comment, f"Kept as lesson {kept.lesson} of this project.")
            case _:
                raise approval.NotRecorded("pipeline.unknown_command")
    except (approval.NotRecorded, lessons.NotRemembered) as error:
        _reply(army, task, place, comment, forge_text.refusal(error))
    return True


def _reply(army: Army, task: Task, place: Issue | Pull, command: Comment, text: str) -> None:
    """Answer a command that leaves no decision in the ledger, and note that it was heard."""
    with failures.caught(army, army.view(task), "extra"):
        army.project(task.ref.project).forge.put_comment(place, f"reply-{command.id}", text)
    army.ledger.append(e.Heard(by=command.author, prompted_by=command.id), task.ref)


def _hear_review(army: Army, task: Task) -> bool:
    for request in task.pull.change_requests if task.pull else ():
        if (key := f"review-{request.id}") not in task.record.handled_comment_ids:
            feedback = Feedback(source="review", text=request.text, sha=task.head, by=request.author)
            army.ledger.append(e.Heard(by=request.author, prompted_by=key, feedback=feedback), task.ref)
            return True
    return False


def _notice_removed_label(army: Army, task: Task) -> bool:
    shown = task.record.shown
    for label in shown.labels:
        place = task.pull if label == AUDITED else task.issue
        if place is None or label in place.labels or task.snapshot.gone:
            continue
        if by := army.project(task.ref.project).forge.removed_by_trusted(place.number, label):
            redo: Literal["triage", "review"] | None = (
                "triage" if label == TRIAGED else "review" if label == AUDITED else None
            )
            army.ledger.append(e.Retried(by=by, redo=redo) if redo else approval.retried(task, by), task.ref)
        army.ledger.append(replace(shown, labels=tuple(each for each in shown.labels if each != label)), task.ref)
        return True
    return False
