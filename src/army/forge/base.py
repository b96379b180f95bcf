"""The one interface that every forge has.

Every write can be repeated: it is either idempotent, or carries a key that is looked up first. A fault that may pass
raises `Unavailable`; a "no" that needs a person raises `Refused`. Text arrives ready to post: callers make it inert.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from army.core.findings import Finding
from army.core.forge_types import Attachments, Ci, CiJob, Comment, Issue, Pull, Remote, Snapshot, Standing
from army.core.steps import State


@dataclass(frozen=True, kw_only=True)
class ForgeTraits:
    """How one forge differs from another. Knowing this takes no request."""

    is_remote: bool
    """A look takes time and quota, and can fail. A local forge is read whenever it is wanted."""
    has_pull_pages: bool
    """People see a pull request as a page, and CI can run for it."""
    identity: str
    """Where the repository is, with its host. Projects that share a repository have the same."""
    escape: Callable[[str], str]
    """Makes an agent's text safe as an issue's title or body."""


class Reader(Protocol):
    def branch_head(self, branch: str) -> str | None: ...

    def issue(self, number: int, known: Issue | None = None) -> Issue | None:
        """None if there is no such issue (any more), or it is a pull request.

        The forge may answer with `known` if the issue's outline and its number of comments are still the same.
        """


class Forge(Reader, Protocol):
    @property
    def traits(self) -> ForgeTraits: ...

    def probe(self) -> Iterator[Finding]:
        """Try what army needs of the forge, for `doctor`, without changing anything. Raises if nothing can be tried."""

    def default_branch(self) -> str: ...

    def remote(self) -> Remote:
        """Where the mirror fetches from and pushes to."""

    def reader(self, *, of_poll: bool = False) -> Reader:
        """For many questions in a row. It may answer from what it read for the first, or from the last poll's lists."""

    def delete_branch(self, branch: str) -> None: ...

    def eligible(self) -> dict[int, tuple[str, ...]]:
        """The open issues labelled `auto-eligible`, with their labels. The only request of an idle tick."""

    def refresh(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        """Those that need no look of their own, each as such a look would find it.

        The requests or processes that it takes do not grow with their number. One in doubt is left out.
        Of a snapshot without a branch, only the issue is asked about.
        """

    def create_issue(self, key: str, title: str, body: str, labels: Sequence[str] = ()) -> int: ...

    def edit_issue(self, number: int, title: str, body: str) -> None: ...

    def close_issue(self, number: int, *, completed: bool) -> None: ...

    def link_subtask(self, parent: int, child: int) -> None:
        """Show the relation, where the forge can."""

    def create_labels(self, *, priorities: bool = True) -> None:
        """Make the labels that people set available to them."""

    def move_card(self, number: int, state: State) -> None:
        """In the project's `github_project`."""

    def relabel(self, number: int, *, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
        """On an issue or a pull request."""

    def removed_by_trusted(self, number: int, label: str) -> str | None:
        """Who last removed the label, if they have write access."""

    def put_comment(self, on: Issue | Pull, key: str, body: str) -> Comment:
        """Create army's comment with this key, or edit it in place. If `on` shows it unchanged, nothing is sent."""

    def add_comment(self, number: int, body: str, author: str) -> None:
        """A person's comment, without a marker. GitHub shows the token's account in place of `author`."""

    def attachments(self, texts: Sequence[str], on: Sequence[int] = ()) -> Attachments:
        """The images in these texts that were uploaded to the forge. The texts are from the issues numbered `on`."""

    def pull(self, branch: str) -> Pull | None:
        """The branch's newest pull request, in any state."""

    def pull_as_issue(self, number: int) -> Issue | None:
        """For a task that depends on it. None if there is no such pull request."""

    def pull_branch(self, number: int) -> str | None:
        """The branch of a pull request, if that is one of this repository's own."""

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        """Open one, or return the branch's open one."""

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def close_pull(self, number: int) -> None: ...

    def request_reviewers(self, number: int, logins: Sequence[str]) -> None: ...

    def set_status(self, sha: str, state: Literal["pending", "success", "failure"], description: str) -> None: ...

    def ci(self, sha: str, *, expected: bool = False) -> Ci:
        """`expected` says that the commit has workflows, so that it is worth looking for one that has not begun."""

    def ci_log(self, job: CiJob) -> str:
        """The end of a failed job's log, or whatever can be read about it."""

    def rerun_ci(self, sha: str, jobs: Sequence[CiJob]) -> bool:
        """False if none of them can be run again."""

    def standing(self, pull: Pull) -> Standing:
        """How it stands with the rules of its target."""

    def is_admin(self, login: str) -> bool: ...

    def enqueue(self, pull: Pull, sha: str) -> None:
        """Add exactly `sha` to the target's merge queue."""

    def dequeue(self, pull: Pull) -> None: ...

    def merge(self, pull: Pull, *, branch: str, sha: str, target_head: str, title: str, message: str) -> str:
        """Land exactly `sha` by the project's `merge_method`, and return the target's new head.

        Raises `Moved` if the branch is not at `sha` or, as far as the forge can tell, the target not at `target_head`.
        """
