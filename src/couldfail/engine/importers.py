"""How many imports lie between each file and a change. It goes by names, and so errs towards too many files."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from couldfail.runners.families import family_for
from couldfail.runners.families.family import module_of


def distances(texts: Mapping[str, str], changed: Collection[str]) -> dict[str, int]:
    """`texts` has the files that may import. One that does not lead to the change is left out."""
    providers: dict[str, list[str]] = defaultdict(list)
    for path in {*texts, *changed}:
        parts = module_of(path).split("/")
        for start in range(len(parts)):
            providers["/".join(parts[start:])].append(path)
    importers: dict[str, set[str]] = defaultdict(set)
    for path, text in texts.items():
        imported_by = family_for(path).imported_by
        for name in set(imported_by(path, text)) if imported_by else ():
            for provider in providers.get(name, ()):
                importers[provider].add(path)
    found, level = dict.fromkeys(changed, 0), set(changed)
    while level := {user for path in level for user in importers[path] if user not in found}:
        found |= dict.fromkeys(level, max(found.values()) + 1)
    return found
