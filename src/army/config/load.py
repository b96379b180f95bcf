"""Reading `projects.yaml`."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from army.catalogue import Phrase
from army.config.mistakes import explain, look_alike
from army.config.schema import Config
from army.core.errors import ConfigError
from army.text.secrets import mask

MOST_BYTES = 1_000_000
MOST_LEVELS = 20
MOST_VALUES = 100_000
"""With every alias written out: nine lines of aliases can stand for a billion values."""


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
                raise _Twice(mask(name), key.start_mark.line + 1)
            seen.add(name)
        return super().construct_mapping(node, deep)


class _TooMuch(Exception):
    """Which limit the file has passed, and on which line."""


class _Twice(Exception):
    """Which key is repeated, and on which line."""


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
    except _Twice as error:
        raise ConfigError("config.bad_config.twice", file=file, key=error.args[0], line=error.args[1]) from None
    except yaml.MarkedYAMLError as error:
        said = mask(", ".join(filter(None, (error.context, error.problem))))
        raise ConfigError(
            "config.bad_config.syntax",
            file=file,
            line=error.problem_mark.line + 1 if error.problem_mark else 1,
            problem=error.problem if isinstance(error.problem, Phrase) else said,
            hint=look_alike(content),
        ) from None
    except yaml.reader.ReaderError as error:
        if error.encoding != "unicode":
            raise ConfigError("config.bad_config.encoding", file=file) from None
        character = f"U+{error.character:04X}"
        raise ConfigError("config.bad_config.control", file=file, character=character, at=error.position) from None
    except ValidationError as error:
        raise explain(error, file, content) from None
