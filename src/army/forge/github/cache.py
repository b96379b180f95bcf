"""What army remembers of GitHub between processes. Losing any of it costs requests, and nothing else."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from army.home import replace_file

DAY = 86400
KEPT_DAYS = 30


class Cache:
    def __init__(self, root: Path, fingerprint: str) -> None:
        self._root = root
        self._fingerprint = fingerprint

    def get(self, key: str) -> Any:
        try:
            return json.loads(self._file(key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        with suppress(OSError):
            replace_file(self._file(key), json.dumps(value))
            self._sweep()

    def drop(self, key: str) -> None:
        self._file(key).unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self._root / hashlib.sha256(f"{self._fingerprint} {key}".encode()).hexdigest()[:32]

    def _sweep(self) -> None:
        """Every commit and every expired token leaves entries that nobody will ask for again."""
        now, mark = time.time(), self._root / "swept"
        if not mark.exists() or abs(now - mark.stat().st_mtime) > DAY:
            mark.write_text("{}")
            for file in self._root.iterdir():
                if now - file.stat().st_mtime > KEPT_DAYS * DAY:
                    file.unlink(missing_ok=True)
