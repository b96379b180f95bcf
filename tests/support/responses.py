"""A scripted Responses API on loopback, for the real `codex`. It plays the scripts that were written for `claude`."""

import json
import re
import shlex
import threading
import uuid
from dataclasses import dataclass

from army.demo.model import HttpError, Output, Text, ToolCall, ToolResult
from support.loopback import Loopback

KEY = "scripted-responses-dummy-key"
MODEL = "codex:gpt-5.5"
PRICES = {"gpt-5.5": {"input": 5, "cached": 0.5, "output": 30}}
USAGE = {
    "input_tokens": 4000,
    "input_tokens_details": {"cached_tokens": 3000},
    "output_tokens": 100,
    "total_tokens": 4100,
}
REPLY_USD = 0.0095
ROLE_BY_FIELD = {"decision": "pm", "status": "worker", "verdict": "auditor"}


def patch(*lines):
    return ToolCall("apply_patch", "\n".join(("*** Begin Patch", *lines, "*** End Patch\n")))


@dataclass(frozen=True)
class Request:
    """It answers the same questions as a request to the scripted Messages API."""

    body: dict
    headers: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def tools(self):
        return [tool.get("name", tool["type"]) for tool in self.body.get("tools", ())]

    @property
    def schema(self):
        return self.body.get("text", {}).get("format", {}).get("schema", {})

    @property
    def role(self):
        return next((role for name, role in ROLE_BY_FIELD.items() if name in self.schema.get("required", ())), None)

    @property
    def system(self):
        return self._said_by("developer")

    @property
    def prompt(self):
        return self._said_by("user")

    @property
    def turn(self):
        return sum(each.get("role") == "assistant" or each["type"].endswith("_call") for each in self.body["input"])

    @property
    def tool_results(self):
        return [tool_result(each["output"]) for each in self.body["input"] if each["type"].endswith("_call_output")]

    def _said_by(self, role):
        return "\n".join(text_of(each.get("content", "")) for each in self.body["input"] if each.get("role") == role)


def text_of(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "[image]") for part in content)


def tool_result(output):
    """Without the lines that codex puts before a command's output. What lacks them is a refusal."""
    head, is_run, text = text_of(output).partition("Output:\n")
    if not is_run:
        return ToolResult(head, is_error=head != "[image]")
    return ToolResult(text.rstrip("\n"), is_error=bool(re.search(r"(with code|Exit code:) [1-9]", head)))


class ScriptedResponses:
    """Answers each request with `script(request)`. What the script raises is raised again on exit."""

    def __init__(self, script):
        self.script, self.usage = script, USAGE
        self.requests = []
        self._errors, self._closed = [], threading.Event()

    def __enter__(self):
        self._server = Loopback(self._respond)
        self.url = self._server.url
        self.env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.close()
        if self._errors:
            raise self._errors[0]

    def _respond(self, http, body):
        if http.path == "/oauth/token":
            return 200, {"access_token": "refreshed-access-token", "refresh_token": "refreshed-refresh-token"}, {}
        if http.path != "/v1/responses":
            return 404, {"error": {"type": "not_found_error", "message": "Not found"}}, {}
        request = Request(json.loads(body), {name.lower(): value for name, value in http.headers.items()})
        self.requests.append(request)
        try:
            fault = next(not_strict(request.schema), None)
            reply = HttpError(400, f"Invalid schema: {fault}", "invalid_json_schema") if fault else self.script(request)
        except Exception as error:
            self._errors.append(error)
            reply = HttpError(400, f"The script raised {error!r}")
        self._closed.wait(reply.delay)
        if isinstance(reply, HttpError):
            error = {"type": reply.type, "code": reply.type, "message": reply.message}
            return reply.status, {"error": error}, reply.headers
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        events = (
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item_for(reply)},
            {"type": "response.completed", "response": response | {"usage": self.usage}},
        )
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return 200, text, {"content-type": "text/event-stream", **reply.headers}


def not_strict(schema):
    """What the API's strict mode refuses in a schema."""
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"
        if set(schema.get("required", ())) != set(schema.get("properties", ())):
            yield "'required' must include every key in properties"
    if "default" in schema:
        yield "'default' is not permitted"
    named = (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values())
    for part in (*named, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from not_strict(part)


def item_for(reply):
    if isinstance(reply, Text | Output):
        text = reply.text if isinstance(reply, Text) else json.dumps(reply.value)
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    call = as_codex_would(reply)
    named = {"call_id": f"call_{uuid.uuid4().hex}", "name": call.name}
    if isinstance(call.input, str):
        return {"type": "custom_tool_call", **named, "input": call.input}
    return {"type": "function_call", **named, "arguments": json.dumps(call.input)}


def as_codex_would(call):
    """A call to one of claude's tools, as a call to codex's tool for the same work."""
    match call.name, call.input:
        case "Write", {"file_path": path, "content": text}:
            return patch(f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines()))
        case "Bash", {"command": command}:
            pass
        case "Read", {"file_path": path}:
            command = shlex.join(("cat", path))
        case "Grep", {"pattern": pattern, "path": path}:
            command = shlex.join(("grep", "-rs", pattern, path))
        case "Glob", {"pattern": pattern}:
            command = f"echo {pattern}"
        case _:
            return call
    return ToolCall("exec_command", {"cmd": command, "yield_time_ms": 30_000})
