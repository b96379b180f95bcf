"""Which of a repository's files are its guides, and for which directory."""

import pytest
from support.repos import run_git

from army.workspace.guides import find_guides

CASES = {
    "AGENTS.md alone": ({"AGENTS.md": "A"}, ".", "AGENTS.md"),
    "both, and Claude's other places": (
        {"AGENTS.md": "A", "CLAUDE.md": "B", ".claude/CLAUDE.md": "C", ".claude/rules/db/sql.md": "D"},
        ".",
        ".claude/CLAUDE.md .claude/rules/db/sql.md AGENTS.md CLAUDE.md",
    ),
    "a copy": ({"AGENTS.md": "A", "CLAUDE.md": "\ufeffA\r\n"}, ".", "AGENTS.md"),
    "an override": ({"AGENTS.md": "A", "AGENTS.override.md": "B"}, ".", "AGENTS.override.md"),
    "imports are relative to their file": (
        {"CLAUDE.md": "- See @docs/a.md.", "docs/a.md": "@../__b__.md", "__b__.md": "B"},
        ".",
        "CLAUDE.md docs/a.md __b__.md",
    ),
    "a cycle": ({"CLAUDE.md": "@a.md", "a.md": "@CLAUDE.md"}, ".", "CLAUDE.md a.md"),
    "five hops": ({"CLAUDE.md": "@1"} | {str(n): f"@{n + 1}" for n in range(1, 8)}, ".", "CLAUDE.md 1 2 3 4 5"),
    "no imports": (
        {"CLAUDE.md": "`@a.md` me@a.md @/a.md @~/a.md @../a.md @gone.md\n\n```\n@a.md\n```", "a.md": "A"},
        ".",
        "CLAUDE.md",
    ),
    "nested": (
        {"api/AGENTS.md": "@a.md", "api/a.md": "A", "AGENTS.md": "B"},
        ".",
        "AGENTS.md api/AGENTS.md:api api/a.md:api",
    ),
    "one directory of a larger repository": (
        {"CLAUDE.md": "A", "api/AGENTS.md": "B", "api/db/CLAUDE.md": "C", "web/AGENTS.md": "D"},
        "api",
        "CLAUDE.md api/AGENTS.md api/db/CLAUDE.md:api/db",
    ),
    "others' code, and other names": ({"vendor/x/AGENTS.md": "A", "MY_AGENTS.md": "B"}, ".", ""),
}


def found(world, workdir="."):
    mirror = world.army.project("shop").mirror
    mirror.fetch(world.head())
    return find_guides(mirror, world.head(), workdir)


@pytest.mark.parametrize(("files", "workdir", "expected"), CASES.values(), ids=CASES)
def test_the_guides(make_world, files, workdir, expected):
    guides = found(make_world(files=files), workdir)
    assert " ".join(f"{each.path}:{each.directory}".rstrip(":") for each in guides) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_a_guide_in_another_encoding_is_named(make_world, encoding):
    (guide,) = found(make_world(files={"AGENTS.md": "Rules. 金额用分。".encode(encoding)}))
    assert "AGENTS.md is not UTF-8" in guide.text
    assert ("Rules." in guide.text) == (encoding == "gbk")


def test_a_link_is_followed_only_inside_the_repository(make_world, tmp_path):
    world = make_world(files={"docs/rules.md": "Ours."})
    (tmp_path / "private").write_text("Not ours.")
    (world.path / "CLAUDE.md").symlink_to("docs/rules.md")
    (world.path / "AGENTS.md").symlink_to(tmp_path / "private")
    run_git(world.path, "add", "-A")
    run_git(world.path, "commit", "-qm", "Link")
    assert [each.text for each in found(world)] == ["Ours."]
