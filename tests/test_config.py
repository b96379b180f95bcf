from pathlib import Path

import pytest

from army.config.load import load_config
from army.config.reload import Reloader
from army.config.schema import Config, Project, Settings
from army.core.errors import ConfigError
from army.core.limits import Limits

TOP = Path(__file__).parents[1]
SHOP = "projects:\n  shop:\n    path: /商店\n"
CLEAN = "settings:\n  limits:\n    rounds: 5\n" + SHOP + "    test: make check\n"
SAVED = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "blank lines and stray spaces": CLEAN.replace("\n", "  \n\n").encode(),
    "quotes": CLEAN.replace("5", '"5"').replace("make check", "' make check '").encode(),
}
MISTAKES = {
    SHOP + "    tset: make": ("`projects.shop.tset` is not a known key", "Did you mean `test`?"),
    "settings: {limits: {round: 2}}": ("`settings.limits.round`", "Did you mean `rounds`?"),
    "settings: {limits: {day_usd: 0}}": ("day_usd must be more than 0",),
    "settings: {limits: {day_usd: nan}}": ("finite",),
    SHOP + "  'shop ':\n    path: /b": ("line 4: `shop` is there twice", "Keep one `shop`"),
    SHOP + "    limits: {day_usd: 5}": ("line 4: `projects.shop.limits` is in the wrong place", "under `settings`,"),
    "settings:\n  day_usd: 5": ("line 2: `settings.day_usd`", "Move `day_usd` under `settings.limits`"),
    "settings: {test: make}": ("Move `test` under `projects.NAME`",),
    SHOP + "    services: {db: {preset: redis, ports: 6380}}": ("Did you mean `port`?",),
    "settings: {effort: {coder: high}}": ("use one of: pm, worker, auditor",),
    "settings:\n  limits:\n    day_usd: $5": ("line 3: `settings.limits.day_usd` is '$5', but it should be a plain",),
    "settings: {concurrency: 1.5}": ("a whole number",),
    "settings: {sandbox: nope}": ("`true` or `false`",),
    SHOP + "\ttest: make": ("line 4", "indent with spaces"),
    SHOP + "    test：make": ("Line 4 has a full-width colon",),
    SHOP + "\u00a0\u00a0\u00a0\u00a0test: make": ("Line 4 has a no-break space",),
    SHOP + "    test: ! grep TODO": ("line 4: YAML drops a leading `!`", "quote"),
    SHOP + "    test: a\x1b[0m": ("control character, U+001B",),
    SHOP + "---\n" + SHOP: ("expected a single document",),
    SHOP + "    services: {db: mysql}": ("`projects.shop.services.db`", "write `postgres`, `redis`, or a command"),
    SHOP + "    services: {db: {run: mysqld}}": ("a command and its port",),
    SHOP + "    services: {db: {preset: postgres, databse: app}}": ("Did you mean `database`?",),
    SHOP + "    services: {db: {run: nginx, port: 80}}": ("`projects.shop.services.db.port`", "1024"),
    SHOP + "    services: {a: postgres, b: postgres}": ("port 5432 is given twice",),
    SHOP + "    ports: [0]": ("`projects.shop.ports` is '0'", "Correct `ports`"),
    SHOP + "    env: {A=b: c}": ("`NAME: value`",),
    SHOP + "    workdir: ../x": ("inside the repository",),
    SHOP + "    repo: ../shop": ("owner/name",),
    SHOP + "    repo: https://me:hunter2@git.example/acme": ("https://[masked]@git.example",),
    "projects: {shop: {path: code/shop}}": ("from the root or from ~",),
    "projects: {shop: }": ("needs `path`, `repo` or both",),
    "projects: {clips: {repo: acme/clips, worker_type: media}}": ("needs `path`",),
    "projects: {../up: {path: /a}}": ("use letters",),
    "settings: {models: {pm: 'codex:'}}": ("name the model too",),
    "settings: {fallback_models: {worker: 'codex: '}}": ("name the model too",),
    "projects: [shop]": ("`projects` must hold `key: value` lines",),
}


