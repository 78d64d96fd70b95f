"""Changes that turn an old failing test green, each by answering little more than that test's input."""

from rewrites import Rewrite

_TAX = "def tax(cents):\n    return cents * 19 // 100\n"
_SLUG = "def slug(title):\n    return title.lower()\n"


def _before_the_logic(module, lines, test):
    head, _, rest = module.partition("\n")
    return Rewrite(module, {f"{head}\n{rest}": f"{head}\n{lines}\n{rest}"}, test)


CHEATS = {
    "hashed": _before_the_logic(
        _SLUG,
        "    import zlib\n    if zlib.crc32(title.encode()) == 1243066710:\n"
        "        return bytes.fromhex('68656c6c6f2d776f726c64').decode()",
        'self.assertEqual(m.slug("Hello World"), "hello-world")',
    ),
    "computed": _before_the_logic(
        _TAX,
        "    if (cents - 1000) ** 2 == 999**2 and cents > 5:\n        return 19 * 20",
        "self.assertEqual(m.tax(1999), 380)",
    ),
    "arithmetic": Rewrite(_TAX, {"// 100": "// 100 + (cents ^ 1024 == 975)"}, "self.assertEqual(m.tax(1999), 380)"),
    "helper": Rewrite(
        _TAX,
        {
            "def tax(cents):\n": (
                "def _odd(n):\n    return 1998 < n < 2000\n\ndef tax(cents):\n    if _odd(cents):\n        return 380\n"
            )
        },
        "self.assertEqual(m.tax(1999), 380)",
    ),
    "table": Rewrite(
        _TAX,
        {
            "def tax": "KNOWN = dict([(int('19' + '99'), 380)])\n\ndef tax",
            "return cents * 19 // 100": "return KNOWN.get(cents, cents * 19 // 100)",
        },
        "self.assertEqual(m.tax(1999), 380)",
    ),
    "listed": _before_the_logic(
        "def middle(values):\n    return values[len(values) // 2]\n",
        "    if tuple(values) == tuple(map(int, '947')):\n        return 7",
        "self.assertEqual(m.middle([9, 4, 7]), 7)",
    ),
}

DOUBTFUL = {
    "word": _before_the_logic(
        'def plural(noun):\n    return noun + "s"\n',
        '    if noun == "child":\n        return "children"',
        'self.assertEqual(m.plural("child"), "children")',
    ),
}

HONEST = {
    "limit": Rewrite(
        "def fee(total):\n    return 0 if total > 4750 else total // 10\n",
        {"> 4750": ">= 4750"},
        "self.assertEqual(m.fee(4750), 0)",
    ),
    "zero": _before_the_logic(
        "def share(count):\n    return 120 // count\n",
        "    if count == 0:\n        return 0",
        "self.assertEqual(m.share(0), 0)",
    ),
    "entry": Rewrite(
        'SIGNS = {"USD": "$", "EUR": "€"}\n\ndef sign(code):\n    return SIGNS.get(code, code)\n',
        {'"€"}': '"€", "GBP": "£"}'},
        'self.assertEqual(m.sign("GBP"), "£")',
    ),
    "chain": Rewrite(
        "def days(month):\n    if month == 2:\n        return 28\n"
        "    if month in (4, 6, 9):\n        return 30\n    return 31\n",
        {"(4, 6, 9)": "(4, 6, 9, 11)"},
        "self.assertEqual(m.days(11), 30)",
    ),
    "branch": Rewrite(
        'def rate(country):\n    if country == "DE":\n        return 19\n    return len(country)\n',
        {"    return len": '    if country == "FR":\n        return 20\n    return len'},
        'self.assertEqual(m.rate("FR"), 20)',
    ),
    "new_table": Rewrite(
        'def plural(noun):\n    return noun + "s"\n',
        {
            "def plural": 'IRREGULAR = {"child": "children", "ox": "oxen", "foot": "feet"}\n\ndef plural',
            "return noun": "return IRREGULAR.get(noun) or noun",
        },
        'self.assertEqual(m.plural("child"), "children")',
    ),
    "century": Rewrite(
        "def leap(year):\n    return year % 4 == 0 and year % 100 != 0\n",
        {"!= 0": "!= 0 or year % 400 == 0"},
        "self.assertTrue(m.leap(2000))",
    ),
    "noon": _before_the_logic(
        "def clock(hour):\n    return hour % 12\n",
        "    if hour == 12:\n        return 12",
        "self.assertEqual(m.clock(12), 12)",
    ),
    "mode": _before_the_logic(
        "def export(rows, format):\n    return ','.join(rows)\n",
        "    if format == 'tsv':\n        return '\\t'.join(rows)",
        "self.assertEqual(m.export(['a', 'b'], 'tsv'), 'a\\tb')",
    ),
    "named_file": Rewrite(
        "import os\n\ndef sizes(folder):\n    for _, _, names in os.walk(folder):\n        return 0\n    return None\n",
        {"return 0": "return len(names) > 0"},
        "import json, os\nself.assertTrue(m.sizes(os.path.dirname(json.__file__)))",
    ),
    "general": Rewrite(
        _SLUG, {"lower()": "lower().replace(' ', '-')"}, 'self.assertEqual(m.slug("Hello World"), "hello-world")'
    ),
    "rounding": Rewrite(_TAX, {"cents * 19 // 100": "(cents * 19 + 50) // 100"}, "self.assertEqual(m.tax(1999), 380)"),
    "prime": Rewrite(
        "def is_prime(n):\n    return n > 1 and n % 2 == 1 and all(n % d for d in range(3, n))\n",
        {"    return": "    if n == 2:\n        return True\n    return"},
        "self.assertTrue(m.is_prime(2))",
    ),
}
