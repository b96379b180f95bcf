"""One function for each place that other people's text goes to."""

import re

from army.text.hidden import without_hidden
from army.text.secrets import mask

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
_REORDERING = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
# A lone joiner or variation selector after a non-ASCII character spells emoji and Persian, and can hide nothing.
_INVISIBLE = (
    "[\u00ad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u2060-\u206f\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
    "|(?:^|(?<=[\x00-\x7f]))[\u200c\u200d\ufe0e\ufe0f]+|[\u200c\u200d\ufe0e\ufe0f]{3,}"
)
_JOINER = "\u2060"
"""Shows as nothing, also inside code, and ends whatever GitHub was about to recognise."""
_MENTION = r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])"
_ACTIVE_IN_COMMIT = (
    r"(?<![A-Za-z])(?:clos|fi|resolv)(?=(?:e[sd]?|x(?:e[sd])?)[\s:*_\[]*(?:[\w.-]+/[\w.-]+)?(?:#\d|GH-\d|https?://))"
    r"|\[(?=(?:skip|no) ci\]|ci skip\]|skip actions\]|actions skip\])"  # it switches CI off
)
_ACTIVE_ON_GITHUB = (
    rf"{_MENTION}|{_ACTIVE_IN_COMMIT}"
    r"|&(?=#\w+;|commat;|num;)"  # a mention, spelled as an entity
    r"|/(?=army\b)"  # a command
    r"|<(?=[!/?A-Za-z])"  # a marker, or HTML that hides what follows
    r"|!(?=\[)"  # an image, which GitHub would fetch
)


def for_terminal(text: str) -> str:
    """Without control sequences or secrets. Cards and pages start from this too."""
    return mask(_REORDERING.sub("", _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))))


def for_agent(text: str) -> str:
    """Issue text as the person who labelled it saw it: without hidden comments or invisible characters."""
    # Comments go first: GitHub drew the text as it was, and an invisible character can decide what is code there.
    visible = re.sub(_INVISIBLE, "", for_terminal(without_hidden(text)))
    return mask(without_hidden(visible))  # Both again, since what was removed may have split a comment or a secret.


def for_github(text: str) -> str:
    """For Markdown in issues and comments: it mentions nobody, closes nothing and commands nothing."""
    return re.sub(_ACTIVE_ON_GITHUB, lambda found: found[0] + _JOINER, for_terminal(text), flags=re.IGNORECASE)


def for_commit(text: str, *, on_github: bool) -> str:
    """For a commit's message or a pull request's title, which are plain text: it closes nothing and skips no CI.

    That holds for a local commit too, which may be pushed later.
    """
    active = f"{_ACTIVE_IN_COMMIT}|{_MENTION}" if on_github else _ACTIVE_IN_COMMIT
    return re.sub(active, lambda found: found[0] + _JOINER, for_terminal(text), flags=re.IGNORECASE)


def one_line(text: str, width: int = 200) -> str:
    return clip(" ".join(text.split()), width)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
