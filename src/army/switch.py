"""The kill switch. Other people's scripts call `army-guard`, so this imports next to nothing."""

import os
import sys

from army.env import state_file


def pause_reason() -> str | None:
    """Why nothing may run, or None. Whatever cannot be understood counts as paused."""
    try:
        with open(state_file(), encoding="utf-8-sig") as file:
            word = file.read(200).strip()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        return _paused("encoding")
    except OSError as error:
        return _paused("unreadable", why=error.strerror)
    if word.upper() in ("", "RUN"):
        return None
    return _paused("by") if word.upper() == "PAUSE" else _paused("word", word=word[:40])


def _paused(cause: str, **values: object) -> str:
    from army.catalogue import Phrase

    return Phrase(f"config.paused.{cause}", file=state_file(), **values)


def set_paused(paused: bool) -> None:
    # Written in place: systemd's path unit watches this very file.
    # It is cut to length afterwards: emptied first, it would mean RUN for a moment, or for good on a full disk.
    try:
        os.makedirs(os.path.dirname(state_file()), exist_ok=True)
        with open(os.open(state_file(), os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(b"PAUSE\n" if paused else b"RUN\n")
            file.truncate()
    except OSError as error:
        from army.core.errors import ArmyError

        raise ArmyError("config.switch_unwritable", file=state_file(), why=error.strerror) from None


def guard() -> int:
    """`army-guard`."""
    if sys.argv[1:]:
        asked = sys.argv[1] in ("-h", "--help")
        usage = "Usage: army-guard\n\n  Exit 0 if army may run, and 3 if the switch (ARMY_STATE) says it is paused."
        print(usage, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    if reason := pause_reason():
        print(f"army is {reason}. `army resume` starts it again.", file=sys.stderr)
        return 3
    return 0
