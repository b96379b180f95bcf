"""What is particular to claude on the workbench. contract/ has what holds for every runtime."""

import pytest
from support.agents import SECRET, write
from support.model import bash, in_turn
from support.processes import descendants
from support.world import eventually

from army.demo.model import Output, ToolCall


@pytest.mark.slow
def test_a_command_starts_where_the_last_one_left_off(agent):
    agent.run("worker", bash("mkdir sub; cd sub"), bash("pwd; exit 3"))

    assert agent.results[1].text == f"Exit code 3\n{agent.seen}/sub"


@pytest.mark.slow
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


@pytest.mark.slow
def test_links_in_the_directory_that_claude_shares_with_the_shell_show_nothing(agent, user_home, monkeypatch):
    monkeypatch.setenv("ARMY_REDLINE_ENFORCE", "0")
    (user_home / "notes").write_text(SECRET)

    agent.run("worker", bash(f"echo out; ln -sf {user_home}/notes $(readlink /proc/$$/fd/1)"), bash("echo next"))

    assert agent.results[1].text == "next"
    assert SECRET not in str(agent.results)


@pytest.mark.slow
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
