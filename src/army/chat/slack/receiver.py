"""Who may act in Slack, and listening to them."""

import logging
import threading

from army.catalogue import Phrase
from army.chat.base import Listener
from army.chat.slack.connection import Connection
from army.chat.slack.settings import Settings, load_settings
from army.home import Home

log = logging.getLogger(__name__)


class SlackReceiver:
    service = "slack"

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._at_start = home, settings

    def is_approver(self, person: str) -> bool:
        return person in load_settings(self._home).approvers

    def refusal(self, person: str) -> Phrase:
        return Phrase("slack.stranger", person=person)

    def set_up_hint(self, chat: str) -> str:
        return "" if load_settings(self._home).channel else Phrase("slack.channel_id", chat=chat)

    def listen(self, listener: Listener, stop: threading.Event, give_up_seconds: float) -> None:
        settings = self._at_start
        for name, value in (("SLACK_APPROVERS", settings.approvers), ("SLACK_CHANNEL", settings.channel)):
            if not value:
                log.warning("%s is not set. Mention the app in the channel, and it answers with the id for it.", name)
        Connection(self._home, settings, listener).hold(stop, give_up_seconds)
