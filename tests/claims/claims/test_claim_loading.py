"""The stop hook reads every final message, so little may be loaded for it."""

import subprocess
import sys

import pytest

_PROGRAM = "import sys, couldfail.claims.parser.detect as d; d.read_statement(sys.argv[1]); print(*sys.modules)"


@pytest.mark.parametrize(("report", "needs_rules"), [("It returns a list of names.", False), ("Tests pass.", True)])
def test_only_what_a_report_needs_is_loaded(report, needs_rules):
    result = subprocess.run([sys.executable, "-c", _PROGRAM, report], capture_output=True, text=True, check=True)
    loaded = set(result.stdout.split())
    assert ("couldfail.claims.parser.reader" in loaded) is needs_rules
    assert loaded.isdisjoint({"msgspec", "dataclasses"})
