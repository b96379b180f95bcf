"""Which account pays for claude's requests, and where its credential may be sent."""

import os
from urllib.parse import urlsplit

from army.agents.base import NoAccount
from army.config.schema import Settings
from army.text.secrets import mask

ANTHROPIC = "https://api.anthropic.com"
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"
CREDENTIALS = (*_KEYS, _LOGIN)


def credentials(settings: Settings) -> dict[str, str]:
    """The variables that claude may have. A key outranks a login, so it passes only when the operator chose to pay."""
    names = (*(_KEYS if settings.billing == "api" else ()), *(() if _gateway() else (_LOGIN,)))
    return {name: os.environ[name] for name in names if os.environ.get(name, "").strip()}


def refuse_login_at_gateway(settings: Settings) -> None:
    """Raise unless the API is Anthropic's or claude has a key. Without one it sends its stored login anywhere."""
    if (gateway := _gateway()) and not credentials(settings):
        key = "agent.login_at_gateway.no_key" if settings.billing == "api" else "agent.login_at_gateway"
        raise NoAccount(key, gateway=mask(gateway))


def _gateway() -> str | None:
    """ANTHROPIC_BASE_URL, unless it is Anthropic's own."""
    address = os.environ.get("ANTHROPIC_BASE_URL", "").strip()
    try:
        scheme, host, *_ = urlsplit(address.lower())
    except ValueError:
        return address
    return None if not address or f"{scheme}://{host.removesuffix(':443')}" == ANTHROPIC else address
