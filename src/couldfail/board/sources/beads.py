"""beads: through `bd`, or from its export where `bd` is not installed."""

import contextlib
import shutil
import time
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from couldfail.board.sources.files import digest_of, is_there, read_bytes, signature
from couldfail.board.sources.model import Conflict, Status, TaskSource, TrackedTask, absent, gathered
from couldfail.board.sources.words import is_gate, status_of
from couldfail.core.errors import UnavailableError
from couldfail.core.secrets import mask
from couldfail.core.text import decode, is_binary, one_line
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment

NAME = "beads"
EXPORT = ".beads/issues.jsonl"
SECONDS = 10.0
_MAX_EXPORT_BYTES = 32 * 2**20
_ASK_AGAIN_SECONDS = 30
_BUILT_IN = frozenset({"open", "in_progress", "blocked", "deferred", "closed", "pinned", "hooked", "tombstone"})
_CATEGORIES = {"active": Status.BACKLOG, "wip": Status.IN_PROGRESS, "done": Status.DONE, "frozen": Status.BACKLOG}
_writes: Counter[Path] = Counter()
_Answer = TypeVar("_Answer")


class _Issue(Struct, frozen=True):
    id: str
    title: str
    status: str | None = None
    issue_type: str | None = None
    await_type: str | None = None
    assignee: str | None = None
    owner: str | None = None
    description: str | None = None
    notes: str | None = None
    labels: tuple[str, ...] | None = None


class _CustomStatus(Struct):
    name: str
    category: str = ""


class _Statuses(Struct):
    custom_statuses: list[_CustomStatus] | None = None


class _Envelope(Struct):
    data: msgspec.Raw = msgspec.Raw()
    error: Any = None


class _Kind(Struct):
    name: str = msgspec.field(default="issue", name="_type")


def read(root: Path) -> TaskSource:
    folder = root / ".beads"
    if not is_there(folder):
        return absent(NAME, folder)
    try:
        if shutil.which("bd"):
            return gathered(NAME, folder, _categorised(root, [_task(issue) for issue in _listed(root)]), [])
        if not is_there(root / EXPORT):
            raise UnavailableError(f"bd is not installed, and there is no export at {EXPORT}: `bd export` makes one")
        return _exported(root)
    except UnavailableError as error:
        return gathered(NAME, folder, [], [str(error)])


def stamp(root: Path) -> object:
    folder = root / ".beads"
    if not is_there(folder):
        return None
    # The store may be a server, which changes with no trace here.
    live = (program := shutil.which("bd")) and (signature(program), int(time.monotonic() / _ASK_AGAIN_SECONDS))
    traces = (signature(folder / name) for name in ("issues.jsonl", "last-touched", "interactions.jsonl"))
    return live, _writes[root], *traces


def write(root: Path, task: TrackedTask, *, approve: bool, note: str) -> None:
    before = _issue(root, task.id)
    if before is None or _task(before).seen != task.seen:
        raise Conflict(f"{task.id} changed in beads while the decision was being written: look again")
    command, *flags = (
        ("close", "--reason", note, "--json") if approve else ("update", "--status", "blocked", "--append-notes", note)
    )
    failure = None
    try:
        _bd(root, command, *([*flags, "--", task.id] if task.id.startswith("-") else [task.id, *flags]))
    except UnavailableError as error:
        failure = error
    _writes[root] += 1
    # What the store now holds counts for more than what bd said, which may have written and then hung.
    with contextlib.suppress(UnavailableError):
        after = _issue(root, task.id)
        if after and _task(after).status is (Status.DONE if approve else Status.BLOCKED):
            return
        failure = failure or UnavailableError(f"bd {command} reported success, but {task.id} did not change")
    if failure:
        raise failure


def _issue(root: Path, task_id: str) -> _Issue | None:
    return next((issue for issue in _listed(root) if issue.id == task_id), None)


