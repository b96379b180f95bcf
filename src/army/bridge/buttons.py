"""An approver's tap: judged against the task as it is now, recorded, and then followed up."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from army.bridge import proposals
from army.bridge.replier import Replier
from army.catalogue import Phrase
from army.chat.base import Dialog, Tap, Toast
from army.chat.replies import remark
from army.chat.task_cards import ACTIONS, TaskCards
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

_VERBS = {action: verb for verb, action in ACTIONS.items()}


@dataclass(frozen=True)
class Reaction:
    toast: Toast
    then: Callable[[], object] = lambda: None
    """What takes too long to do before the toast."""


def judge(replier: Replier, tap: Tap) -> Reaction:
    """Record the tap's decision, or say why not. It never raises."""
    try:
        return _judge(replier, _completed(replier.army, tap))
    except ArmyError as error:
        return Reaction(Toast("error", replier.words.say(error.text)))
    except Exception as error:
        log.exception("A tap could not be judged.")
        return Reaction(Toast("error", f"{replier.words('chat.not_done')}: {error!r}"))


def dialog(replier: Replier, tap: Tap) -> Dialog | None:
    """What the tapped button asks for. None if that is nothing, or if the tap is bound to be refused."""
    try:
        view = status.last_view(replier.army, _task_of(replier.army, tap))
    except ArmyError:
        return None
    turn = None if pause_reason() else turn_of(view)
    for button in TaskCards(view, replier.words).buttons(turn) if turn else ():
        if button.box and {name: str(each) for name, each in button.value.items()} == tap.value:
            subject = f"{view.ref}: {view.task.issue.title}"
            return Dialog(button.label, subject, button.box, replier.words("chat.box.failed"))
    return None


def _task_of(army: Army, tap: Tap) -> Ref:
    issue = tap.value.get("issue", "")
    if tap.value.get("action") not in ("diff", *_VERBS) or not (issue.isdecimal() and len(issue) < 15):
        raise ArmyError("chat.bad_tap.button")
    return army.ref(tap.value.get("project", ""), int(issue))


def _judge(replier: Replier, tap: Tap) -> Reaction:
    army, words = replier.army, replier.words
    action, by = tap.value.get("action"), f"{replier.service}:{tap.person}"
    if action != "diff" and pause_reason():
        raise ArmyError("chat.paused.tap")
    if action == "start":
        ref, card = proposals.confirm(army, words, tap.value.get("proposal", ""), by)
        return Reaction(Toast("success", words("chat.started", by=by, ref=ref)), lambda: replier.redraw(tap.card, card))
    ref, sha = _task_of(army, tap), tap.value.get("sha", "")
    if action == "diff":
        if (view := status.last_view(army, ref)).sha != sha:
            raise _stale(view)
        return Reaction(Toast("success", words("chat.did_diff")), partial(_send_diff, replier, tap, view))
    try:
        _record(army, ref, by, tap)
    except ArmyError as error:
        # A card that refuses a tap is often behind the times, and a pass brings it up to date.
        return Reaction(Toast("error", words.say(error.text)), partial(people.run_quick_steps, army, ref))
    said = words("chat.did_merge", sha=sha[:7]) if action == "merge" else words("chat.did_other")
    return Reaction(Toast("success", said), partial(_settle, replier, tap, ref))


def _record(army: Army, ref: Ref, by: str, tap: Tap) -> None:
    verb, sha = _VERBS[tap.value["action"]], tap.value.get("sha", "")
    # GitHub may take longer than a tap can wait. The merge looks for itself, so the last snapshot is safe here.
    source: Source = "recent" if army.project(ref.project).forge.traits.is_remote else "forge"
    if verb not in ("approve", "reject"):  # These name their subject. The others must be about the present block.
        turn = turn_of(view := status.best_view(army, ref))
        if not turn or turn.key != tap.value.get("turn"):
            raise _stale(view)
    match verb:
        case "approve":
            people.approve(army, ref, by, sha, kind=tap.value.get("kind"), source=source)
        case "reject":
            people.reject(army, ref, by, tap.text, subject=sha, remember=tap.remember, source=source)
        case "overrule":
            people.approve(army, ref, by, sha, override=tap.text, source=source)
        case "retry":
            people.retry(army, ref, by, tap.text, source=source)
        case "comment":
            people.comment(army, ref, by, tap.text)
        case "hold":
            people.hold(army, ref)
        case "cancel":
            people.cancel(army, ref, by, source=source)


def _settle(replier: Replier, tap: Tap, ref: Ref) -> None:
    army = replier.army
    try:
        people.run_quick_steps(army, ref)
    except ArmyError as error:
        people.about_task(army, status.last_view(army, ref))
        replier.reply(tap.card, remark(replier.words.say(error.text), replier.words("chat.not_finished"), "warn"))
    people.about_army(army)  # The tap may have come before the card's sender had noted it.


def _send_diff(replier: Replier, tap: Tap, view: View) -> None:
    mirror = replier.army.project(view.ref.project).mirror
    target, sha = view.task.snapshot.target_head or "", view.sha or ""
    try:
        mirror.fetch(target, sha)
        card = TaskCards(view, replier.words).diff(mirror.diff(target, sha))
    except ArmyError as error:
        card = remark(replier.words.say(error.text), replier.words("chat.not_done"), "bad")
    replier.reply(tap.card, card)


def _completed(army: Army, tap: Tap) -> Tap:
    """A button that came back with its name alone means what its card was sent about."""
    if tap.value.keys() != {"action"}:
        return tap
    if not ((told := sent_about(army, tap.card)) and told.ref):
        return tap
    about = {"project": told.ref.project, "issue": str(told.ref.issue), "sha": told.sha or "", "turn": told.key}
    return replace(tap, value=tap.value | about | {"kind": told.about})


def sent_about(army: Army, card: str) -> Told | None:
    """What that message shows now, if it is one of army's."""
    return next((told for told in reversed(army.ledger.events(Told)) if told.message == card), None)


def _stale(view: View) -> ArmyError:
    state = Phrase(f"term.state.{view.step.state}")
    return ArmyError("chat.card_stale", ref=view.ref, state=state, why=view.step.why)
