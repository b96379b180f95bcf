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
            self._answers[cwd, *args] = _git(cwd, args)
        return self._answers[cwd, *args]


def _git(cwd: str, args: tuple[str, ...]) -> str:
    import subprocess

    try:
        done = subprocess.run(["git", *HARMLESS, *args], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:  # no git, or more arguments than a program can be given
        return ""
    return os.fsdecode(done.stdout).rstrip("\n")
