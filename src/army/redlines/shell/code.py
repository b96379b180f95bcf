"""Which text a shell or an interpreter would run as code."""

from army.redlines.shell.command import FETCHED, UNKNOWN, Command, Options
from army.redlines.shell.output import Files

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "pwsh")
# For each: its language, the options that carry code, and the others that take a value.
INTERPRETERS = {
    **dict.fromkeys(("python", "pypy", "ipython"), ("python", "-c", "-m -W -X")),
    **dict.fromkeys(
        ("node", "nodejs", "bun", "deno", "tsx", "ts-node"), ("js", "-e --eval -p --print", "-r --require")
    ),
    "ruby": ("ruby", "-e", "-r -I"),
    "perl": ("perl", "-e -E", "-I -M"),
    "php": ("php", "-r", "-d"),
    **dict.fromkeys(("lua", "luajit", "Rscript", "julia"), ("other", "-e", "")),
}
SUFFIXES = {"sh": "sh", "bash": "sh", "py": "python", "js": "js", "rb": "ruby", "pl": "perl"}


def code_of(command: Command, files: Files) -> tuple[str, str, list[str]] | None:
    """The language, the code and its arguments from `$0` on. The language `here` is the running shell's own."""
    name, args = command.name, command.args
    if args in (["--version"], ["-V"], ["--help"]):
        return None
    if name == "eval":
        return "here", " ".join(args), []
    if name == "trap":
        return "sh", "".join(Options(args).operands[:1]), []
    if command.program in ("source", ".") and args:
        return "here", files.read(command, args[0]), []
    if name in SHELLS:
        options = Options([arg.replace("+", "-", arg[:1] == "+") for arg in args], "-o -O --rcfile", leading=True)
        operands = args[len(args) - len(options.operands) :]
        if options.has("-n"):
            return None
        if options.has("-c"):
            return "sh", "".join(operands[:1]), operands[1:]
        operands = ["-", *operands] if options.has("-s") or not operands else operands
        return "sh", files.read(command, operands[0]), [UNKNOWN, *operands[1:]]
    if name in ("awk", "gawk", "mawk"):
        return next((("awk", arg, []) for arg in args if "system(" in arg), None)
    if interpreter := INTERPRETERS.get(name.rstrip("0123456789.")):
        return _interpreted(command, files, *interpreter)
    if "/" in command.program and (text := files.read(command, command.program)) != UNKNOWN:
        language = SUFFIXES.get(name.rpartition(".")[2])
        if text.startswith("#!"):
            language = "python" if "python" in text.partition("\n")[0] else language or "sh"
        if language or text != FETCHED:  # a download with no suffix may well be a binary
            return language or "sh", text, [UNKNOWN, *args]
    return None


def _interpreted(
    command: Command, files: Files, language: str, inline: str, valued: str
) -> tuple[str, str, list[str]] | None:
    args = command.args
    if command.name in ("deno", "bun") and args[:1] in (["run"], ["eval"]):
        args = ["-e"] * (args[0] == "eval") + args[1:]
    options = Options(args, f"{inline} {valued}", leading=True)
    if options.values(inline):
        return language, "\n".join(options.values(inline)), ["-c", *options.operands]
    if language == "python" and options.has("-m"):
        return None
    operands = options.operands or ["-"]
    return language, FETCHED if "://" in operands[0] else files.read(command, operands[0]), operands
