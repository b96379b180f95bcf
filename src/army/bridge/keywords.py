"""`status`, `pause` and `resume`: answered by the program, with no model, and also while paused."""

from collections.abc import Callable

from army.chat import replies
from army.chat.base import Card
from army.chat.words import Words
from army.core.errors import ArmyError
from army.pipeline import status
from army.pipeline.army import Army
from army.switch import pause_reason, set_paused

_KEYWORDS = {
    "status": "status",
    "状态": "status",
    "pause": "pause",
    "暂停": "pause",
    "resume": "resume",
    "恢复": "resume",
}


def keyword_in(text: str) -> str | None:
    """Only a word that stands alone: `pause the rollout?` is a question for the PM."""
    return _KEYWORDS.get(text.strip(" /.!?。！？").casefold())


def obey(army: Army, keyword: str) -> Callable[[], Card]:
    """The switch is set at once, so that words act in the order they came. The reply may take longer."""
    say = Words(army.settings.language)
    if keyword == "status":
        return lambda: _status(army, say)
    try:
        set_paused(keyword == "pause")
        if keyword == "resume":
            army.wake()
        card = replies.remark(say("paused"), tone="warn") if keyword == "pause" else replies.remark(say("resumed"))
    except ArmyError as error:
        card = replies.remark(say.error(error), say("not_done"), "bad")
    return lambda: card


def _status(army: Army, say: Words) -> Card:
    found, day = status.survey(army), status.today(army)
    today = say("today", runs=day.runs, cost=day.spent_usd)
    return replies.status(
        say, found.views, status.holds_in_force(army), list(found.problems), bool(pause_reason()), today
    )
