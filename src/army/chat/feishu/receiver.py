"""Who may act in Feishu, and listening to them."""

import logging
import threading

from army.catalogue import Phrase
from army.chat.base import Listener
from army.chat.feishu.settings import load_settings
from army.home import Home

log = logging.getLogger(__name__)


class FeishuReceiver:
    service = "feishu"

    def __init__(self, home: Home) -> None:
        self._home, self._at_start = home, load_settings(home)

    def is_approver(self, person: str) -> bool:
        return person in load_settings(self._home).approvers

    def refusal(self, person: str) -> Phrase:
        return Phrase("feishu.stranger", person=person)

    def set_up_hint(self, chat: str) -> str:
        return "" if load_settings(self._home).chat_id else Phrase("feishu.chat_id", chat=chat)

    def listen(self, listener: Listener, stop: threading.Event, give_up_seconds: float) -> None:
        settings = self._at_start
        for name, value in (("FEISHU_APPROVERS", settings.approvers), ("FEISHU_CHAT_ID", settings.chat_id)):
            if not value:
                log.warning("%s is not set. Mention the bot in the group, and it answers with the id for it.", name)
        from army.chat.feishu.connection import Connection  # The SDK takes seconds to load.

        Connection(settings, listener).hold(stop, give_up_seconds)
