"""Following a run: the events that `codex` prints, and its rollout file, which alone has each request's tokens."""

import re
from pathlib import Path

from army.agents.base import OnActivity
from army.agents.codex import usage
from army.agents.codex.transcript import describe_call, for_transcript
from army.agents.transcript import Event, EventReader, append
from army.config.schema import Price
from army.core.jobs import Activity, AgentJob, Quota
from army.text.escape import for_terminal
from army.text.secrets import mask, mask_all

_LOG_PREFIX = re.compile(r"^\S+Z +[A-Z]+ [\w:]+: (error=)?(.* blocked by PreToolUse hook: )?")


class Rollout:
    """The file in which codex keeps a conversation. What earlier runs wrote there is passed over."""

    def __init__(self, home: Path) -> None:
        self._home, self._reader = home, EventReader()
        self._file = self._find()
        self._offset = self._file.stat().st_size if self._file else 0
        self.earlier_thread = self._file.stem[-36:] if self._file else ""

    def _find(self) -> Path | None:
        return max(self._home.glob("sessions/**/rollout-*.jsonl"), default=None)

    def new_records(self) -> list[Event]:
        if not (file := self._file or self._find()):
            return []
        with file.open("rb") as opened:
            opened.seek(self._offset)
            chunk = opened.read()
        self._file, self._offset = file, self._offset + len(chunk)
        return self._reader.feed(chunk)


class Stream:
    def __init__(self, job: AgentJob, on_activity: OnActivity) -> None:
        self._job, self._on_activity = job, on_activity
        self._output, self._errors = EventReader(), EventReader()
        self._window = 0
        self.has_started = False
        self.has_prompt = False
        """codex has set up its session, and is about to ask the model."""
        self.replies: list[Event] = []
        self.calls: dict[str, str] = {}
        """The tool calls that have no result yet."""
        self.call_count = 0
        self.message = ""
        """What the model has said since its last tool call."""
        self.ending: Event = {}
        self.api_error: str | None = None
        self.error_code = ""
        """codex's name for why the turn failed."""
        self.quota: Quota | None = None
        self.stderr = ""

    def feed(self, chunk: bytes) -> None:
        for event in map(mask_all, self._output.feed(chunk)):
            if kept := for_transcript(event, self._job):
                append(self._job.transcript, kept)
            self._follow(event)

    def feed_errors(self, chunk: bytes) -> None:
        """A call that the hook has denied is no event, and shows only here."""
        for line in self._errors.feed(chunk):
            text = for_terminal(mask(_LOG_PREFIX.sub("", str(line.get("text", line)))))
            self.stderr = f"{self.stderr}\n{text}"[-2000:]
            append(self._job.transcript, {"type": "stderr", "text": text})

    def _follow(self, event: Event) -> None:
        match event:
            case {"type": "thread.started"}:
                self.has_started = True
            case {"type": "item.started", "item": item} if call := describe_call(item):
                self.calls[item["id"]] = call
                self.call_count, self.message = self.call_count + 1, ""
                self._report()
            case {"type": "item.completed", "item": item} if item["type"] != "error":
                self.calls.pop(item["id"], None)
                self.api_error = None
                self.message = item["text"] if item["type"] == "agent_message" else self.message
                self._report()
            case {"type": "error", "message": message}:
                self.api_error = message
            case {"type": "turn.completed" | "turn.failed"}:
                self.ending = event

    def follow_rollout(self, rollout: Rollout, price: Price) -> None:
        for record in rollout.new_records():
            match record.get("type"), record.get("payload"):
                case "token_usage_record", {"usage": dict(counts)}:
                    # Into the transcript at once, which is all that is left of a run that is killed.
                    self.replies.append(usage.reply(usage.model_name(self._job.model), counts, price))
                    append(self._job.transcript, self.replies[-1])
                    self._report()
                case "event_msg", {"type": "token_count", "info": info, "rate_limits": limits}:
                    self._window = (info or {}).get("model_context_window") or self._window
                    self.quota = _fullest_window(limits or {}) or self.quota
                case "event_msg", {"type": "item_completed", "item": {"type": "UserMessage"}}:
                    self.has_prompt = True
                case "event_msg", {"type": "task_complete", "error": {"codex_error_info": str(code)}}:
                    self.error_code = code

    def _report(self) -> None:
        tool = next(reversed(self.calls.values()), None)
        self._on_activity(Activity(tool=tool, text=self.message, tokens=usage.total(self.replies).tokens))

    @property
    def has_answered(self) -> bool:
        return self.ending.get("type") == "turn.completed"

    @property
    def context_percent(self) -> float | None:
        return 100 * usage.total(self.replies[-1:]).tokens / self._window if self._window else None


def _fullest_window(limits: Event) -> Quota | None:
    windows = [
        Quota(percent=window["used_percent"], resets_at=window["resets_at"])
        for window in (limits.get("primary"), limits.get("secondary"))
        if window and window.get("resets_at")
    ]
    return max(windows, key=lambda quota: (quota.percent, quota.resets_at), default=None)
