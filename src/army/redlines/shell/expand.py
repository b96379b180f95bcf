"""From the parts of a word to the arguments a program receives. Globs are left for whoever opens the files."""

import os

from army.redlines.shell.command import UNKNOWN
from army.redlines.shell.words import Bare, Substitution, Variable, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MOST_ALTERNATIVES = 256
LONGEST_PATTERN = 300
PART_COST = 10
USUAL = {"TMPDIR": ["/tmp"], "IFS": [" "], "SHELL": ["/bin/sh"], "BASH": ["/bin/bash"]}


class Scope:
    """One shell's folder and variables. A subshell sees its parent's and changes only its own."""

    def __init__(self, cwd: str, parent: "Scope | None" = None) -> None:
        self.cwd, self.parent = cwd, parent
        self.contained: bool = parent.contained if parent else False
        self.variables: dict[str, list[str]] = {}  # every one an array; "@" holds the arguments
        self.pushed: list[str] = []

    def subshell(self) -> "Scope":
        return Scope(self.cwd, self)

    def get(self, name: str) -> list[str] | None:
        """None if neither the command nor the environment sets it."""
        if name == "PWD":
            return [self.cwd]
        if name.isdecimal() and name != "0":
            return (self.get("@") or [])[int(name[:9]) - 1 :][:1] or None
        scope: Scope | None = self
        while scope:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        if name not in os.environ:
            return USUAL.get(name)
        # Only paths are taken from the environment, so that no denial can quote a credential.
        return [os.environ[name] if os.environ[name].startswith("/") or name == "USER" else UNKNOWN]


class Expander:
    def __init__(
        self, scope: Scope, substitute: "Callable[[Substitution], str]", spend: "Callable[[int], None]"
    ) -> None:
        self.scope, self.substitute, self.spend = scope, substitute, spend

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        if len(word) == 1 and isinstance(word[0], str) and "{" not in word[0] and "~" not in word[0]:
            self.spend(len(word[0]))
            return [word[0]]
        fields: list[str] = []
        for variant in _alternatives(self._tilde(word)):
            fields += self._split(variant)
        return fields

    def text(self, word: Word) -> str:
        """A word that is never split: an assigned value, a redirection's target or a here-document."""
        return "".join(" ".join(self._values(part)) for part in self._tilde(word))

    def _split(self, word: Word) -> list[str]:
        fields: list[list[str]] = [[]]
        for at, part in enumerate(word):
            values = self._values(part)
            if self._unset_folder(part, word[at + 1 : at + 4]):
                continue
            if not isinstance(part, str) and not part.quoted:
                values = " ".join(values).replace("\n", " ").replace("\t", " ").split(" ")
                pieces = [[value] if value else [] for value in values]
            else:
                pieces = [[value] for value in values] or [[]]
            fields[-1] += pieces[0]
            fields += pieces[1:]
        return ["".join(field) for field in fields if field]

    def _unset_folder(self, part: str | Variable | Substitution, rest: Word) -> bool:
        """Another tool may have set a variable, so it counts as unknown. But `$TYPO/*` is too dear to hope so."""
        if not isinstance(part, Variable) or part.operator or not part.name.isidentifier():
            return False
        after = "".join(later if isinstance(later, str) else UNKNOWN for later in rest)
        return after == "/*" and self.scope.get(part.name) is None

    def _tilde(self, word: Word) -> Word:
        if not word or not isinstance(word[0], Bare):
            return word
        name, equals, value = word[0].partition("=")
        before, path = (name + equals, value) if equals and name.isidentifier() else ("", word[0])
        if not path.startswith("~"):
            return word
        user, slash, rest = path.partition("/")
        variable = {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(user)
        folder = Variable(variable, True) if variable else os.path.expanduser(user)
        return [before, folder, Bare(slash + rest), *word[1:]]

    def _values(self, part: str | Variable | Substitution) -> list[str]:
        if isinstance(part, str):
            values = [part]
        else:
            values = self._variable(part) if isinstance(part, Variable) else [self.substitute(part)]
        self.spend(sum(map(len, values)) + PART_COST * len(values))
        return values

    def _variable(self, variable: Variable) -> list[str]:
        name, operator, operand = variable.name.replace("*", "@"), variable.operator, self.text(variable.operand)
        values = self.scope.get(name) if name else [UNKNOWN]
        if values and name != "@" and variable.index.isdecimal():
            values = values[int(variable.index) :][:1]
        if operator in ("-", ":-", "=", ":=") and not any(values or []):
            if "=" in operator:
                self.scope.variables[name] = [operand]
            return [operand]
        if operator in ("+", ":+"):
            return [operand if any(values or []) else ""]
        if values is None:
            return [UNKNOWN]
        return [_edited(value, operator, operand) for value in values] if operator[:1] in ("#", "%", "/") else values


def _edited(value: str, operator: str, operand: str) -> str:
    """`${value#prefix}`, `${value%suffix}` and `${value/old/new}`."""
    from fnmatch import fnmatchcase

    if len(value) + len(operand) > LONGEST_PATTERN or "*" in value:  # a glob here stands for files not yet listed
        return UNKNOWN
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        return value.replace(old, new, -1 if operator == "//" else 1) if old else value
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, operand):
            return kept
    return value


def _alternatives(word: Word) -> list[Word]:
    """Brace expansion. A range such as `{1..9}` stays as it is: no rule turns on a number."""
    if not any(isinstance(part, Bare) and "{" in part for part in word):
        return [word]
    pieces: Word = []
    for part in word:
        if isinstance(part, Bare):
            marked = part.replace("{", "\0{\0").replace(",", "\0,\0").replace("}", "\0}\0")
            pieces += map(Bare, filter(None, marked.split("\0")))
        else:
            pieces.append(part)
    done: list[Word] = []
    waiting = [pieces]
    while waiting and len(done) + len(waiting) < MOST_ALTERNATIVES and len(pieces) < MOST_ALTERNATIVES * 4:
        pieces = waiting.pop()
        if cuts := _first_group(pieces):
            choices = [pieces[start + 1 : end] for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
            waiting += [pieces[: cuts[0]] + choice + pieces[cuts[-1] + 1 :] for choice in reversed(choices)]
        else:
            done.append(pieces)
    return done + waiting


def _first_group(pieces: Word) -> list[int]:
    """Where the braces and commas of the first complete `{a,b}` are."""
    groups: list[list[int]] = []
    for at, piece in enumerate(pieces):
        if not isinstance(piece, Bare):
            continue
        if piece == "{":
            groups.append([at])
        elif groups and piece == ",":
            groups[-1].append(at)
        elif groups and piece == "}" and len(cuts := groups.pop()) > 1:
            return [*cuts, at]
    return []
