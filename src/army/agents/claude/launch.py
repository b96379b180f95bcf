"""How `claude` is started for a job: the program, its environment, its flags and its settings."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from army import env
from army.agents.base import Launch
from army.agents.claude import account
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.core.jobs import AgentJob
from army.home import shipped
from army.redlines import hook

MAX_TURNS = 400
"""Far above honest work. It ends a loop of calls that are too cheap to reach the budget."""

READ_TOOLS = ("Read", "Grep", "Glob")
WRITE_TOOLS = ("Bash", "Edit", "Write")
WEB_TOOLS = ("WebSearch", "WebFetch")

_PROXIES = tuple(case(f"{kind}_proxy") for kind in ("http", "https", "all", "no") for case in (str.upper, str.lower))
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"),
    *("ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_MAX_RETRIES"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *_PROXIES,
)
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


def claude_environment(settings: Settings) -> dict[str, str]:
    """All that `claude` itself gets."""
    # claude starts in the checkout, where a relative entry would find the repository's own `bwrap` or `git`.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    inherited = {name: os.environ[name] for name in _INHERITED if os.environ.get(name)}
    return _UNATTENDED | inherited | account.credentials(settings) | {"PATH": path}


def tools(job: AgentJob) -> tuple[str, ...]:
    return READ_TOOLS + (WRITE_TOOLS if job.role == "worker" else ()) + (WEB_TOOLS if job.web else ())


def prepare(job: AgentJob, settings: Settings, *, private: Path, temp: Path) -> Launch:
    """Writes into `private` what claude reads from files. `temp` is all the temporary space that the agent gets."""
    account.refuse_login_at_gateway(settings)
    system = private / "system.md"
    system.write_text(job.system, encoding="utf-8", errors="replace")
    environment = claude_environment(settings) | {"CLAUDE_CODE_TMPDIR": str(temp)}
    inline: dict[str, Any] = {"permissions": {"deny": _denied_paths(job)}}
    if job.role == "worker":
        environment |= _hook_variables(job, settings) | _shell_variables(job, settings, environment, private)
        # One JSON for both: claude drops settings that have one bad value, in silence unless they name a sandbox.
        inline |= _hook_settings(job) | {"sandbox": _sandbox(job) if settings.sandbox else {"enabled": False}}
    argv = [
        find_claude(settings),
        *("-p", "--output-format=stream-json", "--verbose", "--include-partial-messages"),
        # Without these the checkout's settings apply: they run its hooks and servers, and can switch ours off.
        *("--restricted", "--strict-mcp-config", "--disable-slash-commands"),
        f"--model={job.model}",
        f"--max-turns={MAX_TURNS}",
        f"--max-budget-usd={job.budget_usd:.6f}",
        f"--append-system-prompt-file={system}",
        f"--settings={json.dumps(inline)}",
        f"--tools={','.join(tools(job))}",
        f"--permission-mode={'acceptEdits' if job.role == 'worker' else 'dontAsk'}",
        # A file tool that is approved by name is approved for every path, so only the others are.
        *(f"--allowedTools={name}" for name in tools(job) if name in ("Bash", *WEB_TOOLS)),
        *(f"--add-dir={directory}" for directory in _other_dirs(job)),
        _session_flag(job),
    ]
    if job.schema:
        argv.append(f"--json-schema={json.dumps(job.schema)}")
    return Launch(argv, environment)


def interactive(
    settings: Settings, model: str, system: Path, folders: Sequence[Path], arguments: Sequence[str]
) -> Launch:
    options = [f"--model={model}", f"--append-system-prompt-file={system}", *(f"--add-dir={each}" for each in folders)]
    account.refuse_login_at_gateway(settings)
    environment = {name: value for name, value in os.environ.items() if name not in account.CREDENTIALS}
    return Launch([find_claude(settings), *options, *arguments], environment | account.credentials(settings))


def _session_flag(job: AgentJob) -> str:
    if not job.session:
        return "--no-session-persistence"
    return f"--resume={job.session}" if job.resume else f"--session-id={job.session}"


def _checkout(job: AgentJob) -> Path:
    """In a monorepo the agent starts below the top of its checkout."""
    return next((path for path in job.confinement.writable if job.cwd.is_relative_to(path)), job.cwd)


def _other_dirs(job: AgentJob) -> list[Path]:
    return [path for path in dict.fromkeys((_checkout(job), *job.read_dirs)) if path != job.cwd and path.is_dir()]


def _read_only(job: AgentJob) -> list[Path]:
    own = (job.cwd, *job.confinement.writable)
    return [path for path in _other_dirs(job) if not any(each.is_relative_to(path) for each in own)]


def _denied_paths(job: AgentJob) -> list[str]:
    """An added directory is open to the file tools as a whole, and for writing too."""
    shown = (job.cwd, *_other_dirs(job))
    hidden = [
        path
        for path in (*job.confinement.hidden, Path(env.im_env_file()), _config_dir())
        if any(path.is_relative_to(each) for each in shown) and not any(each.is_relative_to(path) for each in shown)
    ]
    return [*(_rule("Edit", path) for path in _read_only(job)), *(_rule("Read", path) for path in hidden)]


def _rule(tool: str, path: Path) -> str:
    """Paths in rules are gitignore patterns, and start with two slashes when they are absolute."""
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
    return f"{tool}(/{pattern}{'/**' if path.is_dir() else ''})"


def _config_dir() -> Path:
    return Path(env.location("CLAUDE_CONFIG_DIR", "~/.claude"))


def _sandbox(job: AgentJob) -> dict[str, Any]:
    """`ports` is left out: the sandbox can open one on the host only by opening every socket that it can see."""
    confinement = job.confinement
    writable = (job.cwd, *confinement.writable)
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "denyRead": _names(Path.home(), _config_dir(), *confinement.hidden),
            "allowRead": _names(*confinement.readable, *job.read_dirs, *writable),
            "allowWrite": _names(*writable),
            "denyWrite": _names(*_read_only(job)),
        },
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in account.CREDENTIALS]},
        "network": {"allowedDomains": list(confinement.domains), "strictAllowlist": True},
    }


def _names(*paths: Path) -> list[str]:
    return list(dict.fromkeys(map(str, paths)))


def _hook_settings(job: AgentJob) -> dict[str, Any]:
    # claude would name its working directory, which in a monorepo is only a part of the worker's checkout.
    command = f"CLAUDE_PROJECT_DIR={shlex.quote(str(_checkout(job)))} {hook.command()}"
    settings: dict[str, Any] = json.loads((shipped("hooks") / "worker-settings.json").read_bytes())
    for matcher in settings["hooks"]["PreToolUse"]:
        for each in matcher["hooks"]:
            each["command"] = each["command"].replace("army-redline-hook", command)
    return settings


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


def _shell_variables(job: AgentJob, settings: Settings, inherited: dict[str, str], private: Path) -> dict[str, str]:
    """The project's variables go into a script that runs before each command, where claude and the hook never see them.

    In claude's own environment, ANTHROPIC_API_KEY would change who pays and LD_PRELOAD would run outside the sandbox.
    """
    not_its_own = [*_hook_variables(job, settings), *(name for name in inherited if name.startswith("ANTHROPIC_"))]
    # The sandbox points these at its own proxy and its only writable temporary directory.
    reserved = (*_PROXIES, "TMPDIR") if settings.sandbox else ()
    exports = [
        f"export {shlex.quote(f'{name}={value}')}"
        for name, value in job.confinement.env.items()
        if name not in reserved and name.isascii() and name.isidentifier()
    ]
    script = private / "environment.sh"
    unset = f"unset {' '.join((*not_its_own, *account.CREDENTIALS))}"
    script.write_text("\n".join((unset, *exports)), encoding="utf-8", errors="surrogateescape")
    milliseconds = str(round(settings.limits.check_minutes * 60_000))
    return {
        "SHELL": shutil.which("bash") or "/bin/bash",  # the grammar that the hook reads
        "CLAUDE_ENV_FILE": str(script),
        "BASH_DEFAULT_TIMEOUT_MS": milliseconds,
        "BASH_MAX_TIMEOUT_MS": milliseconds,
    }
