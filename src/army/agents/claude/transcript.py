"""Reading claude's own events in a transcript."""

import re
from collections.abc import Iterator
from typing import Any

from army.agents.transcript import Event, excerpt, fields
from army.text.escape import for_terminal, one_line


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


def describe(event: Any) -> Iterator[str]:
    match event:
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
                    yield excerpt(("error: " if result.get("is_error") else "") + said)
        case {"type": "result", "structured_output": dict(output)}:
            yield from fields(output)
