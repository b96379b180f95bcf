"""How `codex` is started for a job: the program, its environment, and a home with army's configuration in it."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import tomlkit

from army.agents.base import CommandLine
from army.agents.codex import account, output, tools
from army.agents.codex.usage import model_name
from army.agents.running import inherited, path_without_git
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.jobs import AgentJob, Shell
from army.home import Home

KEPT_SECONDS = 24 * 3600
"""How long a chat's conversation is kept after its last message."""

_FEATURES_OFF = (
    *("apps", "plugins", "goals", "image_generation", "shell_snapshot", "daemon_auto_start"),
    "fast_mode",  # or some models take a dearer tier than `prices` is for
    "unified_exec_tty",  # What is typed into a terminal never reaches the hook.
    "unbounded_connection_retries",
)
_UNATTENDED = {
    "approval_policy": "never",
    "sandbox_mode": "danger-full-access",  # The sandbox is army's: see tools.py.
    "include_permissions_instructions": False,  # They would tell the model that there is none.
    # What is inherited is the sandbox's environment, with the project's own variables whatever their names.
    "shell_environment_policy": {"inherit": "all", "ignore_default_excludes": True, "exclude": [account.HOME]},
    "allow_login_shell": False,
    "project_doc_max_bytes": 0,  # army gives the guides itself, from a commit that a person has approved.
    "project_root_markers": [],
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "analytics": {"enabled": False},
    "agents": {"enabled": False},
    "tools": {"experimental_request_user_input": {"enabled": False}},
    "features": dict.fromkeys(_FEATURES_OFF, False),
}
_RULES = 'prefix_rule(pattern=[["rm", "bash", "/bin/bash", "/usr/bin/bash"]], decision="allow")\n'
"""With nobody to ask, codex refuses every `rm -f`. The red lines know which ones are harmless."""
_MENTION = re.compile(r"\$([A-Za-z0-9_:-]+)")
_SKILL_LINK = re.compile(r"(\[\$[\w:-]+\])(?=\s*\([^)]*skill)", re.IGNORECASE)


def find_codex(settings: Settings) -> str:
    if found := shutil.which(os.path.expanduser(settings.codex)):
        return os.path.abspath(found)
    raise ConfigError("codex.program_missing", program=settings.codex)


def codex_environment() -> dict[str, str]:
    """All of army's own variables that `codex` may get."""
    return inherited((account.KEY, account.ADDRESS, account.HOME, "CODEX_CA_CERTIFICATE"))


def without_skill_links(prompt: str) -> str:
    """`[$name](…/SKILL.md)` makes codex give that file of the checkout to the model, as the user's own words."""
    return _SKILL_LINK.sub(r"\1\\", prompt)


@contextmanager
def home_for(job: AgentJob, settings: Settings) -> Iterator[Path]:
    """codex's home for this run, never the operator's. A chat keeps its own, which holds the conversation.

    It is not among the logs, since nothing in it is masked.
    """
    homes = Home.from_env().cache / "codex"
    for each in homes.glob("*"):  # Old chats', and those of runs that were killed.
        with suppress(FileNotFoundError):
            if each.stat().st_mtime < time.time() - KEPT_SECONDS - settings.limits.run_minutes * 60:
                shutil.rmtree(each)
    home = homes / (job.session or str(uuid4()))
    try:
        yield home
    finally:
        if not job.session:
            shutil.rmtree(home, ignore_errors=True)


def prepare(
    job: AgentJob, shell: Shell, settings: Settings, *, home: Path, private: Path, thread: str = ""
) -> CommandLine:
    """Writes what codex reads from files. `thread` is the conversation to go on with."""
    program, payer, environment = find_codex(settings), account.choose(settings), codex_environment()
    config = _config(job, shell) | {
        "model_provider": "army",
        "model_providers": {"army": payer.provider()},
        "hooks": tools.hooks(job, shell, settings, private, environment["PATH"]),
    }
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write(home / "config.toml", tomlkit.dumps(config))
    _write(home / "environments.toml", tomlkit.dumps(tools.environments(shell, settings, private)))
    _write(home / "rules/army.rules", _RULES)
    (home / "auth.json").unlink(missing_ok=True)
    if payer.login:
        # A refresh spends the old token, so it must reach the operator's own file.
        (home / "auth.json").symlink_to(payer.login)
        environment.pop(account.KEY, None)
    else:
        environment |= account.variables()
    (temp := private / "temp").mkdir()  # codex refuses a home that lies below TMPDIR.
    environment |= {"TMPDIR": str(temp), account.HOME: str(home)}
    environment["PATH"] = path_without_git(private, environment["PATH"])
    argv = [*shell.view, program, "exec", "--json", "--strict-config", "--skip-git-repo-check"]
    argv.append(f"--cd={shell.checkout}")  # or a resumed thread goes back to where it began, which may be gone
    argv.append("--dangerously-bypass-hook-trust")  # or army's own hooks are skipped, in silence
    if job.schema:
        _write(private / "schema.json", json.dumps(output.strict(job.schema)))
        argv.append(f"--output-schema={private / 'schema.json'}")
    return CommandLine([*argv, *(("resume", thread) if thread else ()), "-"], environment)


def interactive(
    settings: Settings, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]
) -> CommandLine:
    config = {"developer_instructions": system.read_text(encoding="utf-8"), "model_provider": "army"}
    config |= {f"model_providers.army.{key}": value for key, value in account.choose(settings).provider().items()}
    options = [f"--config={key}={tomlkit.item(value).as_string()}" for key, value in config.items()]
    options += [f"--model={model_name(model)}", *(f"--add-dir={each}" for each in folders)]
    return CommandLine([find_codex(settings), *options, *arguments], os.environ | account.variables())


def _config(job: AgentJob, shell: Shell) -> dict[str, Any]:
    # `$name` in the prompt would inline the checkout's skill of that name, and there is no switch for all of them.
    skills = [{"name": name, "enabled": False} for name in sorted(set(_MENTION.findall(job.prompt)))]
    return {
        "model": model_name(job.model),
        **({"model_reasoning_effort": job.effort} if job.effort else {}),
        "developer_instructions": f"{job.system}\n\n{_about_tools(job)}",
        "web_search": "live" if job.web else "disabled",
        **_UNATTENDED,
        "skills": {"include_instructions": False, "bundled": {"enabled": False}, "config": skills},
        # A trusted checkout's own configuration would start its hooks and servers, outside the sandbox.
        "projects": {str(shell.checkout): {"trust_level": "untrusted"}},
    }


def _about_tools(job: AgentJob) -> str:
    """The roles and prompts call tools by Claude Code's names."""
    parts = ["# Your tools\n\nWhere you are told to use Read, use your shell, or `view_image` for an image."]
    parts.append("Change directory with `cd`: with `workdir`, the red lines may deny a harmless relative path.")
    if job.web:
        parts.append("WebSearch and WebFetch are your web search.")
    if job.schema:
        parts.append("There is no StructuredOutput tool: your last message is that output, as JSON and nothing else.")
    if not job.shell:
        parts.append("Your shell is for reading and searching. It cannot write, and has no network and no git history.")
    return " ".join(parts)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
