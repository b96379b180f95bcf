"""Asking git about a repository. The hook runs outside the sandbox, so nothing in the repository may get to run."""

import os

from army.redlines.shell.command import UNKNOWN, OverLimit

# Only commands that never read a file's content are used, so no filter starts either.
HARMLESS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--no-optional-locks")
MOST_QUESTIONS = 500


class Repositories:
    """Remembers its answers, since a loop asks the same again and again."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, ...], str] = {}

    def ask(self, cwd: str, *args: str) -> str:
        """What git prints; nothing if it fails, as the command being judged then would too."""
        if UNKNOWN in cwd or not os.path.isdir(cwd):
            return ""
        if (cwd, *args) not in self._answers:
            if len(self._answers) >= MOST_QUESTIONS:
                raise OverLimit("the command has too many different git commands to judge")
            import subprocess

            done = subprocess.run(["git", *HARMLESS, *args], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
            self._answers[cwd, *args] = os.fsdecode(done.stdout).rstrip("\n")
        return self._answers[cwd, *args]
