"""`army install-systemd`. The units are checked by the real systemd-analyze; `systemctl` only records."""

import os
import re
import shlex
import shutil
import stat
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.cast import deliver
from support.cluster import Cluster
from support.world import eventually

from army.home import Home, shipped
from army.ops import service_env, units
from army.pipeline.dispatch import Dispatcher

ODD = "a b %h 100% $HOME ${X} 队"
TOKEN = "ghp_" + "a1B2" * 9
TRIGGERS = "army-dispatch.path army-dispatch.timer army-briefing.timer army-report.timer army-watchdog.timer"


@pytest.fixture
def installed(user_home):
    return user_home / ".config/systemd/user"


def analyze(directory, **variables):
    units = [path for path in directory.iterdir() if path.suffix in (".service", ".timer", ".path")]
    command = ["systemd-analyze", "verify", "--user", "--recursive-errors=no", *units]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--watch"]])
def test_systemd_reads_odd_paths_as_they_were_meant(systemd, tmp_path, user_home, flags):
    odd, out = tmp_path / ODD, tmp_path / "units"
    odd.mkdir()
    for pattern in ("army*", "feishu-*"):
        for script in Path(sysconfig.get_path("scripts")).glob(pattern):
            shutil.copy(script, odd)
    os.environ.update(ARMY_HOME=str(odd / "home"), ARMY_STATE=str(odd / "state"), ARMY_TZ="Asia/Shanghai")
    os.environ.update(ARMY_OUT=str(odd / 'say "hi" \\n.html'), GH_TOKEN=TOKEN)

    subprocess.run([odd / "army", "install-systemd", "--dir", out, *flags], check=True)

    assert analyze(out) == (0, "")
    _, dump = analyze(out, SYSTEMD_LOG_LEVEL="debug")
    for line in (
        f"PathChanged: {odd}/state",
        f"PathChanged: {odd}/home/run/wake",
        f"PathExists: {odd}/home/run/tick-wanted",
        f"Environment: ARMY_HOME={odd}/home",
        f"Environment: ARMY_OUT={os.environ['ARMY_OUT']}",
        f"EnvironmentFile: -{user_home}/.army/service.env",
        "OnCalendar: *-*-* 09:00:00 Asia/Shanghai",
        "OnCalendar: *-*-* 22:00:00 Asia/Shanghai",
        "OnCalendar: *-*-* *:00/15:00",
    ):
        assert f"{line}\n" in dump
    assert ("--live --watch" in dump, TOKEN in dump) == (bool(flags), False)
    assert service_env.read(out / "army-dispatch.service")["ARMY_OUT"] == os.environ["ARMY_OUT"]
    assert not (systemd.directory / "calls").exists()
    assert not (user_home / ".army").exists()

    (odd / "army-watchdog").unlink()
    assert f"{odd}/army-watchdog is not executable" in analyze(out)[1]


def test_it_enables_the_units_and_checks_linger(run, systemd, installed):
    systemd.lingers("no")

    said = run("army", "install-systemd").stdout

    assert systemd.calls[1:] == [
        "--user daemon-reload",
        "--user disable --now army-bridge.service feishu-bridge.service",
        f"--user enable {TRIGGERS}",
        f"--user restart {TRIGGERS}",
    ]
    assert "loginctl enable-linger" in said
    assert analyze(installed) == (0, "")


def test_watch_and_the_bridge_come_and_go(run, systemd, user_home):
    (user_home / ".army").mkdir()
    (user_home / ".army/im.env").write_text("FEISHU_APP_ID=cli_1\nFEISHU_APP_SECRET=dummy-secret\n")

    run("army", "install-systemd", "--watch")
    assert systemd.calls[-2] == f"--user enable {TRIGGERS} feishu-bridge.service army-dispatch.service"

    assert "run this with --watch" in run("army", "install-systemd").stdout
    assert systemd.calls[-3:-1] == [
        "--user disable --now army-bridge.service army-dispatch.service",
        f"--user enable {TRIGGERS} feishu-bridge.service",
    ]

    os.environ.update(SLACK_BOT_TOKEN="xoxb-dummy-token", SLACK_APP_TOKEN="xapp-dummy-token", SLACK_CHANNEL="C1")
    run("army", "install-systemd")
    assert systemd.calls[-3:-1] == [
        "--user disable --now feishu-bridge.service",
        f"--user enable {TRIGGERS} army-bridge.service",
    ]
    unit = user_home / ".config/systemd/user/army-bridge.service"
    assert ("SLACK_CHANNEL=C1" in unit.read_text(), "dummy-token" in unit.read_text()) == (True, False)
    assert service_env.read(unit)["SLACK_APP_TOKEN"] == "xapp-dummy-token"


