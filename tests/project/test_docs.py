"""The manual's examples run, and it covers what the product has."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from gate_rig import AS_A_PERSON
from outside_tools import ROOT, require
from proof_rig import in_process
from repos import Repo, couldfail

from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.claims.evidence.ruling import DOUBTS
from couldfail.core.contract import Contract, SuiteSpec
from couldfail.core.contract_text import KINDS, parse_contract

pytestmark = pytest.mark.usefixtures("no_collector")

PAGES = {page.name: page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_its_commands_succeed_on_the_example(page, tmp_path):
    run_on_the_example(blocks(page, "sh"), tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash")])
def test_its_commands_that_need_a_database_succeed(page, tmp_path, database):
    require("bwrap")
    run_on_the_example(blocks(page, "bash"), tmp_path)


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
    "prove.md": ("relay/broken", "relay/fixed"),
    "incidents.md": ("relay/broken", "relay/fixed"),
    "no-repro.md": ("spool", "spool"),
    "outage.md": ("runtime", "runtime"),
}
"""The example that is committed, and the one that is the working tree."""


@pytest.mark.parametrize(
    ("page", "block"),
    [(page, block) for page in WALKS for block in blocks(page, "console")],
    ids=lambda text: text[:70],
)
def test_a_walk_shows_how_each_answer_starts(page, block, tmp_path):
    committed, working = (ROOT / "examples" / name for name in WALKS[page])
    shutil.copytree(committed, tmp_path / "example")
    Repo(tmp_path / "example").commit()
    shutil.copytree(working, tmp_path / "example", dirs_exist_ok=True)
    for step in re.split(r"(?m)^\$ couldfail ", block)[1:]:
        typed, _, shown = step.partition("\n")
        printed = in_process(tmp_path / "example", *shlex.split(typed)).out
        assert re.match(".*".join(map(re.escape, shown.split("…"))), printed), printed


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


def test_the_audit_page_shows_what_audit_prints_and_has_every_rule():
    assert blocks("audit.md", "console")[0] in couldfail("audit", ROOT / "examples/shop/session.json").out
    assert [
        rule for rule in DOUBTS if f"| `{rule}` | {DOUBTS[rule].reason} |" not in PAGES["audit.md"].read_text()
    ] == []


def test_every_rule_and_contract_key_has_an_entry():
    rules = "".join(PAGES[name].read_text() for name in ("findings.md", "rules-source.md", "rules-tests.md"))
    entries = set(re.findall(r"^(?:#+ |\| `)([a-z-]+)", rules, re.M))
    assert {*DIFF_RULES, *SUITE_RULES} - entries == set()
    assert [key for key in SuiteSpec.__struct_fields__ if f"`{key}" not in PAGES["contract.md"].read_text()] == []
    manual = "".join(
        page.read_text() for name, page in PAGES.items() if name.startswith(("checks-", "contract", "gate"))
    )
    keys = {key for model in (*KINDS.values(), Contract) for key in model.__struct_fields__} - {"checks", "waive"}
    assert [key for key in keys if not re.search(rf"(`|^){key}\b", manual, re.M)] == []


@pytest.mark.parametrize("page", PAGES)
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+\.(?:md|json))(?:#([\w-]+))?\)", PAGES[page].read_text()):
        headings = re.findall(r"^#+ (.*)", (PAGES[page].parent / target).read_text(), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
