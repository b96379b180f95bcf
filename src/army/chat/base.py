"""What is said to a person and what they send back, in terms that any chat service can draw."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from army.core.errors import Refused

Tone = Literal["ask", "good", "warn", "bad", "quiet"]


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    form: Literal["text", "list", "prose"] = "text"
    """Every line of a `list` is shown, however little of it. `prose` is a model's Markdown."""


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Button:
    label: str
    value: dict[str, str | int]
    """Comes back with the tap. Its `action` is unique on the card."""
    style: Literal["primary", "default", "danger"] = "default"
    confirm: str = ""
    takes_text: bool = False


@dataclass(frozen=True, kw_only=True)
class Card:
    """Any of its text may be someone else's. Whoever draws it keeps that inert, and cuts it to fit."""

    title: str
    subtitle: str = ""
    tone: Tone = "quiet"
    sections: tuple[Section, ...] = ()
    links: tuple[Link, ...] = ()
    buttons: tuple[Button, ...] = ()
    placeholder: str = ""
    """Of the text box, which is there if a button takes text."""
    footer: str = ""
    commands: tuple[str, ...] = ()
    """In place of the buttons, where nothing can be tapped."""
    fallback: "Card | None" = None
    """Holds only army's own words, for when the service refuses this one's."""


@dataclass(frozen=True, kw_only=True)
class Tap:
    person: str
    card: str
    """The id of the message that was tapped."""
    value: dict[str, str] = field(default_factory=dict)
    text: str = ""


@dataclass(frozen=True)
class Toast:
    """The immediate answer to a tap."""

    kind: Literal["success", "info", "error"]
    text: str


@dataclass(frozen=True, kw_only=True)
class Message:
    id: str
    chat: str
    person: str
    text: str
    """Empty for an image, a file or a sticker."""
    sent_at: float


class CardRefused(Refused):
    """The service objects to this card's content, or no longer lets its message change. Others may still pass."""


class Channel(Protocol):
    """A fault that may pass raises `Unavailable`, and a "no" raises `Refused`."""

    def send(self, card: Card, key: str, *, reply_to: str | None = None) -> str | None:
        """The message's id, or None if it cannot be redrawn. A `key` that was sent lately is not sent again."""

    def redraw(self, message: str, card: Card) -> None: ...
