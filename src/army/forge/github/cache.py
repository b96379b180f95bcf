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
        self._swept_at = 0.0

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
        now = time.time()
        if now - self._swept_at > DAY:
            self._swept_at = now
            for file in self._root.iterdir():
                if now - file.stat().st_mtime > KEPT_DAYS * DAY:
                    file.unlink(missing_ok=True)
