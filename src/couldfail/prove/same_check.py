"""Makes two builds differ in their code alone: the check's own files are the same in both."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from couldfail.checks.command.check_files import CheckFiles, check_files_of, is_checker, mentioned_by
from couldfail.checks.command.named_files import Files, Use, is_outside, is_shell_script, named_in
from couldfail.checks.command.recipes import recipe
from couldfail.core.change import FileChange
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within, matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.proofs import Comparison
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of, role_of
from couldfail.engine.sides import Sides
from couldfail.prove.context import Build, ProofContext
from couldfail.runners.families import family_for
from couldfail.syntax.shell import Call, calls_in
from couldfail.workspace.changes import changes_between
from couldfail.workspace.trees import Entry, Tree

_REPLAYS = re.compile(r"(?<![a-z])(replay|stress|hammer|soak|trigger|outcome|mechanism|reached|regression)(?![a-z])")
_ASSERTS = re.compile(r"\bassert\b|exit\(0 if |exit\((int\()?not |process\.exit\([^)\n]+\? *[01] *:")
_AFTER_A_BUG = re.compile(r"(?<![a-z])(bug|issue|poc|crash|race|flaky|incident|scenario)(?![a-z])")
_PROGRAMS = re.compile(r"(?<![a-z])(main|app|cli|index|manage|server?|service|worker|daemon|agent)(?![a-z])")
_JUDGES = re.compile(r"(?:==|!=|[<>]|\bnot\b).*\s*(?:.*\n\s*)?(?:(?:sys\.|process\.)?exit\((?!0\))|raise |throw )")
_INPUTS = re.compile(r"(?<![a-z])(inputs?|payloads?|samples?|repro|replay|testdata|trigger)(?![a-z])")
_COMPARERS = ("diff", "cmp", "comm")
_NOTICES = 20


@dataclass
class Pair:
    broken: Tree
    fixed: Tree
    sides: Sides
    own: frozenset[str]
    """What the command runs or reads as part of the check."""
    notices: tuple[Finding, ...]
    replaced: tuple[str, ...]
    """Files of the check that the broken build had in another version."""

    @property
    def alike(self) -> bool:
        return self.broken.id == self.fixed.id

    def is_product(self, path: str) -> bool:
        return path not in self.own and self.sides.is_product(path)


def pair_for(command: str, proof: Comparison, context: ProofContext, broken: Build) -> Pair:
    fixed = _with_lent_files(command, proof, context, broken)
    check_files = _check_files(command, proof, fixed)
    changes = changes_between(context.repository, broken.content.id, fixed.id)
    subjects = {
        path
        for path in check_files.guessed | check_files.subjects
        if not _checks(path, check_files, broken.content, fixed)
    }
    own = (
        check_files.named
        | check_files.beside
        | {path for path in check_files.subjects if not matches(path, check_files.spared)}
    ) - subjects
    data = _data_read(command, proof.dir or "", own, _files(fixed))
    # It goes by name, as a file of settings may well be what was fixed.
    own |= {path for path in data if _INPUTS.search(path.lower())}
    own |= _read_by_the_check_alone(command, check_files, own, changes, fixed) - subjects
    sides = Sides(broken.content, fixed, [replace(c, role=_role(c, check_files, own, subjects)) for c in changes], ())
    shared = [path for change in sides.tests for path in (change.path, change.old_path) if path]
    tree = broken.content.with_entries({path: sides.base_code.entry(path) for path in shared})
    replaced = sorted({path for path in shared if path in broken.content and not matches(path, check_files.spared)})
    changed = sorted((subjects | (data - own)).intersection(change.path for change in sides.code))
    notes = [(path, "this is part of the check, so both builds have the fixed one's version") for path in replaced]
    notes += [
        (path, "this is taken for code under test; if it is the check, name it with --files")
        for path in changed
        if not matches(path, check_files.spared)
    ]
    notices = tuple(Finding("check-files", Level.NOTICE, path, None, note) for path, note in notes[:_NOTICES])
    return Pair(tree, fixed, sides, frozenset(own), notices, tuple(replaced))


def under_test(command: str, spec: CommandSpec, tree: Tree) -> tuple[set[str], set[str]]:
    """The code that a check could run, and the data that it names. Scripts that have no other code are that code."""
    check_files = check_files_of(spec, _files(tree))
    own = {
        path
        for path in check_files.named | check_files.beside
        if path not in check_files.guessed or _checks(path, check_files, tree, tree)
    }
    own |= {path for path in check_files.subjects if _checks(path, check_files, tree, tree)}
    data = {path for path in _data_read(command, spec.dir, own, _files(tree)) - own if role_of(path) is Role.DATA}
    texts = tree.texts(_product_code(tree, own) | (check_files.guessed | check_files.subjects) - own)
    code = {path for path, text in texts.items() if text.strip()}
    return code or (set() if data else own), data


def _product_code(tree: Tree, own: set[str]) -> set[str]:
    return {path for path in tree.paths if path not in own and role_of(path) is Role.SOURCE}


def _read_by_the_check_alone(
    command: str, check_files: CheckFiles, own: set[str], changes: list[FileChange], tree: Tree
) -> set[str]:
    """Changed data, or modules of mere constants, that a check of code holds its expectations in."""
    plain = {c.path for c in changes if c.role is Role.DATA or (c.role is Role.SOURCE and _only_values(c))} - own
    plain = {path for path in plain if path in tree and not matches(path, check_files.spared)}
    if not plain:
        return set()
    tests = (
        p for p in tree.paths if role_of(p).test_side and any(is_within(p, folder) for folder in check_files.suites)
    )
    checks = tree.texts(path for path in (*own, *tests) if family_of(path) or "." not in posixpath.basename(path))
    product = tree.texts(_product_code(tree, own | plain) | check_files.subjects - own)
    scripts = [command, *(text for path, text in checks.items() if is_shell_script(path, _files(tree)))]
    return expectations_among(plain, checks, product, scripts)


def expectations_among(
    paths: Iterable[str], checks: dict[str, str], product: dict[str, str], scripts: list[str]
) -> set[str]:
    """Those that the check reads, and that the product neither names nor is handed. Both are given as texts by path."""
    check, code = "\n".join([*scripts, *checks.values()]), "\n".join(product.values())
    parts = {posixpath.splitext(part)[0] for path in product for part in path.split("/")}
    if parts.isdisjoint(re.findall(r"[\w-]+", check)):
        return set()  # A check that uses no code is a check of the data.
    defined = set(re.findall(r"\b(?:def|class|function|func|fn)\s+(\w+)", code)) - {"open", "read", "load", "loads"}
    calls = [call for script in scripts for call in calls_in(script)]
    given = " ".join(" ".join((*call.words, call.input_file)) for call in calls if _runs_one_of(call, parts, checks))
    twins = {posixpath.splitext(path)[0] for path in checks}

    def handed_over(path: str) -> bool:
        name = re.escape(posixpath.basename(path))
        callees = re.findall(rf"(?<![\w.])([\w.]+)\([^()\n]*(?<![\w.-]){name}(?![\w.-])", check)
        return _names(given, path) or any(c.split(".")[0] in parts or c.split(".")[-1] in defined for c in callees)

    read = (path for path in paths if _names(check, path) or posixpath.splitext(path)[0] in twins)
    return {path for path in read if not (_names(code, path) or handed_over(path))}


def _runs_one_of(call: Call, parts: set[str], checks: Iterable[str]) -> bool:
    """Whether it starts the product, by the name of one of its files or folders."""
    started = {posixpath.splitext(posixpath.basename(word))[0] for word in call.words[:3]}
    own = {posixpath.splitext(posixpath.basename(path))[0] for path in checks}
    return call.program not in _COMPARERS and started.isdisjoint(own) and not started.isdisjoint(parts)


def _names(text: str, path: str) -> bool:
    """By its name, its bare stem as an import or a string, or its folder as a string or the start of a pattern."""
    folder, name = posixpath.split(path)
    stem, folder = re.escape(posixpath.splitext(name)[0]), re.escape(posixpath.basename(folder))
    ways = [rf"(?<![\w.-]){re.escape(name)}(?![\w-])", rf"""["'/]{stem}["']"""]
    ways += [rf"\b(?:import|from)\b[^\n]*\b{stem}\b"] if family_of(path) else []
    ways += [rf"""["'/]{folder}/?["']|\b{folder}/[*{{$%]"""] if folder else []
    return any(re.search(way, text) for way in ways)


def _only_values(change: FileChange) -> bool:
    scripted = family_for(change.path).import_of is not None
    return scripted and change.old_path is not None and "(" not in change.old + change.new


def _check_files(command: str, proof: Comparison, tree: Tree) -> CheckFiles:
    spec = replace(proof.as_check(command), files=proof.files, subject=proof.subject)
    return check_files_of(spec, _files(tree))


def _files(tree: Tree) -> Files:
    return Files(tree.repository.root, tree.listing.keys(), tree.texts)


def _with_lent_files(command: str, proof: Comparison, context: ProofContext, broken: Build) -> Tree:
    """A check is often written after both builds, and is then in the working tree alone."""
    fixed = context.judged.content
    for lender in (Tree(context.repository, context.checkout.content), broken.content):
        check_files = _check_files(command, proof, lender)
        if lender is broken.content:
            # The fix may remove what it tests, and then the check must find that gone.
            files = _files(lender)
            wanted = {path for path in check_files.named if path not in check_files.guessed or is_checker(path, files)}
        else:
            wanted = {
                path
                for path in (*check_files.named, *check_files.beside, *check_files.subjects)
                if path not in broken.content
            }
        lent: dict[str, Entry | None] = {p: lender.entry(p) for p in wanted if p not in fixed and not is_outside(p)}
        fixed = fixed.with_entries(lent)
    for flag, patterns in (("--files", proof.files), ("--subject", proof.subject)):
        for pattern in patterns:
            places = [pattern, posixpath.normpath(posixpath.join(proof.dir or "", pattern))]
            if not any(matches(path, places) for path in (*fixed.paths, *broken.content.paths)):
                raise UsageError(f"{flag} {pattern} matches no file of either build")
    return fixed


def _checks(path: str, check_files: CheckFiles, broken: Tree, fixed: Tree) -> bool:
    """Whether a script that the command runs is there to check, or is itself the program that had the bug."""
    name = posixpath.basename(path).lower()
    if path not in broken or is_checker(path, _files(fixed)) or _REPLAYS.search(name):
        return True
    text, before = broken.text(path) or "", _files(broken)
    if _ASSERTS.search(text):
        return True
    if _PROGRAMS.search(name) or not any(map(family_of, mentioned_by(path, before) - {path})):
        return False
    if _AFTER_A_BUG.search(name):
        return True
    # Only what is run bare: a script that is given arguments or input is being tried out.
    if path not in check_files.guessed:
        return False
    if is_shell_script(path, before):
        return any((call.captured or call.filters) and _runs_a_file(call, before) for call in calls_in(text))
    return bool(_JUDGES.search(text))


def _runs_a_file(call: Call, files: Files) -> bool:
    return any(
        named.use is Use.SCRIPT and named.path in files.paths
        for named in named_in(shlex.join(call.words), call.folder, files)
    )


def _data_read(command: str, folder: str, scripts: set[str], files: Files) -> set[str]:
    """Files other than code that the command hands on, or that the check's scripts name."""
    given = {named.path for named in named_in(command, folder, files) if named.use is Use.INPUT}
    given.update(*(mentioned_by(path, files) for path in scripts))
    return {path for path in given if path in files.paths and not family_of(path)}


def _role(change: FileChange, check_files: CheckFiles, own: set[str], subjects: set[str]) -> Role:
    path = change.path
    if matches(path, check_files.spared) or path in subjects:
        return Role.SOURCE
    rewritten = any(
        recipe(path, change.old, n) != recipe(path, change.new, n) for n in check_files.recipes.get(path, ())
    )
    if path in own or check_files.claims(path) or rewritten:
        return Role.SUPPORT
    return change.role
