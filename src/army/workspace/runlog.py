"""A command's output: bounded, masked, and only then written to its log."""

from pathlib import Path

from army.core.checks import CheckResult
from army.text.escape import for_terminal
from army.workspace.disk import read

KEPT_BYTES = 1_000_000
"""Of the beginning, and again of the end."""
TAIL_CHARACTERS = 6000


class Output:
    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - 2 * KEPT_BYTES) > 0:
            del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
            self._dropped += excess

    def text(self) -> str:
        kept = bytes(self._kept)
        if self._dropped:
            # Cut between lines, since half a secret would not be recognised.
            first = kept[:KEPT_BYTES].rpartition(b"\n")[0]
            last = kept[KEPT_BYTES:].partition(b"\n")[2]
            left_out = self._dropped + len(kept) - len(first) - len(last)
            kept = first + f"\n[{left_out:,} bytes left out]\n".encode() + last
        return for_terminal(kept.decode(errors="replace")).rstrip("\n")


def append(log: Path, text: str) -> str:
    """Returns the end of `text`."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")
    return text[-TAIL_CHARACTERS:]


def output_of(result: CheckResult) -> str:
    """What a command printed when it last ran, without what came before it in its log."""
    return read(Path(result.log) if result.log else None).rpartition(f"$ {result.command}\n")[2]
