"""What claude is given only as a worker: army's shell in place of bash, and the red-line hook."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from army import env
from army.config.schema import Settings
from army.core.errors import ArmyError
from army.core.jobs import SHELL_MARK, AgentJob, Shell
from army.home import shipped
from army.redlines import hook

_GUARD, _WRONG_SHELL, _HOOKED = "guard.sh", "wrong-shell", "hooked"
"""Files in the run's private directory. The last two are marks, which `check` looks for."""
_ALLOW = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


def variables(job: AgentJob, shell: Shell, settings: Settings, private: Path, path: str) -> dict[str, str]:
    """Writes into `private` the programs that they name."""
    # claude passes over a shell whose name lacks `bash`. What lacks the guard is its attempt to copy a login shell.
    is_wanted = f'[ -e {_quoted(private, _HOOKED)} ] && case "$*" in *{SHELL_MARK}*) ;; *) false;; esac'
    bash = _write_program(private / "bash", f'{is_wanted} && exec {shlex.join(shell.command)} "$@"')
    # claude runs git in the checkout, outside the sandbox, and git runs what a repository's own files tell it to.
    git = _write_program(private / "bin/git", "exit 1")
    # claude puts this before each command. Should it ever pick the real shell, as it does in silence, nothing runs.
    guard = private / _GUARD
    guard.write_text(f'[ -n "${SHELL_MARK}" ] || {{ : > {_quoted(private, _WRONG_SHELL)}; exit 126; }}')
    milliseconds = str(round(settings.limits.check_minutes * 60_000))
    return {
        **dict.fromkeys(("CLAUDE_CODE_SHELL", "SHELL"), str(bash)),
        **dict.fromkeys(("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"), milliseconds),
        "CLAUDE_ENV_FILE": str(guard),
        "CLAUDE_CODE_TMPDIR": str(shell.temp),
        "PATH": os.pathsep.join((str(git.parent), path)),
        **_hook_variables(job, settings),
    }


def hooks(shell: Shell, private: Path, path: str) -> dict[str, Any]:
    """`path` is army's own PATH, which has the real git."""
    judge = f"PATH={shlex.quote(path)} CLAUDE_PROJECT_DIR={shlex.quote(str(shell.checkout))} {hook.command()}"
    found: dict[str, Any] = json.loads((shipped("hooks") / "worker-settings.json").read_bytes())["hooks"]
    for matcher in found["PreToolUse"]:
        for each in matcher["hooks"]:
            each["command"] = each["command"].replace("army-redline-hook", judge)
    # A script that `settings.claude` names may have dropped the guard's variable together with the shell's.
    refuse = f": > {_quoted(private, _WRONG_SHELL)}; exit 2"
    found["PreToolUse"].append(_hook("Bash", f'[ "$CLAUDE_ENV_FILE" = {_quoted(private, _GUARD)} ] || {{ {refuse}; }}'))
    # claude drops all of its settings, in silence, if it dislikes one value.
    found["SessionStart"] = [_hook("*", f": > {_quoted(private, _HOOKED)}")]
    # claude would ask before it writes `.husky/` and the like. `--restricted` still refuses what lies outside.
    return found | {"PermissionRequest": [_hook("Edit|Write", shlex.join(("echo", json.dumps(_ALLOW))))]}


def check(private: Path) -> None:
    """Raise unless a claude that has started has loaded the hooks, and has used no other shell."""
    if not (private / _HOOKED).exists():
        raise ArmyError("agent.sandbox_unavailable.no_hooks")
    if (private / _WRONG_SHELL).exists():
        raise ArmyError("agent.sandbox_unavailable")


def _quoted(private: Path, name: str) -> str:
    return shlex.quote(str(private / name))


def _hook(matcher: str, command: str) -> dict[str, Any]:
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, "onFailure": "block"}]}


def _write_program(path: Path, line: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{line}\n"))
    path.chmod(0o700)
    return path


def _hook_variables(job: AgentJob, settings: Settings) -> dict[str, str]:
    return {
        "ARMY_REDLINE_ENFORCE": "0" if os.environ.get("ARMY_REDLINE_ENFORCE", "").strip() == "0" else "1",
        "ARMY_HOME": env.home_dir(),
        "ARMY_LEDGER": env.ledger_file(),
        "ARMY_STATE": env.state_file(),
        "ARMY_IM_ENV": env.im_env_file(),
        "ARMY_PROTECTED_BRANCHES": ",".join((*settings.protected_branches, *job.protected_branches)),
        "ARMY_PROTECTED_PATHS": os.pathsep.join(settings.protected_paths),
        "ARMY_RUN": job.run,
        "ARMY_PROJECT": job.project or "",
        "ARMY_ISSUE": str(job.issue or ""),
    }
