"""A shell script as the calls that it makes, and what its exit code says about each."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from couldfail.core.readings import Found
from couldfail.syntax.launchers import program_of, unwrapped

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_DEPTH = 40
STATUS = "\0"
"""Stands for the exit code in `Call.status_line`."""

_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_SELDOM_FAIL = frozenset({"cd", "pushd", "popd", "export", "source", ".", "echo", "printf", "set", "true", "sleep", ""})
_FLATTENED = frozenset({"list", "pipeline", "redirected_statement"})
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}
_WORDS = frozenset({"word", "string", "raw_string", "concatenation", "number", "ansi_c_string", "command_name"})
_WORDS |= {"simple_expansion", "expansion", "command_substitution", "process_substitution"}
_PLAIN = re.compile(r"[\w./@:,+%-]+( [\w./@:,+%=-]+)*")


class Call(Struct):
    words: tuple[str, ...]
    """Unquoted, without launchers. Expansions stay as they were typed."""
    folder: str = ""
    """Where `cd` has led, from the script's own folder."""
    launchers: tuple[str, ...] = ()
    """The words that stood before `words`."""
    stdin: str = ""
    """A here-document or here-string."""
    input_file: str = ""
    output_file: str = ""
    appends: bool = False
    fed_by: "Call | None" = None
    filters: tuple[tuple[str, ...], ...] = ()
    """The programs that its output is piped through."""
    captured: bool = False
    background: bool = False
    proven: bool = True
    """The script can exit 0 only if this call did."""
    blamed: bool = True
    """If the script fails, it was this call."""
    conditional: bool = False
    """It stands in a loop or a condition."""
    overrules: str = ""
    """`||`, `|` or `;`, where that puts its exit code in the place of an earlier call's failure."""
    on_success: str = ""
    on_failure: str = ""
    """What the script echoes only when this call succeeds, and only when it fails."""
    status_line: str = ""
    """What the script echoes next, with this call's exit code in it."""

    @property
    def program(self) -> str:
        return program_of(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def typed(self) -> tuple[str, ...]:
        return self.launchers + self.words

    @property
    def always_passes(self) -> bool:
        return self.program in ("true", ":", "echo", "printf") or self.words == ("exit", "0")

    @property
    def echoed(self) -> str:
        """What it prints, if that is only what it was told to."""
        if self.program in ("echo", "printf"):
            words = self.words[2:] if self.words[1:2] in (("-e",), ("-n",)) else self.words[1:]
            return " ".join(words).replace("\\n", "\n")
        return self.stdin if self.program == "cat" else ""


_Unit: TypeAlias = list[Call]
_Pipeline: TypeAlias = list[_Unit]


def calls_in(script: str) -> list[Call]:
    """In the order of the text. What is quoted, commented out or only defined as a function is no call."""
    return _Parser().script(script)


def always_passes(script: str) -> bool:
    calls = [call for call in calls_in(script) if not call.captured]
    return bool(calls) and all(call.always_passes for call in calls)


def lone_command(script: str) -> list[str] | None:
    """The words of a script that is one command and nothing else, with the variables that it is given."""
    if _PLAIN.fullmatch(script):
        return script.split()
    nodes = [node for node in _top_level(script) if node.kind() != "comment"]
    if [node.kind() for node in nodes] != ["command"] or nodes[0].find(kind="command_substitution"):
        return None
    parts = nodes[0].children()
    return None if any(part.kind().endswith("_redirect") for part in parts) else list(map(_unquoted, parts))


def _top_level(script: str) -> list["SgNode"]:
    from couldfail.syntax.bounded import root_of

    # Like one that nests too deeply, a script past the limits shows nothing, and so backs no claim.
    root = root_of(script, "bash")
    return root.value.children() if isinstance(root, Found) else []


class _Parser:
    def __init__(self) -> None:
        self._pipefail = self._errexit = False
        self._folder = ""
        self._depth = 0

    def script(self, text: str) -> list[Call]:
        return self._call(text.split()) if _PLAIN.fullmatch(text) else self._sequence(_top_level(text))

    def _sequence(self, nodes: Iterable["SgNode"]) -> list[Call]:
        """The grammar nests `a && b | c` otherwise than the shell does, so its lists are flattened and grouped anew."""
        if self._depth > MAX_DEPTH:
            return []
        self._depth += 1
        statements: list[_Statement] = []
        operator = ""
        for node in nodes:
            if node.kind() == "&" and statements:
                statements[-1].background = True
            elif node.is_named() and node.kind() != "comment":
                statements.append(self._statement(node, operator))
                operator = ";"
            elif node.kind() in ("then", ")"):
                operator = ""
        self._depth -= 1
        for position, statement in enumerate(statements):
            statement.settle(statements[position + 1 : position + 2])
        return [call for statement in statements for call in statement.calls()]

    def _statement(self, root: "SgNode", operator: str) -> "_Statement":
        statement = _Statement(self._pipefail, self._errexit)
        overruling = ("||", "" if self._pipefail else "|", "" if self._errexit else ";")
        waiting = [root]
        while waiting:
            node = waiting.pop()
            kind = node.kind()
            if kind in _FLATTENED:
                waiting += reversed(node.children())
            elif kind in _OPERATORS:
                operator = _OPERATORS[kind]
            elif kind.endswith("_redirect"):
                waiting += reversed(_redirect(node, statement.last_unit()))
            elif node.is_named() and kind != "comment":
                unit = self._unit(node)
                if kind == "command" and operator in overruling:
                    next((call for call in unit if not call.captured), Call(())).overrules = operator
                statement.add(operator, unit)
        return statement

    def _unit(self, node: "SgNode") -> _Unit:
        kind = node.kind()
        if kind == "function_definition":
            return []
        if kind == "command":
            return self._command(node)
        if kind in _WORDS or kind in ("variable_assignment", "declaration_command", "test_command"):
            return self._substituted(node) + ([Call(("test",))] if kind == "test_command" else [])
        folder = self._folder
        calls = self._sequence(node.children())
        if kind == "subshell":
            self._folder = folder
        elif kind != "compound_statement":
            # Loops, conditions and `!` do not hand on one call's exit code.
            for call in calls:
                call.conditional, call.proven, call.blamed = True, False, False
        return calls

    def _command(self, node: "SgNode") -> _Unit:
        children = node.children()
        inner = self._substituted(node)
        calls = self._call([_unquoted(child) for child in children if child.kind() in _WORDS])
        for child in children:
            if child.kind().endswith("_redirect"):
                _redirect(child, calls)
        return inner + calls

    def _substituted(self, node: "SgNode") -> _Unit:
        if "$(" not in (text := node.text()) and "`" not in text:
            return []
        found = node.find(kind="command_substitution")
        calls = self._sequence(found.children()) if found else []
        for call in calls:
            call.captured, call.proven, call.blamed = True, False, False
        return calls

    def _call(self, typed: list[str]) -> _Unit:
        words = unwrapped(typed)
        call = Call(words, self._folder, tuple(typed[: len(typed) - len(words)]))
        program = call.program
        if program in _SHELLS and len(words) > 2:
            flag = next((n for n, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c", word)), None)
            if flag is not None:
                inner = _Parser()
                inner._folder, inner._depth, inner._pipefail = self._folder, self._depth + 1, "pipefail" in words
                return inner.script(words[flag + 1])
        elif program in ("cd", "pushd") and call.operands:
            self._folder = posixpath.normpath(posixpath.join(self._folder, call.operands[0]))
        elif program == "set" and words[1:]:
            on = words[1].startswith("-")
            self._pipefail = on if "pipefail" in words else self._pipefail
            self._errexit = on if "e" in words[1] or "errexit" in words else self._errexit
        return [call]


class _Statement:
    """Pipelines joined by `&&` and `||`."""

    def __init__(self, pipefail: bool, errexit: bool) -> None:
        self._pipefail, self._errexit = pipefail, errexit
        self._pipelines: list[_Pipeline] = []
        self._operators: list[str] = []
        """The one before each pipeline."""
        self.background = False

    def add(self, operator: str, unit: _Unit) -> None:
        if operator == "|" and self._pipelines:
            self._pipelines[-1].append(unit)
        else:
            self._pipelines.append([unit])
            self._operators.append(operator)

    def last_unit(self) -> _Unit:
        if not self._pipelines:
            self.add("", [Call(())])
        return self._pipelines[-1][-1]

    def calls(self) -> Iterator[Call]:
        return (call for pipeline in self._pipelines for unit in pipeline for call in unit)

    def settle(self, following: list["_Statement"]) -> None:
        """Works out what the script's exit code and echoes say about each call."""
        then = next(following[0].calls(), Call(())) if following else None
        heads = [next((call for call in pipeline[0] if not call.captured), Call(())) for pipeline in self._pipelines]
        firsts = (pipeline[0] for pipeline in self._pipelines)
        risky = [n for n, unit in enumerate(firsts) if any(call.program not in _SELDOM_FAIL for call in unit)]
        # `|| exit 1` lets a failure through, as `&&` does.
        exits = [head.program == "exit" and head.words[1:] != ("0",) for head in heads]
        last_or = max((n for n, op in enumerate(self._operators) if op == "||" and not exits[n]), default=-1)
        for position, pipeline in enumerate(self._pipelines):
            chained = position > last_or and not self.background
            ends = position == len(heads) - 1
            decides = then is None or (self._errexit and ends) or any(exits[position + 1 : position + 2])
            after = list(
                zip(self._operators[position + 1 : position + 3], heads[position + 1 : position + 3], strict=True)
            )
            for place, unit in enumerate(pipeline):
                own = self._pipefail or place == len(pipeline) - 1
                _connect(unit, pipeline, place)
                for call in unit:
                    call.background |= self.background
                    if call.proven and own:
                        _note_echoes(call, after)
                    if call.proven and then and not self.background:
                        names = ["$?"] if own and chained and (ends or risky == [position]) else []
                        call.status_line = _status_line(then.echoed, [*names, f"${{PIPESTATUS[{place}]}}"])
                    call.proven &= own and chained and decides
                    call.blamed &= own and then is None and risky == [position] and not self.background


def _connect(unit: _Unit, pipeline: _Pipeline, place: int) -> None:
    filters = tuple(later[-1].words for later in pipeline[place + 1 :][:MAX_DEPTH] if later and later[-1].words)
    for call in unit:
        call.filters += filters
    if unit and place and pipeline[place - 1]:
        unit[-1].fed_by = pipeline[place - 1][-1]
    if unit and filters and pipeline[-1] and pipeline[-1][-1].output_file:
        unit[-1].captured = True


def _note_echoes(call: Call, after: list[tuple[str, Call]]) -> None:
    if after and after[0][0] == "&&" and after[0][1].echoed:
        call.on_success, after = after[0][1].echoed.strip(), after[1:]
    if after and after[0][0] == "||":
        call.on_failure = after[0][1].echoed.strip()


def _status_line(echoed: str, names: list[str]) -> str:
    return next((echoed.replace(name, STATUS, 1).strip() for name in names if name in echoed), "")


def _redirect(node: "SgNode", unit: _Unit) -> list["SgNode"]:
    """Gives the rest of the line, which the grammar puts inside a here-document."""
    children = node.children()
    kinds = [child.kind() for child in children]
    if node.kind() == "heredoc_redirect":
        for call in unit[-1:]:
            call.stdin = children[kinds.index("heredoc_body")].text() if "heredoc_body" in kinds else ""
        return [child for child in children if not child.kind().startswith(("<<", "heredoc_"))]
    words = [_unquoted(child) for child in children if child.kind() in _WORDS]
    other_stream = kinds[0] == "file_descriptor" and children[0].text() != "1"
    for call in (call for call in unit if words and not call.captured):
        call.words += tuple(words[1:])
        if "<<<" in kinds:
            call.stdin = words[0]
        elif "<" in kinds:
            call.input_file = words[0]
        elif not other_stream and ">&" not in kinds:
            call.output_file, call.appends = words[0], ">>" in kinds or "&>>" in kinds
    return []


def _unquoted(node: "SgNode") -> str:
    kind, text = node.kind(), node.text()
    if kind in ("concatenation", "command_name"):
        return "".join(map(_unquoted, node.children()))
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n")
    if kind == "string":
        return re.sub(r'\\(["\\$`])', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
    return re.sub(r"\\(.)", r"\1", text) if kind == "word" and "\\" in text else text
