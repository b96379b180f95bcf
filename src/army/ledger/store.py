"""Reading and writing the ledger."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from army.core.events import Ended, Event, Held, Started
from army.core.forge_types import Ref
from army.core.record import Record, cycles
from army.home import Home
from army.ledger.append import open_locked, write_line
from army.ledger.index import Index
from army.ledger.lines import Line, parse, to_event, to_line
from army.text.secrets import mask_all

E = TypeVar("E", bound=Event)
T = TypeVar("T")
ROOM_BYTES = 4 * 2**20
_FALLOC_FL_KEEP_SIZE = 1
_PROSE = {"reason", "why", "summary", "description", "tried", "note", "tail", "comments", "override", "feedback"}
"""The keys whose secrets are masked. An issue's own text is not, since it is compared with the forge's."""


class Ledger:
    """Safe to share between threads. Reading creates nothing but the index."""

    def __init__(self, home: Home) -> None:
        self.path = home.ledger
        self._index = Index(home.cache / "ledger-3.sqlite")
        self._held = threading.local()

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Nobody else appends meanwhile, so a count and the append that depends on it are one step."""
        if (descriptor := getattr(self._held, "descriptor", None)) is not None:
            yield descriptor
            return
        descriptor = self._held.descriptor = open_locked(str(self.path))
        try:
            yield descriptor
        finally:
            self._held.descriptor = None
            os.close(descriptor)

    def append(self, event: Event, ref: Ref | None = None) -> None:
        if ref:
            event = replace(event, project=ref.project, issue=ref.issue)
        line = to_line(event)
        for prose in _PROSE & line.keys():
            line[prose] = mask_all(line[prose])
        with self.locked() as descriptor:
            write_line(descriptor, line)
            _keep_room(descriptor)

    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def history(self, ref: Ref) -> list[Event]:
        return self._events(Event, "SELECT offset FROM lines WHERE project = ? AND issue = ? ORDER BY offset", *ref)

    def record(self, ref: Ref) -> Record:
        """The task's current cycle."""
        return cycles(self.history(ref))[-1]

    def events(self, *kinds: type[E], since: float = 0, last: int = -1) -> list[E]:
        """Those of these kinds and their subclasses, oldest first. `last` keeps only that many of the newest."""
        names = [name for name, kind in Event.types.items() if issubclass(kind, kinds)]
        where = f"event IN ({', '.join('?' * len(names))}) AND at >= ?"
        query = f"SELECT offset FROM lines INDEXED BY lines_by_event WHERE {where} ORDER BY offset DESC LIMIT ?"
        return self._events(kinds, query, *names, since, last)[::-1]

    def open_tasks(self) -> list[Ref]:
        return [Ref(*row) for row in self._rows("SELECT project, issue FROM tasks WHERE ended IS NULL")]

    def open_tasks_with(self, kind: type[Event]) -> list[Ref]:
        """The open tasks that have such an event."""
        has = "SELECT 1 FROM lines INDEXED BY lines_by_task WHERE project = tasks.project AND issue = tasks.issue"
        query = f"SELECT project, issue FROM tasks WHERE ended IS NULL AND EXISTS ({has} AND event = ?)"
        return [Ref(*row) for row in self._rows(query, kind.name)]

    def issues(self, project: str) -> set[int]:
        """Those that are or have been tasks."""
        return {issue for (issue,) in self._rows("SELECT issue FROM tasks WHERE project = ?", project)}

    def ended_tasks(self, *, last: int = -1) -> list[Ended]:
        """Newest first."""
        return self._events(Ended, "SELECT ended FROM tasks WHERE ended IS NOT NULL ORDER BY ended DESC LIMIT ?", last)

    def children(self, parent: Ref) -> list[Ref]:
        """Every task that was ever drafted under this one, in that order."""
        query = "SELECT project, issue FROM children WHERE parent_project = ? AND parent_issue = ? ORDER BY rowid"
        return [Ref(*row) for row in self._rows(query, *parent)]

    def run(self, run: str) -> Started | None:
        return next(iter(self._events(Started, "SELECT offset FROM runs WHERE run = ?", run)), None)

    def unfinished_runs(self) -> list[Started]:
        return self._events(Started, "SELECT offset FROM runs WHERE ended IS NULL")

    def holds(self) -> list[Held]:
        """Those that nothing has lifted, oldest first."""
        return self._events(Held, "SELECT offset FROM holds ORDER BY offset")

    def last_before(self, time: float) -> int:
        """The offset of the last event that is stamped earlier than `time`, or -1."""
        query = "SELECT offset FROM lines NOT INDEXED WHERE at < ? AND event != '' ORDER BY offset DESC LIMIT 1"
        return next((offset for (offset,) in self._rows(query, time)), -1)

    def damaged_lines(self) -> list[int]:
        """The numbers of the lines that were skipped, a torn last one included."""
        unread = self._rows("SELECT lines + 1 FROM progress WHERE size < ?", self.size())
        return [number for (number,) in self._rows("SELECT line FROM damaged") + unread]

    def lines(self, *, offset: int = 0, since: float = 0, ref: Ref | None = None) -> Iterator[tuple[int, Line]]:
        """Every readable line with its offset, also the hook's and the original scripts'."""
        where, task = (" AND project = ? AND issue = ?", tuple(ref)) if ref else ("", ())
        query = f"SELECT offset FROM lines WHERE offset >= ? AND at >= ?{where} ORDER BY offset LIMIT 5000"
        while page := self._read(lambda raw, at: (at, parse(raw)), query, offset, since, *task):
            yield from page
            offset = page[-1][0] + 1

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._index.rows(self.path, query, values) if self.path.exists() else []

    def _read(self, convert: Callable[[bytes, int], T], query: str, *values: object) -> list[T]:
        def read() -> list[T]:
            if not (offsets := [offset for (offset,) in self._rows(query, *values)]):
                return []
            with self.path.open("rb") as file:
                return [convert(file.readline(), offset) for offset in map(file.seek, offsets)]

        try:
            return read()
        except ValueError:  # A line was damaged after it was indexed.
            self._index.start_over(self.path)
            return read()

    def _events(self, kinds: type[E] | tuple[type[E], ...], query: str, *values: object) -> list[E]:
        return [event for event in self._read(_event_in, query, *values) if isinstance(event, kinds)]


@lru_cache(maxsize=1024)
def _event_in(raw: bytes, offset: int) -> Event | None:
    """Remembered, since each step of a task reads its whole history again."""
    return to_event(parse(raw), offset)


def _keep_room(descriptor: int) -> None:
    """Have the file own blocks past its end, so that it can still grow once something else has filled the disk.

    A spare file would not do: whatever is filling the disk takes its room as soon as it is deleted.
    """
    import ctypes  # Only a command that writes needs it.

    disk = os.fstatvfs(descriptor)
    if disk.f_bavail * disk.f_frsize > 2 * ROOM_BYTES:  # On tmpfs a call that fails gives back the earlier ones' room.
        start, length = ctypes.c_int64(os.fstat(descriptor).st_size), ctypes.c_int64(ROOM_BYTES)
        ctypes.CDLL(None).fallocate(descriptor, _FALLOC_FL_KEEP_SIZE, start, length)  # Not every file system can.
