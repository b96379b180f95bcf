"""The bridge as a process, or as one process for each chat."""

import logging
import multiprocessing
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from army.bridge.inbox import Inbox
from army.chat.connect import open_receiver
from army.core.errors import ArmyError, ConfigError
from army.pipeline import people
from army.pipeline.army import Army
from army.process.signals import on_stop
from army.text.escape import for_terminal

log = logging.getLogger(__name__)

LONGEST_WAIT_SECONDS = 60


def serve(services: Sequence[str], give_up_seconds: float) -> None:
    """Listen to these chats until a signal says to stop."""
    _log_to_stderr()
    stop = threading.Event()
    with on_stop(lambda _: stop.set()):
        if len(services) == 1:
            _listen(services[0], stop, give_up_seconds)
        else:
            if not Army.open().lock("bridges").acquire(wait=False):
                raise ArmyError("chat.bridge_running")
            _keep_listening([_Child(service) for service in services], stop, give_up_seconds)


def _listen(service: str, stop: threading.Event, give_up_seconds: float) -> None:
    army = Army.open()
    if not army.lock(f"bridge-{service}").acquire(wait=False):
        raise ArmyError("chat.bridge_running")
    receiver = open_receiver(army.home, service)
    with closing(Inbox(army, receiver)) as inbox:
        try:
            receiver.listen(inbox, stop, give_up_seconds)
        except ArmyError as error:
            people.bridge_failed(army, service, error)
            raise


@dataclass
class _Child:
    service: str
    process: BaseProcess | None = None
    starts: int = 0
    not_before: float = 0

    @property
    def is_misconfigured(self) -> bool:
        return self.process is not None and self.process.exitcode == ConfigError.exit_code


def _keep_listening(children: list[_Child], stop: threading.Event, give_up_seconds: float) -> None:
    """Keep a process running for each chat. Only a new one cures a deaf SDK, and the other chats must go on."""
    while not stop.wait(0.2):
        if all(child.is_misconfigured for child in children):
            raise SystemExit(ConfigError.exit_code)
        for child in children:
            if not (child.process and child.process.is_alive()) and time.monotonic() >= child.not_before:
                # Forked, so that it has its own copy of `stop`, and the signal handler that sets it.
                arguments = (child.service, stop, give_up_seconds)
                child.process = multiprocessing.get_context("fork").Process(target=_as_child, args=arguments)
                child.process.start()
                child.not_before = time.monotonic() + min(2**child.starts, LONGEST_WAIT_SECONDS)
                child.starts += 1
    for process in (started := [child.process for child in children if child.process]):
        process.terminate()
    for process in started:
        process.join()


def _as_child(service: str, stop: threading.Event, give_up_seconds: float) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        stop.set()

    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        _listen(service, stop, give_up_seconds)
    except ArmyError as error:
        log.error("%s: %s", service, error.text)
        sys.exit(error.exit_code)


class _Inert(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(super().format(record))


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Inert())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("army").setLevel(logging.INFO)
