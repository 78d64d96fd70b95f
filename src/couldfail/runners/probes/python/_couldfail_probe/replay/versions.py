"""Turns the loaded program into the base, or into a mutant, and back."""

from __future__ import annotations

import ast
from abc import ABCMeta
from collections.abc import Collection, Iterable
from types import CodeType, FunctionType
from typing import Any, ClassVar

from .job import UNITS
from .program import Program, codes_in
from .sources import Definition, Source, words_in
from .tracing import FUNCTIONS

_ABSENT = object()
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


def callables_in(member: Any) -> list[Any]:
    """What a member of a class or module runs."""
    if isinstance(member, property):
        return [member.fget, member.fset, member.fdel]
    return [member.__func__ if isinstance(member, (staticmethod, classmethod)) else member]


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
        codes = dict(codes_in(wanted.code()))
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
            return
        within = [each for each in source.definitions.values() if top.lineno <= each.node.lineno <= top.end_lineno]
        has_to_run = not isinstance(top, FUNCTIONS) and self._has_to_run(source, top, namespace, only)
        if has_to_run and _can_run_again(top, namespace):
            self._run(source, top, namespace)
            return
        for definition in within:
            live = work.definitions.get(definition.key)
            is_left = live is not None and only is not None and set(only).isdisjoint(live.units)
            differs = live is None or live.text != definition.text or bool(definition.units)
            if not is_left and (differs or (self._rebound and live and self._has_other_defaults(definition, live))):
                self.use(definition, live)
        for added in work.definitions.values() if isinstance(top, ast.ClassDef) and only is None else ():
            is_override = added.classes == (top.name,) and added.key not in source.definitions and added.key[2] == 1
            if is_override and added.node.name in vars(namespace[top.name]):
                self._change(namespace[top.name], added.node.name, _ABSENT)
        if has_to_run:
            self.is_exact, self.problem = False, f"{source.name}:{top.lineno} cannot be run a second time"

    def _has_to_run(self, source: Source, top: Any, namespace: dict[str, Any], only: Collection[int] | None) -> bool:
        """Whether a statement is unlike the work's, apart from its functions, or reads what has been exchanged."""
        work, text = self._program.change.work[source.name], source.text_of(top)
        if isinstance(top, (ast.Assign, ast.AnnAssign)) and not self._rebound.isdisjoint(
            words_in(text.partition("=")[2])
        ):
            return True
        if f"\n{text}\n" in f"\n{work.text}\n" or (
            isinstance(getattr(top, "value", None), ast.Constant) and isinstance(top, ast.Expr)
        ):
            return False
        if source.outline(top) in (work.outline(each) for each in work.tree.body if type(each) is type(top)):
            return False
        if only is None or isinstance(top, (ast.Import, ast.ImportFrom)):
            return True
        is_gone = any(getattr(each, "id", "__name__") not in namespace for each in getattr(top, "targets", ()))
        blocks = (UNITS[n] for n in only if UNITS[n]["path"] == source.name and not UNITS[n]["is_function"])
        return is_gone or any(unit["base"] and top.lineno in unit["base"]["own_lines"] for unit in blocks)

    def _run(self, source: Source, top: Any, namespace: dict[str, Any]) -> None:
        live = namespace.get(top.name) if isinstance(top, ast.ClassDef) else None
        for name, value in self._defined_by(source.compiled(top), namespace).items():
            if live is None or name != top.name:
                self._bind(namespace, name, value)
                continue
            # The class keeps its identity, as its objects and subclasses exist already.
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


def _can_run_again(top: Any, namespace: dict[str, Any]) -> bool:
    """What a bare call or a metaclass does, or what is stored in an object, cannot be taken back."""
    if isinstance(top, ast.ClassDef):
        return top.name not in namespace or type(namespace[top.name]) in (type, ABCMeta)
    stores = all(isinstance(each, (ast.Name, ast.Tuple)) for each in getattr(top, "targets", ()))
    return stores and isinstance(top, (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom, ast.If, ast.Try))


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
