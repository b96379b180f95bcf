"""A task's transcripts and check logs, read as they grow."""

from collections.abc import Iterator
from pathlib import Path

from army.agents.connect import render
from army.cli.screen import Style, styled

_STAMP = len("20260101-120000")


class TaskLogs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Path, int] = {}
        self._last: Path | None = None

    def news(self) -> Iterator[tuple[Path, list[str]]]:
        """Each file that has grown, oldest first, with its new lines."""
        for path in sorted(self._folder.glob("[0-9]*"), key=lambda path: (path.name[:_STAMP], path.stat().st_mtime)):
            with path.open("rb") as file:
                file.seek(self._read.get(path, 0))
                fresh = file.read()
            if path.suffix == ".jsonl":
                fresh = fresh[: fresh.rfind(b"\n") + 1]  # The rest is still being written.
            self._read[path] = self._read.get(path, 0) + len(fresh)
            lines = [line.decode(errors="replace") for line in fresh.splitlines()]
            if lines:
                yield path, list(render(lines)) if path.suffix == ".jsonl" else [styled(line) for line in lines]

    def rows(self) -> Iterator[str]:
        for path, lines in self.news():
            if path != self._last:
                yield from [""] * (self._last is not None)
                yield styled(f"── {path.name}", "strong")
                self._last = path
            for line in lines:
                yield f"  {styled(line, _style(line))}".rstrip()


def _style(line: str) -> Style:
    return "command" if line.startswith(("> ", "$ ")) else "faint" if line.startswith("    ") else "plain"
