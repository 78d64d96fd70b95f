"""The examples in docs/api.md run, in order, in the example shop."""

import re
import shutil

from manual import text_of
from outside_tools import ROOT
from repos import Repo

import couldfail

PAGE = text_of("api.md#The Python API")


def test_its_examples_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/shop/base", tmp_path / "shop")
    Repo(tmp_path / "shop").write({".gitignore": "orders.json\nshop.db\n"}).commit()
    shutil.copy(ROOT / "examples/shop/session.json", tmp_path)
    shutil.copytree(ROOT / "examples/shop/real-fix", tmp_path / "shop", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "shop")
    blocks, names = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S), {}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"example {number}", "exec"), names)
    assert len(blocks) >= 7 and "report" in names


def test_it_lists_every_name():
    assert set(re.findall(r"`(\w+)`", PAGE.partition("\n### ")[0])) == set(couldfail.__all__)
