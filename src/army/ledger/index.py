"""An SQLite index of the ledger, so that a long history costs nothing to open. Deleting it loses nothing."""

import sqlite3
import threading
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from army.core import events as e
from army.core.errors import ConfigError
from army.ledger.lines import parse, time_of, to_event

_SCHEMA = """
CREATE TABLE IF NOT EXISTS progress (size INTEGER, lines INTEGER, fingerprint TEXT);
CREATE TABLE IF NOT EXISTS lines (offset INTEGER PRIMARY KEY, at REAL, event TEXT, project TEXT, issue INTEGER);
CREATE INDEX IF NOT EXISTS lines_by_task ON lines (project, issue) WHERE issue IS NOT NULL;
CREATE INDEX IF NOT EXISTS lines_by_event ON lines (event, at);
CREATE TABLE IF NOT EXISTS tasks (project TEXT, issue INTEGER, ended INTEGER, PRIMARY KEY (project, issue));
CREATE INDEX IF NOT EXISTS tasks_by_end ON tasks (ended);
CREATE TABLE IF NOT EXISTS children (
    parent_project TEXT, parent_issue INTEGER, project TEXT, issue INTEGER,
    UNIQUE (parent_project, parent_issue, project, issue));
CREATE TABLE IF NOT EXISTS runs (run TEXT PRIMARY KEY, offset INTEGER, ended INTEGER);
CREATE INDEX IF NOT EXISTS runs_by_end ON runs (ended);
CREATE TABLE IF NOT EXISTS holds (key TEXT PRIMARY KEY, lift_key TEXT, offset INTEGER);
CREATE TABLE IF NOT EXISTS damaged (line INTEGER);
"""
_TABLES = ("progress", "lines", "tasks", "children", "runs", "holds", "damaged")


class Index:
    """One connection serves all threads and stays open, since opening costs more than most queries."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._ledger_stamp: tuple[int, int, int] | None = None
        """The ledger as it was at the last catch-up. While it is the same, it need not be opened."""
        self._in_memory = False
        """Set once the file could not be written, as on a full disk. The ledger must stay readable then."""

    def rows(self, ledger: Path, query: str, values: Sequence[object]) -> list[Any]:
        """Brings the index up to date with the ledger first."""
        with self._lock:
            try:
                return self._caught_up(ledger).execute(query, values).fetchall()
            except (sqlite3.OperationalError, OSError):
                self._in_memory = True
            except sqlite3.DatabaseError:
                self._path.unlink(missing_ok=True)  # It is written without syncing, so a power cut can damage it.
            self.close()
            return self._caught_up(ledger).execute(query, values).fetchall()

    def start_over(self, ledger: Path) -> None:
        """Read the whole ledger again at the next query."""
        self.rows(ledger, "DELETE FROM progress", ())
        self._ledger_stamp = None

    def _caught_up(self, path: Path) -> sqlite3.Connection:
        # Anyone may delete the file at any time, and SQLite will not write to one that is gone.
        index = self._connection if self._connection and self._is_in_place() else self._connect()
        status = path.stat()
        if (stamp := (status.st_ino, status.st_size, status.st_ctime_ns)) != self._ledger_stamp:
            with path.open("rb") as ledger:
                if _progress(index, ledger)[0] != ledger.seek(0, 2) or not ledger.tell():
                    with index:
                        index.execute("BEGIN IMMEDIATE")
                        _catch_up(index, ledger)
            self._ledger_stamp = stamp
        return index

    def _connect(self) -> sqlite3.Connection:
        self.close()
        if not self._in_memory:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        place = ":memory:" if self._in_memory else self._path
        index = self._connection = sqlite3.connect(place, timeout=600, isolation_level=None, check_same_thread=False)
        self._inode = None if self._in_memory else self._path.stat().st_ino
        index.execute("PRAGMA synchronous = OFF")
        if not index.execute("SELECT 1 FROM sqlite_schema WHERE name = 'damaged'").fetchone():
            index.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
        return index

    def _is_in_place(self) -> bool:
        return self._in_memory or (self._path.exists() and self._path.stat().st_ino == self._inode)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._ledger_stamp = None

    __del__ = close


def fingerprint(ledger: BinaryIO, size: int) -> str:
    """A digest of the bytes before `size`. Appending keeps it; replacing, restoring or shortening does not."""
    ledger.seek(max(0, size - 1024))
    return sha256(ledger.read(min(size, 1024))).hexdigest()


def _progress(index: sqlite3.Connection, ledger: BinaryIO) -> tuple[int, int]:
    row = index.execute("SELECT size, lines, fingerprint FROM progress").fetchone()
    return (row[0], row[1]) if row and row[2] == fingerprint(ledger, row[0]) else (0, 0)


def _catch_up(index: sqlite3.Connection, ledger: BinaryIO) -> None:
    offset, number = _progress(index, ledger)
    ledger.seek(0)
    if ledger.read(2) in (b"\xff\xfe", b"\xfe\xff"):  # Skipping every line would forget every cap and approval.
        raise ConfigError("ledger.ledger_encoding", path=ledger.name)
    for table in ("progress",) if offset else _TABLES:
        index.execute(f"DELETE FROM {table}")
    ledger.seek(offset)
    for raw in ledger:
        try:
            if raw.strip(b"\xef\xbb\xbf \t\r\n"):
                _add(index, offset, raw)
        except ValueError:
            if not raw.endswith(b"\n"):
                break  # Still being written, or torn: the next append ends it, and it is reported then.
            index.execute("INSERT INTO damaged VALUES (?)", (number + 1,))
        offset += len(raw)
        number += raw.endswith(b"\n")
    index.execute("INSERT INTO progress VALUES (?, ?, ?)", (offset, number, fingerprint(ledger, offset)))


def _add(index: sqlite3.Connection, offset: int, raw: bytes) -> None:
    line = parse(raw)
    event = to_event(line, offset)
    project, issue = (event.project, event.issue) if event else (line.get("project"), line.get("issue"))
    is_task = isinstance(project, str) and isinstance(issue, int) and abs(issue) < 2**63
    task = (project, issue) if is_task else (None, None)
    name = str(line.get("event", ""))
    index.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", (offset, time_of(line), name, *task))
    match event:
        case e.Opened() | e.Scoped():
            index.execute("REPLACE INTO tasks VALUES (?, ?, NULL)", task)
            if isinstance(event, e.Scoped) and event.parent:
                index.execute("INSERT OR IGNORE INTO children VALUES (?, ?, ?, ?)", (*event.parent, *task))
        case e.Ended():
            index.execute("REPLACE INTO tasks VALUES (?, ?, ?)", (*task, offset))
        case e.Started():
            index.execute("REPLACE INTO runs VALUES (?, ?, NULL)", (event.run, offset))
        case e.RunEnd():
            index.execute("UPDATE runs SET ended = ? WHERE run = ?", (offset, event.run))
        case e.Held():
            index.execute("REPLACE INTO holds VALUES (?, ?, ?)", (repr(event.key), repr(event.lift_key), offset))
        case e.Lifted():
            index.execute("DELETE FROM holds WHERE lift_key = ?", (repr(event.lift_key),))
