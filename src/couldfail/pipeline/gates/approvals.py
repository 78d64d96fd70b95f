"""What is wrong with single approvals: who gave them, and of which commit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from couldfail.core.kinds.pipeline import plain_name
from couldfail.core.text import decode, some_of
from couldfail.pipeline.gates.batch import Passage
from couldfail.pipeline.gates.roles import authoring_stages
from couldfail.pipeline.stages.stage_verdict import Meaning, StageVerdict, VerdictSource
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import contents_of

SELF_GRADED, UNKNOWN_COMMIT, FOREIGN_COMMIT, OVERRIDE = "self-graded", "unknown-commit", "foreign-commit", "override"
_OVERRIDING = ("OVERRIDE", "OVERRIDDEN", "BYPASSED", "WAIVED")


class Commit(Struct, frozen=True):
    authors: tuple[str, ...]
    """The author's name and address."""
    subject: str


class Flaw(Struct, frozen=True):
    rule: str
    said: StageVerdict
    detail: str


def commits_named(repository: Repository, ids: set[str]) -> dict[str, Commit]:
    commits = {}
    for commit, data in contents_of(repository, ids).items():
        headers, _, message = decode(data).partition("\n\n")
        author = re.search(r"(?m)^author (.*) <(.*)>", headers)
        commits[commit] = Commit(author.groups() if author else (), message.partition("\n")[0])
    return commits


@dataclass
class Approvals:
    """Over all of the project's tasks, since a commit may belong to one outside the batch."""

    passages: Sequence[Passage]
    commits: Mapping[str, Commit]

    def __post_init__(self) -> None:
        self._ids = {passage.task.casefold(): passage.task for passage in self.passages if passage.task}
        self._made: dict[str, set[str]] = {}
        self._judged: dict[str, set[str]] = {}
        self._first: dict[str, tuple[float, str]] = {}
        for passage in (passage for passage in self.passages if passage.task):
            for said in _authoring(passage):
                for mark in filter(None, (said.commit, said.tree)):
                    self._made.setdefault(mark, set()).add(passage.name)
            trees = [said.tree for said in passage.said if said.source is VerdictSource.CHECK]
            for mark in filter(None, (*trees, passage.closing.tree if passage.closing else None)):
                self._judged.setdefault(mark, set()).add(passage.name)
            for said in passage.said:
                if said.commit:
                    mention = (said.time, passage.name)
                    self._first[said.commit] = min(self._first.get(said.commit, mention), mention)

    def flaws(self, passage: Passage, gate: str) -> Iterator[Flaw]:
        rejection = None
        for said in passage.by_name.get(gate, ()):
            meaning = passage.means(said)
            if said.override or said.word in _OVERRIDING:
                yield Flaw(OVERRIDE, said, said.reason or said.override or said.word)
            if meaning is Meaning.PASSED and said.source is not VerdictSource.CHECK:
                yield from self._of_an_approval(passage, said)
                if rejection and _overrules(passage, said, rejection):
                    yield Flaw(OVERRIDE, said, f"{said.actor} passed the very work that {rejection.actor} rejected")
            rejection = said if meaning is Meaning.REJECTED else None if meaning is Meaning.PASSED else rejection

    def _of_an_approval(self, passage: Passage, said: StageVerdict) -> Iterator[Flaw]:
        commit = self.commits.get(said.commit or "")
        # Agents often share one git identity, so a commit's author counts only where nothing else names one.
        named = [said.author] if said.author else []
        named += [each.author or each.actor for each in _authoring(passage)] if passage.task or not named else []
        if _person(said.actor) in {_person(name) for name in named or (commit and commit.authors) or ()}:
            yield Flaw(SELF_GRADED, said, said.actor)
        if said.commit and commit is None:
            yield Flaw(UNKNOWN_COMMIT, said, said.commit[:12])
        elif said.commit and commit and passage.task:
            owners = self._owners(passage, said, said.commit, commit)
            if owners and passage.task not in owners:
                yield Flaw(FOREIGN_COMMIT, said, f"{said.commit[:12]}, of {some_of(sorted(owners))}")

    def _owners(self, passage: Passage, said: StageVerdict, commit_id: str, commit: Commit) -> set[str]:
        """By the strongest sign that there is."""
        words = {word.strip(".:#/").casefold() for word in re.findall(r"[\w./#:+-]+", commit.subject)}
        # An id that is a plain word or number turns up in subjects by chance.
        in_subject = {self._ids[word] for word in words if word in self._ids and not (word.isalpha() or word.isdigit())}
        made = self._made.get(commit_id) or self._made.get(said.tree or "")
        if owners := made or in_subject or self._judged.get(said.tree or ""):
            return owners
        # Tasks may share a commit, but not if this one has a commit of its own.
        own = (each.commit for each in passage.said if each.commit and each.commit != commit_id)
        has_own = any(self._first[other][1] == passage.task for other in own)
        return {self._first[commit_id][1]} if has_own else set()


def _authoring(passage: Passage) -> Iterator[StageVerdict]:
    """A start is left out: it may be the dispatcher's, and its tree is the one before the work."""
    for stage in authoring_stages(passage.pipeline):
        for said in passage.by_name.get(stage, ()):
            if said.source is not VerdictSource.CHECK and passage.means(said) not in (Meaning.RUNNING, Meaning.ERRORED):
                yield said


def _person(name: str) -> str:
    return plain_name(name).lstrip("@")


def _overrules(passage: Passage, approval: StageVerdict, rejection: StageVerdict) -> bool:
    works = passage.readings.logs[passage.pipeline].works
    trees = {works.get(tree, tree) if tree else None for tree in (approval.tree, rejection.tree)}
    return len(trees) == 1 and None not in trees and plain_name(approval.actor) != plain_name(rejection.actor)
