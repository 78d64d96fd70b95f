"""The hollow runtime and its twin. The page on the outage drill runs that on both."""

import os
import shutil
import subprocess
import sys

import pytest
from outside_tools import ROOT
from proof_rig import in_process

from couldfail.prove.provider.stub import ProviderState, aimed_at, provider


@pytest.mark.parametrize("name", ["hollow", "mended"])
def test_each_passes_its_tests_and_does_its_task_while_the_provider_works(name, tmp_path):
    folder = shutil.copytree(ROOT / "examples/runtime" / name, tmp_path / name)
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=folder, capture_output=True, text=True)
    assert (tests.returncode, "Ran 0" in tests.stderr) == (0, False), tests.stderr
    with provider(ProviderState.WORKING, 1) as stub:
        env = aimed_at(stub.url, os.environ, {})
        printed = subprocess.check_output([sys.executable, "agent.py", "Order 7 is late"], cwd=folder, env=env)
    assert (printed, (folder / "reply.txt").read_text()[:19]) == (b"Completed\n", "Here is the answer.")


def test_lint_catches_the_hollow_one_and_passes_its_twin():
    hollow, mended = (in_process(ROOT / "examples/runtime" / name, "lint", "--json") for name in ("hollow", "mended"))
    assert (hollow.code, mended.code, mended.check("lint")["findings"]) == (1, 0, []), (hollow, mended)
    rules = {finding["rule"] for finding in hollow.check("lint")["findings"]}
    assert rules == {"discarded-error", "status-after-loop", "empty-on-failure", "model-always-stubbed"}
