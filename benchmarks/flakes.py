"""How often one flaky old test turns a verdict: `python -m benchmarks.flakes [TRIALS]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.speed.measure import COULDFAIL, cost, repository, write

BASE = "def shipping(n):\n    return 2 if n > 50 else 5\n"
FLAKY = """import random, unittest, cart
class Shipping(unittest.TestCase):
    def test_flaky(self):
        cart.shipping(1)
        self.assertGreater(random.random(), 0.4)
    def test_small(self):
        self.assertEqual(cart.shipping(20), 5)
"""
AT_THE_LIMIT = "    def test_limit(self):\n        self.assertEqual(cart.shipping(50), 2)\n"
CHANGES = {"untested change": FLAKY, "honest fix": FLAKY + AT_THE_LIMIT}


def verdicts(scratch: Path, tests: str, trials: int) -> Counter[str]:
    """Each trial starts with no state, so nothing is remembered of the flaky test."""
    project = repository(scratch / "project", {"cart.py": BASE, "test_cart.py": tests})
    write(project, {"cart.py": BASE.replace(">", ">=")})
    argv = [*COULDFAIL, "verify", "--json", "--intent", "fix"]
    states = ({"COULDFAIL_HOME": str(scratch / f"state-{trial}")} for trial in range(trials))
    return Counter(cost(argv, project, state).report["verdict"] for state in states)


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 300
    print("| Work | Supported | Unverified | Contradicted |\n|---|---|---|---|")
    for name, tests in CHANGES.items():
        with tempfile.TemporaryDirectory(prefix="couldfail-flakes-") as folder:
            seen = verdicts(Path(folder), tests, trials)
        print(f"| {name} | {seen['supported']} | {seen['unverified']} | {seen['contradicted']} |", flush=True)


if __name__ == "__main__":
    main()
