"""What a run used. codex counts tokens and no cost, so that comes from the operator's `prices`."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from army.agents.transcript import Event, read
from army.config.schema import Price, Settings
from army.core.errors import ConfigError
from army.core.jobs import Role, Usage

PREFIX = "codex:"


def model_name(model: str) -> str:
    """As the API knows it."""
    return model.removeprefix(PREFIX).strip()


def price_of(settings: Settings, model: str) -> Price:
    """Raises if there is none: no cap could stop such a run."""
    name = model_name(model)
    if price := settings.prices.get(name) or settings.prices.get(PREFIX + name):
        return price
    raise ConfigError("codex.no_price", model=name)


def prices_in_use(settings: Settings) -> dict[str, Price]:
    """By model, for the roles' own. Raises if one has none."""
    models = (model for role in get_args(Role) for model in settings.models_for(role))
    return {model: price_of(settings, model) for model in models if model.startswith(PREFIX)}


def reply(model: str, counts: dict[str, int], price: Price) -> Event:
    """The transcript's line for one reply of the API. It has the cost, since prices change."""
    read, cached, written = (counts.get(f"{kind}_tokens", 0) for kind in ("input", "cached_input", "output"))
    for_cached = price.input if price.cached is None else price.cached
    cost = (max(read - cached, 0) * price.input + cached * for_cached + written * price.output) / 1e6
    return {"type": "usage", "model": model, "input": read, "cached": cached, "output": written, "cost_usd": cost}


def total(replies: Sequence[Event]) -> Usage:
    return Usage(
        model=replies[-1]["model"] if replies else None,
        tokens=sum(each["input"] + each["output"] for each in replies),
        input_tokens=sum(each["input"] for each in replies),
        cached_tokens=sum(each["cached"] for each in replies),
        cost_usd=sum(each["cost_usd"] for each in replies),
    )


def recorded(transcript: Path) -> Usage:
    return total([event for event in read(transcript) if event.get("type") == "usage"])
