"""A task: everything that `decide` may know."""

import re
from dataclasses import field, replace
from itertools import product

from army.core.briefs import Feedback
from army.core.checks import Proof
from army.core.events import Approved, Checked, CheckKind, Held, Part, Reserved, Reviewed, Submitted
from army.core.forge_types import ELIGIBLE, HOLD, Comment, Issue, Progress, Pull, Ref, Snapshot
from army.core.jobs import LeftOut, Role
from army.core.merge_queue import Queue
from army.core.record import Record, digest
from army.core.steps import Who
from army.core.values import value

COMMAND = re.compile(r"\s*/army(?:\s+|$)(?P<verb>\S*)\s*(?P<rest>.*)", re.DOTALL | re.IGNORECASE)


def label_value(labels: tuple[str, ...], prefix: str) -> str | None:
    return next((label.removeprefix(prefix).strip() for label in labels if label.startswith(prefix)), None)


@value(kw_only=True)
class Child:
    """A plan's subtask."""

    part: Part
    progress: Progress = "open"
    cost_usd: float = 0
    has_started: bool = False
    submissions: tuple[Submitted, ...] = ()


@value(kw_only=True)
class Parent:
    """The plan that a subtask belongs to."""

    ref: Ref
    title: str = ""
    whole: Part | None = None
    """The plan's own text in its latest approval."""
    approved: Part | None = None
    """This subtask's text in the plan's latest approval."""
    dropped: bool = False
    """The plan has ended, or a new proposal has replaced this subtask."""
    labels: tuple[str, ...] = ()
    reserved: Reserved | None = None
    has_branch: bool = True
    """It has made its branch in this cycle."""
    is_behind: bool = False
    """Its branch has yet to take in what the base gained while this subtask waited."""

    @property
    def held(self) -> bool:
        return HOLD in self.labels


