"""What army and the PM answer to a message."""

from collections.abc import Sequence
from dataclasses import replace

from army.chat.base import Button, Card, Section, Tone
from army.chat.words import Words
from army.core.events import Held
from army.core.forge_types import Ref
from army.core.jobs import AgentResult
from army.core.notices import Proposed
from army.core.view import View
from army.text.escape import for_terminal, one_line

MOST_TASKS = 25


def remark(text: str, title: str = "army", tone: Tone = "quiet") -> Card:
    return Card(title=title, tone=tone, sections=(Section("", text),))


def status(
    say: Words, views: Sequence[View], holds: Sequence[Held], unreachable: Sequence[str], paused: bool, today: str
) -> Card:
    def listed(heading: str, chosen: list[View], with_text: bool) -> Section:
        lines = [
            f"{view.ref} · {say.own(view.step.state)}"
            + (
                f" · {_short(view.task.issue.title, 80)}\n    {_short(say.own(view.step.why), 140)}"
                if with_text
                else ""
            )
            for view in chosen[:MOST_TASKS]
        ]
        rest = [say("more", count=len(chosen) - MOST_TASKS)] if len(chosen) > MOST_TASKS else []
        return Section(say(heading), "\n".join([*lines, *rest]))

    def card(with_text: bool) -> Card:
        held = [say(f"cause_{hold.cause}") + f" {_short(hold.reason, 200)}" * with_text for hold in holds]
        sections = (
            Section("", say("paused") if paused else ""),
            Section(say("holds"), "\n".join(held)),
            listed("for_you", [view for view in views if view.step.who == "person"], with_text),
            listed("in_hand", [view for view in views if view.step.who != "person"], with_text),
            Section("", "" if views else say("no_tasks")),
            Section(say("unreachable"), ", ".join(unreachable)),
        )
        return Card(title=say("status"), tone="warn" if paused or holds else "quiet", sections=sections, footer=today)

    return replace(card(True), fallback=card(False))


def pm_reply(say: Words, text: str, footer: str = "", *, problem: Section | None = None) -> Card:
    bare = Card(title="PM", tone="warn" if problem else "ask", sections=(Section("", say("bare_text")),), footer=footer)
    return replace(bare, sections=(Section("", text, "prose"), *([problem] if problem else [])), fallback=bare)


def proposal(say: Words, proposed: Proposed, outcome: str = "") -> Card:
    """The fallback has no button, since nobody should confirm a text that they were not shown."""
    if proposed.number is None:
        heading, label = say("propose_new", project=proposed.where), say("open_it")
    else:
        heading, label = say("propose_start", ref=Ref(proposed.where, proposed.number)), say("start_it")
    card = pm_reply(say, proposed.reply, proposed.status)
    button = Button(label, {"action": "start", "proposal": proposed.key}, "primary", say("confirm_proposal"))
    sections = (*card.sections, Section(heading, f"{proposed.title}\n\n{proposed.body}"), Section("", outcome))
    return replace(card, sections=sections, buttons=() if outcome else (button,), tone="good" if outcome else "ask")


def status_line(say: Words, result: AgentResult, *, subscription: bool) -> str:
    usage = result.usage
    cost = "$?" if usage.cost_usd is None else f"${usage.cost_usd:.3f}"
    return say(
        "status_line",
        model=usage.model or "?",
        seconds=usage.duration_s,
        turns=result.turns,
        context="?" if result.context_percent is None else f"{result.context_percent:.0f}%",
        cost=say("equivalent", cost=cost) if subscription else cost,
    )


def _short(text: str, width: int) -> str:
    return one_line(for_terminal(text), width)
