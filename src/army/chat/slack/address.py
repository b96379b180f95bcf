"""Where a message is in Slack, and that as the one string that the ledger keeps."""

from typing import NamedTuple


class Address(NamedTuple):
    channel: str
    ts: str
    thread: str = ""
    """The `ts` of its thread's first message, unless it is that message."""

    def __str__(self) -> str:
        return ":".join(self if self.thread not in ("", self.ts) else self[:2])

    @classmethod
    def of(cls, message: str) -> "Address":
        return cls(*message.split(":", 2))
