"""Go."""

import re

from couldfail.runners.families.family import Family

_IMPORT = re.compile(r'^(?:import )?\s*"(?:[^"\n]*/)?(\w+)"$', re.M)


def _without_unused_imports(text: str, old: str) -> str:
    return _IMPORT.sub(lambda found: found[0] if f"{found[1]}." in text or found[0] in old else "", text)


FAMILY = Family(
    name="go",
    manifests=("go.mod",),
    programs="go",
    compiled=True,
    package_is_folder=True,
    tests_share_setup=True,
    imports_folders=True,
    noop_statement="var _ = 0",
    without_unused_imports=_without_unused_imports,
)
