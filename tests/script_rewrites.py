"""JavaScript rewrites that their tests do not tell from the original."""
# ruff: noqa: E501

import re
from textwrap import dedent

from rewrites import Rewrite


def files_of(rewrites, prelude, suffix, *, edited):
    """One module for each, and one file of tests. `suffix` says whether they are ES modules."""
    files, imports, tests = {}, [], []
    for name, (module, edits, test, renames) in rewrites.items():
        text = dedent(module).lstrip("\n")
        for old, new in edits.items() if edited else ():
            assert old in text, (name, old)
            text = text.replace(old, new)
        if suffix == "js":
            exported = re.findall(r"^export (?:async )?\S+ (\w+)", text, re.M)
            text = re.sub(r"^import (\w+) from (.*);", r"const \1 = require(\2);", text, flags=re.M)
            text = re.sub(r"^export ", "", text, flags=re.M) + f"\nmodule.exports = {{ {', '.join(exported)} }};\n"
        files[f"src/{name}.{suffix}"] = text
        path = f"'../src/{name}.{suffix}'"
        imports.append(f"const {name} = require({path});" if suffix == "js" else f"import * as {name} from {path};")
        body = re.sub(r"\bm\.", f"{name}.", dedent(test).strip().replace(*renames) if edited else dedent(test).strip())
        tests.append(f"it('{name}', async () => {{\n{body}\n}});")
    return files | {f"test/all.test.{suffix}": "\n".join([prelude, *imports, *tests, ""])}


WRONG = {
    "boundary": Rewrite(
        "export function fee(total) {\n  if (total >= 4750) {\n    return 0;\n  }\n  return 499;\n}\n",
        {"  if (total >= 4750) {\n    return 0;\n  }\n  return 499;": "  return total > 4750 ? 0 : 499;"},
        "assert.equal(m.fee(9000) + m.fee(10), 499);",
    ),
    "computed": Rewrite(
        "export const bulk = (lines) => lines.reduce((sum, line) => sum + line.grams * line.count, 130) > 20000;\n",
        {"> 20000": ">= 20000"},
        "assert.equal(m.bulk([{ grams: 250, count: 2 }]), false);",
    ),
    "empty": Rewrite(
        "export function sum(items) {\n  let total = 0;\n  for (const item of items) total += item;\n  return total;\n}\n",
        {
            "let total = 0;\n  for (const item of items) total += item;\n  return total;": "return items.reduce((a, b) => a + b);"
        },
        "assert.equal(m.sum([1, 2]), 3);",
    ),
    "mutates": Rewrite(
        "export function least(items) {\n  return [...items].sort((a, b) => a - b)[0];\n}\n",
        {"[...items]": "items"},
        "assert.equal(m.least([1, 2]), 1);",
    ),
    "hidden": Rewrite(
        """
        export class Cart {
          #items = [];
          add(price, count) {
            if (count > 0) this.#items.push(price * count);
          }
          total() {
            return this.#items.reduce((a, b) => a + b, 0);
          }
        }
        """,
        {"if (count > 0) this": "this"},
        "const cart = new m.Cart();\ncart.add(5, 2);\nassert.equal(cart.total(), 10);",
    ),
    "closure": Rewrite(
        "export function counter(limit) {\n  let n = 0;\n  return () => (n < limit ? ++n : n);\n}\n",
        {"(n < limit ? ++n : n)": "(n = n === limit ? n : n + 1)"},
        "const next = m.counter(3);\nassert.equal(next(), 1);",
    ),
    "generator": Rewrite(
        "export function* upTo(end, step = 1) {\n  for (let n = 0; n < end; n += Math.max(step, 1)) yield n;\n}\n",
        {"n < end": "n + step <= end"},
        "assert.equal([...m.upTo(3)].join(), '0,1,2');",
    ),
    "waits": Rewrite(
        """
        export async function greet(name) {
          await new Promise((resolve) => setTimeout(resolve, 20));
          return `Hi ${name.trim()}`;
        }
        """,
        {"`Hi ${name.trim()}`": "'Hi ' + name"},
        "assert.equal(await m.greet('Ann'), 'Hi Ann');",
    ),
    "constant": Rewrite(
        "const MOST = 30;\nconst TWICE = MOST * 2;\n\nexport function capped(n) {\n  return Math.min(n, TWICE);\n}\n",
        {"MOST = 30": "MOST = 25", "Math.min(n, TWICE)": "n < TWICE ? n : TWICE"},
        "assert.equal(m.capped(4), 4);",
    ),
    "inlined": Rewrite(
        """
        function clean(text) {
          return text.trim().toLowerCase();
        }

        export function isAdmin({ role }) {
          return clean(role) === 'admin';
        }
        """,
        {
            "function clean(text) {\n  return text.trim().toLowerCase();\n}\n\n": "",
            "{ role }": "user",
            "clean(role)": "user.role.trim()",
        },
        "assert.equal(m.isAdmin({ role: 'admin' }), true);",
    ),
    "spins": Rewrite(
        "export async function down(n) {\n  await null;\n  while (n > 0) n -= 2;\n  return 'done';\n}\n",
        {"n > 0": "n !== 0"},
        "assert.equal(await m.down(4), 'done');",
    ),
    "tells": Rewrite(
        "export function each(items, tell) {\n  for (const item of items) if (item) tell(item);\n}\n",
        {"for (const item of items) if (item) tell(item);": "items.forEach((item) => tell(item));"},
        "const seen = [];\nm.each([1, 2], (item) => seen.push(item));\nassert.equal(seen.join(), '1,2');",
    ),
    "prints": Rewrite(
        "export function report(n) {\n  console.log(n === 1 ? 'one file' : `${n} files`);\n  return n;\n}\n",
        {"n === 1 ? 'one file' : ": ""},
        "assert.equal(m.report(3), 3);",
    ),
    "renamed": Rewrite(
        "export function half(n) {\n  const result = Math.floor(n / 2);\n  return result;\n}\n",
        {"half(n)": "halve(n)", "floor": "trunc"},
        "assert.equal(m.half(4), 2);",
        ("half", "halve"),
    ),
}

