"""Any other command: the contract names the report that it writes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.cases import Case, Results, merged
from couldfail.core.readings import Found, Unreadable
from couldfail.core.roles import family_of, role_of
from couldfail.results.reader import read_report

STDOUT = "-"


def report_files(root: Path, folder: str, pattern: str) -> list[Path]:
    literal = root / folder / pattern
    found = sorted(literal.glob("*.xml")) if literal.is_dir() else [literal] if literal.is_file() else []
    # Through a link, a path could lead into the user's checkout.
    return [
        path
        for path in found or sorted((root / folder).glob(pattern))
        if path.resolve().is_relative_to(root) and path.is_file()
    ]


def read_named(
    files: list[Path], pattern: str, root: Path, folder: str, paths: Collection[str]
) -> Found[Results] | Unreadable:
    parts = []
    for file in files:
        reading = read_report(file)
        if not isinstance(reading, Found):
            why = reading.why if isinstance(reading, Unreadable) else "it is gone"
            return Unreadable(f"could not read the report {'on stdout' if pattern == STDOUT else file.name}: {why}")
        parts.append(reading.value)
    if not parts:
        return Unreadable(f"the command wrote no report at {pattern}")
    results = merged(parts)
    locator = _Locator(root, folder, paths)
    return Found(replace(results, cases=tuple(map(locator.located, results.cases))))


class _Locator:
    """Reports name files relative to anywhere, or only name classes and modules."""

    def __init__(self, root: Path, folder: str, paths: Collection[str]) -> None:
        self._prefix, self._folder, self._paths = f"{root}/", folder, paths
        self._by_stem = defaultdict(list)
        for path in paths:
            if family_of(path) and role_of(path).test_side:
                self._by_stem[posixpath.basename(path).split(".")[0]].append(path)

    def located(self, case: Case) -> Case:
        name, suite, message, detail = (
            text.replace(self._prefix, "") for text in (case.name, case.suite, case.message, case.detail)
        )
        return replace(case, name=name, suite=suite, message=message, detail=detail, file=self._file(case.file, suite))

    def _file(self, named: str | None, suite: str) -> str | None:
        for text in filter(None, (named, suite)):
            text = text.replace(self._prefix, "")
            for path in (posixpath.normpath(posixpath.join(self._folder, text)), text):
                if path in self._paths:
                    return path
        words = re.split(r"[./:$\\]+", suite)
        candidates = next((self._by_stem[word] for word in reversed(words) if word in self._by_stem), [])
        return max(candidates, key=lambda path: len(set(words) & set(path.split("/"))), default=None)
