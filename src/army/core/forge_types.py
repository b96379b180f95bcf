"""What a forge says about a task."""

import re
from dataclasses import field, replace
from typing import Literal, NamedTuple

from army.core.values import value

ELIGIBLE = "auto-eligible"
HOLD = "army/hold"
RED_LINE = "red-line"
TRIAGED = "army/triaged"
AUDITED = "army/audited"
BLOCKED = "army/blocked"
BRANCH_PREFIX = "army/"
"""Of every branch that army makes."""

Progress = Literal["open", "done", "cancelled"]
Outcome = Literal["pass", "fail", "none", "unknown"]
AsideReason = Literal["ignored", "agreement", "may_fail", "optional"]
RuleVerdict = Literal["clear", "blocked", "behind", "conflict", "unknown"]


class Ref(NamedTuple):
    """Names a task."""

    project: str
    issue: int

    def __str__(self) -> str:
        return f"{self.project}#{self.issue}"

    @classmethod
    def parse(cls, text: str, project: str | None = None) -> "Ref | None":
        """From `shop#12` or `shop 12`; or from `#12` or `12`, given its `project`. None for anything else."""
        found = re.fullmatch(r"(?:(.*?)\s*[#\s])?([1-9]\d{0,9})", text.strip(), re.ASCII)
        return cls(name, int(found[2])) if found and (name := found[1] or project) else None

    @property
    def args(self) -> str:
        """As a command names it."""
        return f"{self.project} {self.issue}"


@value(kw_only=True)
class Comment:
    id: str
    author: str
    body: str
    at: float = 0
    trusted: bool = False
    """Written by a person, not a bot, who has write access."""
    edited: bool = False
    key: str | None = None
    """Set on army's own comments: those that carry its marker and come from its account."""


@value(kw_only=True)
class Issue:
    number: int
    title: str
    body: str = ""
    url: str | None = None
    author: str = ""
    created_at: float = 0
    progress: Progress = "open"
    """`done` if it was closed as completed; `cancelled` if it was closed otherwise, deleted or transferred."""
    labels: tuple[str, ...] = ()
    """In lower case."""
    distrust: str | None = None
    """Why `auto-eligible` does not count: who set it, or who edited the text since, has no write access."""
    comments: tuple[Comment, ...] = ()
    taken_off: tuple[str, ...] = ()
    """Those of `labels` that someone without write access has removed. They still count, and army puts them back."""
    version: str | None = field(default=None, compare=False)
    """With `read_at`, on the forge's clock, this lets the forge tell later whether it has changed."""
    read_at: float = field(default=0, compare=False)

    @property
    def outline(self) -> "Issue":
        """All that another task needs of it. army's own labels are left out, since they change with each step."""
        labels = tuple(sorted(label for label in self.labels if label == HOLD or not label.startswith("army/")))
        return replace(self, labels=labels, distrust=None, comments=(), taken_off=())


@value(kw_only=True)
class ChangeRequest:
    """A trusted person's review that asks for changes, and that they have not withdrawn."""

    id: str
    author: str
    text: str
    """The review's body, then each inline comment with its file and line."""


@value(kw_only=True)
class Pull:
    number: int
    base: str
    state: Literal["open", "merged", "closed"] = "open"
    url: str | None = None
    title: str = ""
    body: str = ""
    labels: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    change_requests: tuple[ChangeRequest, ...] = ()
    sha: str | None = None
    """The commit that was merged, where the forge says."""
    merge_sha: str | None = None
    is_reviewed: bool = False
    in_queue: bool = False
    queue_exits: int = 0
    """How often it has left the forge's merge queue."""
    version: str | None = field(default=None, compare=False)
    read_at: float = field(default=0, compare=False)

    def as_issue(self) -> Issue:
        """As a task that depends on it sees it."""
        progress: Progress = "done" if self.state == "merged" else "open" if self.state == "open" else "cancelled"
        return Issue(number=self.number, title=self.title, url=self.url, progress=progress)


