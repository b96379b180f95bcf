"""`army-redline-hook`: one PreToolUse event on stdin; exit 2 denies it, a silent exit 0 lets it pass.

This starts on every tool call. `typing`, `dataclasses` or `subprocess` would each cost about as much as starting
Python, so the whole package imports them only where a rare command needs them.
"""

import gc
import json
import os
import signal
import sys

USAGE = """Usage: army-redline-hook < EVENT.json

  Claude Code's and Codex's PreToolUse hook for army's red lines. With ARMY_REDLINE_ENFORCE=1 it denies
  a call by exiting 2; otherwise it only writes to the ledger. `army redline check COMMAND` explains a decision."""
DETAIL_LENGTH = 500
DEADLINE_SECONDS = 25
"""Less than the timeout in worker-settings.json, after which a Claude Code without `onFailure` lets the tool run."""


def command() -> str:
    """The shell command that starts this installation's hook, whatever the checkout and the environment hold."""
    import shlex
    from importlib.util import find_spec

    specs = [find_spec(name) for name in ("army", "tree_sitter", "tree_sitter_bash")]
    folders = list(dict.fromkeys(os.path.dirname(os.path.dirname(s.origin)) for s in specs if s and s.origin))
    start = f"import sys; sys.path += {folders!r}; from army.redlines.hook import main; main()"
    return shlex.join([sys.executable, "-I", "-S", "-c", start])


def main() -> None:
    if sys.argv[1:]:
        asked = sys.argv[1] in ("-h", "--help")
        print(USAGE, file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 2)
    gc.disable()  # Nothing here lives long enough to need it.
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(DEADLINE_SECONDS)
    status = answer(sys.stdin.buffer.read() if sys.stdin else b"")
    sys.stderr.flush()
    os._exit(status)  # An orderly shutdown would take a tenth of the whole run.


def _give_up(*_: object) -> None:
    raise RuntimeError(f"it took over {DEADLINE_SECONDS} seconds")


def answer(event_text: bytes) -> int:
    # Only an explicit 0 or nothing means "log": a misspelt "true" must not switch the guard off.
    enforcing = os.environ.get("ARMY_REDLINE_ENFORCE", "") not in ("", "0")
    tool, subject = "", ""
    try:
        from army.redlines.judge import judge, subject_of

        tool, tool_input, cwd = _read_event(event_text)
        subject = subject_of(tool, tool_input)
        hits = [(hit.rule, hit.reason, hit.instead) for hit in judge(tool, tool_input, cwd)]
    except Exception as error:  # Any exit status but 2 would let the tool run.
        reason = f"the hook could not judge this call ({type(error).__name__}: {error})"
        hits = [("unreadable", reason, "Try a simpler call. If every call fails, stop and report it.")]
    if not hits:
        return 0

    from army.text.secrets import mask

    for rule, reason, instead in hits:
        reason = mask(reason)[:DETAIL_LENGTH]
        if enforcing:
            print(f"Denied by army's red line `{rule}`: {reason}. {instead}", file=sys.stderr)
        _record(rule, reason, tool, mask(subject[: DETAIL_LENGTH * 20])[:DETAIL_LENGTH], enforcing)
    return 2 if enforcing else 0


def _read_event(event_text: bytes) -> tuple[str, dict[str, object], str]:
    try:
        event = json.loads(event_text.decode("utf-8-sig"))
    except json.JSONDecodeError:
        raise ValueError("the event is not JSON") from None
    match event:
        case {"tool_name": str(tool), "tool_input": dict(tool_input)}:
            return tool, tool_input, event.get("cwd") or os.getcwd()
    raise ValueError("the event is not one object with tool_name and tool_input")


def _record(rule: str, reason: str, tool: str, detail: str, enforcing: bool) -> None:
    from army.env import ledger_file
    from army.ledger.append import append_line

    issue = os.environ.get("ARMY_ISSUE", "")
    fields: dict[str, object] = {
        "role": "redline",
        "result": "deny" if enforcing else "warn",
        "task": f"{rule}: {reason}",
        "run": os.environ.get("ARMY_RUN") or None,
        "project": os.environ.get("ARMY_PROJECT") or None,
        "issue": int(issue) if issue.isdecimal() else None,
        "rule": rule,
        "tool": tool,
        "detail": detail,
    }
    try:
        append_line(ledger_file(), fields)
    except Exception as error:  # A full disk, or the deadline while waiting for the lock: the verdict stands.
        print(f"army could not write this to its ledger: {error}", file=sys.stderr)
