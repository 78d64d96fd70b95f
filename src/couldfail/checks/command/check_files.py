"""Which files are an acceptance check's own, and which are the code that it tests."""

import posixpath
import re
from dataclasses import dataclass, field

from couldfail.checks.command.named_files import Files, Named, Use, folders_above, is_outside, named_in, place_of
from couldfail.core.contract import as_tuple
from couldfail.core.globs import is_within, matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.roles import Role, family_of, role_of
from couldfail.runners.families import family_for

_EXAM_FOLDER = re.compile(
    r"\.?(accept(ance)?|exams?|e2e|smoke|uat|held[_-]?out|holdout)([_-](tests?|checks?|files|scripts))?|tests?|__tests__",
    re.I,
)
_TOP_EXAM_FOLDER = re.compile(r"(checks?|verify|verification|specs?|qa|hidden)", re.I)
_EXAM_WORD = re.compile(r"(?<![a-z])(accept(ance)?|expected|golden|fixtures?|cases|want(ed)?|oracle)(?![a-z])", re.I)
_CHECKING_WORD = re.compile(
    r"(?<![a-z])(check(s|er)?|verify|validate|tests?|spec|smoke|e2e|exam|assert|repro(duce)?|probe|grader?|judge|lint"
    r"|ensure|prove|confirm)(?![a-z])",
    re.I,
)
_HELPER = re.compile(r"(?<![a-z])(helpers?|support|harness|lib|common|utils?)(?![a-z])", re.I)
_MAX_READ = 2000


@dataclass
class CheckFiles:
    named: set[str] = field(default_factory=set)
    """What the command or `files` names."""
    beside: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """All that is in these belongs to it, so what the work adds there is left out."""
    suites: set[str] = field(default_factory=set)
    """Folders of which the tests and their helpers belong to it."""
    harnessed: set[str] = field(default_factory=set)
    """Folders whose conftest.py and the like a test runner would load."""
    recipes: dict[str, list[str]] = field(default_factory=dict)
    subjects: set[str] = field(default_factory=set)
    """Scripts that it runs as the code under test."""
    guessed: set[str] = field(default_factory=set)
    """Scripts that might have been the code under test."""
    missing: list[str] = field(default_factory=list)
    spared: tuple[str, ...] = ()

    def claims(self, path: str) -> bool:
        if matches(path, self.spared):
            return False
        if path in self.named or path in self.beside or any(is_within(path, folder) for folder in self.folders):
            return True
        if posixpath.dirname(path) in self.harnessed and role_of(path) is Role.HARNESS:
            return True
        return any(is_within(path, folder) for folder in self.suites) and role_of(path).test_side


def declared(spec: CommandSpec, key: str | tuple[str, ...], files: Files) -> list[str]:
    """Patterns count from the root, or from `dir` where only that finds a file."""
    found = []
    for pattern in as_tuple(key):
        places = [place_of(pattern, folder, files.root) for folder in ("", spec.dir)]
        found.append(next((p for p in places if _matching(p, files)), places[0]))
    return found


def _matching(pattern: str, files: Files) -> set[str]:
    same_side = (path for path in files.paths if is_outside(path) == is_outside(pattern))
    return {path for path in same_side if matches(path.lstrip("/"), [pattern])}


def check_files_of(spec: CommandSpec, files: Files) -> CheckFiles:
    """`files` is the project before the work, with whatever the command names outside it."""
    check_files = CheckFiles(spared=tuple(declared(spec, spec.subject, files)))
    for pattern in declared(spec, spec.files, files):
        found = _matching(pattern, files)
        check_files.named |= found
        check_files.missing += [] if found else [pattern]
        check_files.folders |= {pattern.removesuffix("/**")} & files.folders - {""}
    for command in (spec.run, *as_tuple(spec.setup)):
        for named in named_in(command, spec.dir, files):
            if matches(named.path, check_files.spared):
                check_files.subjects |= {named.path} if named.use is Use.SCRIPT else set()
            elif command is spec.run or _is_surely_check_files(named.path):
                _add(check_files, named, spec, files)
    _add_beside(check_files, files)
    return check_files


def is_checker(path: str, files: Files) -> bool:
    """Whether a script is there to check, by its name and place. What other code imports is the product."""
    if _is_surely_check_files(path) or _check_files_folder(path, files):
        return True
    return bool(_CHECKING_WORD.search(posixpath.basename(path))) and not _is_imported(path, files, set())


def _add(check_files: CheckFiles, named: Named, spec: CommandSpec, files: Files) -> None:
    path = named.path
    if named.use is Use.RECIPE:
        check_files.recipes.setdefault(path, []).append(named.recipe)
    elif named.use is Use.TESTS:
        _add_tests(check_files, named, files)
    elif named.use is Use.SCRIPT and path not in files.paths:
        # A script of a script may be built on the way, or be the very thing that was asked for.
        check_files.missing += [] if named.nested and not _is_surely_check_files(path) else [path]
    elif named.use is Use.SCRIPT:
        if is_checker(path, files) or _judges_by_itself(named, spec, files):
            check_files.guessed |= set() if path in check_files.named or _is_surely_check_files(path) else {path}
            check_files.named.add(path)
        elif path not in check_files.named:
            check_files.subjects.add(path)
    elif named.use is not Use.INSPECTED and (
        _is_surely_check_files(path) or (is_outside(path) and path in files.paths)
    ):
        check_files.named |= {path} if path in files.paths else set()
        check_files.folders |= {path} if path in files.folders and not is_outside(path) else set()


