"""Where a subagent's own file is kept, and where its events belong among its parent's."""

from pathlib import Path

from couldfail.transcripts.events import Event, Prompt, Speaker, ToolCall

_ENDINGS = (".jsonl", ".json", ".jsonl.zst", ".jsonl.gz", ".jsonl.xz", ".jsonl.bz2")


def file_of(agent: str, parent: Path, format_name: str, session: str) -> Path | None:
    """Looks only beside the parent, and only by id: a transcript cannot send the reader elsewhere."""
    if not _is_id(agent):
        return None
    folder = parent.parent
    own = [folder / name for name in (parent.name.partition(".")[0], session) if _is_id(name)]
    if format_name == "claude-code":
        folders = [*(each / "subagents" for each in own), folder, folder / "subagents"]
        candidates = [each / f"agent-{agent}{ending}" for each in folders for ending in _ENDINGS]
    elif format_name in ("gemini-cli", "atif", "opencode"):
        candidates = [each / f"{agent}{ending}" for each in (*own, folder) for ending in _ENDINGS]
    elif format_name == "qwen-code":
        # The file's name is the subagent's type, and then the id of the call that started it.
        folders = [folder.parent / "subagents" / session, folder] if _is_id(session) else [folder]
        candidates = [path for each in folders for path in sorted(each.glob(f"agent-*-{agent}.jsonl"))]
    elif format_name in ("codex", "codex-exec"):
        candidates = sorted(folder.glob(f"*{agent}.jsonl*"))
        # Rollouts are filed by the day on which they began.
        if not candidates and len(folder.parts) > 3 and all(part.isdecimal() for part in folder.parts[-3:]):
            candidates = sorted(folder.parents[2].glob(f"*/*/*/rollout-*{agent}.jsonl*"))
    else:
        candidates = []
    return next((path for path in candidates if path.is_file()), None)


def _is_id(name: str) -> bool:
    return 0 < len(name) <= 128 and name.isascii() and name.replace("-", "").replace("_", "").isalnum()


def place(events: list[Event], slots: list[list[Event]]) -> None:
    """A subagent that was set to work several times has each turn put after the call that asked for it."""
    for slot in slots:
        if slot and isinstance(slot[0], ToolCall):
            slot[0].could_write, slot[0].bookkeeping = False, True
    agent = events[0].agent if events else ""
    turn, worked = 0, False
    for event in events:
        if not isinstance(event, Prompt):
            worked = True
        elif worked and event.speaker is Speaker.PERSON and event.agent == agent:
            turn, worked = min(turn + 1, len(slots) - 1), False
        slots[turn].append(event)


def mark_missing(slots: list[list[Event]]) -> None:
    for slot in slots:
        if slot and isinstance(slot[0], ToolCall):
            slot[0].could_write, slot[0].bookkeeping = True, False
