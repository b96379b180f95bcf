"""Keeping the dispatcher's copy of what a job writes on another machine: logs, screenshots and red-line records."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from army.home import Home
from army.jobs.cluster.files import CHUNK_BYTES, Call, read_part
from army.ledger.append import append_line
from army.text import secrets

_TEXT = (".log", ".jsonl")


class Follower:
    """Copies the files in the folder `source` to `target`, and adds the lines of `red_lines` to the ledger."""

    def __init__(self, home: Home, machine: str, call: Call, source: Path, target: Path, red_lines: Path) -> None:
        self._home, self._machine, self._call = home, machine, call
        self._source, self._target, self._red_lines = source, target, red_lines
        self._lock = threading.Lock()
        self._offsets: dict[Path, int] = {}
        self._unfinished: dict[Path, bytes] = defaultdict(bytes)
        """Each text's last line, until it ends: half a secret would not be recognised."""

    def follow(self) -> bool:
        """Copy what is new, in one call. Returns whether more is waiting."""
        with self._lock:
            grown, has_more = self._call(_read_new, self._source, self._red_lines, self._offsets)
            for path, content in grown.items():
                self._add(path, content)
                self._offsets[path] = self._offsets.get(path, 0) + len(content)
            return bool(has_more)

    def finish(self) -> None:
        """Copy all that is left."""
        while self.follow():
            pass
        with self._lock:
            for path in [path for path, line in self._unfinished.items() if line]:
                self._add(path, b"\n")

    def _add(self, path: Path, content: bytes) -> None:
        if path.suffix not in _TEXT:
            self._append(path, content)
            return
        whole, newline, rest = (self._unfinished[path] + content).rpartition(b"\n")
        text = (whole + newline).decode(errors="replace")
        if path == self._red_lines:
            for line in text.split("\n"):
                self._record(line)
        else:
            self._append(path, _masked(text, is_json=path.suffix == ".jsonl").encode())
        self._unfinished[path] = rest

    def _append(self, path: Path, content: bytes) -> None:
        self._target.mkdir(parents=True, exist_ok=True)
        with (self._target / path.name).open("ab") as file:
            file.write(content)

    def _record(self, line: str) -> None:
        """Only the hook's lines count: any other could pass for a verdict or an approval."""
        with suppress(ValueError):
            match json.loads(line):
                case {"role": "redline", **fields} if "event" not in fields:
                    fields.pop("ts", None)  # The ledger's times are of one clock, and in order.
                    own = {"role": "redline", "node": self._machine}
                    append_line(str(self._home.ledger), secrets.mask_all(fields) | own)


def _masked(text: str, *, is_json: bool) -> str:
    """The machine has masked its own secrets and the usual formats, and is never told the dispatcher's."""
    known = secrets.known()
    if not is_json:
        return secrets.mask(text) if any(each in text for each in known) else text
    spellings = [json.dumps(each, ensure_ascii=False)[1:-1] for each in known]
    lines = text.split("\n")
    return "\n".join(_masked_json(line) if any(each in line for each in spellings) else line for line in lines)


def _masked_json(line: str) -> str:
    try:
        return json.dumps(secrets.mask_all(json.loads(line)), ensure_ascii=False)
    except ValueError:  # It was cut off.
        return secrets.mask(line)


def _read_new(_: Home, folder: Path, red_lines: Path, offsets: dict[Path, int]) -> tuple[dict[Path, bytes], bool]:
    grown, room = {}, CHUNK_BYTES
    for path in (red_lines, *sorted(folder.glob("[!.]*"))):
        if room and path.is_file() and (content := read_part(path, offsets.get(path, 0), room)):
            grown[path] = content
            room -= len(content)
    return grown, not room
