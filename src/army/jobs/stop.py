"""Telling a job to stop."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from army.catalogue import Phrase
from army.core.jobs import ShouldStop
from army.home import replace_file
from army.switch import pause_reason


@dataclass(frozen=True)
class Stop:
    """Call it for the reason to stop, or None. Any process of this machine can read the switch and `file`."""

    file: Path | None = None
    asked: ShouldStop = lambda: None
    """The reason of whoever started the job."""

    def __call__(self) -> str | None:
        if self.file:
            with suppress(FileNotFoundError):
                stored = json.loads(self.file.read_text(encoding="utf-8"))
                if not (stored.get("is_lease") and _is_running(self.file)):
                    return Phrase.from_json(stored["en"], stored) if "key" in stored else str(stored["en"])
        return Phrase("why.paused", paused=paused) if (paused := pause_reason()) else self.asked()


def request_stop(file: Path, why: str) -> None:
    """Stop the job that watches `file`, whichever process runs it."""
    replace_file(file, json.dumps({"en": why, **(why.as_json() if isinstance(why, Phrase) else {})}))


def open_lease(file: Path, why: Phrase, seconds: float) -> None:
    """As `request_stop`, but only once the lease has run out."""
    replace_file(file, json.dumps({"en": why, **why.as_json(), "is_lease": True}))
    _set_end(file, seconds)


def extend_lease(file: Path, seconds: float) -> None:
    """One that has run out stays so, since its job may have begun to stop."""
    if _is_running(file):
        _set_end(file, seconds)


def _set_end(file: Path, seconds: float) -> None:
    """The end is the file's time, which a full disk can still change, on the clock that nobody sets."""
    os.utime(file, (0, time.monotonic() + seconds))


def _is_running(lease: Path) -> bool:
    return time.monotonic() < lease.stat().st_mtime