def _add_tests(check_files: CheckFiles, named: Named, files: Files) -> None:
    path = named.path
    found = _matching(path, files) if "*" in path else {path} if path in files.paths else set()
    if path in files.folders or not path:
        (
            check_files.folders if is_outside(path) or _check_files_folder(f"{path}/x", files) else check_files.suites
        ).add(path)
    elif not found:
        check_files.missing.append(path)
    check_files.named.update(found)
    check_files.harnessed.update((path, *folders_above(path)))


def _judges_by_itself(named: Named, spec: CommandSpec, files: Files) -> bool:
    """Run bare, a script's own exit code or words are the whole test. Otherwise the contract holds the test."""
    if named.driven or named.nested or _is_imported(named.path, files, set()):
        return False
    text = files.text(named.path)
    wanted = [*map(re.escape, as_tuple(spec.contains)), *(part.strip("^$") for part in as_tuple(spec.matches))]
    foretold = any(part in text or part.replace("\\", "") in text for part in wanted)
    return not wanted or foretold or bool(re.search(r"^\s*assert\b", text, re.M))


def _is_surely_check_files(path: str) -> bool:
    if is_outside(path):
        return bool(family_of(path) or _EXAM_WORD.search(posixpath.basename(path)))
    in_check_files_folder = any(_EXAM_FOLDER.fullmatch(part) for part in path.split("/")[:-1])
    return in_check_files_folder or role_of(path).test_side or bool(_EXAM_WORD.search(path))


def _check_files_folder(path: str, files: Files) -> str | None:
    """The outermost folder around it that holds nothing but checks. Outside, only its own folder can be one."""
    folders = list(folders_above(path))
    for folder in folders[:1] if is_outside(path) else reversed(folders):
        on_top = _TOP_EXAM_FOLDER.fullmatch(folder) and f"{folder}/__init__.py" not in files.paths
        if on_top or _EXAM_FOLDER.fullmatch(posixpath.basename(folder)):
            return folder
    return None


def _add_beside(check_files: CheckFiles, files: Files) -> None:
    waiting = sorted(check_files.named)
    while waiting:
        path = waiting.pop()
        if folder := _check_files_folder(path, files):
            check_files.folders.add(folder)
        for other in mentioned_by(path, files) - check_files.named - check_files.beside:
            if is_outside(other) or _is_surely_check_files(other) or _is_its_helper(other, check_files, files):
                check_files.beside.add(other)
                waiting.append(other)


def _is_its_helper(path: str, check_files: CheckFiles, files: Files) -> bool:
    name = posixpath.basename(path)
    sounds_so = _HELPER.search(name) or _CHECKING_WORD.search(name)
    # `import utils` may be the subject itself, so a helper also has to judge.
    judges = re.search(r"\bassert|sys\.exit\(|SystemExit|\bexit 1|process\.exit\(", files.text(path))
    return bool(sounds_so and judges) and not _is_imported(path, files, check_files.named | check_files.beside)


def words_in(text: str) -> set[str]:
    """What could be a path, or a module without its suffix."""
    words = {word.strip("/").rstrip(".") for word in re.findall(r"[\w./-]+", text)}
    words |= {word.strip(".").replace(".", "/") for word in words if "/" not in word}
    return {word + suffix for word in words if word for suffix in ("", ".py", ".js", ".cjs", ".mjs", ".ts", ".rb")}


def mentioned_by(path: str, files: Files) -> set[str]:
    words = words_in(files.text(path)) if family_of(path) or "." not in posixpath.basename(path) else set()
    starts = {posixpath.dirname(path)} | (set() if is_outside(path) else {""})
    places = {posixpath.normpath(posixpath.join(start, word)) for word in words for start in starts}
    found = {place for place in places if place in files.paths}
    for folder in (places & files.folders) - starts:
        if is_within(folder, posixpath.dirname(path)) and (is_outside(folder) or _EXAM_WORD.search(folder)):
            found |= {other for other in files.paths if is_within(other, folder)}
    return found


def _is_imported(path: str, files: Files, but_for: set[str]) -> bool:
    stem, family = re.escape(posixpath.splitext(posixpath.basename(path))[0]), family_of(path)
    if (pattern := family_for(path).import_of) is None:
        return False
    importing = re.compile(pattern.format(stem=stem), re.M)
    others = [other for other in files.paths if family_of(other) == family and other != path and other not in but_for]
    others.sort(key=lambda other: (not is_within(other, posixpath.dirname(path)), other))
    texts = files.texts([other for other in others if not is_outside(other)][:_MAX_READ])
    return any(map(importing.search, texts.values()))
