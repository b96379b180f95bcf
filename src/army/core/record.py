"""What the ledger says about one cycle of a task: its events, folded."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from json import dumps

from army.catalogue import Phrase
from army.core import events as e
from army.core.briefs import Feedback, FeedbackSource
from army.core.forge_types import Issue, Ref
from army.core.line_comments import for_worker
from army.core.values import value


def digest(*values: object) -> str:
    """As long as a SHA, since both are the subject of an approval."""
    return sha256(dumps(values, default=vars).encode()).hexdigest()[:40]


@value()
class Spec:
    """The pinned text that the worker and the auditor get."""

    digest: str
    title: str
    body: str = ""
    criteria: tuple[str, ...] = ()


@dataclass
class Record:
    events: list[e.Event] = field(default_factory=list)
    opened: e.Opened | None = None
    scope: e.Scoped | None = None
    offered: bool = False
    reserved: e.Reserved | None = None
    cancelling: e.Cancelling | None = None
    merged: e.Merged | None = None
    ended: e.Ended | None = None

    triage: e.Triaged | None = None
    proposal: e.Triaged | None = None
    """The last triage that accepted or split, and did not merely ask or decline."""
    answers: tuple[str, ...] = ()
    """The comments that the triage saw."""
    retriage: bool = False
    spec: Spec | None = None
    plan_criteria: tuple[str, ...] = ()
    """What the PM asked of the whole when it split the issue."""
    plan_approval: e.Approved | None = None
    plan_decision: e.Approved | e.Rejected | None = None
    waived: set[Ref] = field(default_factory=set)

    run: e.Started | None = None
    """The run that has not ended."""
    last_run: e.Started | None = None
    question: e.Stopped | None = None
    saved: str | None = None
    finished: e.Finished | None = None
    """Paid work whose commit is still to be made."""
    unpushed: e.Submitted | None = None
    delivery: e.Submitted | None = None
    pull: e.PullOpened | None = None
    authors: set[str] = field(default_factory=set)
    feedback: list[Feedback] = field(default_factory=list)
    """Not yet answered by a pushed commit."""
    feedback_sent: list[Feedback] = field(default_factory=list)
    """The part of it that the last worker was given."""

    checks: dict[tuple[e.CheckKind, str], e.Checked] = field(default_factory=dict)
    charged_checks: set[tuple[e.CheckKind, str]] = field(default_factory=set)
    """The red checks that have cost a round. Running one again does not cost another."""
    tentative: e.Checked | None = None
    queued: e.JoinedQueue | None = None
    base_taken: e.Branched | e.CaughtUp | None = None
    """When a plan's branch last dealt with the base."""
    reruns: dict[str, e.CiRerun] = field(default_factory=dict)
    reviews: dict[str, e.Reviewed] = field(default_factory=dict)
    approvals: dict[tuple[e.ApprovalKind, str], e.Approved] = field(default_factory=dict)
    update: e.Updating | None = None
    enqueued: e.Enqueued | None = None
    stall: e.Stalled | None = None
    shown: e.Shown = field(default_factory=e.Shown)
    handled_comment_ids: set[str] = field(default_factory=set)

    deliveries: int = 0
    rounds: int = 0
    conflicts: int = 0
    failures: list[e.Stopped] = field(default_factory=list)
    """The consecutive failed attempts at the last run's step."""
    spent_usd: float = 0
    """Since a person last retried."""
    cost_usd: float = 0
    retries: int = 0

    @property
    def is_open(self) -> bool:
        return bool(self.opened or self.scope) and not self.ended

    @property
    def claims_branch(self) -> bool:
        """Whether army made the task's branch in this cycle, was about to, or adopted it with a pull request."""
        return any(isinstance(each, e.Submitted | e.Branching | e.Branched | e.PullOpened) for each in self.events)

    @property
    def base_seen(self) -> str | None:
        """The newest commit of the base that a plan's branch has taken in, or has left for the end."""
        taken = self.base_taken
        return taken.base_sha if isinstance(taken, e.CaughtUp) else taken.sha if taken else None

    def is_about(self, issue: Issue) -> bool:
        """False for another issue with the same number, on another forge or after a restore."""
        return self.shown.issue_created in (0, issue.created_at)

    def apply(self, event: e.Event) -> None:
        self.events.append(event)
        if event.prompted_by:
            self.handled_comment_ids.add(event.prompted_by)
        if isinstance(event, e.Merged | e.Stalled | e.Rejected | e.Lapsed | e.Cancelling):
            self.queued = None  # At once, so that those behind it do not wait for its next pass.
        match event:
            case e.Started():
                self._start(event)
            case e.Finished():
                self.finished, self.saved = event, event.saved
            case e.RunEnd():
                self._end_run(event)
            case e.Checked(tentative=False):
                self._check(event)
            case e.Checked() | e.Compared() | e.JoinedQueue() | e.LeftQueue() | e.Branched() | e.CaughtUp():
                self._merge_queue(event)
            case e.Approved() | e.Rejected() | e.Retried() | e.Heard() | e.Lapsed():
                self._person(event)
            case e.Pushed() | e.Voided() | e.PullOpened() | e.CiRerun() | e.Stalled() | e.Merged() | e.Shown():
                self._commit(event)
            case e.Updating() | e.Updated() | e.Enqueued() | e.Dequeued():
                self._branch_rules(event)
            case _:
                self._cycle(event)

    def _cycle(self, event: e.Event) -> None:
        match event:
            case e.Opened():
                self.opened = event
                self.handled_comment_ids.update(event.old_commands)
            case e.Scoped():
                self.scope, self.plan_criteria = event, ()  # An edit gives all the criteria that remain.
            case e.Offered():
                self.offered = True
            case e.Adopted(part=part):
                self._pin(Spec(digest(part), part.title, part.body, part.criteria or (part.title,)))
            case e.Reserved():
                self.reserved = event
            case e.Cancelling():
                self.cancelling = event
            case e.Ended():
                self.ended = event

    def _start(self, run: e.Started) -> None:
        last = self.last_run
        if not last or (last.role, last.digest, last.sha) != (run.role, run.digest, run.sha):
            self.failures = []
        self.run = self.last_run = run
        self.question = self.stall = None
        if run.role == "worker":
            self.feedback_sent = list(self.feedback)

    def _end_run(self, end: e.RunEnd) -> None:
        run, self.run = self.run, None
        self.spent_usd += end.usage.cost_usd or 0
        self.cost_usd += end.usage.cost_usd or 0
        if run and run.handle and run.role == "worker":
            self.authors.add(run.handle)
        if not isinstance(end, e.Stopped):
            self.failures = []
        match end:
            case e.Triaged(output=output):
                self.triage, self.retriage, self.answers = end, False, run.comments if run else ()
                self.offered = False
                self.proposal = end if output.decision in ("accept", "split") else self.proposal
                if output.decision == "accept":
                    criteria = dict.fromkeys((*(self.scope.criteria if self.scope else ()), *output.criteria))
                    self._pin(Spec(end.digest, end.title, end.body, tuple(criteria)))
                    self.plan_criteria = self.plan_criteria if self.plan_approval else ()
                elif output.decision == "split":
                    self.plan_criteria = output.criteria
                    if not self.plan_approval:  # The plan replaces whatever was begun, or rejected.
                        self.feedback, self.finished, self.unpushed, self.saved = [], None, None, None
                    self.feedback = [each for each in self.feedback if (each.source, each.sha) != ("person", None)]
            case e.Submitted():
                self.finished, self.unpushed, self.saved = None, end, None
            case e.Reviewed(sha=sha, output=output):
                self.reviews[sha] = end
                if output.verdict == "CHANGES":
                    self._send_back(Feedback(source="auditor", text=output.text, sha=sha))
            case e.Stopped():
                self._stop(end)

    def _stop(self, end: e.Stopped) -> None:
        self.saved = end.saved or self.saved
        if end.role == "worker" and end.outcome in ("failed", "refused"):
            self.finished = None
        if end.outcome in ("failed", "lost"):
            self.failures.append(end)
        elif end.outcome == "asked":
            self.question = end
        elif end.outcome == "refused":
            self.failures = []
            self.feedback = [each for each in self.feedback if each.source != "gate"]
            self._send_back(Feedback(source="gate", text=end.reason))

    def _pin(self, spec: Spec) -> None:
        old, self.spec = self.spec, spec
        self.reviews, self.question = {}, None
        self.approvals = {key: each for key, each in self.approvals.items() if each.kind != "merge"}
        self.feedback = [each for each in self.feedback if each.source not in ("auditor", "text")]
        if old and (self.delivery or self.finished or self.unpushed or (self.pull and not self.plan_approval)):
            self._withdraw()
            changed = Phrase("feedback.text_changed")
            self._ask_for(Feedback(source="text", text=changed, summary=changed))

    def _check(self, checked: e.Checked) -> None:
        earlier = self.checks.get((checked.kind, checked.sha))
        self.checks[checked.kind, checked.sha] = checked
        check, self.stall = checked.check, None
        if check.outcome == "unknown" and not (earlier and earlier.check.outcome == "unknown"):
            # Whoever approved was not told this.
            self.approvals.pop(("merge", checked.sha), None)
        if check.outcome != "fail" or check.base_failed:
            return
        summary = _what_failed(checked)
        text = summary if check.conflicts else f"{summary}\n{check.tail}"
        source: FeedbackSource = "ci" if checked.kind == "ci" else "test"
        feedback = Feedback(source=source, text=text, summary=summary, sha=checked.sha, log=check.log)
        # If the target was red and is now green, this branch may lack only the target's repair.
        if checked.kind == "merge" or (earlier and earlier.check.base_failed):
            self.conflicts += 1
            self.feedback.append(replace(feedback, source="conflict", merge_target=True))
        else:
            self.feedback.append(feedback)
            self.rounds += (checked.kind, checked.sha) not in self.charged_checks
            self.charged_checks.add((checked.kind, checked.sha))

    def _merge_queue(self, event: e.Event) -> None:
        match event:
            case e.Checked():
                self.tentative, self.stall = event, None
            case e.Compared():
                tried, self.tentative, self.stall = self.tentative, None, None
                if tried and event.same and not tried.check.base_failed:
                    self._check(replace(tried, base_sha=event.base_sha, tentative=False))
            case e.JoinedQueue():
                self.queued = event
            case e.LeftQueue():
                self.queued = None
            case e.Branched() | e.CaughtUp():
                self.base_taken, self.tentative, self.stall = event, None, None

    def _commit(self, event: e.Event) -> None:
        match event:
            case e.Pushed():
                self.delivery, self.unpushed, self.stall = self.unpushed or self.delivery, None, None
                self.deliveries += 1
                self.feedback = [each for each in self.feedback if each not in self.feedback_sent]
            case e.Voided():
                self._withdraw()
            case e.PullOpened():
                self.pull, self.stall = event, None
            case e.CiRerun():
                self.reruns[event.sha] = event
            case e.Stalled():
                self.stall = event
            case e.Merged():
                self.merged = event
            case e.Shown():
                self.shown = event

    def _branch_rules(self, event: e.Event) -> None:
        self.stall = None
        match event:
            case e.Updating():
                self.update = event
            case e.Updated() if self.update:
                self._carry_over(self.update.of, event)
                self.update = None
            case e.Enqueued():
                self.enqueued = event
            case e.Dequeued():
                self.enqueued = None

    def _carry_over(self, old: str, new: e.Updated) -> None:
        """The merge that army tested is the new head's tree. CI must run again."""
        tested, merged = self.checks.get(("test", old)), self.checks.get(("merge", old))
        if not (tested and merged and merged.base_sha == new.base_sha and merged.check.outcome != "fail"):
            return
        self.checks["test", new.sha] = replace(
            tested, sha=new.sha, base_sha=new.base_sha, check=merged.check, at=new.at
        )
        if (ci := self.checks.get(("ci", old))) and ci.check.outcome == "unknown":
            self.checks["ci", new.sha] = replace(ci, sha=new.sha)  # The approver knew.
        if review := self.reviews.get(old):
            self.reviews[new.sha] = review
        if approval := self.approvals.pop(("merge", old), None):
            self.approvals["merge", new.sha] = replace(approval, sha=new.sha)

    def _person(self, event: e.Event) -> None:
        match event:
            case e.Approved(kind=kind, sha=sha):
                self.approvals[kind, sha] = event
                if kind == "plan":
                    self.plan_approval = self.plan_decision = event
                if event.override:
                    overruled = (("auditor", sha), ("person", sha))
                    self.feedback = [each for each in self.feedback if (each.source, each.sha) not in overruled]
            case e.Rejected(kind="start"):
                why = Phrase("why.refused_by", by=event.by, reason=event.reason)
                self.cancelling = e.Cancelling(by=event.by, reason=why)
            case e.Rejected(kind=kind, sha=sha):
                self.approvals.pop((kind, sha), None)
                self.retriage = self.retriage or kind == "plan"
                self.plan_decision = event if kind == "plan" else self.plan_decision
                self._withdraw()
                about = sha if kind == "merge" else None
                self._ask_for(
                    Feedback(source="person", text=for_worker(event.reason, event.comments), sha=about, by=event.by)
                )
            case e.Lapsed(sha=sha):
                self.approvals.pop(("merge", sha), None)
            case e.Retried():
                self._retry(event)
            case e.Heard(feedback=Feedback() as feedback):
                self._ask_for(feedback)

    def _retry(self, retry: e.Retried) -> None:
        self.retries += 1
        self.spent_usd = self.rounds = self.conflicts = 0
        self.failures = []
        self.question = self.stall = None
        self.enqueued = None
        self.waived.update(retry.waived)
        self.checks = {key: each for key, each in self.checks.items() if not each.check.base_failed}
        self.retriage = self.retriage or retry.redo == "triage"
        if retry.redo == "review":
            self.reviews = {}
            self.approvals = {key: each for key, each in self.approvals.items() if each.kind != "merge"}
        if retry.note:
            self._withdraw()
            self.feedback.append(Feedback(source="person", text=retry.note, by=retry.by))
        else:  # The person may have cured what made a check red, so it runs again before any worker does.
            red = {(each.source, each.sha) for each in self.feedback if each.source in ("test", "ci")}
            self.feedback = [each for each in self.feedback if (each.source, each.sha) not in red]
            self.checks = {key: each for key, each in self.checks.items() if key not in red}

    def _send_back(self, feedback: Feedback) -> None:
        self.rounds += 1
        self.feedback.append(feedback)

    def _ask_for(self, feedback: Feedback) -> None:
        """What a person wants starts the counts afresh."""
        self.rounds = self.conflicts = 0
        self.failures, self.question = [], None
        self.feedback.append(feedback)

    def _withdraw(self) -> None:
        """An unpushed commit becomes the next worker's starting point."""
        self.finished = None
        if self.unpushed:
            self.saved, self.unpushed = self.unpushed.sha, None


def _what_failed(checked: e.Checked) -> Phrase:
    check = checked.check
    if check.conflicts:
        return Phrase("feedback.conflicts", files=", ".join(check.conflicts))
    if checked.kind == "ci":
        return Phrase("feedback.ci")
    if check.tests and check.tests.broken:
        return Phrase("proof.broke", count=len(check.tests.broken), first=check.tests.broken[0])
    ending = "overdue" if check.exit_code is None else "exited"
    where = "_merged" if checked.kind == "merge" else ""
    return Phrase(f"feedback.{ending}{where}", command=check.command, code=check.exit_code)


def cycles(events: Iterable[e.Event]) -> list[Record]:
    """One record for each time the task was opened; the last is the current one."""
    records = [Record()]
    for event in events:
        if records[-1].ended and isinstance(event, e.Opened | e.Scoped):
            records.append(Record())
        records[-1].apply(event)
    return records
