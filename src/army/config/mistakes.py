"""Explaining a key or a value that `projects.yaml` may not hold: where it is, and what to write instead."""

import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from army.catalogue import Phrase
from army.config.schema import Config, Models, Price, Project, Service, Settings
from army.core.errors import ConfigError
from army.core.limits import Limits
from army.text.escape import clip
from army.text.secrets import mask

_LOOK_ALIKES = {"\u00a0": "no_break_space", "\u3000": "wide_space", "：": "wide_colon"}
_RULES = {"float_parsing": "number", "int_parsing": "whole_number", "bool_parsing": "yes_or_no"}
"""By pydantic's name for the error, whose own words are for programmers."""


def explain(error: ValidationError, file: Path, content: bytes = b"") -> ConfigError:
    """The first mistake that validation found. With the file's `content`, it also names the line."""
    first = error.errors()[0]
    keys = [part for part in first["loc"] if isinstance(part, str) and part != "[key]"]
    line, _ = line_of(content, keys)
    path = [mask(key) for key in keys]
    place = Phrase("config.at_line", file=file, line=line) if line else file
    about: dict[str, Any] = {"file": place, "key": ".".join(path), "hint": look_alike(content)}
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return _unknown_key(path, about)
    if not path or first["type"] in ("model_type", "dict_type", "dataclass_type"):
        return ConfigError("config.bad_config.not_a_section" if path else "config.bad_config.no_sections", **about)
    why = first["ctx"]["error"].args[0] if first["type"] == "value_error" else None
    if first["type"] in _RULES:
        why = Phrase(f"config.rule.{_RULES[first['type']]}")
    said = first["msg"].removeprefix("Value error, ").replace("Input should", "it should").replace("tuple", "list")
    about |= {"why": why if isinstance(why, Phrase) else mask(said), "name": path[-1]}
    if isinstance(first["input"], str):
        return ConfigError("config.bad_config.wrong_text", given=clip(mask(repr(first["input"])), 200), **about)
    return ConfigError("config.bad_config.wrong_value", **about)


def line_of(content: bytes, keys: Sequence[str]) -> tuple[int, bool]:
    """The line of the innermost of these nested keys that the file has, or 0; and whether it has them all."""
    node, line = yaml.compose(content, yaml.SafeLoader), 0
    for name in keys:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        if not (found := [pair for pair in pairs if pair[0].value == name]):
            return line, False
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line, True


def look_alike(content: bytes) -> str:
    """Web pages and Chinese keyboards leave characters around a key that no one can tell from the right ones."""
    for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
        if found := re.match(rf" *(?:[\w.-]+:?)?([{''.join(_LOOK_ALIKES)}])", line, re.ASCII):
            return Phrase(f"config.look_alike.{_LOOK_ALIKES[found[1]]}", line=number)
    return ""


def _unknown_key(path: list[str], about: dict[str, Any]) -> ConfigError:
    from difflib import get_close_matches

    *section, key = path
    known = _keys_of(section)
    # A key of another section was probably misplaced, unless it is all but one of this section's own.
    if not get_close_matches(key, known, n=1, cutoff=0.85):
        for home in ("settings", "settings.limits", "settings.models", "projects.NAME"):
            if key in _keys_of(home.split(".")):
                return ConfigError("config.bad_config.misplaced_key", name=key, section=home, **about)
    if nearest := get_close_matches(key, known, n=1):
        return ConfigError("config.bad_config.misspelt_key", nearest=nearest[0], **about)
    return ConfigError("config.bad_config.unknown_key", known=", ".join(known), **about)


def _keys_of(section: list[str]) -> list[str]:
    match section:
        case ["settings", "limits"]:
            return [each.name for each in fields(Limits)]
        case ["settings", "models" | "fallback_models" | "effort"]:
            return list(Models.model_fields)
        case ["settings", "prices", _]:
            return list(Price.model_fields)
        case ["settings"]:
            return list(Settings.model_fields)
        case ["projects", _, "services", _]:
            return list(Service.model_fields)
        case ["projects", _]:
            return [name for name in Project.model_fields if name != "name"]
        case _:
            return list(Config.model_fields)
