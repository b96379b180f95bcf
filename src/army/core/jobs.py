"""A job is data in, data out: an agent run gets these values, and touches no forge or credential."""

from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from army.core.values import value

Role = Literal["pm", "worker", "auditor"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ShouldStop = Callable[[], str | None]
"""Polled by a running job. Returns the reason to stop, or None."""

HoldCause = Literal[
    "usage_limit",
    "quota",
    "login",
    "api",
    "forge",
    "forge_login",
    "disk",
    "day_cap",
    "setup",
    "machine",
    "toolchain",
    "project",
    "task",
    "chat",
]
"""Failures that are the environment's.

`machine`: the agent or the sandbox cannot start here. `project`: its settings or its repository cannot be used.
`task`: army cannot get as far as the task's next step. `chat`: cards do not get through, which holds no work.
`toolchain`: a joined machine cannot run the project's checks, even on the base.
"""
CURED_BY_A_PERSON: tuple[HoldCause, ...] = (
    "login",
    "forge_login",
    "disk",
    "setup",
    "machine",
    "toolchain",
    "project",
    "task",
)


@value(kw_only=True)
class Confinement:
    """What of this machine a job's commands may see."""

    hidden: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    """Shown read-only, even below a hidden path."""
    env: dict[str, str] = field(default_factory=dict)
    """PATH, HOME, locale, CA and package index settings, and the project's `env`. No credential of army's."""
    domains: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()


SHELL_MARK = "ARMY_WORKBENCH"
"""A variable that is set for every command on a workbench, and nowhere else."""


@value(kw_only=True)
class Shell:
    """How a runtime reaches the worker's workbench."""

    command: tuple[str, ...]
    """Takes bash's arguments, and runs them there. A leading `--show PATH` adds a runtime's own program, to read."""
    checkout: Path
    temp: Path
    """A directory that the runtime shares with its commands."""
    view: tuple[str, ...] = ()
    """Goes before the runtime's command line, so that it starts in `checkout` and sees both paths as commands do."""


@value(kw_only=True)
class AgentJob:
    role: Role
    model: str
    system: str
    """The constitution, the role, and the project's own guides."""
    prompt: str
    cwd: Path
    transcript: Path
    budget_usd: float
    effort: Effort | None = None
    """None leaves it to the runtime."""
    schema: dict[str, Any] | None = None
    """None asks for prose: chat and the daily routines."""
    shell: Shell | None = None
    """Only a worker has one. Without it, an agent can only read."""
    read_dirs: tuple[Path, ...] = ()
    """Other directories that the file tools may read: attachments, or the projects' code in a chat."""
    web: bool = False
    protected_branches: tuple[str, ...] = ()
    session: str | None = None
    """Keep the conversation under this UUID."""
    resume: bool = False
    run: str = ""
    project: str | None = None
    issue: int | None = None
    """`run`, `project` and `issue` label the hook's ledger lines."""


@value(kw_only=True)
class Usage:
    model: str | None = None
    duration_s: float = 0
    tokens: int = 0
    """Input, output, cache reads and cache writes together."""
    input_tokens: int = 0
    """Everything the model read, cached or not."""
    cached_tokens: int = 0
    cost_usd: float | None = None
    """None if the run ended without saying."""


@value(kw_only=True)
class Activity:
    """A sign of life from a running agent."""

    tool: str | None = None
    """Such as `Bash: npm test`."""
    text: str = ""
    """The reply so far."""
    tokens: int = 0


@value(kw_only=True)
class Quota:
    """The fullest window of a subscription."""

    percent: float
    resets_at: float


@value(kw_only=True)
class AgentResult:
    ending: Literal["done", "failed", "stopped", "held"]
    """`failed` is the run's own fault and spends an attempt; `stopped` was asked for; `held` is the environment's."""
    usage: Usage = Usage()
    estimated: bool = False
    """The run ended without saying what it cost, so `usage` is priced from the tokens that it showed."""
    output: dict[str, Any] | None = None
    text: str = ""
    reason: str = ""
    cause: HoldCause | None = None
    resets_at: float | None = None
    quota: Quota | None = None
    turns: int = 0
    context_percent: float | None = None
    refused_hosts: tuple[str, ...] = ()


LeftOutKind = Literal["branch", "build_output", "copied", "ignored", "mode", "setup", "stash", "submodule"]


@value(kw_only=True)
class LeftOut:
    """Files that a worker changed, and that are not in army's commit for one reason."""

    kind: LeftOutKind
    paths: tuple[str, ...]
    count: int
    """More than `paths` names, if they are many."""
