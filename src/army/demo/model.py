"""A scripted Messages API on loopback, so that the real `claude` binary runs without an account."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from army.core.jobs import Role

KEY = "scripted-model-dummy-key"
USAGE = {"input_tokens": 1000, "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 0, "output_tokens": 100}
"""What every reply claims to have used. claude prices it, so a scripted run has a cost."""

_ROLE_BY_FIELD: dict[str, Role] = {"decision": "pm", "status": "worker", "verdict": "auditor"}


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    headers: dict[str, str]
    """Names in lower case."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def role(self) -> Role | None:
        """Told from the output that the run must hand back. None for prose: chat and the daily routines."""
        outputs = (tool for tool in self.body.get("tools", ()) if tool["name"] == "StructuredOutput")
        required = [name for tool in outputs for name in tool["input_schema"].get("required", ())]
        return next((role for name, role in _ROLE_BY_FIELD.items() if name in required), None)

    @property
    def system(self) -> str:
        return _text(self.body.get("system", ""))

    @property
    def prompt(self) -> str:
        """All that the user's side has said in the conversation, with claude's own reminders, without tool results."""
        return "\n".join(_text(each["content"]) for each in self.body["messages"] if each["role"] != "assistant")

    @property
    def turn(self) -> int:
        """Replies so far, those of a resumed session's earlier runs included."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def tool_results(self) -> list[ToolResult]:
        """Oldest first."""
        return [
            ToolResult(_text(block.get("content", "")), bool(block.get("is_error")))
            for message in self.body["messages"]
            for block in _blocks(message["content"])
            if block["type"] == "tool_result"
        ]


@dataclass(frozen=True)
class _Reply:
    delay: float = field(default=0, kw_only=True)
    """Seconds before the reply starts."""
    headers: dict[str, str] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Text(_Reply):
    text: str
    word_delay: float = 0


@dataclass(frozen=True)
class ToolCall(_Reply):
    name: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Output(_Reply):
    """Structured output, which ends the run."""

    value: dict[str, Any]


@dataclass(frozen=True)
class HttpError(_Reply):
    status: int
    message: str = "Scripted failure"
    type: str = "api_error"


Reply = Text | ToolCall | Output | HttpError
Script = Callable[[Request], Reply]


class ScriptedModel:
    """Answers each request with `script(request)`. What the script raises is raised again on exit.

    A cloud frames the same messages in its own way, which a subclass gives in `STREAM_TYPE` and the public methods.
    """

    STREAM_TYPE = "text/event-stream"

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []
        self._errors: list[Exception] = []
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *connection: _Handler(self, *connection))
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        """army passes the key on only with `billing: api`."""
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def route(self, path: str, headers: dict[str, str], body: bytes) -> Request | HttpError | dict[str, Any]:
        """The request for the script. Or else a refusal, or the JSON that answers it."""
        if path != "/v1/messages":
            return HttpError(404, "Not found", "not_found_error")
        return Request(json.loads(body), headers)

    def frame(self, event: dict[str, Any]) -> bytes:
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def refusal(self, error: HttpError) -> tuple[dict[str, str], object]:
        """An error's headers and its JSON."""
        return error.headers, {"type": "error", "error": {"type": error.type, "message": error.message}}

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request)
        try:
            return self.script(request)
        except Exception as error:
            self._errors.append(error)
            return HttpError(500, f"The script raised {error!r}", headers={"x-should-retry": "false"})


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, model: ScriptedModel, *connection: Any) -> None:
        self.model = model
        with suppress(ConnectionError):  # claude hangs up when it is stopped
            super().__init__(*connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the server's log off the demo's terminal."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = self.model.route(self.path.partition("?")[0], headers, body)
        if isinstance(request, dict):
            return self._send(200, {}, request)
        if isinstance(request, HttpError):
            return self._send(request.status, *self.model.refusal(request))
        reply = self.model._answer(request)
        self.model._closed.wait(reply.delay)
        if isinstance(reply, HttpError):
            return self._send(reply.status, *self.model.refusal(reply))
        self._begin(200, {"content-type": self.model.STREAM_TYPE, **reply.headers})
        for event in _events(request, reply):
            self.wfile.write(self.model.frame(event))
            if isinstance(reply, Text) and "index" in event:
                self.model._closed.wait(reply.word_delay)
        return None

    def do_GET(self) -> None:
        self.do_POST()

    def _send(self, status: int, headers: dict[str, str], answer: object) -> None:
        self._begin(status, {"content-type": "application/json", **headers})
        self.wfile.write(json.dumps(answer).encode())

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _events(request: Request, reply: Text | ToolCall | Output) -> Iterator[dict[str, Any]]:
    block: dict[str, Any]
    if isinstance(reply, Text):
        first, *others = reply.text.split(" ")
        block, stop_reason = {"type": "text", "text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": word} for word in (first, *(f" {other}" for other in others))]
    else:
        call = reply if isinstance(reply, ToolCall) else ToolCall("StructuredOutput", reply.value)
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call.name, "input": {}}
        deltas, stop_reason = [{"type": "input_json_delta", "partial_json": json.dumps(call.input)}], "tool_use"
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": {**USAGE, "output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield from ({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": USAGE}
    yield {"type": "message_stop"}


def _blocks(content: str | Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | Sequence[dict[str, Any]]) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")
