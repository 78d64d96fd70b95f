"""Finds transcripts: a project's newest in the clients' own folders, or all below a folder."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from couldfail.core.errors import UnavailableError
from couldfail.transcripts.conversation_folder import is_conversation
from couldfail.transcripts.lenient import between, first_text, object_in, text_of
from couldfail.transcripts.records import MAX_RECORD
from couldfail.transcripts.source import RefusedError, TranscriptStream

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj")
_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
_FIRST_LINES = 50
_NEVER_ENTERED = (".git", "node_modules")


def searched_folders() -> list[Path]:
    """Of Claude Code, Codex and Gemini CLI, in that order."""
    home = Path.home()
    return [
        Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects",
        Path(os.environ.get("CODEX_HOME") or home / ".codex") / "sessions",
        Path(os.environ.get("GEMINI_CLI_HOME") or home) / ".gemini" / "tmp",
    ]


def newest_for(project_roots: Sequence[Path]) -> Path | None:
    """Raises UnavailableError if there is none but for files that could not be read."""
    roots = {spelling for root in project_roots for spelling in (root.absolute(), root.resolve())}
    claude, codex, gemini = searched_folders()
    sessions = [
        *((path, _claude_worked_in) for path in claude.glob("*/*.jsonl*")),
        *((path, _codex_worked_in) for path in codex.glob("**/rollout-*.jsonl*")),
        *((path, _gemini_worked_in) for path in gemini.glob("*/chats/session-*.json*")),
    ]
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


def _claude_worked_in(path: Path, roots: set[Path]) -> bool:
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


def transcripts_in(folder: Path) -> list[Path]:
    """Candidates, by their suffix. Raises UnavailableError if a folder cannot be listed."""
    found: list[Path] = []
    stems: set[Path] = set()
    for name, folders, files in os.walk(folder, onerror=_cannot_list):
        here = Path(name)
        if ("events" in folders or "base_state.json" in files) and is_conversation(here):
            found.append(here)
            folders.clear()
        elif here.name == "subagents" and here.parent in stems:
            folders.clear()
        else:
            folders[:] = [each for each in folders if each not in _NEVER_ENTERED]
            paths = [here / file for file in files if _has_suffix(file) and (here / file).is_file()]
            found += paths
            stems.update(here / path.name.partition(".")[0] for path in paths)
    return sorted(found)


def _cannot_list(error: OSError) -> None:
    raise UnavailableError(f"cannot list {error.filename}: {error.strerror}") from error


def _has_suffix(name: str) -> bool:
    plain = name.rpartition(".")[0] if name.endswith(_COMPRESSED) else name
    return plain.endswith(_SUFFIXES) and not plain.endswith(".meta.json")
