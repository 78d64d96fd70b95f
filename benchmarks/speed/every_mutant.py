"""`couldfail verify`, made to try every mutant where it would stop at the first kill, and to time that step."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from couldfail.cli.main import main
from couldfail.engine.mutation import EveryMutant, Group, Mutation
from couldfail.syntax.mutants import PUT_BACK, TRAP

plain_run = Mutation.run


def timed_run(mutation: Mutation, groups: Sequence[Group], *arguments: Any, **options: Any) -> None:
    mutants = [each for group in groups for each in group.mutants if each.operator not in (PUT_BACK, TRAP)]
    if mutants and not Path(sys.argv[1]).exists():
        every = EveryMutant(mutation.trial, witnesses={case.id for case in mutation.trial.passing})
        before = cpu_seconds()
        every.in_forks(mutants)
        figures = {"cpu": cpu_seconds() - before, "tried": len(every.fates), "killed": len(every.kills)}
        Path(sys.argv[1]).write_text(json.dumps(figures))
    plain_run(mutation, groups, *arguments, **options)


def cpu_seconds() -> float:
    """With the sandbox's processes that are still running, and those that they have waited for."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))


if __name__ == "__main__":
    Mutation.run = timed_run
    raise SystemExit(main(["verify", "--json"]))
