"""The FEISHU_ variables: from the environment, or else from `im.env`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from army.core.errors import ConfigError
from army.home import Home
from army.text.secrets import remember

_NAMES = ("APP_ID", "APP_SECRET", "CHAT_ID", "APPROVERS", "DOMAIN", "WEBHOOK", "SECRET")


@dataclass(frozen=True, kw_only=True)
class Settings:
    app_id: str
    app_secret: str = field(repr=False)
    chat_id: str
    approvers: frozenset[str]
    domain: str
    webhook: str = field(repr=False)
    webhook_secret: str = field(repr=False)

    @property
    def has_app(self) -> bool:
        return bool(self.app_id)

    @property
    def has_chat(self) -> bool:
        return bool(self.app_id and self.chat_id)


def load_settings(home: Home) -> Settings:
    stored = _read(home.im_env) if os.path.exists(home.im_env) else {}
    given = {name: os.environ.get(f"FEISHU_{name}", "").strip() or stored.get(f"FEISHU_{name}", "") for name in _NAMES}
    remember(given["APP_SECRET"], given["WEBHOOK"], given["SECRET"])
    for name, value in given.items():
        if problem := _problem(name, value, given):
            raise ConfigError(
                "bad_im_env", f"FEISHU_{name} {problem}.", f"Correct it in the environment or {home.im_env}."
            )
    return Settings(
        app_id=given["APP_ID"],
        app_secret=given["APP_SECRET"],
        chat_id=given["CHAT_ID"],
        approvers=frozenset(_listed(given["APPROVERS"])),
        domain=given["DOMAIN"].rstrip("/") or "https://open.feishu.cn",
        webhook=given["WEBHOOK"],
        webhook_secret=given["SECRET"],
    )


def _listed(ids: str) -> list[str]:
    return re.findall(r"[^\s,;，；、]+", ids)


def _problem(name: str, value: str, given: dict[str, str]) -> str | None:
    """Never quotes the value, which may be a secret."""
    if not value:
        other = {"APP_ID": "APP_SECRET", "APP_SECRET": "APP_ID"}.get(name)
        return f"is not set, though FEISHU_{other} is" if other and given[other] else None
    if name == "APPROVERS":
        plain = all(re.fullmatch(r"[\w-]+", each, re.ASCII) for each in _listed(value))
        return None if plain else "must be open ids with commas between them, such as ou_1a2b,ou_3c4d"
    if not re.fullmatch(r"[!-~]+", value):
        return "holds a space, a typographic quote or another character that does not belong there"
    if name in ("DOMAIN", "WEBHOOK") and not re.match(r"https?://[\w\[]", value):
        return "must be a URL that starts with https://"
    return None


def _read(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except UnicodeDecodeError:
        raise ConfigError("bad_im_env", f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise ConfigError("bad_im_env", message, "Make it a file that you may read, or remove it.") from None
    for line in lines:
        # A shell may source this file too, so only the lines that are meant for army must be understood.
        text = line.original.string
        meant = re.match(r"[^#=]*?FEISHU_", text.replace("\0", ""), re.IGNORECASE)
        if meant and (line.value is None or not re.fullmatch(r"[A-Z_0-9]+", line.key or "")):
            number = line.original.line + text[: meant.end()].count("\n")
            message = f"Line {number} of {path} is not NAME=value."
            raise ConfigError("bad_im_env", message, "Write it as FEISHU_CHAT_ID=oc_1a2b, and save the file as UTF-8.")
    return {line.key: line.value.strip() for line in lines if line.key and line.value is not None}
