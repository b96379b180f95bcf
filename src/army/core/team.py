"""Attached agents, what they say, and what they report: ledger lines that decide nothing about a task.

This is a stored format, as `events` is.
"""

from army.catalogue import Phrase
from army.core.events import Event
from army.core.jobs import Role
from army.core.values import value

HUMAN = "human"
"""The address of the people who run army. No handle can have it."""
ROLES: dict[str, Role] = {
    "pm": "pm",
    "worker": "worker",
    "auditor": "auditor",
    "planner": "pm",
    "coder": "worker",
    "tester": "auditor",
}


@value(kw_only=True)
class Joined(Event):
    handle: str
    role: Role


@value(kw_only=True)
class Left(Event):
    handle: str


@value(kw_only=True)
class Frozen(Event):
    handle: str
    frozen: bool = True


@value(kw_only=True)
class Posted(Event):
    """A message in its task's thread, in a `channel`, or directly `to` one address."""

    id: int
    text: str
    person: bool = False
    """`by` is a person's name, and not a handle."""
    channel: str | None = None
    to: str | None = None
    recipients: tuple[str, ...] = ()
    """Whose inbox it is in: handles, `role:NAME` and `human`."""
    question: bool = False
    reply_to: int | None = None

    @property
    def sender(self) -> str:
        """The address that a reply goes to."""
        return HUMAN if self.person else self.by or ""

    @property
    def author(self) -> str:
        """For display: a handle always wears its @, so that it cannot pass for a person."""
        return self.by or HUMAN if self.person else f"@{self.by}"

    @property
    def place(self) -> str:
        return (
            str(self.ref) if self.ref else Phrase("history.direct", handle=self.to) if self.to else f"#{self.channel}"
        )


@value(kw_only=True)
class InboxRead(Event):
    reader: str
    up_to: int
    """A message's id."""


@value(kw_only=True)
class Exhibit:
    """A file in a run's evidence directory. If it is a command's log, the last four say how that went."""

    file: str
    sha256: str
    size: int
    scope: str = ""
    command: str | None = None
    exit_code: int | None = None
    tree: str | None = None
    """The checkout's files when the command started."""


@value(kw_only=True)
class EvidenceLogged(Event):
    run: str
    exhibit: Exhibit


@value(kw_only=True)
class EvidenceSealed(Event):
    """A manifest. A later one of the same run takes its place, and it stays as it is."""

    run: str
    manifest: str
    """The SHA-256 of its exhibits."""
    exhibits: tuple[Exhibit, ...] = ()
