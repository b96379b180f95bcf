"""Getting a card to Feishu by whichever way is open."""

import logging

from army.chat.base import Card
from army.chat.feishu.api import App, Json, post_to_webhook
from army.chat.feishu.draw import as_text, draw
from army.chat.feishu.settings import Settings
from army.chat.pictures import uploaded
from army.core.errors import CardRefused, Refused

log = logging.getLogger(__name__)


class Feishu:
    service = "feishu"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._app = App(settings)

    def send(self, card: Card, key: str, *, reply_to: str | None = None, only_for: str | None = None) -> str | None:
        def attempt(form: Card) -> str:
            # Feishu does not say whether a refused message uses up its uuid.
            once = key if form is card else f"{key} fallback" + " bare" * (form is not card.fallback)
            return self._app.send("interactive", self._drawn(form), once, reply_to=reply_to)

        if reply_to or self._settings.has_chat:
            try:
                return card.deliver(attempt)
            except Refused as error:
                if reply_to or not self._settings.webhook:
                    raise
                log.warning("%s The webhook is used instead.", error.text)
        card = card.fallback if card.pictures and card.fallback else card
        card.deliver(lambda form: post_to_webhook(self._settings, "text", {"text": as_text(form)}))
        return None

    def redraw(self, message: str, card: Card) -> None:
        if not self._settings.has_app:
            raise CardRefused("feishu.no_app")
        card.deliver(lambda form: self._app.patch(message, self._drawn(form)))

    def _drawn(self, card: Card) -> Json:
        return draw(card, uploaded(card, self._app.upload))
