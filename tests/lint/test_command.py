"""Paths, verdicts, suppressions and output formats."""

import re

import pytest
from lint_rig import found, lint, rules, write
from manual import text_of
from proof_rig import in_process

from couldfail.checks.lint_rules import RULES

CLEAN = "def add(a, b):\n    return a + b\n"
SHELLS = "import os\nos.system('make')\n"
DROPS = "try:\n    {}\nexcept Exception:\n    pass\n"
PAGE = text_of("api.md#Lint")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", "def broken(:\n"),
        ("a.py", "def f():\nreturn 1\n"),
        ("a.ts", "function ( {"),
        ("a.rs", "fn f( {"),
        ("a.go", "package a\nfunc ( {"),
        ("a.js", b"\0\1\2"),
        ("test_a.py", "def broken(:\n"),
    ],
)
def test_a_file_that_cannot_be_linted_is_named_and_leaves_the_run_unverified(name, content, tmp_path):
    answer = lint(tmp_path, {name: content, "fine.py": CLEAN})
    assert (answer.code, found(answer)) == (3, [("not-linted", name, None)])
    assert name in answer.check("lint")["summary"]
    answer = lint(tmp_path, {"fine.py": SHELLS})
    assert (answer.code, name in answer.check("lint")["summary"]) == (1, True)


def test_a_broken_link_and_a_named_file_in_another_language_are_listed(tmp_path):
    (tmp_path / "gone.py").symlink_to("nowhere")
    answer = lint(tmp_path, {"a.rb": "1", "fine.py": CLEAN}, ".", "a.rb")
    assert (answer.code, answer.check("lint")["evidence"]["not_linted"]) == (3, ["a.rb", "gone.py"])


@pytest.mark.parametrize(
    "files", [{}, {"notes.md": "a"}, {"empty.py": ""}, {"test_a.py": CLEAN}, {"node_modules/a/a.js": "1"}]
)
def test_nothing_to_lint_is_never_supported(files, tmp_path):
    assert lint(tmp_path, files).code == 3


def test_a_missing_path_is_wrong_usage(tmp_path):
    answer = lint(tmp_path, {"a.py": CLEAN}, "a.py", "missing")
    assert (answer.code, "missing does not exist" in answer.err) == (2, True)


def test_ignored_files_and_dependencies_are_linted_only_when_named(repo):
    others = ["out/a.py", "lib/site-packages/pkg/a.py", "env/a.py", "a_pb2.py"]
    root = repo({".gitignore": "out/\n", "a.py": CLEAN}).root
    assert lint(root, dict.fromkeys(others, SHELLS) | {"env/pyvenv.cfg": ""}).code == 0
    answer = lint(root, {"new.py": SHELLS}, "out", "lib/site-packages/pkg", "env", "a_pb2.py", ".", "new.py")
    assert sorted(path for _, path, _ in found(answer)) == sorted([*others, "new.py"])


def test_a_project_inside_another_s_tests_is_still_a_project(tmp_path):
    assert lint(tmp_path, {"tests/samples/app/a.py": SHELLS}, "tests/samples/app").code == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_as_editors_save_them(encoding, tmp_path):
    content = f"# café\n{SHELLS}".replace("\n", "\r\n").encode(encoding)
    assert found(lint(tmp_path, {"a.py": content})) == [("unchecked-subprocess", "a.py", 3)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "import os\nos.system('make')  # couldfail: ignore[unchecked-subprocess] it may fail\n"),
        ("a.py", "import os\n# couldfail: allow unchecked-subprocess -- it may fail\n# More.\nos.system('make')\n"),
        ("a.py", "import os\nos.system('make')  # noqa: S605  # couldfail:disable=unchecked_subprocess: it may fail\n"),
        ("a.py", "try:\n    save()\nexcept Exception:\n    pass  # couldfail: ignore -- it may fail\n"),
        ("a.ts", "// couldfail-disable-next-line discarded-error -- it may fail\nsave()\n  .catch(() => {});\n"),
        ("a.js", "try { save(); } catch { /* couldfail: ignore(discarded-error, success-by-word) it may fail */ }\n"),
        ("a.rs", 'fn f() {\n    // couldfail: allow(discarded-error, reason = "it may fail")\n    save().ok();\n}\n'),
        ("a.go", "package a\nfunc f() {\n\t_ = save() //couldfail:ignore reason: it may fail\n}\n"),
    ],
)
def test_a_comment_with_a_reason_waives_a_finding(name, text, tmp_path):
    answer = lint(tmp_path, {name: text})
    assert (answer.code, [each.get("waived") for each in answer.check("lint")["findings"]]) == (0, ["it may fail"])


