"""Turns the loaded program into the base, or into a mutant, and back."""

from __future__ import annotations

import ast
import sys
from abc import ABCMeta
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, ClassVar

from .job import PRODUCT, TEST, UNITS, home_of, home_of_class
from .sources import Change, Definition, Source, words_in
from .state import State, is_connection
from .tracing import FUNCTIONS

_ABSENT = object()
_CACHE = type(lru_cache(len))
_OF_THE_CLASS_ITSELF = ("__dict__", "__weakref__", "__slots__", "__module__", "__doc__", "_abc_impl")


def _set(target: Any, name: str, value: Any) -> None:
    if type(target) is dict:
        target.pop(name, None) if value is _ABSENT else target.__setitem__(name, value)
    elif isinstance(target, type):
        type.__delattr__(target, name) if value is _ABSENT else type.__setattr__(target, name, value)
    else:
        setattr(target, name, value)


def _get(target: Any, name: str) -> Any:
    if isinstance(target, FunctionType):
        return getattr(target, name)
    return (target if type(target) is dict else vars(target)).get(name, _ABSENT)


def _codes(code: CodeType, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], CodeType]]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield (*above, each.co_name), each
            yield from _codes(each, (*above, each.co_name))


def callables_in(member: Any) -> list[Any]:
    """What a member of a class or module runs."""
    if isinstance(member, property):
        return [member.fget, member.fset, member.fdel]
    return [member.__func__ if isinstance(member, (staticmethod, classmethod)) else member]


class Program:
    """The project's loaded modules, and the functions that were made from its changed files."""

    def __init__(self, change: Change, objects: list[Any]) -> None:
        self.change = change
        spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        self.namespaces = [each for each in spaces if home_of(str(each.get("__file__"))) in (PRODUCT, TEST)]
        self.by_path = {each["__file__"]: each for each in self.namespaces}
        self._paths = {source.path for source in change.work.values()}
        self.functions: dict[FunctionType, CodeType] = {}
        self._add(objects)
        self.connections = [each for each in objects if is_connection(each)] if "sqlite3" in sys.modules else []
        wrappers = (each for each in objects if type(each) is _CACHE)
        self.caches = [each for each in wrappers if home_of_class(each) == PRODUCT]

    def add_reachable(self, objects: list[Any]) -> None:
        """For closures that a test has made."""
        self._add(State(objects, []).functions)

    def _add(self, objects: Iterable[Any]) -> None:
        functions = (each for each in objects if type(each) is FunctionType)
        self.functions.update({each: each.__code__ for each in functions if each.__code__.co_filename in self._paths})

    def made_from(self, definition: Definition) -> Iterator[tuple[tuple[str, ...], FunctionType]]:
        """Each with its name's parts. Closures count."""
        for names, code in _codes(definition.code()):
            # The compiler counts a function's decorators among its lines.
            is_outer = len(names) == len(definition.classes) + 1
            line = definition.lines[0] if is_outer else code.co_firstlineno
            for function, own in self.functions.items():
                if (own.co_firstlineno, own.co_name, own.co_filename) == (line, names[-1], definition.source.path):
                    yield names, function


