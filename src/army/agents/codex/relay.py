"""The program between codex and its tools' server. They speak JSON-RPC, a message to a line.

Only here is it known where a command runs: codex does not tell its hooks. So this asks the red lines again. It also
gives each command bash and a time limit, for which codex has no settings.

It is started by its path, under `python -I -S`, so it imports nothing of army's.
"""

import json
import os
import subprocess
import sys
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

_BASH = {"name": "bash", "path": "bash"}
"""The server would name the account's login shell. The red lines read bash."""
_PATCH_HEADERS = {"fs/writeFile": "*** Update File", "fs/remove": "*** Delete File"}
_INVALID_REQUEST = -32600


def main(judge: str, checkout: str, seconds: str, *command: str) -> None:
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    (answers := threading.Thread(target=_pass_answers, args=(server,), daemon=True)).start()
    assert server.stdin
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if reason := _denial(judge, checkout, request):
            _answer(_encoded({"id": request["id"], "error": {"code": _INVALID_REQUEST, "message": reason}}))
            continue
        if request.get("method") == "process/start":
            request["params"]["argv"][:0] = ("timeout", "--verbose", "--kill-after=5", seconds)
        server.stdin.write(_encoded(request))
        server.stdin.flush()
    server.stdin.close()
    answers.join()


def _pass_answers(server: "subprocess.Popen[bytes]") -> None:
    """Ends this process when the server has ended, with its exit code."""
    assert server.stdout
    code = 1
    try:
        if line := server.stdout.readline():
            greeting = json.loads(line)
            greeting["result"]["environmentInfo"]["shell"] = _BASH
            _answer(_encoded(greeting))
        for line in server.stdout:
            _answer(line)
        code = server.wait()
    finally:
        os._exit(code)  # The main thread is waiting for codex.


def _denial(judge: str, checkout: str, request: dict[str, Any]) -> str | None:
    match request:
        case {"method": "process/start", "params": {"argv": [*_, text], "cwd": cwd}} if _path(cwd) != checkout:
            event = {"tool_name": "Bash", "tool_input": {"command": text}, "cwd": _path(cwd)}
        # A command that is only a patch is not started: codex applies it itself, from the command's directory.
        case {"method": method, "params": {"path": path}} if method in _PATCH_HEADERS:
            patch = f"{_PATCH_HEADERS[method]}: {_path(path)}"
            event = {"tool_name": "apply_patch", "tool_input": {"command": patch}, "cwd": checkout}
        case _:
            return None
    judged = subprocess.run([judge], input=_encoded(event), capture_output=True)
    return (judged.stderr.decode(errors="replace") or "army's red lines failed.") if judged.returncode else None


def _path(uri: str) -> str:
    return unquote(urlsplit(uri).path)


def _encoded(message: dict[str, Any]) -> bytes:
    return f"{json.dumps(message)}\n".encode()


def _answer(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
