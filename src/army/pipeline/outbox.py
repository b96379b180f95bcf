"""Telling a person, once, that it is their turn.

Nothing here waits for a chat or raises, apart from `tell_task`: each chat has a courier whose thread does the talking,
and a process that is about to exit lets it finish. What it could not deliver is still due on the next pass, in any
process, since only the ledger says what was told.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from army.chat import connect
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.view import View
from army.pipeline import cards, failures, holds, notices
from army.pipeline.army import Army
from army.pipeline.courier import Courier, flush as flush

log = logging.getLogger(__name__)

_couriers: WeakKeyDictionary[Army, dict[str, Courier]] = WeakKeyDictionary()


def has_channel(army: Army) -> bool:
    """Whether a chat is set up to take cards."""
    return bool(connect.channels(army.home))


def about_task(army: Army, view: View) -> None:
    """Have its cards brought up to date. Call it after each pass over a task, outside its lock."""
    with _logged():
        for courier in _couriers_of(army):
            if cards.has_news(view, courier.service):
                courier.carry(army, view.ref)


def about_army(army: Army) -> None:
    """Have the notices that are due sent. A dispatcher calls it after each poll, and on new ledger lines."""
    with _logged():
        for courier in _couriers_of(army):
            courier.look_around(army)


def tell(army: Army, key: str, title: str, text: str) -> None:
    """Plain text, once for each `key`. With no chat it is dropped, so that setting one up brings no backlog."""
    with _logged():
        notices.post(army, key, title, text, connect.channels(army.home))
        about_army(army)


def tell_task(army: Army, ref: Ref, *, again: bool = False) -> None:
    """Wait until the task's card is in every chat. A failure is raised once the other chats have had theirs."""
    failed = []
    for service in connect.channels(army.home):
        try:
            cards.tell_task(army, connect.open_channel(army.home, service), ref, again=again)
        except ArmyError as error:
            failed.append(error)
    if failed:
        raise failed[0]


def bridge_failed(army: Army, service: str, error: ArmyError) -> None:
    """A bridge could not listen. The ledger line stands until one has connected."""
    failures.record(army, error, "chat", None, subject=holds.subject_of_bridge(service))
    about_army(army)


def bridge_connected(army: Army, service: str) -> None:
    failures.chat_passed(army, [holds.subject_of_bridge(service)])


def _couriers_of(army: Army) -> list[Courier]:
    known = _couriers.setdefault(army, {})
    return [known.setdefault(service, Courier(service)) for service in connect.channels(army.home)]


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("The chat is told later.")
