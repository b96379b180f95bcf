"""Putting other people's text into a prompt: fenced, and in a file when it is long."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from army.text.escape import for_terminal

INLINE_CHARACTERS = 20_000
LOG_BYTES = 5_000_000


def fence(text: str) -> str:
    """The fence is longer than any run of backticks inside, so the text cannot close it."""
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = text.strip("\n")
    return f"{ticks}\n{body}\n{ticks}"


@dataclass(frozen=True)
class Attachments:
    directory: Path

    def quote(self, text: str, name: str, *, limit: int = INLINE_CHARACTERS) -> str:
        if len(text) <= limit:
            return fence(text)
        excerpt = f"{text[:2000]}\n[…]\n{text[-2000:]}"
        path = self.attach(name, text)
        return f"This is too long to show. Read all of it in {path}. Its start and its end:\n\n{fence(excerpt)}"

    def log(self, path: str | None, name: str) -> str:
        """A sentence that points to a copy, since agents cannot read army's logs. Empty if the log has aged out."""
        if not path or not os.path.isfile(path):
            return ""
        with open(path, "rb") as log:
            skipped = log.seek(max(0, os.path.getsize(path) - LOG_BYTES))
            copy = self.attach(name, for_terminal(log.read().decode(errors="replace")))
        return f"The {'end of the' if skipped else 'whole'} log is in {copy}."

    def files(self) -> list[Path]:
        return sorted(path for path in self.directory.rglob("*") if path.is_file())

    def attach(self, name: str, text: str) -> Path:
        path = self.directory / name
        self.directory.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
        return path
