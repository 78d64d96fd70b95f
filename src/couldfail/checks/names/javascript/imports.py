"""Imports that lead nowhere, names that their module does not export, and calls of functions that have gone."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.names.diagnostics import Diagnostic, Kind, only_new, paths_on_base
from couldfail.checks.names.javascript.modules import Import, calls_of_lost, imports_of, source_of
from couldfail.checks.names.javascript.resolution import Modules, is_relative, package_of, target_of
from couldfail.checks.names.rules import BROKEN_NAME, LIKELY_BROKEN, MAYBE_BROKEN
from couldfail.checks.names.scope import Scope, is_product, module_name
from couldfail.core.readings import Found
from couldfail.core.report import Finding
from couldfail.core.roles import role_of

_BUILT = re.compile(r"(^|/)(dist|build|out|pkg|node_modules|_*generated_*|gen|\.\w+)(/|$)|[$+!]|\.(gen|generated)\b")


def files_to_read(diff: Diff, scope: Scope, texts: Mapping[str, str]) -> list[str]:
    """Of the files that did not change, only those that import a changed one, or one that passes its names on."""
    stems = {module_name(change.old_path) for change in diff.changes if change.old_path}
    passing_on = {module_name(path) for path, text in texts.items() if re.search(r"^export \*", text, re.M)}
    naming = re.compile(rf"""[/'"]({"|".join(map(re.escape, sorted(stems | passing_on)))}|\.\.?|index)[/.'"?]""")
    return sorted(scope.edited | {path for path in scope.referrers if naming.search(texts[path])})


class ImportSearch:
    def __init__(
        self,
        diff: Diff,
        is_installed: Callable[[str], bool],
        is_ignored: Callable[[Sequence[str]], bool],
        tick: Callable[[], None],
    ) -> None:
        """`tick` raises when time is up."""
        self._diff, self._is_ignored, self._tick = diff, is_ignored, tick
        self._base, self._work = Modules(diff.base, is_installed), Modules(diff.work, is_installed)

    def findings(self, texts: Mapping[str, str]) -> Iterator[Finding]:
        """`texts` are the work's files to look at."""
        diff = self._diff
        on_work = dict(fault for path, text in texts.items() for fault in self._faults(path, text, self._work))
        old = diff.base.texts(paths_on_base(on_work, diff.changes)) if on_work else {}
        on_base = [each for path, text in old.items() for each, _ in self._faults(path, text, self._base)]
        for each in only_new(list(on_work), on_base, diff.changes):
            if rule := self._rule_for(each, on_work[each]):
                yield rule.at(each.path, each.line, each.message)
        for change in (change for change in diff.changes if change.path in texts and change.removed):
            before, after = source_of(change.path, change.old), source_of(change.path, change.new)
            if isinstance(before, Found) and isinstance(after, Found):
                yield from self._left_behind(change.path, calls_of_lost(before.value, after.value))

    def _left_behind(self, path: str, calls: Iterator[tuple[str, int]]) -> Iterator[Finding]:
        for name, line in calls:
            # Scripts on one page share their functions.
            declaration = re.compile(rf"(function|class|const|let|var)\s+{re.escape(name)}\b|\.{re.escape(name)}\s*=")
            if not any(declaration.search(change.added_text()) for change in self._diff.changes):
                yield LIKELY_BROKEN.at(path, line, f"{name} is still called, and the change removed it")

    def _rule_for(self, each: Diagnostic, imported: Import) -> Rule | None:
        old_path = next((c.old_path for c in self._diff.changes if c.path == each.path), each.path) or each.path
        if not is_relative(imported.specifier):
            if imported.guarded:
                return None
            return LIKELY_BROKEN if is_product(each.path) and not imported.only_types else MAYBE_BROKEN
        if each.kind is Kind.MODULE:
            target = target_of(each.path, imported.specifier)
            if target.startswith("..") or self._is_ignored([target + end for end in ("", ".js", ".ts", "/index.js")]):
                return None
            if not self._base.resolve(old_path, imported.specifier):
                return None if imported.guarded or _BUILT.search(imported.specifier) else LIKELY_BROKEN
        elif role_of(each.path).test_side and re.search(r"^__|[mM]ock", each.name):
            return None  # The runner may put another module in its place.
        if imported.guarded:
            return MAYBE_BROKEN
        return LIKELY_BROKEN if each.kind is Kind.ATTRIBUTE or imported.only_types else BROKEN_NAME

    def _faults(self, path: str, text: str, modules: Modules) -> Iterator[tuple[Diagnostic, Import]]:
        self._tick()
        source = source_of(path, text)
        for each in imports_of(source.value) if isinstance(source, Found) else ():
            specifier = each.specifier
            if not is_relative(specifier):
                if (package := package_of(specifier)) and modules.lacks_package(path, package):
                    message = f"the package {package} is not installed, and no package.json names it"
                    yield Diagnostic(Kind.MODULE, path, each.line, package, message), each
            elif not modules.resolve(path, specifier):
                # By its last part, which stays as it is when the importing file moves.
                name = specifier.rpartition("/")[2]
                yield Diagnostic(Kind.MODULE, path, each.line, name, f"there is no module {specifier}"), each
            elif (each.names or each.reads) and (exports := modules.exports(path, specifier)):
                by_name = Kind.MEMBER if exports.is_standard else Kind.ATTRIBUTE
                for kind, taken in ((by_name, each.names), (Kind.ATTRIBUTE, each.reads)):
                    for name, line in (pair for pair in taken if pair[0] not in exports.names):
                        yield Diagnostic(kind, path, line, name, f"{specifier} does not export {name}"), each