@value(kw_only=True)
class Task:
    ref: Ref
    snapshot: Snapshot
    record: Record = field(default_factory=Record)
    parent: Parent | None = None
    children: tuple[Child, ...] = ()
    dependencies: dict[Ref, Progress] = field(default_factory=dict)
    unattended: tuple[Ref, ...] = ()
    """The open dependencies that army is not working on."""
    unknown: tuple[Ref, ...] = ()
    """What its text says it depends on, in repositories that are no project."""
    queue: Queue = Queue()
    cycle: tuple[Ref, ...] = ()
    """A chain of dependencies that leads back to this task."""
    inherits_branch: bool = False
    """An earlier cycle of this very issue made its branch."""
    busy: bool = False
    """A live process is running an agent or a check for it."""
    lease_until: float = 0
    """When an attached agent's claim runs out."""
    recipe: str = ""
    """A digest of the project's settings that checks run with."""
    shows_pull: bool = True
    """A folder project has no pull request for people to see."""
    bypass_rules: bool | None = None
    paused: str | None = None
    holds: tuple[Held, ...] = ()
    runtimes: dict[Role, tuple[str, ...]] = field(default_factory=dict)
    """Those that may take each role's next run, the first choice first. Known only while a runtime has a hold."""
    nodes: tuple[str | None, ...] = (None,)
    """The machines that fit its project. None is the dispatcher's own."""
    unplaced: str | None = None
    """Why there are none."""

    @property
    def issue(self) -> Issue:
        return self.snapshot.issue

    @property
    def head(self) -> str | None:
        return self.snapshot.head

    @property
    def pull(self) -> Pull | None:
        """This cycle's pull request."""
        pull, opened = self.snapshot.pull, self.record.pull
        return pull if pull and (pull.state == "open" or (opened and opened.pr == pull.number)) else None

    @property
    def labelled(self) -> bool:
        return ELIGIBLE in self.issue.labels

    @property
    def held(self) -> bool:
        return HOLD in self.issue.labels or bool(self.parent and self.parent.held)

    @property
    def held_by_plan_only(self) -> bool:
        return self.held and HOLD not in self.issue.labels

    @property
    def is_distrusted(self) -> bool:
        """It waits for a trusted person to label it. A hold comes before that."""
        return bool(self.labelled and self.issue.distrust and not self.held)

    @property
    def priority(self) -> int:
        """0 is the most urgent. Without a label a task ranks as its plan does, or else as P2."""
        places = (self.issue.labels, self.parent.labels if self.parent else ())
        return next((rank for labels in places for rank in range(4) if f"p{rank}" in labels), 2)

    @property
    def cost_usd(self) -> float:
        return self.record.cost_usd + sum(child.cost_usd for child in self.children)

    @property
    def is_plan(self) -> bool:
        triage = self.record.triage
        return bool(self.children or (triage and triage.output.decision == "split"))

    @property
    def reserved(self) -> bool:
        reserved = self.record.reserved or (self.parent.reserved if self.parent else None)
        return bool(reserved and reserved.attached)

    @property
    def owns_branch(self) -> bool:
        """The ledger, or a pull request on the forge, ties the branch to this issue."""
        return bool(self.inherits_branch or self.snapshot.pull or self.record.claims_branch)

    @property
    def delivered(self) -> bool:
        """The branch holds this cycle's work, rather than nothing or what an earlier cycle left."""
        return self.head is not None and bool(self.record.delivery or self.pull or self.is_plan)

    @property
    def comments(self) -> tuple[Comment, ...]:
        """What trusted people wrote for the agents, on the issue or its pull request."""
        said = sorted((*self.issue.comments, *(self.pull.comments if self.pull else ())), key=lambda each: each.at)
        return tuple(each for each in said if each.trusted and not each.key and not COMMAND.match(each.body))

    @property
    def feedback(self) -> tuple[Feedback, ...]:
        """A verdict lapses with its commit. What a person asked for stands until a worker has answered it."""
        return tuple(each for each in self.record.feedback if each.by or each.sha in (None, self.head))

    @property
    def authored_text(self) -> Part:
        """As its author gave it."""
        scope = self.record.scope
        criteria, after = (scope.criteria, scope.after) if scope else ((), ())
        return Part(ref=self.ref, title=self.issue.title, body=self.issue.body, criteria=criteria, after=after)

    @property
    def approvable_text(self) -> Part:
        criteria = dict.fromkeys((*self.authored_text.criteria, *self.record.plan_criteria))
        return replace(self.authored_text, criteria=tuple(criteria))

    @property
    def scope(self) -> tuple[Part, ...]:
        """What approving this plan would lock."""
        return (self.approvable_text, *(child.part for child in self.children))

    @property
    def digest(self) -> str:
        """Of the text that must have been triaged.

        A comment is part of it while a question is open. Once the PM has accepted, a new remark voids nothing.
        """
        if self.parent or self.is_plan:
            return digest(self.approvable_text)
        record = self.record
        triaged = digest(
            self.authored_text, [comment.body for comment in self.comments if comment.id in record.answers]
        )
        accepted = record.triage and (record.triage.output.decision, record.triage.digest) == ("accept", triaged)
        return triaged if accepted else self.text_digest

    @property
    def text_digest(self) -> str:
        """Of all that the PM would be given now."""
        return digest(self.authored_text, [comment.body for comment in self.comments])

    @property
    def is_pinned(self) -> bool:
        """Its present text was accepted: by the PM, or by a person as part of a plan."""
        return self.record.spec is not None and self.record.spec.digest == self.digest

    @property
    def review(self) -> Reviewed | None:
        """The auditor's verdict on the head."""
        return self.record.reviews.get(self.head or "")

    @property
    def approval(self) -> Approved | None:
        """A person's approval to merge the head."""
        return self.record.approvals.get(("merge", self.head or ""))

    @property
    def proof(self) -> Proof | None:
        """What army's check found out about the head."""
        tested = self.check("test")
        return tested.proof if tested else None

    @property
    def submissions(self) -> tuple[Submitted, ...]:
        """Those of every round, and of a plan's merged subtasks, which no person may have seen."""
        own = (event for event in self.record.events if isinstance(event, Submitted))
        return (*(each for child in self.children if child.progress == "done" for each in child.submissions), *own)

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        """What workers changed and army did not commit, unless a later round delivered it."""
        found: dict[str, LeftOut] = {}
        delivered = {change.path for change in self.proof.files} if self.proof else set()
        for submitted in reversed(self.submissions):
            for each in submitted.left_out:
                known = found.get(each.kind, replace(each, paths=(), count=0))
                # What the last round left out is missing even from a file that the change also edits.
                skip = {*known.paths, *(() if submitted is self.submissions[-1] else delivered)}
                paths = tuple(path for path in each.paths if path not in skip)
                count = known.count + len(paths) + (0 if known.paths else each.count - len(each.paths))
                found[each.kind] = replace(known, paths=known.paths + paths, count=count)
        return tuple(each for each in found.values() if each.paths)

    def holds_on(self, who: Who | None) -> dict[tuple[str | None, str | None], list[Held]]:
        """The holds on each runtime and machine that may take this role's run, or army's check; first choice first.

        A check costs nothing, so only a machine's own trouble holds it.
        """
        if who not in ("pm", "worker", "auditor"):
            own = [hold for hold in self.holds if hold.node]
            return {(None, node): [hold for hold in own if hold.covers(None, node)] for node in self.nodes}
        ways = product(self.runtimes.get(who, (None,)), self.nodes)
        return {way: [hold for hold in self.holds if hold.covers(*way)] for way in ways}

    def open_nodes(self, who: Who | None, now: float) -> list[str | None]:
        """The machines that may take that job now, with the first runtime that is not held on all of them."""
        ways = [way for way, holds in self.holds_on(who).items() if not any(each.is_in_force(now) for each in holds)]
        return [node for runtime, node in ways if runtime == ways[0][0]]

    def check(self, kind: CheckKind) -> Checked | None:
        return self.record.checks.get((kind, self.head or ""))
