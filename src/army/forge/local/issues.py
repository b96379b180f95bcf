"""The local forge's issues, labels and comments. Whoever can write the database is trusted."""

import os
import time
from collections.abc import Collection, Sequence
from sqlite3 import Connection, Row

from army.config.schema import Project
from army.core.errors import ConfigError, Refused
from army.core.forge_types import ELIGIBLE, Attachments, Comment, Issue, Pull
from army.core.steps import State
from army.forge.local.database import Database
from army.git.branches import main_work_tree
from army.home import Home, operator

FIRST_PULL = 1_000_001
"""Labels and comments go by number, so pull requests count from here, and issues run 1, 2, 3 without gaps."""
_ONE = "project = ? AND number = ?"


class LocalIssues:
    def __init__(self, project: Project, home: Home) -> None:
        if project.path is None:
            raise ConfigError("local.bad_config", project=project.name)
        self._project = project
        self._path = project.path
        self._name = project.name
        self._database = Database(home.data / "forge.sqlite")

    def eligible(self) -> dict[int, tuple[str, ...]]:
        query = """SELECT number FROM labels JOIN issues USING (project, number)
            WHERE project = ? AND name = ? AND removed_by IS NULL AND progress = 'open' ORDER BY number"""
        with self._database.reading() as db:
            return {number: self._labels(db, number) for (number,) in db.execute(query, (self._name, ELIGIBLE))}

    def issue(self, number: int, known: Issue | None = None) -> Issue | None:
        if not 0 < number < FIRST_PULL:
            return None
        with self._database.reading() as db:
            return self._issue(db, number)

    def create_issue(self, key: str, title: str, body: str, labels: Sequence[str] = ()) -> int:
        # Projects in one repository count together, as on GitHub: the number names a branch there.
        last = """SELECT max(coalesce((SELECT max(number) FROM issues WHERE project = ?), 0),
            coalesce((SELECT max(number) FROM issues WHERE path = ?), 0))"""
        path = storable(os.path.realpath(self._path if self._project.is_folder else main_work_tree(self._path)))
        with self._database.writing() as db:
            if row := db.execute("SELECT * FROM issues WHERE project = ? AND key = ?", (self._name, key)).fetchone():
                return int(row["number"])
            number: int = db.execute(last, (self._name, path)).fetchone()[0] + 1
            values = (self._name, number, path, key, storable(title), storable(body), operator(), time.time())
            db.execute("INSERT INTO issues VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'open')", values)
            self._add_labels(db, number, labels)
            return number

    def edit_issue(self, number: int, title: str, body: str) -> None:
        self._update("issues", number, title=storable(title), body=storable(body))

    def close_issue(self, number: int, *, completed: bool) -> None:
        self._update("issues", number, progress="done" if completed else "cancelled")

    def link_subtask(self, parent: int, child: int) -> None:
        """There is no page to show it on; the ledger has the relation."""

    def create_labels(self, *, priorities: bool = True) -> None:
        """Any label can be used without being made first."""

    def move_card(self, number: int, state: State) -> None:
        """Only GitHub's issues have cards."""

    def relabel(self, number: int, *, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
        take_off = f"UPDATE labels SET removed_by = ? WHERE {_ONE} AND name = ? AND removed_by IS NULL"
        with self._database.writing() as db:
            self._require(db, number)
            db.executemany(take_off, [(operator(), self._name, number, label.lower()) for label in remove])
            self._add_labels(db, number, add)

    def removed_by_trusted(self, number: int, label: str) -> str | None:
        query = f"SELECT removed_by FROM labels WHERE {_ONE} AND name = ?"
        with self._database.reading() as db:
            row = db.execute(query, (self._name, number, label.lower())).fetchone()
        return row["removed_by"] if row else None

    def put_comment(self, on: Issue | Pull, key: str, body: str) -> Comment:
        body = storable(body)
        if shown := next((each for each in on.comments if (each.key, each.body) == (key, body)), None):
            return shown
        upsert = """INSERT INTO comments (project, number, key, author, body, at) VALUES (?, ?, ?, 'army', ?, ?)
            ON CONFLICT (project, number, key) DO UPDATE SET body = excluded.body, edited = body != excluded.body"""
        with self._database.writing() as db:
            self._require(db, on.number)
            db.execute(upsert, (self._name, on.number, key, body, time.time()))
            return next(each for each in self._comments(db, on.number) if each.key == key)

    def add_comment(self, number: int, body: str, author: str) -> None:
        insert = "INSERT INTO comments (project, number, author, body, at) VALUES (?, ?, ?, ?, ?)"
        with self._database.writing() as db:
            self._require(db, number)
            db.execute(insert, (self._name, number, storable(author), storable(body), time.time()))

    def attachments(self, texts: Sequence[str], on: Sequence[int] = ()) -> Attachments:
        """Nothing can be uploaded here."""
        return Attachments()

    def _issue(self, db: Connection, number: int) -> Issue | None:
        query = f"SELECT number, title, body, author, created_at, progress FROM issues WHERE {_ONE}"
        row = db.execute(query, (self._name, number)).fetchone()
        return Issue(**row, labels=self._labels(db, number), comments=self._comments(db, number)) if row else None

    def _labels(self, db: Connection, number: int) -> tuple[str, ...]:
        query = f"SELECT name FROM labels WHERE {_ONE} AND removed_by IS NULL ORDER BY name"
        return tuple(name for (name,) in db.execute(query, (self._name, number)))

    def _add_labels(self, db: Connection, number: int, labels: Collection[str]) -> None:
        rows = [(self._name, number, storable(label.lower())) for label in labels]
        db.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, NULL)", rows)

    def _comments(self, db: Connection, number: int) -> tuple[Comment, ...]:
        rows = db.execute(f"SELECT * FROM comments WHERE {_ONE} ORDER BY id", (self._name, number))
        return tuple(_comment(row) for row in rows)

    def _require(self, db: Connection, number: int) -> Row:
        table = "issues" if number < FIRST_PULL else "pulls"
        row: Row | None = db.execute(f"SELECT * FROM {table} WHERE {_ONE}", (self._name, number)).fetchone()
        if row is None:
            key = "local.unknown_issue" if table == "issues" else "local.unknown_issue.pull"
            raise Refused(key, project=self._name, number=number)
        return row

    def _update(self, table: str, number: int, **values: str | None) -> None:
        columns = ", ".join(f"{column} = ?" for column in values)
        with self._database.writing() as db:
            self._require(db, number)
            db.execute(f"UPDATE {table} SET {columns} WHERE {_ONE}", (*values.values(), self._name, number))


def storable(text: str) -> str:
    """An argument that was not UTF-8 arrives with lone surrogates, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def _comment(row: Row) -> Comment:
    same = {column: row[column] for column in ("author", "body", "at", "key")}
    return Comment(id=str(row["id"]), trusted=True, edited=bool(row["edited"]), **same)
