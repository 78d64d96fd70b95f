"""What the JavaScript, Go and Rust readers share: a probe's lines of JSON, and paths inside the copy."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status, merged
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.text import decode, strip_colours
from couldfail.runners.plan import RunFolder
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited

E = TypeVar("E")

OUTSIDE_TESTS = "(outside any test)"
"""Names a failure of a file or package whose tests did run."""

_DETAIL_LIMIT = 20_000
_MESSAGE_LINES = 6
_MESSAGE_LIMIT = 600
_WEIGHT = {Status.SKIPPED: 0, Status.PASSED: 1, Status.ERROR: 2, Status.FAILED: 2}


class Copy:
    """The scratch copy, as runners name it and as reports should."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        spellings = sorted({self.root, os.path.abspath(root)}, key=len, reverse=True)
        self._prefix = re.compile("(?:file://)?(?:" + "|".join(map(re.escape, spellings)) + ")/")
        self._texts: dict[str, str] = {}
        self._paths: dict[str, str] = {}

    def relative(self, path: str) -> str:
        """The root itself is `""`."""
        if path not in self._paths:
            found = os.path.relpath(os.path.realpath(os.path.join(self.root, path)), self.root)
            self._paths[path] = "" if found == "." else found
        return self._paths[path]

    def has(self, path: str) -> bool:
        return os.path.isfile(os.path.join(self.root, path))

    def text(self, path: str) -> str:
        """Empty for a file that is gone: it only serves to find lines."""
        if path not in self._texts:
            self._texts[path] = decode(Path(self.root, path).read_bytes()) if self.has(path) else ""
        return self._texts[path]

    def clean(self, output: str) -> str:
        text = re.sub(r"file:///\S+", lambda url: unquote(url[0]), strip_colours(output))
        text = self._prefix.sub("", text).strip("\n").rstrip()
        half = _DETAIL_LIMIT // 2
        return text if len(text) <= _DETAIL_LIMIT else f"{text[:half]}\n…\n{text[-half:]}"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def headline(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return "\n".join(lines[:_MESSAGE_LINES])[:_MESSAGE_LIMIT]


def numbered(cases: Iterable[Case]) -> list[Case]:
    """Tells apart tests that share a name, by their order."""
    seen: Counter[str] = Counter()
    unique = []
    for case in cases:
        seen[case.id] += 1
        repeated = seen[case.id] > 1 and not case.whole_file
        unique.append(replace(case, name=f"{case.name} ({seen[case.id]})") if repeated else case)
    return unique


def read_logs(
    folder: RunFolder, runner: str, event: type[E], interpret: Callable[[list[E], Copy], Results]
) -> Reading[Results]:
    """Joins every start of one runner. A test that ran more than once keeps its worst result."""
    logs = folder.outputs(runner)
    if not logs:
        return Absent()
    copy = Copy(folder.plan.root)
    decoder = msgspec.json.Decoder(event)
    runs = []
    for log in logs:
        try:
            # What follows the last line end is empty, or was cut off by a kill.
            lines = read_limited(log, MAX_LOG_BYTES).split(b"\n")[:-1]
            runs.append(interpret([decoder.decode(line) for line in lines], copy))
        except (OSError, UnicodeDecodeError, RecursionError, msgspec.DecodeError) as error:
            return Unreadable(f"could not read what {runner} reported: {error}")
    cases: dict[str, Case] = {}
    for case in (case for run in runs for case in run.cases):
        if case.id not in cases or _WEIGHT[case.status] > _WEIGHT[cases[case.id].status]:
            cases[case.id] = case
    ran = {case.suite for case in cases.values() if case.executed}
    kept = tuple(case for case in cases.values() if case.red or not (case.whole_file and case.suite in ran))
    return Found(msgspec.structs.replace(merged(runs), cases=kept))
