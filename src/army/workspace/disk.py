"""Reading and removing what other programs have written."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path


def read(file: Path | None) -> str:
    """Empty if it is not there, or cannot be read."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace") if file else ""
    except OSError:
        return ""


def plain_files(root: Path, paths: Iterable[Path]) -> list[Path]:
    """Those that army may read outside the sandbox: no link out of `root`, and nothing that would never end."""
    return sorted(path for path in paths if path.is_file() and path.resolve().is_relative_to(root.resolve()))


def _has_many_files(directory: Path) -> bool:
    return any(seen > 500 for seen in accumulate(len(files) for _, _, files in os.walk(directory)))


def remove_tree(directory: Path) -> None:
    # Many disks make each deletion wait, and installed dependencies are tens of thousands of files.
    if _has_many_files(directory):
        files = 'find "$1" -type f -print0 | xargs -0 -r -P 16 -n 200 rm -f'
        subprocess.run(["sh", "-c", files, "-", directory], capture_output=True)
    shutil.rmtree(directory, ignore_errors=True)
    if directory.exists():  # Go makes its module cache read-only, and a test can nest deeper than Python recurses.
        subprocess.run(["chmod", "-R", "u+rwX", directory], capture_output=True)
        subprocess.run(["rm", "-rf", directory], capture_output=True)
