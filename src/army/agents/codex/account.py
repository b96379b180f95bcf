"""Which account pays for codex's requests, and where its credential may be sent."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from army import env
from army.agents.base import NoAccount
from army.config.credentials import codex_login
from army.config.schema import Settings
from army.config.variables import spelling_problem, stored_variables
from army.text.secrets import mask

KEY, ADDRESS, HOME = "OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_HOME"
OPENAI = "https://api.openai.com/v1"
_CHATGPT = "https://chatgpt.com/backend-api/codex"


@dataclass(frozen=True)
class Account:
    url: str
    """Of the Responses API, without `/responses`."""
    login: Path | None = None
    """The file that `codex login` wrote. Without one, the key is in the environment."""
    is_subscription: bool = False

    def provider(self) -> dict[str, Any]:
        """As an entry of codex's `model_providers`."""
        credential = {"requires_openai_auth": True} if self.login else {"env_key": KEY}
        # A longer outage is waited out by a hold, which takes no slot.
        retries = {"request_max_retries": 1, "stream_max_retries": 2}
        return {"name": "army", "base_url": self.url, "wire_api": "responses", **credential, **retries}


def choose(settings: Settings) -> Account:
    """The key or the stored login, whichever there is. With both, `billing` decides. Raises if neither can be used."""
    (file, stored), has_key = codex_login(), KEY in variables()
    is_chatgpt = bool(stored.get("tokens")) and stored.get("auth_mode") != "apikey"
    if is_chatgpt and address() == OPENAI and not (has_key and settings.billing == "api"):
        return Account(_CHATGPT, file, is_subscription=True)
    if has_key:
        return Account(address())
    if is_chatgpt:
        raise NoAccount("codex.login_at_gateway", gateway=mask(address()))
    if stored.get(KEY):
        return Account(address(), file)
    raise NoAccount("codex.no_login", file=file)


def address() -> str:
    """Where a key is sent."""
    url = variables().get(ADDRESS, OPENAI).rstrip("/")
    if problem := spelling_problem(url, is_url=True):
        raise NoAccount("codex.bad_address", problem=problem)
    return url


def variables() -> dict[str, str]:
    """The key and the address, as far as they are set: in the environment, or else in `im.env`."""
    stored = stored_variables(Path(env.im_env_file()), "OPENAI_")
    return {name: value for name in (KEY, ADDRESS) if (value := os.environ.get(name, "").strip() or stored.get(name))}
