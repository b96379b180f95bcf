"""What a forge says about a task."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

ELIGIBLE = "auto-eligible"
HOLD = "army/hold"
RED_LINE = "red-line"
TRIAGED = "army/triaged"
AUDITED = "army/audited"

Progress = Literal["open", "done", "cancelled"]
Outcome = Literal["pass", "fail", "none", "unknown"]


class Ref(NamedTuple):
    """Names a task."""

    project: str
    issue: int

    def __str__(self) -> str:
        return f"{self.project}#{self.issue}"

    @property
    def args(self) -> str:
        """As a command names it."""
        return f"{self.project} {self.issue}"


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class ChangeRequest:
    """A trusted person's review that asks for changes, and that they have not withdrawn."""

    id: str
    author: str
    text: str
    """The review's body, then each inline comment with its file and line."""


@dataclass(frozen=True, kw_only=True)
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

    def as_issue(self) -> Issue:
        """As a task that depends on it sees it."""
        progress: Progress = "done" if self.state == "merged" else "open" if self.state == "open" else "cancelled"
        return Issue(number=self.number, title=self.title, url=self.url, progress=progress)


@dataclass(frozen=True, kw_only=True)
class CiJob:
    id: str
    """Differs between a job and its re-run."""
    name: str
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True)
class Remote:
    """How git reaches a forge. `env` holds the credential, for one git process at a time."""

    url: str
    env: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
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
    related: dict[str, Issue | None] = field(default_factory=dict)
    """Its plan, subtasks and dependencies, by `str(ref)`."""
    gone: bool = False
    """Deleted, transferred, or on the project's former forge. `issue` is what the ledger remembers."""
    shown_for: str = ""
    """A digest of what army last brought the labels and comments in line with."""
    taken_at: float = 0
    ledger_size: int = 0