@value(kw_only=True)
class Rules:
    """What a branch requires of a pull request."""

    reviews: int = 0
    code_owners: bool = False
    last_push_approval: bool = False
    resolved_conversations: bool = False
    checks: tuple[str, ...] = ()
    up_to_date: bool = False
    signatures: bool = False
    linear_history: bool = False
    methods: tuple[str, ...] = ("squash", "merge", "rebase")
    merge_queue: bool = False
    others: tuple[str, ...] = ()
    is_protected: bool = False
    """It has branch protection, of which the forge may not name every rule."""
    unread: str = ""
    """Why some of the rules could not be read."""

    @property
    def needs_forges_word(self) -> bool:
        """Whether there are rules of which only the forge knows if they are met."""
        known = (self.code_owners, self.last_push_approval, self.resolved_conversations, self.signatures)
        return any((*known, self.others, self.unread))


@value(kw_only=True)
class Standing:
    """How a pull request stands with the rules of its target."""

    rules: Rules = Rules()
    verdict: RuleVerdict = "clear"
    """The forge's own, which is the same for an admin as for anyone."""
    method: str = "squash"
    author: str = ""
    approved_by: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()
    """The people and teams whose review is still requested."""
    commenters: tuple[str, ...] = ()
    is_unsigned: bool = False
    token_is_admin: bool = False
    approver_is_admin: bool = False
    """Of the approval in army."""


class Aside(NamedTuple):
    """A job of CI that has not passed, and that is neither waited for nor repaired."""

    name: str
    reason: AsideReason


@value(kw_only=True)
class CiJob:
    id: str
    """Differs between a job and its re-run."""
    name: str
    url: str | None = None


@value(kw_only=True)
class Ci:
    """The forge's own CI on one commit, without army's status."""

    outcome: Outcome | Literal["pending"] = "none"
    """`pending` while any job runs, even if another has failed."""
    failed: tuple[CiJob, ...] = ()
    started_at: float = 0
    """When the newest unfinished job started."""
    detail: str = ""
    """Why the outcome is unknown."""
    preview_url: str | None = None
    aside: tuple[Aside, ...] = ()
    green: tuple[str, ...] = ()
    """The names that satisfy a rule which requires them."""
    required: tuple[str, ...] = ()
    """The checks that the base requires. They are looked up only once something is red."""
    runs_elsewhere: bool = False
    """A job is running that belongs to no workflow run, so only asking about this commit shows its end."""
    is_partial: bool = False
    """The token sees whole workflows, and not their jobs."""
    runs: tuple[str, ...] | None = None
    """The versions of its workflow runs, if those were read."""


@value()
class Attachments:
    images: dict[str, bytes] = field(default_factory=dict)
    """By file name."""
    unread: tuple[str, ...] = ()
    """The links that gave no image."""


@value()
class Remote:
    """How git reaches a forge. `env` holds the credential, for one git process at a time."""

    url: str
    env: dict[str, str] = field(default_factory=dict, repr=False)


@value(kw_only=True)
class Snapshot:
    """Everything that one look at the forge found out about one task."""

    issue: Issue
    base: str = "main"
    branch: str = ""
    target: str = "main"
    head: str | None = None
    """The branch's ref. A pull request's `head.sha` lags behind it."""
    target_head: str | None = None
    base_head: str | None = None
    """Read only for a subtask that is about to start after others."""
    pull: Pull | None = None
    ci: Ci = Ci()
    ci_sha: str | None = None
    """The commit that `ci` is about. It is read only once army's own check has run."""
    standing: Standing | None = None
    standing_for: str = ""
    """The head and the approval that `standing` is about. It is read only once army would merge."""
    related: dict[str, Issue | None] = field(default_factory=dict)
    """The outlines of its plan, subtasks and dependencies, by `str(ref)`."""
    gone: bool = False
    """Deleted, transferred, or on the project's former forge. `issue` is what the ledger remembers."""

    @property
    def targets_plan(self) -> bool:
        """Whether it lands on a plan's branch, and not on the base."""
        return self.target != self.base

    shown_for: str = ""
    """A digest of what army last brought the labels and comments in line with."""
    taken_at: float = 0
    glanced_at: float = 0
    ledger_size: int = 0
