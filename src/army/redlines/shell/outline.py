"""Splitting shell text into simple commands and an outline of how they are joined.

tree-sitter-bash gets the structure right but not the words, often without reporting an error: it splits `$a/b$c-d`,
joins a line that starts with `\\rm` to the one before, and loses what follows `<<EOF >file |`. So it is given only
the outline, in which every simple command is the word `c`: `if c ; then c && c ; fi`. A pipe is written as `&&`
too, and noted, since recovering from a syntax error takes the grammar quadratic time in a pipeline's length.
"""

from army.redlines.shell.words import WORD_ENDS, Bare, Word, WordReader

REDIRECTIONS = ("<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">", "&>>", "&>")
OPENERS = ("if", "while", "until", "{")
CLOSERS = ("fi", "done", "esac", "}", ")")
HEADERS = ("for", "select", "case")
PREFIXES = ("!", "time", "coproc")
KEYWORDS = (*OPENERS, *CLOSERS, *HEADERS, *PREFIXES, "then", "elif", "else", "do", "function")
NO_OP: Word = [":"]


class Redirection:
    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor, self.operator, self.target = descriptor, operator, target


class Simple:
    __slots__ = ("arrays", "redirections", "words")

    def __init__(self, *words: Word) -> None:
        self.words = list(words)
        self.redirections: list[Redirection] = []
        self.arrays: list[tuple[str, list[Word]]] = []


class Script:
    def __init__(self) -> None:
        self.outline = bytearray()
        self.commands: dict[int, Simple] = {}  # by where their `c` starts
        self.trailers: dict[int, Simple] = {}  # the redirections of a compound command, by where it ends
        self.pipes: set[int] = set()  # where each `&&` that stands for a pipe starts
        self.last = ""

    def add(self, token: str, command: Simple | None = None) -> None:
        if command:
            self.commands[len(self.outline) + token.rindex("c ")] = command
        self.outline += token.encode() if command else token.encode() + b" "
        self.last = token.strip()

    def end_statement(self) -> None:
        if self.last in ("c", "for c", "while c", *CLOSERS):
            self.add(";")


def bare(word: Word) -> str:
    return word[0] if len(word) == 1 and isinstance(word[0], Bare) else ""


class Reader(WordReader):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self.heredocs: list[Redirection] = []  # whose bodies start after the next newline

    def script(self, *, nested: bool = False, one_line: bool = False) -> Script:
        """Up to the end of the text, of the `$(...)` that it is `nested` in, or of the first line that is complete."""
        script, depth = Script(), self.depth
        opened: list[str] = []
        while character := self._skip_blanks():
            if character == "\n":
                self._newline()
                script.end_statement()
                if one_line and not opened and script.last in (";", "&"):
                    break
            elif script.last in ("case c in", ";;") and not self._at_keyword("esac"):
                self._pattern(script)
            elif character == ")" and nested and "(" not in opened:
                self.at += 1
                break
            elif character in ";|&" and self.peek(2) != "&>":
                self._operator(script)
            elif character == "(" and (sum_ := self.arithmetic()):
                script.add("c ", Simple(NO_OP, [sum_]))
            elif keyword := self.take("(", ")") or self._take_keyword():
                self._keyword(keyword, script, opened)
            else:
                self._command(script)
        self.depth = depth
        return script

    def _skip_blanks(self) -> str:
        while True:
            character = self.text[self.at : self.at + 1]
            if character in (" ", "\t"):
                self.at += 1
            elif character == "#":
                self.until("\n")
            elif character != "\\" or not self.take("\\\n"):
                return character

    def _operator(self, script: Script) -> None:
        operator = self.take(";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|")
        if operator == ";":
            script.end_statement()
        elif operator in ("|", "|&"):
            script.pipes.add(len(script.outline))
            script.add("&&")
        else:
            script.add(";;" if operator[0] == ";" else operator)

    def _at_keyword(self, keyword: str) -> bool:
        ahead = self.peek(len(keyword) + 1)
        return ahead.startswith(keyword) and ahead[len(keyword) :] in WORD_ENDS

    def _take_keyword(self) -> str:
        if not self.text.startswith(KEYWORDS, self.at) or self.peek(6) == "time -":  # with options, a program
            return ""
        return self.take(*filter(self._at_keyword, KEYWORDS))

    def _keyword(self, keyword: str, script: Script, opened: list[str]) -> None:
        if keyword in (*OPENERS, "(", *HEADERS):
            opened.append(keyword)
            self.deeper(1)
        self._skip_blanks()
        if keyword in CLOSERS:
            if opened:
                opened.pop()
                self.deeper(-1)
            script.add(keyword)
            script.trailers[len(script.outline) - 1] = trailer = Simple()
            while self._skip_blanks() and self._redirection(trailer):
                pass
        elif keyword in ("for", "select"):
            self._loop_header(script)
        elif keyword == "case":
            script.add("case c in ", Simple(NO_OP, self.word()))
            self._skip_blanks()
            self.take("in")
        elif keyword == "function":
            script.add("c () ", Simple(self.word()))
            self._empty_parentheses()
        elif keyword not in PREFIXES:
            script.add(keyword)

    def _loop_header(self, script: Script) -> None:
        if sum_ := self.arithmetic():
            script.add("while c ", Simple(NO_OP, [sum_]))
        else:
            header = Simple(self.word())
            self._skip_blanks()
            script.add("for c ", header if self._at_keyword("do") else self._simple(header))
        script.end_statement()

    def _pattern(self, script: Script) -> None:
        self.take("(")
        script.add("c ) ", Simple(NO_OP, self.word(")\n")))
        self.take(")")

    def _empty_parentheses(self) -> bool:
        start = self.at
        if self._skip_blanks() and self.take("(") and self._skip_blanks() and self.take(")"):
            return True
        self.at = start
        return False

    def _command(self, script: Script) -> None:
        command = self._condition() if self.peek(3) in ("[[ ", "[[\n") else self._simple(Simple())
        script.end_statement()
        script.add("c () " if self.peek() == "(" and self._empty_parentheses() else "c ", command)

    def _condition(self) -> Simple:
        """`[[ ... ]]`, inside which `<`, `&&` and parentheses are not shell operators."""
        command = Simple()
        while self._skip_blanks() and not self.take("]]"):
            if not self.take("\n"):
                command.words.append(self.word(" \t\n"))
        return self._simple(command)

    def _simple(self, command: Simple) -> Simple:
        while character := self._skip_blanks():
            if character in "<>&0123456789" and self._redirection(command):
                continue
            if character in "\n;&|()":
                break
            word = self.word()
            if self.peek() == "(" and bare(word).endswith("="):
                command.arrays.append((bare(word)[:-1], self._array()))
            else:
                command.words.append(word)
        return command

    def _array(self) -> list[Word]:
        self.at += 1
        words = []
        while self._skip_blanks() and not self.take(")"):
            if not self.take("\n"):
                words.append(self.word(" \t\n)"))
        return words

    def _redirection(self, command: Simple) -> bool:
        start = self.at
        while self.peek().isdigit():
            self.at += 1
        descriptor = self.text[start : self.at]
        operator = "" if self.peek(2) in ("<(", ">(") else self.take(*REDIRECTIONS)
        if not operator:
            self.at = start
            return False
        self._skip_blanks()
        command.redirections.append(Redirection(descriptor, operator, self.word()))
        if operator in ("<<", "<<-"):
            self.heredocs.append(command.redirections[-1])
        return True

    def _newline(self) -> None:
        self.at += 1
        for heredoc in self.heredocs:
            delimiter = "".join(part for part in heredoc.target if isinstance(part, str))
            body = self._heredoc_body(delimiter, "\t" if heredoc.operator == "<<-" else "")
            heredoc.target = Reader(body, self.depth).quoted() if bare(heredoc.target) else [body]
        self.heredocs = []

    def _heredoc_body(self, delimiter: str, indent: str) -> str:
        lines = []
        while self.peek():
            line = self.until("\n").lstrip(indent)
            if self.depth and line.startswith(delimiter + ")"):  # bash lets `EOF)` close a substitution too
                self.at -= len(line) - len(delimiter)
                break
            self.take("\n")
            if line == delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)
