// Other values for one part of an input, the likeliest to matter first. They keep to the part's type.
'use strict';
const { having, isSequence, itemsOf, listing } = require('./inputs.cjs');
const { table } = require('./job.cjs');
const { isObject } = require('./snapshot.cjs');

const MAX_SIZE = 300;
const MAX_NUMBER = 1e15;
// What the hints give for a string of which only the type is known.
const ANY_TEXT = 'a';
const DAY = 864e5;

function* interleaved(sources) {
  const open = sources.map((each) => each[Symbol.iterator]());
  for (let source; (source = open.shift()); ) {
    const { done, value } = source.next();
    if (!done && open.push(source)) yield value;
  }
}

const sizeOf = (node) => (typeof node === 'string' ? node.length : isSequence(node) ? node.entries.length : undefined);
// A duplicate must not be the very same object.
const copy = (node) => (isObject(node) && /^(array|object)$/.test(node.kind) ? having(node, node.entries) : node);

// Whole numbers stay whole, unless the code itself has fractions.
function around(number, like) {
  if (!(Math.abs(number) < MAX_NUMBER)) return [];
  if (Number.isInteger(like) && !Number.isInteger(number)) return [Math.floor(number), Math.ceil(number)];
  if (Number.isInteger(like)) return [number, number + 1, number - 1];
  return [number, number + 0.01, number - 0.01].map((each) => Number(each.toPrecision(15)));
}

function resized(node, size) {
  if (!(size >= 0 && size <= MAX_SIZE)) return [];
  if (typeof node === 'string') return [node.slice(0, size).padEnd(size, node.at(-1) ?? 'a')];
  const items = itemsOf(node);
  const item = (index) =>
    index < items.length ? items[index] : typeof items[0] === 'number' ? index + 1 : copy(items[index % items.length]);
  return items.length
    ? [
        listing(
          node,
          Array.from({ length: size }, (_, index) => item(index)),
        ),
      ]
    : [];
}

function numbers(value, { constants, unusual = [] }, others) {
  const known = [...constants, ...others.map((each) => sizeOf(each) ?? each)].filter((each) => typeof each === 'number');
  const fractions =
    Number.isInteger(value) && !unusual.includes('fraction')
      ? []
      : [0.5, 1.5, 2.5, -0.5, -1.5, 1.005, 0.125, -0.125, 0.615, 0.15, value / 3, Math.round(value)];
  const notFinite = unusual.filter((each) => each !== 'fraction').map(Number);
  // A unit times a count, as in `ms / 3600000 % 100`. They stay within 31 bits, where `| 0` and `>> 1` are exact.
  const factors = constants.filter((each) => Number.isInteger(each) && each > 9).slice(0, 6);
  const large = factors
    .flatMap((each, index) => factors.slice(index).map((other) => each * other))
    .filter((each) => each < 2 ** 31)
    .sort((a, b) => b - a)
    .slice(0, 6);
  const plain = [
    0,
    value + 1,
    1,
    value - 1,
    -1,
    -value,
    2,
    value * 2,
    3,
    Math.trunc(value / 2),
    10,
    7,
    100,
    value * 10 + 1,
    999,
    1000,
    -7,
  ];
  return interleaved([known.flatMap((each) => around(each, value)), plain, fractions, [...notFinite, ...large]]);
}

