"""Brings a run's variables as close to the reporter's as is safe, and says what still differs."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from couldfail.core.proofs import Conditions, NoRepro
from couldfail.core.secrets import MASK
from couldfail.core.text import one_line
from couldfail.prove.conditions import kinds
from couldfail.prove.conditions.branches import Usage
from couldfail.prove.conditions.masking import is_masked, masked
from couldfail.workspace.variables import inherited, relocated


class Difference(Struct, frozen=True):
    name: str
    reporter: str | None
    """Masked. None where it is unset or missing."""
    here: str | None
    why: str = ""
    """Why it was not matched."""

    def __str__(self) -> str:
        theirs, ours = ("absent" if side is None else one_line(side, 60) or '""' for side in (self.reporter, self.here))
        return f"{self.name} is {theirs} for the reporter and {ours} here" + (f"; {self.why}" if self.why else "")


@dataclass
class Match:
    applied: dict[str, str] = field(default_factory=dict)
    """Not masked."""
    removed: list[str] = field(default_factory=list)
    unmatched: list[Difference] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """These differ, and nothing suggests that they matter."""


def match_variables(reporter: Conditions, proof: NoRepro, usage: Usage, checkout: Path) -> Match:
    matcher = _Matcher(reporter, proof, usage, checkout)
    for name, value in sorted(reporter.variables.items()):
        matcher.take(name, value)
    if reporter.complete or reporter.is_dump:
        for name in sorted(matcher.here.keys() - reporter.variables.keys()):
            matcher.drop(name)
    return matcher.match


class _Matcher:
    def __init__(self, reporter: Conditions, proof: NoRepro, usage: Usage, checkout: Path) -> None:
        self.reporter, self.usage, self.match = reporter, usage, Match()
        self.chosen: dict[str, str | None] = {**proof.env, **_set_by(proof.run)}
        """What the caller's own flags and command set, or unset. That always wins."""
        own = {**inherited(), **self.chosen}
        self.here = {name: value for name, value in own.items() if value is not None}
        self.cleared = re.search(r"\benv +(-i|-|--ignore-environment) ", proof.run) is not None
        self.theirs_shown, self.ours_shown = masked(reporter.variables), masked(self.here)
        self.moved = reporter.variables
        if reporter.root and reporter.root != "/":
            self.moved = relocated(reporter.variables, Path(reporter.root), checkout)

    def take(self, name: str, given: str) -> None:
        if kinds.is_of_the_session(name):
            return self._compare_session(name)
        if kinds.is_identity(name) and name not in self.usage.read:
            return self._ignore(name)
        value = given if given == os.environ.get(name) else self.moved[name]
        danger = kinds.danger_of(name, value)
        if name in self.chosen:
            # Where their value cannot be used, the caller's stands in for it.
            stands_in = name in self.here and (danger or is_masked(value) or "$" in self.here[name])
            if not stands_in and self.chosen[name] not in (value, given):
                self._differs(name, "your command or --env overrides it")
        elif self.cleared:
            self._differs(name, "your command clears the environment")
        elif is_masked(value) and value != os.environ.get(name):
            self._compare_masked(name, value)
        elif danger and value != os.environ.get(name):
            if kinds.is_for_installing(name) and name not in self.usage.read:
                return self._ignore(name)
            self._differs(name, f"not applied, as {danger}")
        else:
            self.match.applied[name] = value
        return None

    def drop(self, name: str) -> None:
        """For a variable that is set here, and that the reporter did not have."""
        telling = name in self.usage.branches or kinds.is_read_by_runtimes(name)
        if kinds.is_of_the_session(name):
            self._compare_session(name)
        elif name in self.chosen:
            if telling:
                self._differs(name, "your command or --env sets it")
        elif telling or (self.reporter.complete and not (kinds.is_identity(name) or kinds.is_needed_here(name))):
            self.match.removed.append(name)

    def _compare_session(self, name: str) -> None:
        theirs, ours = self.reporter.variables.get(name), self.here.get(name)
        places = [place for place in self.usage.branches.get(name, ()) if not place.aside]
        differs = (theirs is None) != (ours is None) or (theirs != ours and any(each.by_value for each in places))
        # Unlike the lines of a dump, one that the reporter picked out is there for a reason.
        picked = not (self.reporter.complete or self.reporter.is_dump) and name in self.usage.read and theirs != ours
        if ((places and differs) or picked) and not kinds.is_set_by_the_run(name):
            use = "branches on" if places else "reads"
            self._differs(name, f"it belongs to one machine or login, but the code {use} it")
        elif theirs is not None:
            self._ignore(name)

    def _compare_masked(self, name: str, value: str) -> None:
        by_value = any(place.by_value for place in self.usage.branches.get(name, ()))
        alike = name in self.here and (self.ours_shown.get(name) in (value, MASK) or value == MASK)
        if name not in self.usage.read and not kinds.is_read_by_runtimes(name):
            self.match.ignored += [] if alike else [name]
        elif by_value or not alike:
            self._differs(name, "its value is masked, and the code reads it")

    def _ignore(self, name: str) -> None:
        if self.reporter.variables[name] != os.environ.get(name):
            self.match.ignored.append(name)

    def _differs(self, name: str, why: str) -> None:
        ours = None if self.cleared and name not in self.chosen else self.ours_shown.get(name)
        self.match.unmatched.append(Difference(name, self.theirs_shown.get(name), ours, why))


def _set_by(command: str) -> Mapping[str, str | None]:
    """As in `CI=0 pytest`, `env -u CI pytest` and `unset CI; pytest`."""
    word = r"""(?>[^\s;&|()'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*+"""
    start = r"(?:^|[;&|(\n]|\b(?:env|export|cross-env)(?: +-u *\w+| +-\w*)* )"
    chosen: dict[str, str | None] = {}
    for names in re.findall(r"\bunset((?: +(?:-v|\w+))+)|\benv((?: +(?:-u *|--unset[= ])\w+)+)", command):
        chosen |= dict.fromkeys(re.sub(r"--unset=?|-[uv]", " ", "".join(names)).split())
    for assignments in re.findall(rf"{start}\s*((?:[A-Za-z_]\w*={word} *)+)", command):
        for name, value in re.findall(rf"(\w+)=({word})", assignments):
            chosen[name] = "".join(shlex.split(value))
    return chosen
