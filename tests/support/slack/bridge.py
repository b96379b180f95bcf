"""The bridge in the test's own process, connected through the real SDK."""

import threading

from army.bridge.inbox import Inbox
from army.chat.connect import open_receiver
from army.pipeline import outbox
from army.pipeline.army import Army
from support.world import eventually


class Listening:
    def __init__(self, slack):
        self._slack, self._stop = slack, threading.Event()
        self._receiver = open_receiver(Army.open().home, "slack")
        self.inbox = Inbox(Army.open(), self._receiver)
        self._thread = threading.Thread(target=self._receiver.listen, args=(self, self._stop, 300))
        self._thread.start()
        eventually(lambda: slack.socket.clients)

    def __getattr__(self, name):
        """The connection talks to whichever inbox is the present one."""
        return getattr(self.inbox, name)

    def finish(self):
        """Lets what follows from taps and keywords come to its end, and starts afresh."""
        self._slack.socket.deliver("events_api", {})  # Once this is acknowledged, all before it has been handed on.
        self.inbox.close(seconds=60)
        outbox.flush()
        self.inbox = Inbox(Army.open(), self._receiver)

    def close(self):
        self.inbox.close(seconds=60)
        outbox.flush()
        self._stop.set()
        self._slack.socket.drop()
        self._thread.join()
