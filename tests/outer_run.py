"""When couldfail judges this repository, its probes and shims must not reach the couldfail that is under test."""

import os
from pathlib import Path


def without_outer_run(environment):
    if "COULDFAIL_RUN" not in environment:
        return dict(environment)
    slot = str(Path(environment["COULDFAIL_RUN"]).parent / "cache")
    folders = [folder for folder in environment["PATH"].split(os.pathsep) if not folder.startswith(slot)]
    theirs = ("COULDFAIL_RUN", "COULDFAIL_SLOT", "COULDFAIL_MARK", "NODE_OPTIONS")
    own = {"PATH": os.pathsep.join(folders), "PYTHONPATH": str(Path(__file__).parents[1] / "src")}
    return {name: value for name, value in environment.items() if name not in theirs} | own
