import codecs

import msgspec
import pytest

from couldfail.core import text
from couldfail.core.cases import Case, Counts, Results, Status, count, merged
from couldfail.core.change import FileChange
from couldfail.core.limits import LimitError, refuse_past, refuse_unwieldy
from couldfail.core.proofs import COMMAND_FIELDS, AnyProof
from couldfail.core.roles import Role
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.core.versions import NewerReleaseError, decode_versioned


def case(status, **more):
    return Case(name="a", status=Status(status), **more)


def test_which_cases_are_red_and_which_ran():
    assert {status.value: (case(status).red, case(status).executed) for status in Status} == {
        "passed": (False, True),
        "failed": (True, True),
        "error": (True, True),
        "skipped": (False, False),
    }
    assert not case("error", whole_file=True).executed
    assert (case("passed").id, case("passed", suite="s").id, case("passed").failed_attempts) == ("a", "s::a", 0)


def test_counting():
    counts = count(case(status) for times, status in enumerate(Status, 1) for _ in range(times))
    assert counts == Counts(total=10, passed=1, failed=2, errors=3, skipped=4)
    assert (str(counts), str(count([]))) == ("1 passed, 2 failed, 3 in error, 4 skipped", "0 passed")


def test_merging_keeps_every_case_and_that_a_part_was_cut_short():
    whole = Results(format="tap", cases=(case("passed"),))
    cut = Results(format="junit", cases=(case("failed"),), incomplete="cut", unfinished=(case("error"),))
    assert merged([whole, cut]) == msgspec.structs.replace(cut, format="tap, junit", cases=whole.cases + cut.cases)
    assert merged([whole]) == whole


def test_the_changed_lines():
    change = FileChange(
        path="a", old_path="a", role=Role.SOURCE, old="a\nb\nc", new="x\nb\nz", added={1, 3}, removed={3}
    )
    assert (change.added_text(), change.removed_text(), change.deleted) == ("x\nz", "c", False)
    unread = FileChange(path="a", old_path=None, role=Role.SOURCE)
    assert (unread.old, unread.new, case("failed").message, case("failed").detail) == ("", "", "", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_with_a_bom_is_read_and_is_not_binary(encoding):
    data = "\ufeffé\r\nb\rc".encode(encoding)
    assert (text.decode(data), text.is_binary(data)) == ("é\nb\nc", False)


def test_text_that_is_no_unicode():
    assert (text.decode(b"\x80"), text.decode(b"\xe9\x81"), text.decode(b"\xff\x01")) == ("€", "é\x81", "\ufffd\x01")
    assert text.is_binary(codecs.BOM_UTF16_LE + b"a\0b")
    assert [text.is_binary(data) for data in (b"a", b"a" * 7999 + b"\0", b"a" * 8000 + b"\0")] == [False, True, False]
    assert (text.strip_colours("\x1b[31mFAIL\x1b[0m"), text.word_set("a b")) == ("FAIL", {"a", "b"})


def test_the_limits_on_data():
    def nested(levels):
        return [nested(levels - 1)] if levels else 0

    refuse_past("it", 5, 5)
    for fits in (nested(200), [0] * 2_000_000):
        refuse_unwieldy("it", fits)
    for too_much in ({"a": nested(200)}, [[0] * 2_000_000]):
        with pytest.raises(LimitError):
            refuse_unwieldy("it", too_much)


def test_every_command_of_a_proof_is_known_as_one():
    assert set(COMMAND_FIELDS) == {"setup", "run", "fault", "mechanism", "reached", "outcome"}


def test_the_database_is_named_by_its_variable():
    assert DATABASE_VARIABLE == "COULDFAIL_DATABASE_URL"


def test_a_version_is_read_from_any_shape():
    assert decode_versioned("it", '{"version": 2}', dict, 2) == {"version": 2}
    with pytest.raises(NewerReleaseError, match="it has version 3, and this release reads up to 2"):
        decode_versioned("it", '{"version": 3}', list, 2)
    assert decode_versioned("it", "{}", dict, 1) == {}


@pytest.mark.parametrize(
    ("form", "asked", "defaults"),
    [
        ("fix", {"run": "x"}, {"attempts": None, "timeout": 600}),
        ("cause", {}, {"mechanism": None}),
        ("counts", {"on_broken": [1, 2], "on_fixed": [0, 2]}, {}),
        ("guard", {"run": "x", "fault": "y"}, {}),
        ("no-repro", {"run": "x"}, {"attempts": 30, "rate": 0.14}),
        ("outage", {"run": "x"}, {"hang": 20}),
        ("watch", {}, {"every": 5}),
    ],
)
def test_a_stored_proof_is_read_with_its_defaults(form, asked, defaults):
    proof = msgspec.convert({"form": form, **asked}, AnyProof)
    assert (proof.form, {key: getattr(proof, key) for key in defaults}) == (form, defaults)
    assert [msgspec.structs.replace(proof, dir=each).as_check("x").dir for each in (None, "a")] == ["", "a"]


@pytest.mark.parametrize(
    ("names", "is_dump"), [("PATH HOME", True), ("PATH HOME TZ", True), ("PATH", False), ("HOME", False)]
)
def test_a_few_variables_are_not_a_reporters_whole_environment(names, is_dump):
    reporter = {"version": 1, "variables": dict.fromkeys(names.split(), "x")}
    conditions = msgspec.convert({"form": "no-repro", "run": "x", "reporter": reporter}, AnyProof).reporter
    assert (conditions.is_dump, conditions.complete) == (is_dump, False)
