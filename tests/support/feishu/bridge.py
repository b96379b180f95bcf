"""The bridge: as the real process with the real SDK, or its inbox alone, which saves the SDK's slow import."""

import os
import subprocess
import threading
from contextlib import contextmanager

from army.bridge.inbox import Inbox
from army.chat.connect import open_receiver
from army.chat.feishu.events import read_message, read_tap, write_toast
from army.pipeline import outbox
from army.pipeline.army import Army
from support.world import BIN, eventually


@contextmanager
def bridge_process(log, *args, command=("feishu-bridge",), **env):
    with log.open("w") as output:
        process = subprocess.Popen(
            [BIN / command[0], *command[1:], *args], stdout=output, stderr=output, env=os.environ | env
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def connected(feishu, process, times=1):
    eventually(lambda: feishu.socket.connections >= times or process.poll() is not None, seconds=180)
    assert process.poll() is None, "the bridge has exited"


def _inbox():
    army = Army.open()
    return Inbox(army, open_receiver(army.home, "feishu"))


class InProcess:
    def __init__(self, feishu):
        self.inbox = _inbox()
        self.answering = threading.Event.set
        """Called with the event that says that a tap's answer has left."""
        feishu.deliver = self._deliver

    def _deliver(self, envelope):
        if envelope["header"]["event_type"] == "card.action.trigger":
            toast = self.inbox.tap(read_tap(envelope["event"]), answered := threading.Event())
            self.answering(answered)
            return write_toast(toast)
        if message := read_message(envelope["event"]):
            self.inbox.message(message)
        return None

    def finish(self):
        """Lets what follows from taps and keywords come to its end, and starts afresh."""
        self.close()
        self.inbox = _inbox()

    def close(self):
        self.inbox.close(seconds=60)
        outbox.flush()
