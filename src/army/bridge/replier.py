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
from army.core.notices import Answered
from army.pipeline.army import Army

T = TypeVar("T")

WAITS_SECONDS: tuple[float, ...] = (2, 5, 15, 30, 60, 120, 300)
"""No later pass brings a reply, as it does a task's card, and a reply may have been paid for."""


class Voice:
    def __init__(self, army: Army, service: str) -> None:
        self.army, self.service = army, service
        self.words = Words(army.settings.language)

    def reply(self, to: str, card: Card, key: str | None = None) -> str:
        once = key or token_hex(8)
        return self._patiently(lambda channel: channel.send(card, once, reply_to=to)) or ""

    def answer(self, message: str, card: Card) -> str:
        """The one reply that a message is owed."""
        sent = self.reply(message, card, key=message)
        self.army.ledger.append(Answered(key=message))
        return sent

    def redraw(self, message: str, card: Card) -> None:
        self._patiently(lambda channel: channel.redraw(message, card))

    def sketch(self, message: str, card: Card) -> None:
        """Something that a later `redraw` replaces, so it is tried once and may be lost."""
        with suppress(ArmyError):
            open_channel(self.army.home, self.service).redraw(message, replace(card, fallback=None))

    def _patiently(self, call: Callable[[Channel], T]) -> T:
        for wait in WAITS_SECONDS:
            with suppress(Unavailable):
                return call(open_channel(self.army.home, self.service))
            time.sleep(wait)
        return call(open_channel(self.army.home, self.service))
