"""The lines that army writes to the ledger. A class's name, in snake case, is its line's `event`.

This is a stored format: add fields with defaults, and never rename or repurpose one. A `reason` that is a
`Phrase` is stored as English, with its key and values beside it as `why`.
"""

import re
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, get_args

from army.catalogue import Phrase
from army.core.briefs import Feedback
from army.core.checks import CheckResult, Proof
from army.core.clock import is_within
from army.core.forge_types import Ref
from army.core.jobs import HoldCause, LeftOut, Role, Usage
from army.core.line_comments import LineComment
from army.core.outputs import Delivery, Triage, Verdict
from army.core.values import value

ApprovalKind = Literal["start", "plan", "push", "merge"]
APPROVALS = get_args(ApprovalKind)
CheckKind = Literal["test", "ci", "merge"]
StopOutcome = Literal["failed", "lost", "refused", "asked", "stopped", "held", "done"]


@value(kw_only=True)
class Event:
    name: ClassVar[str]
    types: ClassVar[dict[str, type["Event"]]] = {}

    project: str | None = None
    issue: int | None = None
    by: str | None = None
    prompted_by: str | None = None
    """The id of the comment or review that caused this, so that it acts only once."""
    node: str | None = None
    """The joined machine that a run or a check was on, or that a hold is about."""
    at: float = 0
    seq: int = 0
    """`at` and `seq`, the line's offset in the ledger, are filled in on reading."""

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        Event.types[cls.name] = cls

    @property
    def ref(self) -> Ref | None:
        return None if self.project is None or self.issue is None else Ref(self.project, self.issue)

    @property
    def result(self) -> str:
        return "ok"


@value(kw_only=True)
class Part:
    """The text of a plan or of one subtask, as a person approves it."""

    ref: Ref
    title: str
    body: str = ""
    criteria: tuple[str, ...] = ()
    after: tuple[Ref, ...] = ()


# A task's cycle.


@value(kw_only=True)
class Opened(Event):
    """army saw the issue labelled."""

    title: str = ""
    old_commands: tuple[str, ...] = ()
    """Comments that were there before this cycle, and so command nothing in it."""


@value(kw_only=True)
class Scoped(Event):
    """Someone said what the issue's text does not: its plan, dependencies and criteria, or that it is a draft."""

    title: str = ""
    parent: Ref | None = None
    after: tuple[Ref, ...] = ()
    criteria: tuple[str, ...] = ()
    draft: bool = False


@value(kw_only=True)
class Offered(Event):
    """A draft's author says that it is ready for a person's approval."""


@value(kw_only=True)
class Adopted(Event):
    """The text that a person approved with a plan takes the place of a triage."""

    part: Part


@value(kw_only=True)
class Reserved(Event):
    """Whether the task, or a plan's subtasks, are left to attached agents."""

    attached: bool = True


@value(kw_only=True)
class Cancelling(Event):
    reason: str = ""


@value(kw_only=True)
class Ended(Event):
    state: Literal["done", "cancelled"]
    title: str = ""
    reason: str = ""
    pr: int | None = None
    sha: str | None = None
    merge_sha: str | None = None
    into: str | None = None
    """The branch that it was merged into."""

    @property
    def result(self) -> str:
        return self.state


# Agent runs. `Started` is followed by one `RunEnd`, which has the cost.


@value(kw_only=True)
class Started(Event):
    run: str
    role: Role
    model: str | None = None
    purpose: str = "task"
    """Or `chat`, `briefing`, `report`, `eval`, which have no issue."""
    sha: str | None = None
    """The branch's head when it started."""
    base_sha: str | None = None
    digest: str | None = None
    budget_usd: float = 0
    comments: tuple[str, ...] = ()
    """The ids of the comments that the agent was given."""
    handle: str | None = None
    """Set for an attached agent, which army neither starts nor pays for."""
    transcript: str | None = None
    """Where it is, if not among this installation's logs."""

    @property
    def takes_slot(self) -> bool:
        return not self.handle and (self.ref is not None or self.purpose == "eval")

    @property
    def result(self) -> str:
        return "start"


@value(kw_only=True)
class Finished(Event):
    """A worker's tree is saved, so whatever fails from here on, that worker is not run again.

    If its commit cannot be made at once, the run ends as held. What comes of the tree is a second end, without cost.
    """

    run: str
    saved: str
    merged: str | None = None
    left_out: tuple[LeftOut, ...] = ()
    output: Delivery