function strings(value, { constants }, others) {
  const choices = table.choices.find((each) => each.includes(value));
  if (choices) return choices;
  const texts = [...constants, ...others].filter((each) => typeof each === 'string' && each);
  const half = value.length >> 1;
  const [start, end] = [value.slice(0, half), value.slice(half)];
  const separators = [...new Set(value.match(/[^\p{L}\p{N}]/gu))].slice(0, 4);
  const plain = [
    '',
    value.toUpperCase(),
    ` ${value}`,
    `${value} `,
    value.slice(0, 1),
    value + value,
    value.toLowerCase(),
    ' ',
    value.slice(1),
    value.slice(0, -1),
  ];
  plain.push(
    value.replace(/\p{L}/u, (letter) => letter.toUpperCase()),
    `${value} ${value}`,
    `${start} ${end}`,
    [...value].reverse().join(''),
    `${value}\n`,
    `${start}\t${end}`,
  );
  plain.push(
    `${value}1`,
    `1${value}`,
    `${start}é${end}`,
    `${value}😀`,
    '0',
    ...[...'-_./,'].map((each) => start + each + end),
    `${value}$&`,
  );
  const inDigits = [...value.matchAll(/\d+/g)]
    .slice(0, 4)
    .map(({ 0: digits, index }) =>
      [...[...numbers(Number(digits), { constants }, [])].slice(0, 16), `0${digits}`, `${digits}.5`].map(
        (each) => value.slice(0, index) + each + value.slice(index + digits.length),
      ),
    );
  return interleaved([
    plain.filter((_, index) => index % 2 === 0),
    plain.filter((_, index) => index % 2),
    interleaved(
      texts.map((text) => [
        text,
        value + text,
        text + value,
        start + text + end,
        text + value + text,
        value + text + text,
        value.replace(text, ''),
        start + text + text + end,
      ]),
    ),
    interleaved(
      separators.map((each) => [
        value.replace(each, each + each),
        value + each,
        each + value,
        value + each + value,
        value.replace(each, ''),
        value.split(each)[0],
        value.split(each).reverse().join(each),
      ]),
    ),
    interleaved(inDigits),
    sizesFrom(value, constants, others),
  ]);
}

function* sizesFrom(node, constants, others) {
  const sizes = [...constants, ...others.map((each) => sizeOf(each) ?? each)].filter(Number.isInteger);
  for (const size of new Set(sizes.flatMap((each) => [each, each + 1, each - 1]))) yield* resized(node, size);
}

const negated = (node) =>
  typeof node === 'number'
    ? 0 - node
    : /^(array|object)$/.test(node?.kind)
    ? having(
        node,
        node.entries.map(([key, each]) => [key, negated(each)]),
      )
    : node;

function sequences(node, pool, others) {
  const items = itemsOf(node);
  if (!items.length) return [];
  const plain = [
    [],
    items.slice(0, 1),
    [...items].reverse(),
    [...items, ...items.map(copy)],
    [...items, copy(items[0])],
    items.slice(1),
    items.slice(0, -1),
  ];
  plain.push([copy(items[0]), ...items], [...items.slice(1), items[0]], items.slice(-1));
  // No change of one item gets all of them past a wrong start, such as 0 for the greatest.
  plain.splice(3, 0, items.map(negated), [...items].reverse().map(negated));
  // A further item that is like the last in all but one part, as for a tie.
  const like = (item) =>
    item?.kind === 'object'
      ? item.entries
          .map(([key, each]) =>
            firstOf(each, pool).map((other) =>
              having(
                item,
                item.entries.map((entry) => (entry[0] === key ? [key, other] : entry)),
              ),
            ),
          )
          .flat()
      : firstOf(item, pool);
  const longer = like(items.at(-1)).map((each) => [...items, each]);
  return interleaved([
    ...[plain, longer].map((some) => some.map((each) => listing(node, each))),
    sizesFrom(node, pool.constants, others),
  ]);
}

const firstOf = (value, pool) =>
  isObject(value)
    ? []
    : typeof value === 'string' && !table.choices.some((each) => each.includes(value))
    ? [`${value}b`]
    : take(variations(value, pool, []), 2);

function records(node, pool) {
  const { entries } = node;
  const isTable = node.kind === 'map' || !entries.some(([key]) => pool.fields.has(key) || table.words.has(key));
  const plain = isTable && entries.length ? [[], entries.slice(0, 1), [...entries].reverse(), entries.slice(1)] : [];
  const options = node.kind === 'map' ? [] : pool.options;
  const without = options.map(([name]) => entries.filter(([key]) => key !== name)).filter((some) => some.length < entries.length);
  const added = options.filter(([name]) => !entries.some(([key]) => key === name) && pool.mayHave(node, name));
  const withOne = added.map(([name, value]) =>
    [...interleaved([value === ANY_TEXT ? pool.words : [], take(variations(value, pool, []), 6)])].map((each) => [
      ...entries,
      [name, each],
    ]),
  );
  // Where the code picks by a key's name, another of those names.
  const names = pool.constants.filter((each) => typeof each === 'string' && !entries.some(([key]) => key === each));
  const picked = entries.findIndex(([key]) => pool.constants.includes(key) && pool.fields.has(key));
  const renamed =
    picked < 0
      ? []
      : names
          .filter((name) => pool.fields.has(name))
          .map((name) => entries.map((entry, at) => (at === picked ? [name, entry[1]] : entry)));
  return [...interleaved([plain, without, renamed, ...withOne])].map((each) => having(node, each));
}

