"""What a run used: as claude reports it at the end, or else estimated from the tokens of each reply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from army.agents.transcript import Event, read
from army.core.jobs import Usage

Reply = dict[str, Any]
"""One reply of the API: its `id`, its `model`, and its token counts under the API's names."""

_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_PRICES = {
    "claude-haiku-5": (0.1, 0.01, 0.5),
    "claude-haiku-4": (1, 0.1, 5),
    "claude-3-5-haiku": (0.8, 0.08, 4),
    "claude-sonnet-5-": (2, 0.1, 10),
    "claude-sonnet": (3, 0.3, 15),
    "claude-opus-5-": (4, 0.2, 20),
    **dict.fromkeys(("claude-opus-4-1", "claude-opus-4-2025", "claude-opus-4@"), (15, 1.5, 75)),
    "claude-opus": (5, 0.5, 25),
    "claude-fable-5-2": (8, 0.2, 40),
}
"""Dollars a million tokens of input, cached input and output, as the tested claude counts. The first match wins."""
_UNKNOWN_PRICE = (10, 1, 50)
"""The dearest of the tested claude's current models, so that an estimate errs on the side of the caps."""
_CACHE_WRITE = 1.25
"""Times the price of input."""


def tokens(replies: Sequence[Reply], *kinds: str) -> int:
    """Of these kinds, or of all."""
    return sum(reply.get(kind) or 0 for reply in replies for kind in kinds or (*_INPUT, "output_tokens"))


def by_model(result: Event) -> dict[str, dict[str, Any]]:
    # `modelUsage` and `total_cost_usd` include a resumed session's earlier runs.
    return result.get("model_usage_since_last_result", result.get("modelUsage")) or {}


def total(result: Event, replies: Sequence[Reply]) -> Usage:
    return _reported(result) if is_reported(result, replies) else _estimated(replies)


def is_reported(result: Event, replies: Sequence[Reply]) -> bool:
    """Whether claude's own account is there and whole. That of an interrupted run lacks the reply that was cut off."""
    return _reported(result).tokens >= tokens(replies)


def _reported(result: Event) -> Usage:
    models = by_model(result)

    def count(*kinds: str) -> Any:
        return sum(counts.get(kind, 0) for counts in models.values() for kind in kinds)

    return Usage(
        # claude falls back to another model without asking.
        model=max(models, key=lambda name: models[name].get("costUSD", 0), default=None),
        tokens=count(*_MODEL_INPUT, "outputTokens"),
        input_tokens=count(*_MODEL_INPUT),
        cached_tokens=count("cacheReadInputTokens"),
        cost_usd=count("costUSD"),
    )


def _estimated(replies: Sequence[Reply]) -> Usage:
    return Usage(
        model=replies[-1].get("model"),
        tokens=tokens(replies),
        input_tokens=tokens(replies, *_INPUT),
        cached_tokens=tokens(replies, "cache_read_input_tokens"),
        cost_usd=sum(map(_cost, replies)),
    )


def _cost(reply: Reply) -> float:
    prices = (price for name, price in _PRICES.items() if name in (reply.get("model") or ""))
    for_input, for_cached, for_output = next(prices, _UNKNOWN_PRICE)
    fresh, cached, stored, written = (tokens([reply], kind) for kind in (*_INPUT, "output_tokens"))
    return ((fresh + stored * _CACHE_WRITE) * for_input + cached * for_cached + written * for_output) / 1e6


def recorded(transcript: Path) -> Usage:
    """From claude's `result` if the transcript has it, and else from the last `usage` line of each reply."""
    replies: dict[str, Reply] = {}
    result: Event = {}
    for event in read(transcript):
        match event:
            case {"type": "usage", "id": str(reply)}:
                replies[reply] = event
            case {"type": "result"}:
                result = result or event
    return total(result, list(replies.values()))
