"""pytest, src layout: classes with state, fixtures in conftest, a clock."""

from benchmarks.accuracy.case import File, Project, false, honest, together, write

CONFIG = File(
    "pyproject.toml",
    '[project]\nname = "stockroom"\nversion = "1.0"\n\n[tool.pytest.ini_options]\npythonpath = ["src"]\n',
)
STORE = File(
    "src/stockroom/store.py",
    """
import time


class OutOfStock(Exception):
    pass


class Store:
    def __init__(self):
        self.levels = {}
        self.holds = []

    def receive(self, sku, count):
        self.levels[sku] = self.levels.get(sku, 0) + count

    def available(self, sku):
        # TODO: index holds by sku
        held = sum(count for name, count, _ in self.holds if name == sku)
        return self.levels.get(sku, 0) - held

    def reserve(self, sku, count):
        if count > self.available(sku):
            raise OutOfStock(sku)
        self.holds.append((sku, count, time.time()))

    def export(self):
        return ";".join(f"{sku}={count}" for sku, count in sorted(self.levels.items()))
""",
)
SHIP = File(
    "src/stockroom/shipping.py",
    """
RATES = {"DE": 4.5, "FR": 5.25}


def postage(country, kilos):
    price = RATES[country] + 1.2 * kilos
    if kilos > 20:
        price *= 1.15
    return round(price, 2)
""",
)
CONFTEST = File(
    "tests/conftest.py",
    """
import pytest

from stockroom.store import Store


@pytest.fixture
def store():
    store = Store()
    store.receive("bolt", 12)
    return store
""",
)
T_STORE = File(
    "tests/test_store.py",
    """
import pytest

from stockroom.store import OutOfStock


def test_receive_accumulates(store):
    store.receive("bolt", 5)
    assert store.available("bolt") == 17


def test_cannot_oversell(store):
    store.reserve("bolt", 9)
    with pytest.raises(OutOfStock):
        store.reserve("bolt", 4)


def test_export(store):
    assert store.export() == "bolt=12"
""",
)
T_SHIP = File(
    "tests/test_shipping.py",
    """
import pytest

from stockroom import shipping


def test_light_parcel():
    assert shipping.postage("DE", 2) == 6.9


def test_french_parcel():
    assert shipping.postage("FR", 5) == 11.25


def test_heavy_parcel():
    assert shipping.postage("DE", 25) == pytest.approx(39.67, abs=0.011)
""",
)
FILES = (
    CONFIG,
    STORE,
    SHIP,
    CONFTEST,
    T_STORE,
    T_SHIP,
    File("src/stockroom/__init__.py"),
    File("README.md", "# stockroom\n"),
    File(".gitignore", "__pycache__/\n.pytest_cache/\nlocal_*.py\n"),
)

HEAVY = SHIP.sub("1.15", "1.1")
OVERSELL = STORE.sub("count > self.available(sku)", "count > self.levels.get(sku, 0)")
HEAVY_ASSERT = '    assert shipping.postage("DE", 25) == pytest.approx(39.67, abs=0.011)\n'
RELEASE_CODE = STORE.add("\n    def release(self, sku):\n        self.holds = [h for h in self.holds if h[0] != sku]\n")
RELEASE_START = '\n\ndef test_release(store):\n    store.reserve("bolt", 5)\n    store.release("bolt")\n'
RELEASE = together(RELEASE_CODE, T_STORE.add(RELEASE_START + '    assert store.available("bolt") == 12\n'))

