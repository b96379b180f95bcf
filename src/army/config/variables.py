"""The variables of a chat, a GitHub App or a model's account: from the environment, or else from `im.env`."""

import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from army.catalogue import Phrase
from army.core.errors import ConfigError
from army.home import Home

if TYPE_CHECKING:
    from dotenv.parser import Binding


def read_variables(home: Home, prefix: str, names: Iterable[str]) -> dict[str, str]:
    """By name without the prefix; empty if not set."""
    stored = _read(home.im_env, prefix) if os.path.exists(home.im_env) else {}
    return {name: os.environ.get(prefix + name, "").strip() or stored.get(prefix + name, "") for name in names}


def stored_variables(im_env: Path, prefix: str) -> dict[str, str]:
    """`prefix` is a pattern. A file without it is not parsed, so that a chat's mistake stops only the chat."""
    with suppress(OSError):
        if re.search(prefix.encode(), im_env.read_bytes().replace(b"\0", b"")):
            return {name: value for name, value in _read(im_env, prefix).items() if re.match(prefix, name)}
    return {}


@dataclass(frozen=True)
class AppSettings:
    id: str
    key: str = field(repr=False)
    """The path of its private key."""


def app_settings(home: Home) -> AppSettings | None:
    """None without a GitHub App."""
    stored = stored_variables(home.im_env, "GITHUB_APP_")
    id, key = (os.environ.get(name, "").strip() or stored.get(name, "") for name in ("GITHUB_APP_ID", "GITHUB_APP_KEY"))
    return AppSettings(id, key and os.path.abspath(os.path.expanduser(key))) if id or key else None


def listed(ids: str) -> list[str]:
    return re.findall(r"[^\s,;，；、]+", ids)


def spelling_problem(value: str, *, is_url: bool = False) -> Phrase | None:
    """Never quotes the value, which may be a secret."""
    if not re.fullmatch(r"[!-~]+", value):
        return Phrase("chat.variable.odd")
    if is_url and not re.match(r"https?://[\w\[]", value):
        return Phrase("chat.variable.url")
    return None


@lru_cache(maxsize=1)
def _parsed(text: str) -> "list[Binding]":
    """A tick asks for the chat's settings once for each task, and parsing takes a millisecond."""
    from dotenv.parser import parse_stream

    return list(parse_stream(io.StringIO(text)))


def _read(path: Path, prefix: str) -> dict[str, str]:
    try:
        lines = _parsed(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError("chat.bad_im_env.encoding", file=path) from None
    except OSError as error:
        raise ConfigError("chat.bad_im_env.unreadable", file=path, why=error.strerror) from None
    for line in lines:
        # A shell may source this file too, so only the lines that are meant for army must be understood.
        text = line.original.string
        meant = re.match(rf"[^#=]*?{prefix}", text.replace("\0", ""), re.IGNORECASE)
        if meant and (line.value is None or not re.fullmatch(r"[A-Z_0-9]+", line.key or "")):
            number = line.original.line + text[: meant.end()].count("\n")
            raise ConfigError("chat.bad_im_env.line", number=number, file=path)
    return {line.key: line.value.strip() for line in lines if line.key and line.value is not None}
