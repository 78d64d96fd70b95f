"""`commit_present`: the commit is on the branch, and was not there before the call."""

import os
import re
from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.core.verdict import Reason
from couldfail.runtime.answers import StateReading, doubted, seen
from couldfail.runtime.plain import shown
from couldfail.runtime.readback.base import Look, PerCall, Place, ReadyMade, Watch, template
from couldfail.runtime.signatures import Arguments, Tool
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment

_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")


def commit_present(
    repository: Place = ".", *, commit: PerCall[str] | None = None, branch: PerCall[str] = "HEAD", produced: bool = True
) -> ReadyMade:
    """A check that the call put a commit on `branch`.

    `commit` is by default the tool's value, if that is a commit's id, and else the branch's tip.
    With `produced=False`, a commit from before the call will do.
    """

    def fitted_to(tool: Tool) -> Watch:
        where, on, which = template(repository, tool), template(branch, tool), template(commit, tool)

        def watch(call: Arguments) -> Look:
            before: list[str] | None = None
            if produced and not where.needs_value:
                before = _history_before(Path(where.get(call, None)), None if on.needs_value else on.get(call, None))

            def look(value: object) -> StateReading:
                named = which.given(call, value)
                if named is None and isinstance(value, str) and _COMMIT_ID.fullmatch(value.strip()):
                    named = value
                folder, name = Path(where.get(call, value)).absolute(), on.get(call, value)
                sighting, found = _on_branch(folder, name, None if named is None else str(named).strip())
                if found and produced and before is None:
                    return doubted(
                        Reason.INSUFFICIENT, f"{folder} was not known before the call, so {found} may be old"
                    )
                if found and before and not _is_new(folder, found, before):
                    return doubted(Reason.STALE, f"{found} was there before the call", str(folder))
                return sighting

            return look

        return watch

    return ReadyMade("commit_present", fitted_to)


def _git(folder: Path, *args: str, stdin: bytes | None = None) -> str | None:
    """None where git answers no."""
    if not folder.is_dir():
        raise UnavailableError(f"{folder} is not a folder")
    answer = capture(["git", *args], cwd=folder, env=git_environment(), stdin=stdin, timeout=60)
    if answer.code > 1:
        raise UnavailableError(f"git could not read {folder}: {answer.complaint}")
    return None if answer.code else os.fsdecode(answer.stdout).strip()


def _resolved(folder: Path, name: str) -> str | None:
    # In two steps, or the suffix would become part of a name such as `:/text`.
    found = _git(folder, "rev-parse", "--verify", "-q", "--end-of-options", name)
    return found and _git(folder, "rev-parse", "--verify", "-q", f"{found}^{{commit}}")


def _history_before(folder: Path, branch: str | None) -> list[str]:
    """The tips of all that counts as old. For a branch yet to be made, that is every other."""
    if not folder.exists():
        return []
    try:
        tip = branch and _resolved(folder, branch)
        return [tip] if tip else (_git(folder, "rev-parse", "--all") or "").split()
    except UnavailableError as error:
        if "not a git repository" in str(error):
            return []
        raise


def _is_new(folder: Path, commit: str, tips: list[str]) -> bool:
    listed = "".join([f"{commit}\n", *(f"^{tip}\n" for tip in tips)]).encode()
    return bool(_git(folder, "rev-list", "-1", "--stdin", stdin=listed))


def _on_branch(folder: Path, branch: str, named: str | None) -> tuple[StateReading, str | None]:
    place = str(folder)
    if (tip := _resolved(folder, branch)) is None:
        return seen(False, f"{branch} has no commit in {place}", place), None
    if (found := tip if named is None else _resolved(folder, named)) is None:
        return seen(False, f"{place} has no commit {shown(named)}", place), None
    if found != tip and _git(folder, "merge-base", "--is-ancestor", found, tip) is None:
        return seen(False, f"{found} exists, but is not on {branch}", place), None
    return seen(True, f"{found} is on {branch}", place), found
