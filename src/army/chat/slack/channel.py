"""Getting a card to Slack."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from slack_sdk.web import SlackResponse

from army.chat.base import Card
from army.chat.pictures import uploaded
from army.chat.slack.address import Address
from army.chat.slack.api import Api
from army.chat.slack.draw import draw
from army.chat.slack.settings import Settings
from army.core.errors import CardRefused, Refused
from army.home import Home

PICTURE_WAITS_SECONDS = (1.0, 2.0, 4.0)
"""Slack refuses a block whose file it is still processing, and does not say when it is done."""


class Slack:
    service = "slack"

    def __init__(self, home: Home, settings: Settings) -> None:
        self._channel = settings.channel
        self._api = Api(home, settings)

    def send(self, card: Card, key: str, *, reply_to: str | None = None, only_for: str | None = None) -> str | None:
        """Slack has nothing like a `key`: a card is sent again if army is killed before it has noted it."""
        to = Address.of(reply_to) if reply_to else Address(self._channel, "")
        # A private reply that opened a thread would never be seen, and a direct conversation needs none.
        thread = to.thread or ("" if only_for or to.channel.startswith("D") else to.ts)
        where = {"channel": to.channel, "thread_ts": thread or None}
        if only_for:
            self._deliver(card, partial(self._api.call, "chat_postEphemeral", user=only_for, **where))
            return None
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        sent = self._deliver(card, partial(self._api.call, "chat_postMessage", **where, **quiet))
        return str(Address(sent["channel"], sent["ts"], thread))

    def redraw(self, message: str, card: Card) -> None:
        at = Address.of(message)
        try:
            self._deliver(card, partial(self._api.call, "chat_update", channel=at.channel, ts=at.ts))
        except Refused as error:
            if at.channel == self._channel:
                raise
            # A channel that army has left says nothing about the one that it uses now.
            raise CardRefused("slack.slack_content.elsewhere") from error

    def _deliver(self, card: Card, call: Callable[..., SlackResponse]) -> SlackResponse:
        def attempt(form: Card) -> SlackResponse:
            content = draw(form, uploaded(form, self._api.upload))
            for wait in PICTURE_WAITS_SECONDS if form.pictures else ():
                with suppress(CardRefused):
                    return call(**content)
                time.sleep(wait)
            return call(**content)

        return card.deliver(attempt)
