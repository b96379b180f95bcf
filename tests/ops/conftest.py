import os

import pytest
from support.fixtures import append, chat, run  # noqa: F401


@pytest.fixture
def systemd(tmp_path):
    """A `systemctl` and a `loginctl` that record their calls. One fails if `fails` lists a part of its arguments."""

    class Recorder:
        directory = tmp_path / "systemd-stand-in"

        def fails(self, *parts):
            (self.directory / "fails").write_text("".join(f"{part}\n" for part in parts))

        def lingers(self, answer):
            (self.directory / "loginctl").write_text(f"#!/bin/sh\necho Linger={answer}\n")

        @property
        def calls(self):
            return (self.directory / "calls").read_text().splitlines()

    recorder = Recorder()
    recorder.directory.mkdir()
    (recorder.directory / "systemctl").write_text(
        '#!/bin/sh\ncd "${0%/*}"\necho "$*" >> calls\n'
        'if echo "$*" | grep -qFf fails; then echo "Refused by the stand-in" >&2; exit 1; fi\n'
    )
    recorder.lingers("yes")
    recorder.fails("is-failed")
    for program in ("systemctl", "loginctl"):
        (recorder.directory / program).chmod(0o755)
    (tmp_path / "runtime").mkdir(mode=0o700)
    os.environ.update(PATH=f"{recorder.directory}:{os.environ['PATH']}", XDG_RUNTIME_DIR=str(tmp_path / "runtime"))
    return recorder
