"""Telling a person, once, that it is their turn."""

from army.core.view import View
from army.pipeline.army import Army


def about_task(army: Army, view: View) -> None:
    """After each pass over a task, outside its lock."""


def about_army(army: Army) -> None:
    """After each poll of a dispatcher, and whenever it finds new ledger lines."""
