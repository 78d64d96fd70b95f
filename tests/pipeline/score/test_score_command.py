import hashlib
import json

import pytest
from outside_tools import node_modules, require
from proof_rig import in_process
from score_rig import FEE, FREE, SHOP, WRONG, card, lines, shop, write

GOOD = shop(fee=FEE, free=FREE)
ONE = ("--mutants", "1")
JS_SHOP = "export function fee(weight) {\n  return weight + 5;\n}\n"


def test_several_products_in_one_repository_and_some_broken(repo):
    products = {
        "good": GOOD,
        "tests/red": shop(fee=FEE, free=FREE, wrong=WRONG),
        "bare": {"shop.py": SHOP},
        "garbled": {"couldfail.toml": "[checks"},
    }
    files = {f"{name}/{path}": text for name, own in products.items() for path, text in own.items()}
    work = repo(files | {".gitignore": "out/\n", "spec.md": "A shop.\n"})
    write(work.root / "out/ignored", GOOD)
    assert in_process(work.root, "task", "open", "T1").code == 0
    before = work.state()
    flags = ("--json", "--cost", "1.25", "--spec", "spec.md", "--tag", "night 1", *ONE)
    answer = in_process(work.root, "score", *products, "missing", "out/ignored", *flags)
    good, red, bare, garbled, missing, ignored = cards = lines(answer)
    assert [line["product"] for line in cards] == [*products, "missing", "out/ignored"]
    assert ignored["score"] == good["score"] > red["score"] > 0
    assert (good["tests"]["total"], red["tests"]["failed"], red["verdict"]) == (2, 1, "contradicted")
    assert bare["reason"] == "no tests found"
    assert "couldfail.toml" in garbled["reason"]
    assert "not a folder" in missing["reason"]
    recorded = {(line["cost"], line["spec_digest"], line["run_tag"]) for line in cards}
    assert recorded == {(1.25, hashlib.sha256(b"A shop.\n").hexdigest(), "night 1")}
    assert answer.code == 2
    assert work.state() == before
    assert in_process(work.root, "task", "close", "T1").code == 3
    work.write({"bare/more.py": ""})
    assert in_process(work.root, "receipt", "check", good["receipt"]).code == 0


def test_the_receipt_of_a_plain_folder(tmp_path):
    folder = write(tmp_path / "my shöp", GOOD)
    line = card(folder, *ONE)
    assert sorted(path.name for path in folder.iterdir()) == sorted(GOOD)

    def receipt(action, *flags):
        return in_process(tmp_path, "receipt", action, line["receipt"], *flags)

    assert f"score {line['score']:g}, grade {line['grade']}" in receipt("show").out
    assert receipt("show", "--json").check("score")["evidence"]["mutants"] == line["mutants"]
    checked = receipt("check", "--json")
    assert checked.code == 0
    assert "a score, not a verdict on the work" in checked.check("receipt")["summary"]
    assert receipt("check", "--form", "verify").code == 3
    refused = receipt("rerun", "--yes")
    assert refused.code == 2
    assert "run `couldfail score`" in refused.err
    (entry,) = in_process(folder, "log", "--json").json["entries"]
    assert (entry["kind"], entry["receipt"]) == ("proof", line["receipt"])
    write(folder, {"shop.py": SHOP + "\n"})
    assert receipt("check", "--json").outcome("receipt") == "stale"


def test_pytest_kills_mutants_in_forks_and_those_that_act_at_import(tmp_path, no_collector):
    files = {
        "shop.py": "def fee(a, b):\n    return a + b\n\n\ndef area(a, b):\n    return a * b\n\n\nBOX = area(2, 3)\n",
        "test_shop.py": "import shop\n\n\ndef test_shop():\n    assert (shop.fee(2, 5), shop.BOX) == (7, 6)\n",
    }
    line = card(write(tmp_path / "shop", files))
    assert (line["mutants"]["tried"], line["mutants"]["killed"]) == (2, 2)


def test_a_server_is_booted_from_the_products_folder(repo):
    work = repo({"web/page.txt": "2 orders"})
    probe = ("--start", "python -m http.server --bind 127.0.0.1 $PORT", "--url", "/page.txt", "--contains", "orders")
    assert card(work.root, "web", *ONE, *probe)["deploy"]["verdict"] == "supported"


def test_an_empty_spec_is_no_test_under_node(tmp_path):
    require("node")
    test = "import test from 'node:test';\nimport assert from 'node:assert';\nimport {fee} from './shop.mjs';\n"
    files = {"shop.mjs": JS_SHOP, "shop.test.mjs": test + "test('fee', () => assert.equal(fee(2), 7));\n"}
    line = card(write(tmp_path / "shop", files | {"e2e/checkout.test.mjs": ""}), *ONE)
    assert (line["tests"]["total"], line["tests"]["unmet"], line["score"]) == (1, 0, 10)


def test_a_vitest_suite_of_269_counts_as_269(tmp_path):
    head = "import {expect, test} from 'vitest';\nimport {fee} from './shop.js';\n"
    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}),
        # With nothing to mutate, vitest starts only once.
        "shop.js": "export const fee = 5;\n",
        "shop.test.js": head + "test.each([...Array(269).keys()])('fee %i', n => expect(n + fee).toBe(n + 5));\n",
    }
    folder = write(tmp_path / "shop", files)
    (tmp_path / "node_modules").symlink_to(node_modules("vitest"))
    line = card(folder, *ONE)
    assert (line["tests"]["total"], line["tests"]["passed"], line["score"]) == (269, 269, 0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--cost", "nan"), "not an amount"),
        (("--cost=-1",), "not an amount"),
        (("--spec", "absent.md"), "cannot read the spec"),
        (("--contract", "absent.toml"), "cannot read the contract"),
        (("--url", "orders"), "not a URL"),
        (("--contains", "orders"), "needs a url"),
        (("--mutants", "0"), "above zero"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_runs(flags, cause, tmp_path):
    answer = in_process(tmp_path, "score", *flags)
    assert (answer.code, answer.out) == (2, "")
    assert cause in answer.err
