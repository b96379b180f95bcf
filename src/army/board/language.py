"""Chinese for the board's own words, and for the sentences that the pipeline words in English."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import get_args

from army.core.evidence import Language
from army.core.jobs import Role
from army.core.steps import State

_NAMES = {
    **{name: name.replace("-", " ").capitalize() for name in (*get_args(State), *get_args(Role))},
    "pm": "PM",
    "person": "You",
}
_OPENING = re.compile(r"^(its?|the|there|a|every|approve|merged|picked|pushed|tests|pm|worker|auditor|done)(?=[ :])")
"""A sentence that begins with one of these gets a capital. Any other may begin with a name."""


@cache
def catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text(encoding="utf-8"))


def word(language: Language, english: str, *values: object) -> str:
    """States and roles are looked up as well. A name that is neither, such as a handle, stays as it is."""
    text = catalogue()["words"].get(english, english) if language == "zh" else _NAMES.get(english, english)
    return text.format(*values) if values else text


def sentence(language: Language, english: str) -> str:
    """A reason or an event. What stands in its `{}` is other people's text, and stays; so does an unknown sentence."""
    if language == "zh":
        return _in_chinese(english)
    return _OPENING.sub(lambda first: _NAMES.get(first[0], first[0].capitalize()), english)


@lru_cache(maxsize=1024)
def _in_chinese(english: str) -> str:
    for pattern, chinese in _patterns():
        if found := pattern.fullmatch(english):
            return chinese.format(*(word("zh", gap) if gap in get_args(Role) else gap for gap in found.groups()))
    return english


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """Every gap but the last is short, so that no text makes matching slow. A first gap is one word: a name."""
    patterns = []
    for english, chinese in catalogue()["sentences"].items():
        pattern = re.sub(r"^\\\{\\\}", r"(\\S{1,100})", re.escape(english))
        pattern = re.sub(r"\\\{\\\}$", "(.*)", pattern).replace(r"\{\}", "(.{0,500}?)")
        patterns.append((re.compile(pattern, re.DOTALL), chinese))
    return patterns
