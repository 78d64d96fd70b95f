"""One line of an outside verdict log: JSON, `TIME | AGENT | VERDICT | …`, or `TIME VERDICT …`."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from couldfail.core.kinds.pipeline import plain_name
from couldfail.core.text import encodable, one_line
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.stage_verdict import KNOWN, StageVerdict, VerdictSource, plain_word

_TIME = re.compile(
    r"\[?(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)?)(?: ?(?:Z|UTC|GMT)| ?([+-]\d\d(?::?\d\d)?))?\]?"
    r"(?=[\s|]|$)",
    re.I | re.A,
)
_PAIR = re.compile(r"""(?<![^\s|,;(])([A-Za-z_][\w-]*)=("[^"]*"|'[^']*'|[^\s|,;)]*)""")
_DURATION = re.compile(r"(\d+(?:\.\d*)?(?:e-?\d+)?) ?(ms|s|m|min|h)?")
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_NOTHING = ("", "-", "none", "null", "n/a", "false")


class MalformedError(ValueError):
    pass


class LogLine(NamedTuple):
    said: StageVerdict
    agent: str
    project: str | None
    feature: str | None
    """What some tools write in place of a task."""


def read_time(text: str) -> float | None:
    """A time without a zone is UTC."""
    found = _TIME.fullmatch(text.strip())
    try:
        moment = datetime.fromisoformat(found[1].upper() + (found[2] or "")) if found else None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None
    except (ValueError, OverflowError):
        return None


def read_seconds(text: str) -> float | None:
    found = _DURATION.fullmatch(text.strip().lower())
    seconds = float(found[1]) * _SECONDS_IN[found[2] or "s"] if found else math.inf
    return seconds if seconds < math.inf else None


def parse_line(text: str, file: str, number: int, own_agent: str, pipeline: Pipeline) -> LogLine:
    """`own_agent` is the one whom the file is named after."""
    fields = _from_json(text) if text.startswith("{") else _from_legacy(text, own_agent, pipeline)

    def first(*keys: str) -> str | None:
        values = (str(fields[key]).strip() for key in keys if isinstance(fields.get(key), str | int | float))
        kept = next((value for value in values if value.lower() not in _NOTHING), None)
        return kept and encodable(kept)

    time, agent = read_time(fields["ts"]), first("agent") or own_agent
    word = plain_word(encodable(fields["verdict"]))
    if time is None:
        raise MalformedError(f"{one_line(fields['ts'], 40)!r} is no ISO 8601 time")
    if not any(map(str.isalpha, word)) or "=" in word:
        raise MalformedError("it has no verdict")
    names = filter(None, (first("gate"), first("stage")))
    took = first("seconds", "duration_s", "duration", "took", "elapsed")
    in_ms = first("duration_ms", "elapsed_ms", "latency_ms", "ms")
    said = StageVerdict(
        task=first("task", "task_id", "taskid", "ticket"),
        name=next((name for name in names if pipeline.named(name)), agent),
        word=word,
        source=VerdictSource.LOG,
        file=file,
        number=number,
        time=time,
        actor=first("actor", "by", "reviewer", "approver", "grader", "graded_by") or agent,
        reason=first("reason", "error", "details", "note", "summary") or "",
        tree=first("tree"),
        commit=first("commit", "commit_sha", "sha", "head"),
        author=first("author"),
        seconds=read_seconds(took or f"{in_ms}ms"),
        batch=first("batch"),
        override=first("override"),
    )
    return LogLine(said, agent, first("project"), first("feature"))


def _from_json(text: str) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(text, object_pairs_hook=_once_each)
    except json.JSONDecodeError as error:
        raise MalformedError(f"it is cut off, or no JSON: {error.msg.removesuffix(' at')}") from error
    except (ValueError, RecursionError) as error:
        raise MalformedError(one_line(str(error), 80)) from error
    if (version := record.get("v")) != 1 or isinstance(version, bool):
        raise MalformedError(f"its v is {one_line(json.dumps(version), 20)}, and only 1 is known")
    for key in ("ts", "agent", "verdict"):
        if not (isinstance(record.get(key), str) and record[key].strip()):
            raise MalformedError(f"it needs {key}, as text")
    meta, receipt = record.get("meta") or {}, record.get("receipt")
    if not isinstance(meta, dict | str) or not isinstance(record.get("project") or "", str):
        raise MalformedError("its meta must be an object, and its project text")
    inner = _pairs(meta) if isinstance(meta, str) else {key.lower(): value for key, value in meta.items()}
    # The commit under uncommitted work is not what was judged.
    bound = receipt if isinstance(receipt, dict) and not receipt.get("dirty") else {}
    return {key: bound.get(key) for key in ("tree", "commit", "head")} | inner | record


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise MalformedError("it has a key twice")
    return members


def _from_legacy(text: str, own_agent: str, pipeline: Pipeline) -> dict[str, Any]:
    found = _TIME.match(text)
    if found is None:
        raise MalformedError("it is no JSON object, and does not start with an ISO 8601 time")
    rest, agent = text[found.end() :].strip(), own_agent
    if re.search(r'(?<=[^\s=:|(,/_"-])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\S* |\{"v": ?\d', rest):
        raise MalformedError("two verdicts run together on it")
    # Only the shape tells the forms apart, since prose has pipes too.
    if rest.startswith("|"):
        cells = [cell.strip() for cell in rest[1:].split("|")]
        if plain_word(cells[0]) not in KNOWN:
            agent = cells.pop(0)
        if not (cells and agent):
            raise MalformedError("it is cut off, or lacks its agent")
        verdict, details = cells[0], " | ".join(cells[1:])
    else:
        words = rest.split() or [""]
        # Some put the agent first. Any other first word is the verdict, or `NOT DONE` would be done.
        if len(words) > 1 and (pipeline.named(words[0]) or plain_name(words[0]) == plain_name(own_agent)):
            agent = words.pop(0) if plain_word(words[0]) not in KNOWN else agent
        length = 2 if words[0].upper() == "NOT" or "".join(words[1:2]).upper() == "PENDING" else 1
        verdict, details = " ".join(words[:length]), " ".join(words[length:])
    prose = _PAIR.sub("", details).strip(" |,;")
    return {"details": prose} | _pairs(details) | {"ts": found[0], "agent": agent, "verdict": verdict}


def _pairs(text: str) -> dict[str, str]:
    return {key.lower(): value.strip("\"'") for key, value in _PAIR.findall(text)}
