"""What arrives from the chat: who may send it, and that it is answered once and in time.

`tap` and `message` run on the connection's only thread, so they hand the work to others.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from secrets import token_hex

from army.bridge import buttons, conversation, keywords
from army.bridge.replier import Replier
from army.catalogue import Phrase
from army.chat.base import Dialog, Message, Receiver, Tap, Toast
from army.chat.replies import remark
from army.chat.task_cards import ACTIONS
from army.config.reload import Reloader
from army.core.errors import ArmyError, CardRefused
from army.core.events import Approved, Cancelling, Rejected, Retried
from army.core.notices import Answered, Received, Told
from army.pipeline import people, status
from army.pipeline.army import Army

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.5
"""A tap must be answered in 3 s, and the next one waits behind it."""
LATE_SECONDS = 600
REMEMBER_SECONDS = 24 * 3600
"""A chat may deliver a message again, hours later."""
STRANGER_SECONDS = 3600
"""Each reply costs an API call, so a stranger gets one an hour in each chat."""


class Inbox:
    """The `Listener` for one chat."""

    def __init__(self, army: Army, receiver: Receiver) -> None:
        self._army, self._receiver = army, receiver
        self._config = Reloader(army.home.registry, army.config)
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        self._under_way: set[tuple[str, str]] = set()
        self._hurry_until = 0.0
        self._strangers: dict[tuple[str, str], float] = {}
        self._questions: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._spawn(self._converse)

    def recover(self) -> None:
        replier, since = self._replier(), time.time() - REMEMBER_SECONDS
        army = replier.army
        people.bridge_connected(army, replier.service)
        events = army.ledger.events(Received, Answered, since=since)
        answered = {each.key for each in events if isinstance(each, Answered)}
        for owed in (each for each in events if isinstance(each, Received) and each.key not in answered):
            if owed.service == replier.service:
                self._spawn(partial(_finish, replier, owed))
        # A bridge that was killed just after it acknowledged a tap has recorded the decision, and done no more.
        decisions = army.ledger.events(Approved, Rejected, Retried, Cancelling, since=since)
        decided = {each.ref for each in decisions if (each.by or "").startswith(f"{replier.service}:")}
        for ref in army.ledger.open_tasks():
            if ref in decided and ref.project in army.config.projects:
                self._spawn(partial(people.run_quick_steps, army, ref))

    def close(self, seconds: float = 10) -> None:
        """Stops the PM, and gives merges under way some time. What is cut off, the next bridge or tick finishes."""
        self._closing.set()
        self._questions.put(None)
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def dialog(self, tap: Tap) -> Dialog | None:
        replier = self._replier()
        return None if self._refusal(replier, tap.person) else buttons.dialog(replier, tap)

    def tap(self, tap: Tap, answered: threading.Event) -> Toast:
        replier, what = self._replier(), (tap.card, str(sorted(tap.value.items())))
        words = replier.words
        if refusal := self._refusal(replier, tap.person):
            log.warning("Refused a tap by %s. %s", tap.person, refusal)
            return Toast("error", refusal)
        if what in self._under_way:
            return Toast("info", words("chat.under_way"))
        self._under_way.add(what)
        judged: Future[Toast] = Future()
        owed: list[str] = []

        def carry_out() -> None:
            try:
                reaction = buttons.judge(replier, tap)
                judged.set_result(reaction.toast)
                answered.wait()
                _follow_up(replier, tap, reaction, *owed)
            finally:
                self._under_way.discard(what)

        self._spawn(carry_out)
        if toast := self._await(judged):
            return toast
        # The task is locked or the forge is slow. A tap is never repeated, so it goes into the ledger as it came.
        owed.append(token_hex(8))
        replier.army.ledger.append(_received(owed[0], replier, tap))
        return Toast("info", words("chat.taken"))

    def message(self, message: Message) -> None:
        replier, now = self._replier(), time.time()
        army, words, keyword = replier.army, replier.words, keywords.keyword_in(message.text)
        question = None if keyword and message.is_for_army else _question_answered(army, message)
        if not (message.is_for_army or question):
            return
        if any(each.key == message.id for each in army.ledger.events(Received, since=now - REMEMBER_SECONDS)):
            return
        hint, only_for = words.say(self._receiver.set_up_hint(message.chat)), None
        if refusal := self._refusal(replier, message.person):
            log.warning("Refused %s in the chat %s: not an approver.", message.person, message.chat)
            if now < self._strangers.get((message.person, message.chat), 0) + STRANGER_SECONDS:
                return
            self._strangers[message.person, message.chat] = now
            text, only_for = f"{refusal}\n{hint}", message.person
        elif question:
            tap = Tap(person=message.person, card=question, value={"action": ACTIONS["comment"]}, text=message.text)
            army.ledger.append(owed := _received(message.id, replier, tap))
            self._spawn(partial(_finish, replier, owed))
            return
        elif (delay := now - message.sent_at) > LATE_SECONDS:
            text = words("chat.late", minutes=round(delay / 60))
        else:
            text = "" if message.text else f"{words('chat.only_text')}\n{hint}"
        army.ledger.append(Received(key=message.id, by=message.person, service=replier.service))
        if text:
            self._spawn(lambda: replier.answer(message.id, remark(text), only_for=only_for))
        elif keyword:
            reply = keywords.obey(army, keyword)
            self._spawn(lambda: replier.answer(message.id, reply()))
        else:
            self._questions.put(message)

    def deleted(self, message: str) -> None:
        army = self._replier().army
        if (told := buttons.sent_about(army, message)) and told.ref and not told.final:
            # It shows nothing any more. The redraw that this calls for fails, and an open question gets a new card.
            army.ledger.append(replace(told, shows=""))
            people.about_task(army, status.last_view(army, told.ref))

    def _refusal(self, replier: Replier, person: str) -> str:
        """Empty for an approver."""
        try:
            return "" if self._receiver.is_approver(person) else replier.words.say(self._receiver.refusal(person))
        except ArmyError as error:
            return replier.words.say(error.text)

    def _converse(self) -> None:
        """One question at a time, since a follow-up needs the conversation that the last one left."""
        while (message := self._questions.get()) and not self._closing.is_set():
            _logged(partial(conversation.reply, self._replier(), message, self._why_stop))

    def _why_stop(self) -> str | None:
        return Phrase("chat.bridge_stopping") if self._closing.is_set() else None

    def _await(self, judged: Future[Toast]) -> Toast | None:
        """The toast, if it comes in time. The tap after a slow one has spent most of its time in the queue."""
        began = time.monotonic()
        hurried = began < self._hurry_until
        try:
            return judged.result(PATIENCE_SECONDS / (15 if hurried else 1))
        except TimeoutError:
            return None
        finally:
            if time.monotonic() - began > PATIENCE_SECONDS / 3:
                self._hurry_until = time.monotonic() + 1

    def _replier(self) -> Replier:
        """With the last good configuration."""
        if self._config.refresh():
            if problem := self._config.problem:
                log.warning("The last good configuration stays in use. %s", problem.text)
            self._army = Army(self._army.home, self._config.config)
        return Replier(self._army, self._receiver.service)

    def _spawn(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=_logged, args=(work,), daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]


def _follow_up(replier: Replier, tap: Tap, reaction: buttons.Reaction, owed: str | None = None) -> None:
    """Do what follows the toast. `owed` is the key of a tap whose toast could not say how it went."""
    if owed:
        replier.army.ledger.append(Answered(key=owed))
    try:
        reaction.then()
    finally:
        if owed and reaction.toast.kind == "error":
            replier.reply(tap.card, remark(reaction.toast.text, replier.words("chat.not_done"), "bad"))


def _received(key: str, replier: Replier, tap: Tap) -> Received:
    kept = Received(key=key, by=tap.person, service=replier.service, card=tap.card, value=tap.value)
    return replace(kept, note=tap.text, remember=tap.remember)


def _question_answered(army: Army, message: Message) -> str | None:
    """The question's card, if the message is in its thread."""
    told = buttons.sent_about(army, message.thread) if message.thread else None
    return message.thread if told and told.about == "answer" else None


def _finish(replier: Replier, owed: Received) -> None:
    """Carry out a tap from the ledger, or say that the reply to a message was cut off."""
    if owed.card is not None:
        tap = Tap(person=owed.by or "", card=owed.card, value=owed.value, text=owed.note, remember=owed.remember)
        _follow_up(replier, tap, buttons.judge(replier, tap), owed.key)
        return
    card, ledger = remark(replier.words("chat.cut_off"), tone="warn"), replier.army.ledger
    if begun := next((each.message for each in ledger.events(Told, since=owed.at) if each.key == owed.key), None):
        with suppress(CardRefused):
            replier.redraw(begun, card)
        ledger.append(Answered(key=owed.key))
    else:
        replier.answer(owed.key, card)


def _logged(work: Callable[[], object]) -> None:
    try:
        work()
    except ArmyError as error:
        log.warning("%s", error.text)
    except Exception:
        log.exception("The bridge could not finish an answer.")
