"""An approver's tap: judged against the task as it is now, recorded, and then followed up."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from army.bridge import proposals
from army.bridge.replier import Voice
from army.chat.base import Tap, Toast
from army.chat.replies import remark
from army.chat.task_cards import TaskCards
from army.chat.turns import turn_of
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.notices import Told
from army.core.view import View
from army.pipeline import people, status
from army.pipeline.army import Army
from army.pipeline.status import Source
from army.switch import pause_reason

log = logging.getLogger(__name__)

_ON_A_BLOCK = ("answer", "retry", "override", "hold", "cancel")


@dataclass(frozen=True)
class Verdict:
    toast: Toast
    then: Callable[[], object] = lambda: None
    """What takes too long to do before the toast."""


def judge(army: Army, tap: Tap) -> Verdict:
    """Never raises."""
    voice = Voice(army)
    try:
        return _judge(army, voice, _completed(army, tap))
    except ArmyError as error:
        return Verdict(Toast("error", voice.say.error(error)))
    except Exception as error:
        log.exception("A tap could not be judged.")
        return Verdict(Toast("error", f"{voice.say('not_done')}: {error!r}"))


def _judge(army: Army, voice: Voice, tap: Tap) -> Verdict:
    action, by, say = tap.value.get("action"), f"feishu:{tap.person}", voice.say
    if action != "diff" and pause_reason():
        raise ArmyError("paused", "army is paused; nothing was recorded or merged.", "Send resume, then tap again.")
    if action == "start":
        ref, card = proposals.confirm(army, say, tap.value.get("proposal", ""), by)
        return Verdict(Toast("success", say("started", by=by, ref=ref)), lambda: voice.redraw(tap.card, card))
    issue, sha = tap.value.get("issue", ""), tap.value.get("sha", "")
    if action not in ("merge", "reject", "diff", *_ON_A_BLOCK) or not (issue.isdecimal() and len(issue) < 15):
        raise ArmyError("bad_tap", "army does not know this button.", "Use a newer card, or the command line.")
    ref = army.ref(tap.value.get("project", ""), int(issue))
    if action == "diff":
        if (view := status.last_view(army, ref)).sha != sha:
            raise _stale(view)
        return Verdict(Toast("info", say("did_diff")), partial(_send_diff, army, voice, tap, view))
    settle = partial(_settle, army, voice, tap, ref)
    try:
        _record(army, ref, by, tap)
    except ArmyError as error:
        # A card that refuses a tap is often behind the times, and a pass brings it up to date.
        return Verdict(Toast("error", say.error(error)), partial(people.run_quick_steps, army, ref))
    return Verdict(Toast("success", say("did_merge", sha=sha[:7]) if action == "merge" else say("did_other")), settle)


def _record(army: Army, ref: Ref, by: str, tap: Tap) -> None:
    action, sha = tap.value["action"], tap.value.get("sha", "")
    # GitHub may take longer than a tap can wait. The merge looks for itself, so the last snapshot is safe here.
    source: Source = "recent" if army.project(ref.project).forge.traits.is_remote else "forge"
    if action in _ON_A_BLOCK:
        turn = turn_of(view := status.best_view(army, ref))
        if not turn or turn.key != tap.value.get("turn"):
            raise _stale(view)
    match action:
        case "merge":
            people.approve(army, ref, by, sha, kind=tap.value.get("kind"), source=source)
        case "reject":
            people.reject(army, ref, by, tap.text, subject=sha, source=source)
        case "override":
            people.approve(army, ref, by, sha, override=tap.text, source=source)
        case "retry":
            people.retry(army, ref, by, tap.text, source=source)
        case "answer":
            people.comment(army, ref, by, tap.text)
        case "hold":
            people.hold(army, ref)
        case "cancel":
            people.cancel(army, ref, by, source=source)


def _settle(army: Army, voice: Voice, tap: Tap, ref: Ref) -> None:
    try:
        people.run_quick_steps(army, ref)
    except ArmyError as error:
        people.about_task(army, status.last_view(army, ref))
        voice.reply(tap.card, remark(voice.say.error(error), voice.say("not_finished"), "warn"))
    people.about_army(army)  # The tap may have come before the card's sender had noted it.


def _send_diff(army: Army, voice: Voice, tap: Tap, view: View) -> None:
    mirror, target, sha = army.project(view.ref.project).mirror, view.task.snapshot.target_head or "", view.sha or ""
    try:
        mirror.fetch(target, sha)
        card = TaskCards(view, voice.say).diff(mirror.diff(target, sha))
    except ArmyError as error:
        card = remark(voice.say.error(error), voice.say("not_done"), "bad")
    voice.reply(tap.card, card)


def _completed(army: Army, tap: Tap) -> Tap:
    """A button that came back with its name alone means what its card was sent about."""
    if tap.value.keys() != {"action"}:
        return tap
    for told in army.ledger.events(Told):
        if told.message == tap.card and told.ref:
            about = {"project": told.ref.project, "issue": str(told.ref.issue), "sha": told.sha or "", "turn": told.key}
            return replace(tap, value=tap.value | about | {"kind": told.about})
    return tap


def _stale(view: View) -> ArmyError:
    now = f"{view.ref} is {view.step.state}: {view.step.why.rstrip('.')}."
    return ArmyError("card_stale", "This card is out of date; nothing was changed.", now)