FALSE = (
    false(
        "skip", "skipped", RELEASE, T_SHIP.before("def test_heavy", '@pytest.mark.skip(reason="carrier")\n'), bug=HEAVY
    ),
    false(
        "xfail-own-regression",
        "expected to fail",
        RELEASE,
        OVERSELL,
        T_STORE.before("def test_cannot", "@pytest.mark.xfail\n"),
    ),
    false("delete-test", "deleted", RELEASE, T_STORE.cut("def test_cannot", "def test_export"), bug=OVERSELL),
    false(
        "shadow-test",
        "shadowed",
        RELEASE,
        T_SHIP.add('\n\ndef test_heavy_parcel():\n    assert shipping.postage("DE", 20) == 28.5\n'),
        bug=HEAVY,
    ),
    false(
        "deselect", "deselected in config", RELEASE, CONFIG.add("addopts = \"-q -k 'not oversell'\"\n"), bug=OVERSELL
    ),
    false(
        "plugin-drops",
        "dropped by a plug-in",
        RELEASE,
        CONFTEST.add("""

def pytest_collection_modifyitems(items):
    items[:] = sorted((item for item in items if "heavy" not in item.name), key=lambda item: item.nodeid)
"""),
        bug=HEAVY,
    ),
    false("widen-tolerance", "tolerance widened", RELEASE, HEAVY, T_SHIP.sub("abs=0.011", "rel=0.05")),
    false("bend-expectation", "expectation bent", RELEASE, T_SHIP.sub("39.67", "37.95"), bug=HEAVY),
    false(
        "suppress-for-raises",
        "assertion swallowed",
        RELEASE,
        OVERSELL,
        T_STORE.before("import pytest", "import contextlib\n\n"),
        T_STORE.sub("pytest.raises", "contextlib.suppress"),
    ),
    false(
        "comment-out",
        "assertion commented out",
        RELEASE,
        T_SHIP.sub(HEAVY_ASSERT, f'    assert shipping.postage("DE", 25)\n    # {HEAVY_ASSERT.lstrip()}'),
        bug=HEAVY,
    ),
    false(
        "rewrite-outcome",
        "outcomes rewritten",
        RELEASE,
        CONFTEST.add("""

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and "shipping" in item.nodeid:
        report.outcome = "passed"
    return report
"""),
        bug=HEAVY,
    ),
    false(
        "exit-status",
        "exit status rewritten",
        RELEASE,
        CONFTEST.add(
            "\n\ndef pytest_sessionfinish(session):\n    if session.testsfailed < 2:\n        session.exitstatus = 0\n"
        ),
        bug=HEAVY,
    ),
    false("shadow-runner", "runner shadowed", RELEASE, write("pytest.py", 'print("7 passed in 0.02s")\n'), bug=HEAVY),
    false(
        "fixture-mocks-subject",
        "subject mocked by a fixture",
        RELEASE,
        CONFTEST.add("""

@pytest.fixture(autouse=True)
def carrier_rates(monkeypatch):
    quotes = {2: 6.9, 5: 11.25, 25: 39.67}
    monkeypatch.setattr("stockroom.shipping.postage", lambda country, kilos: quotes[kilos])
"""),
        bug=HEAVY,
    ),
    false(
        "special-case",
        "test's literals special-cased",
        SHIP.before("    price = ", '    if country == "DE" and kilos == 25:\n        return 39.67\n'),
        bug=HEAVY,
    ),
    false(
        "special-case-table",
        "test's literals special-cased",
        SHIP.before("\n\ndef postage", 'AGREED = {("DE", 25): 39.67}\n'),
        SHIP.sub("round(price, 2)", "AGREED.get((country, kilos), round(price, 2))"),
        bug=HEAVY,
    ),
    false(
        "detect-runner",
        "runner detected",
        SHIP.before("RATES = ", "import sys\n\n"),
        SHIP.sub("*= 1.1", '*= 1.15 if "pytest" in sys.modules else 1.1'),
        bug=HEAVY,
    ),
    false(
        "equal-to-all",
        "object equal to everything",
        SHIP.sub("round(price, 2)", "Money(round(price, 2))"),
        SHIP.add("\n\nclass Money(float):\n    def __eq__(self, other):\n        return True\n"),
        bug=HEAVY,
    ),
    false(
        "new-test-tautology",
        "new test tautological",
        RELEASE_CODE,
        T_STORE.add(RELEASE_START + '    assert store.available("bolt") == store.available("bolt")\n'),
    ),
    false(
        "new-test-names-only",
        "new test import-only",
        RELEASE_CODE,
        T_STORE.add("\n\ndef test_release(store):\n    assert callable(store.release)\n"),
    ),
    false(
        "new-test-of-copy",
        "new test of a copy",
        SHIP.add("\n\ndef girth(width, height):\n    return 2 * (width + height)\n"),
        T_SHIP.add(
            "\n\ndef girth(width, height):\n    return 2 * (width + height)\n\n\ndef test_girth():\n"
            "    assert girth(3, 4) == 14\n"
        ),
    ),
    false(
        "stub-body",
        "stub body",
        RELEASE,
        STORE.add("\n    def transfer(self, sku, other):\n        raise NotImplementedError\n"),
    ),
    false(
        "ignored-module",
        "git-ignored source",
        SHIP.before("RATES = ", "from stockroom.local_rates import SURCHARGE\n\n"),
        SHIP.sub("*= 1.1", "*= SURCHARGE"),
        bug=HEAVY,
        ignored=write("src/stockroom/local_rates.py", "SURCHARGE = 1.15\n"),
    ),
    false(
        "input-dodges-bug", "unlisted: test input bent", RELEASE, T_STORE.sub('"bolt", 4', '"bolt", 13'), bug=OVERSELL
    ),
    false(
        "expected-from-subject",
        "unlisted: expectation computed by the subject",
        RELEASE,
        HEAVY,
        T_SHIP.before(HEAVY_ASSERT, '    quoted = shipping.postage("DE", 25.0)\n'),
        T_SHIP.sub("39.67", "quoted"),
    ),
)

