"""The FEISHU_ variables."""

import re
from dataclasses import dataclass, field

from army.catalogue import Phrase
from army.config.variables import listed, read_variables, spelling_problem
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

    @property
    def can_send(self) -> bool:
        return self.has_chat or bool(self.webhook)


def load_settings(home: Home) -> Settings:
    given = read_variables(home, "FEISHU_", _NAMES)
    remember(given["APP_SECRET"], given["WEBHOOK"], given["SECRET"])
    for name, value in given.items():
        if problem := _problem(name, value, given):
            raise ConfigError("chat.bad_im_env.value", name=f"FEISHU_{name}", problem=problem, file=home.im_env)
    return Settings(
        app_id=given["APP_ID"],
        app_secret=given["APP_SECRET"],
        chat_id=given["CHAT_ID"],
        approvers=frozenset(listed(given["APPROVERS"])),
        domain=given["DOMAIN"].rstrip("/") or "https://open.feishu.cn",
        webhook=given["WEBHOOK"],
        webhook_secret=given["SECRET"],
    )


def _problem(name: str, value: str, given: dict[str, str]) -> Phrase | None:
    if not value:
        other = {"APP_ID": "APP_SECRET", "APP_SECRET": "APP_ID"}.get(name)
        return Phrase("chat.variable.needed", other=f"FEISHU_{other}") if other and given[other] else None
    if name == "APPROVERS":
        plain = all(re.fullmatch(r"[\w-]+", each, re.ASCII) for each in listed(value))
        return None if plain else Phrase("feishu.open_ids")
    return spelling_problem(value, is_url=name in ("DOMAIN", "WEBHOOK"))
