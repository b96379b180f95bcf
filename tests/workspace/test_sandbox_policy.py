"""What a project's commands see, asked from inside the real sandbox."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.repos import never, write

from army.workspace import sandbox_policy
from army.workspace.checks import check_base


def program(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def test_everything_private_is_named_as_hidden_and_none_of_it_can_be_read(repo, tmp_path, user_home, monkeypatch):
    places = (
        "ARMY_HOME",
        "ARMY_LOG_DIR",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "ARMY_LEDGER",
        "ARMY_IM_ENV",
        "ARMY_STATE",
    )
    for name in places:
        monkeypatch.setenv(name, str(tmp_path / name))
    files = [*(f"{name}/f" for name in places[:4]), *places[4:], "home/f", "other/f", f"{repo.path.name}/f"]
    write(tmp_path, dict.fromkeys(files, "planted"))
    for name in ("GH_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "planted")
    monkeypatch.setenv("PATH", f"{tmp_path}/ARMY_HOME/bin:{user_home}:{tmp_path}/other:{os.environ['PATH']}")
    repo.configure(others={"other": {"path": tmp_path / "other"}}, env={"GREETING": "你好"})
    neighbour = repo.workspace.create("2-run", repo.base)
    write(neighbour.path, {"f": "planted"})

    hidden = set(neighbour.confinement().hidden)
    seen = repo.run(f"grep -rs plant[e]d {tmp_path} /proc/[0-9]*/environ; echo $GREETING $GH_TOKEN")

    assert all(hidden & {tmp_path / file, (tmp_path / file).parent} for file in files)
    assert seen == "你好"


def test_windows_drives_are_hidden_and_off_the_path(repo, tmp_path, monkeypatch):
    write(tmp_path, {"mounts": "C:\\134 /mnt/c 9p rw,aname=drvfs;path=C:\\134 0 0\n/dev/sdb / ext4 rw 0 0\n"})
    monkeypatch.setattr(sandbox_policy, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/mnt/c/Windows")
    confinement = repo.checkout().confinement()
    assert Path("/mnt/c") in confinement.hidden and "/mnt/c" not in confinement.env["PATH"]


def test_the_mirror_cannot_be_written(repo):
    seen = repo.run('cd "$(cat .git/objects/info/alternates)" && { touch x 2>&1; }')
    assert "Read-only file system" in seen


def test_toolchains_under_home_work_without_their_credentials(repo, user_home, monkeypatch):
    nvm, tool = ".nvm/versions/node/v20", ".local/share/uv/tools/lint"
    parts = [".rustup/cargo", ".pyenv/versions/3/python", f"{nvm}/lib/npm", f"{tool}/lib/lint", "data/readable"]
    private = [".cargo/credentials.toml", f"{nvm}/etc/npmrc", ".local/share/keyrings/login", ".npmrc"]
    private += ["scripts/VERSION", "scripts/.env"]
    write(user_home, {name: f"{Path(name).name}\n" for name in parts} | dict.fromkeys(private, "planted"))
    commands = {
        ".cargo/bin/a": parts[0],
        ".pyenv/shims/b": parts[1],
        f"{nvm}/bin/c": parts[2],
        f"{tool}/bin/d": parts[3],
    }
    for command, needs in commands.items():
        program(user_home / command, f"cat ~/{needs}")
    (user_home / ".local/bin").mkdir()
    (user_home / ".local/bin/d").symlink_to(user_home / tool / "bin/d")
    entries = [user_home / name for name in (".cargo/bin", ".pyenv/shims", f"{nvm}/bin", ".local/bin", "scripts/bin")]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, (*entries, "/usr/bin", "/bin"))))
    seen = repo.configure(readable="~/data").run("a; b; c; d; cat ~/data/readable; grep -rs plant[e]d ~")
    assert seen.split() == ["cargo", "python", "npm", "lint", "readable"]


def test_the_python_that_runs_these_tests_runs_inside(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    assert repo.run("python3 -c 'import click, sys; print(sys.prefix)'") == sys.prefix


def test_package_indexes_and_certificates_carry_over_without_logins(repo, user_home, monkeypatch):
    files = {
        ".npmrc": "registry = http://127.0.0.1:9/npm/\r\n//127.0.0.1:9/:_authToken=planted\n",
        ".config/pip/pip.conf": "\ufeff[global]\nindex-url = http://me:planted@127.0.0.1:9/pip\n",
        ".config/uv/uv.toml": '[[index]]\nurl = "http://planted@127.0.0.1:9/uv"\ndefault = true\n',
        ".cargo/config.toml": '[source.mine]\nregistry = "sparse+http://127.0.0.1:9/c/"\n[registry]\ntoken = "planted"',
        "ca.pem": "certificate\n",
    }
    write(user_home, files)
    monkeypatch.setenv("SSL_CERT_FILE", str(user_home / "ca.pem"))
    asked = 'echo $npm_config_registry $PIP_INDEX_URL $UV_DEFAULT_INDEX; cat $SSL_CERT_FILE "$CARGO_HOME/config.toml"'
    assert repo.configure(setup="true").run(f"{asked}; env | grep plant[e]d").splitlines() == [
        "http://127.0.0.1:9/npm/ http://127.0.0.1:9/pip http://127.0.0.1:9/uv",
        "certificate",
        "source.'mine'.registry = 'sparse+http://127.0.0.1:9/c/'",
    ]


@pytest.mark.parametrize("test_network", [False, True])
def test_setup_has_the_network_and_shares_its_home_with_the_test(repo, user_home, test_network):
    repo.configure(setup="readlink /proc/self/ns/net > ~/net", test_network=test_network, workdir="lib")
    in_setup, in_test, file = repo.run("cat ~/net; readlink /proc/self/ns/net; ls").split()
    assert in_setup == os.readlink("/proc/self/ns/net")
    assert (in_test == in_setup, file) == (test_network, "util.txt")
    assert not (user_home / "net").exists()


@pytest.mark.slow
def test_a_bare_pip_install_serves_the_tests_and_the_worker(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    with zipfile.ZipFile(repo.path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    repo.configure(setup="pip install --no-index --disable-pip-version-check ./*.whl")
    with repo.checkout(repo.commit({})) as checkout:
        assert checkout.setup(repo.log, never).outcome == "pass", repo.log.read_text()
        assert "\ntiny\n" in checkout.run("python -c 'import click, tiny'", repo.log, never, network=False).tail
        with checkout.workbench.shell(never) as (shell, _):
            assert subprocess.check_output([*shell.command, "-c", "python -c 'import tiny'"]) == b"tiny\n"


def test_only_set_up_on_a_persons_branch_fills_the_download_cache(repo):
    setup = 'mkdir -p "$XDG_CACHE_HOME"; cp -n lib/* "$XDG_CACHE_HOME"; true'
    repo.configure(setup=setup, test='cd "$XDG_CACHE_HOME"; cat *; echo spoiled | tee util.txt test.txt >/dev/null')
    workers = repo.commit({"lib/util.txt": None, "lib/x": "spoiled\n", "lib/y": "spoiled\n"}, on=repo.base)
    empty = repo.commit({"lib/util.txt": None}, on=repo.base)
    for sha in (repo.base, workers, empty):
        result = check_base(repo.workspace, "1-run", sha, repo.log, never)
    assert result.tail.splitlines()[1:-1] == ["util"]


def test_without_the_sandbox_files_are_visible_and_the_environment_is_still_cut(repo, user_home, monkeypatch):
    write(user_home, {"f": "visible"})
    monkeypatch.setenv("GH_TOKEN", "planted")
    assert repo.configure(settings={"sandbox": False}).run("cat ~/f; echo $GH_TOKEN") == "visible"


@pytest.mark.parametrize("directory", [".venv/bin", "node_modules/.bin", "../node_modules/.bin"])
def test_what_set_up_installed_is_on_the_path(repo, directory):
    setup = f"mkdir -p {directory} && cp /bin/echo {directory}/installed"
    assert repo.configure(setup=setup, workdir="lib").run("installed here") == "here"
