"""Reads a transcript of any known format, told by its content."""

from importlib import import_module
from pathlib import Path

from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.transcripts.detection import FORMATS, detect
from couldfail.transcripts.events import Event, Prompt, Transcript
from couldfail.transcripts.records import Records
from couldfail.transcripts.source import RefusedError, TranscriptStream
from couldfail.transcripts.timeline import MAX_DEPTH, TOO_DEEP, Timeline
from couldfail.transcripts.truncation import TextBudget


def read_transcript(path: Path) -> Reading[Transcript]:
    """Takes a file, a pipe, or the folder of an OpenHands conversation."""
    timeline = Timeline(TextBudget())
    try:
        _read(path, timeline)
        transcript = Transcript(
            format=timeline.format, events=[], cwd=timeline.cwd, session=timeline.session, status=timeline.status
        )
        transcript.events = _events_of(timeline, transcript, [path])
    except (FileNotFoundError, NotADirectoryError):
        return Absent()
    except OSError as error:
        return Unreadable(error.strerror or str(error))
    except RefusedError as error:
        return Unreadable(str(error))
    return Found(transcript)


def _read(path: Path, timeline: Timeline) -> None:
    if path.is_dir() or (path.name == "base_state.json" and (path.parent / "events").is_dir()):
        from couldfail.transcripts.conversation_folder import open_conversation

        timeline.format, records = open_conversation(path if path.is_dir() else path.parent, timeline)
        _read_records(records, timeline)
        return
    with path.open("rb", buffering=2**18) as file:
        timeline.format, records, why_broken = detect(TranscriptStream(file), timeline)
        _read_records(records, timeline)
        if why := why_broken():
            timeline.damaged(why)


def _read_records(records: Records, timeline: Timeline) -> None:
    import_module(f"couldfail.transcripts.formats.{FORMATS[timeline.format][0]}").read(records, timeline)


def _events_of(timeline: Timeline, transcript: Transcript, files: list[Path]) -> list[Event]:
    """`files` holds the file of each agent from the first down to this one."""
    transcript.skipped += timeline.skipped
    transcript.damage += [f"subagent {timeline.agent}: {why}" if timeline.agent else why for why in timeline.damage]
    for agent, delegation in timeline.delegations.items():
        from couldfail.transcripts import subagents

        if len(files) > MAX_DEPTH:
            raise RefusedError(TOO_DEEP)
        file = subagents.file_of(agent, files[-1], transcript.format, transcript.session)
        own = _read_subagent(file, Timeline(timeline.holding, agent), transcript, files) if file else None
        if own is None and delegation.recorded:
            own = _events_of(delegation.recorded, transcript, [*files, files[-1]])
        if own and not all(isinstance(event, Prompt) for event in own):
            subagents.place(own, delegation.slots)
        else:
            subagents.mark_missing(delegation.slots)
            transcript.missing_subagents.append(agent)
    return timeline.events()


def _read_subagent(file: Path, timeline: Timeline, transcript: Transcript, files: list[Path]) -> list[Event] | None:
    resolved = str(file.resolve())
    if resolved in transcript.subagent_files or resolved == str(files[0].resolve()):
        return None
    transcript.subagent_files.append(resolved)
    try:
        _read(file, timeline)
    except (OSError, RefusedError) as error:
        transcript.damage.append(f"subagent {timeline.agent}: {file.name} cannot be read: {error}")
        return None
    return _events_of(timeline, transcript, [*files, file])
