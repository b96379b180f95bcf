"""The ledger's lines about the chat: what people were told, and what they sent. None of them decides anything.

Like `events`, this is a stored format.
"""

from dataclasses import field

from army.core.events import Event
from army.core.values import value

FIRST_SERVICE = "feishu"
"""The chat that a line is about if it names none."""


@value(kw_only=True)
class Notice(Event):
    """Something to tell that is not a task's card. It is due in each chat until a `Told` there has its key."""

    key: str
    services: tuple[str, ...] = (FIRST_SERVICE,)
    title: str
    text: str


@value(kw_only=True)
class Told(Event):
    """A card was sent or redrawn. The last line with a key and a service says what that card shows."""

    key: str
    service: str = FIRST_SERVICE
    message: str | None = None
    """The chat's id for it. None if it cannot be redrawn."""
    about: str = "notice"
    """For a task: the kind of approval, or `answer`, `blocked`, `held` or `waits`. `reply` is the PM's."""
    sha: str | None = None
    since: int = 0
    """The offset of the task's newest line when the card was first drawn. What came later is news to it."""
    shows: str = ""
    final: bool = True


@value(kw_only=True)
class Received(Event):
    """A message, or a tap that could not be judged at once. It is owed an `Answered` with its key."""

    key: str
    service: str = FIRST_SERVICE
    card: str | None = None
    value: dict[str, str] = field(default_factory=dict)
    note: str = ""
    remember: bool = False
    """A tap's card, button, text and tick box."""


@value(kw_only=True)
class Answered(Event):
    key: str
    chat: str | None = None
    session: str | None = None
    """The PM's conversation, which a follow-up in that chat resumes."""


@value(kw_only=True)
class Proposed(Event):
    """What the PM offered in its reply to the message `key`. A tap confirms exactly this."""

    key: str
    where: str
    number: int | None = None
    """Set for an issue that exists."""
    title: str
    body: str = ""
    reply: str = ""
    status: str = ""
    """The reply and its status line, for redrawing the card."""
