"""The schema files that `task open` puts aside."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from couldfail.checks.file.schemas import MAX_SCHEMA_BYTES, mistake_in, parsed
from couldfail.core.errors import UsageError
from couldfail.core.kinds.file import FileSpec

_MAX_SCHEMAS = 200


def files_to_hold(spec: FileSpec, root: Path, contract_folder: Path) -> dict[str, Path]:
    """The schema and those that it refers to, as they are on disk now, by the path with which they are named."""
    if spec.schema is None:
        return {}
    held: dict[str, Path] = {}
    waiting = [posixpath.normpath(spec.schema)] if isinstance(spec.schema, str) else list(_referred(spec.schema, ""))
    while waiting:
        name = waiting.pop()
        if name in held:
            continue
        places = (start / os.path.expanduser(name) for start in (root, contract_folder))
        place = next(filter(os.path.isfile, places), None)
        if place is None and isinstance(spec.schema, str) and not held:
            raise UsageError(f"the schema {name} does not exist, and the work may not write its own")
        if place is None:
            continue  # A reference may also name an $id. One that leads nowhere is reported when it is followed.
        if place.stat().st_size > MAX_SCHEMA_BYTES or len(held) == _MAX_SCHEMAS:
            raise UsageError(f"the schema {name} is past the limit of {_MAX_SCHEMAS} files of 8 MiB each")
        try:
            schema = parsed(name, place.read_bytes())
        except (ValueError, OSError) as error:
            raise UsageError(f"the schema {name} cannot be read: {error}") from error
        if mistake := mistake_in(schema):
            raise UsageError(f"the schema {name} is no valid JSON Schema: {mistake}")
        held[name] = place
        waiting += _referred(schema, posixpath.dirname(name))
    return held


def _referred(schema: Any, folder: str) -> Iterator[str]:
    waiting = [schema]
    while waiting:
        value = waiting.pop()
        waiting += value if isinstance(value, list) else value.values() if isinstance(value, dict) else ()
        reference = value.get("$ref") if isinstance(value, dict) else None
        if isinstance(reference, str) and not re.match(r"$|#|\w+:", reference):
            yield posixpath.normpath(posixpath.join(folder, unquote(reference.partition("#")[0])))
