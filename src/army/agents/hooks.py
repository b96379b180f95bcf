"""The red-line hook, as a runtime's settings name it. Claude Code and Codex take hooks in the same form."""

import json
import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from army import env
from army.agents.running import write_program
from army.config.schema import Settings
from army.core.jobs import AgentJob
from army.home import shipped
from army.redlines import hook

JUDGE = "red-lines"
"""The hook's script, in the run's private directory."""


def red_lines(job: AgentJob, settings: Settings, checkout: Path, private: Path, path: str) -> dict[str, Any]:
    """The hooks, by event. `path` is army's own PATH, with the real git."""
    variables = {
        "PATH": path,
        "HOME": str(Path.home()),
        "TMPDIR": "/tmp" if settings.sandbox else tempfile.gettempdir(),
        "CLAUDE_PROJECT_DIR": str(checkout),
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
    exports = shlex.join(("export", *(f"{name}={value}" for name, value in variables.items())))
    judge = shlex.quote(str(write_program(private / JUDGE, f"{exports}\nexec {hook.command()}")))
    found: dict[str, Any] = json.loads((shipped("hooks") / "worker-settings.json").read_bytes())["hooks"]
    for matcher in found["PreToolUse"]:
        for each in matcher["hooks"]:
            each["command"] = each["command"].replace("army-redline-hook", judge)
    return found


def blocking(matcher: str, command: str) -> dict[str, Any]:
    """A hook whose failure stops what it was asked about."""
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, "onFailure": "block"}]}
