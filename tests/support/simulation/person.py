"""The operator, who acts only when a card has asked, and objects to being asked twice or not at all."""

import re
from collections import Counter

from army.core.errors import ArmyError
from army.core.offers import needs_person
from army.pipeline import outbox, people

PATIENCE_TICKS = 4


class Person:
    def __init__(self, world, chat, dice, outages):
        self.world, self.chat, self.dice, self.outages = world, chat, dice, outages
        self.approved = set()
        self._cards = {}
        """The newest that asked, for each task."""
        self._read = 0
        self._asked = {}
        self._decisions, self._untold = Counter(), Counter()

    def read_chat(self):
        """A question may come again only once the person has answered it, or has deleted its card."""
        for card in self.chat.messages[self._read :]:
            if found := re.search(r"shop#(\d+)", card.first.title) if card.first.buttons else None:
                issue = int(found[1])
                question = (card.first.title, _sha_on(card.first), self._decisions[issue], self.outages.period)
                earlier = self._asked.get(question)
                assert not earlier or earlier.id in self.chat.gone, f"Told twice: {card.first.text}"
                self._asked[question] = self._cards[issue] = card
        self._read = len(self.chat.messages)

    def take_turns(self, views, *, army_could_tell):
        for view in views:
            issue = view.ref.issue
            if not needs_person(view) or self._has_card(view):
                self._untold[issue] = 0
            else:
                self._untold[issue] += army_could_tell
                assert self._untold[issue] < PATIENCE_TICKS, f"Never told: {view.ref}, {view.step.why}"
                continue
            # A stall needs no retry: it goes on by itself once its cause is mended.
            if needs_person(view) and view.step.obstacle != "stall" and not self.dice.one_in(6):
                self._take_turn(view)
            elif needs_person(view) and self.dice.one_in(4, "deleted card"):
                self.chat.delete(self._cards[issue])

    def _has_card(self, view):
        card = self._cards.get(view.ref.issue)
        return card and (card.id in self.chat.gone or (card.buttons and _sha_on(card) in (None, view.sha)))

    def _take_turn(self, view):
        if self.dice.one_in(20, "deleted card"):
            self.chat.delete(self._cards[view.ref.issue])
        self._decisions[view.ref.issue] += 1
        try:
            self._decide(view)
        except (ArmyError, OSError):  # They will try again.
            self.dice.faults["a person's command failed"] += 1
        outbox.flush()
        self.read_chat()

    def _decide(self, view):
        army, ref, dice = self.world.army, view.ref, self.dice
        if view.step.action == "answer":
            people.comment(army, ref, "mei", "Because.")
        elif view.step.action == "retry":
            people.cancel(army, ref, "mei") if dice.one_in(3) else people.retry(army, ref, "mei", "Once more.")
        elif dice.one_in(15):
            people.reject(army, ref, "mei", "Not like that.")
        else:
            self._perhaps_push(view)
            self.approved.add(view.sha)
            people.approve(army, ref, "mei", view.sha, source=dice.choice(["forge", "recent"]))
            self._perhaps_push(view)
            people.run_quick_steps(army, ref)

    def _perhaps_push(self, view):
        if self.dice.one_in(15, "push around an approval"):
            self.world.push(view.task.snapshot.branch, {f"by-hand-{view.ref.issue}": str(self.dice.random())})


def _sha_on(card):
    return card.value("approve")["sha"] if "approve" in card.buttons else None
