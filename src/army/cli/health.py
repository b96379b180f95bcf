"""`army doctor`, `army install-systemd` and `army-watchdog`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import click

from army.cli.base import Command, json_option, print_json, say
from army.cli.screen import MARKS, hang, marked, padded, put, styled
from army.core.findings import Finding
from army.home import Home
from army.ops import service_env, units
from army.pipeline.army import Army
from army.text.amounts import count
from army.wording.proof import Tone

_TONES: dict[str, Tone] = {"ok": "good", "warn": "warn", "fail": "bad"}
_NAME_CELLS = 13


@click.command(cls=Command)
@click.option("--quick", is_flag=True, help="Run no model and no project's commands, and post nothing.")
@json_option
def doctor(quick: bool, as_json: bool) -> int:
    """Try everything that army depends on. Exit 1 unless it is ready.

    It makes one short run of the auditor's model, and posts a test message in each chat that is set up.
    """
    from army.ops.doctor import examine_as_service

    found = _show(examine_as_service(deep=not quick), "ready", as_json)
    failures, warnings = (sum(each.status == status for each in found) for status in ("fail", "warn"))
    if not as_json:
        verdict = styled(f"Not ready: {count(failures, 'problem')}", "bad") if failures else styled("Ready", "good")
        put("", verdict + (f", with {count(warnings, 'warning')}." if warnings else "."))
    return int(failures > 0)


@click.command(cls=Command)
@json_option
def watchdog(as_json: bool) -> int:
    """See that the API answers and that ticks go on; alert once if not, and exit 1. Ping `heartbeat_url`."""
    from army.ops.watchdog import watch

    return int(any(each.status == "fail" for each in _show(watch(Home.from_env()), "healthy", as_json)))


@click.command(cls=Command)
@click.option(
    "--watch", is_flag=True, help="Keep the dispatcher running, so that it sees an issue within poll_seconds."
)
@click.option(
    "--dir", "directory", type=click.Path(file_okay=False, path_type=Path), help="Only write the units there."
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[join ARGS...]")
def install_systemd(watch: bool, directory: Path | None, words: tuple[str, ...]) -> None:
    """Install, enable and start the systemd user units, with this shell's PATH, proxy and tokens.

    With `cluster: true` the scheduler is among them. On a machine that only works for a cluster, add `join` and the
    arguments of `army cluster join`.
    """
    army, join = Army.open(), _join_arguments(words, watch=watch)
    secrets = ", ".join(service_env.secrets_among(service_env.capture(army, joined=bool(join))))
    place = directory.expanduser() if directory else None
    stops_watching = not (watch or join) and units.is_resident(place)
    if place:
        files = units.write_join(army, place, join) if join else units.write(army, place, watch=watch)
        names = [file.name for file in files]
        say(f"Wrote {count(len(names), 'unit')} to {directory}. None is enabled.")
        if secrets:
            say(f"They hold no secret. Put {secrets} in ~/{service_env.SECRETS_FILE} as NAME=value, with mode 600.")
    else:
        names = units.install_join(army, join) if join else units.install(army, watch=watch)
        say(f"Installed in {units.user_directory()}, and started:\n  " + "\n  ".join(names))
        if secrets:
            say(f"Kept in ~/{service_env.SECRETS_FILE}, which the sandbox hides from agents: {secrets}")
        _show([units.linger()], "", as_json=False)
        if join:
            say("Next: see this machine in `army cluster status` on the dispatcher's. Keep the join file where it is.")
        else:
            say("Next: `army doctor` tries everything in the services' environment.")
    if stops_watching:
        put(*marked("warn", "The dispatcher now runs every 15 minutes. To keep it running, run this with --watch."))
    if army.settings.cluster and not join and units.SERVE not in names:
        say("The scheduler has no unit yet. Run `army cluster serve --host HOST` once, and then this again.")


install_systemd.context_settings["ignore_unknown_options"] = True  # Those of `join`.


def _join_arguments(words: tuple[str, ...], *, watch: bool) -> list[str]:
    """Checked as `army cluster join` would, and with the file's whole path."""
    if not words:
        return []
    if words[0] != "join" or watch:
        problem = "--watch is for the dispatcher's machine." if words[0] == "join" else f"Got unexpected {words[0]!r}."
        raise click.UsageError(problem, click.get_current_context())
    from army.cli.cluster import join
    from army.jobs.connect import check_invitation

    given = join.make_context("army cluster join", list(words[1:])).params
    check_invitation(given["file"])
    options = [f"--{name}={given[name]}" for name in ("host", "name", "slots", "port") if given[name]]
    return [str(given["file"].absolute()), *options, *(f"--tag={tag}" for tag in given["tags"])]


def _show(findings: Iterable[Finding], verdict: str, as_json: bool) -> list[Finding]:
    """Each as soon as it is known, since a project's tests can take minutes."""
    found = []
    for each in findings:
        found.append(each)
        if not as_json:
            tone = _TONES[each.status]
            put(*hang(f"{styled(MARKS[tone], tone)} {styled(padded(each.name, _NAME_CELLS), 'strong')} ", each.message))
            put(*hang(padded("", _NAME_CELLS + 3) + styled("fix: ", "faint"), each.fix) if each.fix else ())
    if as_json:
        print_json({verdict: all(each.status != "fail" for each in found), "findings": list(map(asdict, found))})
    return found
