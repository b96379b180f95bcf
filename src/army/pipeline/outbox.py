"""Telling a person, once, that it is their turn.

Nothing here waits for the chat or raises: a courier's thread does the talking, and a process that is about to exit
lets it finish. What it could not deliver is still due on the next pass, in any process, since only the ledger says
what was told.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from army.chat import connect
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import cards
from army.pipeline.army import Army

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 5.0
LONGEST_WAIT_SECONDS = 900.0
_THREAD = "chat courier"


def has_channel(army: Army) -> bool:
    """Whether anything that is told can reach a person."""
    with _courier(army).log_errors():
        return connect.has_channel(army.home)
    return False


def about_task(army: Army, view: View) -> None:
    """After each pass over a task, outside its lock."""
    with (courier := _courier(army)).log_errors():
        if has_channel(army) and cards.has_news(view):
            courier.carry(army, view.ref)


def about_army(army: Army) -> None:
    """After each poll of a dispatcher, and whenever it finds new ledger lines."""
    with (courier := _courier(army)).log_errors():
        if has_channel(army) and courier.looked_at != army.ledger.size():
            courier.carry(army, None)


def tell(army: Army, key: str, title: str, text: str) -> None:
    """Plain text, once for each `key`. With no chat it is dropped, so that setting one up brings no backlog."""
    with _courier(army).log_errors():
        if has_channel(army):
            cards.post(army, key, title, text)
            about_army(army)


def flush() -> None:
    """Wait until everything that was handed over has been tried."""
    while couriers := [each for each in threading.enumerate() if each.name == _THREAD and each.is_alive()]:
        couriers[0].join()


class _Courier:
    """Its rounds are a task's cards, or with None everything else. After a failure it rests, for longer each time."""

    def __init__(self) -> None:
        self.looked_at = -1
        """The ledger's size before the last complete round over everything else."""
        self._lock = threading.Lock()
        self._rounds: list[Ref | None] = []
        self._out = False
        self._rest_until, self._rest_seconds = 0.0, 0.0
        self._complaint = ""

    def carry(self, army: Army, ref: Ref | None) -> None:
        with self._lock:
            if ref not in self._rounds:
                self._rounds.append(ref)
            if not self._out and time.monotonic() >= self._rest_until:
                threading.Thread(target=self._walk, args=(army,), name=_THREAD, daemon=False).start()
                self._out = True

    def _walk(self, army: Army) -> None:
        for ref in self._due():
            with self.log_errors(self._rest):
                size = army.ledger.size()
                if ref:
                    cards.tell_task(army, ref)
                elif cards.tell_the_rest(army):
                    self.looked_at = size
                else:
                    self._rest()

    def _due(self) -> Iterator[Ref | None]:
        while True:
            with self._lock:
                if not self._rounds or time.monotonic() < self._rest_until:
                    self._out = False
                    return
                ref = self._rounds.pop(0)
            yield ref

    def _rest(self) -> None:
        now = time.monotonic()
        again = now < self._rest_until + LONGEST_WAIT_SECONDS
        self._rest_seconds = min(max(2 * self._rest_seconds * again, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
        self._rest_until, self.looked_at = now + self._rest_seconds, -1

    @contextmanager
    def log_errors(self, then: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Logs a failure, and the same one only once."""
        try:
            yield
        except Exception as error:
            then()
            expected = isinstance(error, ArmyError)
            complaint = f"{error.message} {error.next}" if isinstance(error, ArmyError) else repr(error)
            if complaint != self._complaint:
                log.warning("The chat is told later. %s", complaint, exc_info=not expected)
            self._complaint = complaint


_couriers: WeakKeyDictionary[Army, _Courier] = WeakKeyDictionary()


def _courier(army: Army) -> _Courier:
    return _couriers.setdefault(army, _Courier())
