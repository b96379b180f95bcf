"""Removing directories that a project's commands have written."""

import shutil
import subprocess
from pathlib import Path


def remove_tree(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    if directory.exists():  # Go makes its module cache read-only, and a test can nest deeper than Python recurses.
        subprocess.run(["chmod", "-R", "u+rwX", directory], capture_output=True)
        subprocess.run(["rm", "-rf", directory], capture_output=True)
