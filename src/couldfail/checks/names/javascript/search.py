"""Follows imports in this process, and then asks Node and the project's compiler in the sandbox."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from couldfail.checks.diff.rule import Diff
from couldfail.checks.names.diagnostics import Diagnostic, Kind, only_new, paths_on_base
from couldfail.checks.names.javascript import syntax, typescript
from couldfail.checks.names.javascript.imports import ImportSearch, files_to_read
from couldfail.checks.names.javascript.interface import differences
from couldfail.checks.names.javascript.modules import COMPONENTS
from couldfail.checks.names.rules import BROKEN_SYNTAX, PARTLY_CHECKED
from couldfail.checks.names.scope import MAX_FILES, Scope, folders_above, scope_of
from couldfail.checks.names.scratch_runs import MAX_RUN_SECONDS, Runs
from couldfail.core.change import FileChange
from couldfail.core.limits import past_limit
from couldfail.core.report import Finding
from couldfail.core.roles import family_of
from couldfail.core.text import one_line, plural
from couldfail.workspace.trees import Tree

MAX_COMPILED_PROJECTS = 8


class Search:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._context = runs, runs.context
        # A file of any kind may have been imported.
        self._changes = [
            c for c in runs.context.changes if _is_code(c.path) or c.deleted or c.old_path not in (None, c.path)
        ]

    def close(self) -> None:
        """Nothing runs meanwhile."""

    @cached_property
    def _texts(self) -> dict[str, str]:
        return self._context.work.texts(filter(_is_code, self._context.work.paths))

    @cached_property
    def _scope(self) -> Scope:
        changes = [each if _is_code(each.path) else replace(each, old="", new="") for each in self._changes]
        return scope_of(changes, self._texts, differences)

    def findings(self) -> Iterator[Finding]:
        context, first = self._context, self._changes[0].path
        context.deadline.check()
        if sum(map(_is_code, context.work.paths)) > MAX_FILES:
            yield PARTLY_CHECKED.at(first, None, past_limit("the project", MAX_FILES, "JavaScript files"))
            return
        if self._scope.left_out:
            yield PARTLY_CHECKED.at(first, None, f"{plural(self._scope.left_out, 'file')} went unchecked")
        diff = Diff(self._changes, context.base, context.work)
        paths = files_to_read(diff, self._scope, self._texts)
        search = ImportSearch(diff, self._is_installed, self._runs.is_ignored, context.deadline.check)
        found = list(search.findings({path: self._texts[path] for path in paths}))
        yield from found
        compiled: set[str] = set()
        told = {(finding.path, finding.line) for finding in found}
        yield from (each for each in self._by_compiler(compiled) if (each.path, each.line) not in told)
        edited = [change for change in self._changes if change.path in self._scope.edited - compiled]
        for change, line in syntax.unparsed(edited):
            refusal = self._refusal_by_node(change)
            if refusal != "" and (rule := syntax.rule_for(change, node_refuses=bool(refusal))):
                yield rule.at(change.path, line, f"it does not parse: {refusal or 'its brackets do not match'}")

    def _is_installed(self, path: str) -> bool:
        above = self._context.repository.root.parents if path.startswith("node_modules/") else ()
        return any((folder / path).exists() for folder in (*self._context.borrowed.roots, *above))

    def _refusal_by_node(self, change: FileChange) -> str | None:
        """Empty if Node takes the file as a script or as a module, and None if it cannot say."""
        if not change.path.endswith(syntax.PLAIN) or not shutil.which("node"):
            return None
        with self._runs.holding(self._context.work, self._runs.spec_for(change.path)) as scratch:
            file = shlex.quote(str(scratch.root / change.path))
            ran = scratch.run(f"node --check - <{file} || node --input-type=module --check - <{file}", MAX_RUN_SECONDS)
        faults = re.findall(r"^SyntaxError: (.*)", ran.printed, re.M)
        return "" if not ran.code else str(faults[1]) if len(faults) == 2 else None

    def _by_compiler(self, compiled: set[str]) -> Iterator[Finding]:
        """Adds to `compiled` the files that a compiler has read."""
        groups: dict[tuple[str, str], list[str]] = {}
        # In plain JavaScript that did not change, it would find no more than following the imports did.
        typed = {path for path in self._scope.referrers if path.endswith(typescript.TYPED)}
        for path in sorted(path for path in self._scope.edited | typed if not path.endswith(COMPONENTS)):
            if self._was_compiled(path):
                compiled.add(path)
                continue
            programs = (posixpath.join(folder, typescript.PROGRAM) for folder in folders_above(path))
            if program := next(
                (each for each in programs if any((root / each).exists() for root in self._context.borrowed.roots)),
                None,
            ):
                groups.setdefault((program, typescript.settings_for(path, self._context.work.listing)), []).append(path)
        ordered = sorted(groups.items(), key=lambda group: self._scope.edited.isdisjoint(group[1]))
        for _, paths in ordered[MAX_COMPILED_PROJECTS:]:
            yield PARTLY_CHECKED.at(paths[0], None, past_limit("the change", MAX_COMPILED_PROJECTS, "projects"))
        for (program, settings), paths in ordered[:MAX_COMPILED_PROJECTS]:
            try:
                yield from self._compiled(program, settings, paths)
                compiled.update(paths)
            except typescript.CompilerError as error:
                why = f"the project's TypeScript could not check it: {one_line(str(error), 160)}"
                yield PARTLY_CHECKED.at(paths[0], None, why)

    def _was_compiled(self, path: str) -> bool:
        """By the project's own type check, with nothing to keep that from reporting what this one would."""
        if path not in self._context.compiled or not path.endswith(typescript.TYPED):
            return False
        work = self._context.work
        settings = work.texts(each for each in work.paths if "tsconfig" in each).values()
        return not typescript.SILENCER.search(self._texts[path]) and not any("noCheck" in text for text in settings)

    def _compiled(self, program: str, settings: str, paths: Sequence[str]) -> Iterator[Finding]:
        base, work = self._context.base, self._context.work

        def ask(tree: Tree, files: Sequence[str]) -> list[Diagnostic]:
            with self._runs.holding(tree, self._runs.spec_for(paths[0])) as scratch:
                return typescript.compile_in(scratch, tree, program, settings if settings in tree else "", files)

        on_work = [each for each in ask(work, paths) if not self._is_in_a_comment(each)]
        if unparsed := {each.path: each for each in reversed(on_work) if each.kind is Kind.SYNTAX}:
            # The compiler goes no further. It may also not be the one that reads this file, so our grammar must agree.
            broken = list(syntax.unparsed([change for change in self._changes if change.path in unparsed]))
            for change, _ in broken:
                fault = unparsed[change.path]
                yield BROKEN_SYNTAX.at(fault.path, fault.line, f"it does not parse: {fault.message}")
            if not broken:
                raise typescript.CompilerError(f"it cannot parse {next(iter(unparsed))}")
            return
        rules = {each: typescript.rule_for(each, self._scope, is_known=self._is_known(each)) for each in on_work}
        suspects = [each for each in on_work if rules[each]]
        old = [p for p in sorted(paths_on_base(suspects, self._changes)) if _is_code(p) and not p.endswith(COMPONENTS)]
        on_base = ask(base, old) if suspects and old else []
        for each in {(e.path, e.key): e for e in reversed(only_new(on_work, on_base, self._changes))}.values():
            if rule := rules[each]:
                yield rule.at(each.path, each.line, one_line(each.message, 240))

    def _is_in_a_comment(self, each: Diagnostic) -> bool:
        """In JavaScript the compiler reads the types of JSDoc, which nothing runs."""
        line = "".join(self._texts.get(each.path, "").split("\n")[each.line - 1 : each.line])
        return not each.path.endswith(typescript.TYPED) and (line.lstrip().startswith("*") or "/**" in line)

    def _is_known(self, each: Diagnostic) -> bool:
        others = (text for path, text in self._texts.items() if path not in self._scope.edited and path != each.path)
        use = re.compile(rf"(?<![\w$]){re.escape(each.name)}(?![\w$])")
        return not each.path.endswith(typescript.TYPED) and any(
            each.name in text and use.search(text) for text in others
        )


def _is_code(path: str) -> bool:
    return family_of(path) == "javascript"
