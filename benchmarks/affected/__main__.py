"""`python -m benchmarks.affected`. It edits and commits in the checkouts that it is given, so give it scratch ones."""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.affected.recall import recall
from benchmarks.affected.seeds import seeds
from benchmarks.affected.stops import Bench, Pair
from couldfail.syntax.mutants import Mutant


def _row(title: str, pairs: Sequence[Pair], target: str) -> None:
    """A stop with no decision counts as the slowest."""
    ours = statistics.median(float("inf") if pair.ours is None else pair.ours for pair in pairs)
    peer, decided = statistics.median(pair.peer for pair in pairs), sum(pair.ours is not None for pair in pairs)
    figures = f"{ours:.2f} s beside the peer's {peer:.2f} s: {ours / peer:.2f}x (target {target})"
    print(f"{title}: {figures}; {decided} of {len(pairs)} decided")


def _stops(bench: Bench, arguments: argparse.Namespace) -> None:
    bench.new_session()
    try:
        bench.run_peer()
        bench.wait_until_idle(arguments.patience)
        found: list[tuple[Mutant, Pair]] = []
        for fault, pair in bench.regressions(seeds(bench.root, arguments.files, arguments.seed), arguments.regressions):
            found.append((fault, pair))
            print(f"{fault.path}:{fault.line}: {pair}", flush=True)
        _row("Until the block", [pair for _, pair in found], "0.5x")
        fixes = []
        for fault, _ in found[: arguments.fixes]:
            fixes.append(bench.fix(fault, arguments.patience))
            print(f"the fix of {fault.path}:{fault.line}: {fixes[-1]}", flush=True)
        if fixes:
            _row("Until a fix's affected tests and controls are done", fixes, "1.5x")
    finally:
        bench.hook("SessionEnd")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--files", default="", help="a pattern for the source files that get faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--regressions", type=int, default=9)
    parser.add_argument("--fixes", type=int, default=5)
    parser.add_argument("--patience", type=float, default=60, help="seconds to wait for the work ahead")
    parser.add_argument("--peer", nargs=2, metavar=("CHECKOUT", "COMMAND"), help="without it, recall is measured")
    parser.add_argument("--bail", default="-x", help="the peer's option to end at the first failure")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    if arguments.peer:
        _stops(Bench(root, Path(arguments.peer[0]), arguments.peer[1], arguments.bail), arguments)
    else:
        print(dict(recall(root, seeds(root, arguments.files, arguments.seed), arguments.regressions)))


main()
