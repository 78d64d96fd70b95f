"""Which mutants are tried. Their order follows from the code's content alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from couldfail.checks.diff.generated import is_generated
from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, role_of
from couldfail.engine.related_tests import module_name
from couldfail.engine.test_definitions import Catalogue
from couldfail.runners.families import family_for
from couldfail.syntax.functions import functions
from couldfail.syntax.mutants import Mutant, mutants
from couldfail.syntax.source import Source, grammar_of
from couldfail.workspace.state import digest

Alike = tuple[Mutant, ...]
"""One edit, in functions that differ only in names and values. It is killed only if each of these is."""

_ALIKE_TRIED = 3
_BESIDE_THE_PRODUCT = re.compile(r"(^|/)(examples?|docs?|bench(es|marks?)?)/")
_IMPORT = re.compile(r"^\s*(?:from|import|use|(?:pub )?mod)\b.*|\b(?:require\(|import\(|from )['\"].*", re.M)
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*|/\*.*?\*/|(?:^|(?<=[;{}]))[ \t]*//[^\n]*)"""
    r"""|(?P<value>\"{3}.*?\"{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"""|\b(?:\d[\w.]*|[Tt]rue|[Ff]alse|None|null|nil)\b)|(?P<name>(?<!\.)\b\w+)|\w+|\S""",
    re.S | re.M,
)
_DECIDES = frozenset({"if", "else", "elif", "for", "while", "match", "switch", "case", "try", "and", "or", "?"})
_KEYWORDS = _DECIDES | {"return", "not", "in", "is", "raise", "throw", "break", "continue", "yield", "await"}
_GIVES_A_CONSTANT = re.compile(r"(return|= >|\{) value( ;)?( \})?( [;,])?$")
_LOGIC = frozenset({"negate-condition", "swap-operator", "drop-not", "swap-function"})
_ENTRY_POINT = re.compile(r"__name__|require\.main|import\.meta")


def sample(catalogue: Catalogue, folder: str, reported: Collection[str], size: int) -> list[Alike]:
    """`reported` are the files in which a runner found tests."""
    groups: dict[str, list[tuple[str, Mutant]]] = defaultdict(list)
    for path in _source_files(catalogue, folder, reported):
        if source := catalogue.source(path):
            for shape, identity, mutant in _described(source):
                groups[shape].append((identity, mutant))
    chosen = (sorted(groups[shape], key=lambda member: member[0]) for shape in sorted(groups)[:size])
    return [tuple(mutant for _, mutant in members[:_ALIKE_TRIED]) for members in chosen]


def _source_files(catalogue: Catalogue, folder: str, reported: Collection[str]) -> list[str]:
    """A name can set a file aside only while the rest of the product does not import it."""
    tree = catalogue.tree
    texts = tree.texts(path for path in tree.paths if is_within(path, folder) and grammar_of(path))

    def holds_tests(path: str) -> bool:
        return path in reported and not family_for(path).tests_in_source and bool(catalogue.tests(path))

    def is_aside(path: str) -> bool:
        own = path.removeprefix(f"{folder}/") if folder else path
        by_name = role_of(own) is not Role.SOURCE or bool(_BESIDE_THE_PRODUCT.search(own))
        return by_name or is_generated(own, texts[path]) or holds_tests(path)

    found = [path for path in texts if not is_aside(path)]
    imported = {word for path in found for line in _IMPORT.findall(texts[path]) for word in re.findall(r"[\w-]+", line)}
    taken = {module_name(path) for path in found}
    rest = (path for path in texts if module_name(path) in imported - taken)
    return found + [path for path in rest if not catalogue.tests(path)]


def _described(source: Source) -> Iterator[tuple[str, str, Mutant]]:
    """Each mutant, with a digest of its shape and one of its content."""
    text, lines = source.text, source.text.split("\n")
    whole = FileChange(
        path=source.path, old_path=None, role=Role.SOURCE, new=text, added=frozenset(range(1, len(lines) + 1))
    )
    spans, content = [(each.start, each.end) for each in functions(source)], digest(text)
    shapes: dict[tuple[int, int], list[tuple[int, str]]] = {}
    for mutant in mutants(whole):
        if not mutant.function and (mutant.operator not in _LOGIC or _ENTRY_POINT.search(lines[mutant.line - 1])):
            continue
        span = max((span for span in spans if span[0] <= mutant.line <= span[1]), default=(mutant.line, mutant.line))
        if span not in shapes:
            start = sum(len(line) + 1 for line in lines[: span[0] - 1])
            shapes[span] = [(start + at, word) for at, word in _shape("\n".join(lines[span[0] - 1 : span[1]]))]
        words = [word for _, word in shapes[span]]
        if _DECIDES.isdisjoint(words) and words.count("=") <= 2 and _GIVES_A_CONSTANT.search(" ".join(words)):
            continue
        position = sum(at < mutant.start for at, _ in shapes[span])
        edit = (position, mutant.operator, [word for _, word in _shape(mutant.replacement)])
        yield digest(words, edit), digest(content, mutant.start, mutant.replacement), mutant


def _shape(code: str) -> Iterator[tuple[int, str]]:
    """Its tokens with their offsets, with all names alike and all values alike."""
    for token in _TOKEN.finditer(code):
        if token.lastgroup != "comment":
            yield token.start(), token[0] if token[0] in _KEYWORDS else token.lastgroup or token[0]
