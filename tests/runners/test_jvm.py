"""Maven and Gradle. `test_releases.py` has the runs that cost too much for every commit."""

import pytest
from build_samples import CALC, CALC_TEST, CART_TEST, maven_project, with_java_test
from runner_rig import Rig, project

from couldfail.core.readings import Absent
from couldfail.runners import gradle, maven
from couldfail.runners.families.java import FAMILY
from couldfail.runners.plan import ProbePlan, RunFolder
from couldfail.runners.suites import detect_below

TESTED = {CALC: "", CALC_TEST: "", CART_TEST: ""}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pom.xml": "", "core/pom.xml": "", **TESTED}, ["mvn -B test"]),
        ({"pom.xml": "", "mvnw": "", "build.gradle": "", **TESTED}, ["bash mvnw -B test"]),
        ({"settings.gradle.kts": "", "core/build.gradle.kts": "", "gradlew": "", **TESTED}, ["bash gradlew test"]),
        ({"android/build.gradle": "", "android/src/main/java/Main.java": ""}, []),
    ],
)
def test_detection(files, expected):
    assert [suite.command for suite in detect_below(project(files))] == expected


def read(tmp_path, runner, output, select=None):
    files = {"pom.xml": "", "build.gradle": "", "target/surefire-reports/TEST-old.xml": "<broken", **TESTED}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    folder = RunFolder(tmp_path, ProbePlan(root=str(tmp_path), cache=str(tmp_path / "cache"), select=select))
    runner.open_session(folder, project(files), {"HOME": str(tmp_path)})
    (tmp_path / "output-1").write_text(output.replace("ROOT", str(tmp_path)))
    (tmp_path / "gradle-1.jsonl").touch()
    return runner.read(folder)


def test_an_old_report_is_no_result(tmp_path):
    assert read(tmp_path, maven, "") == Absent()


@pytest.mark.parametrize(
    ("runner", "output"),
    [
        (maven, f"[ERROR] ROOT/{CALC_TEST}:[8,5] cannot find symbol\n[ERROR] Failed to execute goal compile"),
        (maven, f"[ERROR] ROOT/{CALC_TEST}: (8, 5) cannot find symbol\n[ERROR] Failed to execute goal compile"),
        (gradle, f"ROOT/{CALC_TEST}:8: error: cannot find symbol\n* What went wrong:\nTask\n> Compilation failed"),
        (gradle, f"e: file://ROOT/{CALC_TEST}:8:5 cannot find symbol\n* What went wrong:\nTask\n> Compilation error"),
    ],
)
def test_a_compile_error_stands_for_each_selected_file(tmp_path, runner, output):
    results = read(tmp_path, runner, output, {CART_TEST: None}).value
    assert [(case.suite, case.file, case.line, case.whole_file) for case in results.cases] == [
        (CALC_TEST, CALC_TEST, 8, True),
        (CART_TEST, CALC_TEST, 8, True),
    ]
    assert (results.cases[0].message, results.incomplete) == ("does not compile: cannot find symbol", None)


@pytest.mark.parametrize(
    ("runner", "output", "is_complete"),
    [
        (maven, "[ERROR] Failed to execute goal surefire: There are test failures.", True),
        (maven, "[ERROR] Failed to execute goal surefire: There are test failures.\n[INFO] app ... SKIPPED", False),
        (maven, "[ERROR] Failed to execute goal checkstyle: 3 violations", False),
        (
            maven,
            "[INFO] Scanning for projects\n[ERROR] The forked VM terminated without properly saying goodbye",
            False,
        ),
        (maven, "1204 [INFO] Scanning for projects\n12:00:01,5 [ERROR] The forked VM terminated", False),
        (maven, "[INFO] Scanning for projects\n[ERROR] Tests run: 2, Failures: 0, Errors: 1, Skipped: 0\n", False),
        (maven, "[INFO] Scanning for projects\n[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1\n", True),
        (maven, "[INFO] Scanning for projects\n[ERROR] There are test failures.\n[INFO] BUILD SUCCESS", False),
        (gradle, "* What went wrong:\nExecution failed for task ':test'.\n> There were failing tests.", True),
        (gradle, "* What went wrong:\nExecution failed.\n> Process finished with non-zero exit value 1", False),
    ],
)
def test_a_build_that_stops_early_is_incomplete(tmp_path, runner, output, is_complete):
    assert (read(tmp_path, runner, output).value.incomplete is None) == is_complete


def test_a_module_that_fails_does_not_hide_its_dependent(tmp_path):
    files, rig = maven_project(), Rig(tmp_path, maven)
    left_out = "core/src/test/java/shop/OtherTest.java"
    rig.write(files | {CALC_TEST: with_java_test(files), left_out: files[CALC_TEST].replace("CalcTest", "OtherTest")})
    run = rig.run("mvn -B test", select={CALC_TEST: None, CART_TEST: None})
    assert run.statuses == {
        f"{CALC_TEST}::CalcTest::add": "failed",
        f"{CALC_TEST}::CalcTest::twice": "passed",
        f"{CART_TEST}::CartTest::Pairs::total": "passed",
    }
    failure = run.cases[f"{CALC_TEST}::CalcTest::add"]
    assert FAMILY.is_assertion(failure.message)
    assert f"({CALC_TEST}:9)" in failure.detail
