"""Waiting by a clock that can be set back."""

SLACK_SECONDS = 5
"""A line may be written between reading the clock and reading the ledger."""


def is_within(now: float, start: float, end: float) -> bool:
    """Whether a wait still lasts. One that seems not to have begun is over, since the clock went back."""
    return start - SLACK_SECONDS <= now < end
