"""The page for publishing."""

import os
import re
import time
from html import escape, unescape
from pathlib import Path

import pytest
from support.cast import FIX, accept, changes, deliver

from army.reports.public.titles import public_title

TOKEN = "ghp_" + "a1B2" * 9


def page(run):
    return Path(run("army-dashboard").stdout.removeprefix("Wrote ").strip()).read_text()


def chains(html):
    found = re.findall(r'<li class="task">.*?<b>(.*?)</b>.*?<ol class="chain">(.*?)</ol>', html, re.DOTALL)
    return {unescape(name): re.findall(r'<span class="tag \w+">(.*?)</span>', chain) for name, chain in found}


def total(html, name):
    return re.search(f"<dt>{name}</dt><dd>(.*?)</dd>", html)[1]


@pytest.mark.slow
def test_it_shows_totals_and_each_tasks_chain(world, run, tmp_path):
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    world.auditor.will(changes())
    world.approve(world.ready())
    os.environ["ARMY_OUT"] = str(tmp_path / "public/log.html")

    html = page(run)

    assert html == (tmp_path / "public/log.html").read_text()
    assert chains(html) == {
        "project 1 #1": [
            *("triage: accept", "work", "tests: pass", "review: CHANGES"),
            *("work", "tests: pass", "review: LGTM", "approved", "merged"),
        ]
    }
    assert [total(html, name) for name in ("Merged changes", "Agent runs", "Cost")] == ["1", "5", "$1.25"]
    assert html.count('class="bar"') == 4
    assert not re.search(r"<script|<link|<img|\bsrc=|href=|url\(|@import", html)


def test_nothing_private_is_published(github_world, run, append, tmp_path):
    world = github_world
    world.pm.will(accept("PRIVATE criterion"))
    world.worker.will(deliver(summary="PRIVATE summary"))
    world.approve(world.ready("PRIVATE title", "PRIVATE body"))
    fields = ("role", "task", "result", "model", "by", "project", "rule", "detail", "tool", "title", "chat", "run")
    line = dict.fromkeys(fields, "PRIVATE") | {"ts": time.time(), "issue": 2}
    append(line, line | {"role": "redline"}, line | {"event": "PRIVATE"}, line | {"issue": "PRIVATE", "ts": "PRIVATE"})

    html = page(run)

    assert total(html, "Red-line hits") == "1"
    assert chains(html)["project 2 #2"] == ["other: other"]
    for private in ("PRIVATE", "shop", "acme", "operator", "scripted", str(tmp_path), "127.0.0.1"):
        assert private not in html


@pytest.mark.slow
def test_a_project_that_opts_in_shows_its_name_and_titles_as_text(github_world, run):
    markup = "<script>alert(1)</script> 退款 in /api"
    github_world.ready(f"{markup} {TOKEN} oc_5ad11d72b830411d /home/mei/shop/a.py ~/notes", "PRIVATE body")
    github_world.configure(project={"publish": True})

    html = page(run)

    assert list(chains(html)) == ["acme/shop #1"]
    assert f"<bdi>{escape(markup)} [masked] … …</bdi>" in html
    assert "PRIVATE" not in html


TITLES = {
    "Cannot open /home/pat/My Files/pay.xlsx today": "Cannot open …",
    "Cannot open /My Files/pay.xlsx": "Cannot open …",
    "Cannot open /pay 2026.xlsx": "Cannot open …",
    r"Import \\nas\share\pay": "Import …",
    "Import //nas/share/pay": "Import …",
    "Import smb://nas/share": "Import …",
    "Import pat@nas:pay/2026": "Import …",
    r"Read C:\Users\Pat Lee\pay and save it": "Read …",
    r"Read Documents\pay": "Read …",
    "Read $HOME/notes": "Read …",
    "Read ${XDG_DATA_HOME}/notes": "Read …",
    'Read "$HOME"/my notes': 'Read "…',
    r"Read %USERPROFILE%\notes": "Read …",
    "Read ~/my notes": "Read …",
    "Read ~mei/a": "Read …",
    "Read ../../pat/notes": "Read …",
    "Read ./secret/pay.xlsx": "Read …",
    "Read file:///home/mei": "Read …",
    "ENOENT:/srv/mei": "ENOENT:…",
    "cc -I/opt/pat/lib fails": "cc -I…",
    "修复/home/mei/我的 文件/a.py": "修复…",
    "群oc_5ad11d72b830411d 收不到": "群… 收不到",
    "`/home/pat/My Files/pay.xlsx` is not read": "`…` is not read",
    "'/home/pat/Pat's Files/pay.xlsx' is not read": "'…' is not read",
    '"/home/pat/My Files"/pay.xlsx is not read': '"…',
    "'/home/pat/Pats' Files/pay.xlsx": "'…",
    "404 at http://localhost:5173/@fs/home/pat/a.js": "404 at …",
}
KEPT = ("https://example.com/docs/a src/app/a.py and/or", "500 in /api", "<b>x</b> <br/> 1 / 2 costs $5/month")


@pytest.mark.parametrize(("title", "published"), [*TITLES.items(), *zip(KEPT, KEPT, strict=True)])
def test_a_path_or_a_chat_id_is_left_out_of_a_title_wherever_it_stands(title, published):
    assert public_title(title) == published


@pytest.mark.slow
def test_in_chinese_no_english_of_ours_is_left(world, run, append):
    world.approve(world.ready())
    append({"role": "redline", "result": "deny", "project": "shop", "issue": 1})
    world.configure(language="zh")

    html = re.sub(r"<style>.*</style>", "", page(run), flags=re.DOTALL)
    shown = " ".join([re.sub("<[^>]*>", " ", html), *re.findall('aria-label="([^"]*)"', html)])
    assert set(re.findall("[A-Za-z]{2,}", shown)) == {"army"}


def test_the_original_scripts_ledger(run, append):
    line = {"ts": "2026-03-01T10:00:00+08:00", "task": "PRIVATE", "issue": "12", "tokens": 900, "result": "ok"}
    append(*(line | {"role": role} for role in ("pm", "worker", "auditor")), "{damaged")
    append(line | {"role": "redline", "result": "warn", "issue": None})

    html = page(run)

    assert chains(html) == {"#12": ["triage", "work", "review"]}
    assert [total(html, name) for name in ("Tokens", "Cost", "Red-line hits")] == ["2,700", "unknown", "1"]
    assert "logged only" in html
    assert "Agent runs by day: 03-01 3" in html
    assert "PRIVATE" not in html


def test_an_empty_install_says_what_to_do_first(run):
    assert "<code>army init</code>" in page(run)
