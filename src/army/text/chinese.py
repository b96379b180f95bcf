"""Chinese for the reasons and events that army words, and stores, in English. The board and the cards share it."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

_GAP = re.compile(r"(\{\w*\})")


@cache
def _catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("chinese.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=1024)
def in_chinese(english: str) -> str:
    """A term or a sentence. Other people's text inside it stays as it is, and so does an unknown sentence."""
    if term := _catalogue()["terms"].get(english):
        return term
    for pattern, gaps, chinese in _sentences():
        if found := pattern.fullmatch(english):
            filled = zip(gaps, found.groups(), strict=True)
            return chinese.format(*(in_chinese(text) if gap in ("{term}", "{own}") else text for gap, text in filled))
    return english


@cache
def _sentences() -> list[tuple[re.Pattern[str], list[str], str]]:
    """Only a gap at the very end may be long, so that no text makes matching slow."""
    fills = {"{term}": "|".join(map(re.escape, _catalogue()["terms"])), "{who}": r"\S{1,100}"}
    sentences = []
    for english, chinese in _catalogue()["sentences"].items():
        *pieces, tail = _GAP.split(english)
        words, gaps = pieces[::2], pieces[1::2]
        texts = [".{0,500}?"] * (len(gaps) - 1) + [".{0,500}?" if tail else ".*"]
        pattern = "".join(f"{re.escape(w)}({fills.get(g, t)})" for w, g, t in zip(words, gaps, texts, strict=False))
        sentences.append((re.compile(pattern + re.escape(tail), re.DOTALL), gaps, chinese))
    return sentences
