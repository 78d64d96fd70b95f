"""Folders in the system's temporary place, named so that `gc` can tell those of a couldfail that was killed."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from couldfail.workspace.process import is_running


def temporary_prefix(label: str = "") -> str:
    return f"couldfail-{label}{'-' if label else ''}p{os.getpid()}-"


def ownerless() -> Iterator[Path]:
    """A container that shares the place has other process ids, so go by age as well."""
    for path in Path(tempfile.gettempdir()).glob("couldfail-*"):
        if (found := re.fullmatch(r"couldfail-(?:[a-z]+-)?p(\d{1,9})-\w+", path.name)) and not is_running(
            int(found[1])
        ):
            yield path
