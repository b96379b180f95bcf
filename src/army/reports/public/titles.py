"""A task's title without the paths and chat ids in it."""

import re

from army.text.escape import for_terminal, one_line

_QUOTES = {"`": "`", '"': '"', "'": "'", "“": "”", "‘": "’", "「": "」"}
# Chinese has no spaces, so `\b` would not find where any of these begins.
_PRIVATE = re.compile(
    r"""
      (?P<url> https?:// (?![!-~]*(?:/|%2F)(?:home|Users)(?:/|%2F)) [!-~]+ )
    | (?<![A-Za-z0-9_]) (?P<chat_id> (?:oc|ou|om|on)_[0-9a-z]{8,} )
    | (?<![A-Za-z0-9_]) (?:
          [A-Za-z][A-Za-z0-9+.-]*:// | file: | [A-Za-z]:[/\\]     # another scheme, or a drive
        | [\w.-]+@[\w.-]+:[^\s/]*/                                # user@host:path
        | (?: \$\{?[A-Za-z_][\w:]*\}? | \$\(\w+\) | %\w+% | ~[\w.-]* | \.\.? ) ["']? [/\\]  # a variable, ~, . or ..
        | [\w.-]* \\ (?=\\?\w)                                    # a share, or any path with backslashes
        | (?<![.<]) /+ (?=[^\s/]) (?: [^/]*[^\s/]/ | [^/]*\.[A-Za-z0-9] )  # from the root: not /api, nor </b>
      )
    | (?<=-[A-Za-z]) /(?=\w+/)                                    # joined to a flag, as in -I/opt/lib
    | /(?:home|Users)/
    """,
    re.VERBOSE,
)


def public_title(title: str) -> str:
    """A path may hold spaces, so only a closing quote shows where it ends. Without one, the rest is left out too."""
    rest, kept = " ".join(for_terminal(title).split()), ""
    while found := _PRIVATE.search(rest):
        kept += rest[: found.start()] + (found["url"] or "…")
        rest = rest[found.end() :] if found["url"] or found["chat_id"] else _after_path(rest, found)
    return one_line(kept + rest)


def _after_path(text: str, path: re.Match[str]) -> str:
    """From the last closing quote on, since a name may hold that quote, and a path may go on after it."""
    closing = _QUOTES.get(text[: path.start()][-1:])
    end = text.rfind(closing, path.end()) if closing else -1
    return text[end:] if end >= 0 and not re.match(r"[A-Za-z0-9]|.*[/\\]", text[end + 1 :]) else ""
