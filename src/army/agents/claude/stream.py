"""Following the events that `claude` prints, and keeping what they say about the run."""

import json
import re
from collections.abc import Callable
from typing import Any

from army.agents.claude.transcript import Event, blocks, describe_call, masked, text_of
from army.core.errors import ArmyError
from army.core.jobs import Activity, Quota, Usage
from army.text.secrets import mask

_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_VIOLATIONS = re.compile(r"<sandbox_violations>(.*?)</sandbox_violations>", re.DOTALL)
_REFUSED_HOST = re.compile(r"^deny network-outbound ([\w.:\[\]-]{1,255}):\d+ ", re.MULTILINE)


class Stream:
    def __init__(self, tools: set[str], record: Callable[[Event], None], on_activity: Callable[[Activity], None]):
        self._tools = tools
        self._record = record
        self._on_activity = on_activity
        self._pending = bytearray()
        self._text = ""
        self._replies: list[dict[str, Any]] = []
        """The token counts of each reply."""
        self.model: str | None = None
        """None until claude has started."""
        self.calls: dict[str, str] = {}
        """The tool calls that have no result yet."""
        self.result: Event = {}
        self.api_error: str | None = None
        """claude's name for why the last request failed."""
        self.rate_limit: dict[str, Any] = {}
        self.quota: Quota | None = None
        self.refused_hosts: dict[str, None] = {}

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if b"\n" not in chunk:
            return
        *lines, self._pending = self._pending.split(b"\n")
        for line in filter(None, lines):
            try:
                event = json.loads(line)
            except ValueError:
                event = None
            if not isinstance(event, dict):  # a wrapper script's greeting
                self._record({"type": "stderr", "text": mask(line.decode(errors="replace"))})
            elif event.get("type") == "stream_event":
                self._follow_reply(event["event"])
            else:
                event.pop("tool_use_result", None)  # the result once more, with whole files
                event = masked(event)
                self._record(event)
                self._follow(event)

    def _follow(self, event: Event) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self._check_tools(set(event["tools"]))
                self.model = event["model"]
            case {"type": "system", "subtype": "api_retry"}:
                self.api_error = event.get("error")
            case {"type": "assistant"}:
                self.api_error = event.get("error")
                self.calls |= {call["id"]: describe_call(call) for call in blocks(event, "tool_use")}
                self._report()
            case {"type": "user"}:
                for result in blocks(event, "tool_result"):
                    self.calls.pop(result["tool_use_id"], None)
                    violations = "".join(_VIOLATIONS.findall(text_of(result)))
                    self.refused_hosts |= dict.fromkeys(_REFUSED_HOST.findall(violations))
                self._report()
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                self.rate_limit = info
                self.quota = _fullest_window(info) or self.quota
            case {"type": "result"}:
                self.result = event

    def _follow_reply(self, event: Event) -> None:
        match event:
            case {"type": "message_start", "message": message}:
                self._replies.append(message.get("usage") or {})
                self._text = ""
                self.api_error = None
            case {"type": "message_delta", "usage": {"output_tokens": int(written)}} if self._replies:
                self._replies[-1]["output_tokens"] = written
            case {"type": "content_block_delta", "delta": {"text": str(more)}}:
                self._text += more
                self._report()

    def _check_tools(self, offered: set[str]) -> None:
        """claude ignores a tool name that it does not know, and a new version may add tools of its own."""
        if offered != self._tools:
            raise ArmyError(
                "wrong_tools",
                f"claude offered the tools {sorted(offered)} instead of {sorted(self._tools)}, so it was stopped.",
                "Run `army doctor`, which checks the version of Claude Code.",
            )

    def _report(self) -> None:
        tool = next(reversed(self.calls.values()), None)
        self._on_activity(Activity(tool=tool, text=mask(self._text), tokens=self._count(*_INPUT, "output_tokens")))

    def _count(self, *kinds: str) -> int:
        return sum(reply.get(kind) or 0 for reply in self._replies for kind in kinds)

    def _by_model(self) -> dict[str, dict[str, Any]]:
        # `modelUsage` and `total_cost_usd` include a resumed session's earlier runs.
        return self.result.get("model_usage_since_last_result", self.result.get("modelUsage")) or {}

    def usage(self, seconds: float) -> Usage:
        models = self._by_model()
        if not models:
            return Usage(
                model=self.model,
                duration_s=seconds,
                tokens=self._count(*_INPUT, "output_tokens"),
                input_tokens=self._count(*_INPUT),
                cached_tokens=self._count("cache_read_input_tokens"),
                cost_usd=0 if self.result or not self.model else None,
            )

        def total(*kinds: str) -> Any:
            return sum(counts.get(kind, 0) for counts in models.values() for kind in kinds)

        return Usage(
            # claude falls back to another model without asking.
            model=max(models, key=lambda name: models[name].get("costUSD", 0)),
            duration_s=seconds,
            tokens=total(*_MODEL_INPUT, "outputTokens"),
            input_tokens=total(*_MODEL_INPUT),
            cached_tokens=total("cacheReadInputTokens"),
            cost_usd=total("costUSD"),
        )

    @property
    def turns(self) -> int:
        return len(self._replies)

    @property
    def context_percent(self) -> float | None:
        window: int = max((counts.get("contextWindow", 0) for counts in self._by_model().values()), default=0)
        if not window or not self._replies:
            return None
        return 100 * sum(self._replies[-1].get(kind) or 0 for kind in (*_INPUT, "output_tokens")) / window


def _fullest_window(info: dict[str, Any]) -> Quota | None:
    windows = [
        Quota(percent=round(100 * window["utilization"], 2), resets_at=window["resetsAt"])
        for window in (*info.get("unifiedWindows", {}).values(), info)
        if window.get("utilization") is not None and window.get("resetsAt")
    ]
    return max(windows, key=lambda quota: (quota.percent, quota.resets_at), default=None)
