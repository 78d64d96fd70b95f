"""Task files that held tasks and now hold none. To an ordinary read that is a project with nothing to do."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import msgspec

from couldfail.board.sources import tasks_md
from couldfail.board.sources.files import is_there
from couldfail.board.sources.model import TaskSource
from couldfail.core.contract import USUAL_TASK_FILES
from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Unreadable
from couldfail.core.text import decode
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.ledger.files import read_if_present, trying_to
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.state import digest, write_atomically


def lost_tasks(root: Path, state: Path, repository: Repository | None, source: TaskSource) -> dict[str, int]:
    """How many each such file held, when the board last saw it on this branch or else in HEAD."""
    if isinstance(source.reading, Unreadable):
        return {}
    note, names = _note(state, root, repository), tasks_md.names_in(root)
    seen, now = _read(note), Counter(task.file for task in source.tasks)
    if (kept := seen | {str(name): count for name, count in now.items()}) != seen:
        _write(note, kept)
    unknown = [name for name in dict.fromkeys((*names, *USUAL_TASK_FILES)) if name not in kept]
    held = (_in_head(repository, unknown) if repository and repository.head else {}) | kept
    # One that is there and is not read has given way to a file that the contract names.
    return {
        name: count
        for name, count in held.items()
        if count and not now[name] and (name in names or not is_there(root / name))
    }


def forget(name: str, root: Path, state: Path, repository: Repository | None) -> None:
    note = _note(state, root, repository)
    _write(note, _read(note) | {name: 0})


def _note(state: Path, root: Path, repository: Repository | None) -> Path:
    return state / "task-files" / f"{digest(str(root), repository and repository.branch)[:16]}.json"


def _read(note: Path) -> dict[str, int]:
    try:
        return msgspec.json.decode(read_if_present(note) or b"{}", type=dict[str, int])
    except NOT_DECODABLE as error:
        raise UnavailableError(f"{note} is damaged, so delete it: {error}") from error


def _write(note: Path, counts: Mapping[str, int]) -> None:
    with trying_to(f"write {note}"):
        write_atomically(note, msgspec.json.encode(counts))


def _in_head(repository: Repository, names: list[str]) -> dict[str, int]:
    inside = [f":(literal){name}" for name in names if not name.startswith(("/", "../"))]
    rows = split_nul(repository.git("ls-tree", "-z", "HEAD", "--", *inside)) if inside else []
    blobs = {path: facts.split()[2] for facts, _, path in (row.partition("\t") for row in rows) if " blob " in facts}
    return {path: tasks_md.count_in(decode(repository.git("cat-file", "blob", blob))) for path, blob in blobs.items()}
