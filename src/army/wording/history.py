"""One sentence for each event, for histories and live progress."""

from army.catalogue import Phrase
from army.core import events as e, lessons, team
from army.core.checks import CheckResult
from army.core.task import Task


def narrate(event: e.Event) -> str | None:
    """A phrase for `say`. None for bookkeeping that tells a reader nothing."""
    return _run(event) or _commit(event) or _queue(event) or _person(event) or _cycle(event) or _team(event)


def waiting_since(task: Task) -> float:
    """When something worth telling last happened to it. A message moves no task, and does not count."""
    told = (event.at for event in reversed(task.record.events) if narrate(event) and not isinstance(event, team.Posted))
    return next(told, task.issue.created_at)


def _run(event: e.Event) -> str | None:
    match event:
        case e.Started():
            model = Phrase("cluster.model_on", model=event.model, name=event.node) if event.node else event.model
            return Phrase("history.started", role=Phrase(f"term.role.{event.role}"), who=event.handle or model)
        case e.Triaged(output=output):
            return Phrase(f"history.triaged.{output.decision}", summary=output.summary)
        case e.Submitted():
            return Phrase("history.submitted", sha=event.sha[:7], summary=event.summary)
        case e.Reviewed(output=output):
            summary = " ".join([output.summary, *output.findings])
            return Phrase("history.reviewed", verdict=output.verdict, sha=event.sha[:7], summary=summary)
        case e.Stopped():
            role = Phrase(f"term.role.{event.role}")
            return _because(Phrase(f"history.stopped.{event.outcome}", role=role), event.reason)
    return None


def _commit(event: e.Event) -> str | None:
    match event:
        case e.Pushed():
            return Phrase("history.pushed", sha=event.sha[:7])
        case e.Voided(lost=False):
            return Phrase("history.voided", sha=event.sha[:7])
        case e.PullOpened(url=str()):
            return Phrase("history.pull_opened", number=event.pr, url=event.url)
        case e.Checked():
            kind = "tentative" if event.tentative else event.kind
            return Phrase(f"history.checked.{kind}", sha=event.sha[:7], outcome=_outcome(event.check))
        case e.CiRerun(jobs=jobs) if jobs:
            return Phrase("history.ci_rerun", sha=event.sha[:7])
        case e.Stalled():
            return Phrase("history.stalled", step=_step(event.step), reason=event.reason)
        case e.Warned():
            return event.reason
        case e.Updated():
            return Phrase("rules.history.updated", sha=event.sha[:7], base=event.base_sha[:7])
        case e.Enqueued():
            return Phrase("rules.history.enqueued", sha=event.sha[:7])
        case e.Dequeued():
            return Phrase("rules.history.dequeued")
        case e.Merged():
            return Phrase("history.merged", sha=event.sha[:7], merge_sha=event.merge_sha[:7])
    return None


def _step(name: str) -> str:
    """A later release's ledger may name a step that this one does not know."""
    try:
        return Phrase(f"history.step.{name}")
    except LookupError:
        return name.replace("_", " ")


def _queue(event: e.Event) -> str | None:
    match event:
        case e.JoinedQueue():
            return Phrase("history.joined_queue")
        case e.CaughtUp():
            return Phrase("history.caught_up" if event.sha else "history.stays_behind", base=event.base_sha[:7])
    return None


def _outcome(check: CheckResult) -> Phrase:
    if check.conflicts:
        return Phrase("history.conflict", files=", ".join(check.conflicts))
    outcome = Phrase(f"history.outcome.{check.outcome}")
    if check.flaky:
        return Phrase("history.flaky", outcome=outcome)
    return Phrase("history.red_base", outcome=outcome) if check.base_failed else outcome


def _person(event: e.Event) -> str | None:
    match event:
        case e.Approved():
            key = "history.overruled" if event.override else "history.approved"
            kind = Phrase(f"term.approval.{event.kind}")
            return Phrase(key, by=event.by, kind=kind, sha=event.sha[:7], reason=event.override)
        case e.Rejected():
            return Phrase("history.rejected", by=event.by, sha=event.sha[:7], reason=event.reason)
        case e.Lapsed():
            return Phrase("history.lapsed", sha=event.sha[:7])
        case e.Retried():
            return _because(Phrase(f"history.retried.{event.redo or 'all'}", by=event.by), event.note)
        case e.Heard(feedback=feedback) if feedback:
            return Phrase("history.heard", by=feedback.by, text=feedback.text)
        case lessons.Learned():
            return Phrase("lessons.learned", by=event.by, number=event.lesson, text=event.text)
        case lessons.Forgot():
            return Phrase("lessons.forgot", by=event.by, number=event.lesson)
        case e.Reserved():
            return Phrase("history.reserved" if event.attached else "history.unreserved")
    return None


def _cycle(event: e.Event) -> str | None:
    match event:
        case e.Opened():
            return Phrase("history.opened")
        case e.Scoped():
            return Phrase(
                "history.drafted_in_plan" if event.parent else "history.drafted", by=event.by, plan=event.parent
            )
        case e.Offered():
            return Phrase("history.offered", by=event.by)
        case e.Adopted():
            return Phrase("history.adopted")
        case e.Ended():
            return _because(Phrase(f"term.state.{event.state}"), event.reason)
        case e.Held():
            return Phrase("history.held", reason=event.reason)
        case e.Lifted():
            return Phrase("history.lifted", cause=Phrase(f"history.cause.{event.cause}"))
    return None


def _team(event: e.Event) -> str | None:
    match event:
        case team.Joined():
            return Phrase("history.joined", handle=event.handle, role=Phrase(f"term.role.{event.role}"))
        case team.Left():
            return Phrase("history.left", handle=event.handle)
        case team.Frozen():
            return Phrase("history.froze" if event.frozen else "history.unfroze", by=event.by, handle=event.handle)
        case team.Posted():
            where = "" if event.ref else Phrase("history.place", place=event.place)
            key = "history.asks" if event.question else "history.says"
            return Phrase(key, author=event.author, where=where, text=event.text)
        case team.EvidenceLogged(exhibit=log):
            return Phrase(
                "history.evidence_logged", by=event.by, command=log.command, code=log.exit_code, scope=log.scope
            )
        case team.EvidenceSealed():
            return Phrase("history.evidence_sealed", by=event.by, manifest=event.manifest[:7])
    return None


def _because(what: Phrase, why: str) -> Phrase:
    return Phrase("term.because", what=what, why=why) if why else what
