"""A run's transcript: claude's own events, one JSON object a line, with army's `prompt`, `usage` and `ending`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from army.text.escape import clip, for_terminal, one_line

Event = dict[str, Any]

SHOWN_LINES = 8
"""Of a prompt or a tool's result. The file has the rest."""


def append(transcript: Path, event: Event) -> None:
    with transcript.open("a", encoding="utf-8", errors="replace") as file:
        file.write(json.dumps(event, ensure_ascii=False) + "\n")


def without_images(event: Event) -> Event:
    """For `json.loads`' `object_hook`. An image or a PDF that a tool has read would fill the transcript."""
    return {"type": "base64", "data": "[left out]"} if event.get("type") == "base64" else event


def blocks(event: Event, kind: str) -> list[Event]:
    content = event.get("message", {}).get("content")
    return [block for block in content if block.get("type") == kind] if isinstance(content, list) else []


def text_of(result: Event) -> str:
    content = result.get("content") or ""
    return content if isinstance(content, str) else "\n".join(each.get("text", "[image]") for each in content)


def describe_call(call: Event, width: int = 200) -> str:
    """Such as `Bash: npm test`."""
    given = call["input"] if isinstance(call.get("input"), dict) else {}
    subject = next((given[key] for key in ("command", "file_path", "pattern", "url", "query") if key in given), None)
    return one_line(for_terminal(f"{call['name']}: {subject}" if subject else call["name"]), width)


def render(lines: Iterable[str]) -> Iterator[str]:
    """Readable lines, safe for a terminal. It is lazy, so it can follow a transcript that is still growing."""
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:  # cut off by a crash
            event = {"type": "stderr", "text": clip(line, 200)}
        for text in _describe(event):
            yield from for_terminal(text).splitlines()


def _describe(event: Any) -> Iterator[str]:
    match event:
        case {"type": "prompt", "text": str(text)}:
            yield f"Prompt:\n{_excerpt(text)}"
        case {"type": "system", "subtype": "init"}:
            yield f"Started {event.get('model')} in Claude Code {event.get('claude_code_version')}"
        case {"type": "system", "subtype": "api_retry"}:
            yield f"The API failed ({event.get('error_status') or event.get('error')}); trying again"
        case {"type": "assistant"}:
            yield from (block["text"] for block in blocks(event, "text"))
            calls = (call for call in blocks(event, "tool_use") if call["name"] != "StructuredOutput")
            yield from (f"> {describe_call(call, 1000)}" for call in calls)
        case {"type": "user"}:
            for result in blocks(event, "tool_result"):
                if text_of(result) != "Structured output provided successfully":
                    # claude puts the hook's whole command line before a red line's reason.
                    said = re.sub(r"^PreToolUse:\w+ hook error: \[.*\]: (?=Denied)", "", text_of(result))
                    yield _excerpt(("error: " if result.get("is_error") else "") + said)
        case {"type": "result", "structured_output": dict(output)}:
            yield from _fields(output)
        case {"type": "stderr", "text": str(text)}:
            yield text
        case {"type": "ending"}:
            yield f"Ended: {event.get('ending')}. {event.get('reason', '')}".rstrip()


def _excerpt(text: str) -> str:
    lines = text.strip("\n").splitlines()
    if len(lines) > SHOWN_LINES + 1:
        half = SHOWN_LINES // 2
        lines[half:-half] = [f"… {len(lines) - SHOWN_LINES} more lines …"]
    return "\n".join(f"    {clip(line, 300)}" for line in lines)


def _fields(output: dict[str, Any]) -> Iterator[str]:
    for name, value in output.items():
        if isinstance(value, list) and not all(isinstance(each, int) for each in value):
            yield f"{name}:"
            yield from (f"  - {_plain(each)}" for each in value)
        else:
            yield f"{name}: {_plain(value)}"


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
