"""Following the ledger as it grows, also when it is replaced, restored or shortened meanwhile."""

import time
from dataclasses import dataclass, field

from army.ledger.index import fingerprint
from army.ledger.lines import Line, time_of
from army.ledger.store import Ledger


@dataclass(frozen=True)
class News:
    lines: list[tuple[int, Line]] = field(default_factory=list)
    """With their offsets, oldest first."""
    replaced: bool = False
    """What was read before may no longer be true. `lines` are then those stamped later than any given so far."""

    def __bool__(self) -> bool:
        return self.replaced or bool(self.lines)


class Tail:
    """Gives each line once: those appended from now on, or with `since` also the older ones from that time on."""

    def __init__(self, ledger: Ledger, *, since: float | None = None) -> None:
        self._ledger = ledger
        self._since = time.time() if since is None else since
        self._stamp = self._file_stamp() if since is None else ()
        self._size = self._next = ledger.size() if since is None else 0
        self._fingerprint = self._fingerprint_at(self._size)

    @classmethod
    def resume(cls, ledger: Ledger, mark: str) -> "Tail":
        """Goes on where the tail that gave this `mark` stopped. Any other text counts as a replaced ledger."""
        tail = cls(ledger, since=0)
        try:
            following, size, tail._fingerprint = mark.split()
            tail._next, tail._size = int(following), int(size)
        except ValueError:
            tail._fingerprint = ""
        return tail

    @property
    def mark(self) -> str:
        """For a reader that keeps its place between processes. After a replacement, `resume` gives every line."""
        return f"{self._next} {self._size} {self._fingerprint}"

    def has_news(self) -> bool:
        """Whether `read` may have something. It costs one `stat`."""
        return self._file_stamp() != self._stamp

    def read(self) -> News:
        if (stamp := self._file_stamp()) == self._stamp:
            return News()
        size = self._ledger.size()
        replaced = self._fingerprint_at(self._size) != self._fingerprint
        marked = self._fingerprint_at(size)
        if replaced or (not self._stamp and not self._next):
            lines, self._next = list(self._ledger.lines(since=self._since)), size
        else:
            lines = list(self._ledger.lines(offset=self._next))
        if lines:
            self._next = lines[-1][0] + 1
            self._since = max(self._since, time_of(lines[-1][1]) + 0.0005)  # Lines are stamped to the millisecond.
        self._stamp, self._size, self._fingerprint = stamp, size, marked
        return News(lines, replaced)

    def _file_stamp(self) -> tuple[int, ...]:
        try:
            found = self._ledger.path.stat()
        except FileNotFoundError:
            return (0,)
        return found.st_ino, found.st_size, found.st_mtime_ns

    def _fingerprint_at(self, size: int) -> str:
        try:
            with self._ledger.path.open("rb") as file:
                return fingerprint(file, size) if size else "empty"
        except FileNotFoundError:
            return "empty"
