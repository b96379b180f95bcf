"""The templates against the catalogue."""

import re
from pathlib import Path
from typing import get_args

import pytest
from jinja2 import Environment, nodes

import army
from army.board.generated import Fold
from army.catalogue import Phrase, say, sentence
from army.core.events import ApprovalKind, CheckKind, StopOutcome
from army.core.forge_types import Outcome
from army.core.offers import Verb
from army.core.steps import Job, Quick, Who
from army.wording.proof import Tone

TEMPLATES = {file.name: file.read_text(encoding="utf-8") for file in Path(army.__file__).parent.rglob("*.html")}
COMPUTED = {
    "board.who.": get_args(Who),
    "board.tone.": get_args(Tone),
    "board.need.": (*get_args(ApprovalKind), "answer", "blocked", "held", "waits", "hold"),
    "board.move.": {*get_args(Verb)} - {"approve"},
    "board.move.approve.": get_args(ApprovalKind),
    "board.log_of.": get_args(CheckKind),
    "board.member.": ("idle", "working", "frozen", "expired", "left"),
    "board.prompt.": ("reject", "overrule", "comment", "retry"),
    "history.step.": (*get_args(Job), *get_args(Quick)),
    "board.fold.": get_args(Fold),
    "board.verdict.": ("LGTM", "CHANGES"),
    "eval.page.diff.": ("own", "real"),
    "eval.rate.": ("solved", "offered", "offered_wrong"),
    "dashboard.word.": (
        *get_args(StopOutcome),
        *get_args(Outcome),
        *(f"{k}_approved" for k in ("start", "plan", "push")),
    ),
}


def calls():
    """The key and the values' names of each `_(...)`. A key that is put together stands for all that it can be."""
    for text in TEMPLATES.values():
        for call in Environment().parse(text).find_all(nodes.Call):
            if isinstance(call.node, nodes.Name) and call.node.name == "_":
                (key,) = call.args
                if isinstance(key, nodes.Const):
                    yield key.value, [each.key for each in call.kwargs]
                else:
                    assert key.nodes[0].value in COMPUTED
    yield from ((prefix + name, []) for prefix, names in COMPUTED.items() for name in names)


def test_every_key_in_a_template_has_an_entry_and_its_values():
    found = list(calls())

    assert len(found) > 200
    for key, names in found:
        Phrase(key, **dict.fromkeys(names, 2))  # Raises for a key, or a gap, that is missing.


def test_a_template_has_no_words_of_its_own():
    def words(text):
        bare = re.sub(r"\{\{.*?}}|\{%.*?%}|\{#.*?#}|<style>.*</style>", " ", text, flags=re.DOTALL)
        spoken = re.findall(r'(?:aria-label|title|placeholder|alt)="([^"]*)"', bare)
        return set(re.findall("[A-Za-z]{2,}", " ".join([re.sub("<[^>]*>", " ", bare), *spoken]))) - {"army"}

    assert {name: words(text) for name, text in TEMPLATES.items() if words(text)} == {}


SENTENCES = {
    "It is new": Phrase("why.new"),
    "mei cancelled it": Phrase("why.cancelled_by", by="mei"),
    "the cancelled it": Phrase("why.cancelled_by", by="the"),
    "The worker is on it": Phrase("why.running", who=Phrase("term.agent.worker")),
    "PM started (opus)": Phrase("history.started", role=Phrase("term.role.pm"), who="opus"),
    "army is paused": Phrase("why.paused", paused="paused"),
    "from an old ledger": "from an old ledger",
    "as it was": Phrase.from_json("as it was", {"key": "why.no_longer_there", "values": {}}),
}


@pytest.mark.parametrize(("expected", "phrase"), SENTENCES.items())
def test_a_sentence_gets_its_capital_and_a_name_does_not(expected, phrase):
    assert (sentence("en", phrase), sentence("zh", phrase)) == (expected, say("zh", phrase))
