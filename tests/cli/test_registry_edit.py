from pathlib import Path

import pytest

from army.cli.registry_edit import add_project
from army.config.load import load_config
from army.core.errors import ConfigError

NEW = "  shop:\n    path: /shop\n"
OLD = "projects:\n  blog:\n    path: /博客  # mine\n"
# What the file says, with » where the new text is to go, and that text.
LAYOUTS = {
    "empty": ("»", "projects:\n" + NEW),
    "only a BOM": ("\ufeff»", "projects:\n" + NEW),
    "only a comment": ("# army»", "\nprojects:\n" + NEW),
    "only settings": ("settings:\n  language: zh\n»...\n", "projects:\n" + NEW),
    "no projects yet": ("projects:  # soon\n»settings: {}\n", NEW),
    "a project": (OLD + "»", NEW),
    "no final newline": (OLD.rstrip() + "»", "\n" + NEW),
    "settings last": (OLD + "    # test: make\n»\n# Caps\nsettings:\n  concurrency: 1\n", NEW),
    "BOM and CRLF": ("\ufeff" + OLD.replace("\n", "\r\n") + "»", NEW.replace("\n", "\r\n")),
    "four spaces": ("projects:\n    blog:\n        path: /blog\n»", "    shop:\n        path: /shop\n"),
    "a block of text last": (OLD + "    notes: |\n      One\n      # Two\n»settings:\n", NEW),
    "an alias last": ("projects:\n  a: &same\n    path: /a\n  b: *same\n»", NEW),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "projects.yaml"


@pytest.mark.parametrize(("layout", "inserted"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_project_is_inserted_and_every_other_byte_stays(file, layout, inserted):
    file.write_bytes(layout.replace("»", "").encode())
    add_project(file, "shop", {"path": "/shop"})
    assert file.read_bytes().decode() == layout.replace("»", inserted)


@pytest.mark.parametrize("nothing", ["{}", "null", "~"])
def test_an_empty_placeholder_gives_way(file, nothing):
    file.write_text(f"projects: {nothing}  # soon\nsettings: {{}}\n")
    add_project(file, "shop", {"path": "/shop"})
    assert file.read_text() == f"projects:  # soon\n{NEW}settings: {{}}\n"


def test_a_missing_file_is_created_and_values_stay_text(tmp_path):
    file = tmp_path / "army" / "projects.yaml"
    add_project(file, "2024", {"path": Path("/商店"), "test": "a: b # c", "base": "null", "copy_files": (".env",)})
    project = load_config(file).project("2024")
    assert (str(project.path), project.test, project.base) == ("/商店", "a: b # c", "null")
    assert project.copy_files == (".env",)


def test_a_link_its_permissions_and_its_encoding_stay(file, tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.write_text(OLD, encoding="utf-16")
    real.chmod(0o640)
    file.symlink_to(real)
    add_project(file, "shop", {"path": "/shop"})
    assert (real.read_text(encoding="utf-16"), real.stat().st_mode & 0o777) == (OLD + NEW, 0o640)


@pytest.mark.parametrize(
    ("text", "name", "entry", "words"),
    [
        (OLD, "blog", {"path": "/blog"}, "already has a project named 'blog'"),
        (OLD, "my shop", {"path": "/shop"}, "Not added to .*use letters"),
        (OLD, "shop", {"path": "shop"}, "Not added to .*from the root"),
        ("projects: [", "shop", {"path": "/shop"}, "line 1"),
        ("<<: {projects: {blog: {path: /blog}}}\n", "shop", {"path": "/shop"}, "cannot add to"),
        ("projects: {blog: {path: /blog}}\n", "shop", {"path": "/shop"}, "cannot add to"),
        ('{"settings": {}}', "shop", {"path": "/shop"}, "cannot add to"),
    ],
)
def test_a_refusal_leaves_the_file_alone(file, text, name, entry, words):
    file.write_text(text)
    with pytest.raises(ConfigError, match=words) as raised:
        add_project(file, name, entry)
    assert raised.value.next.endswith("shop:\n  path: /shop\n") == (raised.value.code == "cannot_edit")
    assert file.read_text() == text
