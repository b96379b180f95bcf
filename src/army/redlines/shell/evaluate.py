"""Walking a script as a shell would, and noting each command instead of starting it.

Every branch is taken, in order. Each step returns the text it would print, as far as that can be known.
"""

import os

from army.redlines.shell import builtins, grammar
from army.redlines.shell.code import code_of
from army.redlines.shell.command import UNKNOWN, Command, OverLimit, check_depth, locate
from army.redlines.shell.expand import Expander, Scope
from army.redlines.shell.outline import Reader, Script, Simple, bare
from army.redlines.shell.output import Files, Sink, output_of
from army.redlines.shell.words import Bare, Substitution, Word
from army.redlines.shell.wrappers import perhaps_started_by, started_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

COMMAND_COST = 40
"""Work is counted in characters, and starting a command is worth this many."""
DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")


def commands_in(text: str, cwd: str) -> list[Command]:
    # Loops, functions and `x=$x$x` multiply work. Allowing only so much for each character keeps the time linear.
    shell = Shell(budget=4_000_000 + COMMAND_COST * len(text))
    shell.run_text(text, Scope(cwd), "")
    return shell.commands


class Shell:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.depth = 0
        self.commands: list[Command] = []
        self.files = Files(self.spend)
        self.listeners: list[tuple[str, Script]] = []  # each `>(script)` whose file is yet to be written
        self.functions: dict[str, tuple[Node, Script]] = {}

    def spend(self, amount: int) -> None:
        self.budget -= amount
        if self.budget < 0:
            raise OverLimit("the command's loops and variables expand to too much text to judge")

    def run_text(self, text: str, scope: Scope, stdin: str) -> str:
        self.spend(len(text) * 10)
        reader, outputs = Reader(text, self.depth), []
        while reader.peek():  # Line by line, since bash runs what comes before a syntax error.
            outputs.append(self._script(reader.script(one_line=True), scope, stdin))
        return "".join(outputs)

    def _script(self, script: Script, scope: Scope, stdin: str) -> str:
        root = grammar.parse(script.outline)
        if not root.has_error:
            return self._sequence(root.children, script, scope, stdin)
        outputs = [""]  # Another shell may understand it, so each command still counts, and so do pipes.
        for at, simple in sorted((script.trailers | script.commands).items()):
            piped = at - len("&& ") in script.pipes
            outputs.append(self._simple(simple, scope, outputs.pop() if piped else stdin))
        return "".join(outputs)

    def _sequence(self, nodes: "list[Node]", script: Script, scope: Scope, stdin: str) -> str:
        outputs = []
        for at, node in enumerate(nodes, 1):
            if node.is_named:
                in_background = at < len(nodes) and nodes[at].type == "&"
                outputs.append(self._node(node, script, scope.subshell() if in_background else scope, stdin))
        return "".join(outputs)

    def _node(self, node: "Node", script: Script, scope: Scope, stdin: str) -> str:
        match node.type:
            case "command" | "word":
                simple = script.commands.get(node.start_byte)
                return self._simple(simple, scope, stdin) if simple else ""
            case "list":
                return self._list(node, script, scope, stdin)
            case "function_definition":
                name = script.commands[node.start_byte].words
                self.functions[bare(name[0]) if name else ""] = node.children[-1], script
                return ""
            case "do_group" | "elif_clause" | "else_clause" | "case_item":
                return self._sequence(node.children, script, scope, stdin)
        trailer = script.trailers.get(node.end_byte) or Simple()
        redirected = Command([], scope.cwd, stdin)
        sink = self._redirect(trailer, redirected, self._expander(scope, stdin))
        self._note(redirected, scope)
        return self._deliver(self._compound(node, script, scope, redirected.stdin), sink, redirected, scope)

    def _list(self, node: "Node", script: Script, scope: Scope, stdin: str) -> str:
        # `a && b && c` leans left as deep as it is long, so it is unrolled rather than recursed into.
        steps, stages = [], []
        while node.type == "list":
            node, operator, right = node.children
            stages.append(right)
            if operator.start_byte not in script.pipes:
                steps.append((operator.type, stages))
                stages = []
        start, outputs = scope.cwd, []
        for joint, pipeline in reversed([*steps, ("", [*stages, node])]):
            cwd, text = scope.cwd, stdin
            for stage in reversed(pipeline):
                text = self._node(stage, script, scope.subshell() if len(pipeline) > 1 else scope, text)
            outputs.append(text)
            if joint == "||" and cwd != start and os.path.isdir(cwd):  # `cd a || cd b` stays in a
                scope.cwd = cwd
        return "".join(outputs)

    def _compound(self, node: "Node", script: Script, scope: Scope, stdin: str) -> str:
        self.depth += 1
        check_depth(self.depth)
        children, outputs = node.children, []
        if node.type == "for_statement":
            name, *words = script.commands[children[1].start_byte].words
            expander = self._expander(scope, stdin)
            values = [value for word in words[1:] for value in expander.fields(word)] if words else scope.get("@")
            for value in values or [UNKNOWN]:
                scope.variables[bare(name)] = [value]
                outputs.append(self._node(children[-1], script, scope, stdin))
        elif node.type == "while_statement" and self._reads_lines(children[1], script):
            lines = dict.fromkeys(stdin.splitlines() or [UNKNOWN])
            outputs = [self._sequence(children, script, scope, line) for line in lines]
        else:
            outputs = [self._sequence(children, script, scope.subshell() if node.type == "subshell" else scope, stdin)]
        self.depth -= 1
        return "".join(outputs)

    def _reads_lines(self, condition: "Node", script: Script) -> bool:
        simple = script.commands.get(condition.start_byte)
        return simple is not None and "read" in map(bare, simple.words)

    def _expander(self, scope: Scope, stdin: str) -> Expander:
        def substitute(part: Substitution) -> str:
            if part.sign == ">":
                self.listeners.append((self.files.pipe(""), part.script))
                return self.listeners[-1][0]
            output = self._subshell(part.script, scope, stdin)
            return self.files.pipe(output) if part.sign == "<" else output.rstrip("\n")

        return Expander(scope, substitute, self.spend)

    def _subshell(self, script: Script, scope: Scope, stdin: str) -> str:
        self.depth += 1
        check_depth(self.depth)
        output = self._script(script, scope.subshell(), stdin)
        self.depth -= 1
        return output

    def _deliver(self, output: str, sink: Sink, command: Command, scope: Scope) -> str:
        output = self.files.write(sink, output)
        while self.listeners:
            path, script = self.listeners.pop()
            self._subshell(script, scope, self.files.read(command, path))
        return output

    def _simple(self, simple: Simple, scope: Scope, stdin: str) -> str:
        expander = self._expander(scope, stdin)
        words: list[str] = []
        assigned: dict[str, str] = {}
        for word in simple.words:
            if (not words or words[0] in DECLARATIONS) and _is_assignment(word):
                name, _, value = expander.text(word).partition("=")
                if name.endswith("+"):
                    name, value = name[:-1], "".join(scope.get(name[:-1]) or []) + value
                assigned[name] = value
                if expander.scope is scope:  # `a=1 b=$a` sees its own `a`
                    expander.scope = scope.subshell()
                expander.scope.variables[name] = [value]
            else:
                expander.scope = scope
                words += expander.fields(word)
        if not words or words[0] in DECLARATIONS:
            scope.variables.update((name, [value]) for name, value in assigned.items())
        for name, items in simple.arrays:
            earlier = scope.get(name[:-1]) or [] if name.endswith("+") else []
            self.spend(len(earlier))
            scope.variables[name.rstrip("+")] = earlier + [value for item in items for value in expander.fields(item)]
        command = Command(words, scope.cwd, stdin)
        command.env, command.contained = assigned, scope.contained
        sink = self._redirect(simple, command, expander)
        return self._deliver(self._start(command, scope), sink, command, scope)

    def _redirect(self, simple: Simple, command: Command, expander: Expander) -> Sink:
        """Apply the redirections. Returns where the output goes."""
        sink = None
        for redirection in simple.redirections:
            operator, target = redirection.operator, expander.text(redirection.target)
            if operator.startswith("<<"):
                command.stdin = target
            elif operator == "<":
                command.reads.append(target)
                command.stdin = self.files.read(command, target)
            elif not (operator.endswith("&") and (target.isdigit() or target == "-")):
                command.writes.append(target)
                if redirection.descriptor in ("", "1"):
                    sink = locate(command.cwd, target), operator.endswith(">>")
        return sink

    def _note(self, command: Command, scope: Scope) -> None:
        self.spend(COMMAND_COST + len(command.cwd) // 8 + len(command.args) + len(command.stdin) // 8)
        command.contained |= scope.contained
        self.commands.append(command)

    def _start(self, command: Command, scope: Scope) -> str:
        self._note(command, scope)
        check_depth(self.depth)
        if builtins.apply(command, scope):
            return ""
        self.depth += 1
        output = self._run(command, scope)
        self.depth -= 1
        return output

    def _run(self, command: Command, scope: Scope) -> str:
        if function := self.functions.pop(command.program, None):  # taken out while it runs, which ends recursion
            outer, scope.variables["@"] = scope.get("@"), command.args
            self.depth -= 1  # its body counts as the level
            output = self._node(*function, scope, command.stdin)
            self.depth += 1
            scope.variables["@"] = outer or []
            self.functions[command.program] = function
            return output
        if alias := scope.get(f"alias {command.program}"):
            scope = scope.subshell()
            scope.variables.update({f"alias {command.program}": [], "@": command.args})
            return self.run_text(alias[0] + ' "$@"', scope, command.stdin)
        if children := started_by(command):
            # `command cd` moves this shell; `sudo cd` does not.
            shared = command.name in ("command", "builtin", "time")
            return "".join(self._start(child, scope if shared else scope.subshell()) for child in children)
        if code := code_of(command, self.files):
            return self._code(command, scope, *code)
        if child := perhaps_started_by(command):
            self._start(child, scope.subshell())
        command.inputs = self.files.named_by(command)
        return output_of(command, self.files)

    def _code(self, command: Command, scope: Scope, language: str, text: str, args: list[str]) -> str:
        stdin = "" if text == command.stdin else command.stdin
        if language == "here":
            return self.run_text(text, scope, stdin)
        scope = Scope(command.cwd, scope)
        scope.contained = command.contained
        scope.variables.update({name: [value] for name, value in command.env.items()})
        scope.variables.update({"0": args[:1], "@": args[1:]})
        if language == "sh":
            return self.run_text(text, scope, stdin)

        from army.redlines.shell.inline_code import commands_of_script

        self.spend(len(text) * 10)
        children, output = commands_of_script(command, language, text, args[1:])
        for child in children:
            self._start(child, scope)
        return output


def _is_assignment(word: Word) -> bool:
    if not word or not isinstance(word[0], Bare):
        return False
    name, equals, _ = word[0].partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()
