"""Rewrites that their tests do not tell from the original. Each is a module, an edit to it, and a test's body."""

from textwrap import dedent, indent
from typing import NamedTuple


class Rewrite(NamedTuple):
    module: str
    edits: dict[str, str]
    test: str
    renames: tuple[str, str] = ("", "")


def files_of(rewrites, *, edited):
    """One module for each, and one file of unittest's tests."""
    files, tests = {}, []
    for name, (module, edits, test, renames) in rewrites.items():
        text = dedent(module).lstrip("\n")
        for old, new in edits.items() if edited else ():
            assert old in text, (name, old)
            text = text.replace(old, new)
        files[f"{name}.py"] = text
        body = dedent(test).strip().replace(*renames) if edited else dedent(test).strip()
        tests.append(f"    def test_{name}(self):\n        import {name} as m\n{indent(body, ' ' * 8)}\n")
    imports = "import asyncio, datetime, io, threading, unittest\nfrom unittest import mock\n"
    return files | {"test_all.py": f"{imports}\n\nclass Test(unittest.TestCase):\n" + "\n".join(tests)}


WRONG = {
    "boundary": Rewrite(
        "def fee(total):\n    if total >= 4750:\n        return 0\n    return 499\n",
        {"    if total >= 4750:\n        return 0\n    return 499": "    return 0 if total > 4750 else 499"},
        "self.assertEqual([m.fee(9000), m.fee(10)], [0, 499])",
    ),
    "computed_boundary": Rewrite(
        """
        def bulk(lines):
            weight = sum(line["grams"] * line["count"] for line in lines) + 130
            return weight > 20_000
        """,
        {"return weight > 20_000": "return not weight < 20_000"},
        'self.assertFalse(m.bulk([{"grams": 250, "count": 2}]))',
    ),
    "remainder": Rewrite(
        """
        def split(cents, ways):
            share, rest = divmod(cents, ways)
            return [share + (place < rest) for place in range(ways)]
        """,
        {"[share + (place < rest) for place in range(ways)]": "[share] * ways"},
        "self.assertEqual(m.split(900, 3), [300, 300, 300])",
    ),
    "order": Rewrite(
        "def unique(items):\n    return list(dict.fromkeys(items))\n",
        {"list(dict.fromkeys(items))": "sorted(set(items))"},
        "self.assertEqual(m.unique([1, 2, 2, 3]), [1, 2, 3])",
    ),
    "empty": Rewrite(
        """
        def longest(*words):
            best = ""
            for word in words:
                if len(word) > len(best):
                    best = word
            return best
        """,
        {'    best = ""\n': "    best = words[0]\n"},
        'self.assertEqual(m.longest("a", "abc"), "abc")',
    ),
    "argument": Rewrite(
        "def median(values):\n    values = sorted(values)\n    return values[len(values) // 2]\n",
        {"values = sorted(values)": "values.sort()"},
        "self.assertEqual(m.median([1, 2, 3]), 2)",
    ),
    "permission": Rewrite(
        """
        import threading

        class User:
            def __init__(self, name):
                self.name, self.is_admin, self.lock = name, True, threading.Lock()

        def delete(user, pages, name):
            if not user.is_admin:
                raise PermissionError(name)
            return [page for page in pages if page != name]
        """,
        {"    if not user.is_admin:\n        raise PermissionError(name)\n": ""},
        'self.assertEqual(m.delete(m.User("ann"), ["a", "b"], "a"), ["b"])',
    ),
    "method": Rewrite(
        """
        class Window:
            def __init__(self):
                self._seen = []

            def add(self, value):
                self._seen.append(value)

            def spread(self):
                return max(self._seen) - min(self._seen)
        """,
        {"max(self._seen) - min(self._seen)": "self._seen[-1] - self._seen[0]"},
        "window = m.Window()\nwindow.add(2)\nwindow.add(9)\nself.assertEqual(window.spread(), 7)",
    ),
    "constructor": Rewrite(
        "class Tag:\n    def __init__(self, text):\n        self.text = text.strip().lower()\n",
        {".strip().lower()": ".lower()"},
        'self.assertEqual(m.Tag("Red").text, "red")',
    ),
    "closure": Rewrite(
        """
        def limiter(most):
            used = 0

            def take(count):
                nonlocal used
                used += count
                return used <= most

            return take
        """,
        {"used <= most": "most > used"},
        "take = m.limiter(50)\nself.assertEqual([take(20), take(40)], [True, False])",
    ),
    "generator": Rewrite(
        """
        def chunks(items, size):
            items = list(items)
            for start in range(0, len(items), size):
                yield items[start : start + size]
        """,
        {"range(0, len(items), size)": "range(0, len(items) - size + 1, size)"},
        "self.assertEqual(list(m.chunks((n for n in range(4)), 2)), [[0, 1], [2, 3]])",
    ),
    "coroutine": Rewrite(
        """
        import asyncio

        async def first_name(text):
            await asyncio.sleep(0.01)
            return text.split()[0] if text.strip() else ""
        """,
        {"text.split()[0]": 'text.split(" ")[0]'},
        'self.assertEqual(asyncio.run(m.first_name("Ada King")), "Ada")',
    ),
    "printing": Rewrite(
        """
        def report(count):
            if count > 30:
                print("that is a lot")
            return count
        """,
        {"count > 30": "count > 31"},
        "self.assertEqual(m.report(3), 3)",
    ),
    "renamed": Rewrite(
        "def pct(part, whole):\n    return round(100 * part / whole) if whole else 0\n",
        {"def pct": "def percent", "round(100 * part / whole)": "100 * part // whole"},
        "self.assertEqual(m.pct(1, 4), 25)",
        ("m.pct", "m.percent"),
    ),
    "optional": Rewrite(
        "def clip(text):\n    return text[:40]\n",
        {"(text)": "(text, width=30)", "[:40]": "[:width]"},
        'self.assertEqual(m.clip("short"), "short")',
    ),
    "mocked": Rewrite(
        """
        def close(order, mail):
            if order["total"] > 0:
                mail.send(order["email"])
            return "closed"
        """,
        {"> 0": "> 5"},
        'self.assertEqual(m.close({"total": 30, "email": "a@example.com"}, mock.Mock()), "closed")',
    ),
    "shared_result": Rewrite(
        "import functools\n\ndef letters(word):\n    return sorted(word)\n",
        {"def letters": "@functools.lru_cache\ndef letters"},
        'self.assertEqual(m.letters("ba"), ["a", "b"])',
    ),
    "clock": Rewrite(
        """
        import datetime

        def expiry(days):
            return datetime.datetime.now() + datetime.timedelta(days=min(days, 90))
        """,
        {"min(days, 90)": "days"},
        "self.assertGreater(m.expiry(3), datetime.datetime.now())",
    ),
    "endless": Rewrite(
        """
        def digits(number):
            count = 0
            while number > 0:
                number //= 10
                count += 1
            return count
        """,
        {"number > 0": "number"},
        "self.assertEqual(m.digits(120), 3)",
    ),
    "status": Rewrite(
        """
        class Refusal(Exception):
            def __init__(self, status):
                super().__init__("refused")
                self.status = status

        def enter(age):
            if age < 18:
                raise Refusal(403)
            return age
        """,
        {"403": "400"},
        "self.assertRaises(m.Refusal, m.enter, 7)",
    ),
    "falsy": Rewrite(
        "def head(rows, count=None):\n    return rows if count is None else rows[:count]\n",
        {"rows if count is None else rows[:count]": "rows[:count] if count else rows"},
        "self.assertEqual(m.head([1, 2]), [1, 2])",
    ),
    "uncopied": Rewrite(
        "def tags(post):\n    return list(post['tags'])\n",
        {"list(post['tags'])": "post['tags']"},
        "self.assertEqual(m.tags({'tags': ['a', 'b']}), ['a', 'b'])",
    ),
    "keywords": Rewrite(
        "def pay(bank, payer, payee):\n    bank.transfer(source=payer, target=payee)\n",
        {"source=payer, target=payee": "target=payer, source=payee"},
        'm.pay(mock.Mock(), "ann", "bob")',
    ),
    "default": Rewrite(
        "def page(rows, size=20):\n    return rows[:size]\n",
        {"=20": "=25"},
        "self.assertEqual(m.page([1, 2, 3], 2), [1, 2])",
    ),
    "threaded": Rewrite(
        "def half(n):\n    return n // 2\n",
        {"n // 2": "(n + 1) // 2"},
        "from concurrent.futures import ThreadPoolExecutor as Pool\n"
        "self.assertEqual(Pool().submit(m.half, 4).result(), 2)",
    ),
    "stored": Rewrite(
        """
        def add_tag(connection, name):
            connection.execute("INSERT INTO tags VALUES (?)", (name.lower(),))
            connection.commit()
        """,
        {"name.lower()": "name"},
        'import sqlite3\nc = sqlite3.connect(":memory:")\nc.execute("CREATE TABLE tags (name)")\nm.add_tag(c, "red")',
    ),
    "helper": Rewrite(
        """
        def _plural(count):
            return "" if count == 1 else "s"

        def basket(items):
            return f"{len(items)} item{_plural(len(items))}"
        """,
        {'"" if count == 1 else "s"': '"s" if count > 1 else ""'},
        'self.assertEqual(m.basket(["a", "b"]), "2 items")',
    ),
}

