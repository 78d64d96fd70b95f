"""The parsers of a project's code, settings and output."""

from contextlib import suppress
from functools import partial

import msgspec

from couldfail.checks.command.recipes import recipe
from couldfail.checks.diff.check import check_diff
from couldfail.checks.file import text_formats
from couldfail.checks.file.content import TooLargeError, WrongError
from couldfail.core.change import FileChange
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.globs import matches
from couldfail.core.readings import Found
from couldfail.core.roles import role_of
from couldfail.core.secrets import mask
from couldfail.core.text import decode
from couldfail.lint.report import lint
from couldfail.results.console.crashes import read_crash
from couldfail.results.console.diagnoses import read_diagnoses
from couldfail.results.console.tallies import read_tallies
from couldfail.results.reader import parse_report
from couldfail.syntax.effect import effects
from couldfail.syntax.mutants import all_mutants
from couldfail.workspace.locks import Deadline
from fuzz.target import Target, blocks, files, saved, texts

SOURCES = {
    "py": "import os\n\n\ndef total(items, tax=0.2):\n    if not items:\n        return 0\n    try:\n        return sum(items) * (1 + tax)\n    except TypeError:\n        return True\n\n\n@mark.skip\ndef test_total():\n    assert total([1, 2]) == 3.6\n",
    "ts": "export function total(items: number[]): number {\n  if (items.length === 0) { return 0; }\n  try { return items[0] * 2; } catch (e) { return 1; }\n}\nit.each([[1, 2]])('adds', (a, b) => { expect(total([a])).toBe(b); });\n",
    "go": 'package shop\n\nfunc Total(n int) (int, error) {\n\tif n == 3 { return 7, nil }\n\treturn n * 2, nil\n}\n\nfunc TestTotal(t *testing.T) {\n\tif got, _ := Total(1); got != 2 { t.Fatalf("got %d", got) }\n}\n',
    "rs": "pub fn total(n: u32) -> u32 { if n == 3 { return 7; } todo!() }\n#[cfg(test)]\nmod tests {\n    #[test]\n    #[ignore]\n    fn adds() { assert_eq!(super::total(1), 2); }\n}\n",
    "java": "class ShopTest {\n  int total(int n) { if (n == 3) return 7; return n * 2; }\n  @Test void adds() { assertEquals(2, total(1)); }\n}\n",
    "rb": "def total(n)\n  return 7 if n == 3 # TODO: later\n  n * 2\nend\nit 'adds' do\n  expect(total(1)).to eq(2)\nend\n",
}  # fmt: skip
SETTINGS = {
    "package.json": '{"scripts": {"pretest": "tsc", "test": "jest --passWithNoTests || true"}}\n',
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--deselect tests/a.py -k \'not b\'"\n',
    "Makefile": "T := pytest\ntest: build\n\t-$(T) -q; exit 0\nbuild:\n\t@echo $@\n",
    ".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n      - run: pytest || true\n        continue-on-error: true\n",
}  # fmt: skip


class _Files:
    def __init__(self, texts: dict[str, str]) -> None:
        self._texts, self.paths = texts, list(texts)

    def texts(self, paths):
        return {path: self._texts[path] for path in paths if path in self._texts}


def report(data: bytes) -> None:
    reading = parse_report(data)
    msgspec.json.encode(reading)
    if isinstance(reading, Found):
        assert all(isinstance(case.id, str) for case in reading.value.cases)


def console(data: bytes) -> None:
    text = decode(data)
    read_tallies(text), read_crash(text), read_diagnoses(text)


def contract(data: bytes) -> None:
    with suppress(UsageError):
        parse_contract(decode(data), "it")


def change(paths: tuple[str, ...], old: str, data: bytes) -> None:
    """The same edit to each of the paths."""
    new = decode(data)
    olds, news = old.split("\n"), new.split("\n")
    known = set(olds)
    added = frozenset(number for number, line in enumerate(news, 1) if line not in known)
    removed = frozenset(number for number, line in enumerate(olds, 1) if line not in news)
    changes = [
        FileChange(path=path, old_path=path, role=role_of(path), old=old, new=new, added=added, removed=removed)
        for path in paths
    ]
    check_diff(changes, _Files(dict.fromkeys(paths, old)), _Files(dict.fromkeys(paths, new)), (), "")
    effects(changes), all_mutants(changes[:1])


def linted(suffix: str, data: bytes) -> None:
    file = saved(f"check.{suffix}", data)
    lint(file.parent, [file])


def recipes(data: bytes) -> None:
    for book in ("Makefile", "justfile", "package.json"):
        recipe(book, decode(data), "test")


def artefact(data: bytes) -> None:
    readers = (text_formats.read_json, text_formats.read_json_lines, text_formats.read_toml, text_formats.read_yaml)
    for read in (*readers, text_formats.read_csv, text_formats.read_xml, text_formats.read_text):
        with suppress(WrongError, TooLargeError):
            read(saved("artefact", data), Deadline())


def secrets(data: bytes) -> None:
    assert "hunter2-secret" not in mask(f"{decode(data)}hunter2-secret", ["hunter2-secret"])


def glob(data: bytes) -> None:
    matches("src/a/a/a/a/a/a/a/a/aaaaaaaaaaaaaaaaaaaaaaaa.py", [decode(data)])


TARGETS = {
    "report": Target(report, files("tests/results/samples/*")),
    "console": Target(console, files("tests/results/console/samples/*")),
    "contract": Target(contract, blocks("toml")),
    "recipes": Target(recipes, texts(*SETTINGS.values())),
    "artefact": Target(artefact, texts('{"a": [1, 2]}\n', "a = 1979-05-27\n", "a: &x [1]\nb: !Ref c\n? [d]\n: *x\n", 'a,b\n1,"2"\n', "<a><b/></a>")),
    "secrets": Target(secrets, texts('TOKEN=abc123def456 "password": "x" Authorization: Bearer abcdef https://a:b@c/ -----BEGIN PRIVATE KEY-----\n')),
    "glob": Target(glob, texts("src/**/*.py", "a[!b]?/{c,d}"), max_bytes=200),
    **{f"change-{end}": Target(partial(change, (f"src/shop.{end}", f"tests/shop_test.{end}"), text), texts(text)) for end, text in SOURCES.items()},
    **{f"change-{path.rpartition('/')[2]}": Target(partial(change, (path,), ""), texts(text)) for path, text in SETTINGS.items()},
    **{f"lint-{end}": Target(partial(linted, end), texts(SOURCES[end])) for end in ("py", "ts", "go", "rs")},
}  # fmt: skip
