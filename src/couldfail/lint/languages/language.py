"""What lint's rules need to know about a language beyond its syntax. Every field has a default."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from couldfail.lint.code_file import CodeFile, Unit
from couldfail.lint.handlers import ErrorHandler
from couldfail.lint.subprocesses import Gives
from couldfail.lint.suspects import Scan
from couldfail.syntax.testcases.tree import Node


def _gives_an_error(unit: Unit) -> bool:
    return "Result" in unit.result_type or unit.result_type.rstrip(") ,\n").endswith("error")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    respellings: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """By grammar: valid code that it lacks, in a spelling that it has. No rule can tell the two apart."""
    completions: Mapping[str, Callable[[CodeFile, Node], None]] = field(default_factory=dict)
    """By kind of node: adds what the common tree leaves out."""
    catch: str = "`catch`"
    handlers: Callable[[Unit], Iterable[ErrorHandler]] = lambda unit: ()
    """Those that are no clause of a `try`."""
    scan_ignored: Callable[[Scan], None] = lambda scan: None
    """Reports errors that are thrown away with no handler at all."""
    is_fallible: Callable[[Unit], bool] = _gives_an_error
    """Whether a function hands a failure to its caller as a value."""
    command_gives: Callable[[str], Gives] | None = None
    """Where a process is started by a method of a command: how that method tells of failure."""
    errors_are_values: bool = False
    """If so, only the outermost call's failure reaches a handler."""
    named_results: bool = False
    blank_silences_compiler: bool = False
    """If so, no kind of call excuses `_ = err`."""
    calls_need_import: bool = True
    """Whether a function of another file must be imported by its name."""
    module_separator: str | None = None
    """What sets a module apart from an object in a call's path."""
    capitals_construct: bool = True
    callable_objects: bool = False
    """Without them, `.model(name)` is a builder's setter."""
    global_setup: bool = False
    """Whether a runner's own file acts by its top level, on all tests, rather than by fixtures."""
