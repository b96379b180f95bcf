"""A run's transcript: the runtime's own events, one JSON object a line, with army's `prompt`, `usage` and `ending`."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from army.text.escape import clip, for_terminal

Event = dict[str, Any]
Describe = Callable[[Any], Iterator[str]]
"""What there is to read in one of a runtime's own events. Nothing, for any other event."""

SHOWN_LINES = 8
"""Of a prompt or a tool's result. The file has the rest."""


def append(transcript: Path, event: Event) -> None:
    with transcript.open("a", encoding="utf-8", errors="replace") as file:
        file.write(json.dumps(event, ensure_ascii=False) + "\n")


def read(transcript: Path) -> Iterator[Any]:
    """The events so far, without one that a crash has cut off."""
    with suppress(FileNotFoundError), transcript.open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield json.loads(line)


class EventReader:
    """Turns a program's output into events, as it arrives. A line that is not one becomes a `stderr` event."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        self._pending += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._pending = self._pending.split(b"\n")
        return [_event(line) for line in lines if line]


def _event(line: bytearray) -> Event:
    with suppress(ValueError):
        if isinstance(event := json.loads(line, object_hook=_without_images), dict):
            return event
    return {"type": "stderr", "text": line.decode(errors="replace")}


def _without_images(event: Event) -> Event:
    """An image or a PDF that a tool has read would fill the transcript."""
    return {"type": "base64", "data": "[left out]"} if event.get("type") == "base64" else event


def render(lines: Iterable[str], *runtimes: Describe) -> Iterator[str]:
    """Readable lines, safe for a terminal. It is lazy, so it can follow a transcript that is still growing."""
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:  # cut off by a crash
            event = {"type": "stderr", "text": clip(line, 200)}
        for describe in (_describe, *runtimes):
            for text in describe(event):
                yield from for_terminal(text).splitlines()


def whole_prompt(lines: Iterable[str]) -> Iterator[str]:
    """The prompt among these lines, which `render` would shorten."""
    for line in lines:
        with suppress(ValueError):
            match json.loads(line):
                case {"type": "prompt", "text": str(text)}:
                    yield from for_terminal(text).splitlines()


def _describe(event: Any) -> Iterator[str]:
    match event:
        case {"type": "prompt", "text": str(text)}:
            yield f"Prompt:\n{excerpt(text)}"
        case {"type": "stderr", "text": str(text)}:
            yield text
        case {"type": "ending"}:
            yield f"Ended: {event.get('ending')}. {event.get('reason', '')}".rstrip()


def excerpt(text: str) -> str:
    lines = text.strip("\n").splitlines()
    if len(lines) > SHOWN_LINES + 1:
        half = SHOWN_LINES // 2
        lines[half:-half] = [f"… {len(lines) - SHOWN_LINES} more lines …"]
    return "\n".join(f"    {clip(line, 300)}" for line in lines)


def fields(output: dict[str, Any]) -> Iterator[str]:
    """An agent's structured output as lines."""
    for name, value in output.items():
        if isinstance(value, list) and not all(isinstance(each, int) for each in value):
            yield f"{name}:"
            yield from (f"  - {_plain(each)}" for each in value)
        else:
            yield f"{name}: {_plain(value)}"


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
