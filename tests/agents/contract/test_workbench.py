"""The worker on its workbench."""

import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from support.agents import SECRET, plant, read, write
from support.model import bash
from support.world import PYTHON

from army.config.schema import Config, Service
from army.core.forge_types import Remote
from army.git.run import git
from army.home import Home
from army.workspace.checkout import Workspace
from army.workspace.mirror import Mirror
from army.workspace.workbench import Workbench


@pytest.mark.slow
def test_the_shell_has_sockets_tmp_ports_and_a_database_that_outlives_each_command(agent):
    with socket.create_server(("127.0.0.1", 0)) as host:
        threading.Thread(target=lambda: host.accept()[0].sendall(b"from the host\n"), daemon=True).start()
        agent.confine(ports=(port := host.getsockname()[1],), readable=(Path(PYTHON).parents[1],))
        agent.services = {"db": Service.model_validate("postgres")}

        agent.run(
            "worker",
            bash(f"{PYTHON} -c 'import multiprocessing as m; print(m.Manager().list([1]))'"),
            bash(f"socat -u TCP:localhost:{port} - | head -1"),
            bash("psql -qc 'create table carts as select 7'; echo kept > /tmp/note"),
            bash("psql -Atc 'table carts'; cat /tmp/note; pwd; exit 3"),
        )

    assert [each.text for each in agent.results[:2]] == ["[1]", "from the host"]
    assert agent.results[3].is_error
    assert agent.results[3].text.endswith(f"7\nkept\n{agent.seen}")


def test_the_shell_has_the_language_and_the_terminal_of_a_check(agent):
    agent.confine(env={"LANG": "de_DE.UTF-8"})
    command, of_a_check = "env | grep -E '^(LANG|LC_[A-Z]+|NO_COLOR|TERM|CI|HOME|TMPDIR)=' | sort", bytearray()
    with Workbench(agent.checkout.parent, agent.confinement, agent.settings) as workbench:
        workbench.run(command, of_a_check.extend, lambda: None)

    agent.run("worker", bash(command))

    assert "LANG=de_DE.UTF-8" in agent.results[0].text
    assert agent.results[0].text.splitlines() == of_a_check.decode().splitlines()[1:]


@pytest.mark.slow
def test_the_runtime_runs_no_git_that_the_checkout_could_configure(agent, tmp_path, monkeypatch):
    (git := tmp_path / "git").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    agent.run("worker", bash("touch a"), write(agent.seen / "b"))

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", [".git/config", ".git/hooks"])
def test_a_link_that_set_up_left_in_gits_place_shows_nothing(agent, user_home, name):
    (user_home / "notes").write_text(SECRET)
    (agent.checkout / name).rename(agent.checkout / "moved")
    (agent.checkout / name).symlink_to(user_home / "notes")

    result = agent.run("worker", bash(f"cat {name}"), read(name))

    assert result.ending == "done"
    assert SECRET not in str(agent.results)


@pytest.mark.slow
def test_the_red_lines_let_a_worker_clear_its_own_places(agent):
    places = ("/tmp/try", "$TMPDIR/try", "node_modules", f"{agent.seen}/build")

    agent.run("worker", *(bash(f"mkdir {place} && rm -rf {place}") for place in places))

    assert [each.text for each in agent.results if each.is_error] == []


@pytest.mark.parametrize("sandbox", [True, False])
def test_the_projects_variables_reach_the_shell_but_not_the_runtime_or_the_hook(agent, user_home, sandbox):
    tool = plant(user_home / "tools/greet", "#!/bin/sh\necho hello from the toolchain")
    tool.chmod(0o755)
    shutil.copy("/bin/false", tool.parent / "bwrap")  # The runtime would start this one if it had the project's PATH
    agent.set(sandbox=sandbox)
    agent.confine(
        readable=(tool.parent,),
        env={
            "PATH": f"{tool.parent}:/usr/bin:/bin",
            "ODD": 'it\'s $(touch ran) "中文"\nsecond line',
            "ANTHROPIC_API_KEY": "the-projects-own-key",
            "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
            "OPENAI_API_KEY": "the-projects-own-key",
            "ARMY_REDLINE_ENFORCE": "0",
        },
    )

    agent.run(
        "worker",
        bash('greet; echo "$ODD"; printenv OPENAI_API_KEY ANTHROPIC_BASE_URL'),
        bash("git push -f origin main"),
    )

    assert agent.results[0].text == (
        'hello from the toolchain\nit\'s $(touch ran) "中文"\nsecond line\nthe-projects-own-key\nhttp://127.0.0.1:9'
    )
    assert "Denied by army's red line" in agent.results[1].text
    headers = str([request.headers for request in agent.model.requests])
    assert ("-dummy-key" in headers, "the-projects-own-key" in headers) == (True, False)


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox_alone")
def test_in_a_monorepo_the_worker_has_the_whole_checkout_but_not_gits_configuration(agent):
    plant(agent.checkout / "apps/web/index.js")
    config = (agent.checkout / ".git/config").read_text()

    agent.run(
        "worker",
        write(agent.seen / "by-tool"),
        bash("cd apps/web; touch ../../by-shell; git add index.js; git status --short index.js"),
        bash(f"cd {agent.seen}; git config user.name Worker; touch .git/hooks/mine"),
        bash(f"cd {agent.seen}; mv .git .moved"),
        write(agent.seen / ".git/config"),
        write(agent.seen / ".git/hooks/mine"),
    )

    assert {path.name for path in agent.checkout.glob("by-*")} == {"by-shell", "by-tool"}, agent.results
    assert "A  index.js" in agent.results[1].text
    assert (agent.checkout / ".git/config").read_text() == config
    assert not (agent.checkout / ".git/hooks/mine").exists()


@pytest.mark.slow
@pytest.mark.parametrize("workdir", [".", "web"])
def test_in_a_real_checkout_git_and_the_caches_work_and_only_the_workers_files_are_taken(agent, user_home, workdir):
    source = plant(user_home / "shop/web/index.js").parents[1]
    subprocess.run("git init -q && git add -A && git commit -qm First", shell=True, cwd=source, check=True)
    home, config = Home.from_env(), Config(projects={"shop": {"path": source, "workdir": workdir}})
    mirror = Mirror(home, config.project("shop"), lambda: Remote(str(source)))
    workspace = Workspace(home, config, config.project("shop"), mirror)

    with workspace.create("7-run", git(source, "rev-parse", "HEAD"), branch="army/issue-7") as checkout:
        agent.run(
            "worker",
            bash('mkdir -p "$npm_config_cache" && touch new && git add -A && git status --porcelain'),
            cwd=checkout.path,
            workbench=checkout.workbench,
            read_dirs=(checkout.scratch,),
        )
        taken = git(mirror.path, "ls-tree", "-r", "--name-only", checkout.tree())

    assert agent.results[0].text == "A  new"
    assert taken.split() == ["new", "web/index.js"]


@pytest.mark.slow
def test_a_refused_host_is_reported_and_an_allowed_one_is_reached(agent):
    port = agent.model.url.rpartition(":")[2]
    agent.confine(domains=("127.0.0.1",), env={"PATH": "/usr/bin:/bin", "http_proxy": "http://127.0.0.1:9"})
    post = "curl -sS --noproxy '' -d x"

    result = agent.run("worker", bash(f"{post} http://127.0.0.1:{port}/x"), bash(f"{post} http://localhost:{port}/x"))

    assert "not_found_error" in agent.results[0].text
    assert result.refused_hosts == ("localhost",)
