"""Running an attached agent's command for the record: with its own rights, keeping the log and the true exit code."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from army.attached import claims, manifests, team
from army.core.errors import ArmyError
from army.core.jobs import ShouldStop
from army.core.team import EvidenceLogged, Exhibit
from army.pipeline import runs
from army.pipeline.army import Army
from army.process.supervise import supervise
from army.text.escape import for_terminal, one_line
from army.workspace import runlog


def run_logged(
    army: Army, run_id: str, scope: str, argv: Sequence[str], echo: Callable[[bytes], object], should_stop: ShouldStop
) -> Exhibit:
    """It runs in the run's checkout: in the current directory, if that is inside it."""
    if not scope.strip():
        raise ArmyError("attached.no_scope")
    handle, tree, output = claims.find_run(army, run_id).handle or "", None, runlog.Output()
    with claims.live(army, handle, run_id) as run:
        checkout = runs.open_checkout(army, run)
    with suppress(ArmyError):  # Then the log is of no commit, and is shown so.
        tree = checkout.tree()

    def relay(chunk: bytes) -> None:
        output.add(chunk)
        with suppress(BrokenPipeError):  # `| head` must not lose the record.
            echo(chunk)

    inside = Path.cwd().is_relative_to(checkout.path.resolve())
    with team.renewing(lambda: [handle]):
        ended = supervise(
            argv,
            cwd=Path.cwd() if inside else checkout.cwd,
            env=os.environ,
            on_output=relay,
            should_stop=should_stop,
            seconds=float("inf"),
        )
    log = manifests.directory(army, run) / f"command-{token_hex(4)}.log"
    runlog.append(log, output.text() + (f"\n[stopped: {ended.reason}]" if ended.cut else ""))
    log.chmod(0o444)
    exhibit = replace(
        manifests.measure(army, run, log.name),
        scope=one_line(for_terminal(scope), 500),
        command=for_terminal(shlex.join(argv)),
        exit_code=128 - ended.code if ended.code < 0 else ended.code,  # A signal, as a shell reports it.
        tree=tree,
    )
    # A pause or a freeze that came while the command ran must not lose its record, or a failure could go unseen.
    with team.handle_lock(army, handle):
        claims.refuse_if_ended(army, team.member(army, handle), run)
        army.ledger.append(EvidenceLogged(run=run.run, by=handle, exhibit=exhibit), run.ref)
    return exhibit
