"""The reporter's conditions against ours, as a report tells it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from couldfail.core.proofs import NoRepro
from couldfail.core.report import Finding, Level
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Gap, Reason
from couldfail.prove.conditions import kinds
from couldfail.prove.conditions.branches import Branch, ranked, usage_in
from couldfail.prove.conditions.machine import match_machine
from couldfail.prove.conditions.masking import masked
from couldfail.prove.conditions.variables import Match, match_variables
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited

_ASK = "Ask the reporter for `couldfail prove snapshot -o FILE`, or KEY=VALUE lines, and give that as --reporter-env."
_MATCH = "Run it on a machine like the reporter's. Give a variable that was not applied with --env, if you trust it."
_MEND = "Mend its syntax errors, which are what slows the parser."


class ConditionsComparison:
    def __init__(self, proof: NoRepro, tree: Tree) -> None:
        self.reporter = reporter = proof.reporter
        self.usage = usage_in(tree, proof.run)
        self.variables = match_variables(reporter, proof, self.usage, tree.repository.root) if reporter else Match()
        self.machine = match_machine(reporter, proof, tree) if reporter else Match()
        self.unmatched = [*self.machine.unmatched, *self.variables.unmatched]
        present = {*inherited(), *proof.env, *self.variables.applied} - {*self.variables.removed}
        branched = [name for name in self.usage.branches if not kinds.is_set_by_the_run(name)]
        theirs = reporter.variables if reporter else {}
        self.unset = ranked(self.usage, (name for name in branched if name not in present), theirs)
        self.ours_alone = ranked(self.usage, (name for name in branched if name in present - theirs.keys()), ())

    @property
    def under(self) -> str:
        """Reads on from a count of runs."""
        if self.reporter is None:
            return ""
        applied = masked(self.variables.applied)
        telling = [name for name in applied if name in self.usage.read or not self.reporter.is_dump]
        names = sorted(telling, key=lambda name: name not in self.usage.branches)
        changes = [*names, *(f"no {name}" for name in self.variables.removed if name in self.usage.read)]
        what = "conditions" if self.reporter.complete and not self.unmatched else "variables"
        return f" under the reporter's {what}" + (f" ({some_of(changes)})" if changes else "")

    def gap(self, counts: str) -> Gap | None:
        if self.reporter is None:
            why = f"{counts}, but the reporter's conditions are unknown"
            if self.unset:
                places = some_of([f"{branch.name} ({branch.place})" for branch in self.unset])
                why += f", and the code branches on {plural(len(self.unset), 'variable')} unset here: {places}"
            return Gap(Reason.BLIND, why, _ASK)
        if self.unmatched:
            names = some_of([difference.name for difference in self.unmatched], 5)
            return Gap(Reason.BLIND, f"{counts}, but not under the reporter's conditions: {names} not matched", _MATCH)
        if self.usage.unread:
            files = some_of([f"{path} {why}" for path, why in self.usage.unread.items()])
            return Gap(Reason.BLIND, f"{counts}, but not every branch on a variable is known: {files}", _MEND)
        return None

    def findings(self) -> Iterator[Finding]:
        """For runs that did not fail."""
        for difference in self.unmatched:
            place = next(iter(self.usage.branches.get(difference.name, ())), None)
            yield _at(place, "condition-differs", Level.BLOCK, str(difference))
        if self.reporter is None:
            for branch in self.unset:
                yield _at(branch, "unset-variable", Level.BLOCK, f"{branch.name} is unset here, and {_decides(branch)}")
        elif not (self.reporter.complete or self.reporter.is_dump):
            for branch in (each for each in self.ours_alone if not kinds.is_of_the_session(each.name)):
                message = f"{branch.name} is set here, the reporter does not name it, and {_decides(branch)}"
                yield _at(branch, "unreported-variable", Level.NOTICE, message)

    def evidence(self) -> dict[str, Any]:
        return {
            "applied": sorted(self.variables.applied),
            "removed": self.variables.removed,
            "unmatched": msgspec.to_builtins(self.unmatched),
            "ignored": [*self.machine.ignored, *self.variables.ignored],
            "unset": [{"name": branch.name, "path": branch.path, "line": branch.line} for branch in self.unset],
        }


def _decides(branch: Branch) -> str:
    path, line = branch.decided_at
    elsewhere = f" at {path}:{line}" if path and (path, line) != (branch.path, branch.line) else ""
    return f"the {'code' if branch.path else 'command'} branches on it{elsewhere}"


def _at(branch: Branch | None, rule: str, level: Level, message: str) -> Finding:
    path, line = (branch.path, branch.line) if branch and branch.path else (None, None)
    return Finding(rule, level, path, line, message)
