"""Reading `projects.yaml`, and explaining what is wrong with it."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import (
    ValidationError,
)

from army.config.schema import Config, Models, Project, Settings
from army.core.errors import ConfigError
from army.core.limits import Limits
from army.text.secrets import mask

_LOOK_ALIKES = {"\u00a0": "a no-break space", "\u3000": "a full-width space", "：": "a full-width colon"}


class _Loader(yaml.SafeLoader):
    """Keeps every value but null as it was typed, so that `base: 1.10`, `test: true` and `PIN: 0123` stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if (name := key.value.strip()) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{name}` is there twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if event.tag == "!":  # `test: ! grep TODO` would silently become its opposite.
            raise yaml.MarkedYAMLError(problem="YAML drops a leading `!`", problem_mark=event.start_mark)
        return super().compose_scalar_node(anchor)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_config(file: Path) -> Config:
    """A missing file is an installation without projects."""
    try:
        return Config.model_validate(yaml.load(file.read_bytes(), _Loader))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        problem, fix = f" cannot be read: {error.strerror}.", "Check that it is a file that you may read."
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"{line}: {', '.join(filter(None, (error.context, error.problem)))}.{_look_alike(file)}"
        fix = "Correct that line: indent with spaces, give each key once, and quote a value with punctuation in it."
    except yaml.reader.ReaderError as error:
        problem, fix = " is not UTF-8 text.", "Save it as UTF-8."
        if error.encoding == "unicode":
            problem = f" has a control character, U+{error.character:04X}, at position {error.position}."
            fix = "Remove it, and save the file as UTF-8."
    except ValidationError as error:
        problem, fix = _explain(error)
        problem += _look_alike(file)
    raise ConfigError("bad_config", mask(f"{file}{problem}"), fix)


def _look_alike(file: Path) -> str:
    """Web pages and Chinese keyboards leave characters around a key that no one can tell from the right ones."""
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if found := re.match(rf" *(?:[\w.-]+:?)?([{''.join(_LOOK_ALIKES)}])", line, re.ASCII):
            return f" Line {number} has {_LOOK_ALIKES[found[1]]} in place of a plain one."
    return ""


def _explain(error: ValidationError) -> tuple[str, str]:
    from difflib import get_close_matches

    first = error.errors()[0]
    path = [str(part) for part in first["loc"] if not isinstance(part, int) and part != "[key]"]
    key = ".".join(path)
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        known = _keys_of(path[:-1])
        nearest = get_close_matches(path[-1], known, n=1)
        fix = f"Did you mean `{nearest[0]}`?" if nearest else f"Remove it, or use one of: {', '.join(known)}."
        return f": `{key}` is not a known key.", fix
    if first["type"] in ("model_type", "dict_type", "dataclass_type"):
        subject = f"`{key}`" if key else "the file"
        return f": {subject} must hold `key: value` lines.", "Write it as in projects.example.yaml."
    why = first["msg"].removeprefix("Value error, ").replace("Input should", "it should").replace("tuple", "list")
    given = f" is {first['input']!r}, but" if isinstance(first["input"], str) else ":"
    return f": `{key}`{given} {why}.", f"Correct `{path[-1]}` there; docs/configuration.md describes every key."


def _keys_of(section: list[str]) -> list[str]:
    match section:
        case ["settings", "limits"]:
            return [each.name for each in fields(Limits)]
        case ["settings", "models"]:
            return list(Models.model_fields)
        case ["settings"]:
            return list(Settings.model_fields)
        case ["projects", _]:
            return [name for name in Project.model_fields if name != "name"]
        case _:
            return list(Config.model_fields)
