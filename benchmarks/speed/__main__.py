"""Measures couldfail against its speed and memory targets. Run it on an idle machine."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.mutants import mutation_rate
from benchmarks.speed.size import ignored_dependencies, large_change
from benchmarks.speed.stopping import idle_stop, slow_suite
from benchmarks.speed.transcripts import long_audits
from benchmarks.speed.waiting import confinement, first_verify, repeat

PARTS = {
    "repeat": repeat,
    "mutants": mutation_rate,
    "dependencies": ignored_dependencies,
    "large": large_change,
    "audit": long_audits,
    "idle": idle_stop,
    "slow": slow_suite,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=list(PARTS), default=[name for name in PARTS if name != "slow"])
    parser.add_argument(
        "--project",
        type=Path,
        action="append",
        default=[],
        help="a checkout with its .venv and a suite of 3 s or more, whose last commit is judged; may be repeated",
    )
    parser.add_argument("--sandbox", action="store_true", help="also measure what each sandbox adds; needs Linux")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    met = True
    print("| Measure | Figure | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="couldfail-speed-") as folder:
        scratch = Path(folder)
        os.environ["COULDFAIL_HOME"] = str(scratch / "state")
        measures = [first_verify, confinement] if arguments.sandbox else [first_verify]
        parts = [measure(scratch, project.resolve()) for project in arguments.project for measure in measures]
        for row in (row for part in (*parts, *(PARTS[name](scratch) for name in arguments.only)) for row in part):
            print(
                f"| {row.measure} | {row.figure} | {row.target} | {row.target and ('yes' if row.met else 'NO')} |",
                flush=True,
            )
            met &= row.met
    if not arguments.project:
        print("The first verify was not measured: name a real suite with --project.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
