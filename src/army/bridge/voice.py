"""How the bridge answers: in the configured language, under the message that it is about."""

from secrets import token_hex

from army.chat.card import Card
from army.chat.connect import open_channel
from army.chat.words import Words
from army.core.notices import Answered
from army.pipeline.army import Army


class Voice:
    def __init__(self, army: Army) -> None:
        self._army = army
        self.say = Words(army.settings.language)

    def reply(self, to: str, card: Card, key: str | None = None) -> str:
        return open_channel(self._army.home).send(card, key or token_hex(8), reply_to=to) or ""

    def answer(self, message: str, card: Card) -> str:
        """The one reply that a message is owed."""
        sent = self.reply(message, card, key=message)
        self._army.ledger.append(Answered(key=message))
        return sent

    def redraw(self, message: str, card: Card) -> None:
        open_channel(self._army.home).redraw(message, card)
