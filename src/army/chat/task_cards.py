"""What a task's card says: enough to decide on, and afterwards what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from army.chat.base import Button, Card, Link, Section
from army.chat.turns import APPROVALS, Outcome, Turn
from army.chat.words import Words
from army.core.events import Approved, Part
from army.core.forge_types import RED_LINE, Ref
from army.core.jobs import FileChange
from army.core.view import View
from army.text.escape import clip, for_agent, for_terminal, one_line
from army.wording import proof

MOST_FILES = 12
MOST_PARTS = 30
_MARKS = {"good": "✅", "bad": "❌", "warn": "⚠️", "info": "▫️", "met": "✅", "open": "▫️"}


@dataclass(frozen=True)
class TaskCards:
    view: View
    say: Words

    def asking(self, turn: Turn, files: Sequence[FileChange], parts: Mapping[Ref, str]) -> Card:
        """`files` are those of the commit in question, and `parts` the address of each subtask that has one."""
        view, task = self.view, self.view.task
        preview = task.snapshot.ci.preview_url if task.snapshot.ci_sha == task.head else None
        buttons, placeholder = self._choices(turn)
        spent = (view.round and self.say("round", round=view.round), task.cost_usd and f"${task.cost_usd:.2f}")
        bare = Card(
            title=self.say(f"title_{turn.about}", ref=view.ref, target=task.snapshot.target),
            tone="ask" if turn.about in APPROVALS else "warn",
            sections=(Section("", self._essentials()),),
            links=self._links(),
            buttons=buttons,
            placeholder=placeholder,
            footer=" · ".join(str(each) for each in ((view.sha or "")[:7], *spent) if each),
            commands=self._commands(turn.about),
        )
        more_links = [Link(self.say("preview_link"), preview)] if preview else []
        more_links += [Link(str(ref), url) for ref, url in parts.items()]
        sections = tuple(self._sections(turn.about, files))
        return replace(
            bare, subtitle=task.issue.title, sections=sections, links=(*bare.links, *more_links), fallback=bare
        )

    def closed(self, outcome: Outcome, sha: str | None) -> Card:
        after = outcome.after
        approved = self.say("approved_by", by=after.by, sha=after.sha[:7]) if isinstance(after, Approved) else ""
        bare = Card(
            title=f"{self.view.ref}: {self.say(outcome.phrase, **outcome.values)}",
            tone=outcome.tone,
            sections=(Section("", approved),),
            links=self._links(),
            footer=" · ".join(filter(None, (str(self.view.ref), (sha or "")[:7]))),
        )
        reason = outcome.values.get("why", "")
        why = Section("", clip(reason if outcome.phrase == "rejected" else self.say.own(reason), 2000))
        return replace(bare, subtitle=self.view.task.issue.title, sections=(*bare.sections, why), fallback=bare)

    def diff(self, patch: str) -> Card:
        bare = Card(
            title=self.say("diff_title", ref=self.view.ref, sha=(self.view.sha or "")[:7]),
            sections=(Section("", self.say("diff_refused")),),
            links=self._links(),
            footer=self.say("diff_whole", args=self._args),
        )
        return replace(bare, sections=(Section("", patch or self.say("diff_empty")),), fallback=bare)

    # The text.

    def _sections(self, about: str, files: Sequence[FileChange]) -> list[Section]:
        task, say = self.view.task, self.say
        match about:
            case "merge":
                return self._change(files)
            case "push":
                submitted = task.record.unpushed
                assert submitted
                risk = self._list(say("push_risk"), submitted.workflows)
                return [risk, Section(say("what_changed"), clip(submitted.summary, 1500)), self._files(files)]
            case "start":
                why = Section("", say("red_line") if RED_LINE in task.issue.labels else "")
                return [why, Section(say("issue_text"), self._part(task.approvable_text))]
            case "plan":
                return self._plan()
            case "answer":
                return [self._question()]
            case "held":
                return [Section("", say("held_text"))]
        why = Section(say("why"), say.own(self.view.step.why))
        return [why, *(self._change(files) if task.check("test") else ())]

    def _change(self, files: Sequence[FileChange]) -> list[Section]:
        task, say = self.view.task, self.say
        delivery, triage, review = task.record.delivery, task.record.triage, task.review
        findings, criteria = proof.findings(task, say.language), proof.criteria(task)
        marked = [(each.tone in ("bad", "warn"), f"{_MARKS[each.tone]} {each.text}") for each in findings]
        judged = [f"{_MARKS[each.status]} {each.text}" for each in criteria if each.status != "for_person"]
        met = sum(each.status == "met" for each in criteria)
        parts = [f"{each.part.ref} ({say.own(each.progress)}): {each.part.title}" for each in task.children]
        sections = [
            Section(say("what_changed"), clip(delivery.summary, 1500) if delivery else ""),
            Section(say("triage"), clip(triage.output.summary, 600) if triage else ""),
            self._list(say("parts"), parts),
            self._files(files),
            self._list(say("proof"), [text for warns, text in marked if not warns]),
            self._list(say("warnings"), [text for warns, text in marked if warns]),
            self._list(say("for_person"), [f"👀 {c.text}" for c in criteria if c.status == "for_person"]),
            self._list(say("criteria_met", met=met, count=len(criteria)), judged),
        ]
        if review:
            verdict = review.output
            text = f"{clip(verdict.summary, 1000)}\n{self._lines([f'• {each}' for each in verdict.findings])}"
            sections.append(Section(say("auditor", verdict=verdict.verdict), text.strip() or verdict.verdict))
        return sections

    def _files(self, files: Sequence[FileChange]) -> Section:
        largest = sorted(files, key=lambda each: -((each.added or 0) + (each.removed or 0)))
        lines = [
            f"{self.say('binary') if each.added is None else f'+{each.added} −{each.removed}'}  {each.path}"
            for each in largest
        ]
        added, removed = sum(each.added or 0 for each in files), sum(each.removed or 0 for each in files)
        heading = self.say("files", count=len(files), added=added, removed=removed)
        return self._list(heading, lines, MOST_FILES)

    def _plan(self) -> list[Section]:
        task, say = self.view.task, self.say
        parts = [child.part for child in task.children]
        rest = len(parts) - MOST_PARTS
        return [
            Section("", say("plan_changed") if task.record.plan_approval else ""),
            Section(say("issue_text"), self._part(task.approvable_text)),
            Section(say("triage"), clip(task.record.triage.output.summary, 600) if task.record.triage else ""),
            *(Section(str(part.ref), f"{one_line(part.title)}\n{self._part(part)}") for part in parts[:MOST_PARTS]),
            Section("", f"{say('more', count=rest)}: army show {self._args}" if rest > 0 else ""),
        ]

    def _part(self, part: Part) -> str:
        """The body is shown as agents will get it."""
        after = self.say("after", refs=", ".join(map(str, part.after))) if part.after else ""
        criteria = self._lines([f"▫️ {each}" for each in part.criteria])
        return "\n".join(filter(None, (after, for_agent(part.body).strip(), criteria)))

    def _question(self) -> Section:
        record = self.view.task.record
        if record.triage and record.triage.output.decision in ("ask", "decline"):
            heading = "pm_asks" if record.triage.output.decision == "ask" else "pm_declined"
            return Section(self.say(heading), record.triage.output.summary)
        return Section(self.say("worker_asks"), record.question.reason if record.question else self.view.step.why)

    def _essentials(self) -> str:
        tested, review = self.view.task.check("test"), self.view.task.review
        lines = [self.say(f"tests_{tested.check.outcome}")] if tested else []
        lines += [self.say("auditor", verdict=review.output.verdict)] if review else []
        return "\n".join([*(lines if self.view.sha == self.view.task.head else ()), self.say("bare", args=self._args)])

    def _list(self, heading: str, items: Sequence[str], most: int = MOST_PARTS) -> Section:
        return Section(heading, self._lines(items, most), "list")

    def _lines(self, items: Sequence[str], most: int = MOST_PARTS) -> str:
        """One line for each, so that an item cannot pass for another."""
        rest = [self.say("more", count=len(items) - most)] if len(items) > most else []
        return "\n".join([*(one_line(for_terminal(item), 600) for item in items[:most]), *rest])

    def _links(self) -> tuple[Link, ...]:
        task = self.view.task
        pull = task.pull or task.record.pull
        issue = [Link(self.say("issue_link", number=task.ref.issue), task.issue.url)] if task.issue.url else []
        return (*issue, *([Link(self.say("pull_link", number=self.view.pr), pull.url)] if pull and pull.url else []))

    # What the person can do.

    def _choices(self, turn: Turn) -> tuple[tuple[Button, ...], str]:
        view, say, about = self.view, self.say, turn.about
        facts = {"ref": view.ref, "sha": (view.sha or "")[:7], "target": view.task.snapshot.target}
        value: dict[str, str | int] = {"project": view.ref.project, "issue": view.ref.issue, "sha": view.sha or ""}
        if about not in APPROVALS:
            value["turn"] = turn.key
        elif about != "merge":
            value["kind"] = about  # Or a second tap on a push's card would approve merging the same commit.

        def button(
            action: str, style: Literal["primary", "default", "danger"] = "default", confirm: str = ""
        ) -> Button:
            label, question = say("approve" if action == "merge" else action), confirm and say(confirm, **facts)
            takes_text = action in ("reject", "answer", "retry", "override")
            return Button(label, {"action": action, **value}, style, question, takes_text)

        if about in APPROVALS:
            diff = [button("diff")] if about in ("merge", "push") else []
            buttons = (button("merge", "primary", f"confirm_{about}"), *diff, button("reject", "danger"))
            return buttons, say("box_refuse" if about == "start" else "box_reject")
        cancel = button("cancel", "danger", "confirm_cancel")
        if about == "waits":
            return (button("hold"), cancel), ""
        if about == "held":
            return (button("retry", "primary"), cancel), say("box_note")
        if about == "answer":
            return (button("answer", "primary"), button("retry"), button("hold"), cancel), say("box_answer")
        if self._can_overrule:
            overrule = button("override", confirm="confirm_merge")
            return (button("retry", "primary"), overrule, button("diff"), button("hold"), cancel), say("box_override")
        return (button("retry", "primary"), button("hold"), cancel), say("box_note")

    def _commands(self, about: str) -> tuple[str, ...]:
        args, sha = self._args, (self.view.sha or "")[:12]
        if about in APPROVALS:
            return f"army approve {args} --sha {sha}", f"army reject {args} --reason REASON"
        if about == "waits":
            return ()
        first = f"army comment {args} ANSWER" if about == "answer" else f"army retry {args}"
        overrule = about == "blocked" and self._can_overrule
        return first, *([f"army approve {args} --sha {sha} --override REASON"] if overrule else ())

    @property
    def _can_overrule(self) -> bool:
        review = self.view.task.review
        return bool(review and review.output.verdict == "CHANGES")

    @property
    def _args(self) -> str:
        return f"{self.view.ref.project} {self.view.ref.issue}"
