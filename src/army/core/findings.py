"""What a check of the installation found."""

from typing import Literal

from army.core.errors import ArmyError
from army.core.values import value


@value()
class Finding:
    status: Literal["ok", "warn", "fail"]
    """What was not tried is a warning, and never `ok`."""
    name: str
    message: str
    fix: str | None = None


def ok(name: str, message: str) -> Finding:
    return Finding("ok", name, message)


def warn(name: str, message: str, fix: str) -> Finding:
    return Finding("warn", name, message, fix)


def fail(name: str, message: str, fix: str) -> Finding:
    return Finding("fail", name, message, fix)


def failed(name: str, error: ArmyError) -> Finding:
    return fail(name, error.message, error.next)
