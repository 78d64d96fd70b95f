"""Drops the databases that killed runs left, and templates that are no longer used."""

import os
import time
from contextlib import closing
from pathlib import Path

import msgspec

from couldfail.databases.addresses import read_settings
from couldfail.databases.cluster import TEMPLATE, Login, shown
from couldfail.databases.postgres import first_to_create, logins_for
from couldfail.databases.servers import Used, notes
from couldfail.databases.wire import ServerError

_UNUSED_SECONDS = 14 * 86_400


def collect(*, everything: bool) -> tuple[int, list[str]]:
    """How many went, and the servers that could not be looked at. Passwords come from the checkouts' settings."""
    ages = {path: time.time() - path.stat().st_mtime for path in notes().glob("[0-9a-f]*")}
    places = {path: msgspec.json.decode(path.read_bytes(), type=Used) for path in ages}
    in_use = {used.server for path, used in places.items() if ages[path] < _UNUSED_SECONDS and not everything}
    dropped, reached = 0, set()
    for path, used in places.items():
        count = _collect_at(used, with_templates=used.server not in in_use)
        dropped += count or 0
        reached |= set() if count is None else {used.server}
        if used.server not in in_use and (count is not None or ages[path] > 2 * _UNUSED_SECONDS):
            path.unlink(missing_ok=True)
    return dropped, sorted({shown(used.server) for used in places.values() if used.server not in reached})


def _collect_at(used: Used, *, with_templates: bool) -> int | None:
    settings = read_settings(Path(os.fsdecode(used.checkout)), used.folder, (), os.environ)
    plain = Login(used.user, lambda: os.environ.get("PGPASSWORD", ""))
    cluster = first_to_create(used.server, [*logins_for(used.server, settings.local), plain], os.urandom(6).hex())
    if cluster is None:
        return None
    with closing(cluster):
        try:
            templates = cluster.names(TEMPLATE) if with_templates else []
            for template in templates:
                cluster.drop(template)
            return len(templates) + cluster.sweep()
        except (OSError, ServerError):
            return None
