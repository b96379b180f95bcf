"""Reading one shell word into its parts: text, variables and substitutions."""

from abc import ABC, abstractmethod

from army.redlines.shell.command import UNKNOWN, check_depth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from army.redlines.shell.outline import Script

WORD_ENDS = " \t\n;&|<>()"
NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
OPERATORS = (":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
LONGEST_ARITHMETIC = 1000


class Bare(str):
    """Unquoted text, where `~`, braces and keywords mean something. Quoted text is a plain `str`."""


class Variable:
    """`$name` or `${name[index] operator operand}`. One without a name has no value that can be worked out."""

    def __init__(self, name: str, quoted: bool, operator: str = "", operand: "Word | None" = None) -> None:
        self.name, self.quoted, self.operator, self.operand = name, quoted, operator, operand or []
        self.index = "0"


class Substitution:
    """`$(script)`, `<(script)` or `>(script)`, by its sign."""

    def __init__(self, script: "Script", quoted: bool, sign: str = "$") -> None:
        self.script, self.quoted, self.sign = script, quoted, sign


Word = list[str | Variable | Substitution]


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""
    pieces, at = [], 0
    while (slash := text.find("\\", at)) >= 0:
        pieces.append(text[at:slash])
        letter, at = text[slash + 1 : slash + 2], slash + 2
        start, base, most = (at, 16, {"x": 2, "u": 4}[letter]) if letter in ("x", "u") else (at - 1, 8, 3)
        digits = text[start : start + most]
        digits = digits[: len(digits) - len(digits.lower().lstrip("0123456789abcdef"[:base]))]
        if digits:
            pieces.append(_character(int(digits, base)))
            at = start + len(digits)
        else:
            pieces.append(ESCAPES.get(letter, letter if letter in "\\'\"" else "\\" + letter))
    return "".join(pieces) + text[at:]


def _character(code: int) -> str:
    # NUL only ever separates names, as a newline does. Surrogates and our own marks cannot be in a path.
    return "\n" if code == 0 else "\ufffd" if 0xD800 <= code <= 0xDFFF or chr(code) == UNKNOWN else chr(code)


class WordReader(ABC):
    def __init__(self, text: str, depth: int) -> None:
        check_depth(depth)
        self.text, self.at, self.depth = text, 0, depth

    @abstractmethod
    def script(self, *, nested: bool = False) -> "Script": ...

    def peek(self, count: int = 1) -> str:
        return self.text[self.at : self.at + count]

    def take(self, *choices: str) -> str:
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return choice
        return ""

    def until(self, stops: str) -> str:
        text, start, at, end = self.text, self.at, self.at, len(self.text)
        while at < end and text[at] not in stops:
            at += 1
        self.at = at
        return text[start:at]

    def deeper(self, levels: int) -> None:
        self.depth += levels
        check_depth(self.depth)

    def word(self, ends: str = WORD_ENDS) -> Word:
        parts: Word = []
        stops = ends + "\\'\"$`"
        while True:
            if plain := self.until(stops):
                parts.append(Bare(plain))
            character = self.peek()
            if character in ("<", ">") and self.take("<(", ">("):
                parts.append(Substitution(self._nested_script(), True, character))
            elif character == "(" and plain[-1:] in ("!", "@", "*", "+", "?"):  # an extended glob
                parts.append(self.until(")\n") + self.take(")"))
            elif not character or character in ends:
                return parts
            else:
                self.at += 1
                parts += self._after(character)

    def _after(self, character: str) -> Word:
        if character == "\\":
            escaped = self.take(self.peek())
            return [] if escaped == "\n" else [escaped]
        if character == "'":
            text = self.until("'")
            self.take("'")
            return [text]
        if character == '"' or (character == "$" and self.take('"')):
            return self.quoted('"') or [""]
        if character == "$" and self.take("'"):
            return [unescape(self._escaped_until("'"))]
        return [self._dollar(False) if character == "$" else self._backticks(False)]

    def quoted(self, closer: str = "") -> Word:
        """The inside of double quotes or, without a closer, of a here-document."""
        parts: Word = []
        while True:
            if plain := self.until(closer + "\\$`"):
                parts.append(plain)
            character = self.take(self.peek())
            if character in ("", closer):
                return parts
            if character != "\\":
                parts.append(self._dollar(True) if character == "$" else self._backticks(True))
            elif not self.take("\n"):
                parts.append(self.take("$", "`", "\\", closer) or "\\")

    def arithmetic(self) -> Variable | None:
        """`((...))`, if that stands here rather than two subshells."""
        if self.peek(2) != "((":
            return None
        opened = 0
        for length, character in enumerate(self.peek(LONGEST_ARITHMETIC)[1:], 2):
            opened += (character == "(") - (character == ")")
            check_depth(opened + 1)
            if not opened:
                if self.peek(length + 1)[length:] != ")":
                    return None
                inside = self.take(self.peek(length + 1))[2:-2]
                return Variable("", True, operand=type(self)(inside, self.depth + 1).quoted())
        return None

    def _dollar(self, quoted: bool) -> str | Variable | Substitution:
        if sum_ := self.arithmetic():
            return sum_
        if self.take("("):
            return Substitution(self._nested_script(), quoted)
        if self.take("{"):
            return self._braced_variable(quoted)
        name = self.take(*"0123456789@*#?$!-") or self._name()
        return Variable(name, quoted) if name else "$"

    def _name(self) -> str:
        start = self.at
        while self.peek() in NAME_CHARACTERS:
            self.at += 1
        return self.text[start : self.at]

    def _braced_variable(self, quoted: bool) -> Variable:
        self.deeper(1)
        variable = Variable(self._name() or self.take("@", "*"), quoted)
        if index := self.take("[@]", "[*]", *(f"[{digit}]" for digit in range(10))):
            variable.index = index[1]
        variable.operator = self.take(*OPERATORS)
        variable.operand = self.word("}")
        if variable.operand and not variable.operator:
            variable.name = ""
        self.take("}")
        self.deeper(-1)
        return variable

    def _nested_script(self) -> "Script":
        self.deeper(1)
        script = self.script(nested=True)
        self.deeper(-1)
        return script

    def _backticks(self, quoted: bool) -> Substitution:
        pieces = self._escaped_until("`").split("\\\\")
        text = "\\".join(piece.replace("\\`", "`").replace("\\$", "$") for piece in pieces)
        return Substitution(type(self)(text, self.depth + 1).script(), quoted)

    def _escaped_until(self, closer: str) -> str:
        start = self.at
        self.until(closer + "\\")
        while self.take("\\"):
            self.take(self.peek())
            self.until(closer + "\\")
        text = self.text[start : self.at]
        self.take(closer)
        return text
