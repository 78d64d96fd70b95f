"""Who calls whom, by name. It holds no syntax, so that one file's tree at a time is in memory."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from couldfail.core.text import word_set
from couldfail.lint.vocabulary import words

_MOST_NAMESAKES = 4
_OUTSIDE = sys.stdlib_module_names | word_set("anyio trio uvicorn typer tokio fs")
_FOREIGN = word_set("conn connection cursor cur subprocess")
"""Holders whose `execute` or `run` is never the project's method of that name."""
_EVERYWHERE = word_set(
    "get set add append extend update pop push read write close open load loads dump dumps save format join split "
    "items keys values copy clear remove insert delete start stop wait send next new create parse map filter then "
    "catch find search match json text log string error len default from into build clone init list encode decode"
)


class CallTarget(NamedTuple):
    name: str
    holder: str
    """The receiver's type, module or name; `self` for the caller's own object; empty for a plain function."""
    imported: bool = False
    model: bool = False


@dataclass(eq=False)
class FunctionSummary:
    path: str
    language: str
    name: str
    owner: str
    calls: set[CallTarget] = field(default_factory=set)
    asks_model: bool = False
    fallible: bool = False
    """Whether it hands a failure to its caller as a value: an error, a Result, a promise."""
    refuses: bool = False
    """Whether it can return a value that says it failed."""
    loses: bool = False
    """Whether it drops an error."""
    loops: bool = False
    calls_need_import: bool = True


class CallGraph:
    def __init__(self, functions: list[FunctionSummary]) -> None:
        self._functions = functions
        self._index: dict[tuple[str, ...], list[FunctionSummary]] = defaultdict(list)
        for each in functions:
            folder, file = posixpath.split(each.path)
            keys: list[tuple[str, ...]] = [("file", each.path, each.owner), ("any", each.language)]
            keys.append(("folder", folder, each.language, each.owner))
            keys.append(("method" if each.owner else "free", each.language))
            holders = {each.owner, *words(each.owner)[-1:]} if each.owner else {file.partition(".")[0]}
            holders |= set() if each.owner else {posixpath.basename(folder)}
            keys += [("holder", each.language, holder) for holder in set(map(_plain, holders))]
            for key in keys if each.name else ():
                self._index[(*key, each.name)].append(each)
        self._callers: dict[FunctionSummary, list[FunctionSummary]] = defaultdict(list)
        for caller in functions:
            for callee in {callee for call in caller.calls for callee in self.callees(caller, call)}:
                self._callers[callee].append(caller)
        self.calling_model = self._reaching(lambda each: each.asks_model)
        self.losing = self._reaching(lambda each: each.loses and each in self.calling_model)

    def callees(self, caller: FunctionSummary, call: CallTarget, *, sure: bool = False) -> list[FunctionSummary]:
        """`sure` leaves out methods that only share the name."""
        language, folder = caller.language, posixpath.dirname(caller.path)
        keys: list[tuple[str, ...]]
        if call.holder == "self":
            keys = [("file", caller.path, caller.owner), ("folder", folder, language, caller.owner)]
        elif call.holder:
            keys = [("holder", language, _plain(each)) for each in (call.holder, *words(call.holder)[-1:])]
        else:
            keys = [] if call.imported else [("file", caller.path, ""), ("file", caller.path, caller.owner)]
            if call.imported or not caller.calls_need_import:
                keys += [("folder", folder, language, ""), ("free", language)]
        foreign = not _FOREIGN.isdisjoint(words(call.holder)[-1:])
        if call.holder and not (sure or foreign or call.imported or call.name.lower() in _EVERYWHERE):
            keys.append(("method", language))
        elif call.imported and not sure and call.name.lower() not in _EVERYWHERE and call.holder not in _OUTSIDE:
            keys.append(("free", language))
        found = next(filter(None, (self._index.get((*key, call.name)) for key in keys)), [])
        return found if len(found) <= _MOST_NAMESAKES else []

    def _reaching(self, wanted: Callable[[FunctionSummary], bool]) -> set[FunctionSummary]:
        pending = list(filter(wanted, self._functions))
        found = set(pending)
        while pending:
            for caller in self._callers.get(pending.pop(), ()):
                if caller not in found:
                    found.add(caller)
                    pending.append(caller)
        return found

    def reaches_model(self, caller: FunctionSummary, calls: Iterable[CallTarget]) -> bool:
        return any(call.model or not self.calling_model.isdisjoint(self.callees(caller, call)) for call in calls)

    def reaches_loss(self, caller: FunctionSummary, calls: Iterable[CallTarget]) -> bool:
        return any(not self.losing.isdisjoint(self.callees(caller, call)) for call in calls)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
