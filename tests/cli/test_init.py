import pytest
import yaml
from support.repos import run_git, write
from support.terminal import army, on_terminal
from support.world import World

from army.home import Home

MAKEFILE = {"Makefile": "test:\n\ttrue\n"}
LOCKED = {
    "package.json": '{"scripts": {"test": "node --test"}}',
    "package-lock.json": '{"packages": {"node_modules/a": {"resolved": "https://npm.example.com/a/-/a-1.tgz"}}}',
}


@pytest.fixture
def repository(tmp_path):
    def make(files=MAKEFILE, name="我的 shop"):
        World.make_repository(tmp_path / name, files)
        return tmp_path / name

    return make


def projects():
    return yaml.safe_load(Home.from_env().registry.read_text())["projects"]


def test_it_registers_the_folder_and_tries_the_base_in_a_clean_checkout(repository, monkeypatch):
    path = repository()
    write(path, {"uncommitted": ""})
    monkeypatch.chdir(path)

    said = army("init", "--setup", "touch built", "--test", "test -e built -a ! -e uncommitted").stdout

    assert "passes on main" in said and not (path / "built").exists()
    assert projects()["我的-shop"]["path"] == str(path)
    assert "Opened 我的-shop#1" in army("new", "我的-shop", "--title", "T").stdout


def test_it_finds_commands_and_hosts_and_a_pause_only_puts_off_the_trial(repository):
    army("pause")
    said = army("init", path := repository(LOCKED, "web")).stdout
    found = projects()["web"]
    assert "npm.example.com" in found.pop("allowed_domains")
    assert found == {
        "path": str(path),
        "setup": "npm ci",
        "setup_inputs": ["package-lock.json", "package.json"],
        "test": "npm test",
    }
    assert "It could not be tried. army is paused" in said


def test_a_red_base_is_shown_and_a_second_init_overwrites_nothing(repository):
    path = repository(name="shop")
    said = army("init", path, "--test", "echo no database; exit 3").stdout
    assert "fails on main" in said and "│ no database" in said
    assert "`test` is on line 4 of" in said

    registry = Home.from_env().registry
    edited = "# Mine\n" + registry.read_text().replace("exit 3", "exit 0")
    registry.write_text(edited)
    said = army("init", path, "--test", "false").stdout

    assert registry.read_text() == edited
    assert "already in" in said and "--test was not used" in said and "passes on main" in said


def test_tests_that_are_red_on_the_base_are_named_and_a_missing_report_names_its_line(repository):
    cases = '<testsuite><testcase name="adds"/><testcase name="rounds"><failure/></testcase></testsuite>'
    army("init", path := repository({"cases.xml": cases}, "shop"), "--test", "cp cases.xml out.xml; false")
    registry = Home.from_env().registry
    registry.write_text(registry.read_text() + "    test_report: out.xml\n")

    said = army("init", path).stdout
    assert "1 of the tests pass and 1 fail" in said and "rounds" in said

    registry.write_text(registry.read_text().replace("cp cases.xml out.xml; false", "'true'"))
    assert "`test_report` is on line 5" in army("init", path).stdout


def test_it_names_the_projects_in_folders_below_that_it_did_not_look_at(repository):
    path = repository({"web/package.json": '{"scripts": {"test": null}}', "api/go.mod": "module api\n"}, "shop")
    army("pause")
    assert "did not look at the projects in api, web" in " ".join(army("init", path).stdout.split())
    assert "--worker-type was not used" in army("init", path, "--worker-type", "media").stdout
    army("init", path / "web")
    assert "test" not in projects()["web"]


def test_without_claude_it_says_how_to_run_on_codex(repository):
    write(Home.from_env().root, {"projects.yaml": "settings: {claude: no-such-claude}\n"})

    said = " ".join(army("init", repository(), "--test", "true").stdout.split())

    assert all(part in said for part in ("passes on main", "No agent can run yet", "`codex:gpt-5.5`")), said


def test_a_name_that_is_taken_asks_for_another(repository):
    army("init", repository({"a": ""}, "shop"))
    other = repository({"b": ""}, "old/shop")
    assert "--name" in army("init", other, code=2).stderr
    assert "nothing will be tested" in army("init", other, "--name", "old").stdout
    assert list(projects()) == ["shop", "old"]


def test_env_files_are_copied_only_on_a_persons_word(repository):
    unasked, agreed = repository(name="unasked"), repository(name="agreed")
    for path in (unasked, agreed):
        write(path, {".env": "DB=test\n"})

    assert "copy_files: [.env]" in army("init", unasked, "--test", "").stdout
    with on_terminal("army", "init", agreed, "--test", "grep DB .env") as terminal:
        terminal.expect("Do the tests need a copy?")
        terminal.type("y")
        assert terminal.wait() == 0

    assert "copy_files" not in projects()["unasked"]
    assert projects()["agreed"]["copy_files"] == [".env"] and "passes on main" in terminal.text


def test_a_github_remote_gets_its_labels_and_its_own_default_branch(github_world, repository):
    remote = github_world.hub.create_repo("acme/site", {"on-github": ""}, default_branch="trunk")
    path = repository(name="site")
    run_git(path, "remote", "add", "origin", "git@github.com:acme/site.git")

    said = army("init", path, "--test", "test -e on-github").stdout
    army("init", path, "--local", "--name", "offline", "--test", "")

    assert "passes on trunk" in said and "auto-eligible" in remote.labels
    assert projects()["site"]["repo"] == "acme/site" and "repo" not in projects()["offline"]


def test_a_bare_repository_is_a_project_too(repository, tmp_path):
    run_git(tmp_path, "clone", "-q", "--bare", repository(), bare := tmp_path / "shop.git")
    assert "as in my-shop" in army("init", bare, "--name", "my shop", code=2).stderr

    assert "passes on main" in army("init", bare, "--test", "test -f Makefile").stdout

    assert projects() == {"shop": {"path": str(bare), "test": "test -f Makefile"}}


def test_a_folder_needs_no_git_only_for_media_or_research(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    assert "not in a git work tree" in army("init", folder, code=2).stderr
    run_git(folder, "init", "-q")
    assert "has no commits yet" in army("init", folder, code=2).stderr
    assert "does not exist" in army("init", tmp_path / "nowhere", code=2).stderr
    assert not Home.from_env().registry.exists()

    army("init", folder, "--worker-type", "research")

    assert projects() == {"notes": {"path": str(folder), "worker_type": "research"}}