@value(kw_only=True)
class RunEnd(Event):
    run: str
    role: Role
    usage: Usage = Usage()
    estimated: bool = False
    """The run never reported its cost, and is charged what its transcript shows."""
    refused_hosts: tuple[str, ...] = ()


@value(kw_only=True)
class Triaged(RunEnd):
    output: Triage
    digest: str
    title: str
    body: str = ""


@value(kw_only=True)
class Submitted(RunEnd):
    sha: str
    onto: str | None = None
    """Where the branch must still be when this is pushed."""
    title: str = ""
    description: str = ""
    """`title` and `description` are the commit message of the whole change so far."""
    summary: str = ""
    tried: str = ""
    files_touched: int = 0
    workflows: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    unread: tuple[str, ...] = ()
    """New files that were too large to be searched for credentials."""


@value(kw_only=True)
class Reviewed(RunEnd):
    sha: str
    output: Verdict


@value(kw_only=True)
class Stopped(RunEnd):
    """A run ended without moving its task on.

    `failed` and `lost` spend an attempt, and `refused` (by the publish gate) a round. `asked` is a worker's question.
    `stopped` and `held` spend nothing. `done` ends a run that has no task.
    """

    outcome: StopOutcome
    reason: str = ""
    saved: str | None = None
    """A private commit with the work so far."""

    @property
    def result(self) -> str:
        return {"failed": "fail", "lost": "fail", "refused": "fail", "done": "ok"}.get(self.outcome, self.outcome)


# What army does with a commit.


@value(kw_only=True)
class Pushed(Event):
    sha: str


@value(kw_only=True)
class Branching(Event):
    """A plan's branch is about to be made, so one that is found after a kill is the plan's own."""


@value(kw_only=True)
class Branched(Event):
    """A plan's branch was made from this commit of the base."""

    sha: str


@value(kw_only=True)
class CaughtUp(Event):
    """A plan's branch took in this commit of the base, and is at `sha`. Without `sha`, that is left for the end."""

    base_sha: str
    sha: str | None = None


@value(kw_only=True)
class Voided(Event):
    """This submission is not pushed: the branch moved first, or the commit was `lost` with the mirror."""

    sha: str
    lost: bool = False


@value(kw_only=True)
class PullOpened(Event):
    """By army, or found open and adopted."""

    pr: int
    url: str | None = None


@value(kw_only=True)
class Checked(Event):
    kind: CheckKind
    sha: str
    base_sha: str | None = None
    """The newest commit of the target that the tested tree contains. For CI, None while the target's own runs."""
    check: CheckResult
    proof: Proof | None = None
    recipe: str = ""
    """A digest of the project's settings that the check ran with."""
    expects_ci: bool = False
    skips_ci: bool = False
    """The repository has workflows, and none of them will run for this commit."""
    tentative: bool = False
    """A merge check that decides nothing yet: behind others in the queue, or of a plan that is under way."""
    ahead: tuple[str, ...] = ()
    """The commits that it merged into `base_sha` first."""
    tree: str | None = None
    """What it tested."""

    @property
    def result(self) -> str:
        return {"pass": "ok"}.get(self.check.outcome, self.check.outcome)


@value(kw_only=True)
class CiRerun(Event):
    sha: str
    jobs: tuple[str, ...] = ()
    """The ids of the red jobs. Empty if they could not be run again."""


@value(kw_only=True)
class Stalled(Event):
    """A step cannot be done until a person changes something. It costs nothing, so army keeps trying."""

    step: str
    sha: str | None = None
    reason: str
    needs_retry: bool = False
    """Trying would do harm, so army waits for a person's retry."""

    @property
    def result(self) -> str:
        return "fail"


@value(kw_only=True)
class Warned(Event):
    """The forge refused something that the task can do without."""

    reason: str

    @property
    def result(self) -> str:
        return "warn"


@value(kw_only=True)
class JoinedQueue(Event):
    """A cleared commit waits its turn to land."""

    sha: str
    target: str


@value(kw_only=True)
class LeftQueue(Event):
    """The task is no longer cleared to land."""


@value(kw_only=True)
class Compared(Event):
    """Whether the tentative check tested the tree that merging into `base_sha` gives. If not, it is dropped."""

    base_sha: str
    same: bool


@value(kw_only=True)
class Updating(Event):
    """army is about to push `sha`, its own clean merge of the target at `base_sha` into the head `of`."""

    sha: str
    of: str
    base_sha: str


@value(kw_only=True)
class Updated(Event):
    """The branch has reached that merge, which takes over the verdict and the approval."""

    sha: str
    base_sha: str


