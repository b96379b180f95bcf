"""Long lists go to the browser a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    pages: int
    start: int
    """How many items come before it."""
    total: int


def page_of(items: Sequence[T], asked: str, size: int, *, showing: int = 0) -> Page[T]:
    """The page that was asked for, or else the one with the item at `showing`."""
    pages = max(-(-len(items) // size), 1)
    number = min(max(number_in(asked, showing // size + 1), 1), pages)
    start = (number - 1) * size
    return Page(items[start : start + size], number, pages, start, len(items))


def number_in(text: str, otherwise: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 16 else otherwise
