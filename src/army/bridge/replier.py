"""How the bridge answers: in the configured language, under the message that it is about."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from secrets import token_hex
from typing import TypeVar

from army.chat.base import Card, Channel, Words
from army.chat.connect import open_channel
from army.core.errors import ArmyError, Unavailable
from army.core.notices import Answered, Told
from army.pipeline.army import Army

T = TypeVar("T")

WAITS_SECONDS: tuple[float, ...] = (2, 5, 15, 30, 60, 120, 300)
"""No later pass brings a reply, as it does a task's card, and a reply may have been paid for."""


class Replier:
    def __init__(self, army: Army, service: str) -> None:
        self.army, self.service = army, service
        self.words = Words(army.settings.language)

    def reply(self, to: str, card: Card, key: str | None = None) -> str:
        """Send a card under a message. With a `key` its place is noted, so that a later bridge can still redraw it."""
        once = key or token_hex(8)
        sent = self._patiently(lambda channel: channel.send(card, once, reply_to=to))
        if key and sent:
            self.army.ledger.append(Told(key=key, service=self.service, message=sent, about="reply"))
        return sent or ""

    def answer(self, message: str, card: Card, *, only_for: str | None = None) -> None:
        """Send the one reply that a message is owed."""
        self._patiently(lambda channel: channel.send(card, message, reply_to=message, only_for=only_for))
        self.army.ledger.append(Answered(key=message))

    def redraw(self, message: str, card: Card) -> None:
        self._patiently(lambda channel: channel.redraw(message, card))

    def sketch(self, message: str, card: Card) -> None:
        """Show a draft. A later `redraw` replaces it, so it is tried once and may be lost."""
        with suppress(ArmyError):
            open_channel(self.army.home, self.service).redraw(message, replace(card, fallback=None))

    def _patiently(self, call: Callable[[Channel], T]) -> T:
        for wait in WAITS_SECONDS:
            with suppress(Unavailable):
                return call(open_channel(self.army.home, self.service))
            time.sleep(wait)
        return call(open_channel(self.army.home, self.service))
