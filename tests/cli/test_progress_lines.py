from couldfail.cli import progress


def test_a_check_that_has_ended_is_not_named_as_running(monkeypatch, capsys):
    monkeypatch.setattr(progress, "HEARTBEAT_SECONDS", -1)
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    with progress.progress_on_stderr() as shown:
        shown.step("tests: on the work")
        shown.step("types: under its fault")
        shown.result("types: supported")
        shown.output("..")
    assert capsys.readouterr().err.endswith("] tests: on the work\n")
