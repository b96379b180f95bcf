"""What a task's card says: enough to decide on, and afterwards what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from army.chat.base import Box, Button, Card, Link, Picture, Section, Words
from army.chat.turns import Outcome, Turn
from army.core.checks import FileChange
from army.core.events import APPROVALS, Approved, Part
from army.core.forge_types import RED_LINE, Ref
from army.core.offers import Offer, Verb, offers
from army.core.view import View
from army.text.escape import clip, for_agent, for_terminal, one_line
from army.wording import proof
from army.wording.authors import authors
from army.wording.commands import command_of

ACTIONS: dict[Verb, str] = {
    "approve": "merge",
    "reject": "reject",
    "overrule": "override",
    "retry": "retry",
    "comment": "answer",
    "hold": "hold",
    "cancel": "cancel",
}
"""Each verb as a button's `action`. Cards that are already in a chat send these back, so none may change."""
MOST_FILES = 12
MOST_PAGES = 3
MOST_PARTS = 30
_MARKS = {**proof.MARKS, "met": proof.MARKS["good"], "open": proof.MARKS["info"]}


@dataclass(frozen=True)
class TaskCards:
    view: View
    words: Words

    def asking(self, turn: Turn, files: Sequence[FileChange], parts: Mapping[Ref, str]) -> Card:
        """The card that asks. `files` are its commit's, and `parts` the address of each subtask that has one."""
        view, task = self.view, self.view.task
        preview = task.snapshot.ci.preview_url if task.snapshot.ci_sha == task.head else None
        links = self._links()
        spent = (view.round and self.words("chat.round", round=view.round), task.cost_usd and f"${task.cost_usd:.2f}")
        bare = Card(
            title=self.words(f"chat.title.{turn.about}", ref=view.ref, target=task.snapshot.target),
            tone="ask" if turn.about in APPROVALS else "warn",
            sections=(Section("", self._essentials()),),
            links=links,
            buttons=self.buttons(turn),
            footer=" · ".join(str(each) for each in ((view.sha or "")[:7], *spent) if each),
            rest=Link(self.words("chat.rest", args=self.view.ref.args), links[-1].url if links else ""),
            commands=tuple(command_of(view, offer, pinned=True) for offer in self._offers()),
        )
        more_links = [Link(self.words("chat.preview_link"), preview)] if preview else []
        more_links += [Link(str(ref), url) for ref, url in parts.items()]
        sections = tuple(self._sections(turn.about, files))
        card = replace(bare, subtitle=task.issue.title, sections=sections, links=(*links, *more_links), fallback=bare)
        if not card.pictures:
            return card
        unshown = self.words("chat.screenshot.unshown")
        without = tuple(replace(each, text=unshown, pictures=()) if each.pictures else each for each in sections)
        return replace(card, fallback=replace(card, sections=without))

    def closed(self, outcome: Outcome, sha: str | None) -> Card:
        after = outcome.after
        approved = self.words("chat.approved_by", by=after.by, sha=after.sha[:7]) if isinstance(after, Approved) else ""
        became = self.words(f"chat.outcome.{outcome.phrase}", **outcome.values)
        bare = Card(
            title=f"{self.view.ref}: {became}",
            tone=outcome.tone,
            sections=(Section("", approved),),
            links=self._links(),
            footer=" · ".join(filter(None, (str(self.view.ref), (sha or "")[:7]))),
        )
        reason = outcome.values.get("why", "")
        why = Section("", clip(reason if outcome.phrase == "rejected" else self.words.say(reason), 2000))
        return replace(bare, subtitle=self.view.task.issue.title, sections=(*bare.sections, why), fallback=bare)

    def diff(self, patch: str) -> Card:
        bare = Card(
            title=self.words("chat.diff_title", ref=self.view.ref, sha=(self.view.sha or "")[:7]),
            sections=(Section("", self.words("chat.diff_refused")),),
            links=self._links(),
            footer=self.words("chat.diff_whole", args=self.view.ref.args),
        )
        return replace(bare, sections=(Section("", patch or self.words("chat.diff_empty"), "code"),), fallback=bare)

    # The text.

    def _sections(self, about: str, files: Sequence[FileChange]) -> list[Section]:
        task, words = self.view.task, self.words
        match about:
            case "merge":
                return self._change(files)
            case "push":
                submitted = task.record.unpushed
                assert submitted
                risk = self._list(words("chat.push_risk"), submitted.workflows)
                return [risk, Section(words("chat.what_changed"), clip(submitted.summary, 1500)), self._files(files)]
            case "start":
                why = Section("", words("chat.red_line") if RED_LINE in task.issue.labels else "")
                return [why, Section(words("chat.issue_text"), self._part(task.approvable_text))]
            case "plan":
                return self._plan()
            case "answer":
                return [self._question()]
            case "held":
                return [Section("", words("chat.held_text"))]
        why = Section(words("chat.why"), words.say(self.view.step.why))
        return [why, *(self._change(files) if task.check("test") else ())]

    def _change(self, files: Sequence[FileChange]) -> list[Section]:
        task, words = self.view.task, self.words
        delivery, triage, review = task.record.delivery, task.record.triage, task.review
        findings, criteria = proof.findings(task, words.language), proof.criteria(task)
        marked = [(each.tone in ("bad", "warn"), f"{_MARKS[each.tone]} {each.text}") for each in findings]
        judged = [f"{_MARKS[each.status]} {each.text}" for each in criteria if each.status != "for_person"]
        met = sum(each.status == "met" for each in criteria)
        parts = [
            f"{each.part.ref} ({words(f'term.state.{each.progress}')}): {each.part.title}" for each in task.children
        ]
        sections = [
            Section(words("chat.what_changed"), clip(delivery.summary, 1500) if delivery else ""),
            Section(words("chat.triage"), clip(triage.output.summary, 600) if triage else ""),
            self._list(words("chat.parts"), parts),
            self._files(files),
            self._list(words("chat.proof"), [text for warns, text in marked if not warns]),
            self._list(words("chat.warnings"), [text for warns, text in marked if warns]),
            self._list(words("chat.for_person"), [f"👀 {c.text}" for c in criteria if c.status == "for_person"]),
            self._list(words("chat.criteria_met", met=met, count=len(criteria)), judged),
        ]
        if review:
            verdict = review.output
            text = f"{clip(verdict.summary, 1000)}\n{self._lines([f'• {each}' for each in verdict.findings])}"
            sections.append(Section(words("chat.auditor", verdict=verdict.verdict), text.strip() or verdict.verdict))
        sections.append(Section("", words.say(authors(task))))
        return [*sections, *self._screenshots()]  # Last, since on a phone they push whatever follows out of sight.

    def _screenshots(self) -> list[Section]:
        pages, words = self.view.task.proof.screenshots if self.view.task.proof else (), self.words
        sections = []
        for page in pages[:MOST_PAGES]:
            sides = ((words("chat.screenshot.before"), page.before), (words("chat.screenshot.after"), page.after))
            change = "changed" if page.before and page.after else "new" if page.after else "gone"
            pictures = tuple(Picture(label, Path(png)) for label, png in sides if png)
            sections.append(Section(words(f"chat.screenshot.{change}", name=page.name), "", pictures=pictures))
        rest = len(pages) - MOST_PAGES
        return [*sections, Section("", words("chat.screenshot.more", count=rest) if rest > 0 else "")]

    def _files(self, files: Sequence[FileChange]) -> Section:
        largest = sorted(files, key=lambda each: -((each.added or 0) + (each.removed or 0)))
        lines = [
            f"{self.words('chat.binary') if each.added is None else f'+{each.added} −{each.removed}'}  {each.path}"
            for each in largest
        ]
        added, removed = sum(each.added or 0 for each in files), sum(each.removed or 0 for each in files)
        heading = self.words("chat.files", count=len(files), added=added, removed=removed)
        return self._list(heading, lines, MOST_FILES)

    def _plan(self) -> list[Section]:
        task, words = self.view.task, self.words
        parts = [child.part for child in task.children]
        rest = len(parts) - MOST_PARTS
        return [
            Section("", words("chat.plan_changed") if task.record.plan_approval else ""),
            Section(words("chat.issue_text"), self._part(task.approvable_text)),
            Section(words("chat.triage"), clip(task.record.triage.output.summary, 600) if task.record.triage else ""),
            *(Section(str(part.ref), f"{one_line(part.title)}\n{self._part(part)}") for part in parts[:MOST_PARTS]),
            Section("", f"{words('chat.more', count=rest)}: army show {self.view.ref.args}" if rest > 0 else ""),
        ]

    def _part(self, part: Part) -> str:
        """The body is shown as agents will get it."""
        after = self.words("chat.after", refs=", ".join(map(str, part.after))) if part.after else ""
        criteria = self._lines([f"▫️ {each}" for each in part.criteria])
        return "\n".join(filter(None, (after, for_agent(part.body).strip(), criteria)))

    def _question(self) -> Section:
        record = self.view.task.record
        if record.triage and record.triage.output.decision in ("ask", "decline"):
            heading = "chat.pm_asks" if record.triage.output.decision == "ask" else "chat.pm_declined"
            return Section(self.words(heading), record.triage.output.summary)
        question = record.question.reason if record.question else self.view.step.why
        return Section(self.words("chat.worker_asks"), self.words.say(question))

    def _essentials(self) -> str:
        tested, review = self.view.task.check("test"), self.view.task.review
        lines = [self.words(f"chat.tests.{tested.check.outcome}")] if tested else []
        lines += [self.words("chat.auditor", verdict=review.output.verdict)] if review else []
        return "\n".join(
            [*(lines if self.view.sha == self.view.task.head else ()), self.words("chat.bare", args=self.view.ref.args)]
        )

    def _list(self, heading: str, items: Sequence[str], most: int = MOST_PARTS) -> Section:
        return Section(heading, self._lines(items, most), "list")

    def _lines(self, items: Sequence[str], most: int = MOST_PARTS) -> str:
        """One line for each, so that an item cannot pass for another."""
        rest = [self.words("chat.more", count=len(items) - most)] if len(items) > most else []
        return "\n".join([*(one_line(for_terminal(item), 600) for item in items[:most]), *rest])

    def _links(self) -> tuple[Link, ...]:
        task = self.view.task
        pull = task.pull or task.record.pull
        issue = [Link(self.words("chat.issue_link", number=task.ref.issue), task.issue.url)] if task.issue.url else []
        return (
            *issue,
            *([Link(self.words("chat.pull_link", number=self.view.pr), pull.url)] if pull and pull.url else []),
        )

    # What the person can do.

    def buttons(self, turn: Turn) -> tuple[Button, ...]:
        view = self.view
        value: dict[str, str | int] = {"project": view.ref.project, "issue": view.ref.issue, "sha": view.sha or ""}
        if turn.about not in APPROVALS:
            value["turn"] = turn.key
        elif turn.about != "merge":
            value["kind"] = turn.about  # Or a second tap on a push's card would approve merging the same commit.
        buttons = []
        for offer in self._offers():
            buttons.append(self._button(offer, {"action": ACTIONS[offer.verb], **value}))
            if offer.verb != "reject" and offer.kind in ("merge", "push"):  # Whoever accepts a commit may read it.
                buttons.append(Button(self.words("chat.button.diff"), {"action": "diff", **value}))
        return tuple(buttons)

    def _offers(self) -> list[Offer]:
        """Those that fit on a card. One that asks for an approval keeps to that; a remark is not asked for."""
        found = [each for each in offers(self.view) if each.verb in ACTIONS and (each.verb != "comment" or each.leads)]
        return [each for each in found if each.kind] if self.view.step.approval else found

    def _button(self, offer: Offer, value: dict[str, str | int]) -> Button:
        words, ends = self.words, offer.to == "cancelled"
        effect, hint = words.say(offer.effect), f"chat.box.{'refuse' if ends else offer.verb}"
        remember = words("chat.box.remember") if offer.verb == "reject" else ""
        box = Box(words(hint), offer.text == "needed", effect, remember) if offer.text else None
        is_final = offer.verb in ("approve", "overrule", "cancel")
        return Button(
            words(f"chat.button.{value['action']}"),
            value,
            "primary" if offer.leads else "danger" if ends or offer.verb == "reject" else "default",
            effect if is_final else "",
            box,
        )
