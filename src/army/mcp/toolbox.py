"""How a function becomes a tool. Its signature is both the MCP schema and the options of `army agent`."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from army.attached import team
from army.core.errors import ArmyError, ConfigError
from army.core.sizes import check_size
from army.mcp import receipts
from army.mcp.receipts import Receipt
from army.pipeline.army import Army
from army.text.escape import for_terminal

Function = Callable[..., Receipt]


@dataclass(frozen=True)
class Tool:
    function: Function
    """It takes the `Army` first."""
    for_worker: bool = True
    reads_only: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in parameters
        }
        # A misspelt `criteria` must not be dropped in silence.
        return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

    def call(self, given: dict[str, Any]) -> Receipt:
        check_size("arguments", _characters(given))
        values, army = self._validated(given), Army.open()
        if handle := values.get("handle"):
            with suppress(ArmyError):  # It may be about to join.
                team.renew(army, handle)
        receipt = self.function(army, **values)
        done: Receipt = _inert(receipts.complete(army, receipt, team.member(army, handle) if handle else None))
        return done

    def _validated(self, given: dict[str, Any]) -> dict[str, Any]:
        for text in (each for each in given.values() if isinstance(each, str)):
            check_size("text", len(text))
        try:
            return dict(self.arguments(**{name: value for name, value in given.items() if value is not None}))
        except ValidationError as error:
            problems = "; ".join(f"`{'.'.join(map(str, each['loc']))}`: {each['msg']}" for each in error.errors())
            names = ", ".join(self.arguments.model_fields)
            raise ConfigError(
                "attached.usage", problems=problems.replace("tuple", "list"), tool=self.name, names=names
            ) from None


def _characters(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.items())
    return sum(map(_characters, value)) if isinstance(value, list | tuple) else len(str(value))


def _inert(value: Any) -> Any:
    """Without secrets or control sequences, wherever in a receipt they are."""
    if isinstance(value, dict):
        return {key: _inert(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_inert(each) for each in value]
    return for_terminal(value) if isinstance(value, str) else value
