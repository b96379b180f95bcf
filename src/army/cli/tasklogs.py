"""A task's transcripts and check logs, read as they grow."""

from collections.abc import Iterator
from pathlib import Path

from army.agents.connect import render
from army.agents.transcript import whole_prompt
from army.cli.screen import Style, styled

_STAMP = len("20260101-120000")


class TaskLogs:
    def __init__(self, folder: Path, *, only_prompts: bool = False) -> None:
        self._folder, self._only_prompts = folder, only_prompts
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
            if lines := self._readable(path, [line.decode(errors="replace") for line in fresh.splitlines()]):
                yield path, lines

    def _readable(self, path: Path, lines: list[str]) -> list[str]:
        if path.suffix == ".jsonl":
            return list(whole_prompt(lines) if self._only_prompts else render(lines))
        return [] if self._only_prompts else [styled(line) for line in lines]

    def rows(self) -> Iterator[str]:
        for path, lines in self.news():
            if path != self._last:
                yield from [""] * (self._last is not None)
                yield styled(f"── {path}", "strong")
                self._last = path
            for line in lines:
                yield f"  {styled(line, _style(line))}".rstrip()


def _style(line: str) -> Style:
    return "command" if line.startswith(("> ", "$ ")) else "faint" if line.startswith("    ") else "plain"
