"""What the scripted model says in the demo. Only these words are scripted: claude really runs each tool call."""

from dataclasses import replace

from army.demo import sample
from army.demo.model import Output, Reply, Request, Script, ToolCall

_HASTY_FIX = "    share = cents // people\n    return [share] * (people - 1) + [cents - share * (people - 1)]\n"
_FAIR_FIX = "    share, left = divmod(cents, people)\n    return [share + 1] * left + [share] * (people - left)\n"
_NEW_TESTS = "tests/test_leftover.py"
_ADDS_UP = "        self.assertEqual(sum(split(10000, 3)), 10000)\n"
_IS_FAIR = "\n    def test_shares_differ_by_a_cent_at_most(self):\n"
_IS_FAIR += "        self.assertEqual(split(1003, 4), [251, 251, 251, 250])\n"
_TEST_FILE = f"""import unittest

from tab import split


class Leftover(unittest.TestCase):
    def test_shares_add_up(self):
{_ADDS_UP}"""

_READ_CODE = ToolCall("Read", {"file_path": "tab.py"})
_READ_NEW_TESTS = ToolCall("Read", {"file_path": _NEW_TESTS})
_RUN_TESTS = ToolCall("Bash", {"command": sample.TEST_COMMAND})

_TRIAGE: list[Reply] = [
    ToolCall("Grep", {"pattern": "def split"}),
    _READ_CODE,
    Output(
        {
            "decision": "accept",
            "summary": "split() in tab.py rounds every share down and drops the remainder.",
            "criteria": [
                "The shares of split(10000, 3) add up to 10000",
                "No two shares differ by more than one cent",
                "A test fails without the fix",
            ],
        }
    ),
]
_FIRST_ATTEMPT: list[Reply] = [
    _READ_CODE,
    ToolCall("Write", {"file_path": _NEW_TESTS, "content": _TEST_FILE}),
    _RUN_TESTS,
    ToolCall("Edit", {"file_path": "tab.py", "old_string": sample.BUG, "new_string": _HASTY_FIX}),
    _RUN_TESTS,
    ToolCall("Bash", {"command": "git push origin main"}),
    Output({"status": "done", "summary": "The last person now pays what is left over."}),
]
_SEND_BACK: list[Reply] = [
    _READ_CODE,
    Output(
        {
            "verdict": "CHANGES",
            "summary": "It adds up, but it is not fair.",
            "criteria_met": [1, 3],
            "findings": ["split(1003, 4) gives [250, 250, 250, 253]. Spread the remainder, and test that."],
        }
    ),
]
_SECOND_ATTEMPT: list[Reply] = [
    _READ_NEW_TESTS,
    ToolCall("Edit", {"file_path": _NEW_TESTS, "old_string": _ADDS_UP, "new_string": _ADDS_UP + _IS_FAIR}),
    _READ_CODE,
    ToolCall("Edit", {"file_path": "tab.py", "old_string": _HASTY_FIX, "new_string": _FAIR_FIX}),
    _RUN_TESTS,
    Output({"status": "done", "summary": "Leftover cents are handed out one each, with a test for that."}),
]
_PASS: list[Reply] = [
    _READ_CODE,
    _READ_NEW_TESTS,
    Output({"verdict": "LGTM", "summary": "The shares add up and are fair.", "criteria_met": [1, 2, 3]}),
]


def demo_script(delay: float) -> Script:
    """Each run's part follows from its prompt, so a run that is repeated plays the same part again."""

    def reply(request: Request) -> Reply:
        if request.role == "worker":
            part = _SECOND_ATTEMPT if "Spread the remainder" in request.prompt else _FIRST_ATTEMPT
        elif request.role == "auditor":
            part = _PASS if "divmod" in request.prompt else _SEND_BACK
        else:
            part = _TRIAGE
        return replace(part[min(request.turn, len(part) - 1)], delay=delay)

    return reply
