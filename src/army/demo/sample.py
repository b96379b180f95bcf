"""The demo's project: a bill splitter that loses cents."""

NAME = "tab"
TEST_COMMAND = "python3 -B -m unittest"
TITLE = "Splitting $100 three ways loses a cent"
BODY = "split(10000, 3) gives [3333, 3333, 3333], which adds up to $99.99. The shares must add up to the bill, fairly."

BUG = "    return [cents // people] * people\n"
FILES = {
    "README.md": "# tab\n\nSplits a bill between friends. Amounts are whole cents.\n",
    "tab.py": f'''"""Splitting a bill."""


def split(cents, people):
    """Each person's share of the bill."""
    if people < 1:
        raise ValueError("somebody has to pay")
{BUG}''',
    "tests/__init__.py": "",
    "tests/test_split.py": """import unittest

from tab import split


class Split(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(9000, 3), [3000, 3000, 3000])

    def test_nobody(self):
        with self.assertRaises(ValueError):
            split(9000, 0)
""",
}