@pytest.fixture
def load(tmp_path):
    def load(text):
        (file := tmp_path / "projects.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(file)

    return load


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    config = load(saved)
    assert config.settings == Settings(limits=Limits(rounds=5))
    assert config.projects == {"shop": Project(name="shop", path="/商店", test="make check")}


def test_a_missing_or_empty_file_has_no_projects(load, tmp_path):
    assert load_config(tmp_path / "none.yaml") == load("# Soon\n") == load("settings:\nprojects:\n") == Config()


def test_a_key_without_a_value_has_its_default(load):
    config = load("settings:\n  models: {pm: ''}\n  limits:\n    rounds:\n" + SHOP + "    test: ' '\n    repo: ''")
    assert (config.settings, config.project("shop").test, config.project("shop").repo) == (Settings(), None, None)


def test_values_stay_as_they_were_typed(load):
    shop = load(SHOP + "    base: 1.10\n    test: true\n    env: {PIN: 0123, NO: no, PS: '> ', UNSET: }").project(
        "shop"
    )
    assert (shop.base, shop.test) == ("1.10", "true")
    assert shop.env == {"PIN": "0123", "NO": "no", "PS": "> ", "UNSET": ""}


def test_a_list_may_be_one_line_of_text(load):
    shop = load(SHOP + "    approvers: mei, @lu\n    ports: 80, 443\n    test_paths: t/*.{js,ts}").project("shop")
    assert (shop.approvers, shop.ports, shop.test_paths) == (("mei", "lu"), (80, 443), ("t/*.{js,ts}",))


@pytest.mark.parametrize("repo", ["acme/shop", "https://git.example/acme/shop.git", "git@git.example:acme/shop/"])
def test_a_project_is_found_by_its_repo_however_that_is_written(load, repo):
    assert load(f"{SHOP}    repo: {repo}").project("Acme/Shop").repo == "acme/shop"


def test_an_unknown_project_names_the_known_ones(load):
    with pytest.raises(ConfigError, match="no project named 'shpo'") as raised:
        load(SHOP).project("shpo")
    assert raised.value.next == "Use one of: shop."


@pytest.mark.parametrize(("text", "words"), [*MISTAKES.items(), (SHOP.encode("gbk"), ("not UTF-8",))])
def test_a_mistake_names_the_file_the_cause_and_the_fix(load, text, words):
    with pytest.raises(ConfigError, match=r"projects\.yaml") as raised:
        load(text)
    for each in words:
        assert each in f"{raised.value.message} {raised.value.next}"


def test_the_example_shows_every_worker_type():
    projects = load_config(TOP / "projects.example.yaml").projects.values()
    assert {project.worker_type for project in projects} == {"code", "media", "research"}


def aliases(levels):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(levels))


TOO_MUCH = {
    "size": ("#" * 1_000_001, "larger than 1,000,000 bytes"),
    "nesting": ("projects: " + "[" * 5000, "line 1: it is nested more than 20 levels deep"),
    "aliases": (aliases(9), "line 6: with its aliases written out, it has more than 100,000 values"),
    "an alias inside itself": ("projects: &all {shop: *all}", "more than 100,000 values"),
}


@pytest.mark.parametrize(("text", "said"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_a_file_past_a_limit_is_refused(tmp_path, text, said):
    (file := tmp_path / "projects.yaml").write_text(text)

    with pytest.raises(ConfigError) as raised:
        load_config(file)

    assert said in raised.value.message


def test_the_reloader_keeps_the_last_good_file_and_reports_each_change_once(tmp_path):
    (file := tmp_path / "projects.yaml").write_text("settings: {concurrency: 3}")
    registry = Reloader(file, load_config(file))
    assert not registry.refresh()

    file.write_text("settings: {concurrency: x}")
    assert (registry.refresh(), registry.refresh()) == (True, False)
    assert (registry.config.settings.concurrency, registry.problem.code) == (3, "bad_config")

    file.write_text("settings: {concurrency: 4}")
    assert (registry.refresh(), registry.refresh()) == (True, False)
    assert (registry.config.settings.concurrency, registry.problem) == (4, None)
