"""Asks a project's own post-condition about a recorded call. The tool never runs: a stand-in leaves what it left.

Started in the project's root, with the case on stdin and a folder to work in.
"""

import importlib
import inspect
import os
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from couldfail.core.verdict import Reason
from couldfail.pipeline.fixtures.case import FailedPostcondition, OwnCheck, text_of
from couldfail.pipeline.fixtures.scrubbing import Scrubber, restored
from couldfail.replay.api_cases import compared
from couldfail.replay.outcome import Replayed, gets_through, unreplayable
from couldfail.runtime.decorator import CHECK_ATTRIBUTE, postcondition
from couldfail.runtime.plain import described
from couldfail.runtime.signatures import signature_of


def ask(case: FailedPostcondition, own: OwnCheck, folder: Path) -> Replayed:
    try:
        tool = _imported(case.tool.partition(":")[2], own)
    except (Exception, SystemExit) as error:
        return unreplayable(f"{case.tool} cannot be imported: {described(error)}")
    if not hasattr(tool, CHECK_ATTRIBUTE):
        if inspect.isfunction(tool):
            return gets_through(f"{case.tool} no longer has a post-condition")
        return unreplayable(f"{case.tool} is hidden behind a {type(tool).__name__}")
    folder.mkdir()
    os.chdir(folder)

    def given(name: str, value: object) -> Any:
        value = restored(value, folder)
        return Path(value) if name in own.paths and isinstance(value, str) else value

    def leave_files() -> None:
        for name, lines in own.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(restored(text_of(lines), folder)))

    def stand_in(*args: object, **kwargs: object) -> object:
        if case.outcome != Reason.STALE:
            leave_files()
        return given("result", case.value)

    if case.outcome == Reason.STALE:
        leave_files()
    signature = stand_in.__signature__ = signature_of(tool)  # type: ignore[attr-defined]
    if unknown := [name for name, each in signature.parameters.items() if _is_lacking(each, case.arguments)]:
        return unreplayable(f"{case.tool} now takes {unknown[0]}, which the recorded call lacks")
    arguments = {name: given(name, value) for name, value in case.arguments.items()}
    call = signature.bind_partial()
    call.arguments.update({name: arguments.pop(name) for name in signature.parameters if name in arguments})
    check, timeout = getattr(tool, CHECK_ATTRIBUTE)
    result = postcondition(check, timeout=timeout)(stand_in)(*call.args, **call.kwargs, **arguments)
    if result.path and not Path(result.path).is_relative_to(folder):
        return unreplayable("the check reads a file in a fixed place, where the recorded one cannot be put")
    return compared(case, result.status, result.proof, f"today's check of {case.tool}")


def _is_lacking(parameter: inspect.Parameter, arguments: dict[str, Any]) -> bool:
    optional = parameter.default is not parameter.empty or parameter.kind is parameter.VAR_KEYWORD
    return parameter.name not in arguments and not optional


def _imported(name: str, own: OwnCheck) -> Any:
    """Only from the checkout, so that a case cannot name anything else to load."""
    source = Path.cwd() / own.source
    parts = own.module.split(".")
    place = source.parent if source.stem == "__init__" else source.with_suffix("")
    if list(place.parts[-len(parts) :]) != parts or not source.resolve().is_relative_to(Path.cwd()):
        raise ImportError(f"{own.source} is not the module {own.module} of this project")
    if own.script and not re.search(r"(?m)^if __name__ ?== ?.__main__.", source.read_text(errors="replace")):
        raise ImportError(f"to import {own.source} would run it")
    source.stat()
    sys.path[:0] = [str(place.parents[len(parts) - 1]), os.getcwd()]
    return reduce(getattr, name.split("."), importlib.import_module(own.module))


def main() -> None:
    case, folder = msgspec.json.decode(sys.stdin.buffer.read(), type=FailedPostcondition), Path(sys.argv[1]).resolve()
    assert case.own_check
    replayed = ask(case, case.own_check, folder / "files")
    summary = Scrubber(folder / "files").words(replayed.summary)
    (folder / "answer.json").write_bytes(msgspec.json.encode(Replayed(replayed.outcome, summary)))


if __name__ == "__main__":
    main()
