"""`status`, `pause` and `resume`: answered by the program, with no model, and also while paused."""

from collections.abc import Callable

from army.chat import replies
from army.chat.base import Card, Section, Words
from army.core.errors import ArmyError
from army.pipeline import status
from army.pipeline.army import Army
from army.switch import pause_reason, set_paused
from army.text.escape import one_line

_KEYWORDS = {
    "status": "status",
    "状态": "status",
    "pause": "pause",
    "暂停": "pause",
    "resume": "resume",
    "恢复": "resume",
}


def keyword_in(text: str) -> str | None:
    """The keyword, if that is all of the text: `pause the rollout?` is a question for the PM."""
    return _KEYWORDS.get(text.strip(" /.!?。！？").casefold())


def obey(army: Army, keyword: str) -> Callable[[], Card]:
    """Act on a keyword at once, so that they act in the order they came. Returns what makes the reply, later."""
    words = Words(army.settings.language)
    if keyword == "status":
        return lambda: _status(army, words)
    try:
        set_paused(keyword == "pause")
        if keyword == "resume":
            army.wake()
        card = (
            replies.remark(words("chat.is_paused"), tone="warn")
            if keyword == "pause"
            else replies.remark(words("chat.resumed"))
        )
    except ArmyError as error:
        card = replies.remark(words.say(error.text), words("chat.not_done"), "bad")
    return lambda: card


def _status(army: Army, words: Words) -> Card:
    found, day = status.survey(army), status.today(army)
    holds = [words(f"chat.cause.{hold.cause}") + " " + words.say(hold.reason) for hold in status.holds_in_force(army)]
    stoppages = (
        Section("", words("chat.is_paused") if pause_reason() else ""),
        Section(words("chat.holds"), "\n".join(one_line(each, 300) for each in holds)),
        Section(words("chat.unreachable"), ", ".join(found.problems)),
        Section("", "\n".join(map(words.say, status.chat_faults(army)))),
    )
    return replies.status(words, found.views, stoppages, words("chat.today", runs=day.runs, cost=day.spent_usd))