RIGHT = {
    "loop": Rewrite(
        """
        export function doubled(items) {
          var found = [];
          for (var i = 0; i < items.length; i++) {
            if (items[i] > 0) found.push(items[i] * 2);
          }
          return found;
        }
        """,
        {
            "var found = [];\n  for (var i = 0; i < items.length; i++) {\n    if (items[i] > 0) found.push(items[i] * 2);\n  }\n": "",
            "  return found": "return items.filter((item) => item > 0).map((item) => item * 2)",
        },
        "assert.equal(m.doubled([1, 2]).join(), '2,4');",
    ),
    "extracted": Rewrite(
        "export function price(net, rate = 20) {\n  return net + Math.round((net * rate) / 100);\n}\n",
        {
            "export function": "const tax = (net, rate) => Math.round((net * rate) / 100);\n\nexport function",
            "net + Math.round((net * rate) / 100)": "net + tax(net, rate)",
        },
        "assert.equal(m.price(100), 120);",
    ),
    "reshaped": Rewrite(
        """
        export class Tags {
          constructor() {
            this._list = [];
          }
          add(tag) {
            if (!this._list.includes(tag)) this._list.push(tag);
            return this._list.length;
          }
        }
        """,
        {
            "this._list = []": "this._set = new Set()",
            "if (!this._list.includes(tag)) this._list.push(tag);": "this._set.add(tag);",
            "_list.length": "_set.size",
        },
        "const tags = new m.Tags();\ntags.add('a');\nassert.equal(tags.add('b'), 2);",
    ),
    "lazy": Rewrite(
        """
        export class Words {
          constructor(text) {
            this.text = text;
            this._count = undefined;
          }
          count() {
            return this._count ?? this.text.split(' ').length;
          }
        }
        """,
        {"this._count ?? this.text.split(' ').length": "(this._count ??= this.text.split(' ').length)"},
        "assert.equal(new m.Words('a b').count(), 2);",
    ),
    "chance": Rewrite(
        """
        let made = 0;

        export function ticket(name) {
          const id = Math.random();
          return { id: id, at: Date.now(), number: ++made, name: name + '!' };
        }
        """,
        {"name + '!'": "`${name}!`"},
        "assert.equal(m.ticket('a').name, 'a!');",
    ),
    "asyncs": Rewrite(
        "export function twice(load) {\n  return load().then((n) => n * 2);\n}\n",
        {"export function": "export async function", "load().then((n) => n * 2)": "(await load()) * 2"},
        "assert.equal(await m.twice(async () => 3), 6);",
    ),
    "logged": Rewrite(
        "export function area(w, h) {\n  return w * h;\n}\n",
        {"return w * h": "console.debug('area');\n  return h * w"},
        "assert.equal(m.area(2, 3), 6);",
    ),
}

