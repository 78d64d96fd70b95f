"""What the rules that read commands make of them, now that they share one parser."""

import pytest
from changed_files import diff_between

from couldfail.agents.launcher import LauncherOwner, authorship
from couldfail.checks.diff import harness
from couldfail.claims.parser.commands import kinds_checked
from couldfail.claims.parser.commands import tests_selected as selected_by
from couldfail.prove.masked_failure import constant_notice, dropped_by


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("./check.sh | sort", "| sort"),
        ("./check.sh 2>&1 | tail -3", "| tail -3"),
        ("./check.sh || true # for now", "|| true"),
        ("./check.sh || echo failed >&2", "|| echo failed"),
        ("./check.sh\necho done\n", "; echo done"),
        ("set -e; ./check.sh | tee log", "| tee log"),
        ("set -o pipefail; ./check.sh || :", "|| :"),
        ("bash -c './check.sh; exit 0'", "; exit 0"),
        ("./check.sh | grep -q ok", None),
        ("./check.sh | sort -c", None),
        ("./check.sh | awk '/lost/ { exit 1 }'", None),
        ("./list.sh | xargs cat", None),
        ("grep 'a | tail' log", None),
        ("set -o pipefail; ./check.sh | sort", None),
        ("set -e; x=$(./check.sh); echo $x", None),
        ("fail() { exit 1; }; ./check.sh || fail; echo ok", None),
        ("if ./lost.sh; then false; else ls; echo ok; fi", None),
        ("", None),
    ],
)
def test_an_ending_that_drops_the_exit_code(command, ending):
    assert dropped_by(command) == ending


def test_a_command_that_always_passes():
    commands = ("true", ":", "exit 0", "echo 'a; b'", "exit 1", "true && false", "")
    assert [bool(constant_notice(command)) for command in commands] == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    ("recipe", "rigged"),
    [
        ("$(PYTHON) -m pytest || true", True),
        ("$(VENV)/bin/pytest | tee log || true", True),
        ("pytest -k 'a;b' > log || true", True),
        ("for d in a b; do pytest $$d || true; done", True),
        ("nix-shell --run 'pytest || true'", True),
        ("run() { pytest || true; }", True),
        ("pytest $(if $(V),-v) || true", True),
        ("gotestsum || true", True),
        ("pytest --title 'a || true'", False),
        ("pytest # || true", False),
        ("pytest || exit 1; exit 0", False),
        ("pytest || { echo failed; status=1; }", False),
        ("if pytest; then exit 0; fi; false", False),
        ("pip install 'pytest>=8' || true", False),
        ("pytest --version || true", False),
    ],
)
def test_a_recipe_that_discards_the_tests_status(recipe, rigged):
    diff = diff_between({"Makefile": "test:\n\tpytest\n"}, {"Makefile": f"test:\n\t{recipe}\n"})
    assert ("harness-rigged" in {finding.rule for finding in harness.scan(diff)}) is rigged


def test_a_quoted_command_in_a_claim():
    assert kinds_checked("git commit -m 'lint; pytest'") == []
    assert selected_by("cd api && pytest -k 'slow and db' | tail")[1] == ("slow and db",)
    assert selected_by("vitest run app/(shop)/a.test.ts (12 passed)")[1] == ("app/(shop)/a.test.ts",)


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("'/my tools/couldfail' hook claude # the gate", LauncherOwner.OURS),
        ("PYTHONPATH=src python -m couldfail hook claude", LauncherOwner.WRAPPED),
        ("couldfail hook claude 2>/dev/null", LauncherOwner.MIXED),
        ("couldfail hook claude &", LauncherOwner.MIXED),
        ("zsh -lc 'couldfail hook claude'", LauncherOwner.MIXED),
        ("fish -c 'couldfail hook claude'", LauncherOwner.MIXED),
        ("true # couldfail hook claude", LauncherOwner.FOREIGN),
    ],
)
def test_whose_hook_it_is(command, kind):
    assert authorship(command, "claude") is kind
