"""The local forge's database: one SQLite file for every project of an installation."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from army.core.errors import ConfigError, Unavailable

FORMAT = 1
_BUSY_SECONDS = 60
_SCHEMA = (
    """CREATE TABLE issues (project TEXT, number INTEGER, path TEXT, key TEXT, title TEXT, body TEXT, author TEXT,
        created_at REAL, progress TEXT DEFAULT 'open', PRIMARY KEY (project, number), UNIQUE (project, key))""",
    "CREATE INDEX issues_by_path ON issues (path, number)",
    # `head` is where the branch was last seen. `merge_sha` is written before the base moves, so it proves no merge.
    """CREATE TABLE pulls (project TEXT, number INTEGER, branch TEXT, base TEXT, title TEXT, body TEXT,
        state TEXT DEFAULT 'open', head TEXT, merge_sha TEXT, PRIMARY KEY (project, number))""",
    "CREATE INDEX pulls_by_branch ON pulls (project, branch, number)",
    # A label that was taken off keeps its row.
    """CREATE TABLE labels (project TEXT, number INTEGER, name TEXT, removed_by TEXT,
        PRIMARY KEY (project, number, name))""",
    "CREATE INDEX labels_by_name ON labels (project, name, removed_by)",
    """CREATE TABLE comments (id INTEGER PRIMARY KEY, project TEXT, number INTEGER, key TEXT, author TEXT, body TEXT,
        at REAL, edited INTEGER DEFAULT 0, UNIQUE (project, number, key))""",
    "CREATE TABLE default_branches (project TEXT PRIMARY KEY, branch TEXT)",
    f"PRAGMA user_version = {FORMAT}",
)


class Database:
    """Each use is one transaction on a connection of its own, so threads and processes need nothing more.

    The journal is SQLite's default: with a write-ahead log, even a reader would create files.
    """

    def __init__(self, file: Path) -> None:
        self.file = file

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A database that does not exist yet reads as an empty one, and is not created."""
        written = self.file.exists() and self.file.stat().st_size > 0
        with self._transaction(self.file if written else ":memory:", "BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction(self.file, "BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, target: Path | str, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(target, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
                connection.row_factory = sqlite3.Row
                connection.execute(begin)
                self._prepare(connection)
                yield connection
                connection.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise Unavailable("local.forge_unavailable", file=self.file, error=error) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # The subclasses are faults in a statement, not in the file.
                raise
            raise ConfigError("local.forge_damaged", file=self.file, error=error) from None

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise ConfigError("local.forge_too_new", file=self.file, found=found, known=FORMAT)
        if found == 0:
            for statement in _SCHEMA:
                connection.execute(statement)
