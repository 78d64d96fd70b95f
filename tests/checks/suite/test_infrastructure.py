"""A missing service, schema or program is not the product's failure, unless the work caused it."""

import psycopg
import pytest
from postgres_server import new_postgres
from repos import CALC, CALC_FIX, FIXED, TEST_ADD, TEST_DOUBLE
from web_servers import unused_port

pytestmark = pytest.mark.usefixtures("no_collector")

ORDERS = """
    import os

    import psycopg


    def total():
        with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
            return connection.execute("select {}(amount) from orders").fetchone()[0]
"""
MIGRATE = """
    import os

    import psycopg

    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        connection.execute("create table if not exists orders as select unnest(array[2, 3]) as amount")
"""
TEST_ORDERS = "import orders\n\n\ndef test_positive():\n    assert orders.total() > 0\n"
TEST_TOTAL = "\n\ndef test_total():\n    assert orders.total() == 5\n"


@pytest.fixture
def postgres(monkeypatch):
    with new_postgres() as server:
        monkeypatch.setenv("DATABASE_URL", server.url)
        yield server


def shop(repo, contract=""):
    base = {"orders.py": ORDERS.format("max"), "migrate.py": MIGRATE, "test_orders.py": TEST_ORDERS}
    project = repo({**CALC, **base, "couldfail.toml": contract})
    return project.write({"orders.py": ORDERS.format("sum"), "test_orders.py": TEST_ORDERS + TEST_TOTAL})


def test_down_then_without_a_schema_then_migrated(repo, postgres):
    project = shop(repo)
    down = project.verify()
    assert (down.code, down.outcome()) == (3, "unavailable"), down
    assert f"127.0.0.1:{postgres.port}" in down.check()["summary"]
    assert down.check()["evidence"]["failures"] == {"product": 0, "old": 0, "infrastructure": 2, "flaky": 0}

    postgres.start()
    empty = project.verify()
    assert (empty.outcome(), "relation orders" in empty.check()["summary"]) == ("unavailable", True), empty

    with psycopg.connect(postgres.url) as connection:
        connection.execute("create table orders as select unnest(array[2, 3]) as amount")
    assert project.verify("--intent=fix").code == 0

    wrong_table = project.write({"orders.py": ORDERS.format("sum").replace("from orders", "from sales")}).verify()
    assert wrong_table.outcome() == "contradicted", wrong_table

    postgres.stop()
    assert project.write({"orders.py": ORDERS.format("min")}).verify().outcome() == "unavailable"
    assert project.write({"calc.py": FIXED.replace("n * 2", "n")}).verify().outcome() == "contradicted"


def test_needs_and_setup(repo, postgres):
    project = shop(repo, f"[checks.tests]\nneeds = [{postgres.port}, 'DATABASE_URL']\nsetup = 'python migrate.py'")
    down = project.verify()
    assert (down.outcome(), down.steps(), str(postgres.port) in down.check()["summary"]) == ("unavailable", [], True), (
        down
    )
    postgres.start()
    assert project.verify().code == 0
    postgres.stop()
    assert project.verify().outcome() == "unavailable"


def test_every_unmet_need_is_named(repo):
    contract = "[checks.tests]\nneeds = ['sh', 'no-such-program', 'NO_SUCH_VARIABLE']"
    summary = repo({**CALC, "couldfail.toml": contract}).write(CALC_FIX).verify().check()["summary"]
    assert summary == "the tests need the variable NO_SUCH_VARIABLE, the program no-such-program"


def test_a_setup_that_fails_is_the_works_fault_only_if_it_worked_before(repo):
    project = repo({**CALC, "prepare.py": "", "couldfail.toml": "[checks.tests]\nsetup = 'python prepare.py'"})
    assert project.write({**CALC_FIX, "prepare.py": "1 / 0"}).verify().outcome() == "contradicted"
    assert project.commit().write({"README.md": "x"}).verify().outcome() == "unavailable"


@pytest.mark.parametrize(
    ("line", "files", "outcome"),
    [
        ("import subprocess; subprocess.run(['no-such-program'])", {}, "unavailable"),
        ("open('no-such-file')", {}, "contradicted"),
        ("assert calc.add.__name__ == 'Connection refused'", {}, "contradicted"),
        ("import invented_library", {}, "contradicted"),
        ("import invented_library", {"requirements.txt": "invented-library\n"}, "unavailable"),
    ],
)
def test_what_a_new_test_lacks(repo, line, files, outcome):
    answer = (
        repo(CALC).write({**files, "calc.py": FIXED, "test_calc.py": f"{TEST_DOUBLE}{TEST_ADD}    {line}\n"}).verify()
    )
    assert answer.outcome() == outcome, answer


def test_a_refused_connection_in_a_test_that_passed_is_the_works_fault(repo):
    connects = f"import socket; socket.create_connection(('127.0.0.1', {unused_port()}))"
    assert repo(CALC).write({"calc.py": FIXED.replace("return n * 2", connects)}).verify().outcome() == "contradicted"