class Version:
    """Changes to the loaded program. One version is in force at a time."""

    _in_force: ClassVar[Version | None] = None

    def __init__(self, program: Program, start: Version | None = None) -> None:
        Version.leave()
        self._program = program
        self._changes: list[tuple[Any, str, Any, Any]] = list(start._changes if start else ())
        self._rebound: set[str] = set()
        self.stand_ins: dict[int, Any] = dict(start.stand_ins if start else {})
        """By the id of a function of the work, the one to call in its place."""
        self.is_exact: bool = start.is_exact if start else True
        """Whether only functions had to be exchanged."""
        self.problem: str | None = start.problem if start else None
        self.enter()

    def values(self) -> list[Any]:
        return [value for _, _, _, value in self._changes]

    def enter(self) -> None:
        if Version._in_force is not self:
            Version.leave()
            for target, name, _, value in self._changes:
                _set(target, name, value)
            Version._in_force = self

    @staticmethod
    def leave() -> None:
        for target, name, value, _ in reversed(Version._in_force._changes if Version._in_force else []):
            _set(target, name, value)
        Version._in_force = None

    def _change(self, target: Any, name: str, value: Any) -> None:
        self._changes.append((target, name, _get(target, name), value))
        _set(target, name, value)

    def _bind(self, owner: Any, name: str, value: Any) -> None:
        """Also where other modules have imported it."""
        old = _get(owner, name)
        self._change(owner, name, value)
        if old is _ABSENT or old is value:
            return
        # Other modules may have computed something from a value as they loaded.
        self.is_exact &= callable(callables_in(old)[0])
        self._rebound.add(name)
        self.stand_ins.update(zip(map(id, callables_in(old)), callables_in(value)))
        for namespace in self._program.namespaces if type(owner) is dict else ():
            if namespace.get(name, _ABSENT) is old:
                self._change(namespace, name, value)

    def _defined_by(self, code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
        """Runs a statement in a module, and gives what it would have bound."""
        before = dict(namespace)
        try:
            exec(code, namespace)
            return {name: value for name, value in namespace.items() if before.get(name, _ABSENT) is not value}
        finally:
            namespace.clear()
            namespace.update(before)

    def use(self, wanted: Definition, live: Definition | None) -> None:
        """Puts a function in place of the work's, or adds it."""
        program = self._program
        namespace = program.by_path.get(wanted.source.path)
        if namespace is None:
            return
        functions = list(program.made_from(live)) if live else []
        codes = dict(_codes(wanted.code()))
        own = (*wanted.classes, wanted.node.name)
        fitting = [(n, f) for n, f in functions if n in codes and codes[n].co_freevars == f.__code__.co_freevars]
        fits = live and live.decorators == wanted.decorators and (not functions or own in dict(fitting))
        if len(fitting) < len(functions):
            self.is_exact = False
        for names, function in fitting:
            if names[-1] != "<lambda>" and (fits or names != own):
                self._change(function, "__code__", codes[names])
        if fits and live and not self._has_other_defaults(wanted, live):
            return
        owner, made = namespace, self._defined_by(wanted.code(decorated=not fits), namespace)
        for name in wanted.classes:
            owner, made = _get(owner, name), vars(made[name])
        name = next(name for name in made if name.endswith(wanted.node.name))
        if not fits:
            self._adopt(made[name], owner)
            self._bind(owner, name, made[name])
        for function in (function for names, function in fitting if fits and names == own):
            for attribute in ("__defaults__", "__kwdefaults__"):
                self._change(function, attribute, getattr(callables_in(made[name])[0], attribute))

    def _has_other_defaults(self, wanted: Definition, live: Definition) -> bool:
        dumps = [ast.dump(each.node.args) for each in (wanted, live)]
        return dumps[0] != dumps[1] or not self._rebound.isdisjoint(words_in(dumps[0]))

    def _adopt(self, member: Any, owner: Any) -> None:
        """Has `super()` in a method mean the live class."""
        for function in callables_in(member):
            function = getattr(function, "__wrapped__", function)
            if isinstance(function, FunctionType) and "__class__" in function.__code__.co_freevars:
                function.__closure__[function.__code__.co_freevars.index("__class__")].cell_contents = owner  # type: ignore[index]

    def become(self, sources: Iterable[Source], only: Collection[int] | None = None) -> Version:
        """With `only`, functions that both versions have stay as they are unless they hold one of these units."""
        pending = [(source, top) for source in sources for top in source.tree.body]
        # A statement may need one that comes from a later file.
        for is_last in (False, True):
            failed = []
            for source, top in pending:
                try:
                    self._take(source, top, only)
                except Exception as error:
                    failed.append((source, top))
                    if is_last:
                        self.is_exact = False
                        self.problem = f"{source.name}:{top.lineno} ({type(error).__name__}: {error})"
            pending = failed
        return self

    def _take(self, source: Source, top: Any, only: Collection[int] | None) -> None:
        work, namespace = self._program.change.work[source.name], self._program.by_path.get(source.path)
        if namespace is None:
            return None
        within = [each for each in source.definitions.values() if top.lineno <= each.node.lineno <= top.end_lineno]
        if not isinstance(top, FUNCTIONS) and self._differs(source, top, work, namespace, only):
            return self._run(source, top, namespace)
        for definition in within:
            live = work.definitions.get(definition.key)
            is_left = live is not None and only is not None and not set(only).intersection(live.units)
            differs = live is None or live.text != definition.text or bool(definition.units)
            if not is_left and (differs or (self._rebound and live and self._has_other_defaults(definition, live))):
                self.use(definition, live)
        for added in work.definitions.values() if isinstance(top, ast.ClassDef) and only is None else ():
            is_override = added.classes == (top.name,) and added.key not in source.definitions and added.key[2] == 1
            if is_override and added.node.name in vars(namespace[top.name]):
                self._change(namespace[top.name], added.node.name, _ABSENT)

    def _differs(
        self, source: Source, top: Any, work: Source, namespace: dict[str, Any], only: Collection[int] | None
    ) -> bool:
        if isinstance(top, ast.Expr) or "__name__" in source.text_of(top).partition("\n")[0]:
            # What a bare call does cannot be taken back.
            self.is_exact &= (isinstance(top, ast.Expr) and isinstance(top.value, ast.Constant)) or source.text_of(
                top
            ) in work.text
            return False
        if source.text_of(top) in work.text and not self._rebound:
            return source.text_of(top) + "\n" not in work.text + "\n"
        outline = source.outline(top)
        if outline in (work.outline(each) for each in work.tree.body if type(each) is type(top)):
            return not self._rebound.isdisjoint(words_in(outline)) and isinstance(top, (ast.Assign, ast.AnnAssign))
        if only is None or isinstance(top, (ast.Import, ast.ImportFrom)):
            return True
        lines = {line for unit in only for line in (UNITS[unit]["base"] or {}).get("changed_lines", ())}
        is_asked = any(UNITS[unit]["path"] == source.name and not UNITS[unit]["is_function"] for unit in only)
        is_gone = not (words_in(outline.partition("=")[0]) - {"class"}) <= namespace.keys() and "=" in outline
        return (is_asked and not lines.isdisjoint(range(top.lineno, top.end_lineno + 1))) or is_gone

    def _run(self, source: Source, top: Any, namespace: dict[str, Any]) -> None:
        live = namespace.get(top.name) if isinstance(top, ast.ClassDef) else None
        if live is not None and type(live) not in (type, ABCMeta):
            # Making such a class again may register it, so only its functions are exchanged.
            for each in (each for each in source.definitions.values() if each.classes[:1] == (top.name,)):
                self.use(each, self._program.change.work[source.name].definitions.get(each.key))
            raise TypeError(f"{top.name} has a metaclass")
        if any(
            isinstance(getattr(each, "ctx", None), ast.Store) and not isinstance(each, (ast.Name, ast.Tuple))
            for each in getattr(top, "targets", ())
        ):
            raise TypeError("it changes an object in place")
        for name, value in self._defined_by(source.compiled(top), namespace).items():
            if live is None or name != top.name:
                self._bind(namespace, name, value)
                continue
            if value.__bases__ != live.__bases__:
                self._change_bases(live, value.__bases__)
            for key in {*vars(live), *vars(value)}.difference(_OF_THE_CLASS_ITSELF):
                member = _get(value, key)
                if "member_descriptor" not in (type(member).__name__, type(_get(live, key)).__name__):
                    self._adopt(member, live)
                    self._bind(live, key, member)

    def _change_bases(self, live: type, bases: tuple[type, ...]) -> None:
        before, live.__bases__ = live.__bases__, bases
        self._changes.append((live, "__bases__", before, bases))

    def follow_renames(self) -> None:
        for unit in UNITS:
            if unit["base"] and unit["work"] and unit["base"]["name"] != unit["work"]["name"]:
                old, new = (self._find(unit["path"], unit[side]["name"]) for side in ("base", "work"))
                self.stand_ins.update(zip(map(id, callables_in(new)), callables_in(old)))

    def _find(self, path: str, name: str) -> Any:
        found: Any = self._program.by_path.get(self._program.change.work[path].path, {})
        for part in name.split("."):
            removed = (
                old for target, key, old, value in self._changes if target is found and key == part and value is _ABSENT
            )
            found = next(removed, None) or (_get(found, part) if isinstance(found, (dict, type)) else _ABSENT)
        return found


def marked_work(program: Program) -> Version:
    version = Version(program)
    for source in program.change.work.values():
        for definition in source.definitions.values():
            if definition.units:
                version.use(definition, definition)
    return version


def base_of(program: Program, only: Collection[int] | None = None) -> Version:
    version = Version(program).become(program.change.base.values(), only)
    version.follow_renames()
    return version


def mutant_of(program: Program, start: Version, source: Source, edit: dict[str, Any]) -> Version:
    """Raises `SyntaxError`. `source` is of the same side as `start`."""
    version = Version(program, start)
    definition = source.at(source.text.count("\n", 0, edit["start"]) + 1)
    if definition is None:
        text = source.text[: edit["start"]] + edit["replacement"] + source.text[edit["end"] :]
        return version.become([Source(source.name, text)])
    live = program.change.work[source.name].definitions.get(definition.key)
    version.use(definition.mutated(edit), live)
    return version