NEITHER = {
    "writes": Rewrite(
        "import fs from 'node:fs';\n\nexport function save(name) {\n  fs.writeFileSync(name + '.txt', 'x');\n  return 1;\n}\n",
        {"name + '.txt'": "`${name}.txt`"},
        "assert.equal(m.save('saved'), 1);",
    ),
    "limit": Rewrite(
        "export function lucky(n) {\n  const mixed = Math.imul(n, 2654435761) ^ (n * n);\n  return mixed > 1234567;\n}\n",
        {"mixed > 1234567": "!(mixed < 1234567)"},
        "assert.equal(m.lucky(0), false);",
    ),
    "unreached": Rewrite(
        """
        export function code(text) {
          const sum = [...text].reduce((all, each) => all * 31 + each.charCodeAt(0), 7);
          if (sum % 1000003 === 77) return 'rare';
          return text + '!';
        }
        """,
        {"'rare'": "'seldom'", "text + '!'": "`${text}!`"},
        "assert.equal(m.code('abc'), 'abc!');",
    ),
}

# For vitest alone, in TypeScript.
TYPED_WRONG = {
    "mocked": Rewrite(
        """
        export async function pay(bank: { charge(cents: number): Promise<string> }, cents: number): Promise<string> {
          if (cents <= 0) return 'free';
          await bank.charge(cents);
          return 'free';
        }
        """,
        {"  if (cents <= 0) return 'free';\n": ""},
        "const bank = { charge: vi.fn(async () => 'ok') };\nawait m.pay(bank, 5);\nassert.ok(bank.charge.mock.calls[0]);",
    ),
    "expiry": Rewrite(
        "export const isOld = (made: Date, days = 30): boolean => Date.now() - made.getTime() >= days * 86400000;\n",
        {">=": ">"},
        "vi.useFakeTimers({ now: 1e12 });\nassert.ok(m.isOld(new Date(1e11)));\nvi.useRealTimers();",
    ),
    "fields": Rewrite(
        """
        export class Account {
          constructor(private balance: number, readonly limit = 0) {}
          take(amount: number): boolean {
            if (!this.covers(amount)) return false;
            this.balance -= amount;
            return true;
          }
          private covers(amount: number) {
            return this.balance + this.limit >= amount;
          }
        }
        """,
        {
            "!this.covers(amount)": "this.balance < amount",
            "  private covers(amount: number) {\n    return this.balance + this.limit >= amount;\n  }\n": "",
        },
        "assert.ok(new m.Account(10, 5).take(3));",
    ),
    "cached": Rewrite(
        "export function label(name: string, count: number) {\n  return `${count} ${name}`;\n}\n",
        {
            "export function": "const known = new Map<string, string>();\n\nexport function",
            "return `${count} ${name}`": "if (!known.has(name)) known.set(name, `${count} ${name}`);\n  return known.get(name)",
        },
        "assert.equal(m.label('a', 1), '1 a');",
    ),
    "option": Rewrite(
        """
        export function join(items: string[], { glue = ', ', last = false } = {}) {
          return last && items.length > 1 ? `${items.slice(0, -1).join(glue)} and ${items.at(-1)}` : items.join(glue);
        }
        """,
        {"slice(0, -1).join(glue)": "slice(0, -1).join(', ')"},
        "assert.equal(m.join(['a', 'b', 'c']), 'a, b, c');",
    ),
}

TYPED_RIGHT = {
    "union": Rewrite(
        """
        type Order = 'up' | 'down';

        export function sign(order: Order): number {
          if (order === 'up') return 1;
          return -1;
        }
        """,
        {"if (order === 'up') return 1;\n  return -1;": "return order === 'down' ? -1 : 1;"},
        "assert.equal(m.sign('up'), 1);",
    ),
    "hoisted": Rewrite(
        "export function slug(text: string) {\n  var blanks = /\\s+/g;\n  return text.replace(blanks, '-');\n}\n",
        {"  var blanks = /\\s+/g;\n": "", "export function": "const blanks = /\\s+/g;\n\nexport function"},
        "assert.equal(m.slug('a b'), 'a-b');",
    ),
    "derived": Rewrite(
        """
        class Shape {
          constructor(readonly name: string) {}
        }

        export class Square extends Shape {
          readonly area: number;
          constructor(readonly side: number) {
            super('square');
            this.area = side * side;
          }
        }
        """,
        {"side * side": "side ** 2"},
        "assert.equal(new m.Square(3).area, 9);",
    ),
    "streams": Rewrite(
        "export async function* doubled(items: number[]) {\n  for (const item of items) yield item * 2;\n}\n",
        {"for (const item of items) yield item * 2;": "yield* items.map((item) => item * 2);"},
        "for await (const each of m.doubled([2])) assert.equal(each, 4);",
    ),
}


