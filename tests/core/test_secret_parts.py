import time
import unittest

import pytest

from couldfail.core.credential_files import holds_credentials
from couldfail.core.secrets import mask, public_names, secrets_in, secrets_in_dotenv, secrets_in_logins
from couldfail.core.text import one_line

KEY = "Zq81HeadPart0x2y4z6w8vTailPart77Kp"
PHRASE = "correct-horse-battery-staple"


@pytest.mark.parametrize(
    ("secret", "printed", "shown"),
    [
        (KEY, "assert 'Zq81HeadPart...vTailPart77Kp' == 'test'", "assert '***...***' == 'test'"),
        (KEY, "'Zq81H[24 chars]t77Kp' != 'test'", "'***[24 chars]***' != 'test'"),
        (KEY, "expected 'Zq81He…' to be 'x'", "expected '***…' to be 'x'"),
        (KEY, "E  - Zq81HeadPart0x2Q4z6w8vTail\nE  ?    ^", "E  - ***Q***\nE  ?    ^"),
        (KEY, one_line(f"got {KEY}", 10), "got ***…"),
        (PHRASE, "'correct-hors...attery-staple'", "'***...***'"),
        (PHRASE, "+ horse-battery-sta", "+ ***"),
        ("pässwört-9x7Qz", "'pässwört-9x7'", "'***'"),
        ("swordfish", r"login swordfish, 'swordfish', a\nswordfish.", r"login ***, '***', a\n***."),
    ],
)
def test_parts_of_a_known_secret_are_masked(secret, printed, shown):
    assert mask(printed, [secret]) == shown


@pytest.mark.parametrize("lead", range(4))
def test_any_eight_characters_are_found_wherever_they_stand(lead):
    secret = "k3J9x0Qz7LmW2vB8n4Tc"
    for start in range(len(secret) - 7):
        assert mask(" " * lead + secret[start : start + 8], [secret]) == " " * lead + "***"


def test_what_unittest_prints_of_two_long_values_holds_no_part():
    secret = "k3J9x0Qz7LmW2vB8n4Tc" + "".join(f"{number:x}Q" for number in range(200, 230))
    with pytest.raises(AssertionError) as failure:
        unittest.TestCase().assertEqual(secret, secret[:70] + "!")
    shown = mask(str(failure.value), [secret])
    assert " chars]" in shown
    assert [start for start in range(len(secret) - 3) if secret[start : start + 4] in shown] == []


@pytest.mark.parametrize(
    ("secret", "line"),
    [
        ("password", 'password authentication failed for user "app"'),
        ("postgres", "could not reach postgres"),
        ("shipping", "src/shipping.py::test_shipping: shipping(5)"),
        ("shipping", "module 'cart' has no attribute 'shipping'; shipping is not defined"),
        ("test_secret", "test_secret_is_loaded"),
        ("development-secret-key", "tests/test_development.py ... ok"),
        ("myshop-2024-01-15-x9Kq", "myshop-2024 on 2024-01-15"),
        ("https://k3J9x0Qz7LmW@errors.example.test/7", "a service at errors.example.test:443"),
        ('{\n                    "a": "k3J9x0Qz7LmW"\n}', " " * 40 + "x"),
    ],
)
def test_ordinary_words_in_a_secret_blot_nothing_out(secret, line):
    assert mask(line, [secret]) == line


@pytest.mark.parametrize(
    "value",
    [
        "postgres://app:Pw%4044xyz@db/app",
        "redis://:Pw@44xyz@cache:6379/0",
        "amqp://a:other1@one/v,amqp://b:Pw%4044xyz@two/v",
        "jdbc:mysql://db/app?user=app&password=Pw%4044xyz&ssl=1",
        "app:Pw@44xyz@tcp(db:3306)/app",
        "host=db password='Pw@44xyz' user=app",
        "Server=db;Uid=app;Pwd=Pw@44xyz;",
    ],
)
def test_the_password_of_any_address_is_known(value):
    assert mask("got Pw@44xyz from db", secrets_in({"BACKEND": value})) == "got *** from db"


def test_settings_in_a_dotenv_file_are_no_secrets():
    settings = {
        "DEBUG": "true",
        "ENV": "development",
        "PROJECT": "MyWonderfulShop2",
        "DATA": "/srv/a8f3c9d2e1b74f60/data",
        "GOOGLE_APPLICATION_CREDENTIALS": "config/google.json",
        "API_URL": "http://localhost:8000/users/@ann",
        "MODEL": "gpt-4o-mini-2024-07-18",
        "AUTH_MODE": "session",
    }
    assert secrets_in_dotenv(settings) == []


def test_a_dotenv_value_that_looks_like_a_secret_needs_no_telling_name():
    variables = {"MAILER": KEY, "ADMIN_PW": "Tr0ub4&3", "HOOK": "https://chat.example.test/hooks/k3J9x0Qz7LmW2vB8"}
    assert secrets_in_dotenv(variables) == [KEY, "Tr0ub4&3", "k3J9x0Qz7LmW2vB8"]


def test_names_of_users_and_databases_are_public():
    assert public_names({"DB_USER": "shopper", "URL": "mysql://owner:x@db/orders"}) == {"shopper", "owner", "orders"}


@pytest.mark.parametrize(
    "text",
    [
        "machine a login b password {}\n",
        "//r.test/:_authToken={}\n",
        '{{"client_secret": "{}"}}',
        "h:5432:d:u:{}",
        "{}\n",
    ],
)
def test_secrets_are_read_from_login_files(text):
    assert set(secrets_in_logins(text.format(KEY))) == {KEY}


def test_credential_files_are_told_by_name():
    private = ".env api/.env.local prod.env .envrc a/b.pem id_rsa .netrc .npmrc credentials.json client_secret_1.json"
    plain = ".env.example .env.local.sample id_rsa.pub env.py .env.d.ts secrets.py package.json .environment keys.json"
    assert list(filter(holds_credentials, f"{private} {plain}".split())) == private.split()


@pytest.mark.parametrize("unit", ["Zq81", KEY[:9], "...", "Zq81...", "swordfish_", "correct-", "[1"])
def test_near_misses_take_linear_time(unit):
    text, started = unit * (200_000 // len(unit)), time.process_time()
    mask(text, [KEY, PHRASE, "swordfish"])
    assert time.process_time() - started < 3
