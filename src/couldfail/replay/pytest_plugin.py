"""One pytest test for each case in `testdata/incidents`. Every pytest run loads this, so it imports only pytest."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

_FOLDER = ("testdata", "incidents")


def _is_judged() -> bool:
    """Inside one of couldfail's own runs, a replay would wait for that run's turn, and start further ones."""
    return "COULDFAIL_MARK" in os.environ


def _is_case(file: Path) -> bool:
    """A project may keep data of its own in a folder of that name. A damaged case is still known by its own name."""
    if file.suffix != ".json" or file.parts[-3:-1] != _FOLDER or file.name.startswith("."):
        return False
    try:
        return file.name.startswith("CAP-") or all(key in file.read_bytes() for key in (b'"CAP-', b'"rejection"'))
    except OSError:
        # Its replay says why it cannot be read.
        return True


def pytest_sessionstart(session: pytest.Session) -> None:
    """`testpaths` would leave the cases out of a run of the whole suite."""
    config = session.config
    folder, here = config.rootpath.joinpath(*_FOLDER), config.invocation_params.dir
    whole_suite = not config.option.file_or_dir and here == config.rootpath and config.getini("testpaths")
    if whole_suite and not _is_judged() and any(map(_is_case, folder.glob("*.json"))):
        covered = any(folder.is_relative_to(here / each) for each in config.args)
        config.args = [*config.args, *([] if covered else [str(folder)])]


def _collected(file: Path, parent: pytest.Collector, **place: Any) -> pytest.Collector | None:
    if not _is_case(file) or _is_judged():
        return None
    at_a_root = file.parents[2] == parent.config.rootpath or (file.parents[2] / ".git").exists()
    return CaseFile.from_parent(parent, **place) if at_a_root else None


if TYPE_CHECKING or not pytest.__version__.startswith("6."):

    def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        return _collected(file_path, parent, path=file_path)

else:
    # It refuses to start if a hook has a parameter that it does not know.
    def pytest_collect_file(path, parent):
        return _collected(Path(path), parent, fspath=path)


def _file_of(node: Any) -> Path:
    return Path(getattr(node, "path", None) or node.fspath)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield StillRejected.from_parent(self, name=f"test_still_rejected[{_file_of(self).stem}]")


class StillRejected(pytest.Item):
    def runtest(self) -> None:
        from couldfail.core.errors import UsageError
        from couldfail.core.progress import Progress
        from couldfail.core.text import inert
        from couldfail.replay.commands import replay_file
        from couldfail.replay.outcome import ReplayOutcome

        file = _file_of(self)
        try:
            result = replay_file(file.parents[2], file, Progress())
        except UsageError as error:
            raise pytest.fail.Exception(inert(f"{file.stem}: {error}"), pytrace=False) from None
        if result.outcome is not ReplayOutcome.REJECTED:
            pytest.fail(inert(f"{result.id} {result.outcome}: {result.summary}"), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return _file_of(self), 0, self.name