@pytest.mark.parametrize(
    "rest",
    ["", "[unchecked-subprocess]", " unchecked-subprocess --", "[unchecked-subprocess]  # noqa", "[unchecked] why"],
)
def test_a_comment_without_a_reason_or_a_known_rule_waives_nothing_and_is_reported(rest, tmp_path):
    answer = lint(tmp_path, {"a.py": f"{SHELLS.rstrip()}  # couldfail: ignore{rest}\n"})
    assert answer.blocking("lint") == {"unchecked-subprocess", "bad-suppression"}


@pytest.mark.parametrize(
    "text",
    [
        "os.system('make')  # couldfail: ignore[discarded-error] another rule",
        "os.system('make # couldfail: ignore in a string')",
        "x = 1  # couldfail: ignore for this line\nos.system('make')",
    ],
)
def test_a_comment_for_something_else_waives_nothing(text, tmp_path):
    assert lint(tmp_path, {"a.py": f"import os\n{text}\n"}).blocking("lint") == {"unchecked-subprocess"}


def test_the_contract_waives_by_rule_and_path_from_any_folder(tmp_path):
    waiver = '[[waive]]\nrule = "unchecked-subprocess"\npath = "app/old/**"\n'
    files = {"couldfail.toml": f'{waiver}reason = "Retired."\n', "app/old/a.py": SHELLS, "app/b.py": SHELLS}
    answer = lint(write(tmp_path, files) / "app", {})
    assert [(each["path"], each.get("waived")) for each in answer.check("lint")["findings"]] == [
        ("b.py", None),
        ("old/a.py", "Retired."),
    ]
    answer = lint(tmp_path, {"couldfail.toml": waiver})
    assert (answer.code, "reason" in answer.err) == (2, True)


def test_the_model_path_ranks_first_in_json_and_sarif(tmp_path):
    files = {
        "a.py": DROPS.format("save()"),
        "b.py": f"{SHELLS.rstrip()}  # couldfail: ignore why\n",
        "z.py": DROPS.format("call_llm(1)"),
    }
    ranked = [(each["path"], each["level"], each["rank"]) for each in lint(tmp_path, files).check("lint")["findings"]]
    assert ranked[:2] == [("z.py", "block", 100), ("a.py", "notice", 20)]
    [run] = in_process(tmp_path, "lint", "--sarif").json["runs"]
    assert [(each["level"], each["rank"]) for each in run["results"][:2]] == [("error", 100), ("note", 20)]
    assert len(run["results"]) == 2
    assert run["properties"]["waived"][0]["suppressions"] == [{"kind": "inSource", "justification": "why"}]
    assert run["tool"]["driver"]["rules"][0]["shortDescription"]["text"] == RULES["discarded-error"].summary


def test_code_nested_deeper_than_the_common_tree_goes_is_still_linted(tmp_path):
    text = "if (a) {}" + " else if (a) {}" * 120 + " else { save().catch(() => {}); }"
    assert rules(lint(tmp_path, {"a.ts": text})) == {"discarded-error"}


def test_the_manual_has_every_rule_and_shows_what_lint_prints(tmp_path):
    assert [rule for rule in RULES if f"| `{rule}` |" not in PAGE] == []
    sample, printed = (re.search(rf"^```{kind}\n(.*?)^```", PAGE, re.M | re.S)[1] for kind in ("python", "console"))
    assert in_process(write(tmp_path, {"agent.py": sample}), "lint").out.startswith(printed.partition("\n")[2])
