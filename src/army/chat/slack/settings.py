"""The SLACK_ variables."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec

from army.catalogue import Phrase
from army.config.extras import install_command
from army.config.variables import listed, read_variables, spelling_problem
from army.core.errors import ConfigError
from army.home import Home
from army.text.secrets import remember

_SHAPES = {
    "BOT_TOKEN": r"xoxb-.+",
    "APP_TOKEN": r"xapp-.+",
    "CHANNEL": r"[CGD]\w+",
    "APPROVERS": r"[UW]\w+",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    channel: str
    approvers: frozenset[str]
    api_url: str

    @property
    def can_send(self) -> bool:
        return bool(self.bot_token and self.channel)


def load_settings(home: Home) -> Settings:
    given = read_variables(home, "SLACK_", (*_SHAPES, "API_URL"))
    remember(given["BOT_TOKEN"], given["APP_TOKEN"])
    # Without a token Slack is not in use, and a SLACK_CHANNEL may be some other program's.
    for name, value in given.items() if given["BOT_TOKEN"] or given["APP_TOKEN"] else ():
        if problem := _problem(name, value):
            raise ConfigError("chat.bad_im_env.value", name=f"SLACK_{name}", problem=problem, file=home.im_env)
    if given["BOT_TOKEN"] and not find_spec("slack_sdk"):
        raise ConfigError("slack.no_slack_sdk", command=install_command("slack"))
    return Settings(
        bot_token=given["BOT_TOKEN"],
        app_token=given["APP_TOKEN"],
        channel=given["CHANNEL"],
        approvers=frozenset(listed(given["APPROVERS"])),
        api_url=given["API_URL"] or "https://slack.com/api/",
    )


def _problem(name: str, value: str) -> Phrase | None:
    if not value:
        return Phrase("chat.variable.needed", other="SLACK_APP_TOKEN") if name == "BOT_TOKEN" else None
    for each in listed(value) if name == "APPROVERS" else [value]:
        if problem := spelling_problem(each, is_url=name == "API_URL"):
            return problem
        if name in _SHAPES and not re.fullmatch(_SHAPES[name], each):
            return Phrase(f"slack.shape.{name.lower()}")
    return None
