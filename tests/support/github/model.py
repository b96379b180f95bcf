"""What the stand-in stores."""

from dataclasses import dataclass, field

OPERATOR = "operator"
"""An admin, and by default the token's account too."""
WRITER = "mei"
TRIAGER = "tom"
"""May label, but not write."""
STRANGER = "mallory"
BOT = "helper[bot]"


class Refusal(Exception):
    def __init__(self, status, message, *errors):
        super().__init__(message)
        self.status = status
        self.data = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        if errors:
            self.data["errors"] = [{"code": "custom"} | error for error in errors]


@dataclass
class Comment:
    id: int
    by: str
    body: str
    at: str
    updated_at: str


@dataclass
class Event:
    id: int
    by: str | None
    kind: str
    at: str
    detail: dict


@dataclass
class Review:
    id: int
    by: str
    state: str
    body: str
    at: str
    sha: str
    inline: list
    """(path, line, text)"""


@dataclass
class Issue:
    id: int
    number: int
    by: str
    title: str
    body: str
    at: str
    updated_at: str
    state: str = "open"
    reason: str | None = None
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    """(by, at), oldest first"""
    sub_issues: list = field(default_factory=list)
    closed_by: str | None = None
    listed_labels: list | None = None
    """What GitHub shows in place of `labels`, while its list lags."""
    listed_events: int | None = None
    """How many of `events` it shows, while its history lags."""
    deleted: bool = False
    moved_to: tuple | None = None


@dataclass
class Pull(Issue):
    branch: str = ""
    base: str = ""
    last_head: str = ""
    fork: bool = False
    draft: bool = False
    merge_sha: str | None = None
    reviews: list = field(default_factory=list)
    requested_reviewers: list = field(default_factory=list)
    resolved: bool = False
    """All its conversations."""
    queued: str | None = None
    """The commit that is in the merge queue."""


@dataclass
class Job:
    name: str = "test"
    state: str = "success"
    """`pending`, or a conclusion such as `failure`. `waiting`: an Actions job that has no check run yet."""
    log: str = ""
    via: str = "actions"
    """Or `check` (another App's check run), or `status`."""
    url: str | None = None
    workflow: str = "CI"
    run: int = 1
    """Which of the workflow's runs on this commit: each event that it listens for starts another."""
    continue_on_error: bool = False


@dataclass
class CiRun:
    id: int
    sha: str
    at: str
    jobs: list
    attempt: int = 1
    scripted: bool = False
    ids: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    """With its query. A git push is `PUSH /owner/name.git`, and a GraphQL query `QUERY /graphql`."""
    body: object = None
    status: int | None = None
    authorised: bool = False

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def is_write(self):
        return self.method not in ("GET", "QUERY", "FETCH")
