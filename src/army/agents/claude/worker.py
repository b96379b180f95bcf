"""What claude is given only as a worker: army's shell in place of bash, and the red-line hook."""

import json
import shlex
from pathlib import Path
from typing import Any

from army.agents.hooks import blocking, red_lines
from army.agents.running import path_without_git, write_program
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.jobs import SHELL_MARK, AgentJob, Shell

_GUARD, _WRONG_SHELL, _HOOKED = "guard.sh", "wrong-shell", "hooked"
"""Files in the run's private directory. The last two are marks, which `check` looks for."""
_ALLOW = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


def variables(shell: Shell, settings: Settings, private: Path, path: str) -> dict[str, str]:
    """Writes into `private` the programs that they name."""
    # claude passes over a shell whose name lacks `bash`. What lacks the guard is its attempt to copy a login shell.
    is_wanted = f'[ -e {_quoted(private, _HOOKED)} ] && case "$*" in *{SHELL_MARK}*) ;; *) false;; esac'
    bash = write_program(private / "bash", f'{is_wanted} && exec {shlex.join(shell.command)} "$@"')
    # claude puts this before each command. Should it ever pick the real shell, as it does in silence, nothing runs.
    guard = private / _GUARD
    guard.write_text(f'[ -n "${SHELL_MARK}" ] || {{ : > {_quoted(private, _WRONG_SHELL)}; exit 126; }}')
    milliseconds = str(round(settings.limits.check_minutes * 60_000))
    return {
        **dict.fromkeys(("CLAUDE_CODE_SHELL", "SHELL"), str(bash)),
        **dict.fromkeys(("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"), milliseconds),
        "CLAUDE_ENV_FILE": str(guard),
        "CLAUDE_CODE_TMPDIR": str(shell.temp),
        "PATH": path_without_git(private, path),
    }


def hooks(job: AgentJob, shell: Shell, settings: Settings, private: Path, path: str) -> dict[str, Any]:
    found = red_lines(job, settings, shell.checkout, private, path)
    # A script that `settings.claude` names may have dropped the guard's variable together with the shell's.
    refuse = f": > {_quoted(private, _WRONG_SHELL)}; exit 2"
    found["PreToolUse"].append(
        blocking("Bash", f'[ "$CLAUDE_ENV_FILE" = {_quoted(private, _GUARD)} ] || {{ {refuse}; }}')
    )
    # claude drops all of its settings, in silence, if it dislikes one value.
    found["SessionStart"] = [blocking("*", f": > {_quoted(private, _HOOKED)}")]
    # claude would ask before it writes `.husky/` and the like. `--restricted` still refuses what lies outside.
    return found | {"PermissionRequest": [blocking("Edit|Write", shlex.join(("echo", json.dumps(_ALLOW))))]}


def check(private: Path) -> None:
    """Raise unless a claude that has started has loaded the hooks, and has used no other shell."""
    if not (private / _HOOKED).exists():
        raise ArmyError("agent.sandbox_unavailable.no_hooks")
    if (private / _WRONG_SHELL).exists():
        raise ArmyError("agent.sandbox_unavailable")


def _quoted(private: Path, name: str) -> str:
    return shlex.quote(str(private / name))
