"""Following the events that `claude` prints, and keeping what they say about the run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from army.agents.claude import usage
from army.agents.claude.transcript import blocks, describe_call
from army.agents.transcript import Event, EventReader
from army.core.errors import ArmyError
from army.core.jobs import Activity, Quota, Usage
from army.text.secrets import mask, mask_all


class Stream:
    def __init__(self, tools: set[str], record: Callable[[Event], None], on_activity: Callable[[Activity], None]):
        self._tools = tools
        self._record = record
        self._on_activity = on_activity
        self._reader = EventReader()
        self._text = ""
        self._replies: list[usage.Reply] = []
        self.model: str | None = None
        """None until claude has started."""
        self.calls: dict[str, str] = {}
        """The tool calls that have no result yet."""
        self.result: Event = {}
        self.api_error: str | None = None
        """claude's name for why the last request failed."""
        self.rate_limit: dict[str, Any] = {}
        self.quota: Quota | None = None

    def feed(self, chunk: bytes) -> None:
        for event in self._reader.feed(chunk):
            if event.get("type") == "stream_event":
                self._follow_reply(event["event"])
            else:
                event.pop("tool_use_result", None)  # the result once more, with whole files
                event = mask_all(event)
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
                self._report()
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                self.rate_limit = info
                self.quota = _fullest_window(info) or self.quota
            case {"type": "result"} if not self.result:  # Being ended after its result, claude may give another.
                self.result = event

    def _follow_reply(self, event: Event) -> None:
        match event:
            case {"type": "message_start", "message": message}:
                self._replies.append({"id": message.get("id"), "model": message.get("model")})
                self._count(message.get("usage") or {})
                self._text = ""
                self.api_error = None
            case {"type": "message_delta", "usage": dict(counts)} if self._replies:
                self._count(counts)
            case {"type": "content_block_delta", "delta": {"text": str(more)}}:
                self._text += more
                self._report()

    def _count(self, counts: dict[str, Any]) -> None:
        """Each count goes into the transcript at once, which is all that is left of a run that is killed."""
        self._replies[-1] |= {kind: count for kind, count in counts.items() if isinstance(count, int)}
        self._record({"type": "usage", **self._replies[-1]})

    def _check_tools(self, offered: set[str]) -> None:
        """claude ignores a tool name that it does not know, and a new version may add tools of its own."""
        if offered != self._tools:
            raise ArmyError("agent.wrong_tools", offered=sorted(offered), wanted=sorted(self._tools))

    def _report(self) -> None:
        tool = next(reversed(self.calls.values()), None)
        self._on_activity(Activity(tool=tool, text=mask(self._text), tokens=usage.tokens(self._replies)))

    def usage(self, seconds: float) -> Usage:
        used = usage.total(self.result, self._replies)
        return replace(used, model=used.model or self.model, duration_s=seconds)

    @property
    def is_estimated(self) -> bool:
        return not usage.is_reported(self.result, self._replies)

    @property
    def has_answered(self) -> bool:
        return self.result.get("is_error") is False

    @property
    def turns(self) -> int:
        return len(self._replies)

    @property
    def context_percent(self) -> float | None:
        window = max((counts.get("contextWindow", 0) for counts in usage.by_model(self.result).values()), default=0)
        return 100 * usage.tokens(self._replies[-1:]) / window if window and self._replies else None


def _fullest_window(info: dict[str, Any]) -> Quota | None:
    windows = [
        Quota(percent=round(100 * window["utilization"], 2), resets_at=window["resetsAt"])
        for window in (*info.get("unifiedWindows", {}).values(), info)
        if window.get("utilization") is not None and window.get("resetsAt")
    ]
    return max(windows, key=lambda quota: (quota.percent, quota.resets_at), default=None)
