"""The PM's reply to a message, streamed into one card."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from uuid import uuid4

from army.agents.connect import is_api_equivalent
from army.bridge import pm_prompt, proposals
from army.bridge.replier import Replier
from army.chat import replies
from army.chat.base import Card, Message, Section
from army.core.errors import ArmyError, CardRefused
from army.core.jobs import Activity, AgentJob, AgentResult, ShouldStop
from army.core.notices import Answered
from army.pipeline import people
from army.pipeline.army import Army
from army.pipeline.runs import run_without_task
from army.switch import pause_reason

log = logging.getLogger(__name__)

RESUME_SECONDS = 3600
REFRESH_SECONDS = 2.5
MOST_REFRESHES = 10
"""A free tenant has 10,000 API calls a month, so a reply makes at most twelve."""


def reply(replier: Replier, message: Message, should_stop: ShouldStop) -> None:
    army, words = replier.army, replier.words
    if pause_reason():
        replier.answer(message.id, replies.remark(words("chat.is_paused"), tone="warn"))
        return
    shown = replier.reply(message.id, replies.pm_reply(words, "", words("chat.thinking")), key=message.id)
    earlier = _session(army, message.chat)
    session = earlier or str(uuid4())

    def prepare(job: AgentJob) -> AgentJob:
        code = pm_prompt.code_to_read(army)
        prompt = pm_prompt.prompt(army, code, message.text)
        return replace(job, prompt=prompt, read_dirs=tuple(code.values()), session=session, resume=bool(earlier))

    try:
        with _streaming(replier, shown) as on_activity:
            result = run_without_task(army, "chat", "pm", prepare, on_activity, should_stop)
        card = _finished(army, replier, message, result)
    except Exception as error:  # Whatever it was, the card must not say "Thinking…" for good.
        if not isinstance(error, ArmyError):
            log.exception("The PM's reply failed.")
        why = words.say(error.text) if isinstance(error, ArmyError) else repr(error)
        card = replies.pm_reply(words, "", problem=Section(words("chat.no_reply"), why))
        session = earlier or ""
    people.about_army(army)  # The run may have placed or lifted a hold.
    try:
        replier.redraw(shown, card)
    except CardRefused:  # Somebody deleted the card, and the answer has been paid for.
        replier.reply(message.id, card)
    army.ledger.append(Answered(key=message.id, chat=message.chat, session=session or None))


def _session(army: Army, chat: str) -> str | None:
    answers = army.ledger.events(Answered, since=time.time() - RESUME_SECONDS)
    return next((each.session for each in reversed(answers) if each.chat == chat), None)


def _finished(army: Army, replier: Replier, message: Message, result: AgentResult) -> Card:
    words = replier.words
    line = replies.status_line(words, result, subscription=is_api_equivalent(army.settings))
    if result.ending != "done":
        return replies.pm_reply(words, "", line, problem=Section(words("chat.no_reply"), words.say(result.reason)))
    text, block = proposals.split(result.text)
    if block is None:
        return replies.pm_reply(words, text, line)
    try:
        return replies.proposal(words, proposals.record(army, message.id, block, text, line))
    except ArmyError as error:
        return replies.pm_reply(
            words, text, line, problem=Section(words("chat.proposal_unusable"), words.say(error.text))
        )


@contextmanager
def _streaming(replier: Replier, message: str) -> Iterator[Callable[[Activity], None]]:
    """Redraws the card on a thread of its own, so that a slow chat does not stall the run."""
    latest, over = deque([Activity()], maxlen=1), threading.Event()

    def refresh() -> None:
        shown, refreshes = "", 0
        # Ever less often, so that the calls last through a long reply.
        while refreshes < MOST_REFRESHES and not over.wait(REFRESH_SECONDS * 1.3**refreshes):
            text = proposals.split(latest[0].text)[0]
            if text and text != shown:
                shown, refreshes = text, refreshes + 1
                replier.sketch(message, replies.pm_reply(replier.words, text, replier.words("chat.thinking")))

    thread = threading.Thread(target=refresh, daemon=True)
    thread.start()
    try:
        yield latest.append
    finally:
        over.set()
        thread.join()
