"""One module per family of languages, and the table of them. A family needs no entry."""

from couldfail.checks.diff.languages import go, java, javascript, python, rust
from couldfail.checks.diff.languages.language import Idioms
from couldfail.core.roles import family_of

_FAMILIES: dict[str | None, Idioms] = {
    "python": python.IDIOMS,
    "javascript": javascript.IDIOMS,
    "go": go.IDIOMS,
    "rust": rust.IDIOMS,
    "java": java.IDIOMS,
    "other": Idioms(
        debugger=r"\bbinding\.(pry|irb|break)\b|^\s*(byebug|debugger)\s*$|\bDebugger\.(Break|Launch)\(|\bxdebug_break\("
    ),
    None: Idioms(can_focus=False),
}
_DEFAULTS = Idioms()


def idioms_of(path: str) -> Idioms:
    return _FAMILIES.get(family_of(path), _DEFAULTS)
