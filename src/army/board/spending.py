"""Today's and yesterday's cost, kept current as the ledger grows."""

from datetime import timedelta

from army.ledger.store import Ledger
from army.ledger.tail import Tail
from army.reports.cost import Account, Spend
from army.timezone import day_begins, local_date

SMALL_LEDGER_BYTES = 4 * 2**20


class RecentSpending:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._is_put_off = ledger.size() > SMALL_LEDGER_BYTES
        self._start_afresh()

    def count(self) -> tuple[Spend, Spend] | None:
        """With a large ledger the first call gives None, so that the first page does not wait for it."""
        if self._is_put_off:
            self._is_put_off = False
            return None
        if (news := self._tail.read()).replaced:
            self._start_afresh()
            news = self._tail.read()
        for offset, line in news.lines:
            self._spent.add_line(self._ledger, offset, line)
        today = local_date()
        return self._spent.on(today), self._spent.on(today - timedelta(1))

    def _start_afresh(self) -> None:
        self._spent, self._tail = Account(), Tail(self._ledger, since=day_begins(local_date() - timedelta(1)))
