"""Makes the `dispatch_task` calls given as JSON, each from its own process and all at once. Prints the outcomes."""

import json
import multiprocessing
import sys

from army.core.errors import ArmyError
from army.mcp.tools import TOOLS


def claim(arguments, start, outcomes):
    start.wait()
    try:
        outcomes.put(TOOLS["dispatch_task"].call(arguments)["run_id"])
    except Exception as error:
        outcomes.put(error.code if isinstance(error, ArmyError) else repr(error))


if __name__ == "__main__":
    calls, processes = json.loads(sys.argv[1]), multiprocessing.get_context("fork")
    start, outcomes = processes.Barrier(len(calls)), processes.Queue()
    for arguments in calls:
        processes.Process(target=claim, args=(arguments, start, outcomes)).start()
    print(json.dumps([outcomes.get() for _ in calls]))
