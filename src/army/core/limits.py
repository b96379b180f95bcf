"""The caps on what army may spend and do."""

from army.core.values import value


@value(kw_only=True)
class Limits:
    rounds: int = 3
    """Times that a change is sent back before its task is blocked. Conflicts are counted apart."""
    attempts: int = 3
    """Failed runs of one step in a row, before the task is blocked."""
    run_minutes: float = 45
    """The length of one agent run."""
    silence_minutes: float = 15
    """Time without output from an agent."""
    check_minutes: float = 20
    """The length of one command, such as `test`. CI gets three times as long."""
    memory_gb: float = 8
    """One job's memory."""
    disk_gb: float = 20
    """One job's files."""
    run_usd: float = 10
    """The cost of one run."""
    task_usd: float = 30
    """The cost of one task."""
    day_usd: float = 100
    """The cost of one day."""
    day_runs: int = 100
    """Agent runs in one day."""
    quota_percent: float = 80
    """On a subscription, nothing starts once a usage window is this full."""
