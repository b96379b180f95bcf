"""Whatever points into the manual, or out of it, leads somewhere."""

import os
import re
from urllib.parse import unquote

import pytest
from support.manual import PAGES, TOP, anchors, links, spans


def leads_somewhere(target):
    path, _, anchor = unquote(target).partition("#")
    return (TOP / path).exists() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("page", PAGES)
def test_each_link_and_anchor_resolves(page):
    local = [link for link in links(page) if "://" not in link]
    folder = os.path.dirname(page)
    targets = [page + link if link.startswith("#") else os.path.join(folder, link) for link in local]
    assert [target for target in targets if not leads_somewhere(target)] == []


def test_each_page_that_a_message_points_to_exists():
    sources = [*TOP.glob("src/army/**/*.py"), *TOP.glob("src/army/**/*.toml"), TOP / "projects.example.yaml"]
    text = "\n".join(source.read_text(encoding="utf-8") for source in sources)
    pointers = set(re.findall(r"docs/[\w-]+\.md(?:#[a-z-]+)?", text))
    assert pointers and [pointer for pointer in pointers if not leads_somewhere(pointer)] == []


def test_the_index_has_every_page():
    listed = {f"docs/{link}" for link in links("docs/README.md")} | {"docs/README.md"}
    assert {page for page in PAGES if page.startswith("docs/")} == listed


def test_the_files_that_a_contributor_is_sent_to_exist():
    paths = [span for span in spans("CONTRIBUTING.md") if re.fullmatch(r"[\w.]+/[\w./]*", span)]
    missing = [path for path in paths if not (TOP / path).exists() and not (TOP / "src/army" / path).exists()]
    assert paths and missing == []
