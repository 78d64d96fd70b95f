"""How long the suites took in the last trial run, by which `init --agent` sizes the stop hook's timeout."""

from pathlib import Path
from typing import Annotated

import msgspec

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.workspace.git import Repository
from couldfail.workspace.state import write_atomically


def _note(repository: Repository) -> Path:
    return repository.state / "suite-seconds"


def keep_suite_seconds(repository: Repository, seconds: float) -> None:
    write_atomically(_note(repository), msgspec.json.encode(seconds))


def suite_seconds(repository: Repository) -> Reading[float]:
    try:
        return Found(
            msgspec.json.decode(_note(repository).read_bytes(), type=Annotated[float, msgspec.Meta(ge=0, le=1e9)])
        )
    except FileNotFoundError:
        return Absent()
    except (msgspec.DecodeError, OSError, UsageError, UnavailableError) as error:
        return Unreadable(f"the suite's time could not be read: {error}")
