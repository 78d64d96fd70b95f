"""Seeded faults: one mutant each, in files that are drawn at random."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of
from couldfail.syntax.mutants import Mutant, mutants
from couldfail.workspace.git import Repository, split_nul


def seeds(root: Path, pattern: str, seed: int) -> Iterator[Mutant]:
    """Larger files are drawn more often, and no line twice."""
    paths = split_nul(Repository(root).git("ls-files", "-z"))
    paths = [path for path in paths if role_of(path) is Role.SOURCE and family_of(path) and re.search(pattern, path)]
    texts = {path: (root / path).read_text() for path in paths}
    chance, drawn = random.Random(seed), set()
    for path in chance.choices(paths, [len(texts[path]) for path in paths], k=100_000):
        line = chance.randrange(texts[path].count("\n") + 1) + 1
        near = frozenset(range(line, line + 12))
        change = FileChange(path=path, old_path=None, role=Role.SOURCE, new=texts[path], added=near)
        if found := [each for each in mutants(change) if each.line in near and (path, each.line) not in drawn]:
            drawn.add((path, (mutant := chance.choice(found)).line))
            yield mutant
