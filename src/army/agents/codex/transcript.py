"""codex's own events in a transcript."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from army.agents.codex import output
from army.agents.transcript import Event, excerpt, fields
from army.core.jobs import AgentJob
from army.text.escape import for_terminal, one_line


def for_transcript(event: Event, job: AgentJob) -> Event | None:
    """The event as it is kept. None for the warning about army's own flag, which codex gives on every run."""
    match event:
        case {"type": "thread.started"}:
            return event | {"model": job.model}
        case {"item": {"type": "error", "message": str(text)}} if "--dangerously-bypass-hook-trust" in text:
            return None
    return event


def describe_call(item: Event, width: int = 200) -> str | None:
    """Such as `Bash: npm test`. None if the item is no tool call."""
    match item:
        case {"type": "command_execution", "command": str(command)}:
            with suppress(ValueError):
                _, _, command = shlex.split(command)  # bash -c COMMAND
            text = f"Bash: {command}"
        case {"type": "file_change", "changes": list(changes)}:
            text = f"Edit: {', '.join(change['path'] for change in changes)}"
        case {"type": "web_search"}:
            text = f"WebSearch: {item.get('query', '')}"
        case _:
            return None
    return one_line(for_terminal(text), width)


def describe(event: Any) -> Iterator[str]:
    match event:
        case {"type": "thread.started"}:
            yield f"Started {event.get('model')}"
        case {"type": "item.started", "item": dict(item)} if call := describe_call(item, 1000):
            yield f"> {call}"
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            yield from fields(found) if (found := output.decode(text)) else [text]
        case {"type": "item.completed", "item": {"aggregated_output": str(text), "exit_code": code}}:
            yield excerpt(f"error: Exit code {code}\n{text}" if code else text)
        case {"type": "item.completed", "item": {"type": "error", "message": str(text)}}:
            yield text
        case {"type": "error", "message": str(text)}:
            yield f"The API failed: {text}"
