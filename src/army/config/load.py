"""Reading `projects.yaml`, and explaining what is wrong with it."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from army.catalogue import Phrase
from army.config.schema import Config, Models, Project, Service, Settings
from army.core.errors import ConfigError
from army.core.limits import Limits
from army.text.escape import clip
from army.text.secrets import mask

MOST_BYTES = 1_000_000
MOST_LEVELS = 20
MOST_VALUES = 100_000
"""With every alias written out: nine lines of aliases can stand for a billion values."""

_LOOK_ALIKES = {"\u00a0": "no_break_space", "\u3000": "wide_space", "：": "wide_colon"}


class _Loader(yaml.SafeLoader):
    """Keeps every value but null as it was typed, so that `base: 1.10`, `test: true` and `PIN: 0123` stay text."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._level = 0
        self._values = 0
        self._values_of_anchor: dict[str, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event, before = self.peek_event(), self._values  # type: ignore[no-untyped-call]
        is_alias = isinstance(event, yaml.AliasEvent)
        # An anchor that is known and not yet counted holds its own alias, which never ends.
        counted = self._values_of_anchor.get(event.anchor, MOST_VALUES if event.anchor in self.anchors else 0)
        self._values += counted if is_alias else 1
        self._level += 1
        if self._values > MOST_VALUES:
            raise _TooMuch(Phrase("config.too_many_values", most=MOST_VALUES), event.start_mark.line + 1)
        if self._level > MOST_LEVELS:
            raise _TooMuch(Phrase("config.too_deep", most=MOST_LEVELS), event.start_mark.line + 1)
        if getattr(event, "tag", None) == "!":  # `test: ! grep TODO` would silently become its opposite.
            raise yaml.MarkedYAMLError(problem=Phrase("config.leading_bang"), problem_mark=event.start_mark)
        node = super().compose_node(parent, index)
        self._level -= 1
        if event.anchor and not is_alias:
            self._values_of_anchor[event.anchor] = self._values - before
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if (name := key.value.strip()) in seen:
                raise yaml.MarkedYAMLError(problem=Phrase("config.twice", key=mask(name)), problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


class _TooMuch(Exception):
    """Which limit the file has passed, and on which line."""


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_config(file: Path) -> Config:
    """Read and check the file. A missing one is an installation without projects."""
    return parse_config(read_config(file), file)


def read_config(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ConfigError("config.bad_config.unreadable", file=file, why=error.strerror) from None
    if len(content) > MOST_BYTES:
        raise ConfigError("config.bad_config.too_large", file=file, most=MOST_BYTES)
    return content


def parse_config(content: bytes, file: Path) -> Config:
    """`file` is only named in errors."""
    try:
        return Config.model_validate(yaml.load(content, _Loader))
    except _TooMuch as error:
        raise ConfigError("config.bad_config.too_much", file=file, problem=error.args[0], line=error.args[1]) from None
    except yaml.MarkedYAMLError as error:
        said = mask(", ".join(filter(None, (error.context, error.problem))))
        raise ConfigError(
            "config.bad_config.syntax",
            file=file,
            line=error.problem_mark.line + 1 if error.problem_mark else 1,
            problem=error.problem if isinstance(error.problem, Phrase) else said,
            hint=_look_alike(content),
        ) from None
    except yaml.reader.ReaderError as error:
        if error.encoding != "unicode":
            raise ConfigError("config.bad_config.encoding", file=file) from None
        character = f"U+{error.character:04X}"
        raise ConfigError("config.bad_config.control", file=file, character=character, at=error.position) from None
    except ValidationError as error:
        raise _explained(error, file=file, hint=_look_alike(content)) from None


def _look_alike(content: bytes) -> str:
    """Web pages and Chinese keyboards leave characters around a key that no one can tell from the right ones."""
    for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
        if found := re.match(rf" *(?:[\w.-]+:?)?([{''.join(_LOOK_ALIKES)}])", line, re.ASCII):
            return Phrase(f"config.look_alike.{_LOOK_ALIKES[found[1]]}", line=number)
    return ""


def _explained(error: ValidationError, **about: Any) -> ConfigError:
    from difflib import get_close_matches

    first = error.errors()[0]
    path = [mask(str(part)) for part in first["loc"] if not isinstance(part, int) and part != "[key]"]
    about["key"] = ".".join(path)
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        known = _keys_of(path[:-1])
        if nearest := get_close_matches(path[-1], known, n=1):
            return ConfigError("config.bad_config.misspelt_key", nearest=nearest[0], **about)
        return ConfigError("config.bad_config.unknown_key", known=", ".join(known), **about)
    if not path or first["type"] in ("model_type", "dict_type", "dataclass_type"):
        return ConfigError("config.bad_config.not_a_section" if path else "config.bad_config.no_sections", **about)
    ours = first["ctx"]["error"].args[0] if first["type"] == "value_error" else None
    said = first["msg"].removeprefix("Value error, ").replace("Input should", "it should").replace("tuple", "list")
    about |= {"why": ours if isinstance(ours, Phrase) else mask(said), "name": path[-1]}
    if isinstance(first["input"], str):
        return ConfigError("config.bad_config.wrong_text", given=clip(mask(repr(first["input"])), 200), **about)
    return ConfigError("config.bad_config.wrong_value", **about)


def _keys_of(section: list[str]) -> list[str]:
    match section:
        case ["settings", "limits"]:
            return [each.name for each in fields(Limits)]
        case ["settings", "models"]:
            return list(Models.model_fields)
        case ["settings"]:
            return list(Settings.model_fields)
        case ["projects", _, "services", _]:
            return list(Service.model_fields)
        case ["projects", _]:
            return [name for name in Project.model_fields if name != "name"]
        case _:
            return list(Config.model_fields)
