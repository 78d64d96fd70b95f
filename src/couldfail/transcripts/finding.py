"""Finds transcripts: a project's newest in the clients' own folders, or all below a folder."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from couldfail.core.errors import UnavailableError
from couldfail.transcripts.conversation_folder import is_conversation
from couldfail.transcripts.lenient import between, first_text, object_in, text_of
from couldfail.transcripts.records import MAX_RECORD
from couldfail.transcripts.source import RefusedError, TranscriptStream

_WorkedIn: TypeAlias = Callable[[Path, set[Path]], bool]

_AIDER_HISTORY = ".aider.chat.history.md"
_CLINE_HISTORY = "api_conversation_history.json"
_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", _AIDER_HISTORY)
_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
_FIRST_LINES = 50
_NEVER_ENTERED = (".git", "node_modules")


def _stores() -> list[tuple[Path, str, _WorkedIn]]:
    """Each client's folder, the pattern of its sessions there, and how to tell where one worked."""
    home = Path.home()
    editors = home / "Library/Application Support" if sys.platform == "darwin" else _named("XDG_CONFIG_HOME", ".config")
    return [
        (_named("CLAUDE_CONFIG_DIR", ".claude") / "projects", "*/*.jsonl*", _names_folder),
        (_named("CODEX_HOME", ".codex") / "sessions", "**/rollout-*.jsonl*", _codex_worked_in),
        (_named("GEMINI_CLI_HOME", "") / ".gemini/tmp", "*/chats/session-*.json*", _gemini_worked_in),
        (_named("COPILOT_HOME", ".copilot") / "session-state", "*/events.jsonl", _copilot_worked_in),
        (_named("QWEN_RUNTIME_DIR", _named("QWEN_HOME", ".qwen")) / "projects", "*/chats/*.jsonl", _names_folder),
        (_named("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions", "*/*.jsonl", _names_folder),
        (home / ".cursor/projects", "*/agent-transcripts/**/*.jsonl", _cursor_worked_in),
        (_named("CLINE_DIR", ".cline") / "data/tasks", f"*/{_CLINE_HISTORY}", _cline_worked_in),
        (editors / "Code/User/globalStorage/saoudrizwan.claude-dev/tasks", f"*/{_CLINE_HISTORY}", _cline_worked_in),
    ]


def _named(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def searched_folders() -> list[Path]:
    return [folder for folder, _, _ in _stores()]


def newest_for(project_roots: Sequence[Path]) -> Path | None:
    """Raises UnavailableError if there is none but for files that could not be read."""
    roots = {spelling for root in project_roots for spelling in (root.absolute(), root.resolve())}
    stores = [*_stores(), *((root, _AIDER_HISTORY, lambda _path, _roots: True) for root in sorted(roots))]
    sessions = [(path, worked_in) for folder, pattern, worked_in in stores for path in folder.glob(pattern)]
    failure = ""
    for path, worked_in in sorted(sessions, key=lambda session: _written_at(session[0]), reverse=True):
        try:
            if _has_suffix(path.name) and path.is_file() and worked_in(path, roots):
                return path
        except (OSError, RefusedError) as error:
            failure = failure or f"cannot tell whether {path} belongs to this project: {error}"
    if failure:
        raise UnavailableError(failure)
    return None


def _written_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def _first_records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        yield from map(object_in, islice(TranscriptStream(file).lines(MAX_RECORD), _FIRST_LINES))


def _is_inside(folder: str, roots: set[Path]) -> bool:
    path = Path(folder)
    if not path.is_absolute() or "\0" in folder:
        return False
    return any(spelling.is_relative_to(root) for spelling in (path, path.resolve()) for root in roots)


def _names_folder(path: Path, roots: set[Path]) -> bool:
    for record in _first_records(path):
        if folder := first_text(record, "cwd"):
            return not record.get("isSidechain") and _is_inside(folder, roots)
    return False


def _codex_worked_in(path: Path, roots: set[Path]) -> bool:
    for record in _first_records(path):
        if record.get("type") == "session_meta":
            meta = object_in(record.get("payload"))
            is_subagent = meta.get("parent_thread_id") or "subagent" in object_in(meta.get("source"))
            return not is_subagent and _is_inside(first_text(meta, "cwd"), roots)
        if folder := between(text_of(record.get("content")), "<cwd>", "</cwd>"):
            return _is_inside(folder, roots)
    return False


def _gemini_worked_in(path: Path, roots: set[Path]) -> bool:
    from hashlib import sha256

    with path.open("rb") as file:
        start = TranscriptStream(file).sample[:4096].decode(errors="replace")
    if object_in(start.partition("\n")[0]).get("kind") == "subagent":
        return False
    project = path.parents[1]
    if (marker := project / ".project_root").is_file():
        return _is_inside(marker.read_text(errors="replace").strip(), roots)
    if (registry := project.parents[1] / "projects.json").is_file():
        named = object_in(object_in(registry.read_bytes()).get("projects"))
        if any(name == project.name and _is_inside(folder, roots) for folder, name in named.items()):
            return True
    # Older sessions have only the hash of their folder.
    return any(sha256(os.fsencode(root)).hexdigest() in start for root in roots)


def _copilot_worked_in(path: Path, roots: set[Path]) -> bool:
    start = object_in(next(_first_records(path), {}).get("data"))
    return _is_inside(first_text(object_in(start.get("context")), "cwd"), roots)


def _cursor_worked_in(path: Path, roots: set[Path]) -> bool:
    """Only the name of its folder tells, and `a/b` cannot be told from `a-b` there, so subfolders do not count."""
    project = next(above.parent.name for above in path.parents if above.name == "agent-transcripts")
    names = {re.sub(r"[^A-Za-z0-9]+", "-", str(root)).strip("-") for root in roots}
    return project in names and path.parent.name != "subagents"


def _cline_worked_in(path: Path, roots: set[Path]) -> bool:
    from couldfail.transcripts.document import Document
    from couldfail.transcripts.formats.cline import working_folder_in

    with path.open("rb") as file:
        _, _, first = next(Document(TranscriptStream(file)).entries(), ("", 0, b""))
    return _is_inside(working_folder_in(text_of(object_in(first).get("content"))), roots)


def transcripts_in(folder: Path) -> list[Path]:
    """Candidates, by their suffix. Raises UnavailableError if a folder cannot be listed."""
    found: list[Path] = []
    stems: set[Path] = set()
    for name, folders, files in os.walk(folder, onerror=_cannot_list):
        here = Path(name)
        if ("events" in folders or "base_state.json" in files) and is_conversation(here):
            found.append(here)
            folders.clear()
        elif only := _only_transcript(files):
            found.append(here / only)
            folders.clear()
        elif here.name == "subagents" and here.parent in stems:
            folders.clear()
        else:
            folders[:] = [each for each in folders if each not in _NEVER_ENTERED]
            paths = [here / file for file in files if _has_suffix(file) and (here / file).is_file()]
            # Qwen Code keeps notes on a session beside it, as ID.title.json.
            found += [path for path in paths if not _is_note_beside(path)]
            stems.update(here / path.name.partition(".")[0] for path in paths)
    return sorted(found)


def _only_transcript(files: list[str]) -> str:
    """Of a folder that is one session of Cline or Copilot CLI. Its other files are the client's state."""
    if _CLINE_HISTORY in files and "ui_messages.json" in files:
        return _CLINE_HISTORY
    return "events.jsonl" if "events.jsonl" in files and "workspace.yaml" in files else ""


def _is_note_beside(path: Path) -> bool:
    session = path.with_name(path.name.partition(".")[0] + ".jsonl")
    return path.parent.name == "chats" and len(path.suffixes) == 2 and path.suffix == ".json" and session.is_file()


def _cannot_list(error: OSError) -> None:
    raise UnavailableError(f"cannot list {error.filename}: {error.strerror}") from error


def _has_suffix(name: str) -> bool:
    plain = name.rpartition(".")[0] if name.endswith(_COMPRESSED) else name
    return plain.endswith(_SUFFIXES) and not plain.endswith(".meta.json")
