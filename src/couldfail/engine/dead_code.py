"""Whether what a change removed was in use. Every doubt means that it was."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of
from couldfail.engine.related_tests import module_name
from couldfail.engine.sides import Sides
from couldfail.runners.families import family_for
from couldfail.syntax.languages.language import Link
from couldfail.syntax.parts import Part

_FOUND_BY_FRAMEWORKS = re.compile(
    r"(^|/)(migrations|migrate|versions|commands|templatetags|plugins|pages|routes|bin|scripts)/"
    r"|(^|/)(__main__|main|manage|admin|signals|tasks|wsgi|asgi|page|route|layout|middleware|models|handler)\.\w+$"
)
_NO_CODE = re.compile(r"\.(png|jpe?g|gif|webp|svg|ico|woff2?|ttf|mp[34]|pdf|[mp]o|lock|map)$")


def is_found_by_frameworks(path: str) -> bool:
    return _FOUND_BY_FRAMEWORKS.search(path) is not None


@dataclass
class DeadCode:
    sides: Sides

    def file(self, change: FileChange, parts: Sequence[Part] = ()) -> bool:
        """Imports of it that are left behind are for the check of names, or the compiler, to find."""
        name = posixpath.basename(change.path)
        is_code = family_of(name) not in (None, "other")
        spelling = module_name(change.path) if is_code else name
        went_with_a_use = self._lost_a_use(spelling, change.path)
        if not is_code or is_found_by_frameworks(change.path):
            return went_with_a_use and not self._files_with(spelling)
        *_, folder, stem = ["", *change.path.rpartition(".")[0].split("/")]
        if any(map(self._files_with, (f"{folder}.{stem}", f"{folder}/{name}") if folder else (name,))):
            return False
        defined = [part for part in parts if not part.outer and (part.function or part.owner or "(" in part.text)]
        return went_with_a_use or not any(self.may_be_called_unnamed(change.path, part) for part in defined)

    def may_be_called_unnamed(self, path: str, part: Part) -> bool:
        """Not if it is private, or if the change also takes out or renames a use of it."""
        name = part.short_name
        is_private = re.fullmatch(r"[_#](?!_).*[^_]", name) and not part.is_registered
        is_local = part.outer and part.outer.function and not part.is_registered
        if is_private or is_local or not part.is_called_by_convention:
            return False
        # A route is used by its address.
        addresses = re.findall(r"""["'`](/[\w/.-]*\w)""", part.head) if part.is_registered or not part.names else []
        return not any(self._lost_a_use(word, path, part) for word in (*([name] if part.names else ()), *addresses))

    def link(self, path: str, link: Link, *, was_used: bool) -> bool:
        """For an import or an export that is gone. Importing a module of the project can be all that it is for."""
        if link.name in ("", "*", "_") or (not was_used and "/".join(link.target[-2:]) in self._modules):
            return False
        passes_it_on = not link.target or module_name(path) != posixpath.basename(path).partition(".")[0]
        return not (passes_it_on and self._files_with(link.name) & self._files_with(module_name(path)) - {path})

    @cached_property
    def _modules(self) -> set[str]:
        stems = (path.rpartition(".")[0].split("/") for path in self.sides.work.paths if role_of(path) is Role.SOURCE)
        return {"/".join(stem[-2:]) for stem in stems}

    def part(self, path: str, part: Part) -> bool:
        name = part.short_name
        if self.may_be_called_unnamed(path, part):
            return False
        users = self._files_with(name)
        if "." in part.title or family_for(path).package_is_folder:
            return not users
        # A method, or another module, can have a name of its own that is spelt the same.
        module = module_name(path)
        use = re.compile(rf"(?:\b{re.escape(module)}[.:]+|(?<![\w$.])(?<!def )(?<!fn )){re.escape(name)}(?![\w$])")
        return not any(use.search(self._product[user]) for user in users & {path, *self._files_with(module)})

    def _lost_a_use(self, name: str, path: str, part: Part | None = None) -> bool:
        own = range(part.line, part.line + part.text.count("\n") + 1) if part else None
        return any(
            _holds(line, name)
            for place, number, line in self._removed_lines
            if place != path or (own is not None and number not in own)
        )

    @cached_property
    def _removed_lines(self) -> list[tuple[str, int, str]]:
        return [
            (change.path, number, line)
            for change in self.sides.changes
            if change.role is not Role.DOCS
            for number, line in enumerate(change.old.split("\n"), 1)
            if number in change.removed
        ]

    def _files_with(self, word: str) -> set[str]:
        return {path for path, text in self._product.items() if word in text and _holds(text, word)}

    @cached_property
    def _product(self) -> dict[str, str]:
        work = self.sides.work
        return work.texts(p for p in work.paths if role_of(p) in (Role.SOURCE, Role.DATA) and not _NO_CODE.search(p))


def _holds(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text) is not None