def test_tokens_reach_the_service_through_a_private_file(run, systemd, installed, user_home):
    secrets = {"GH_TOKEN": TOKEN, "HTTPS_PROXY": "http://mei:it's$ecret@127.0.0.1:9"}
    plain = {"no_proxy": "localhost", "NODE_EXTRA_CA_CERTS": "/certificates/ca.pem", "PIP_INDEX_URL": "http://mirror/"}
    unwanted = {"ANTHROPIC_API_KEY": "dummy-key-of-the-test", "AWS_SECRET_ACCESS_KEY": "dummy", "ARMY_RUN": "r"}
    os.environ.update(secrets | plain | unwanted)

    said = run("army", "install-systemd").stdout

    file, service = user_home / ".army/service.env", service_env.read(installed / "army-dispatch.service")
    assert service.items() >= (secrets | plain).items()
    assert service["PATH"].startswith(f"{systemd.directory}:")
    assert not service.keys() & unwanted.keys()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    public = said + "".join(path.read_text() for path in installed.iterdir())
    assert (TOKEN in public, "ecret@" in public) == (False, False)

    # From a shell without the token, and with a proxy that needs no password.
    file.write_text(file.read_text() + "# Mine\nexport IGNORED=1\n")
    del os.environ["GH_TOKEN"]
    os.environ["HTTPS_PROXY"] = "http://127.0.0.1:9"
    run("army", "install-systemd")
    assert file.read_text() == f"GH_TOKEN={TOKEN}\n# Mine\nexport IGNORED=1\n"


@pytest.mark.slow
def test_a_worker_of_the_service_gets_no_token(make_world, run, systemd, installed, user_home):
    world = make_world("github", real=True)
    token, file = os.environ["GH_TOKEN"], user_home / ".army/service.env"
    run("army", "install-systemd")
    assert token in file.read_text()
    world.worker.will(deliver(shell=f"env; grep -r GH_ {file.parent}; echo looked-$((1 + 1))"))

    with service_env.entered(service_env.read(installed / "army-dispatch.service")):
        world.ready()

    seen = "".join(result.text for request in world.model.requests for result in request.tool_results)
    assert ("looked-2" in seen, token in seen) == (True, False)


def test_a_unit_that_army_did_not_write_is_kept(run, systemd, installed):
    installed.mkdir(parents=True)
    (installed / "army-dispatch.service").write_text("Mine")

    run("army", "install-systemd")
    run("army", "install-systemd")

    assert (installed / "army-dispatch.service.before-army").read_text() == "Mine"


def test_what_cannot_work_is_refused_with_the_next_step(run, systemd, installed):
    assert "templates" in run("army", "install-systemd", "--dir", shipped("systemd"), code=2).stderr
    systemd.fails("show-environment")
    assert "army dispatch --live --watch" in run("army", "install-systemd", code=1).stderr
    systemd.fails("enable")
    os.environ["no_proxy"] = "a\nExecStartPre=/bin/false"
    assert "no_proxy has a control character" in run("army", "install-systemd", code=2).stderr
    assert not installed.exists()
    del os.environ["no_proxy"]
    assert "Refused by the stand-in" in run("army", "install-systemd", code=1).stderr


def test_a_wake_up_stays_due_until_the_service_next_starts(run, systemd, installed):
    run("army", "install-systemd")
    (wanted,) = re.findall(r"^PathExists=(.*)", (installed / "army-dispatch.path").read_text(), re.MULTILINE)
    (clearing,) = re.findall(r"^ExecStartPre=(.*)", (installed / "army-dispatch.service").read_text(), re.MULTILINE)
    run("army", "dispatch", "--live")
    assert Path(wanted).exists()

    subprocess.run(shlex.split(clearing), check=True)
    run("army", "dispatch", "--live")
    assert not Path(wanted).exists()