def _categorised(root: Path, tasks: list[TrackedTask]) -> list[TrackedTask]:
    """A project's own status has a category, which counts for more than its name."""
    tasks = [task for task in tasks if task.word != "tombstone"]
    if all(task.word in _BUILT_IN for task in tasks):
        return tasks
    listed = _answer(root, _Statuses, "statuses", "statuses", "--json")
    custom = {each.name: _CATEGORIES.get(each.category) for each in (listed and listed.custom_statuses) or ()}
    return [msgspec.structs.replace(task, status=custom.get(task.word) or task.status) for task in tasks]


def _listed(root: Path) -> list[_Issue]:
    return _answer(root, list[_Issue], "issues", "list", "--json", "--all", "--include-gates", "--limit", "0") or []


def _answer(root: Path, kind: type[_Answer], noun: str, *words: str) -> _Answer | None:
    output = _bd(root, *words)
    try:
        if output.lstrip().startswith(b"{"):
            output = bytes(msgspec.json.decode(output, type=_Envelope).data) or output
        return None if output.strip() == b"null" else msgspec.json.decode(output, type=kind)
    except NOT_DECODABLE as error:
        raise UnavailableError(f"bd {words[0]} gave no list of {noun}: {error}") from error


def _bd(root: Path, *words: str) -> bytes:
    if any("\0" in word for word in words):
        raise UnavailableError("bd cannot be given text that holds a NUL character")
    # One board serves many projects, and these would point them all at one store.
    env = {name: value for name, value in git_environment().items() if name not in ("BEADS_DIR", "BEADS_DB")}
    answer = capture(["bd", *words], cwd=root, env=env, timeout=SECONDS)
    error = _error_in(answer.stdout)
    if error or answer.code:
        said = (answer.stderr or answer.stdout).decode(errors="replace")
        why = error or _error_in(answer.stderr) or said.strip() or f"exit code {answer.code}"
        raise UnavailableError(f"bd {words[0]} failed: {one_line(mask(why), 300)}")
    return answer.stdout


def _error_in(output: bytes) -> str | None:
    try:
        found = msgspec.json.decode(output, type=_Envelope)
    except NOT_DECODABLE:
        return None
    error = found.error.get("message", found.error) if isinstance(found.error, dict) else found.error
    return str(error) if error else _error_in(bytes(found.data))


def _exported(root: Path) -> TaskSource:
    tasks, problems = {}, []
    if is_binary(data := read_bytes(root / EXPORT, EXPORT, _MAX_EXPORT_BYTES)):
        raise UnavailableError(f"{EXPORT} is not text")
    for number, line in enumerate(decode(data).split("\n"), 1):
        try:
            if line.strip() and msgspec.json.decode(line, type=_Kind).name == "issue":
                issue = msgspec.json.decode(line, type=_Issue)
                tasks[issue.id] = _task(issue, EXPORT, number)
        except NOT_DECODABLE as error:
            why = "an unresolved merge conflict" if line.startswith("<<<<<<<") else f"not an issue: {error}"
            problems.append(f"{EXPORT}:{number}: {why}")
    caveat = f"bd is not installed, so beads is read from its export, {EXPORT}, which may be stale."
    return gathered(
        NAME, root / EXPORT, [task for task in tasks.values() if task.word != "tombstone"], problems, caveat
    )


def _task(issue: _Issue, file: str | None = None, line: int | None = None) -> TrackedTask:
    # beads' own gates may wait for a timer or a CI run, which no person decides.
    for_a_person = issue.await_type in (None, "", "human")
    return TrackedTask(
        id=issue.id,
        title=issue.title,
        status=status_of(issue.status or "") or Status.BACKLOG,
        # An id's first word is the project's name here, and says nothing of the task.
        is_gate=for_a_person and is_gate("", issue.title, (issue.issue_type or "", *(issue.labels or ()))),
        owner=issue.assignee or issue.owner or "",
        description=(issue.description or "")[:4000],
        source=NAME,
        seen=digest_of(msgspec.json.encode(issue)),
        word=issue.status or "open",
        file=file,
        line=line,
    )