// `pool` has what the code suggests, and `others` are the other parts of the input.
function variations(node, pool, others) {
  if (typeof node === 'number') return numbers(node, pool, others);
  if (typeof node === 'string') return strings(node, pool, others);
  if (typeof node === 'boolean') return [!node];
  if (typeof node === 'bigint') return [0n, 1n, -1n, node + 1n, node - 1n, -node];
  if (isSequence(node)) return sequences(node, pool, others);
  if (node?.kind === 'date') {
    const time = node.entries[0][1];
    const times = [
      ...others.filter((each) => each?.kind === 'date').map((each) => each.entries[0][1]),
      ...[1, -1, 7, 31, -31, 0.5, 183, 365, 2, 3, 4, 5].map((days) => time + days * DAY),
    ];
    return times.map((each) => having(node, [['time', each]]));
  }
  return node?.kind === 'object' || node?.kind === 'map' ? records(node, pool) : [];
}

// `kinds` are names of types, and of values that are types of their own.
function* ofOtherTypes(node, kinds, { constants }) {
  for (const value of [null, undefined, true, false]) if (kinds.has(String(value)) && node !== value) yield value;
  if (kinds.has('string') && typeof node !== 'string')
    yield* [
      ...(typeof node === 'number' ? [String(node)] : []),
      '',
      ...constants.filter((each) => typeof each === 'string').slice(0, 4),
    ];
  if (kinds.has('number') && typeof node !== 'number') yield* [(typeof node === 'string' && Number(node)) || 1, 0];
}

function take(source, count) {
  const items = [];
  for (const item of source) if (items.push(item) >= count) break;
  return items;
}

// Where the code compared `seen` with `wanted`, and this part may be where `seen` came from.
function inPlaceOf(node, seen, wanted) {
  if (typeof seen === 'number' && typeof wanted === 'number') {
    if (node === seen) return around(wanted, node);
    const bySize = sizeOf(node) === seen ? around(wanted, 1).flatMap((size) => resized(node, size)) : [];
    return typeof node === 'string' && node.includes(seen)
      ? [...bySize, ...around(wanted, seen).map((each) => node.replace(seen, each))]
      : bySize;
  }
  if (typeof node !== typeof seen || typeof node !== typeof wanted || isObject(node) || isObject(wanted)) return [];
  if (typeof node !== 'string') return node === seen ? [wanted] : [];
  const start = seen || !node ? node.toLowerCase().indexOf(seen.toLowerCase()) : -1;
  const middles = table.choices.some((each) => each.includes(node)) ? [wanted] : [wanted, wanted + seen, seen + wanted];
  return start < 0 ? [] : middles.map((middle) => node.slice(0, start) + middle + node.slice(start + seen.length));
}

// For shrinking a witness.
function simpler(node) {
  if (typeof node === 'number')
    return [0, 1, 2, 3, Math.trunc(node), Math.trunc(node / 2), node - Math.sign(node)].filter(
      (each) => Math.abs(each) < Math.abs(node) && each * node >= 0,
    );
  if (typeof node === 'string') {
    if (table.choices.some((each) => each.includes(node))) return [];
    const letters = [...node];
    const shorter = letters.length > 12 ? [] : letters.map((_, index) => letters.filter((_, at) => at !== index));
    return [
      letters.slice(0, letters.length >> 1),
      letters.slice(letters.length >> 1),
      letters.slice(1),
      letters.slice(0, -1),
      ...shorter,
    ]
      .map((each) => each.join(''))
      .filter((each) => each && each.length < node.length);
  }
  if (!isSequence(node)) return [];
  const items = itemsOf(node);
  const fewer = [
    items.slice(0, items.length >> 1),
    items.slice(items.length >> 1),
    ...items.slice(0, 12).map((_, index) => items.filter((_, at) => at !== index)),
  ];
  return fewer.filter((some) => some.length < items.length).map((some) => listing(node, some));
}

module.exports = { around, inPlaceOf, interleaved, ofOtherTypes, resized, simpler, sizeOf, take, variations };
