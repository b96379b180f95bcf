"""Asking another program, where its absence or its silence is an answer too."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from army.text.escape import one_line

PATIENCE_SECONDS = 120
"""More than the 90 s that systemd gives a service to stop."""


def ask(
    *argv: str, env: Mapping[str, str] | None = None, stdin: str = "", cwd: Path = Path("/")
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv,
            env=env,
            cwd=cwd,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, 124, "", f"{argv[0]} gave no answer in {PATIENCE_SECONDS} s")
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, "", f"{argv[0]}: {error.strerror}")


def said(done: subprocess.CompletedProcess[str]) -> str:
    return one_line(done.stderr or done.stdout or f"exit code {done.returncode}", 400)
