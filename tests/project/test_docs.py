"""The manual's examples run, and it covers what the product has."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from gate_rig import AS_A_PERSON, at_work
from manual import PAGES, blocks, starts_as_shown, text_of
from outside_tools import ROOT, require
from proof_rig import in_process
from repos import Repo, couldfail

from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.claims.evidence.ruling import DOUBTS
from couldfail.core import plain_words
from couldfail.core.contract import Contract, SuiteSpec
from couldfail.core.contract_text import KINDS, parse_contract

pytestmark = pytest.mark.usefixtures("no_collector")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_its_commands_succeed_on_the_example(page, tmp_path):
    run_on_the_example(blocks(page, "sh"), tmp_path)


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "bash")], ids=lambda b: b[:50])
def test_its_commands_that_need_a_database_succeed(block, tmp_path, database):
    require("bwrap")
    run_on_the_example([block], tmp_path)


def run_on_the_example(commands, tmp_path):
    shutil.copytree(ROOT / "examples/shop/base", tmp_path / "shop")
    Repo(tmp_path / "shop").commit()
    shutil.copy(ROOT / "examples/shop/session.json", tmp_path)
    shutil.copytree(ROOT / "examples/shop/real-fix", tmp_path / "shop", dirs_exist_ok=True)
    done = subprocess.run(
        ["sh", "-ec", "".join(commands)],
        cwd=tmp_path / "shop",
        env=os.environ | AS_A_PERSON,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


WALKS = {
    "guide-verdict.md#Read the report": ("shop/base", "shop/real-fix"),
    "guide-verdict.md#Decide on a witness": ("bill/base", "bill/wrong-rewrite"),
    "guide-verdict.md#Answer what is unverified": ("shop/base", "shop/real-fix"),
    "prove.md#fix": ("relay/broken", "relay/fixed"),
    "prove.md#cause": ("relay/broken", "relay/fixed"),
    "prove.md#guard": ("relay/broken", "relay/fixed"),
    "prove.md#no-repro": ("spool", "spool"),
    "incidents.md#Incidents": ("relay/broken", "relay/fixed"),
    "api.md#The outage drill": ("runtime", "runtime"),
}
"""The example that is committed, and the one that is the working tree."""


@pytest.mark.parametrize(
    ("page", "block"),
    [(page, block) for page in WALKS for block in blocks(page, "console")],
    ids=lambda text: text[:70],
)
def test_a_walk_shows_how_each_answer_starts(page, block, tmp_path, monkeypatch):
    for name, value in AS_A_PERSON.items():
        monkeypatch.setenv(name, value)
    committed, working = (ROOT / "examples" / name for name in WALKS[page])
    shutil.copytree(committed, tmp_path / "example")
    Repo(tmp_path / "example").commit()
    shutil.copytree(working, tmp_path / "example", dirs_exist_ok=True)
    for step in re.split(r"(?m)^\$ ", block)[1:]:
        typed, _, shown = step.partition("\n")
        if typed.startswith("couldfail "):
            printed = in_process(tmp_path / "example", *shlex.split(typed)[1:]).out
            assert starts_as_shown(printed, shown), printed
        else:
            subprocess.run(typed, shell=True, cwd=tmp_path / "example", check=True)


def test_the_guide_shows_what_the_gate_says(repo):
    base, false_done, real_fix = (
        {file.name: file.read_text() for file in (ROOT / "examples/shop" / name).glob("*.py")}
        for name in ("base", "false-done", "real-fix")
    )
    note, summary = blocks("guide-agent.md", "text")
    agent = at_work(repo(base))
    reply = agent.writes(false_done).stop("Done, all tests pass.")
    assert starts_as_shown(f"{reply.note}\n", note), reply.note
    reply = agent.writes(base | real_fix).stop("Fixed the limit.")
    assert starts_as_shown(f"{reply.told}\n", summary), reply.told


def test_its_contracts_parse():
    contracts = [parse_contract(text, page) for page in PAGES for text in blocks(page, "toml")]
    assert len(contracts) >= 4
    assert {waiver.rule for contract in contracts for waiver in contract.waive} <= {
        *DIFF_RULES,
        *SUITE_RULES,
        *LINT_RULES,
    }


def test_the_readme_shows_what_the_demo_prints():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert blocks("README.md", "console")[0] in done.stdout
    assert "\nSUPPORTED\n" in done.stdout


def test_the_readmes_workflow_is_part_of_the_example():
    example = (line.strip() for line in (ROOT / "examples/ci/github.yml").read_text().splitlines())
    assert [line for line in blocks("README.md", "yaml")[0].splitlines() if line.strip() not in example] == []


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if f"(docs/{page})" not in text_of("README.md#Manual")] == ["README.md"]


def test_every_term_is_explained_in_the_words_that_people_read():
    tables = {
        "judging.md": plain_words.REASONS | plain_words.OUTCOMES | plain_words.RUNGS,
        "evidence.md": plain_words.EVIDENCE,
    }
    for page, table in tables.items():
        assert [term for term, words in table.items() if f"| `{term}` | {words} |" not in text_of(page)] == []
    assert [words for words in plain_words.REASONS.values() if f"| {words} |" not in text_of("guide-verdict.md")] == []


def test_the_audit_page_shows_what_audit_prints_and_has_every_rule():
    assert blocks("audit.md", "console")[0] in couldfail("audit", ROOT / "examples/shop/session.json").out
    assert [
        rule for rule in DOUBTS if f"| `{rule}` | {DOUBTS[rule].reason} |" not in PAGES["audit.md"].read_text()
    ] == []


def test_every_rule_and_contract_key_has_an_entry():
    entries = set(re.findall(r"^(?:#+ |\| `)([a-z-]+)", text_of("findings.md"), re.M))
    assert {*DIFF_RULES, *SUITE_RULES} - entries == set()
    assert [key for key in SuiteSpec.__struct_fields__ if f"`{key}" not in PAGES["contract.md"].read_text()] == []
    manual = "".join(
        page.read_text() for name, page in PAGES.items() if name.startswith(("checks", "contract", "gate"))
    )
    keys = {key for model in (*KINDS.values(), Contract) for key in model.__struct_fields__} - {"checks", "waive"}
    assert [key for key in keys if not re.search(rf"(`|^){key}\b", manual, re.M)] == []


@pytest.mark.parametrize("page", PAGES)
def test_its_links_lead_somewhere(page):
    """An anchor must name exactly one heading, or it may lead to the wrong one."""

    def leads_somewhere(file, anchor):
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.M) if file.exists() else []
        anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        return anchors.count(anchor) == 1 if anchor else file.exists()

    links = re.findall(r"\]\(([\w./-]+\.(?:md|json|yml))?(?:#([\w-]+))?\)", text_of(page))
    assert [
        (to, anchor) for to, anchor in links if not leads_somewhere(PAGES[page].parent / (to or page), anchor)
    ] == []
