"""The thread that takes cards and notices to one chat, and what it does when that fails."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from army.chat import connect
from army.core.errors import ArmyError, Unavailable
from army.core.faults import classify
from army.core.forge_types import Ref
from army.core.notices import Notice, Told
from army.ledger.tail import Tail
from army.pipeline import cards, failures, holds, notices
from army.pipeline.army import Army

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 5.0
LONGEST_WAIT_SECONDS = 900.0
_THREAD = "chat courier"

Errand = Ref | Notice | None
"""A task's cards, a notice, or looking for those that no pass over a task will bring."""


def flush() -> None:
    """Wait until everything that was handed over has been tried."""
    while couriers := [each for each in threading.enumerate() if each.name == _THREAD and each.is_alive()]:
        couriers[0].join()


@dataclass
class _Backoff:
    """The wait after a failure, which is longer each time."""

    until: float = 0
    seconds: float = 0
    complaint: str = ""

    def begin(self, at_least: float) -> None:
        self.seconds = min(max(2 * self.seconds, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
        self.until = time.monotonic() + max(self.seconds, at_least)

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.until


class Courier:
    def __init__(self, service: str) -> None:
        self.service = service
        self._lock = threading.Lock()
        self._errands: list[Errand] = []
        self._is_running = False
        self._tail: Tail | None = None
        """Follows the ledger from the last look that found nothing due."""
        self._backoffs: defaultdict[str, _Backoff] = defaultdict(_Backoff)
        """By the subject of the hold that the failure placed."""

    def look_around(self, army: Army) -> None:
        if not (tail := self._tail) or tail.has_news():
            self.carry(army, None)

    def carry(self, army: Army, errand: Errand) -> None:
        with self._lock:
            if errand not in self._errands:
                self._errands.append(errand)
            if not self._is_running and self._may_try(self.service):
                threading.Thread(target=self._work, args=(army,), name=_THREAD, daemon=False).start()
                self._is_running = True

    def _work(self, army: Army) -> None:
        for errand in self._next():
            try:
                self._run(army, errand)
            except Exception as error:
                self._failed(army, errand, error)

    def _next(self) -> Iterator[Errand]:
        while True:
            with self._lock:
                if not self._errands or not self._may_try(self.service):
                    self._is_running = False
                    return
                errand = self._errands.pop(0)
            if self._may_try(self._subject(errand)):
                yield errand

    def _run(self, army: Army, errand: Errand) -> None:
        passed = [self._subject(errand)]
        if errand is None:
            self._look(army)
        else:
            channel = connect.open_channel(army.home, self.service)
            if isinstance(errand, Notice):
                reached = notices.tell_notice(army, channel, errand)
            else:
                reached = cards.tell_task(army, channel, errand)
            passed += [self.service] * reached
        for subject in passed:
            self._backoffs.pop(subject, None)
        failures.chat_passed(army, passed)

    def _look(self, army: Army) -> None:
        """Queue the notices, the cards of tasks that have ended, and the cards that failed last time."""
        tail = Tail(army.ledger)
        notices.post_holds(army)
        open_tasks, standing = army.ledger.open_tasks(), holds.on_cards(army, self.service)
        told = cards.latest(army.ledger.events(Told, since=time.time() - notices.NEWS_SECONDS), self.service)
        refs = {each.ref for each in told.values() if each.ref and not each.final} - set(open_tasks)
        refs |= {ref for ref in open_tasks if self._subject(ref) in standing}
        due: list[Errand] = [*notices.due(army, self.service)]
        due += sorted(ref for ref in refs if ref.project in army.config.projects)
        failures.chat_passed(army, standing - set(map(self._subject, due)))
        self._tail = None if due else tail
        with self._lock:
            self._errands = list(dict.fromkeys([*due, *self._errands]))

    def _failed(self, army: Army, errand: Errand, error: Exception) -> None:
        asked_until = error.not_before if isinstance(error, Unavailable) else None
        is_one_card = classify(error, "chat").scope == "card"
        subject = self._subject(errand) if is_one_card else self.service
        backoff, self._tail = self._backoffs[subject], None
        backoff.begin(at_least=(asked_until or 0) - time.time())
        if not is_one_card:
            with self._lock:
                self._errands.append(errand)
        if (complaint := failures.explain(error).text) != backoff.complaint:
            log.warning("The chat is told later. %s", complaint)
        backoff.complaint = complaint
        try:
            failures.record(army, error, "chat", None, subject=subject, may_retry=bool(asked_until))
        except (ArmyError, OSError):
            log.exception("The chat's failure could not be written to the ledger.")

    def _subject(self, errand: Errand) -> str:
        return holds.subject_of_card(self.service, errand.key if isinstance(errand, Notice) else errand or "notices")

    def _may_try(self, subject: str) -> bool:
        return not (backoff := self._backoffs.get(subject)) or backoff.is_over
