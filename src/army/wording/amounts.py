"""Amounts whose unit has a translation."""

from army.catalogue import Phrase
from army.text.amounts import span


def lasting(seconds: float) -> Phrase:
    """Such as `42s` or `3.5h`."""
    short = span(seconds)
    return Phrase(f"report.span.{short[-1]}", number=short[:-1])
