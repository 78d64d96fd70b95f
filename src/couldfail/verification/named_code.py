"""Holds each function, class or test that a report names as added or changed to the change itself."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from couldfail.claims.claim_audit import Heard
from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.ruling import refuted, unshown
from couldfail.claims.parser.model import Action, Claim
from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Found
from couldfail.core.roles import Role, family_of
from couldfail.syntax.parts import Part, parts_of
from couldfail.syntax.source import parse
from couldfail.workspace.changes import changes_between
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import Tree

MAX_NAMES, MAX_FILES = 40, 30
_NEXT = "Make that change, or take the claim back."


class NamedCode:
    def __init__(self, repository: Repository, base: str, work: str) -> None:
        self._work, self._changes = Tree(repository, work), changes_between(repository, base, work)

    def not_borne_out(self, claims: Sequence[Claim], unwritten: Sequence[Claim]) -> Iterator[Heard]:
        """`unwritten` are those that the transcript does not bear out either, as it may for a file that git ignores."""
        found = [(claim, self._why_not(claim, claim in unwritten)) for claim in claims[:MAX_NAMES]]
        # Where none was touched, the names may be no list of edits at all.
        is_list_of_edits = any(claim.names[0] in self._touched for claim, _ in found)
        for claim, why in found:
            if why and is_list_of_edits and claim.action and not claim.names[0].isupper():
                yield Heard(claim, refuted("no-change", why, _NEXT, None))
            elif why:
                yield Heard(claim, unshown(ruling.UNCONFIRMED, why))

    def _why_not(self, claim: Claim, is_unwritten: bool) -> str:
        (name,) = claim.names
        if name in self._touched or any(each.unread for each in self._changes if family_of(each.path)):
            return ""
        if claim.action is Action.CREATED and any(name in each.added_text() + each.path for each in self._changes):
            return ""
        if not (paths := self._files_with(name)):
            return f"`{name}` is nowhere in the work" if is_unwritten else ""
        texts = self._work.texts(filter(family_of, paths)) if len(paths) <= MAX_FILES else {}
        parts = [part for path, text in texts.items() for part in _parts(path, text)]
        own = [part for part in parts if part.short_name == name and (part.function or part.owner)]
        if not own or _words(own) & _with_their_users(self._changed_names, parts):
            return ""
        return f"`{name}` in {own[0].source.path} is as it was on the base"

    @cached_property
    def _changed_names(self) -> set[str]:
        old_and_new = ((each.old, _parts(each.path, each.new)) for each in self._changes)
        changed = (part for old, parts in old_and_new for part in parts if part.text not in old)
        return {name.rpartition(".")[2] for part in changed for name in part.names}

    @cached_property
    def _touched(self) -> set[str]:
        """A test that only imports or calls something has not changed it."""
        product = (each for each in self._changes if each.role is not Role.TEST)
        lines = "\n".join(f"{each.added_text()}\n{each.removed_text()}" for each in product)
        return self._changed_names | set(re.findall(r"\w+", lines))

    def _files_with(self, name: str) -> list[str]:
        found = self._work.repository.attempt("grep", "-lIzF", "-e", name, self._work.id)
        if found.code > 1:
            raise UnavailableError(f"git could not search for {name}: {found.complaint}")
        return [entry.partition(":")[2] for entry in split_nul(found.stdout)]


def _parts(path: str, text: str) -> list[Part]:
    reading = parse(path, text)
    return parts_of(reading.value).parts if isinstance(reading, Found) else []


def _words(parts: Sequence[Part]) -> set[str]:
    return {word for part in parts for word in re.findall(r"\w+", part.text)}


def _with_their_users(names: set[str], parts: Sequence[Part]) -> set[str]:
    uses = [(part.short_name, _words([part])) for part in parts]
    while more := {name for name, words in uses if words & names} - names:
        names = names | more
    return names
