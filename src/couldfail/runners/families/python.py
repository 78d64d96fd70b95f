"""Python."""

import re
from collections.abc import Iterator

from couldfail.runners.families.family import Family

ASSERTIONS = ("AssertionError", "Failed: DID NOT", "DocTestFailure", "assert ")
_IMPORT = re.compile(r"^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|[^\n#]*)", re.M)


def _imported_by(path: str, text: str) -> Iterator[str]:
    for dots, module, imported in _IMPORT.findall(text):
        start = [*(path.split("/")[: -len(dots)] if dots else ()), *filter(None, module.split("."))]
        yield "/".join(start)
        yield from ("/".join([*start, *name.split(".")]) for name in re.findall(r"(?:^|[(,])\s*([\w.]+)", imported))


FAMILY = Family(
    name="python",
    manifests=("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini"),
    programs=r"python[\d.]*|pytest|manage\.py|tox|nox|nose2|run_?tests\.py",
    is_assertion=lambda message: message.startswith(ASSERTIONS),
    product_asserts=True,
    package_file="__init__.py",
    import_of=r"^\s*(from|import) [\w., ]*\b{stem}\b",
    imported_by=_imported_by,
    maps_functions=True,
    noop_statement="pass",
    line_comment="\n\n\n#",
)