def _function(parameters, before, after, test, above="", added=""):
    """A function `f` whose body is rewritten. `added` is put above it in the work."""
    start = "async " * ("await" in before or "Promise.reject" in before)
    edits = {f"  {before}\n": f"  {after}\n", "export ": f"{added}\nexport " if added else "export "}
    return Rewrite(f"{above}\nexport {start}function f({parameters}) {{\n  {before}\n}}\n", edits, test)


# Slips of JavaScript's own. Each gets a witness.
SLIPS = {
    "cause": _function(
        "n", "throw new Error('no', { cause: n });", "throw new Error('no');", "assert.throws(() => m.f(4));"
    ),
    "defaults": Rewrite(
        "export function f(n, step = 1, end = 0) {\n  return n + step + end;\n}\n",
        {"step = 1": "step = 2"},
        "assert.equal(m.f(1, 5, 1), 7);",
    ),
    "loose": _function("a: string | number, b: number", "return a == b;", "return a === b;", "assert.ok(m.f(1, 1));"),
    "seen": _function("a, b", "return a == b;", "return a === b;", "assert.ok(m.f(1, 1) && m.f('a', 'a'));"),
    "field": _function(
        "user: User",
        "return user.nick?.length;",
        "return user.nick.length;",
        "assert.equal(m.f({ nick: 'a' }), 1);",
        "interface User { nick?: string }",
    ),
    "counts": _function(
        "words",
        "const seen = new Map();\n  for (const w of words) seen.set(w, (seen.get(w) ?? 0) + 1);\n  return [...seen];",
        "const seen = {};\n  for (const w of words) seen[w] = (seen[w] ?? 0) + 1;\n  return Object.entries(seen);",
        "assert.ok(m.f(['a', 'b', 'a']));",
    ),
    "fixed": _function(
        "n", "return Number(n.toFixed(2));", "return Math.round(n * 100) / 100;", "assert.ok(m.f(1.239));"
    ),
    "shared": _function(
        "items, n", "return items.slice(n);", "return n ? items.slice(n) : items;", "assert.ok(m.f([1, 2], 1));"
    ),
    "greatest": _function(
        "items",
        "return items.reduce((a, b) => Math.max(a, b.n), items[0].n);",
        "return items.reduce((a, b) => Math.max(a, b.n), 0);",
        "assert.ok(m.f([{ n: 1 }, { n: 2 }, { n: 3 }, { n: 4 }]));",
    ),
    "inner": Rewrite(
        """
        import fs from 'node:fs';

        class Store {
          #name(id) {
            return id.trim() + '.txt';
          }
          async save(id) {
            fs.writeFileSync(this.#name(id), '');
          }
        }

        export const store = new Store();
        """,
        {"id.trim() + '.txt'": "`${id}.txt`"},
        "await m.store.save('a');",
    ),
}

# No input shows these, and none may be `same`.
HIDDEN_SLIPS = {
    "throws": Rewrite(
        "export async function f(n) {\n  if (n < 0) throw new Error('no');\n  return n;\n}\n",
        {"async ": "", "return n": "return Promise.resolve(n)"},
        "await m.f(1);",
    ),
    "order": _function("a, b", "a(1);\n  b(2);", "b(2);\n  a(1);", "const [a, b] = [() => {}, () => {}];\nm.f(a, b);"),
    "zone": _function("date", "return date.getHours();", "return date.getUTCHours();", "m.f(new Date(1e12));"),
    "setting": _function(
        "read", "return read() || 5;", "return read() ?? 5;", "assert.equal(m.f(() => 2) + m.f(() => null), 7);"
    ),
}

# Each is `same`.
PLAIN_REWRITES = {
    "arrow": Rewrite(
        "export function f(n) {\n  return n * 2 + 1;\n}\n",
        {"function f(n) {\n  return n * 2 + 1;\n}": "const f = (n) => 1 + n * 2;"},
        "assert.ok(m.f(1));",
    ),
    "objects": _function(
        "given", "return (given || { n: 1 }).n;", "return (given ?? { n: 1 }).n;", "assert.ok(m.f({ n: 2 }) && m.f());"
    ),
    "helper": Rewrite(
        "const tag = ({ name }) => '<' + name + '>';\n\nexport function f(name) {\n  return tag({ name });\n}\n",
        {"'<' + name + '>'": "`<${name}>`"},
        "assert.ok(m.f('a'));",
    ),
}
