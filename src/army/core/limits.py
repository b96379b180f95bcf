"""The caps, and how much of them is left."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    rounds: int = 3
    attempts: int = 3
    run_minutes: float = 45
    silence_minutes: float = 15
    check_minutes: float = 20
    memory_gb: float = 8
    disk_gb: float = 20
    run_usd: float = 10
    task_usd: float = 30
    day_usd: float = 100
    day_runs: int = 100
    quota_percent: float = 80
