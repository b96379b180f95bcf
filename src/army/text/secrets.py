"""Recognising credentials. The hook masks with this, so it imports `os` and `re` alone."""

import os
import re

MASK = "[masked]"
SHORTEST = 8
"""A shorter value would match honest text."""

OWN_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "FEISHU_APP_SECRET",
    "FEISHU_SECRET",
    "FEISHU_WEBHOOK",
    "GH_TOKEN",
    "GITHUB_TOKEN",
)
FORMATS = {
    "a private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+(?:[\w-]+: .*\s+){0,3}"
    r"[A-Za-z0-9+/=]{20}[A-Za-z0-9+/=\s\\]*",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{50,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an Anthropic key": r"\bsk-ant-[\w-]{20,}",
    "an OpenAI key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})",
    "an AWS access key": r"\b(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a Slack token": r"\bxox[abeprs]-\d[A-Za-z0-9-]{15,}",
    "a Stripe key": r"\b[rs]k_live_[A-Za-z0-9]{20,}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "a PyPI token": r"\bpypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34}\b",
    "a SendGrid key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "a chat webhook": r"(?:/open-apis/bot/v2/hook/[0-9a-f-]{36}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,})",
}
# Masked, but too common in honest test code for the publish gate to refuse.
_LIKELY = (
    r"(?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)",
    r"(?i:(?<=authorization: bearer )|(?<=authorization: basic )|(?<=authorization: token ))[\w+/=.~-]{8,}",
)

_learned: set[str] = set()


def remember(*values: str) -> None:
    """Add secrets that are not in the environment: from `im.env`, `gh auth token` or a project's `copy_files`."""
    _learned.update(value for value in values if len(value) >= SHORTEST)


def _known() -> list[str]:
    values = _learned | {os.environ.get(name, "").strip() for name in OWN_VARIABLES}
    return sorted((value for value in values if len(value) >= SHORTEST), key=len, reverse=True)


def credentials_in(text: str) -> list[tuple[str, str]]:
    """Each credential in the text: its kind, and its value."""
    own = [("one of the operator's own secrets", value) for value in _known() if value in text]
    return own + [(kind, value) for kind, pattern in FORMATS.items() for value in re.findall(pattern, text)]


def find_credential(text: str) -> str | None:
    """What kind of credential the text holds, if any."""
    return next((kind for kind, _ in credentials_in(text)), None)


def mask(text: str) -> str:
    for value in _known():
        text = text.replace(value, MASK)
    return re.sub("|".join((*FORMATS.values(), *_LIKELY)), MASK, text)
