"""Telling a job to stop."""

import json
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
                return Phrase.from_json(stored["en"], stored) if "key" in stored else str(stored["en"])
        return Phrase("why.paused", paused=paused) if (paused := pause_reason()) else self.asked()


def request_stop(file: Path, why: str) -> None:
    """Stop the job that watches `file`, whichever process runs it."""
    replace_file(file, json.dumps({"en": why, **(why.as_json() if isinstance(why, Phrase) else {})}))
