"""GitHub's rate limits, shared by every process and project that uses one token."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from army.catalogue import Phrase
from army.core.errors import Unavailable
from army.home import replace_file
from army.process.locks import Lock
from army.timezone import local_time

# GitHub lets an account create 80 things a minute and 500 an hour. 40 at once and 40 spaced out make the 80.
BURST = 40
SPACING_SECONDS = 1.5
PER_HOUR = 480
LONGEST_BACKOFF = 3600


class Pacer:
    def __init__(self, file: Path) -> None:
        self._file = file

    def check(self) -> None:
        """Raises while GitHub has asked for silence: pressing on risks a ban."""
        if (not_before := self._read().get("not_before", 0)) > time.time():
            raise _wait(Phrase("github.limit.reached"), not_before)

    def back_off(self, headers: Mapping[str, str]) -> Unavailable:
        with Lock(self._file.with_suffix(".lock")):
            state, now = self._read(), time.time()
            strikes = state.get("strikes", 0) + 1 if now - state.get("not_before", 0) < 600 else 1
            if headers.get("retry-after", "").isdigit():
                not_before = now + int(headers["retry-after"])
            elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
                not_before = max(float(headers["x-ratelimit-reset"]), now + 1)
            else:
                not_before = now + min(30 * 2**strikes, LONGEST_BACKOFF)
            replace_file(self._file, json.dumps(state | {"not_before": not_before, "strikes": strikes}))
        return _wait(Phrase("github.limit.reached"), not_before)

    def take_turn(self) -> None:
        """Before creating something."""
        with Lock(self._file.with_suffix(".lock")):
            state, now = self._read(), time.time()
            # A turn far ahead was taken before the clock was set back.
            turns = [at for at in state.get("turns", []) if now - 3600 < at < now + 60]
            if len(turns) >= PER_HOUR:
                raise _wait(Phrase("github.limit.writes"), turns[-PER_HOUR] + 3600)
            busy = sum(at > now - 60 for at in turns) >= BURST
            turn = max(now, turns[-1] + SPACING_SECONDS) if busy else now
            replace_file(self._file, json.dumps(state | {"turns": [*turns, turn]}))
        if turn > now:
            time.sleep(turn - now)

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}


def _wait(cause: str, not_before: float) -> Unavailable:
    until = f"{local_time(not_before):%H:%M:%S}"
    return Unavailable("github.forge_rate_limited", cause=cause, until=until, not_before=not_before)
