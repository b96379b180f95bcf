"""Every sentence that army says in more than one language.

The key `why.new` is the table `[new]` in `why.toml`, beside this file. It has `en` and `zh`, with gaps as for
`str.format`, and may have `en_one` for a `count` of 1. A file is read when one of its keys is first used.
"""

from functools import cache
from typing import Any, Literal

Language = Literal["en", "zh"]
Value = str | int | float


class Phrase(str):
    """English text that remembers its key and values, so that `say` can give it in another language.

    A value may be a phrase itself. Any other text is someone else's, and stays as it is.
    Joining or cutting a phrase gives plain English: compose with a key that has gaps instead.
    """

    key: str
    values: dict[str, Value]

    def __new__(cls, key: str, /, **values: object) -> "Phrase":
        kept = {name: value if isinstance(value, Value) else str(value) for name, value in values.items()}
        return _restore(_fill("en", key, kept), key, kept)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (str(self), self.key, self.values)

    def as_json(self) -> dict[str, Any]:
        """For the ledger, which keeps the English beside it."""
        values = {
            name: {"en": str(value), **value.as_json()} if isinstance(value, Phrase) else value
            for name, value in self.values.items()
        }
        return {"key": self.key, "values": values}

    @staticmethod
    def from_json(english: str, stored: dict[str, Any]) -> "Phrase":
        values = {
            name: Phrase.from_json(value["en"], value) if isinstance(value, dict) else value
            for name, value in stored["values"].items()
        }
        return _restore(english, stored["key"], values)


def say(language: Language, text: str) -> str:
    """A phrase in this language. Plain text stays as it is, and so does a stored phrase that has lost its entry."""
    if language == "en" or not isinstance(text, Phrase):
        return text
    values = {name: say(language, value) if isinstance(value, str) else value for name, value in text.values.items()}
    try:
        return _fill(language, text.key, values)
    except (LookupError, FileNotFoundError):
        return text


def sentence(language: Language, text: str) -> str:
    """As `say`, for a phrase that stands alone: it gets a capital, unless it begins with someone else's text."""
    if language != "en" or not isinstance(text, Phrase):
        return say(language, text)
    try:
        template = _template("en", text.key, text.values)
    except (LookupError, FileNotFoundError):
        return text
    if template.startswith("{"):
        first = text.values.get(template[1:].partition("}")[0])
        return sentence("en", first) + text[len(first) :] if isinstance(first, Phrase) else text
    if template.endswith(".") or text.startswith("army"):  # Written as a sentence already, or the program's name.
        return text
    return "PM" + text[2:] if template.startswith("pm") else text[:1].upper() + text[1:]


def _restore(english: str, key: str, values: dict[str, Value]) -> Phrase:
    phrase = str.__new__(Phrase, english)
    phrase.key, phrase.values = key, values
    return phrase


def _fill(language: Language, key: str, values: dict[str, Value]) -> str:
    return _template(language, key, values).format(**values)


def _template(language: Language, key: str, values: dict[str, Value]) -> str:
    area, *path = key.split(".")
    entry = _entries(area)
    for name in path:
        entry = entry[name]
    singular = entry.get(f"{language}_one") if values.get("count") == 1 else None
    return str(singular or entry[language])


@cache
def _entries(area: str) -> dict[str, Any]:
    import tomllib
    from pathlib import Path

    return tomllib.loads(Path(__file__).with_name(f"{area}.toml").read_text(encoding="utf-8"))
