"""What arrives from the chat: who may send it, and that it is answered once and in time.

`tap` and `message` run on the connection's only thread, so they hand the work to others.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from secrets import token_hex

from army.bridge import buttons, conversation, keywords
from army.bridge.replier import Voice
from army.chat.base import Message, Tap, Toast
from army.chat.feishu.settings import load_settings
from army.chat.replies import remark
from army.core.errors import ArmyError
from army.core.notices import Answered, Received
from army.pipeline.army import Army

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.5
"""A tap must be answered in 3 s, and the next one waits behind it."""
LATE_SECONDS = 600
REMEMBER_SECONDS = 24 * 3600
"""Feishu delivers a message again for up to six hours."""
STRANGER_SECONDS = 3600
"""Each reply costs an API call, so a stranger gets one an hour in each chat."""


class Inbox:
    def __init__(self, army: Army) -> None:
        self._army, self._registry = army, _stamp(army)
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        self._under_way: set[tuple[str, str]] = set()
        self._hurry_until = 0.0
        self._strangers: dict[tuple[str, str], float] = {}
        self._questions: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._spawn(self._converse)

    def recover(self) -> None:
        """Answer what the last bridge took on and did not finish."""
        army = self._army
        events = army.ledger.events(Received, Answered, since=time.time() - REMEMBER_SECONDS)
        answered = {each.key for each in events if isinstance(each, Answered)}
        for owed in (each for each in events if isinstance(each, Received) and each.key not in answered):
            self._spawn(partial(_resume_unanswered, army, owed))

    def close(self, seconds: float = 10) -> None:
        """Stops the PM, and gives merges under way some time. What is cut off, the next bridge or tick finishes."""
        self._closing.set()
        self._questions.put(None)
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def tap(self, tap: Tap, answered: threading.Event) -> Toast:
        """The caller sets `answered` once the toast has left. Whatever follows from the tap waits for that."""
        army = self._current()
        say, what = Voice(army).say, (tap.card, str(sorted(tap.value.items())))
        try:
            approvers = load_settings(army.home).approvers
        except ArmyError as error:
            return Toast("error", say.error(error))
        if tap.person not in approvers:
            log.warning("Refused a tap by %s, who is not in FEISHU_APPROVERS.", tap.person)
            return Toast("error", say("stranger", person=tap.person))
        if what in self._under_way:
            return Toast("info", say("under_way"))
        self._under_way.add(what)
        judged: Future[Toast] = Future()
        owed: list[str] = []

        def carry_out() -> None:
            try:
                verdict = buttons.judge(army, tap)
                judged.set_result(verdict.toast)
                answered.wait()
                _follow_up(army, tap, verdict, *owed)
            finally:
                self._under_way.discard(what)

        self._spawn(carry_out)
        if toast := self._await(judged):
            return toast
        # The task is locked or the forge is slow. Feishu never repeats a tap, so it goes into the ledger as it came.
        owed.append(token_hex(8))
        army.ledger.append(Received(key=owed[0], by=tap.person, card=tap.card, value=tap.value, note=tap.text))
        return Toast("info", say("taken"))

    def message(self, message: Message) -> None:
        army = self._current()
        voice, settings, now = Voice(army), load_settings(army.home), time.time()
        if any(each.key == message.id for each in army.ledger.events(Received, since=now - REMEMBER_SECONDS)):
            return
        chat_id = "" if settings.chat_id else "\n" + voice.say("chat_id", chat=message.chat)
        if message.person not in settings.approvers:
            log.warning("Refused %s in the chat %s: not in FEISHU_APPROVERS.", message.person, message.chat)
            if now < self._strangers.get((message.person, message.chat), 0) + STRANGER_SECONDS:
                return
            self._strangers[message.person, message.chat] = now
            text = voice.say("stranger", person=message.person) + chat_id
        elif (delay := now - message.sent_at) > LATE_SECONDS:
            text = voice.say("late", minutes=round(delay / 60))
        else:
            text = "" if message.text else voice.say("only_text") + chat_id
        army.ledger.append(Received(key=message.id, by=message.person))
        if text:
            self._spawn(lambda: voice.answer(message.id, remark(text)))
        elif keyword := keywords.keyword_in(message.text):
            reply = keywords.obey(army, keyword)
            self._spawn(lambda: voice.answer(message.id, reply()))
        else:
            self._questions.put(message)

    def _converse(self) -> None:
        """One question at a time, since a follow-up needs the conversation that the last one left."""
        while (message := self._questions.get()) and not self._closing.is_set():
            _logged(partial(conversation.reply, self._current(), message, self._why_stop))

    def _why_stop(self) -> str | None:
        return "the bridge is stopping" if self._closing.is_set() else None

    def _await(self, judged: Future[Toast]) -> Toast | None:
        """Straight after a slow tap, the next may already have spent most of its time in the queue."""
        began = time.monotonic()
        hurried = began < self._hurry_until
        try:
            return judged.result(PATIENCE_SECONDS / (15 if hurried else 1))
        except TimeoutError:
            return None
        finally:
            if time.monotonic() - began > PATIENCE_SECONDS / 3:
                self._hurry_until = time.monotonic() + 1

    def _current(self) -> Army:
        if (stamp := _stamp(self._army)) != self._registry:
            self._registry = stamp
            try:
                self._army = Army.open()
            except ArmyError as error:
                log.warning("The last good configuration stays in use. %s %s", error.message, error.next)
        return self._army

    def _spawn(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=_logged, args=(work,), daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]


def _follow_up(army: Army, tap: Tap, verdict: buttons.Verdict, owed: str | None = None) -> None:
    """`owed` is the key of a tap whose toast could not say how it went."""
    if owed:
        army.ledger.append(Answered(key=owed))
    try:
        verdict.then()
    finally:
        if owed and verdict.toast.kind == "error":
            voice = Voice(army)
            voice.reply(tap.card, remark(verdict.toast.text, voice.say("not_done"), "bad"))


def _resume_unanswered(army: Army, owed: Received) -> None:
    if owed.card is None:
        voice = Voice(army)
        card = remark(voice.say("cut_off"), tone="warn")
        # If a reply was begun, its key brings back that very card.
        voice.redraw(voice.answer(owed.key, card), card)
    else:
        tap = Tap(person=owed.by or "", card=owed.card, value=owed.value, text=owed.note)
        _follow_up(army, tap, buttons.judge(army, tap), owed.key)


def _logged(work: Callable[[], object]) -> None:
    try:
        work()
    except ArmyError as error:
        log.warning("%s %s", error.message, error.next)
    except Exception:
        log.exception("The bridge could not finish an answer.")


def _stamp(army: Army) -> int:
    return army.home.registry.stat().st_mtime_ns if army.home.registry.exists() else 0
