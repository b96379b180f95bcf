"""The worker on its workbench, through the real claude."""

import socket
import threading
from pathlib import Path

import pytest
from support.model import bash, in_turn
from support.processes import descendants
from support.world import PYTHON, eventually

from army.config.schema import Service
from army.demo.model import Output, ToolCall

SECRET = "planted-secret-value"


def write(path):
    return ToolCall("Write", {"file_path": str(path), "content": "written"})


def test_the_shell_has_sockets_tmp_ports_and_a_database_that_outlives_each_command(agent):
    with socket.create_server(("127.0.0.1", 0)) as host:
        threading.Thread(target=lambda: host.accept()[0].sendall(b"from the host\n"), daemon=True).start()
        agent.confine(ports=(port := host.getsockname()[1],), readable=(Path(PYTHON).parents[1],))
        agent.services = {"db": Service.model_validate("postgres")}

        agent.run(
            "worker",
            bash(f"{PYTHON} -c 'import multiprocessing as m; print(m.Manager().list([1]))'"),
            bash(f"socat -u TCP:localhost:{port} - | head -1"),
            bash("psql -qc 'create table carts as select 7'; echo kept > /tmp/note; mkdir sub; cd sub"),
            bash("psql -Atc 'table carts'; cat /tmp/note; pwd; exit 3"),
        )

    assert [each.text for each in agent.results[:2]] == ["[1]", "from the host"]
    assert agent.results[3].text == f"Exit code 3\n7\nkept\n{agent.seen}/sub"


def test_ordinary_project_files_can_be_written_by_tool_and_by_shell(agent):
    names = [".husky/pre-commit", ".vscode/a.json", ".devcontainer/a.json", ".pre-commit-config.yaml", "objects/a"]
    edits = [ToolCall("Edit", {"file_path": name, "old_string": "written", "new_string": "edited"}) for name in names]

    agent.run(
        "worker",
        *(write(agent.seen / name) for name in names),
        *edits,
        bash(f"mkdir refs && touch refs/a && for f in {' '.join(names)}; do echo ' again' >> $f; done; git add -A"),
    )

    assert [each.text for each in agent.results if each.is_error] == []
    assert {(agent.checkout / name).read_text() for name in names} == {"edited again\n"}
    assert {path.name for path in agent.checkout.iterdir()} == {".git", "refs", *(n.split("/")[0] for n in names)}


def test_claude_runs_no_git_that_the_checkout_could_configure(agent, tmp_path, monkeypatch):
    (git := tmp_path / "git").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    agent.run("pm")
    (tmp_path / "ran").unlink()
    agent.run("worker", bash("touch a"), write(agent.seen / "b"))

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", [".git/config", ".git/hooks"])
def test_a_link_that_set_up_left_in_gits_place_shows_nothing(agent, user_home, name):
    (user_home / "notes").write_text(SECRET)
    (agent.checkout / name).rename(agent.checkout / "moved")
    (agent.checkout / name).symlink_to(user_home / "notes")

    result = agent.run("worker", bash(f"cat {name}"), ToolCall("Read", {"file_path": name}))

    assert result.ending == "done"
    assert SECRET not in str(agent.results)


def test_links_in_the_directory_that_claude_shares_with_the_shell_show_nothing(agent, user_home, monkeypatch):
    monkeypatch.setenv("ARMY_REDLINE_ENFORCE", "0")
    (user_home / "notes").write_text(SECRET)

    agent.run("worker", bash(f"echo out; ln -sf {user_home}/notes $(readlink /proc/$$/fd/1)"), bash("echo next"))

    assert agent.results[1].text == "next"
    assert SECRET not in str(agent.results)


def test_nothing_outlives_its_command(agent):
    agent.set(limits={"check_minutes": 0.02})

    def after_the_commands(request):
        if request.turn == 2:
            eventually(lambda: "sleep" not in descendants().values())
        return replies(request)

    replies = in_turn(
        bash("setsid sleep 600 & echo left"), bash("sleep 600"), Output({"status": "done", "summary": "."})
    )
    agent.model.script = after_the_commands

    assert agent.run_script("worker").ending == "done"
    assert "timed out" in agent.results[1].text


def test_only_a_research_worker_can_fetch_a_page(agent):
    agent.confine(domains=("packages.example",))

    agent.run("worker", ToolCall("WebFetch", {"url": agent.model.url, "prompt": "Read it."}))

    assert "No such tool" in agent.results[0].text


def test_the_red_lines_let_a_worker_clear_its_own_places(agent):
    places = ("/tmp/try", "$TMPDIR/try", "node_modules", f"{agent.seen}/build")

    agent.run("worker", *(bash(f"mkdir {place} && rm -rf {place}") for place in places))

    assert [each.text for each in agent.results if each.is_error] == []
