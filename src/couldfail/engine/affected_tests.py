"""The tests that a change can affect, the likeliest to fail first."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from couldfail.core.change import FileChange
from couldfail.core.roles import family_of
from couldfail.engine.changed_places import RUNS_IT, add_readers, places_of
from couldfail.engine.importers import distances
from couldfail.engine.reach_map import KnownTest, ReachMap
from couldfail.engine.related_tests import path_words, related_files, word_scores
from couldfail.runners.families import family_for
from couldfail.workspace.trees import Tree

_FEW_KEYS = 4
_FAILED_LAST_TIME = 100


class Candidate(NamedTuple):
    file: str
    name: str = ""
    """Empty for all the tests of its file."""
    seconds: float | None = None


def by_map(tests: Sequence[KnownTest], weights: Mapping[bytes, float], words: Collection[str]) -> list[Candidate]:
    """Rare places count most. Then come a like name, a short run and a narrow one, and the files take turns."""
    numbers = {memoryview(key).cast("I")[0]: key for key in weights}
    hits = [(test, used) for test in tests if (used := _used(test.keys, weights, numbers)) or test.failed]
    users = Counter(key for _, used in hits for key in used)
    subject = {word for each in words for word in path_words(each)}
    in_files = {file: len(subject & path_words(file)) for file in {test.file for test, _ in hits}}

    def score(test: KnownTest, used: Sequence[bytes]) -> float:
        reach = sum(weights[key] * math.log(2 + len(tests) / users[key]) for key in used)
        likeness = 0.7 * in_files[test.file] + 0.5 * len(subject & path_words(test.name))
        cost = 0.6 * math.log(test.seconds + 0.02) + 0.3 * math.log(1 + len(test.keys))
        return 2 * math.log(0.01 + reach) + likeness - cost + _FAILED_LAST_TIME * test.failed

    turns: Counter[str] = Counter()
    ranked = []
    for value, test in sorted(((score(*hit), hit[0]) for hit in hits), key=lambda pair: -pair[0]):
        turns[test.file] += 1
        ranked.append((0.5 * math.log(turns[test.file]) - value, Candidate(*test[:3])))
    return [candidate for _, candidate in sorted(ranked)]


def _used(keys: bytes, wanted: Collection[bytes], numbers: Mapping[int, bytes]) -> list[bytes]:
    """A chance match across two keys only adds a test."""
    if len(wanted) <= _FEW_KEYS:
        return [key for key in wanted if key in keys]
    return [numbers[number] for number in numbers.keys() & memoryview(keys).cast("I")]


def by_imports(changes: Sequence[FileChange], test_files: Sequence[str], tree: Tree) -> list[str]:
    """With no map. Words decide among files that are as many imports away, and stand in where none is known."""
    families = {family_of(path) for path in test_files if family_for(path).imported_by}
    if not families:
        return related_files(changes, test_files, tree)
    texts = tree.texts(path for path in tree.paths if family_of(path) in families)
    away = distances(texts, {path for change in changes for path in (change.path, change.old_path) if path})
    scores = word_scores(changes, test_files, tree)
    for path in scores.keys() & away.keys():
        scores[path] += 0.01 + 4 / (1 + away[path]) ** 2
    return sorted((path for path in scores if scores[path]), key=lambda path: (-scores[path], len(texts.get(path, ""))))


def affected(
    changes: Sequence[FileChange], test_files: Sequence[str], tree: Tree, known: ReachMap
) -> Iterator[Candidate]:
    """Later sources cost more, and are only asked once the earlier ones are used up."""
    tests, at_import, places = known.tests(), known.at_import, places_of(changes)
    naming = set(add_readers(places, tree)) if tests else set()
    direct = [key for key, weight in places.weights.items() if weight == RUNS_IT]
    runs_at_import = any(key in (at_import or b"") for key in direct)
    for path in places.files if runs_at_import else ():
        places.widen(path)
    found = by_map([test for test in tests if test.file in tree], places.weights, places.words)
    yield from found
    seconds: dict[str, float] = {}
    for test in tests:
        seconds[test.file] = seconds.get(test.file, 0) + test.seconds
    yield from (Candidate(path, "", seconds.get(path)) for path in test_files if path in naming)
    is_open = runs_at_import or places.values or any(change.role.test_side for change in changes)
    if at_import is None or is_open or (places.has_new_code and not found):
        # A file that a whole run did not have holds no test of this suite.
        files = [path for path in test_files if at_import is None or path in seconds]
        yield from (Candidate(path, "", seconds.get(path)) for path in by_imports(changes, files, tree))
