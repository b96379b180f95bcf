"""Running `apiKeyHelper` and the clouds' credential commands whenever claude asks for one.

claude would run them in the checkout and outside the sandbox, where `./key.sh` or `python -m vault` is the worker's to
write. And army could not mask a key that it had never seen. So claude gets commands that only ask army.
"""

import json
import re
import selectors
import shlex
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from army.agents.running import write_program
from army.catalogue import Phrase
from army.config.claude_setup import KEY_HELPER, Setup
from army.config.credentials import AWS_PROCESS, aws_profiles, google_credential, google_executable, secrets_in
from army.process.supervise import POLL_SECONDS, supervise
from army.text.escape import for_terminal, one_line
from army.text.secrets import also_mask

PATIENCE_SECONDS = 60
"""Nobody is there to finish a sign-in in a browser."""
_ASK = (
    "import socket, sys; line = socket.socket(socket.AF_UNIX); line.connect(sys.argv[1]); "
    "answer = line.makefile('rb').read(); sys.stdout.buffer.write(answer[1:]); sys.exit(answer[:1] != b'+')"
)


class Helpers:
    """Serves claude's requests while it is entered. `directory` must be out of every agent's sight."""

    def __init__(self, setup: Setup, directory: Path) -> None:
        self._setup, self._directory = setup, directory
        self._stack, self._over = ExitStack(), threading.Event()
        self.settings: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        """These two are for claude, and make it ask."""
        self.failure: Phrase | None = None
        """Why the last one that ran has failed, if it has."""

    def __enter__(self) -> Self:
        self._waiting = self._stack.enter_context(selectors.DefaultSelector())
        self.settings = {name: self._offer(name, command) for name, command in self._setup.helpers.items()}
        self._offer_profiles()
        self._offer_executable()
        if self._waiting.get_map():
            (thread := threading.Thread(target=self._serve)).start()
            self._stack.callback(thread.join)
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._stack.close()

    def _offer(self, name: str, command: str) -> str:
        """Returns the command that asks for this one."""
        path = str(self._directory / f"helper-{len(self._waiting.get_map())}")
        listener = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(path)
        listener.listen()
        self._waiting.register(listener, selectors.EVENT_READ, (listener, name, command))
        return shlex.join((sys.executable, "-I", "-S", "-c", _ASK, path))

    def _offer_profiles(self) -> None:
        """An AWS profile can name a command too, so claude gets a copy of each file that has one."""
        for variable, text in aws_profiles(self._setup).items():
            copy = AWS_PROCESS.sub(lambda line: f"{line[1]} {self._offer('credential_process', line[2])}", text)
            if copy != text:
                self._give_copy(variable, copy)

    def _offer_executable(self) -> None:
        """So can a federated Google credential. Its library does not read a command line as a shell does."""
        credential = google_credential(self._setup)
        if executable := google_executable(credential):
            ask = self._offer("credential_source.executable", f"{_told(credential)}; {executable['command']}")
            program = write_program(self._directory / "executable", f"exec {ask}")
            executable["command"] = f'"{program}"'
            self._give_copy("GOOGLE_APPLICATION_CREDENTIALS", json.dumps(credential))

    def _give_copy(self, variable: str, text: str) -> None:
        (path := self._directory / variable).write_text(text)
        self.variables[variable] = str(path)

    def _serve(self) -> None:
        while not self._over.is_set():
            for key, _ in self._waiting.select(POLL_SECONDS):
                listener, name, command = key.data
                with suppress(ConnectionError), listener.accept()[0] as line:
                    output, self.failure = run(name, command, self._setup, self._over)
                    line.sendall(b"" if self.failure else b"+" + output)


def _told(credential: dict[str, Any]) -> str:
    """A shell command that sets the variables which Google's library gives to a credential's executable."""
    impersonated = re.search(r"serviceAccounts/([^:]+):", credential.get("service_account_impersonation_url") or "")
    values = {
        "AUDIENCE": credential.get("audience"),
        "TOKEN_TYPE": credential.get("subject_token_type"),
        "INTERACTIVE": "0",
        "OUTPUT_FILE": google_executable(credential).get("output_file"),
        "IMPERSONATED_EMAIL": impersonated and impersonated[1],
    }
    return shlex.join(("export", *(f"GOOGLE_EXTERNAL_ACCOUNT_{name}={text}" for name, text in values.items() if text)))


def run(name: str, command: str, setup: Setup, over: threading.Event | None = None) -> tuple[bytes, Phrase | None]:
    """What a helper prints, and why it failed if it did. It has all of army's variables, and the settings' `env`."""
    output, errors = bytearray(), bytearray()
    exit = supervise(
        ("/bin/sh", "-c", command),
        cwd=Path.home(),
        env=setup.variables,
        on_output=output.extend,
        on_stderr=errors.extend,
        should_stop=lambda: "the run is over" if over and over.is_set() else None,
        seconds=PATIENCE_SECONDS,
    )
    printed, failure = output.decode(errors="replace"), None
    also_mask(*printed.split() if name == KEY_HELPER else secrets_in(printed))
    if exit.cut == "timeout":
        failure = Phrase("account.helper_silent", name=name, seconds=PATIENCE_SECONDS)
    elif exit.code:
        said = one_line(for_terminal(errors.decode(errors="replace")) or f"exit code {exit.code}", 300)
        failure = Phrase("account.helper_failed", name=name, said=said)
    return bytes(output), failure
