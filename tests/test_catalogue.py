"""The catalogue, checked against itself and against the keys that the source names."""

import ast
import pickle
import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest

import army
from army.catalogue import Phrase, say
from army.core.errors import Unavailable
from army.core.events import Stalled
from army.core.forge_types import Ref

SOURCE = Path(army.__file__).parent
FORMS = {"en", "en_one", "zh"}


def flattened(key, table):
    if texts := {name: value for name, value in table.items() if isinstance(value, str)}:
        yield key, texts
    for name, value in table.items():
        if isinstance(value, dict):
            yield from flattened(f"{key}.{name}", value)


FILES = {file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in (SOURCE / "catalogue").glob("*.toml")}
ENTRIES = {key: texts for area, table in FILES.items() for key, texts in flattened(area, table)}


def gaps(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def error_classes(trees):
    classes = [node for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    found = {"ArmyError"}
    for _ in range(3):
        found |= {each.name for each in classes if found & {ast.unparse(base) for base in each.bases}}
    return found


def calls():
    """Each phrase and each error whose key is written out, with the keys it needs and the values it gives."""
    trees = {file: ast.parse(file.read_text(encoding="utf-8")) for file in SOURCE.rglob("*.py")}
    errors = error_classes(trees)
    for file, tree in trees.items():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and len(node.args) == 1):
            name, given = ast.unparse(call.func).rpartition(".")[2], {each.arg for each in call.keywords}
            key = call.args[0]
            for each in (key.body, key.orelse) if isinstance(key, ast.IfExp) else (key,):
                if name in (*errors, "Phrase", "words") and isinstance(each, ast.Constant):
                    cure = [f"{each.value}.next"] if name in errors and "next" not in given else []
                    yield f"{file.relative_to(SOURCE)}:{call.lineno}", [each.value, *cure], given


def test_every_entry_has_both_languages_with_the_same_gaps():
    assert [key for key, texts in ENTRIES.items() if not {"en", "zh"} <= texts.keys() <= FORMS] == []
    assert [key for key, texts in ENTRIES.items() if gaps(texts["en"]) != gaps(texts["zh"])] == []


def test_every_key_in_the_source_has_an_entry_and_its_values():
    found = list(calls())
    wrong = [
        (place, key)
        for place, keys, given in found
        for key in keys
        if key not in ENTRIES or not (None in given or gaps(ENTRIES[key]["en"]) <= given)
    ]
    assert len(found) > 100
    assert wrong == []


def test_every_entry_is_used():
    text = "\n".join(file.read_text(encoding="utf-8") for file in (*SOURCE.rglob("*.py"), *SOURCE.rglob("*.html")))
    written = set(re.findall(r"""["']([a-z_]+\.[\w.-]+)["']""", text))
    # Such as f"history.stopped.{outcome}", or "board.state." ~ state in a template.
    computed = tuple(re.findall(r"""["']([a-z_]+\.[\w.-]*?)(?:\{|["'] *~)""", text))
    unused = [key for key in ENTRIES if key.removesuffix(".next") not in written and not key.startswith(computed)]
    assert unused == []


def test_other_peoples_text_inside_a_phrase_stays_as_it_is():
    why = Phrase("why.reserved", why=Phrase("why.feedback", feedback="it is new {count}"))

    assert why == "there is feedback: it is new {count}; it is reserved for an attached agent"
    assert say("zh", why) == "有反馈：it is new {count}；留给接入的智能体"
    assert say("zh", "it is new") == "it is new"


def test_a_reason_keeps_its_languages_in_the_ledger_and_loses_its_secrets(world):
    token, ref = "ghp_" + "a" * 36, Ref("shop", 1)
    world.army.ledger.append(Stalled(step="push", reason=Phrase("why.pm_asks", question=f"Is {token} yours?")), ref)

    (stalled,) = world.army.ledger.history(ref)
    assert world.lines()[0]["reason"] == stalled.reason == "the PM asks: Is [masked] yours?"
    assert say("zh", stalled.reason) == "PM 提问：Is [masked] yours?"
    assert token not in world.home.ledger.read_text()


@pytest.mark.parametrize("key", ["why.no_longer_there", "gone.entirely", "why.pm_asks"])
def test_a_stored_phrase_whose_entry_has_changed_keeps_its_english(key):
    assert say("zh", Phrase.from_json("as it was", {"key": key, "values": {}})) == "as it was"


def test_an_error_crosses_to_another_process_whole():
    error = pickle.loads(pickle.dumps(Unavailable("pipeline.issue_closed", ref="shop#1", not_before=5)))

    assert (type(error), error.code, error.not_before, str(error)) == (
        Unavailable,
        "issue_closed",
        5,
        "shop#1 is closed.",
    )
    assert say("zh", error.text).startswith("shop#1 已关闭。请")
