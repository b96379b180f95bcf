"""What army and the PM answer to a message."""

from collections.abc import Sequence
from dataclasses import replace

from army.chat.base import Button, Card, Section, Tone, Words
from army.core.forge_types import Ref
from army.core.jobs import AgentResult
from army.core.notices import Proposed
from army.core.offers import needs_person
from army.core.view import View
from army.text.escape import for_terminal, one_line

MOST_TASKS = 25


def remark(text: str, title: str = "army", tone: Tone = "quiet") -> Card:
    return Card(title=title, tone=tone, sections=(Section("", text),))


def status(words: Words, views: Sequence[View], stoppages: Sequence[Section], today: str) -> Card:
    """The open tasks, below the `stoppages`: the pause, the holds, and whatever is out of reach."""

    def listed(heading: str, chosen: list[View], with_text: bool) -> Section:
        lines = [_task_line(words, view, with_text) for view in chosen[:MOST_TASKS]]
        rest = [words("chat.more", count=len(chosen) - MOST_TASKS)] if len(chosen) > MOST_TASKS else []
        return Section(heading, "\n".join([*lines, *rest]))

    def card(with_text: bool) -> Card:
        sections = (
            *stoppages,
            listed(words("chat.for_you"), [view for view in views if _is_yours(view)], with_text),
            listed(words("chat.in_hand"), [view for view in views if not _is_yours(view)], with_text),
            Section("", "" if views else words("chat.no_tasks")),
        )
        tone: Tone = "warn" if any(each.text for each in stoppages) else "quiet"
        return Card(title=words("chat.status"), tone=tone, sections=sections, footer=today)

    return replace(card(True), fallback=card(False))


def _is_yours(view: View) -> bool:
    """During a pause, as it will be afterwards."""
    return bool(needs_person(view.unobstructed if view.step.obstacle == "pause" else view))


def _task_line(words: Words, view: View, with_text: bool) -> str:
    line = f"{view.ref} · {words(f'term.state.{view.step.state}')}"
    text = f" · {_short(view.task.issue.title, 80)}\n    {_short(words.say(view.step.why), 140)}"
    return line + text * with_text


def pm_reply(words: Words, text: str, footer: str = "", *, problem: Section | None = None) -> Card:
    bare = Card(
        title="PM", tone="warn" if problem else "ask", sections=(Section("", words("chat.bare_text")),), footer=footer
    )
    return replace(bare, sections=(Section("", text, "prose"), *([problem] if problem else [])), fallback=bare)


def proposal(words: Words, proposed: Proposed, outcome: str = "") -> Card:
    """The PM's reply with the work that it proposes. The fallback does not show that, and so has no button."""
    if proposed.number is None:
        heading, label = words("chat.propose_new", project=proposed.where), words("chat.open_it")
    else:
        heading, label = words("chat.propose_start", ref=Ref(proposed.where, proposed.number)), words("chat.start_it")
    card = pm_reply(words, proposed.reply, proposed.status)
    button = Button(label, {"action": "start", "proposal": proposed.key}, "primary", words("chat.confirm_proposal"))
    sections = (*card.sections, Section(heading, f"{proposed.title}\n\n{proposed.body}"), Section("", outcome))
    return replace(card, sections=sections, buttons=() if outcome else (button,), tone="good" if outcome else "ask")


def status_line(words: Words, result: AgentResult, *, subscription: bool) -> str:
    usage = result.usage
    cost = "$?" if usage.cost_usd is None else f"${usage.cost_usd:.3f}"
    return words(
        "chat.status_line",
        model=usage.model or "?",
        seconds=usage.duration_s,
        turns=result.turns,
        context="?" if result.context_percent is None else f"{result.context_percent:.0f}%",
        cost=words("chat.equivalent", cost=cost) if subscription else cost,
    )


def _short(text: str, width: int) -> str:
    return one_line(for_terminal(text), width)
