"""The parts of Markdown that a page does not show: comments, and link definitions that nothing uses."""

import re
from itertools import count
from typing import Any

_OPENER = re.compile(r"<!--(?!-?>)")
_NUMBERED = re.compile(r"<!--#(\d+)#")
_LABEL_IN_USE = re.compile(r"\[([^][]+)\](?!:)")


def without_hidden(text: str) -> str:
    if "<!--" not in text and "]:" not in text:
        return text
    from markdown_it import MarkdownIt
    from markdown_it.common.utils import normalizeReference

    # Only a real parser knows what is code. Each comment opener gets a number, to be found again in its answer.
    numbers = count()
    text = _OPENER.sub(lambda _: f"<!--#{next(numbers)}#", re.sub(r"\r\n?", "\n", text))
    found: dict[str, Any] = {}
    blocks = MarkdownIt().enable("table").parse(text, found)
    tokens = [token for block in blocks for token in block.children or [block]]

    lines = text.split("\n")
    used = set(map(normalizeReference, _LABEL_IN_USE.findall(text)))
    unused = [each for label, each in found.get("references", {}).items() if label not in used]
    if len(lines) == 1:  # It may be a title, such as `[Bug]: crash`, which is not Markdown.
        unused = [each for each in unused if each["href"] in ("", "#")]
    for start, end in (each["map"] for each in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    kinds = {number: token.type for token in tokens for number in _NUMBERED.findall(token.content)}
    return _without_comments("\n".join(lines), kinds)


def _without_comments(text: str, kinds: dict[str, str]) -> str:
    kept, at, last_end = [], 0, text.rfind("-->")
    for opener in _NUMBERED.finditer(text):
        if opener.start() < at:
            continue
        kept.append(text[at : opener.start()])
        kind, ends = kinds.get(opener[1]), opener.end() <= last_end
        # In a sentence, a comment that never ends is shown as text. Elsewhere it hides all the rest.
        if kind in ("fence", "code_block", "code_inline") or (kind == "text" and not ends):
            kept.append("<!--")
            at = opener.end()
        else:
            at = text.index("-->", opener.end()) + len("-->") if ends else len(text)
    return "".join(kept) + text[at:]
