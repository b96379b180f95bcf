"""What is said to a person and what they send back, in terms that any chat service can draw."""

import threading
from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from army.catalogue import Language, Phrase, say
from army.core.errors import CardRefused
from army.core.values import value

T = TypeVar("T")
Tone = Literal["ask", "good", "warn", "bad", "quiet"]


@value()
class Words:
    """The catalogue in one language. A card joins and cuts its lines, so they are translated first."""

    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        return self.say(Phrase(key, **values))

    def say(self, text: str) -> str:
        return str(say(self.language, text))


@value()
class Picture:
    label: str
    png: Path


@value()
class Section:
    heading: str
    text: str
    form: Literal["text", "list", "prose", "code"] = "text"
    """Every line of a `list` is shown, however little of it. `prose` is a model's Markdown."""
    pictures: tuple[Picture, ...] = ()


@value()
class Link:
    label: str
    url: str


@value()
class Box:
    """The text that goes with a tap."""

    hint: str
    needed: bool
    effect: str = ""
    """What sending it will do."""
    remember: str = ""
    """The label of a tick box that keeps the text as a lesson."""


@value()
class Dialog:
    """For a chat that asks for a button's text after the tap."""

    action: str
    subject: str
    box: Box
    failed: str
    """What to say if it does not open."""


@value()
class Button:
    label: str
    value: dict[str, str | int]
    """Comes back with the tap. Its `action` is unique on the card."""
    style: Literal["primary", "default", "danger"] = "default"
    confirm: str = ""
    box: Box | None = None


@value(kw_only=True)
class Card:
    """One message of army's. Its text may be someone else's: whoever draws it keeps that inert, and cuts it to fit."""

    title: str
    subtitle: str = ""
    tone: Tone = "quiet"
    sections: tuple[Section, ...] = ()
    links: tuple[Link, ...] = ()
    buttons: tuple[Button, ...] = ()
    footer: str = ""
    commands: tuple[str, ...] = ()
    """In place of the buttons, where nothing can be tapped."""
    rest: Link | None = None
    """Where all of it is, should it have to be cut. It may have only a label."""
    fallback: "Card | None" = None
    """For when the service refuses this one: without its pictures, and at last with only army's own words."""

    @property
    def pictures(self) -> list[Picture]:
        return [picture for section in self.sections for picture in section.pictures]

    def deliver(self, attempt: Callable[["Card"], T]) -> T:
        """Try this card, and then each fallback until the service takes one."""
        try:
            return attempt(self)
        except CardRefused:
            if not self.fallback:
                raise
            return self.fallback.deliver(attempt)


@value(kw_only=True)
class Tap:
    person: str
    card: str
    """The id of the message that was tapped."""
    value: dict[str, str] = field(default_factory=dict)
    text: str = ""
    remember: bool = False


@value()
class Toast:
    """The immediate answer to a tap."""

    kind: Literal["success", "info", "error"]
    text: str


@value(kw_only=True)
class Message:
    id: str
    chat: str
    person: str
    text: str
    """Empty for an image, a file or a sticker."""
    sent_at: float
    thread: str | None = None
    """The id of the message whose thread it is in."""
    is_for_army: bool = True
    """It mentions the bot, or is a direct message."""


class Channel(Protocol):
    """Sends cards to one chat. It raises `CardRefused` for one card, and `Refused` or `Unavailable` for all of them."""

    service: str
    """The chat's name in the ledger, where it is also the prefix of `by`."""

    def send(self, card: Card, key: str, *, reply_to: str | None = None, only_for: str | None = None) -> str | None:
        """The message's id, or None if it cannot be redrawn. The service may drop a `key` that was sent lately.

        A reply `only_for` a person is hidden from the others, where the service can do that.
        """

    def redraw(self, message: str, card: Card) -> None: ...


class Listener(Protocol):
    """Takes what a `Receiver` hears. Each call returns in time for the service's acknowledgement."""

    def recover(self) -> None:
        """Finish what the last bridge left undone. To be called once, before anything new is handed over."""

    def dialog(self, tap: Tap) -> Dialog | None:
        """What to ask before this tap can count. With None, hand it to `tap` as it is."""

    def tap(self, tap: Tap, answered: threading.Event) -> Toast:
        """The caller sets `answered` once the acknowledgement has left. Whatever follows from the tap waits for it."""

    def message(self, message: Message) -> None: ...

    def deleted(self, message: str) -> None:
        """For a service that says so. With any other, army finds out when it next redraws the card."""


class Receiver(Protocol):
    """Hears one chat's taps and messages. Who may act is read afresh each time, so that a change needs no restart."""

    service: str

    def is_approver(self, person: str) -> bool: ...

    def refusal(self, person: str) -> Phrase:
        """What anyone else is told."""

    def set_up_hint(self, chat: str) -> str:
        """How to have cards sent to `chat`, if they go nowhere yet."""

    def listen(self, listener: Listener, stop: threading.Event, give_up_seconds: float) -> None:
        """Returns once `stop` is set, and raises when the connection is refused or stays down."""