def test_a_wake_up_that_comes_while_a_dispatcher_is_leaving_is_not_lost(world, run, monkeypatch):
    tick, late = Dispatcher.run, []

    def tick_then_wake(self, **options):
        tick(self, **options)
        if not late:
            late.append(world.open_issue())
            world.army.wake()

    monkeypatch.setattr(Dispatcher, "run", tick_then_wake)
    run("army", "dispatch", "--live")
    assert world.state(*late) == "awaiting-approval"


def test_the_units_are_verified_on_systemd_249_too(run, systemd, installed):
    (old := systemd.directory / "systemd-analyze").write_text(
        '#!/bin/sh\ncase "$*" in *--recursive-errors*)\n'
        "  echo \"systemd-analyze: unrecognized option '--recursive-errors=no'\" >&2; exit 1;;\nesac\n"
        'echo "/lib/systemd/user/snapd.service:23: Unknown key name" >&2\n'
        f'exec {shutil.which("systemd-analyze")} "$@"\n'
    )
    old.chmod(0o755)
    run("army", "install-systemd")
    assert {finding.status for finding in units.examine(Home.from_env())} == {"ok"}

    with (installed / "army-dispatch.service").open("a") as unit:
        unit.write("KilMode=mixed\n")
    assert "KilMode" in next(units.examine(Home.from_env())).message


def command_of(unit):
    """As systemd would run it."""
    (line,) = re.findall(r"^ExecStart=(.*)", unit.read_text(), re.MULTILINE)
    return [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(line)]


@pytest.mark.slow
def test_the_units_of_serve_and_join_make_a_cluster(world, run, systemd, installed, tmp_path, monkeypatch):
    world.configure(cluster=True)
    assert "Run `army cluster serve --host HOST` once" in run("army", "install-systemd").stdout
    with Cluster(tmp_path) as cluster:
        cluster.serve().scheduler.stop()
    monkeypatch.chdir(tmp_path)
    cluster.file.rename(ODD)

    run("army", "install-systemd")
    assert systemd.calls[-1] == f"--user restart {TRIGGERS} {units.SERVE}"
    os.environ.update(GH_TOKEN=TOKEN, GH_HOST="example.test", OPENAI_API_KEY="a-dummy-key")
    run("army", "install-systemd", "join", ODD, "--host", "127.0.0.1", "--name", "big", "--tag", "gpu", "--slots", 3)
    assert systemd.calls[-1] == f"--user restart {units.JOIN}"
    given = service_env.read(installed / units.JOIN)
    assert (given["OPENAI_API_KEY"], given.keys() & {"GH_TOKEN", "GH_HOST"}) == ("a-dummy-key", set())
    assert analyze(installed) == (0, "")

    with ExitStack() as running:
        for unit, is_up in ((units.SERVE, lambda it: not it.problem), (units.JOIN, lambda it: it.nodes)):
            process = running.enter_context(subprocess.Popen(command_of(installed / unit), cwd="/"))
            running.callback(process.terminate)
            eventually(lambda is_up=is_up: is_up(world.army.cluster()))
        assert [(node.name, node.slots, node.tags) for node in world.army.cluster().nodes] == [("big", 3, ("gpu",))]

    world.configure(cluster=False)
    run("army", "install-systemd")
    assert f"--user disable --now army-bridge.service feishu-bridge.service {units.SERVE}" in systemd.calls


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--wach"], "unexpected '--wach'"),
        (["join", __file__, "--name", "big"], "Missing option '--host'"),
        (["join", __file__, "--name", "big", "--host", "127.0.0.1"], "join file"),
        (["--watch", "join", __file__], "--watch is for the dispatcher's machine"),
    ],
)
def test_a_unit_that_could_never_join_is_not_written(run, systemd, installed, words, problem):
    assert problem in run("army", "install-systemd", *words, code=2).stderr
    assert not installed.exists()
