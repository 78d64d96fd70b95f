"""Captures a failed post-condition or a refused token as an incident. Loaded at the first rejection."""

import logging
import os
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.text import one_line
from couldfail.core.verdict import Outcome
from couldfail.pipeline.fixtures.captures import Draft, Likeness, capture, is_on, shape_of
from couldfail.pipeline.fixtures.case import (
    CheckAnswer,
    FailedPostcondition,
    OwnCheck,
    RefusedToken,
    is_inside,
    lines_of,
)
from couldfail.pipeline.fixtures.folder import root_of
from couldfail.pipeline.fixtures.scrubbing import Scrubber
from couldfail.pipeline.fixtures.trees import as_text, may_be_kept
from couldfail.runtime.answers import sighting_of
from couldfail.runtime.check_calls import Raised, TimedOut
from couldfail.runtime.plain import described, plain, secret_arguments
from couldfail.runtime.rejections import FailedCall, Rejection, say_once
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.project import Project, project_at
from couldfail.workspace.quick_fingerprint import checkouts_around, state_folder

RUN_ID = "this-run"
_LARGEST_FILE = 64 * 2**10
_FILE_ARGUMENT = r"(?i)(^|_)(path|file|filename|dest|destination|target|out|output)$"


def capture_rejection(rejection: Rejection, ledger: Path | None, call: FailedCall | None) -> None:
    # What fails in a run that couldfail judges fails in a scratch copy, and often on purpose.
    if not is_on() or MARK_VARIABLE in os.environ:
        return
    folder = ledger or next(map(Path, checkouts_around(os.getcwd())), None)
    if folder is None:
        say_once(logging.INFO, f"nothing is captured: {os.getcwd()} is in no git repository, and no Run has a ledger=")
        return
    project = _project(folder, state_folder())
    root = root_of(project, folder)
    if call is None:
        reply = rejection.reply
        reply = reply.replace(str(rejection.run), RUN_ID) if isinstance(reply, str) else reply
        likeness = Likeness(("completion", rejection.outcome), shape_of(rejection.why), reply)
        capture(project, likeness, lambda: _of_token(rejection, reply, Scrubber(root)), "a run")
    else:
        subject, fault = (rejection.name, rejection.check), (rejection.outcome, shape_of(rejection.why))
        instance = re.sub(r" at 0x\w+", "", repr(rejection.inputs))
        capture(project, Likeness(subject, fault, instance), lambda: _of_call(rejection, call, root), "a run")


@lru_cache(maxsize=64)
def _project(folder: Path, state_home: str) -> Project:
    """Asking git takes longer than all the rest of a repeated rejection."""
    return project_at(folder)


def _of_token(rejection: Rejection, reply: object, scrubber: Scrubber) -> Draft:
    why, reply = scrubber.words(rejection.why), scrubber.value(reply)
    token = RefusedToken(run=RUN_ID, reply=reply, outcome=rejection.outcome, why=why)
    observed = (f"in the run {scrubber.words(rejection.name)}, the reply ended: {one_line(str(reply)[-300:], 300)}",)
    return Draft(f"Refused completion token: {why}", token, observed)


def _of_call(rejection: Rejection, call: FailedCall, root: Path) -> Draft:
    files, here = _files_of(rejection, call), Path.cwd()
    folder = here if all(file.is_relative_to(here) for file in files) else files[0].parent
    scrubber, of_the_project = Scrubber(folder if files else root, secret_arguments(call.arguments)), Scrubber(root)

    def clean(value: object) -> object:
        return of_the_project.value(scrubber.value(value))

    asks_again = bool(files) or _is_pure(call.check)
    failed = FailedPostcondition(
        tool=rejection.name,
        check=str(rejection.check),
        arguments=of_the_project.value(scrubber.value(rejection.inputs)),
        value=clean(rejection.reply),
        answer=_answer(call, clean),
        outcome=rejection.outcome,
        why=str(clean(rejection.why)),
        own_check=_own_check(call, root, files, folder, scrubber) if asks_again else None,
    )
    observed = (f"arguments: {one_line(str(failed.arguments), 300)}", f"it returned: {one_line(repr(failed.value))}")
    return Draft(f"Failed post-condition of {rejection.name}: {failed.why}", failed, observed)


def _answer(call: FailedCall, clean: Callable[[object], object]) -> CheckAnswer:
    def answer(form: str, value: object = None) -> CheckAnswer:
        blind = call.result.proof.control is Outcome.MISSED
        return CheckAnswer(form=form, value=clean(plain(value)), blind=blind)  # type: ignore[arg-type]

    match call.answer:
        case Raised(error):
            return answer("assertion" if isinstance(error, AssertionError) else "raised", described(error))
        case TimedOut(seconds):
            return answer("timeout", seconds)
        case Absent():
            return answer("absent")
        case Unreadable(why):
            return answer("unreadable", why)
        case tuple((bool(), str())):
            return answer("pair", call.answer)
        case Found(value) if _is_data(value):
            return answer("found", value)
        case value if _is_data(value):
            return answer("value", value)
    seen = sighting_of(call.answer).observation
    reason = str(seen.gaps[0].reason) if seen.gaps else None
    return answer("sighting", {"passed": seen.passed, "reason": reason, "summary": seen.summary})


def _is_data(value: object) -> bool:
    return value is None or type(value) in (bool, int, float, str, list, dict)


def _files_of(rejection: Rejection, call: FailedCall) -> list[Path]:
    """The files that the check is about, whether or not they are there."""
    if not isinstance(call.check, FunctionType):
        return [Path(call.result.path)] if rejection.check == "file_written" and call.result.path else []
    asked = call.check.__code__.co_varnames[: call.check.__code__.co_argcount]
    given = {name: call.arguments.get(name, call.result.value) for name in asked}
    return [
        Path(os.path.abspath(value))
        for name, value in given.items()
        if isinstance(value, Path) or (isinstance(value, str) and value and re.search(_FILE_ARGUMENT, name))
    ]


def _is_pure(check: object) -> bool:
    """Whether it can read nothing but what it is given."""

    def names_in(code: CodeType) -> set[str]:
        inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
        return set(code.co_names).union(*inner)

    if not isinstance(check, FunctionType) or check.__closure__:
        return False
    names = names_in(check.__code__)
    return "open" not in names and names.isdisjoint(check.__globals__) and names.isdisjoint(sys.modules)


def _own_check(call: FailedCall, root: Path, files: list[Path], folder: Path, scrubber: Scrubber) -> OwnCheck | None:
    """None where the tool cannot be imported from the project, or its files cannot be kept whole."""
    module = sys.modules.get(getattr(call.tool, "__module__", ""))
    source = Path(getattr(module, "__file__", None) or "/").resolve()
    if module is None or not source.is_relative_to(root) or "<" in getattr(call.tool, "__qualname__", "<"):
        return None
    kept = {}
    for file in files:
        name = os.path.relpath(file, folder)
        if not (is_inside(name) and may_be_kept(name)):
            return None
        if os.path.lexists(file):
            text = as_text(file.read_bytes()) if file.is_file() and file.stat().st_size <= _LARGEST_FILE else None
            if text is None:
                return None
            kept[name] = lines_of(scrubber.file(name, text))
    given = {"result": call.result.value, **call.arguments}
    return OwnCheck(
        source=source.relative_to(root).as_posix(),
        module=module.__spec__.name if module.__spec__ else source.stem,
        script=module.__name__ == "__main__",
        files=kept,
        paths=tuple(name for name, value in given.items() if isinstance(value, Path)),
    )
