"""Adding a line to the ledger. The hook uses this, so it needs only the standard library."""

import fcntl
import json
import os
import time

VERSION = 1


def open_locked(path: str) -> int:
    """A descriptor that holds the ledger's lock until it is closed."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def write_line(descriptor: int, fields: dict[str, object]) -> None:
    """Append one line durably. It always has the original scripts' fields, since their readers index by key."""
    now = time.time()
    line = {
        "ts": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03d}Z",
        "role": "army",
        "task": "",
        "issue": None,
        "duration_s": 0,
        "tokens": 0,
        "files_touched": 0,
        "result": "ok",
        "v": VERSION,
        **fields,
    }
    text = json.dumps(line, ensure_ascii=False)
    # These end a line for `str.splitlines`, and JSON allows them unescaped.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    size = os.fstat(descriptor).st_size
    torn = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
    with open(descriptor, "ab", closefd=False) as file:
        file.write(b"\n" * torn + text.encode("utf-8", "replace") + b"\n")
    os.fsync(descriptor)


def append_line(path: str, fields: dict[str, object]) -> None:
    descriptor = open_locked(path)
    try:
        write_line(descriptor, fields)
    finally:
        os.close(descriptor)
