"""`couldfail verify`, made to try every mutant where it would stop at the first kill, and to time that step."""

import json
import os
import sys
from pathlib import Path

from couldfail.cli.main import main
from couldfail.engine.mutation import Mutation

plain_run = Mutation.run


def timed_run(mutation: Mutation, **options: bool) -> None:
    before = sum(os.times()[:4])
    plain_run(mutation, **options)
    figures = {"cpu": sum(os.times()[:4]) - before, "tried": len(mutation.fates), "killed": len(mutation.kills)}
    Path(sys.argv[1]).write_text(json.dumps(figures))


if __name__ == "__main__":
    Mutation.run = timed_run
    Mutation._confirmations = 0
    Mutation._group = lambda _, mutant: repr(mutant)
    raise SystemExit(main(["verify", "--json"]))
