"""How contracts, pages and JSON are read."""

import json
import re

import pytest
from http_rig import contract
from manual import text_of

from couldfail.checks.http.expectations import differences
from couldfail.checks.http.page import Page
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.http import Build, HttpSpec, Route
from couldfail.workspace.web import HttpReply

URL = 'url = "http://127.0.0.1:8000"\n'
DOCUMENT = {"ok": True, "n": 1, "a.b": {"c": None}, "items": [{"id": 7, "tags": [0]}], "name": "é"}


def spec_of(keys):
    return parse_contract(contract(site=keys), "couldfail.toml").checks["site"]


def passes(keys, body, kind="text/html"):
    page = Page.of(HttpReply(200, {"content-type": kind}, body if isinstance(body, bytes) else body.encode(), ""))
    return not differences(spec_of(URL + keys).all_routes()[0], page, str)


@pytest.mark.parametrize("wanted", ["Orders", "<h1>Orders</h1>"])
@pytest.mark.parametrize(
    "around", ["<!-- {} -->", "<script>'{}'</script>", "<template>{}</template>", "<style>{}</style>", "<!-- {}"]
)
def test_what_no_reader_sees_is_not_content(around, wanted):
    assert passes(f'contains = "{wanted}"', f"<h1>Orders</h1>{around.format('')}")
    assert not passes(f'contains = "{wanted}"', around.format("<h1>Orders</h1>"))
    assert not passes('select = "h1"', around.format("<h1>Orders</h1>"))


@pytest.mark.parametrize(
    ("wanted", "body", "kind", "expected"),
    [
        ("3 orders", "<p>3<!-- -->&nbsp;\n <b>or</b>ders", "text/html", True),
        ("12", "<table><td>1</td><td>2</td>", "text/html", False),
        ("orders", '<a href="/orders">x</a>', "text/html", False),
        ('href="/orders"', '<a href="/orders">x</a>', "text/html", True),
        ("Привет", "Привет".encode("cp1251"), "text/html; charset=windows-1251", True),
        ("注文", "<meta charset=shift_jis>注文".encode("shift_jis"), "text/html", True),
        ("5 €", "5 €".encode("cp1252"), "text/html; charset=ISO-8859-1", True),
        ("é", "é".encode("utf-16"), "text/html; charset=utf-8", True),
        ("é", "é", "text/html; charset=base64", True),
        ("é", json.dumps(DOCUMENT), "application/json", True),
        ("<!-- a -->", "<!-- a -->", "text/plain", True),
    ],
)
def test_text(wanted, body, kind, expected):
    assert passes(f"contains = '{wanted}'", body, kind) is expected


def test_markup_inside_json_has_no_elements():
    assert not passes('select = "h1"', '{"error": "<h1>"}', "application/json")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("{ ok = true, n = 1.0 }", True),
        ("{ ok = 1 }", False),
        ("{ n = true }", False),
        ('{ n = "1" }', False),
        ('{ "items.0.id" = 7, "items[-1].id" = 7, items.0.id = 7 }', True),
        ("{ items = [{ tags = [0] }] }", True),
        ("{ items = [{ tags = [false] }] }", False),
        ("{ items = [] }", False),
        ('{ "items.1.id" = 7 }', False),
        ("{ absent = {} }", False),
        ('{ "a.b" = {} }', True),
        ('["items.0", "a.b"]', True),
        ('"a.b.c"', False),
        ("true", True),
    ],
)
def test_json(values, expected):
    assert passes(f"json = {values}", json.dumps(DOCUMENT), "application/json") is expected


@pytest.mark.parametrize("body", ["", "<p>", '{"n": NaN}', "[" * 10**5], ids=["empty", "html", "nan", "deep"])
def test_what_is_not_json(body):
    assert not passes("json = true", body, "application/json")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("", "needs a url"),
        ('url = "localhost:8000"', "starts with http://"),
        ('url = "localhost:8000"\nstart = "x"', "starts with http://"),
        ('routes = ["/a"]', "a path needs a url"),
        ('url = "http://127.0.0.1:80a/"', "is not a port"),
        ('url = "http://127.0.0.1:{port}/"', "only with start"),
        ('url = "https://shop.invalid"\nstart = "x"', "must be on loopback"),
        (URL + 'routes = [{ path = "/a", contain = "x" }]', "in routes of [checks.site]; did you mean 'contains'?"),
        (URL + 'build = { heder = "x" }', "did you mean 'header'?"),
        (URL + "routes = [{ status = 200 }]", "either a path or a url"),
        (URL + 'contains = "x"\nroutes = [{ path = "/a", status = 200 }]', "contains applies to no route"),
        (URL + 'build = "abc1234"', "where the server names its commit"),
        (URL + "json.day = 2026-01-02", "put 2026-01-02 in quotes"),
        (URL + 'contains = " "', "must not be empty"),
        (URL + 'setup = "make"', "no effect without start"),
    ],
)
def test_mistakes_are_named(keys, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        spec_of(keys)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (URL, False),
        ('url = "http://[::1]:1/"', False),
        ('url = "http://shop.localhost/"', False),
        ('start = "x"', False),
        ('url = "https://shop.invalid"', True),
        ('url = "http://localhost@shop.invalid"', True),
        ('url = "http://127.0.0.1.shop.invalid"', True),
        ('url = "${PREVIEW}/orders"', True),
    ],
)
def test_only_what_is_deployed_needs_delivery(keys, expected):
    assert spec_of(keys).needs_delivery is expected


def test_every_key_is_documented():
    page = text_of("checks-delivery.md")
    assert [
        key for model in (HttpSpec, Route, Build) for key in model.__struct_fields__ if f"`{key}`" not in page
    ] == []