@value(kw_only=True)
class Enqueued(Event):
    """The commit joined the forge's merge queue, which the pull request had left `exits` times before."""

    sha: str
    exits: int = 0


@value(kw_only=True)
class Dequeued(Event):
    """By army, which would no longer merge it."""


@value(kw_only=True)
class Merged(Event):
    sha: str
    merge_sha: str
    into: str | None = None
    onto: str | None = None
    """The target, and its head just before."""


@value(kw_only=True)
class Shown(Event):
    """What army has put on the forge, where looking at the forge cannot tell."""

    labels: tuple[str, ...] = ()
    """Labels that army set. Removing one runs that step again."""
    pull_text: str = ""
    status: str = ""
    reviewers_asked: str | None = None
    card: str = ""
    """The state that its card in a GitHub project was last moved for."""
    issue_created: float = 0
    """Tells the issue from one with the same number, if the project is later pointed at another forge."""


# People.


@value(kw_only=True)
class Approved(Event):
    kind: ApprovalKind
    sha: str
    """The subject: a commit for `push` and `merge`, a digest for `start` and `plan`."""
    override: str | None = None
    scope: tuple[Part, ...] = ()
    """For a plan: its own text first, then each subtask's."""


@value(kw_only=True)
class Rejected(Event):
    kind: ApprovalKind
    sha: str
    reason: str
    comments: tuple[LineComment, ...] = ()


@value(kw_only=True)
class Lapsed(Event):
    """The branch has left an approved commit. Should it come back, that needs a new approval."""

    sha: str


@value(kw_only=True)
class Retried(Event):
    note: str = ""
    redo: Literal["triage", "review"] | None = None
    waived: tuple[Ref, ...] = ()
    """Cancelled dependencies that the task goes on without."""


@value(kw_only=True)
class Heard(Event):
    """A review that goes to the worker, or a command that was refused."""

    feedback: Feedback | None = None


# The environment. A hold with no `project`, `subject`, `runtime` or `node` holds every launch.


class Outage(NamedTuple):
    """What is down. The holds of one outage are told once."""

    cause: HoldCause
    project: str | None
    subject: str | None
    runtime: str | None
    node: str | None


@value(kw_only=True)
class HoldEvent(Event):
    """A line about a hold: it is placed, or lifted."""

    cause: HoldCause
    subject: str | None = None
    """What must pass to lift it: `poll`, or a pass over the task `#N`; None is any agent run.

    For `setup`, a digest of the commit and the settings that it failed with.
    For `chat`, the service, and after a space the card if it is only one.
    """
    runtime: str | None = None
    """The only runtime whose runs it stops."""

    @property
    def key(self) -> tuple[str | None, ...]:
        """Which hold it is about. A later hold with the same key takes the earlier one's place."""
        return self.cause, self.project, self.subject, self.runtime, self.node

    @property
    def lift_key(self) -> tuple[str | None, ...]:
        """A `Lifted` line lifts the holds that share this with it. Those for `setup` are lifted together."""
        return replace(self, subject=None).key if self.cause == "setup" else self.key


@value(kw_only=True)
class Held(HoldEvent):
    reason: str
    until: float
    began: float = 0
    """When the first of the holds in a row for this cause was placed."""
    streak: int = 1

    @property
    def outage(self) -> Outage:
        project = None if self.cause == "forge_login" else self.project  # Projects share the forge's token.
        subject = self.subject if self.cause in ("task", "chat") else None
        return Outage(self.cause, project, subject, self.runtime, self.node)

    @property
    def bare_reason(self) -> str:
        """Without the name of its machine, for a place that gives that name itself."""
        match self.reason:
            case Phrase(key="cluster.on_machine", values={"reason": str(reason)}):
                return reason
        return self.reason

    @property
    def is_tried_each_tick(self) -> bool:
        """A poll or a pass costs nothing, so it does not wait for `until`."""
        return bool(self.subject) and self.cause != "setup"

    def is_in_force(self, now: float) -> bool:
        """Once its time is up it lets runs through, to find out whether its cause has gone."""
        return is_within(now, self.at, self.until)

    def covers(self, runtime: str | None, node: str | None = None) -> bool:
        """Whether it is about the runs of this runtime on this machine. Each machine has its own logins."""
        return self.runtime in (None, runtime) and (self.node == node or not (self.node or self.runtime))

    @property
    def result(self) -> str:
        return "held"


@value(kw_only=True)
class Lifted(HoldEvent):
    def lifts(self, hold: Held) -> bool:
        return hold.lift_key == self.lift_key
