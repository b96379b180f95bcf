"""What several tasks share of the forge's lists, when they are looked at one after the other."""

import time

from army.forge.base import Forge, Reader
from army.pipeline.army import Army

_MOVES_NOTHING = (None, "opened", "adopted", "shown", "told")
"""Any other ledger line may follow a push, a merge, a run or a person's decision, in any process."""


class SharedReads:
    """Good for one round of passes: it does not notice what people do on the forge meanwhile."""

    def __init__(self) -> None:
        self._readers: dict[str, Reader] = {}
        self._ledger_size = 0
        self.began = time.time()
        """Nothing that it holds was read earlier."""

    def forget(self) -> None:
        self._readers, self.began = {}, time.time()

    def drop_outdated(self, army: Army) -> None:
        """Call it before each look or poll."""
        size = army.ledger.size()
        news = army.ledger.lines(offset=self._ledger_size) if size != self._ledger_size else ()
        if not self._readers or any(line.get("event") not in _MOVES_NOTHING for _, line in news):
            self.forget()
        self._ledger_size = size

    def has(self, project: str) -> bool:
        return project in self._readers

    def reader(self, project: str, forge: Forge) -> Reader:
        if project not in self._readers:
            self._readers[project] = forge.reader()
        return self._readers[project]

    def take_poll(self, project: str, forge: Forge) -> None:
        """Share what the poll that has just ended read."""
        self._readers[project] = forge.reader(of_poll=True)
