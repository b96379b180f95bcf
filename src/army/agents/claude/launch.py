"""How `claude` is started for a job: the program, its environment, its flags and its settings."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from army.agents.base import CommandLine
from army.agents.claude import worker
from army.agents.claude.account import CREDENTIALS, Account, choose
from army.agents.running import MAX_TURNS, inherited
from army.config.credentials import credential_paths
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.jobs import AgentJob

READ_TOOLS = ("Read", "Grep", "Glob")
WRITE_TOOLS = ("Bash", "Edit", "Write")
WEB_TOOLS = ("WebSearch", "WebFetch")

_INHERITED = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_MAX_RETRIES")
_UNATTENDED = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@/some/path` in an issue inlines that file
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or the process outlives its answer
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "3",  # a longer outage is waited out by a hold, which takes no slot
}


def find_claude(settings: Settings) -> str:
    if found := shutil.which(os.path.expanduser(settings.claude)):
        return os.path.abspath(found)
    sdk = find_spec("claude_agent_sdk") if settings.claude == Settings().claude else None
    if sdk and sdk.origin and (found := shutil.which(Path(sdk.origin).parent / "_bundled" / "claude")):
        return str(found)
    raise ConfigError("agent.claude_missing", program=settings.claude)


def as_typed(settings: Settings) -> str:
    """What a person types to start this claude. The one that comes with army is not on PATH."""
    program = find_claude(settings)
    return "claude" if shutil.which("claude") == program else shlex.quote(program)


def claude_environment(account: Account) -> dict[str, str]:
    """All that `claude` itself gets."""
    return _UNATTENDED | inherited(_INHERITED) | account.variables


def tools(job: AgentJob) -> tuple[str, ...]:
    return READ_TOOLS + (WRITE_TOOLS if job.shell else ()) + (WEB_TOOLS if job.web else ())


def prepare(
    job: AgentJob, settings: Settings, account: Account, helpers: Mapping[str, str], *, private: Path, temp: Path
) -> CommandLine:
    """Writes into `private` what claude reads from files. `temp` is its temporary space, unless it has a shell's."""
    system = private / "system.md"
    system.write_text(job.system, encoding="utf-8", errors="replace")
    environment = claude_environment(account) | {"CLAUDE_CODE_TMPDIR": str(temp)}
    inline: dict[str, Any] = {"permissions": {"deny": _denied_paths(job)}, **helpers}
    if account.road != "anthropic" and account.setup.overrides:
        inline["modelOverrides"] = account.setup.overrides
    if shell := job.shell:
        hooks = worker.hooks(job, shell, settings, private, environment["PATH"])
        inline |= {"hooks": hooks, "sandbox": {"enabled": False}}
        environment |= worker.variables(shell, settings, private, environment["PATH"])
    argv = [
        *(shell.view if shell else ()),
        find_claude(settings),
        *("-p", "--output-format=stream-json", "--verbose", "--include-partial-messages"),
        # Without these the checkout's settings apply: they run its hooks and servers, and can switch ours off.
        *("--restricted", "--strict-mcp-config", "--disable-slash-commands"),
        f"--model={job.model}",
        *([f"--effort={job.effort}"] if job.effort else []),
        f"--max-turns={MAX_TURNS}",
        f"--max-budget-usd={job.budget_usd:.6f}",
        f"--append-system-prompt-file={system}",
        f"--settings={json.dumps(inline)}",
        f"--tools={','.join(tools(job))}",
        f"--permission-mode={'acceptEdits' if job.shell else 'dontAsk'}",
        # A file tool that is approved by name is approved for every path, so only the others are.
        *(f"--allowedTools={name}" for name in tools(job) if name in ("Bash", *WEB_TOOLS)),
        *(f"--add-dir={directory}" for directory in job.read_dirs if directory.is_dir()),
        _session_flag(job),
    ]
    if job.schema:
        argv.append(f"--json-schema={json.dumps(job.schema)}")
    return CommandLine(argv, environment)


def interactive(
    settings: Settings, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]
) -> CommandLine:
    options = [f"--model={model}", f"--append-system-prompt-file={system}", *(f"--add-dir={each}" for each in folders)]
    account = choose(settings).checked()
    environment = {name: value for name, value in os.environ.items() if name not in CREDENTIALS}
    return CommandLine([find_claude(settings), *options, *arguments], environment | account.variables)


def _session_flag(job: AgentJob) -> str:
    if not job.session:
        return "--no-session-persistence"
    return f"--resume={job.session}" if job.resume else f"--session-id={job.session}"


def _denied_paths(job: AgentJob) -> list[str]:
    """An added directory is open to the file tools as a whole, and for writing too."""
    added = [path for path in job.read_dirs if path.is_dir() and not job.cwd.is_relative_to(path)]
    shown = (job.cwd, *job.read_dirs)
    hidden = [
        path
        for path in credential_paths()
        if any(path.is_relative_to(each) for each in shown) and not any(each.is_relative_to(path) for each in shown)
    ]
    return [*(_rule("Edit", path) for path in added), *(_rule("Read", path) for path in hidden)]


def _rule(tool: str, path: Path) -> str:
    """Paths in rules are gitignore patterns, and start with two slashes when they are absolute."""
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
    return f"{tool}(/{pattern}{'/**' if path.is_dir() else ''})"
