"""Recognising credentials. The hook masks with this, so it imports nothing slow but `re`."""

import os
import re

from army.env import im_env_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "OPENAI_API_KEY",
    "SLACK_APP_TOKEN",
    "SLACK_BOT_TOKEN",
)
_OWN_SETTING = rf"\b(?:{'|'.join(OWN_VARIABLES)})[ \t]*=[ \t]*[\"']?([^\s\"']+)"
# A token may follow `_` or an escaped newline, where `\b` finds no boundary.
_START = r"(?<![A-Za-z0-9](?<!\\[nrt]))"
# Between the lines of a key, which source code also spells as joined strings.
_BREAK = r"""(?:[\s"',+]|\\[nr])++"""
FORMATS = {
    "a private key": rf"-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?:\s++[\w-]++: .*+){{0,3}}"
    rf"(?:{_BREAK}[A-Za-z0-9+/=]{{20,}}+)++[A-Za-z0-9+/=\s\\]*",
    "a GitHub token": _START + r"(?:gh[pousr]_[A-Za-z0-9]{30,}|ghs_\d+_[\w.-]{30,}|github_pat_\w{50,})",
    "a GitLab token": _START + r"glpat-[\w-]{20,}",
    "an Anthropic key": _START + r"sk-ant-[\w-]{20,}",
    "an OpenAI key": _START + r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})",
    "an AWS access key": _START + r"(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a Google API key": _START + r"AIza[\w-]{35}",
    "a Slack token": _START + r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{15,}",
    "a Stripe key": _START + r"[rs]k_live_[A-Za-z0-9]{20,}",
    "an npm token": _START + r"npm_[A-Za-z0-9]{36}\b",
    "a PyPI token": _START + r"pypi-AgE[\w-]{50,}",
    "a Hugging Face token": _START + r"hf_[A-Za-z0-9]{34}\b",
    "a SendGrid key": _START + r"SG\.[\w-]{22}\.[\w-]{43}",
    "a chat webhook": r"(?:/open-apis/bot/v2/hook/[0-9a-f-]{36}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,})",
}
# Masked, but too common in honest test code for the publish gate to refuse.
_LIKELY = (
    r"(?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)",
    r"(?i:(?<=authorization: bearer )|(?<=authorization: basic )|(?<=authorization: token ))[\w+/=.~-]{8,}",
    r"(?i:(?<=x-amz-security-token:))[\w+/=-]{8,}",  # AWS repeats it when it refuses a signature.
    _START + r"(?:ya29\.[\w.-]{20,}|(?:ABSK|bedrock-api-key-)[\w+/=]{40,})",  # Google's token, and Bedrock's keys
)
_TOKENS = "|".join(each.removeprefix(_START) for each in FORMATS.values() if each.startswith(_START))
_OTHERS = (each for each in FORMATS.values() if not each.startswith(_START))
# Testing `_START` once for all the tokens makes masking three times as fast.
_ANY_FORMAT = "|".join((f"{_START}(?:{_TOKENS})", *_OTHERS, *_LIKELY))

_learned: set[str] = set()
_likely: set[str] = set()


def remember(*values: str) -> None:
    """Add secrets from elsewhere than the environment and `im.env`, such as `gh auth token` or `copy_files`."""
    _learned.update(value for value in values if len(value) >= SHORTEST)


def also_mask(*values: str) -> None:
    """Add values to mask that the publish gate lets pass, since honest code may have one too: `minioadmin`, say."""
    _likely.update(value for value in values if len(value) >= SHORTEST)


def _in_im_env() -> list[str]:
    try:
        with open(im_env_file(), encoding="utf-8", errors="replace") as file:
            return re.findall(_OWN_SETTING, file.read())
    except OSError:
        return []


def known() -> list[str]:
    """The operator's own secrets, longest first."""
    values = {*_learned, *_in_im_env(), *(os.environ.get(name, "").strip() for name in OWN_VARIABLES)}
    return sorted((value for value in values if len(value) >= SHORTEST), key=len, reverse=True)


def credentials_in(text: str) -> list[tuple[str, str]]:
    """Each credential in the text: its kind, and its value."""
    own = [("one of the operator's own secrets", value) for value in known() if value in text]
    return own + [(kind, value) for kind, pattern in FORMATS.items() for value in re.findall(pattern, text)]


def mask(text: str) -> str:
    return _mask(text, _to_mask() if len(text) >= SHORTEST else [])


def mask_all(value: object) -> "Any":
    """Every text in JSON-like data. In serialised JSON a secret with a quote is missed, and a mask can break it."""
    return _mask_all(value, _to_mask())


def _to_mask() -> list[str]:
    return sorted(_likely.union(known()), key=len, reverse=True)


def _mask(text: str, own: list[str]) -> str:
    for value in own:
        text = text.replace(value, MASK)
    return re.sub(_ANY_FORMAT, MASK, text)


def _mask_all(value: object, own: list[str]) -> object:
    match value:
        case str():
            return _mask(value.encode(errors="replace").decode(), own)  # It may end in the middle of an emoji.
        case list() | tuple():
            return [_mask_all(each, own) for each in value]
        case dict():
            return {key: _mask_all(each, own) for key, each in value.items()}
        case _:
            return value