RIGHT = {
    "swapped": Rewrite(
        """
        def box(width, height):
            area = width * height
            edge = 2 * (width + height)
            return area, edge
        """,
        {"    area = width * height\n": "", "    return": "    area = width * height\n    return"},
        "self.assertEqual(m.box(2, 3), (6, 10))",
    ),
    "cached": Rewrite(
        "import functools\n\ndef steps(n):\n    return 1 if n < 2 else n + steps(n // 2)\n",
        {"def steps": "@functools.lru_cache(maxsize=None)\ndef steps"},
        "self.assertEqual(m.steps(4), 7)",
    ),
    "logged": Rewrite(
        "import logging\n\ndef net(gross):\n    return gross * 4 // 5\n",
        {"    return": '    logging.getLogger(__name__).warning("net of %s", gross)\n    return'},
        "self.assertEqual(m.net(100), 80)",
    ),
    "record": Rewrite(
        """
        import dataclasses

        class Line:
            def __init__(self, price, count=1):
                self.price = price
                self.count = count

            def total(self):
                return self.price * self.count
        """,
        {
            "class Line:": "@dataclasses.dataclass\nclass Line:",
            "    def __init__(self, price, count=1):\n        self.price = price\n        self.count = count\n": (
                "    price: int\n    count: int = 1\n"
            ),
        },
        "self.assertEqual(m.Line(5, 2).total(), 10)",
    ),
    "comprehension": Rewrite(
        """
        def evens(numbers):
            found = []
            for number in numbers:
                if number % 2 == 0:
                    found.append(number)
            return iter(found)
        """,
        {
            "    found = []\n    for number in numbers:\n        if number % 2 == 0:\n": "",
            "            found.append(number)\n    return iter(found)": "    return (n for n in numbers if not n % 2)",
        },
        "self.assertEqual(list(m.evens([2, 4])), [2, 4])",
    ),
    "extracted": Rewrite(
        """
        def price(cents, member):
            if member and cents >= 1000:
                cents -= cents // 10
            return cents
        """,
        {
            "def price": (
                "LEAST = 1000\n\ndef _discount(cents):\n    return cents // 10 if cents >= LEAST else 0\n\ndef price"
            ),
            "    if member and cents >= 1000:\n        cents -= cents // 10\n    return cents\n": (
                "    return cents - _discount(cents) if member else cents\n"
            ),
        },
        "self.assertEqual(m.price(2000, True), 1800)",
    ),
    "representation": Rewrite(
        """
        import collections

        class Queue:
            def __init__(self):
                self._items = []

            def put(self, item):
                self._items.insert(0, item)

            def get(self):
                return self._items.pop()
        """,
        {"= []": "= collections.deque()", "insert(0, item)": "append(item)", ".pop()": ".popleft()"},
        "queue = m.Queue()\nqueue.put(1)\nqueue.put(2)\nself.assertEqual(queue.get(), 1)",
    ),
    "precondition": Rewrite(
        """
        def _suffix(count):
            return "" if count == 1 else "s"

        def summary(items):
            return f"{len(items)} item{_suffix(len(items))}" if items else "empty"
        """,
        {'"" if count == 1 else "s"': '"s" if count > 1 else ""'},
        'self.assertEqual(m.summary(["a", "b"]), "2 items")',
    ),
    "outside_the_domain": Rewrite(
        "def mean(values):\n    total = 0\n    for value in values:\n        total += value\n"
        "    return total / len(values)\n",
        {"    total = 0\n    for value in values:\n        total += value\n": "    total = sum(values)\n"},
        "self.assertEqual(m.mean([1, 3]), 2)",
    ),
    "formula": Rewrite(
        "def triangle(n):\n    total = 0\n    for each in range(n + 1):\n        total += each\n    return total\n",
        {"    total = 0\n    for each in range(n + 1):\n        total += each\n": "    total = n * (n + 1) // 2\n"},
        "self.assertEqual(m.triangle(4), 10)",
    ),
    "last_digits": Rewrite(
        "def label(bytes_):\n    return f'{bytes_ / 1000 / 1000:.20f} MB'\n",
        {"/ 1000 / 1000": "/ 1_000_000"},
        "self.assertIn('MB', m.label(1234567))",
    ),
    "logger": Rewrite(
        "import logging\n\ndef gross(net):\n    return net * 5 // 4\n",
        {"def gross(net):\n": 'log = logging.getLogger(__name__)\n\ndef gross(net):\n    log.debug("of %s", net)\n'},
        "self.assertEqual(m.gross(80), 100)",
    ),
    "dice": Rewrite(
        "import random\n\ndef roll(sides):\n    value = random.randint(1, sides)\n    return value\n",
        {"    value = random.randint(1, sides)\n    return value": "    return random.randrange(sides) + 1"},
        "self.assertIn(m.roll(6), range(1, 7))",
    ),
    "new_name": Rewrite(
        "def tot(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n",
        {
            "def tot": "def total",
            "    result = 0\n    for price in prices:\n        result += price\n    return result": (
                "    return sum(prices)"
            ),
        },
        "self.assertEqual(m.tot([1, 2]), 3)",
        ("m.tot(", "m.total("),
    ),
}

