"""Makes pytest-django's test database before the forks, which each get a copy of one that is in memory."""

from __future__ import annotations

import sys
from typing import Any


def make_ahead(config: Any) -> None:
    plugin: Any = sys.modules.get("pytest_django.plugin")
    if not (hasattr(plugin, "blocking_manager_key") and "django.conf" in sys.modules):
        return
    if not sys.modules["django.conf"].settings.configured or config.getvalue("nomigrations"):
        return
    connections = __import__("django.db").db.connections.all()
    if all(each.vendor == "sqlite" and not each.settings_dict["TEST"]["NAME"] for each in connections):
        tools = __import__("django.test.utils").test.utils
        with config.stash[plugin.blocking_manager_key].unblock():
            made = tools.setup_databases(verbosity=0, interactive=False)
        tools.setup_databases = lambda *args, **named: made
