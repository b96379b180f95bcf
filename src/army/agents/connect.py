"""Choosing the runtime for a model. An adapter is imported only when it is used, so that commands start quickly."""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from army.agents.base import Runtime
from army.config.schema import Settings
from army.core.jobs import Role

_CHEAPEST_FIRST = ("haiku", "sonnet", "opus")


def runtime_name(model: str) -> str:
    """The name of the runtime that runs this model."""
    return "codex" if model.startswith("codex:") else "claude"


def cheaper_models(model: str) -> tuple[str, ...]:
    """Those that a PM may choose in place of this one."""
    rank = next((rank for rank, family in enumerate(_CHEAPEST_FIRST) if family in model), 0)
    cheaper = _CHEAPEST_FIRST[:rank] if runtime_name(model) == "claude" else ()
    if re.fullmatch(r"([a-z]+|claude-[a-z\d-]+)(\[1m\])?", model):
        return cheaper
    from army.agents.claude.account import pinned_families

    # Whoever names a cloud's profile or version has chosen a region or a budget, which an alias might leave.
    return tuple(family for family in cheaper if family in pinned_families())


def runtime_for(settings: Settings, model: str) -> Runtime:
    """The runtime that runs this model."""
    if runtime_name(model) == "codex":
        from army.agents.codex.runtime import Codex

        return Codex(settings)
    from army.agents.claude.runtime import ClaudeCode

    return ClaudeCode(settings)


def runtimes_in_use(settings: Settings) -> list[Runtime]:
    """The runtimes of the three roles and of their second models, each once."""
    runtimes = (runtime_for(settings, model) for role in get_args(Role) for model in settings.models_for(role))
    return list({runtime.name: runtime for runtime in runtimes}.values())


def runtimes_allowed(settings: Settings) -> list[Runtime]:
    """Those in use, and one that the operator has priced for a `model:` label."""
    priced = (runtime_for(settings, f"codex:{model}") for model in settings.prices)
    return list({runtime.name: runtime for runtime in (*runtimes_in_use(settings), *priced)}.values())


def is_api_equivalent(settings: Settings) -> bool:
    """Whether subscriptions pay for every run, so that no cost is a real charge."""
    return not any(runtime.is_paid_by_token() for runtime in runtimes_allowed(settings))


def all_runtimes(settings: Settings) -> list[Runtime]:
    """For a joined machine, whose models another machine chooses."""
    return [runtime_for(settings, model) for model in ("opus", "codex:any")]


def render(lines: Iterable[str]) -> Iterator[str]:
    """A stretch of a transcript as readable lines, for a reader who does not know which runtime wrote it."""
    from army.agents import transcript
    from army.agents.claude import transcript as claude
    from army.agents.codex import transcript as codex

    return transcript.render(lines, claude.describe, codex.describe)
