"""Tries what a checker doubts: imports the module, reads the attribute, or binds the arguments. It calls nothing else.

Given a file of questions and a file for the answers, it writes one line of JSON with the installed distributions, and
then one for each suspect. Each is tried in a fork, as an import may exit, hang or change what the next one finds.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import inspect
import json
import os
import re
import signal
import sys
import types
from collections.abc import Iterator
from typing import Any

MAX_TRY_SECONDS = 10
_CONDITION = re.compile(
    r"TYPE_CHECKING|MYPY|sys\.(platform|modules|implementation|hexversion)|\bplatform\b(?<!\.platform)|os\.name|uname\("
    r"|version_info|__version__|_version\b|VERSION|\b(hasattr|getattr|find_spec)\(|^(not )?(False|0)$"
    r"|importorskip|\.skip|skip(If|Unless)|xfail|expectedFailure|\bHA(S|VE)_|(?<![.\w])_*ha(s|ve)_\w+\b(?!\()"
    r"|(?i:_(available|installed)\b|\b_*(is_?|on_)?(py(py|thon)_?\d*|py_?\d+|win(dows|32)?|mac(os)?|darwin|linux|posix"
    r"|unix)(\b|_))"
)
_EXPECTED = {
    "module": "ImportError|ModuleNotFoundError",
    "member": "ImportError|ModuleNotFoundError|AttributeError",
    "attribute": "AttributeError",
    "name": "NameError|UnboundLocalError",
    "arguments": "TypeError",
}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_IMPORTS = (ast.Import, ast.ImportFrom)


class UnknownError(Exception):
    """The question cannot be put."""


class Place:
    """A suspect's node, and those around it."""

    def __init__(self, text: str, suspect: dict[str, Any]) -> None:
        self.kind, self.name, self.lines = suspect["kind"], suspect["name"], re.split(r"\r\n|\r|\n", text)
        column, last_line, last_column = suspect["span"]
        start, end = self._position(suspect["line"], column), self._position(last_line, last_column)
        self.tree = ast.parse(text)
        self.chain: list[Any] = [self.tree]
        """From the module inwards."""
        while inner := next((n for n in _placed(self.chain[-1]) if _start(n) <= start and end <= _end(n)), None):
            self.chain.append(inner)
        self.is_missing = suspect["message"].startswith("No argument")

    def _position(self, line: int, column: int) -> tuple[int, int]:
        return line, len(self.lines[line - 1][: column - 1].encode())

    def text(self, node: Any) -> str:
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        return b" ".join(lines)[node.col_offset :].decode()

    def nearest(self, kinds: Any) -> Any:
        return next((node for node in reversed(self.chain) if isinstance(node, kinds)), None)

    def is_guarded(self) -> bool:
        return any(self._guards(self.chain[at], self.chain[at + 1]) for at in range(len(self.chain) - 1))

    def catches_all(self) -> bool:
        handlers = (each for node in self.chain for each in getattr(node, "handlers", ()))
        return any(not each.type or re.search(r"\b(Base)?Exception\b", self.text(each.type)) for each in handlers)

    def is_called(self) -> bool:
        return self.kind == "arguments" or getattr(self.chain[-2], "func", None) is self.chain[-1]

    def _guards(self, outer: Any, inner: Any) -> bool:
        if inner is getattr(outer, "annotation", None) or inner is getattr(outer, "returns", None):
            return self.kind != "name" or self._annotations_are_lazy()
        if hasattr(outer, "handlers") and inner not in outer.finalbody:
            caught = " ".join(self.text(each.type) if each.type else "Exception" for each in outer.handlers)
            # Around anything but an import, a handler of every error hides a mistake and does not expect it.
            if self._expects(caught) or (self.nearest(_IMPORTS) and "Exception" in caught) or "ImportError" in caught:
                return True
        items = [self.text(item.context_expr) for item in getattr(outer, "items", ())]
        if any(re.search(r"(?i)raises|suppress", item) and self._expects(item) for item in items):
            return True
        if any(
            re.search(r"(?i)raises\w*\((Base)?Exception|\bpatch\b.*create=True|sys\.modules", each) for each in items
        ):
            return True
        tests = [*getattr(outer, "decorator_list", ()), *(outer.values if isinstance(outer, ast.BoolOp) else ())]
        tests += [getattr(outer, field) for field in ("test", "subject") if hasattr(outer, field)]
        for block in (getattr(outer, field, None) for field in ("body", "orelse")):
            if isinstance(block, list) and inner in block:
                tests += (test for earlier in block[: block.index(inner)] for test in self._ways_out(earlier))
        return any(test is not inner and _CONDITION.search(self.text(test)) for test in tests)

    def _expects(self, text: str) -> bool:
        return bool(re.search(_EXPECTED[self.kind], text))

    def _ways_out(self, statement: Any) -> Iterator[Any]:
        """The conditions under which this statement keeps the next ones from running."""
        if isinstance(statement, ast.Assert):
            if re.search(r"platform|os\.name|version_info", self.text(statement.test)):
                yield statement.test
        elif isinstance(statement, ast.If):
            last = statement.body[-1]
            if isinstance(last, (ast.Return, ast.Raise, ast.Continue)) or re.search("exit|skip", self.text(last)):
                yield statement.test
        elif isinstance(statement, (ast.Expr, ast.Assign)) and re.search("importorskip|skipif", self.text(statement)):
            yield statement

    def _annotations_are_lazy(self) -> bool:
        is_local = isinstance(self.nearest(ast.stmt), ast.AnnAssign) and self.nearest(_FUNCTIONS)
        futures = (node for node in self.tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
        is_quoted = isinstance(self.chain[-1], ast.Constant)
        return bool(is_local or is_quoted or sys.version_info[:2] >= (3, 14) or any(futures))


def _placed(node: ast.AST) -> Iterator[Any]:
    """Its children, and in place of one that has no position, that one's."""
    for child in ast.iter_child_nodes(node):
        yield from [child] if hasattr(child, "end_col_offset") else _placed(child)


def _start(node: Any) -> tuple[int, int]:
    first = next(iter(getattr(node, "decorator_list", ())), node)
    return first.lineno, first.col_offset


def _end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def _bindings(scope: Any, name: str) -> Iterator[Any]:
    """The statements and parameters that bind this name in one scope."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, _IMPORTS):
            yield from [node] if any((a.asname or a.name.partition(".")[0]) == name for a in node.names) else ()
        elif isinstance(node, ast.Name):
            yield from [scope] if node.id == name and not isinstance(node.ctx, ast.Load) else ()
        elif name == (node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)):
            yield node
        elif not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield from _bindings(node, name)


class Instance:
    """Stands for an object of this class, which is never made."""

    def __init__(self, of: type) -> None:
        self.of = of


class Trial:
    def __init__(self, place: Place, path: str, questions: dict[str, Any]) -> None:
        self.place, self.root, self.settings = place, questions["root"], questions["settings"]
        self.file = os.path.join(self.root, path)
        roots = [os.path.join(self.root, root).rstrip("/") for root in questions["roots"]]
        folder = top = os.path.dirname(self.file)
        while top != os.path.dirname(self.root) and os.path.exists(os.path.join(top, "__init__.py")):
            top = os.path.dirname(top)
        is_relative = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(place.tree))
        if is_relative or top != folder:
            # Folders above may be namespace packages.
            top = max((root for root in roots if f"{top}/".startswith(f"{root}/")), key=len, default=top)
        # A file within a package may also be run as a script.
        sys.path[:] = [top, *roots, *sys.path[1:], *([folder] if "__main__" in "".join(place.lines) else [])]
        parts = os.path.relpath(self.file, top)[: -len(".py")].split(os.sep)
        self.package = ".".join(parts[:-1])
        self.module = self.package if parts[-1] == "__init__" else ".".join(parts)

    def answer(self) -> dict[str, str]:
        statement = self.place.nearest(_IMPORTS)
        if statement:
            return self._importing(statement)
        if self.place.kind == "name":
            return self._naming()
        return self._calling() if self.place.kind == "arguments" else self._reading()

    def _load(self, name: str) -> types.ModuleType:
        try:
            return importlib.import_module(name)
        except Exception as error:
            if not self.settings or type(error).__name__ not in ("ImproperlyConfigured", "AppRegistryNotReady"):
                raise
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", self.settings)
        importlib.import_module("django").setup()
        return importlib.import_module(name)

    def _source_of(self, statement: ast.ImportFrom) -> str:
        return importlib.util.resolve_name("." * statement.level + (statement.module or ""), self.package)

    def _owner(self, thing: Any) -> str:
        name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
        module = sys.modules.get(name)
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        if re.search(r"/(site|dist)-packages/", file):
            return "package"
        if file.startswith(self.root + os.sep):
            return "project"
        return "standard" if not file or file.startswith(os.path.dirname(os.__file__)) else "package"

    def _importing(self, statement: Any) -> dict[str, str]:
        name = self._source_of(statement) if isinstance(statement, ast.ImportFrom) else self.place.name
        member = self.place.name if self.place.kind == "member" else None
        try:
            module = self._load(name)
            if member and not hasattr(module, member):
                self._load(f"{name}.{member}")
        except ImportError as error:
            missing = error.name or ""
            if member and (missing == f"{name}.{member}" or f"name {member!r} from {name!r}" in str(error)):
                if "partially initialized" in str(error) and self._file_binds(error.path, member):
                    raise
                owner = self._owner(sys.modules[name]) if name in sys.modules else "project"
                is_package = hasattr(sys.modules.get(name), "__path__")
                return _fails(f"cannot import {member} from {name}", owner, f"{name}.{member}" if is_package else "")
            if not isinstance(error, ModuleNotFoundError) or not f"{name}.".startswith(f"{missing}."):
                raise
            parent = missing.rpartition(".")[0]
            owner = "nobody" if not parent else self._owner(sys.modules[parent]) if parent in sys.modules else "project"
            if owner == "project" and parent in sys.modules and not getattr(sys.modules[parent], "__file__", None):
                # A folder of this name is here, but the rest of its namespace may be installed elsewhere.
                owner = "project" if self._holds_code(sys.modules[parent]) else "package"
            return _fails(f"there is no module {missing}", owner, missing)
        return {"outcome": "works"}

    @staticmethod
    def _holds_code(package: types.ModuleType) -> bool:
        return any(name.endswith(".py") for folder in package.__path__ for name in os.listdir(folder))

    @staticmethod
    def _file_binds(file: str | None, name: str) -> bool:
        with open(file or "", "rb") as source:
            return any(_bindings(ast.parse(source.read()), name))

    def _naming(self) -> dict[str, str]:
        name, place = self.place.name, self.place
        scopes = [node for node in place.chain if isinstance(node, (ast.Module, *_FUNCTIONS))]
        if hasattr(builtins, name) or any(any(_bindings(scope, name)) for scope in scopes):
            return {"outcome": "guarded"}
        if re.search(r"\b(globals|locals|vars)\(\)(\[|\.update|\.setdefault)|\bexec\(", "\n".join(place.lines)):
            return {"outcome": "guarded"}
        try:
            if hasattr(self._itself(), name) or hasattr(builtins, name):
                return {"outcome": "works"}
            # The body of a class has run by now, and its metaclass may provide any name.
            if isinstance(place.nearest((ast.ClassDef, *_FUNCTIONS)), ast.ClassDef) and len(scopes) == 1:
                return {"outcome": "guarded"}
        except NameError as error:
            if repr(name) not in str(error):
                raise
            # A file of settings is often run with names that its reader provides.
            if not any(isinstance(node, (*_FUNCTIONS, ast.ClassDef, *_IMPORTS)) for node in place.tree.body):
                return {"outcome": "guarded"}
        return _fails(f"the name {name} is not defined", "project")

    def _itself(self) -> types.ModuleType:
        module = self._load(self.module)
        if not os.path.samefile(getattr(module, "__file__", None) or os.devnull, self.file):
            raise UnknownError(f"{self.module} names another file")
        return module

    def _reading(self) -> dict[str, str]:
        node = self.place.nearest(ast.Attribute)
        if not node or not isinstance(node.ctx, ast.Load):
            return {"outcome": "works"}
        holder = self._value(node.value)
        of = holder.of if isinstance(holder, Instance) else holder
        is_dynamic = isinstance(holder, Instance) and hasattr(of, "__getattr__")
        if is_dynamic or hasattr(of, node.attr) or self._is_set_here(node.attr):
            return {"outcome": "works"}
        if not inspect.ismodule(of):
            return _fails(f"{getattr(of, '__name__', type(of).__name__)} has no attribute {node.attr}", self._owner(of))
        if hasattr(of, "__path__") and importlib.util.find_spec(f"{of.__name__}.{node.attr}"):
            return {"outcome": "works"}
        return _fails(f"the module {of.__name__} has no attribute {node.attr}", self._owner(of))

    def _is_set_here(self, name: str) -> bool:
        nodes = list(ast.walk(self.place.tree))
        stored = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) and n.attr == name)
        calls = (self.place.text(node) for node in nodes if isinstance(node, ast.Call))
        return any(stored) or any(re.match(rf"[\w.]*setattr\(.*\b{name}\b|.*\b{name}\b.*create=True", c) for c in calls)

    def _calling(self) -> dict[str, str]:
        calls = [node for node in self.place.chain if isinstance(node, ast.Call)]
        # A missing argument is marked on the whole call, and any other fault on an argument, which may be a call too.
        if calls and calls[-1] is self.place.chain[-1] and not self.place.is_missing:
            calls.pop()
        if not calls:
            raise UnknownError("it is no plain call")
        call = calls[-1]
        if any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords):
            raise UnknownError("its arguments are unpacked")
        callee = self._value(call.func)
        if isinstance(callee, Instance):
            raise UnknownError("an object is called")
        signature = inspect.signature(callee, follow_wrapped=False)
        try:
            signature.bind(*call.args, **{str(each.arg): None for each in call.keywords})
        except TypeError as error:
            return _fails(f"the call of {self.place.text(call.func)} cannot work: {error}", self._owner(callee))
        return {"outcome": "works"}

    def _value(self, node: Any) -> Any:
        if isinstance(node, ast.Name):
            return self._named(node.id)
        if isinstance(node, ast.Call) and inspect.isclass(made := self._value(node.func)) and made is not super:
            return Instance(made)
        if not isinstance(node, ast.Attribute):
            raise UnknownError("its object is known only when the code runs")
        holder = self._value(node.value)
        if not isinstance(holder, Instance):
            return getattr(holder, node.attr)
        found = inspect.getattr_static(holder.of, node.attr)
        if not isinstance(found, (types.FunctionType, classmethod, staticmethod)) or self._is_set_here(node.attr):
            raise UnknownError("its object is known only when the code runs")
        return found.__get__(holder, holder.of)

    def _named(self, name: str) -> Any:
        chain = self.place.chain
        for at in reversed(range(len(chain))):
            scope = chain[at]
            if not isinstance(scope, (ast.Module, *_FUNCTIONS)) or not (bound := list(_bindings(scope, name))):
                continue
            if all(isinstance(each, ast.Import) for each in bound) or [type(each) for each in bound] == [
                ast.ImportFrom
            ]:
                return self._imported(bound, name)
            if at == 0 and len(bound) == 1:
                break
            if len(bound) == 1 and isinstance(bound[0], ast.Assign) and isinstance(bound[0].targets[0], ast.Name):
                return self._value(bound[0].value)
            if len(bound) == 1 and name in ("self", "cls") and at == 2 and isinstance(chain[1], ast.ClassDef):
                owner = getattr(self._itself(), chain[1].name)
                return Instance(owner) if name == "self" else owner
            raise UnknownError(f"{name} is known only when the code runs")
        return getattr(self._itself(), name) if hasattr(self._itself(), name) else getattr(builtins, name)

    def _imported(self, statements: list[Any], name: str) -> Any:
        """Without the file's other code, which may do anything."""
        names: dict[str, Any] = {}
        for statement in statements:
            for alias in (a for a in statement.names if (a.asname or a.name.partition(".")[0]) == name):
                if isinstance(statement, ast.Import):
                    module = self._load(alias.name)
                    names[alias.name if alias.asname else name] = module if alias.asname else sys.modules[name]
                else:
                    module = self._load(self._source_of(statement))
                    is_member = hasattr(module, alias.name)
                    return getattr(module, alias.name) if is_member else self._load(f"{module.__name__}.{alias.name}")
        if len(names) > 1:
            raise UnknownError(f"{name} stands for several modules")
        return names.popitem()[1]


def _fails(detail: str, owner: str, module: str = "") -> dict[str, str]:
    return {"outcome": "fails", "detail": detail, "owner": owner, "module": module}


def answer_to(suspect: dict[str, Any], questions: dict[str, Any]) -> dict[str, str]:
    with open(os.path.join(questions["root"], suspect["path"]), "rb") as file:
        source = file.read()
    if suspect["kind"] == "syntax":
        try:
            compile(source, suspect["path"], "exec", dont_inherit=True)
        except SyntaxError as error:
            return _fails(error.msg, "project")
        return {"outcome": "works"}
    place = Place(importlib.util.decode_source(source), suspect)
    if place.is_guarded():
        return {"outcome": "guarded"}
    answer = Trial(place, suspect["path"], questions).answer()
    # Reading what only some Pythons have, under a handler of every error, is an idiom. Calling it is less of one.
    if answer.get("owner", "project") != "project" and place.catches_all():
        return dict(answer, outcome="caught") if place.is_called() else {"outcome": "guarded"}
    return answer


def _in_a_fork(suspect: dict[str, Any], questions: dict[str, Any], path: str) -> None:
    size = os.path.getsize(path)
    if not (child := os.fork()):
        try:
            signal.alarm(MAX_TRY_SECONDS)
            try:
                answer = answer_to(suspect, questions)
            except BaseException as error:
                why = str(error) if isinstance(error, UnknownError) else f"{type(error).__name__}: {error}"
                answer = {"outcome": "unknown", "detail": why[:200]}
            _append(path, answer)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    if os.path.getsize(path) == size:
        _append(path, {"outcome": "unknown", "detail": "an import ended the process or took too long"})


def _append(path: str, value: object) -> None:
    with open(path, "a") as file:
        file.write(json.dumps(value) + "\n")


def main(asked: str, answered: str) -> None:
    with open(asked) as file:
        questions = json.load(file)
    del sys.argv[1:]
    folders = (folder for folder in sys.path if os.path.isdir(folder))
    entries = (entry for folder in folders for entry in os.listdir(folder))
    _append(answered, [re.split(r"-|\.egg", entry)[0] for entry in entries if entry.endswith(("-info", ".egg-link"))])
    for suspect in questions["suspects"]:
        _in_a_fork(suspect, questions, answered)


if __name__ == "__main__":
    main(*sys.argv[1:])
