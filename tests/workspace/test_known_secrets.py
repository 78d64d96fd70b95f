import os
from pathlib import Path

import pytest
from repos import UNIT, Repo

from couldfail.workspace import known_secrets as module
from couldfail.workspace.known_secrets import known_secrets

SECRET = "k3J9x0Qz7LmW2vB8n4Tc"


def added_by(root):
    return set(known_secrets(root)) - set(known_secrets(None))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffMAIL_PASSWORD={SECRET}\r\nDEBUG=true\r\n",
        f"# mail\nexport MAIL_PASSWORD='{SECRET}' # old\n",
        f"MAIL_PASSWORD={SECRET}\nMAIL_PASSWORD=\n",
        f'MAIL_PASSWORD="{SECRET}\n',
        f"MAIL_PASSWORD: {SECRET}\n",
    ],
)
def test_a_dotenv_file_is_read_in_any_folder_and_spelling(tmp_path, text):
    (tmp_path / "apps/api").mkdir(parents=True)
    (tmp_path / "apps/api/.env.local").write_bytes(text.encode())
    assert added_by(tmp_path) == {SECRET}


def test_examples_dependencies_pipes_and_tracked_logins_are_passed_over(tmp_path):
    repo = Repo(tmp_path, {"locales/auth.json": '{"password": "Your password"}'})
    repo.write(dict.fromkeys((".env.example", "node_modules/a/.env"), f"TOKEN={SECRET}"))
    os.mkfifo(tmp_path / ".env")
    assert added_by(tmp_path) == set()
    repo.write({"auth.json": f'{{"password": "{SECRET}"}}'})
    assert added_by(tmp_path) == {SECRET}


def test_a_password_that_is_the_name_of_its_user_is_no_secret(tmp_path):
    (tmp_path / ".env").write_text("DB_USER=my-shop\nDB_PASSWORD=my-shop\n")
    assert added_by(tmp_path) == set()


def test_the_search_stops_at_its_limit(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/.env").write_text(f"TOKEN={SECRET}")
    monkeypatch.setattr(module, "MAX_SEARCHED_ENTRIES", 1)
    assert added_by(tmp_path) == set()


def test_a_suite_reads_untracked_credentials_and_nothing_shows_them(tmp_path):
    other, in_contract = "Vb7Nq2Xs9Kd4Hf6Gz1Rw", "Ym5Ct8Lp3Jv0Ue6Ao2Di"
    contract = f'[checks.tests]\nenv = {{ SERVICE_TOKEN = "{in_contract}" }}\n'
    repo = Repo(tmp_path / "shop", UNIT | {"couldfail.toml": contract})
    test = """
        import os, unittest
        class T(unittest.TestCase):
            def test_dotenv(self):
                self.fail("read " + open("api/.env").read().split()[0].split("=")[1][:12])
            def test_netrc(self):
                self.fail("read " + open(".netrc").read().split()[-1])
        setattr(T, "test_" + os.environ["SERVICE_TOKEN"], lambda self: self.fail("named"))
    """
    files = {"api/.env": f"MAILER={SECRET}\nREGION=far-north\n", ".netrc": f"machine far-north password {other}\n"}
    answer = repo.write(files | {"test_more.py": test}).verify()
    assert answer.out.count("AssertionError: read ***") >= 2
    assert "test_***" in answer.out
    page = tmp_path / "receipt.html"
    assert repo.run("receipt", "show", answer.json["receipt"], "--html", page).err.count("rror") == 0
    logs = [path.read_text() for path in Path(answer.json["receipt"]).parents[1].glob("logs/*")]
    assert logs
    assert "may hold credentials" in page.read_text()
    for shown in (answer.out, page.read_text(), *logs):
        assert [part for part in (SECRET[:8], other[:8], "far-north") if part in shown] == []
    assert in_contract not in answer.out
