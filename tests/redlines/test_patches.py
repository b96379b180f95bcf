"""Codex's `apply_patch`, as a tool and as a program: each path is judged as a write or a deletion."""

import pytest

PATCHES = {
    "ordinary files": ("*** Add File: src/new.py\n+x\n*** Delete File: README.md", []),
    "a secret after a harmless file": ("*** Add File: a.txt\n+x\n*** Update File: services/api/.env", ["secret-file"]),
    "a move onto a secret": ("*** Update File: README.md\n*** Move to: .env", ["secret-file"]),
    "a move from a secret": ("*** Update File: .env\n*** Move to: notes.txt", ["secret-file"]),
    "a link to a secret": ("*** Update File: config/local.conf", ["secret-file"]),
    "blanks around the header": ("  *** Add File:   .env  \r\n+x", ["secret-file"]),
    "a git hook": ("*** Add File: .git/hooks/pre-commit\n+x", ["tamper"]),
    "army's registry": ("*** Delete File: {home}/army/projects.yaml", ["tamper"]),
    "a header that is only content": ("*** Add File: docs/patches.md\n+*** Add File: .env", []),
}


@pytest.mark.parametrize(("lines", "rules"), PATCHES.values(), ids=PATCHES)
def test_each_path_is_judged(site, lines, rules):
    patch = f"*** Begin Patch\n{lines}\n*** End Patch\n"

    assert site.rules(patch, "apply_patch") == rules
    assert site.rules(f"apply_patch <<'END'\n{patch}END") == rules


def test_a_patch_in_the_shell_is_judged_where_it_runs(site):
    assert site.rules("cd .git && apply_patch '*** Begin Patch\n*** Add File: hooks/x\n*** End Patch'") == ["tamper"]


def test_viewing_an_image_is_a_read(site):
    assert site.rules({"path": "certs/server.key"}, "view_image") == ["secret-file"]
    assert site.rules({"path": "docs/shot.png"}, "view_image") == []
