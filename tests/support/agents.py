"""Planting things around an agent, and seeing what it got."""

import json

from army.demo.model import ToolCall

SECRET = "planted-secret-value"
LOOK = ToolCall("Glob", {"pattern": "*"})


def read(path):
    return ToolCall("Read", {"file_path": str(path)})


def write(path):
    return ToolCall("Write", {"file_path": str(path), "content": "written"})


def plant(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def sent(agent):
    """All that has reached the model."""
    return json.dumps([request.body for request in agent.model.requests])


def hits(user_home):
    """The hook's lines in the ledger."""
    return [json.loads(line) for line in (user_home / "army/runs.jsonl").read_text().splitlines()]
