"""Whether what a change removed was in use. Every doubt means that it was."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of
from couldfail.engine.related_tests import module_name
from couldfail.engine.sides import Sides
from couldfail.runners.families import family_for
from couldfail.syntax.parts import Part

_FOUND_BY_FRAMEWORKS = re.compile(
    r"(^|/)(migrations|migrate|versions|commands|templatetags|plugins|pages|routes|bin|scripts)/"
    r"|(^|/)(__main__|main|manage|admin|signals|tasks|wsgi|asgi|page|route|middleware)\.\w+$"
)
_NO_CODE = re.compile(r"\.(png|jpe?g|gif|webp|svg|ico|woff2?|ttf|mp[34]|pdf|[mp]o|lock|map)$")


@dataclass
class DeadCode:
    sides: Sides

    def file(self, change: FileChange) -> bool:
        """Imports of it that are left behind are for the check of names, or the compiler, to find."""
        name = posixpath.basename(change.path)
        if family_of(name) in (None, "other") or _FOUND_BY_FRAMEWORKS.search(change.path):
            spelling = name if family_of(name) in (None, "other") else module_name(change.path)
            return self._lost_a_use(spelling, change.path) and not self._files_with(spelling)
        *_, folder, stem = ["", *change.path.rpartition(".")[0].split("/")]
        spellings = (f"{folder}.{stem}", f"{folder}/{name}") if folder else (name,)
        return not any(map(self._files_with, spellings))

    def part(self, path: str, part: Part) -> bool:
        name = part.title.rpartition(".")[2]
        if not part.names:
            return False
        is_private = re.match(r"[_#](?!_)", name) and not part.text.startswith("@")
        if part.is_called_by_convention and not is_private and not self._lost_a_use(name, path, part):
            return False
        users = self._files_with(name)
        if part.outer or family_for(path).package_is_folder:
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
