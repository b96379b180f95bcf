"""The board's words, and the pipeline's sentences, in the language of the page."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import get_args

from army.catalogue import Language, say
from army.core.jobs import Role
from army.core.steps import State
from army.text.chinese import in_chinese

_NAMES = {
    **{name: name.replace("-", " ").capitalize() for name in (*get_args(State), *get_args(Role))},
    "pm": "PM",
    "person": "You",
}
_OPENING = re.compile(
    r"^(its?|the|there|a|every|approve|merged|picked|pushed|tests|pm|worker|auditor|done|cancelled|cannot|on|no|pull"
    r"|reserved|took)(?=[ :])"
)
"""A sentence that begins with one of these gets a capital. Any other may begin with a name."""


@cache
def catalogue() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text(encoding="utf-8"))


def word(language: Language, english: str, *values: object) -> str:
    """States and roles are looked up as well. A name that is neither, such as a handle, stays as it is."""
    text = (catalogue().get(english) or in_chinese(english)) if language == "zh" else _NAMES.get(english, english)
    return text.format(*values) if values else text


def sentence(language: Language, english: str) -> str:
    """A reason or an event."""
    if language == "zh":
        return say(language, english)
    return _OPENING.sub(lambda first: _NAMES.get(first[0], first[0].capitalize()), english)
