"""The bridge as a process."""

import logging
import threading
from contextlib import closing

from army.bridge.inbox import Inbox
from army.chat.connect import open_receiver
from army.core.errors import ArmyError
from army.pipeline.army import Army
from army.process.signals import on_stop
from army.text.escape import for_terminal


def serve(army: Army, service: str, give_up_seconds: float) -> None:
    """Listen to one chat until a signal says to stop."""
    if not army.lock(f"bridge-{service}").acquire(wait=False):
        raise ArmyError("chat.bridge_running")
    _log_to_stderr()
    receiver, stop = open_receiver(army.home, service), threading.Event()
    with on_stop(lambda _: stop.set()), closing(Inbox(army, receiver)) as inbox:
        receiver.listen(inbox, stop, give_up_seconds)


class _Inert(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(super().format(record))


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Inert())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("army").setLevel(logging.INFO)
