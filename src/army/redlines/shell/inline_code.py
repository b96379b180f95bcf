"""Inline Python, JavaScript, Ruby, Perl and PHP, as the shell commands that would have the same effect.

These languages spell calls, strings and lists nearly alike, so one loose reader serves them all. It follows
literals, plain variables and joined paths into well-known calls. Whatever else it meets is unknown.
"""

import os
import re

from army.redlines.shell.command import FETCHED, UNKNOWN, Command, check_depth, locate, names
from army.redlines.shell.words import unescape

Value = str | list[str]

_STRING = r"""(?:[rRbBfFuU]{0,2})(?:%s"(?:[^"\\%s]|\\.)*+"?|'(?:[^'\\%s]|\\.)*+'?)"""
_TRIPLE = r"""\"{3}(?:[^"\\]|\\.|"(?!""))*+(?:"{3})?|'{3}(?:[^'\\]|\\.|'(?!''))*+(?:'{3})?|"""
_BACKTICKS = r"`(?:[^`\\]|\\.)*+`?|"
_PATTERN = r"\bs/(?:[^/\\]|\\.)*+/?(?:[^/\\]|\\.)*+/?|"
"""Perl's `s/old/new/`, whose quotes and backticks are text."""
_REST = r"|[$\w]+|::|[=!<>]=|=>|\n|\S"
TOKENS = {
    "python": r"#[^\n]*|" + _STRING % (_TRIPLE, r"\n", r"\n") + _REST,
    "js": r"//[^\n]*|/\*.*?(?:\*/|\Z)|" + _STRING % (_BACKTICKS, r"\n", r"\n") + _REST,
    "perl": r"#[^\n]*|" + _PATTERN + _STRING % (_BACKTICKS, "", "") + _REST,
    "other": r"#[^\n]*|" + _STRING % (_BACKTICKS, "", "") + _REST,
}
CLOSERS = {"(": ")", "[": "]", "{": "}"}


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: meaning for group, meaning in table.items() for name in group.split()}


# Names are compared without JavaScript's `Sync`.
ON_FILES = _by_name(
    {
        "read_text read_bytes readFile createReadStream file_get_contents readlines File.read IO.read": "cat",
        "dotenv_values Bun.file": "cat",
        "write_text write_bytes writeFile appendFile createWriteStream file_put_contents File.write touch": "tee",
        "chmod os.truncate": "tee",
        "unlink os.remove File.delete FileUtils.rm rm_f": "rm",
        "rmtree rm_rf rm_r remove_tree remove_dir": "rm -r",
        "shutil.copy copy2 copyfile copyFile FileUtils.cp": "cp",
        "copytree cp_r": "cp -r",
        "symlink": "ln -s",
        "rename os.replace shutil.move FileUtils.mv": "mv",
    }
)
STARTS = names("system popen Popen check_call check_output getoutput getstatusoutput shell_exec execv execvp")
STARTS_IF_IMPORTED = ("run", "call", "exec", "execFile", "spawn")
FETCHES = ("urlopen", "fetch", "b64decode", "decodebytes", "fromhex", "unhexlify", "atob", "base64_decode", "decode64")
SAME_VALUE = ("str", "Path", "PosixPath", "abspath", "realpath", "normpath", "absolute", "decode", "toString", "strip")


def commands_of_script(parent: Command, language: str, text: str, args: list[str]) -> tuple[list[Command], str]:
    """Those commands, and what the script may print."""
    reader = _Reader(parent, language, text, args)
    reader.items("", 0)
    return reader.commands, FETCHED if reader.fetches else UNKNOWN


