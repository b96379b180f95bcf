"""Full-text search over tasks, messages and runs.

It matches substrings, since Chinese has no spaces to cut words at, and a scan of the index is quick enough.
"""

import os
import re
import sqlite3
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from army.catalogue import Language, Phrase, say
from army.core.errors import ArmyError, ConfigError
from army.core.events import Approved, Rejected, Retried, RunEnd, Stalled
from army.core.forge_types import Issue, Ref
from army.core.team import Posted
from army.ledger.lines import Line, time_of, to_event
from army.ledger.tail import Tail
from army.pipeline import status
from army.pipeline.army import Army
from army.reports.logs import LOG_SUFFIXES, log_lines
from army.reports.runs import note_of
from army.text.escape import for_terminal, one_line
from army.wording.history import narrate

Kind = Literal["task", "message", "run"]
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS texts (
    source TEXT, kind TEXT, project TEXT, issue INTEGER, at REAL, log TEXT, title TEXT, folded TEXT, text TEXT,
    language TEXT);
CREATE INDEX IF NOT EXISTS texts_by_source ON texts (source);
"""
_LEDGER = "ledger"
_EXCERPT = 180


@dataclass(frozen=True)
class Match:
    kind: Kind
    ref: Ref | None
    at: float
    text: str
    """In a result, the part around the first word that was found."""
    title: str = ""
    log: str | None = None
    """The transcript or check log that it is in."""
    found: str = ""
    """In a result, that word as the text spells it."""

    def as_json(self) -> dict[str, object]:
        project, issue = self.ref or (None, None)
        about = {"kind": self.kind, "project": project, "issue": issue, "title": self.title}
        return {**about, "text": self.text, "at": int(self.at), "log": self.log}


_Source = tuple[str, Callable[[], Iterable[Match]]]
"""A stamp that changes when the texts do, and how to read them."""


def search(
    army: Army, text: str, *, only: Kind | None = None, limit: int = 50, language: Language = "en"
) -> list[Match]:
    """What holds every word: tasks first, then messages, then runs, and in each the newest."""
    if not (words := _folded(text).split()[:20]):
        raise ConfigError("report.no_text")
    path = army.home.cache / "search-2.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return _search(army, path, words, only, limit, language)
    except sqlite3.OperationalError as error:
        raise ArmyError("report.search_failed", path=path, why=error) from None
    except sqlite3.DatabaseError:
        path.unlink()  # It is written without syncing, so a power cut can damage it.
        return _search(army, path, words, only, limit, language)


def _search(army: Army, path: Path, words: list[str], only: Kind | None, limit: int, language: Language) -> list[Match]:
    query = f"""SELECT kind, project, issue, at, text, log,
            (SELECT title FROM texts WHERE source = found.project || '#' || found.issue AND kind = 'task')
        FROM texts AS found WHERE kind = coalesce(?, kind) AND coalesce(language, ?2) = ?2
            {" AND instr(folded, ?)" * len(words)}
        ORDER BY kind != 'task', kind = 'run', at DESC LIMIT ?"""
    with closing(sqlite3.connect(path, timeout=600, isolation_level=None)) as index:
        index.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA} BEGIN IMMEDIATE;")
        _catch_up(army, index)
        index.execute("COMMIT")
        rows = index.execute(query, (only, language, *words, limit)).fetchall()
    matches = []
    for kind, project, issue, at, text, log, title in rows:
        start, end = locate(text, words) or (0, 0)
        in_title = locate(title or "", words) if kind == "task" and not end else None
        found = title[slice(*in_title)] if in_title else text[start:end]
        ref = Ref(project, issue) if project and issue else None
        matches.append(Match(kind, ref, at, _excerpt(text, start, end), title or "", log, found))
    return matches


def _catch_up(army: Army, index: sqlite3.Connection) -> None:
    stamps = dict(index.execute("SELECT name, stamp FROM sources"))
    _follow_ledger(army, index, stamps.pop(_LEDGER, ""))
    sources = dict(_sources(army))
    for name in stamps.keys() - sources.keys():
        index.execute("DELETE FROM texts WHERE source = ?", (name,))
        index.execute("DELETE FROM sources WHERE name = ?", (name,))
    for name, (stamp, read) in sources.items():
        if stamps.get(name) != stamp:
            index.execute("DELETE FROM texts WHERE source = ?", (name,))
            _add(index, name, stamp, read())


def _follow_ledger(army: Army, index: sqlite3.Connection, mark: str) -> None:
    tail = Tail.resume(army.ledger, mark)
    if (news := tail.read()).replaced:
        index.execute("DELETE FROM texts WHERE source = ?", (_LEDGER,))
    _add(index, _LEDGER, tail.mark, filter(None, (_said(offset, line) for offset, line in news.lines)))


def _said(offset: int, line: Line) -> Match | None:
    match event := to_event(line, offset):
        case Posted():
            return Match("message", event.ref, event.at, f"{event.author}: {event.text}")
        case Rejected():
            told, comments = narrate(event) or "", "\n".join(f"{each.place}: {each.text}" for each in event.comments)
            return Match(
                "message", event.ref, event.at, Phrase("term.because", what=told, why=comments) if comments else told
            )
        case Retried() | Approved(override=str()):
            return Match("message", event.ref, event.at, narrate(event) or "")
        case RunEnd() | Stalled():
            return Match("run", event.ref, event.at, narrate(event) or "")
        case None if "event" not in line:
            project, issue = line.get("project"), line.get("issue")
            ref = Ref(project, issue) if isinstance(project, str) and isinstance(issue, int) else None
            return Match("run", ref, time_of(line), f"{line.get('role')}: {note_of(line)}")
    return None


def _sources(army: Army) -> Iterator[tuple[str, _Source]]:
    for name in army.config.projects:
        saved = {entry.name: entry for entry in _entries(army.home.snapshots(name))}
        numbers = army.ledger.issues(name) | {int(file[:-5]) for file in saved if re.fullmatch(r"\d+\.json", file)}
        if is_local := not army.project(name).forge.traits.is_remote:
            numbers |= {ref.issue for ref in status.tasks_of(army, name, [])}
        for ref in (Ref(name, number) for number in numbers):
            yield str(ref), (_stamp(saved.get(f"{ref.issue}.json")), partial(_issue_texts, army, ref, is_local))
        for folder in _entries(army.home.log / name):
            for log in _entries(folder.path) if folder.name.isdecimal() else ():
                yield log.path, (_stamp(log), partial(_log_texts, Ref(name, int(folder.name)), Path(log.path)))


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    return []


def _stamp(entry: os.DirEntry[str] | None) -> str:
    return f"{entry.stat().st_mtime_ns} {entry.stat().st_size}" if entry else ""


def _issue_texts(army: Army, ref: Ref, is_local: bool) -> Iterator[Match]:
    seen = status.last_snapshot(army, ref)
    issue = seen.issue if seen else army.project(ref.project).forge.issue(ref.issue) if is_local else None
    record = army.ledger.record(ref)
    if not issue:
        named = record.ended or record.spec or record.opened or record.scope
        issue = Issue(
            number=ref.issue, title=named.title if named else "", body=record.spec.body if record.spec else ""
        )
    criteria = record.scope.criteria if record.scope else ()
    yield Match("task", ref, issue.created_at, "\n".join([issue.body, *criteria]), issue.title)
    yield from (Match("message", ref, c.at, f"{c.author}: {c.body}") for c in issue.comments if not c.key)


def _log_texts(ref: Ref, path: Path) -> Iterator[Match]:
    if path.suffix in LOG_SUFFIXES:
        yield Match("run", ref, path.stat().st_mtime, "\n".join(log_lines(path)), log=path.name)


def _add(index: sqlite3.Connection, source: str, stamp: str, texts: Iterable[Match]) -> None:
    for each in texts:
        # army's own words are there once in each language, and other people's once for all.
        for language in get_args(Language) if isinstance(each.text, Phrase) else (None,):
            title, text = for_terminal(each.title), for_terminal(say(language or "en", each.text))
            folded = _folded(f"{each.ref} {title} {text}" if each.kind == "task" else text)
            row = (source, each.kind, *(each.ref or (None, None)), each.at, each.log, title, folded, text, language)
            index.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    index.execute("REPLACE INTO sources VALUES (?, ?)", (source, stamp))


def _folded(text: str) -> str:
    """A Chinese keyboard types full-width letters and digits."""
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode()).casefold()


def locate(text: str, words: Iterable[str]) -> tuple[int, int] | None:
    """Where the first of these words stands in the text, matched as a search matches it."""
    folded = _folded(text)
    spans = [(start, start + len(word)) for word in map(_folded, words) if word and (start := folded.find(word)) >= 0]
    if not spans:
        return None
    if text.isascii():
        return min(spans)
    # Folding changes lengths (ß is ss), so these are the shortest beginnings of the text that reach each end.
    start, end = min(spans)
    reach = partial(bisect_left, range(len(text)), key=lambda length: len(_folded(text[:length])))
    return reach(start + 1) - 1, reach(end)


def _excerpt(text: str, start: int, end: int) -> str:
    start = max(start - _EXCERPT // 4, 0) if end > _EXCERPT // 2 else 0
    return "…" * bool(start) + one_line(text[start : start + 4 * _EXCERPT], _EXCERPT)
