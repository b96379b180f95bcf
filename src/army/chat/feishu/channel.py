"""Getting a card to Feishu by whichever way is open."""

import logging
from collections.abc import Callable
from typing import TypeVar

from army.chat.base import Card
from army.chat.feishu.api import App, post_to_webhook
from army.chat.feishu.draw import as_text, draw
from army.chat.feishu.settings import Settings
from army.core.errors import CardRefused, Refused

log = logging.getLogger(__name__)
T = TypeVar("T")


class Feishu:
    service = "feishu"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._app = App(settings)

    def send(self, card: Card, key: str, *, reply_to: str | None = None) -> str | None:
        if reply_to or self._settings.has_chat:
            try:
                return _or_fallback(
                    card,
                    lambda each: self._app.send("interactive", draw(each), _key(key, each, card), reply_to=reply_to),
                )
            except Refused as error:
                if reply_to or not self._settings.webhook:
                    raise
                log.warning("%s %s The webhook is used instead.", error.message, error.next)
        _or_fallback(card, lambda each: post_to_webhook(self._settings, "text", {"text": as_text(each)}))
        return None

    def redraw(self, message: str, card: Card) -> None:
        if not self._settings.has_app:
            raise CardRefused("feishu.no_app")
        _or_fallback(card, lambda each: self._app.patch(message, draw(each)))


def _or_fallback(card: Card, deliver: Callable[[Card], T]) -> T:
    try:
        return deliver(card)
    except CardRefused:
        if not card.fallback:
            raise
        return deliver(card.fallback)


def _key(key: str, sent: Card, wanted: Card) -> str:
    """Feishu does not say whether a refused message uses up its uuid."""
    return key if sent is wanted else f"{key} fallback"
