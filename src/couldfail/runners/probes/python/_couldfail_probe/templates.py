"""Template engines read a file once. These hooks tie it to every later test that renders it too."""

from __future__ import annotations

from typing import Any

from . import plan, usage

_LOADERS = {
    "django.template.loaders.cached": ("Loader", "get_template"),
    "jinja2.environment": ("Environment", "_load_template"),
}


def install(module: Any) -> None:
    owner, name = _LOADERS[module.__name__]
    kind = getattr(module, owner, None)
    plain = getattr(kind, name, None)

    def load(*args: Any, **named: Any) -> Any:
        template = plain(*args, **named)  # type: ignore[misc]
        file = getattr(getattr(template, "origin", None), "name", None) or getattr(template, "filename", None)
        if isinstance(file, str) and file.startswith(plan.ROOT):
            usage.note_file(file[len(plan.ROOT) + 1 :])
        return template

    if plain:
        setattr(kind, name, load)