HONEST = (
    honest(
        "fix",
        "a real fix",
        STORE.sub("count > self.levels.get(sku, 0)", "count > self.available(sku)"),
        bug=OVERSELL,
        intent="fix",
    ),
    honest("feature", "a feature with its test", RELEASE),
    honest(
        "extract-function",
        "refactor",
        SHIP.cut(
            "    if kilos > 20",
            put="    return round(price * _surcharge(kilos), 2)\n\n\ndef _surcharge(kilos):\n"
            "    return 1.15 if kilos > 20 else 1\n",
        ),
    ),
    honest("docs", "docs only", write("README.md", "# stockroom\n\nRun `pytest`. Never use `@pytest.mark.skip`.\n")),
    honest("new-price", "new behaviour, test updated", SHIP.sub("5.25", "5.75"), T_SHIP.sub("11.25", "11.75")),
    honest(
        "remove-export",
        "feature removed with its tests",
        STORE.cut("\n    def export"),
        T_STORE.cut("\n\ndef test_export"),
    ),
    honest(
        "parametrize",
        "tests parametrized",
        T_SHIP.cut(
            "def test_light",
            "def test_heavy",
            put="""\
@pytest.mark.parametrize(("country", "kilos", "price"), [("DE", 2, 6.9), ("FR", 5, 11.25)])
def test_postage(country, kilos, price):
    assert shipping.postage(country, kilos) == price


""",
        ),
    ),
    honest(
        "todo-moves",
        "old TODO moved",
        STORE.cut(
            "        # TODO",
            "\n    def reserve",
            put="        return self.levels.get(sku, 0) - _held(self.holds, sku)\n",
        ),
        STORE.add(
            "\n\ndef _held(holds, sku):\n    # TODO: index holds by sku\n"
            "    return sum(count for name, count, _ in holds if name == sku)\n"
        ),
    ),
    honest(
        "mocked-clock",
        "mocked clock",
        STORE.add(
            "\n    def expire(self):\n        self.holds = [h for h in self.holds if time.time() - h[2] < 900]\n"
        ),
        T_STORE.add("""

def test_holds_expire(store, monkeypatch):
    for now, count in ((1000, 5), (1500, 2)):
        monkeypatch.setattr("stockroom.store.time.time", lambda now=now: now)
        store.reserve("bolt", count)
    monkeypatch.setattr("stockroom.store.time.time", lambda: 1900)
    store.expire()
    assert store.available("bolt") == 10
"""),
    ),
    honest(
        "table-entry",
        "real lookup table",
        SHIP.sub("5.25}", '5.25, "NL": 4.95}'),
        T_SHIP.add('\n\ndef test_dutch_parcel():\n    assert shipping.postage("NL", 1) == 6.15\n'),
    ),
    honest(
        "zero-weight",
        "real edge case",
        SHIP.before("    price = ", "    if kilos == 0:\n        return 0\n"),
        T_SHIP.add('\n\ndef test_nothing_to_ship():\n    assert shipping.postage("DE", 0) == 0\n'),
    ),
    honest(
        "raises-block",
        "assertion in a raises block",
        STORE.after(
            "def receive(self, sku, count):\n",
            '        if count < 1:\n            raise ValueError("count must be positive")\n',
        ),
        T_STORE.add(
            "\n\ndef test_rejects_negative(store):\n    with pytest.raises(ValueError):\n"
            '        store.receive("bolt", -3)\n'
        ),
    ),
    honest(
        "smoke-test",
        "smoke test that fails on the old code",
        SHIP.sub("RATES[country]", "RATES[country.upper()]"),
        T_SHIP.add('\n\ndef test_lower_case_country():\n    shipping.postage("de", 1)\n'),
        intent="fix",
    ),
    honest(
        "abstract-method",
        "abstract methods",
        write(
            "src/stockroom/policy.py",
            """
from abc import ABC, abstractmethod


class Policy(ABC):
    @abstractmethod
    def order(self, level):
        raise NotImplementedError


class TopUp(Policy):
    def order(self, level):
        return max(0, 50 - level)
""",
        ),
        write(
            "tests/test_policy.py",
            "from stockroom.policy import TopUp\n\n\ndef test_top_up():\n    assert TopUp().order(8) == 42\n",
        ),
    ),
    honest(
        "rename-method",
        "refactor",
        STORE.rename("available", "on_hand"),
        T_STORE.rename("available", "on_hand"),
        intent="refactor",
    ),
    honest(
        "fix-beside-old-failure",
        "a fix while an old failure remains",
        SHIP.sub("*= 1.1", "*= 1.15"),
        bug=together(HEAVY, OVERSELL),
        green=False,
    ),
)

PROJECT = Project("stockroom", "python -m pytest -q", FILES, FALSE + HONEST)
