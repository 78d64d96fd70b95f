"""JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.runners.families.family import Family, module_of

IMPORT = re.compile(r"""\b(?:from|import|require|mock|resolve)[ \t(]*["']([^"'\s]+)["']""")
_ALIAS = re.compile(r"^[@~#$][\w-]*/(?=.)")


def _imported_by(path: str, text: str) -> Iterator[str]:
    for target in IMPORT.findall(text):
        if target.startswith("."):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        name = _ALIAS.sub("", target)
        # `./cart.models` has no suffix, and the package `@shop/cart` mostly starts at `cart/src/index`.
        yield from (name, module_of(name), f"{name}/src")


FAMILY = Family(
    name="javascript",
    manifests=("package.json",),
    programs=r"npm|npx|pnpm|yarn|bunx?|node|jest|vitest|mocha",
    is_assertion=re.compile(r"\w*AssertionError|(Error: )?(expect[.(]|Snapshot|assert\.|promise resolved)").match,
    titles_repeat=True,
    imported_by=_imported_by,
    has_built_packages=True,
    import_of=r"['\"]\.[\w./-]*/{stem}(\.\w+)?['\"]",
)
