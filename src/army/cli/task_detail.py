"""One task in full: what a person reads before deciding."""

from collections.abc import Iterator

from rich.cells import cell_len

from army.attached import manifests, messages
from army.cli import history
from army.cli.screen import hang, heading, marked, padded, quoted, styled, suggest
from army.cli.tasklist import STATE_STYLES, command_for, moment, next_step
from army.core.checks import FileChange
from army.core.events import Part
from army.core.offers import offers
from army.core.task import Task
from army.core.team import Posted
from army.core.view import View
from army.pipeline.army import Army
from army.reports.cost import dollars
from army.text.amounts import count
from army.text.escape import one_line
from army.wording import proof
from army.wording.authors import authors
from army.wording.commands import command_of

MOST_FILES = 20


def for_approval(army: Army, view: View) -> list[str]:
    """All that the approval that is due would cover."""
    task = view.task
    if view.step.approval in ("start", "plan"):
        return [*_header(view), *_issue(task), *_criteria(task), *_plan(task)]
    return [*_header(view), *_criteria(task), *_work(army, view)]


def in_full(army: Army, view: View) -> list[str]:
    task = view.task
    wanted = [*_issue(task), *_criteria(task), *_plan(task)]
    return [*_header(view), *wanted, *_work(army, view), *_thread(army, view), *_history(army, view), *ways_on(view)]


def ways_on(view: View) -> list[str]:
    """The next step, and the commands for what a person can decide about it."""
    if not view.step.who:
        return []
    decisions = [offer for offer in offers(view) if offer.subject]
    commands = [command_for(view, pinned=True), *(command_of(view, offer, pinned=True) for offer in decisions)]
    if any(offer.kind in ("push", "merge") for offer in decisions):
        commands.insert(0, f"army diff {view.ref.args}")
    return [*heading("Next"), *hang("  ", next_step(view)), *suggest(dict.fromkeys(filter(None, commands)))]


def _header(view: View) -> Iterator[str]:
    task, state = view.task, view.step.state
    yield from hang(f"{styled(str(view.ref), 'faint')} ", one_line(task.issue.title), "strong")
    facts = [
        f"round {view.round}" if view.round else "",
        dollars(task.cost_usd) if task.cost_usd else "",
        f"part of plan {task.parent.ref}" if task.parent else "",
        f"after {', '.join(map(str, task.dependencies))}" if task.dependencies else "",
        "reserved for attached agents" if task.reserved else "",
        "" if view.step.who else view.step.why,
    ]
    yield from hang(f"{styled(state, STATE_STYLES[state])} ", " ".join(f"· {fact}" for fact in facts if fact), "faint")
    if url := (task.pull.url if task.pull else None) or task.issue.url:
        yield styled(one_line(url), "faint")


def _issue(task: Task) -> Iterator[str]:
    if task.issue.body.strip():
        yield ""
        yield from quoted(task.issue.body)


def _criteria(task: Task) -> Iterator[str]:
    listed = proof.criteria(task)
    if task.is_plan and task.record.triage and task.record.triage.output.decision == "split":
        yield from heading("The PM's proposal")
        yield from quoted(task.record.triage.output.summary)
    if listed:
        yield from heading("Criteria", "as the auditor judged them" if task.review else "")
    for each in listed:
        if each.status == "for_person":
            yield from marked("warn", f"For you to judge: {each.text}", indent=2)
        else:
            yield from marked("good" if each.status == "met" else "info", each.text, indent=2)


def _plan(task: Task) -> Iterator[str]:
    if task.children:
        yield from heading("Plan", count(len(task.children), "subtask"))
    for child in task.children:
        state = "" if child.progress == "open" else f"{styled(child.progress, STATE_STYLES[child.progress])} "
        yield from _subtask(child.part, state)


def _subtask(part: Part, state: str) -> Iterator[str]:
    yield from hang(f"  {styled(str(part.ref), 'strong')} {state}", one_line(part.title))
    if part.after:
        yield from hang("    ", f"after {', '.join(map(str, part.after))}", "faint")
    yield from quoted(part.body, indent=4)
    for criterion in part.criteria:
        yield from marked("info", criterion, indent=4)


def _work(army: Army, view: View) -> list[str]:
    return [*_change(army, view), *_proof(view), *_review(view), *_self_reported(army, view)]


