"""The program that an agent's runtime starts in place of bash. It has army run the command, and runs nothing itself.

It is started by its path, under `python -I -S`, so it imports nothing of army's. `shell.py` is the other end.
"""

import json
import os
import socket
import sys


def main(directory: str, *arguments: str) -> int:
    shown, arguments = (arguments[1:2], arguments[2:]) if arguments[:1] == ("--show",) else ((), arguments)
    request = json.dumps({"cwd": os.environ.get("PWD", "/"), "arguments": arguments, "shown": shown})
    os.chdir(directory)  # A socket's path may have only 107 bytes.
    with socket.socket(socket.AF_UNIX) as army:
        army.connect("socket")
        socket.send_fds(army, [b"."], [0, 1, 2])
        army.sendall(f"{request}\n".encode())
        return int(army.recv(16) or 125)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
