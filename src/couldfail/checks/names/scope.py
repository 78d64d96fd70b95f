"""Which files a change can have broken: those that it edits, and those that name something that it altered."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from couldfail.checks.diff.generated import is_generated
from couldfail.core.change import FileChange
from couldfail.core.roles import Role, role_of

MAX_FILES, MAX_REFERRERS = 20_000, 2_000
WORD = re.compile(r"[\w$]+")
_SAMPLES = re.compile(
    r"(^|/)(_*(fixtures?|snapshots?)_*|test_?data|templates?|boilerplates?|scaffold\w*|skeletons?)/|\{\{|\{%"
    r"|(^|/)(tests?|spec)/(.*/)?(\w*data|\w*cases|samples?|inputs?|resources|files|invalid|broken)/|[.-](tmpl|template)\."
)
_SIDE_FOLDER = re.compile(r"(^|/)(docs?|examples?|demos?|samples?|bench\w*|scripts?|tools|misc|contrib|ci|\.\w+)/")
_NAMELESS = re.compile(r"(import|export) \*|\bdefault\b|__all__|module\.exports")
"""What is lost with such a line cannot be named, so whoever names the module may miss it."""
_PACKAGE_FILES = ("__init__", "index")


def is_sample(path: str) -> bool:
    """Fixtures and templates need not be valid as they stand."""
    return bool(_SAMPLES.search(path))


def is_product(path: str) -> bool:
    """Tests, examples and scripts often run in an environment of their own."""
    return role_of(path) is Role.SOURCE and not _SIDE_FOLDER.search(path)


def folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def module_name(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in _PACKAGE_FILES else stem


@dataclass(frozen=True)
class Scope:
    edited: frozenset[str]
    referrers: frozenset[str]
    altered: frozenset[str]
    """Names whose definition the change removed or may have changed."""
    vanished: frozenset[str]
    """Names that a file defined and no longer does, and modules that have gone."""
    left_out: int
    """Referrers past the limit."""

    @property
    def files(self) -> list[str]:
        return sorted(self.edited | self.referrers)


def scope_of(
    changes: Sequence[FileChange],
    texts: Mapping[str, str],
    differences: Callable[[FileChange], tuple[set[str], set[str]]],
) -> Scope:
    """`texts` are the work's files in one language, and `differences` gives a file's lost and altered names."""
    vanished: set[str] = set()
    altered: set[str] = set()
    for change in changes:
        if change.old_path is None:
            continue
        gone, changed = differences(change)
        vanished |= gone
        altered |= changed
        if has_left := change.deleted or change.path != change.old_path:
            vanished.add(module_name(change.old_path))
        gone, changed = differences(change)
        vanished |= gone
        altered |= changed
        if has_left or _NAMELESS.search(change.removed_text()):
            altered.update(WORD.findall(module_name(change.old_path)))
    altered = (altered | vanished) - {""}
    edited = {change.path for change in changes if change.path in texts}
    # Looking for a few names is far quicker than listing a file's words.
    is_wide = len(altered) > 50
    naming = {
        path: not vanished.isdisjoint(words)
        for path, text in (texts.items() if altered else ())
        if path not in edited
        and (is_wide or any(name in text for name in altered))
        and (words := altered.intersection(WORD.findall(text)))
    }

    def judged(paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not is_sample(path) and not is_generated(path, texts[path])]

    referrers = judged(sorted(naming, key=lambda path: not naming[path]))
    kept, rest = referrers[:MAX_REFERRERS], referrers[MAX_REFERRERS:]
    return Scope(frozenset(judged(edited)), frozenset(kept), frozenset(altered), frozenset(vanished), len(rest))


def lines_above(text: str, numbers: frozenset[int]) -> set[str]:
    """These lines, and the less indented ones that they stand under."""
    found: set[str] = set()
    open_lines: list[tuple[float, str]] = []
    for number, line in enumerate(text.split("\n") if numbers else (), 1):
        if not (code := line.lstrip()):
            continue
        # A closing bracket still belongs to the signature that it ends.
        depth = len(line) - len(code) + (0.5 if code[0] in ")]}" else 0)
        while open_lines and open_lines[-1][0] >= depth:
            open_lines.pop()
        open_lines.append((depth, line))
        if number in numbers:
            found.update(header for _, header in open_lines)
    return found