def _change(army: Army, view: View) -> Iterator[str]:
    task, record = view.task, view.task.record
    sha = record.unpushed.sha if record.unpushed else task.head if task.delivered else None
    if not sha:
        return
    yield from heading("Change", f"{sha[:7]} into {task.snapshot.target}" + " (not pushed yet)" * bool(record.unpushed))
    if (delivery := record.unpushed or record.delivery) and delivery.sha == sha:
        yield from quoted(f"The worker says: {delivery.summary}", most=12)
    if said := authors(task):
        yield from hang("  ", said, "faint")
    if record.unpushed and record.last_run and record.last_run.base_sha:
        yield from _files(army.project(view.ref.project).mirror.changes(record.last_run.base_sha, sha))
    elif found := task.proof:
        yield from _files(found.files)


def _files(files: tuple[FileChange, ...]) -> Iterator[str]:
    names = [one_line(each.path, 60) for each in files[:MOST_FILES]]
    for name, each in zip(names, files, strict=False):
        lines = f"{styled(f'+{each.added}', 'good')} {styled(f'-{each.removed}', 'bad')}"
        size = styled("binary", "faint") if each.added is None else lines
        yield f"  {styled(padded(name, max(map(cell_len, names))))}  {size}"
    if len(files) > MOST_FILES:
        yield styled(f"  and {count(len(files) - MOST_FILES, 'more file')}", "faint")


def _proof(view: View) -> Iterator[str]:
    task = view.task
    if task.record.unpushed:  # The checks are about the branch's head, which is an older commit.
        yield from heading("Proof")
        yield from marked("warn", "None yet: a commit is tested and reviewed once it is pushed", indent=2)
        yield from marked("warn", view.step.why, indent=2) if view.step.approval == "push" else ()
        return
    if findings := proof.findings(task):
        yield from heading("Proof", "what army itself ran and found")
    for finding in findings:
        yield from marked(finding.tone, finding.text, indent=2)
    if (tested := task.check("test")) and tested.check.outcome == "fail":
        yield from quoted("\n".join(tested.check.tail.splitlines()[-12:]), "faint", indent=4)
    if tested and tested.check.log:
        yield styled(f"  Log: {tested.check.log}", "faint")
    if preview := task.snapshot.ci.preview_url:
        yield styled(f"  Preview: {one_line(preview, 500)}")


def _review(view: View) -> Iterator[str]:
    if view.task.record.unpushed or not (review := view.task.review):
        return
    verdict = review.output
    yield from heading("Review", f"by {review.by or 'the auditor'}")
    yield from marked("good" if verdict.verdict == "LGTM" else "bad", f"{verdict.verdict}: {verdict.summary}", indent=2)
    for finding in verdict.findings:
        yield from marked("info", finding, indent=4)


def _self_reported(army: Army, view: View) -> Iterator[str]:
    """Never with a tick: that mark is for what army saw itself."""
    if reported := manifests.evidence_of(army, view.ref):
        yield from heading(manifests.HEADING)
    for each in reported:
        yield from marked(
            "warn" if each.exhibit.exit_code or each.state != "intact" else "info", each.describe(), indent=2
        )
        yield styled(f"    {one_line(str(each.path), 1000)}", "faint")


def _thread(army: Army, view: View) -> Iterator[str]:
    """People's comments on the issue, and messages about the task."""
    said = [(each.at, each.author, "", each.body) for each in view.task.comments]
    said += [
        (each.at, each.author, f" · {'question' if each.question else 'message'} {each.id}", each.text)
        for each in messages.thread_besides(army, view.ref, view.task.comments)
    ]
    if said:
        yield from heading("Thread")
    for at, author, note, text in sorted(said):
        yield f"  {styled(one_line(author), 'strong')} {styled(moment(at) + note, 'faint')}"
        yield from quoted(text)


def _history(army: Army, view: View) -> Iterator[str]:
    lines = (line for _, line in army.ledger.lines(ref=view.ref) if line.get("event") != Posted.name)
    entries = [history.entry(line, clock="  %b %d %H:%M", most=2) for line in lines]
    if any(entries):
        yield from heading("History")
    for entry in entries:
        yield from entry
