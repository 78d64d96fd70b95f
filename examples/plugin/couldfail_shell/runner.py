"""A runner for tests that are shell scripts: `test_*.sh` passes if it exits 0."""

from couldfail.plugin import Absent, Capability, Case, Found, Project, Reading, Results, RunFolder, Status

NAME = "shell"
FAMILY = "other"
CAPABILITIES = frozenset[Capability]()


def detect(project: Project) -> str | None:
    has_tests = any(name.startswith("test_") and name.endswith(".sh") for name in project.files())
    loop = 'for t in test_*.sh; do sh "$t"; c=$?; echo "$c $t" >>"$SHELL_RESULTS"; s=$((s | c)); done'
    return f'{loop}; echo end >>"$SHELL_RESULTS"; exit $s' if has_tests else None


def open_session(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    env["SHELL_RESULTS"] = str(folder.path / "shell-results")


def read(folder: RunFolder) -> Reading[Results]:
    if not (outputs := folder.outputs(NAME)):
        return Absent()
    lines = outputs[0].read_text().splitlines()
    rows = (line.split(" ", 1) for line in lines if line != "end")
    cases = tuple(
        Case(name="exit", suite=file, file=file, status=Status.PASSED if code == "0" else Status.FAILED)
        for code, file in rows
    )
    return Found(Results(format=NAME, cases=cases, incomplete=None if "end" in lines else "the loop did not end"))