class _Reader:
    def __init__(self, parent: Command, language: str, text: str, args: list[str]) -> None:
        self.parent, self.language, self.cwd = parent, language, parent.cwd
        tokens = re.findall(TOKENS.get(language, TOKENS["other"]), text, re.DOTALL)
        comments = ("//", "/*") if language == "js" else "#"
        self.tokens = [token for token in reversed(tokens) if not token.startswith(comments)]
        self.starts_programs = language not in ("python", "js") or "subprocess" in text or "child_process" in text
        self.variables: dict[str, Value] = {"sys.argv": ["-c", *args], "process.argv": ["node", *args]}
        self.fetches = FETCHED in parent.stdin
        self.variables["sys.stdin"] = FETCHED if self.fetches else UNKNOWN
        self.made: set[str] = set()
        self.commands = [parent.start([FETCHED])] if text.lstrip().startswith(FETCHED) else []

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self, *choices: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in choices else ""

    def items(self, closer: str, depth: int) -> tuple[list[Value], dict[str, Value]]:
        """The expressions up to a closing bracket: those without a name, and those with one."""
        check_depth(depth)
        plain: list[Value] = []
        named: dict[str, Value] = {}
        # Any closer ends the group: a bracket inside a regular expression must not deepen everything after it.
        while self.tokens and not (closer and self.take(*CLOSERS.values())):
            if self.take(",", "\n", ";"):
                continue
            if len(self.tokens) > 2 and (self.tokens[-2] == "=" or (self.tokens[-2] == ":" and closer == "}")):
                name, sign = self.tokens.pop(), self.tokens.pop()
                (self.variables if sign == "=" and closer != ")" else named)[name] = self.expression(depth)
            elif self.take("as") and self.tokens:
                self.variables[self.tokens.pop()] = plain[-1] if plain else UNKNOWN
            elif self.language == "python" and self.take("for", "def", "lambda"):  # its names now mean something else
                while self.tokens and self.peek() not in ("in", ":"):
                    self.variables.pop(self.tokens.pop(), None)
            else:
                plain.append(self.expression(depth))
        return plain, named

    def expression(self, depth: int) -> Value:
        value = self.operand(depth)
        while operator := self.take("+", "/", "%"):
            right = self.operand(depth)
            if isinstance(value, list):
                value = (value + (right if isinstance(right, list) else [UNKNOWN]))[:1000]
            elif operator == "%":
                value = value.replace("%s", _text(right), 1)[:10_000]
            else:
                value = (value + _text(right) if operator == "+" else os.path.join(value, _text(right)))[:10_000]
        return UNKNOWN if self.peek() in ("if", "?") else value

    def operand(self, depth: int) -> Value:
        if depth and self.peek() in CLOSERS.values():
            return UNKNOWN
        name, value = self._atom(depth)
        receiver: Value = UNKNOWN
        while True:
            if self.take(".", "::"):
                receiver, name = value, f"{name.rpartition('.')[2]}.{self._member()}"
                value = self._attribute(name, receiver)
            elif self.take("("):
                value = self._call(name, receiver, *self.items(")", depth + 1))
                name, receiver = "", UNKNOWN
            elif self.take("["):
                value, name = self._index(name, value, self.items("]", depth + 1)[0]), ""
            elif name and self.language in ("perl", "ruby") and self.peek()[:1] in ("'", '"'):  # no parentheses
                args = [self._atom(depth)[1]]
                while self.take(",") and self.peek()[:1] in ("'", '"'):
                    args.append(self._atom(depth)[1])
                return self._call(name, receiver, args, {})
            else:
                if name == "eval" and self.fetches:  # handed on uncalled, as in `fetch(url).then(eval)`
                    self._emit([FETCHED])
                return value

    def _atom(self, depth: int) -> tuple[str, Value]:
        token = self.tokens.pop() if self.tokens else ""
        if token in CLOSERS:
            plain, named = self.items(CLOSERS[token], depth + 1)
            if token == "{":
                return "", [f"{name}={_text(value)}" for name, value in named.items()]
            return "", plain[0] if token == "(" and len(plain) == 1 else [_text(value) for value in plain]
        prefix, quote, body = re.fullmatch(r"(\w*)('{3}|\"{3}|['\"`]|)(.*)", token, re.DOTALL).groups()  # type: ignore[union-attr]
        if not quote:
            return token, self.variables.get(token, token if token.isdigit() or token == "true" else UNKNOWN)
        text = body.removesuffix(quote) if "r" in prefix.lower() else unescape(body.removesuffix(quote))
        if "f" in prefix.lower() or quote == "`":
            text = re.sub(r"\$?\{([^{}]*)\}", lambda slot: _text(self.variables.get(slot[1], UNKNOWN))[:1000], text)
        if quote == "`" and self.language != "js":
            self._emit(["sh", "-c", text])
        return "", text

    def _member(self) -> str:
        return self.tokens.pop() if self.peek().isidentifier() else ""

    def _attribute(self, name: str, receiver: Value) -> Value:
        if name in ("env.HOME", "Dir.home"):
            return os.path.expanduser("~")
        if name.endswith(".parent") and UNKNOWN not in _text(receiver):
            return _text(receiver) + "/.."
        return self.variables.get(name, FETCHED if receiver == FETCHED else UNKNOWN)

    def _index(self, name: str, value: Value, keys: list[Value]) -> Value:
        if keys == ["HOME"] and name.lower().endswith(("environ", "env")):
            return os.path.expanduser("~")
        key = _text(keys[0]) if len(keys) == 1 else ""
        return value[int(key)] if isinstance(value, list) and key in map(str, range(len(value))) else UNKNOWN

    def _call(self, dotted: str, receiver: Value, args: list[Value], named: dict[str, Value]) -> Value:
        dotted = dotted.removesuffix("Sync")
        name = dotted.rpartition(".")[2]
        args = args or [named[key] for key in ("args", "path", "file") if key in named]
        # `Path(p).unlink()` and `os.unlink(p)` come to the same.
        texts = [_text(value) for value in ([receiver] if receiver != UNKNOWN else []) + args] or [UNKNOWN]
        settings = [word for value in args[1:] if isinstance(value, list) for word in value]
        if name in ("exec", "eval", "Function") and texts[0].startswith(FETCHED):
            self._emit([FETCHED])
        elif dotted in ("exec", "eval") and self.language == "python":
            self._emit(["python", "-c", texts[0]])
        elif args and (name in STARTS or (name in STARTS_IF_IMPORTED and self.starts_programs)):
            folder = next((word[4:] for word in settings if word.startswith("cwd=")), _text(named.get("cwd", ".")))
            self._start(args[name.startswith("execv") :], folder)
        elif name == "open" or (name == "require" and texts[0].endswith(".json")):
            self._open(texts, _text(named.get("mode", "")))
        elif name in ("rm", "rmdir") and self.language == "js":
            self._emit(["rm", "-r" if "recursive=true" in settings else "-f", "--", texts[0]])
        elif program := ON_FILES.get(dotted) or ON_FILES.get(name):
            count = 2 if program[:2] in ("cp", "mv", "ln") else 1
            if len(texts) >= count:  # else it is some other `rename`
                self._emit([*program.split(), "--", *texts[:count]])
        elif name == "chdir":
            self.cwd = locate(self.cwd, texts[0])[:10_000]
        elif name == "join" and receiver == " " and args and isinstance(args[0], list):
            return " ".join(args[0])[:10_000]
        result = self._result(dotted, name, texts)
        self.fetches |= result == FETCHED
        return result

    def _result(self, dotted: str, name: str, texts: list[str]) -> Value:
        if name in FETCHES or dotted in ("requests.get", "httpx.get") or texts[0] == FETCHED:
            return FETCHED
        if dotted == "Buffer.from" and texts[-1] in ("base64", "hex"):
            return FETCHED
        if name in ("home", "homedir") or (name in ("getenv", "get") and texts[0] == "HOME"):
            return os.path.expanduser("~")
        if name in ("expanduser", "expand_path"):
            return os.path.expanduser(texts[0])
        if name in ("mkdtemp", "TemporaryDirectory"):
            return "/tmp/tmp.XXXXXXXXXX"
        if name in ("getcwd", "cwd"):
            return self.cwd
        if name == "format" and len(texts) == 2:
            return texts[0].replace("{}", texts[1], 1)[:10_000]
        if name == "split" and len(texts) == 1:
            return texts[0].split()
        if name in ("joinpath", "resolve") or dotted in ("path.join", "File.join", ".join") or name in SAME_VALUE:
            return os.path.join(*texts[: 1 if name in ("decode", "strip") else None])[:10_000]
        return UNKNOWN

    def _start(self, args: list[Value], folder: str) -> None:
        first, second = [*args, ""][:2]
        if isinstance(first, list):
            self._emit(first, folder)
        elif " " not in first and isinstance(second, list):  # spawn("git", ["push"])
            self._emit([first, *second], folder)
        elif " " not in first and second:  # system("git", "push")
            self._emit([_text(value) for value in args], folder)
        else:
            self._emit(["sh", "-c", first], folder)

    def _open(self, texts: list[str], mode: str) -> None:
        if self.language == "perl":  # open(HANDLE, ">", path) or open(HANDLE, ">path")
            mode, path = ("w" if ">" in "".join(texts) else ""), texts[-1].lstrip("<>+ ")
        else:
            mode, path = mode or "".join(texts[1:2]), texts[0]
        self._emit(["tee" if set(mode) & set("wax+") else "cat", "--", path])

    def _emit(self, words: list[str], folder: str = ".") -> None:
        if words[:1] in (["tee"], ["cat"]) and locate(self.cwd, words[-1]).startswith(UNKNOWN):
            if words[0] == "tee":  # a test writes `tmp_path / ".env"`, and reads it back
                self.made.add(os.path.basename(words[-1]))
            if os.path.basename(words[-1]) in self.made:
                return
        child = self.parent.start(words, locate(self.cwd, folder))
        child.stdin = UNKNOWN
        self.commands.append(child)


def _text(value: Value) -> str:
    return value if isinstance(value, str) else UNKNOWN
