"""Failures of the environment that last for several ticks. One at a time, each begins in the middle of a tick."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from army.catalogue import Phrase

DISK_BYTES = 2**31
TICKS, MOST_TICKS = 2, 8
"""How many whole ticks an outage lasts, so that army could tell of it twice; and how long it may go untold."""


@dataclass
class Outage:
    name: str
    begin: Callable[[], object]
    end: Callable[[], object]
    words: str | None = None
    """Of the one notice that the chat must get. Without them it is told in the cards of the tasks that it stops."""
    stops_cards: bool = True
    first_message: int = 0


class Outages:
    def __init__(self, world, chat, dice, machines):
        self.world, self.chat, self.dice = world, chat, dice
        refusal = self._refusal(dice.choice(["contents:write", "issues:write", "pulls:write"]))
        self.coming = [self._expired_token(), self._full_disk(), refusal]
        if world.army.settings.cluster:
            self.coming.append(
                Outage("lost machine", machines.lose, machines.bring_back, "was lost", stops_cards=False)
            )
        else:
            self.coming.append(Outage("expired Feishu secret", chat.revoke, chat.restore))
        dice.shuffle(self.coming)
        self.past, self.current = [], None
        self._ticks = 0
        """The whole ticks since the last one began or ended."""

    @property
    def period(self):
        """Changes whenever an outage begins or ends."""
        return len(self.past), bool(self.current)

    def perhaps_begin(self, progress):
        """They are spread over the run, of which `progress` is the share that is behind."""
        is_due = self.coming and 1 > progress >= len(self.past) / (len(self.past) + len(self.coming))
        if is_due and not self.current and self._ticks > 0 and self.dice.one_in(20):
            self.current, self._ticks = self.coming.pop(), -1
            self.current.first_message = len(self.chat.messages)
            self.dice.faults[self.current.name] += 1
            self.current.begin()

    def tick_ended(self):
        """For one that was neither killed nor paused."""
        self._ticks += 1
        if self.current and not self._is_told(self.current):
            assert self._ticks < MOST_TICKS, f"Never told of the {self.current.name}."
        elif self.current and self._ticks >= TICKS:
            self.current.end()
            self.past.append(self.current)
            self.current, self._ticks = None, 0

    def _is_told(self, outage):
        since = self.chat.messages[outage.first_message :]
        return not outage.words or any(outage.words in message.text for message in since)

    def _expired_token(self):
        hub = self.world.hub

        def expire():
            hub.token = f"stand-in-token-{self.dice.getrandbits(64)}"

        return Outage(
            "expired GitHub token", expire, lambda: os.environ.update(hub.env), Phrase("chat.cause.forge_login")
        )

    def _full_disk(self):
        disk = self.world.home.root

        def resize(size):
            return subprocess.run(["mount", "-o", f"remount,size={size}", disk], capture_output=True).returncode == 0

        def fill():
            """Shrinking it to what it holds is quicker than writing. That fails if army has just taken more."""
            assert any(resize(shutil.disk_usage(disk).used) for _ in range(100))

        return Outage("full disk", fill, lambda: resize(DISK_BYTES), Phrase("chat.cause.disk"))

    def _refusal(self, permission):
        denied = self.world.hub.denied
        return Outage(f"no {permission}", lambda: denied.add(permission), denied.clear, stops_cards=False)