NOT_SHOWN = {
    "unlocked": Rewrite(
        """
        import threading

        _LOCK = threading.Lock()

        def bump(counts, key):
            with _LOCK:
                counts[key] = counts.get(key, 0) + 1
            return counts[key]
        """,
        {"    with _LOCK:\n        counts": "    counts"},
        'self.assertEqual(m.bump({}, "a"), 1)',
    ),
    "undecorated": Rewrite(
        """
        def audited(function):
            function.is_audited = True
            return function

        @audited
        def refund(cents):
            return -cents
        """,
        {"@audited\n": ""},
        "self.assertEqual(m.refund(5), -5)",
    ),
    "floating": Rewrite(
        "def whole(x):\n    return round(x)\n", {"(x)\n": "(x, 0)\n"}, "self.assertEqual(m.whole(2.2), 2)"
    ),
    "twice_sent": Rewrite(
        "def tell(mail):\n    mail.send(1)\n    return 1\n",
        {"    return": "    mail.send(1)\n    return"},
        "m.tell(mock.Mock())",
    ),
    "uncaught": Rewrite(
        """
        def read(source):
            try:
                return source["a"]
            except (KeyError, TimeoutError):
                return 0
        """,
        {"(KeyError, TimeoutError)": "KeyError"},
        'self.assertEqual([m.read({}), m.read({"a": 1})], [0, 1])',
    ),
    "stale": Rewrite(
        """
        import functools

        RATES = {"a": 1}

        def put(key, rate):
            RATES[key] = rate

        def rate_of(key):
            return RATES.get(key, 0)
        """,
        {"def rate_of": "@functools.lru_cache\ndef rate_of"},
        'self.assertEqual(m.rate_of("a"), 1)',
    ),
    "shortened": Rewrite(
        "def find(items, wanted):\n    for item in items:\n        if item is wanted or item == wanted:\n"
        "            return 1\n",
        {"item is wanted or ": ""},
        "self.assertTrue(m.find([1.5, 2.5], 2.5))",
    ),
    "other_dice": Rewrite(
        "import random\n\ndef token(size):\n    return [size, random.randint(0, 10**9)]\n",
        {"10**9": "10**8"},
        "self.assertEqual(m.token(6)[0], 6)",
    ),
    "writing": Rewrite(
        """
        def save(path, text):
            with open(path, "w") as file:
                file.write(text.strip())
            return len(text)
        """,
        {"text.strip()": "text.lstrip()"},
        'self.assertEqual(m.save("saved.txt", "abc"), 3)',
    ),
    "unreached": Rewrite(
        """
        import hashlib

        def route(key):
            if hashlib.sha1(key.encode()).hexdigest().startswith("abcdef"):
                return 1
            return 2
        """,
        {"return 1": "return 3"},
        'self.assertEqual(m.route("a"), 2)',
    ),
}
"""No input shows a difference, and yet they must not count as the same."""
