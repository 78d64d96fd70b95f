import time

import pytest

from couldfail.core.secrets import is_secret_name, mask

# Tokens are put together here so that secret scanners do not take this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PREFIXES = ["sk-", "sk-ant-api03-", "sk_live_", "AIza", "hf_", "ghp_", "github_pat_", "glpat-", "xoxb-", "npm_"]
TOKENS = [*(prefix + RANDOM for prefix in PREFIXES), "AKIA" + "A1B2" * 4, f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"]
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("line", ["é got {} back", "{}", "\x1b[31m{}\x1b[0m", r'"first\n{}"'])
def test_tokens_are_masked_by_their_shape(token, line):
    assert mask(line.format(token)) == line.format("***")


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Authorization: Bearer {}", "opaque"),
        ("{{'authorization': 'Basic {}'}}", "dXNlcjpwYXNz"),
        ("sent Bearer {} twice", RANDOM),
        ("postgres://app:{}@db:5432/shop", "p@ss%20word"),
        ("redis://:{}@cache", "swordfish"),
        ("export DB_PASSWORD={} # local", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY={}", "abc/def+ghi"),
        ("aws_secret_access_key = {}", RANDOM),
        ('{{"clientSecret": "{}", "user": "ann"}}', r"two \" words"),
        (r"{{\"api_key\": \"{}\"}}", "swordfish"),
        ("environ({{'STRIPE_KEY': '{}', 'HOME': '/h'}})", "swordfish"),
        ("  password: {}", "hunter2"),
        ("login --password={} now", "swordfish"),
        ("X-Api-Key: {}", RANDOM),
        ("GET /a?sort_key=x&access_token={}", RANDOM),
        (BEGIN + "{}" + END, f"\nProc-Type: 4,ENCRYPTED\n\n{RANDOM}\nE   {RANDOM}==\n"),
        (BEGIN + "{}\n1 failed", f"\n{RANDOM}\n{RANDOM}"),
    ],
)
def test_secrets_are_masked_by_their_place(line, secret):
    assert mask(line.format(secret)) == line.format("***")


@pytest.mark.parametrize(
    "line",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b sha256:" + "9f" * 32,
        "tests/test_token.py::test_secret[1] PASSED",
        "tests/test_password.py:12: in test_password",
        "test_bad_password: AssertionError",
        "--- PASS: TestToken1 (0.00s)",
        "token = lexer.next_token()",
        "password = self.settings.default_password",
        "assert token == 'abc123456'",
        "SyntaxError: Unexpected token: '}'",
        "Token(token='NAME', max_tokens=100, key='a', cache_key='abc123456')",
        "connect(password=None, secret=False)",
        "password: required",
        "API_TOKEN=${API_TOKEN}",
        "KeyError: 'user123456'",
        "Basic functionality works; Bearer authentication fails",
        "task-0123456789012345678901234 sk-learn-is-a-library-of-models",
        "http://localhost:8000/users/@ann git@example.test:team/app.git",
        "npm_config_user_agent=npm/10 PWD=/srv/app",
    ],
)
def test_ordinary_output_is_left_alone(line):
    assert mask(line) == line


def test_known_values_are_masked_in_each_spelling():
    assert mask('a b/"cd a%20b%2F%22cd a b/\\"cd', ['a b/"cd']) == "*** *** ***"


def test_overlapping_values_leave_no_part():
    assert mask("<a1c2e3g4i5>", ["a1c2e3g", "2e3g4i5"]) == "<***>"


def test_short_values_are_ignored():
    assert mask("1 passed, true", ["", "1", "true"]) == "1 passed, true"


def test_secret_names():
    secret = "GITHUB_TOKEN OPENAI_API_KEY PGPASSWORD MYSQL_PWD DB_PASS SECRET_KEY_BASE npm_config__authToken TOKEN_2"
    plain = "PATH PWD OLDPWD SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_TOKENS PASSWORD_FILE PUBLIC_KEY"
    assert [name for name in f"{secret} {plain}".split() if is_secret_name(name)] == secret.split()


@pytest.mark.parametrize("unit", ["eyJ", "sk-", "token=", "key", "://a:", "a:", BEGIN, 'secret:"\\', "Bearer ", " "])
def test_repetitive_output_takes_linear_time(unit):
    text = unit * (300_000 // len(unit))
    started = time.process_time()
    mask(text)
    assert time.process_time() - started < 3
