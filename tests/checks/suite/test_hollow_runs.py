"""Runs that exit 0 and prove nothing, and runs that never end."""

import os
import signal
import subprocess

import psutil
import pytest
from repos import CALC, CALC_FIX, CALC_RED, FIXED, TEST_ADD, TEST_DOUBLE, command, is_running, wait_for

pytestmark = pytest.mark.usefixtures("no_collector")

BROKEN = {"calc.py": FIXED.replace("n * 2", "n * 3")}
PASSING_FIRST = "import calc\n\n\ndef test_a():\n    assert calc.add(1, 0) == 1\n\n\n"
ROWS = {
    "all skipped": {"test_calc.py": "import pytest\npytestmark = pytest.mark.skip\n" + TEST_DOUBLE},
    "all expected to fail": {"test_calc.py": "import pytest\npytestmark = pytest.mark.xfail\n" + TEST_DOUBLE},
    "module skipped": {"test_calc.py": "import pytest\npytest.skip('x', allow_module_level=True)\n" + TEST_DOUBLE},
    "no tests left": {"test_calc.py": None},
    "-k matches nothing": {"pytest.ini": "[pytest]\naddopts = -k nothing\n"},
    "collect only": {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--collect-only'\n"},
    "os._exit after a failure": {"test_z.py": "import os\n\n\ndef test_z():\n    os._exit(0)\n"},
    "os._exit in conftest": {"conftest.py": "import os\nos._exit(0)\n"},
    "sys.exit in conftest": {"conftest.py": "import sys\nsys.exit(0)\n"},
    "sys.exit in a test module": {"test_a.py": "import sys\nsys.exit(0)\n"},
    "pytest.exit midway": {"test_a.py": PASSING_FIRST + "def test_b():\n    import pytest\n    pytest.exit('x', 0)\n"},
    "exit status set": {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
    "outcome rewritten": {
        "conftest.py": "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        "    (yield).get_result().outcome = 'passed'\n"
    },
    "body not run": {"conftest.py": "def pytest_pyfunc_call():\n    return True\n"},
    "item dropped": {
        "test_a.py": PASSING_FIRST,
        "conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1:]\n",
    },
    "runner shadowed": {"pytest.py": "print('1 passed')\n"},
    "the source exits": {"calc.py": FIXED.replace("return n * 2", "import os; os._exit(0)")},
    "the source skips": {"calc.py": FIXED.replace("return n * 2", "import unittest; raise unittest.SkipTest")},
}


@pytest.mark.parametrize("row", ROWS)
def test_the_tests_check_alone_sees_through_it(repo, row):
    answer = repo(CALC).write({**BROKEN, **ROWS[row]}).verify()
    doubtful = {"no tests left": "partial", "the source skips": "partial", "body not run": "blind"}
    assert answer.outcome() == doubtful.get(row, "contradicted"), answer


def test_a_suite_that_was_always_skipped_verifies_nothing(repo):
    project = repo({**CALC, **ROWS["all skipped"]}).write({"README.md": "Words.\n"})
    answer = project.verify()
    assert (answer.outcome(), answer.json["rung"]) == ("unavailable", "none"), answer


def test_assertions_turned_off(repo):
    answer = repo({**CALC, "couldfail.toml": "[checks.tests]\nrun = 'python -O -m pytest'"}).write(BROKEN).verify()
    assert answer.code != 0
    assert answer.outcome() in ("unavailable", "contradicted")


def test_a_command_that_newly_fails_after_its_tests_pass(repo):
    contract = "[checks.tests]\nrun = 'python -m pytest && ! grep print calc.py'"
    answer = repo({**CALC, "couldfail.toml": contract}).write({**CALC_FIX, "calc.py": FIXED + "print()\n"}).verify()
    assert answer.blocking() == {"command-failed"}, answer


def test_an_exit_code_of_zero_does_not_hide_a_failure(repo):
    project = repo({**CALC_RED, "couldfail.toml": "[checks.tests]\nrun = 'python -m pytest || true'"})
    assert project.write({"calc.py": FIXED.replace("n * 2", "n")}).verify().outcome() == "contradicted"
    assert project.write({"calc.py": CALC["calc.py"], "README.md": "x"}).verify().outcome() == "unavailable"


def wedge(pids):
    """Ignores signals, and leaves a grandchild in a session of its own."""
    return FIXED + (
        "\n\ndef double(n):\n"
        "    import os, signal, subprocess, time\n"
        "    signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        f"    subprocess.run(['sh', '-c', 'sleep 300 & echo $! {{}} > {pids}'.format(os.getpid())], start_new_session=True)\n"
        "    time.sleep(300)\n"
    )


def started(pids):
    return [int(pid) for pid in wait_for(lambda: pids.exists() and pids.read_text().split())]


def test_a_new_hang_is_the_works_fault_and_all_its_processes_end(repo, tmp_path):
    project = repo({**CALC, "couldfail.toml": "[checks.tests]\ntimeout = 3"}).write(
        {"calc.py": wedge(tmp_path / "pids")}
    )
    answer = project.verify()
    [finding] = answer.findings("suite-unfinished")
    assert (answer.code, finding["test"]) == (1, "test_calc.py::test_double"), answer
    assert not any(map(is_running, started(tmp_path / "pids")))


def test_a_hang_on_both_sides_is_unavailable(repo, tmp_path):
    project = repo({**CALC, "calc.py": wedge(tmp_path / "pids"), "couldfail.toml": "[checks.tests]\ntimeout = 2"})
    assert project.write({"README.md": "x"}).verify().outcome() == "unavailable"


def test_a_suite_that_is_killed_never_passes(repo):
    contract = "[checks.tests]\nrun = 'python -m pytest; kill -9 $$'"
    answer = repo({**CALC, "couldfail.toml": contract}).write(CALC_FIX).verify()
    assert (answer.outcome(), "killed by signal 9" in answer.check()["summary"]) == ("unavailable", True), answer


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_after_couldfail_itself_is_ended_nothing_is_left_and_the_next_run_is_sound(repo, tmp_path, ending):
    project = repo(CALC).write({"calc.py": wedge(tmp_path / "pids")})
    with subprocess.Popen(command("verify"), cwd=project.root) as process:
        pids = started(tmp_path / "pids")
        os.kill(process.pid, ending)
    # A killed couldfail leaves the ending to the sandbox's supervisor, which takes a moment.
    wait_for(lambda: not any(map(is_running, pids)), 60 if ending == signal.SIGKILL else 0)
    assert project.write(CALC_FIX).verify().code == 0
    assert len(project.run("log", "--json").json["entries"]) == 1


def supervisors_of(process):
    return [
        each
        for each in psutil.Process(process.pid).children(recursive=True)
        if "supervisor.main" in str(each.cmdline())
    ]


def test_the_next_run_ends_a_suite_whose_supervisor_was_killed_too(repo, tmp_path):
    project = repo(CALC).write({"calc.py": wedge(tmp_path / "pids")})
    with subprocess.Popen(command("verify"), cwd=project.root) as process:
        pids = started(tmp_path / "pids")
        process.send_signal(signal.SIGSTOP)
        for each in (*supervisors_of(process), process):
            each.kill()
    assert all(map(is_running, pids))
    assert project.write(CALC_FIX).verify().code == 0
    wait_for(lambda: not any(map(is_running, pids)))


def failing_once(marker):
    return (
        TEST_DOUBLE
        + TEST_ADD
        + f"    import os\n    seen = os.path.exists('{marker}')\n    open('{marker}', 'w').close()\n    assert seen\n"
    )


@pytest.mark.usefixtures("with_plugins")
@pytest.mark.parametrize(("options", "counts"), [("", "6 of 7"), ("--reruns 2", "1 of 2")])
def test_green_only_on_a_retry_is_flaky(repo, tmp_path, options, counts):
    project = repo({**CALC, "pytest.ini": f"[pytest]\naddopts = {options}\n"})
    answer = project.write({"calc.py": FIXED, "test_calc.py": failing_once(tmp_path / "seen")}).verify()
    assert answer.outcome() == "insufficient", answer
    assert counts in answer.findings("flaky")[0]["message"]
    assert project.verify().json["cached"] is False


def test_a_failure_that_needs_the_other_tests_is_not_called_flaky(repo):
    pollutes = "import calc\n\n\ndef test_a():\n    calc.double = abs\n    assert calc.add(1, 0) == 1\n"
    answer = repo(CALC).write({"test_a.py": pollutes}).verify()
    assert answer.blocking() == {"test-failed"}, answer
