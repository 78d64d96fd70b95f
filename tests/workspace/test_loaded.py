"""What outdates a cached result, besides the tree."""

import json
import os
import time
import venv

import pytest
from outside_tools import require
from repos import UNIT, UNIT_FIX

from couldfail.workspace.loaded import Loaded
from couldfail.workspace.variables import lasting


def test_only_a_terminals_own_variables_are_left_out():
    projects = ["SSH_HOST", "STYLE", "TERMS_URL", "TMUXINATOR", "VSCODE_VERSION", "WINDOW_SIZE"]
    terminals = ["SSH_AUTH_SOCK", "STY", "TERM", "TERM_SESSION_ID", "TMUX_PANE", "WINDOWID"]
    variables = dict.fromkeys(projects + terminals, "")
    assert [name for name, _ in lasting(variables)] == projects
    assert ("TERM", "") in lasting(variables, ["TERM"])


def written(path, text=""):
    """Apart from what comes before and after, on the kernel's coarse clock too."""
    time.sleep(0.02)
    path.write_text(text)
    time.sleep(0.02)
    return str(path)


def test_a_record_lasts_while_it_grows_and_ends_when_a_file_changes(tmp_path):
    record, one, two = tmp_path / "record", written(tmp_path / "one.py"), written(tmp_path / "two.json")
    first = Loaded(record)
    first.note([one, str(tmp_path / "gone.py"), written(tmp_path / "output.log")], [])
    Loaded(record).note([two], [])
    written(tmp_path / "output.log", "more")
    assert Loaded(record).begun == first.begun
    before = os.stat(two)
    os.utime(written(tmp_path / "two.json"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first.begun != Loaded(record).begun == Loaded(record).begun


@pytest.mark.parametrize("how", ["edited during the run", "edited since it was copied", "torn record"])
def test_a_doubt_ends_a_record(tmp_path, how):
    record = tmp_path / "record"
    first = Loaded(record)
    code = [written(tmp_path / "one.js")]
    if how == "torn record":
        record.write_bytes(record.read_bytes() + b"/half")
    elif how == "edited during the run":
        first.note(code, [])
    else:
        Loaded(record).note([], code)
    assert Loaded(record).begun != first.begun


def test_an_edit_of_what_python_loaded_from_outside_is_noticed(repo, tmp_path):
    project = repo(UNIT | {".gitignore": ".venv\n"})
    venv.create(project.root / ".venv", symlinks=True)
    [site] = project.root.glob(".venv/lib/*/site-packages")
    (site / "rates").mkdir()
    (site / "beside.pth").write_text(f"{tmp_path}\n")
    (site / "rates/__init__.py").write_text("import beside\nopen(__path__[0] + '/table.csv').close()\n")
    read = [site / "rates/table.csv", site / "rates/__init__.py", tmp_path / "beside.py"]
    for path in (*read, site / "rates/unused.py"):
        path.touch()
    assert project.write(UNIT_FIX | {"calc.py": "import rates\n" + UNIT_FIX["calc.py"]}).verify().code == 0
    written(site / "rates/unused.py", "1")
    assert project.verify().json["cached"]
    for path in read:
        written(path, path.read_text() + "\n")
        answer = project.verify().json
        assert not (answer["cached"] or any(run["cached"] for run in answer["checks"][0]["evidence"]["runs"])), path


@pytest.mark.parametrize(("suffix", "exports"), [("cjs", "exports.low ="), ("mjs", "export const low =")])
def test_an_edit_deep_in_node_modules_is_noticed(repo, suffix, exports):
    require("node")
    deep = f"node_modules/rates/lib/deep/low.{suffix}"
    test = "import test from 'node:test'; import assert from 'node:assert'; import {fee} from './fee.js';\n"
    fee = f"import {{low}} from './{deep}';\nexport const fee = (n) => (n > 50 ? low : 5);\n"
    project = repo(
        {
            "package.json": json.dumps({"type": "module"}),
            "fee.js": fee,
            "fee.test.js": test + "test('limit', () => { assert.equal(fee(50), 2) });\n",
        }
    )
    project.write({f"node_modules/{n}.txt": "" for n in range(1600)})
    project.write({deep: f"{exports} 2;\n", "fee.js": fee.replace("n > 50", "n >= 50")})
    assert (project.verify().code, project.verify().json["cached"]) == (0, True)
    assert project.write({deep: f"{exports} 3;\n"}).verify().code != 0
