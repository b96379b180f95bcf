"""Repositories whose attributes change how git stores a file."""

import os

import pytest
from support.repos import run_git, write

from army.git.run import run_git as run_bytes
from army.ops.doctor_repository import examine_repository
from army.workspace.publish_gate import inspect


def stored(repo, tree, path):
    return run_bytes(repo.mirror.path, "cat-file", "blob", f"{tree}:{path}").stdout


def against_attributes(repo, attributes, content):
    """A file that was committed before its attributes were."""
    repo.commit({"old.dat": content})
    return repo.commit({".gitattributes": f"*.dat {attributes}\n"})


@pytest.mark.parametrize(
    ("attributes", "content"),
    [
        ("text", b"a\r\nb\r\n"),
        ("text eol=lf", b"a\r\nb\r\n"),
        ("text eol=crlf", b"a\r\nb\n"),
        ("text=auto", b"a\r\n"),
        ("ident", b"$Id: older tool $\n"),
        ("filter=lfs -text", b"no pointer"),
    ],
)
def test_a_file_stored_against_its_attributes_joins_no_change_and_stops_no_merge(repo, attributes, content):
    tip = against_attributes(repo, attributes, content)
    with repo.checkout(tip) as checkout:
        os.utime(checkout.path / "old.dat", (1, 1))
        run_git(checkout.path, "add", "-A")
        assert checkout.hand_over() == (repo.mirror.tree(tip), ())
    target = repo.commit({"old.dat": b"new\n"})
    with repo.checkout(tip, merge=target) as checkout:
        assert checkout.tree() == repo.mirror.tree(target)


@pytest.mark.parametrize(
    ("attributes", "written", "kept"),
    [
        ("text", b"a\r\n", b"a\n"),
        ("text eol=crlf", b"a\r\n", b"a\n"),
        ("-text", b"a\r\n", b"a\r\n"),
        ("binary", b"a\r\n", b"a\r\n"),
        ("ident", b"$Id: 0123 $\n", b"$Id$\n"),
        ("working-tree-encoding=UTF-16LE", "é\n".encode("utf-16-le"), "é\n".encode()),
        ("export-ignore export-subst -diff -delta whitespace", b"$Format:%H$ \n", b"$Format:%H$ \n"),
        ("filter=unheard-of", b"a\n", b"a\n"),
    ],
)
def test_a_new_file_is_stored_as_the_operators_git_stores_it(repo, attributes, written, kept):
    tip = repo.commit({".gitattributes": f"*.dat {attributes}\n"})
    with repo.checkout(tip) as checkout:
        write(checkout.path, {"new.dat": written})
        tree = checkout.tree()
    assert (stored(repo, tree, "new.dat"), refusals(repo, tip, tree)) == (kept, ())
    assert tree == repo.git("rev-parse", repo.commit({"new.dat": written}) + "^{tree}")


def test_renormalising_is_delivered(repo):
    tip = repo.commit({"old.dat": b"a\r\n"})
    with repo.checkout(tip) as checkout:
        write(checkout.path, {".gitattributes": "* text=auto\n"})
        run_git(checkout.path, "add", "--renormalize", ".")
        assert stored(repo, checkout.tree(), "old.dat") == b"a\n"


def refusals(repo, tip, tree):
    return inspect(repo.mirror, repo.project, tree=tree, tip=tip, target_head=tip, merged=None).refusals


FILTERED = {
    "a required filter": ({".gitattributes": "vault/** filter=rot\n"}, {}),
    "git-crypt in a clone that is locked": ({"vault/.gitattributes": "*.txt filter=git-crypt\n"}, {}),
    "the operator's own attributes": ({".git/info/attributes": "vault/** filter=rot\n"}, {}),
    "attributes that the worker removes": ({".gitattributes": "vault/** filter=rot\n"}, {".gitattributes": None}),
    "attributes that the worker adds": ({}, {".gitattributes": "vault/** filter=rot\n"}),
    "a macro": ({".gitattributes": "[attr]hush filter=rot\nvault/** hush\n"}, {}),
}


@pytest.mark.parametrize(("before", "also"), FILTERED.values(), ids=FILTERED)
def test_a_file_that_needs_a_filter_is_refused(repo, before, also):
    write(repo.path, before)
    tip = repo.commit({})
    repo.git("config", "filter.rot.clean", "tr a-z n-za-m")
    repo.git("config", "filter.rot.required", "true")
    with repo.checkout(tip) as checkout:
        write(checkout.path, {"vault/new.txt": "in the clear\n", "app.txt": "fine\n"} | also)
        (refusal,) = refusals(repo, tip, checkout.tree())
    assert refusal.startswith("vault/new.txt needs the git filter `")


def test_doctor_names_filters_and_inputs_that_match_nothing(world):
    world.push("main", {".gitattributes": "keys/** filter=git-crypt diff=git-crypt\n# a filter=crypt2\n*.a filter=x\n"})
    world.configure(project={"setup_inputs": ["totals.py", "uv.lok"]})

    crypt, typo = (each.message for each in examine_repository(world.army.project("shop")))

    assert "`git-crypt` (keys/**)" in crypt and "uv.lok" in typo
