"""JavaScript and TypeScript."""

import re

from couldfail.runners.families.family import Family

FAMILY = Family(
    name="javascript",
    manifests=("package.json",),
    programs=r"npm|npx|pnpm|yarn|bunx?|node|jest|vitest|mocha",
    is_assertion=re.compile(r"\w*AssertionError|(Error: )?(expect[.(]|Snapshot|assert\.|promise resolved)").match,
    titles_repeat=True,
    import_of=r"['\"]\.[\w./-]*/{stem}(\.\w+)?['\"]",
)
