"""Reading a task's transcripts and check logs."""

from pathlib import Path

from army.agents.connect import render

LOG_SUFFIXES = (".jsonl", ".log")


def log_lines(path: Path, *, last_bytes: int | None = None) -> list[str]:
    """A transcript or a command's output, as people read it."""
    with path.open("rb") as file:
        if last_bytes and file.seek(max(0, path.stat().st_size - last_bytes)):
            file.readline()
        lines = [line.decode(errors="replace").rstrip("\r\n") for line in file]
    return list(render(lines)) if path.suffix == ".jsonl" else lines
