"""One module per family of languages, and the table of them."""

from couldfail.core.roles import family_of
from couldfail.runners.families import go, java, javascript, python, rust
from couldfail.runners.families.family import Family

FAMILIES: dict[str, Family] = {module.FAMILY.name: module.FAMILY for module in (python, javascript, go, rust, java)}
_UNKNOWN = Family(name="")


def family_named(name: str | None) -> Family:
    return FAMILIES.get(name or "", _UNKNOWN)


def family_for(path: str | None) -> Family:
    return family_named(family_of(path or ""))
