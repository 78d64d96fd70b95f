// Whether the work treats one of the tests' own inputs unlike all its neighbours.
'use strict';
const { unitsOf } = require('./comparison.cjs');
const { nodeAt, replaced } = require('./inputs.cjs');
const { goals, table } = require('./job.cjs');
const { isObject } = require('./snapshot.cjs');
const { at, literal, show } = require('./structure.cjs');

const MAX_PARTS = 16;

function neighbours(value) {
  if (typeof value === 'number') return [1, -1, 2, -2, 7, value + 11].map((step) => value + step);
  if (typeof value !== 'string') return typeof value === 'boolean' ? [!value] : [];
  const shifted = (index) =>
    value.slice(0, index) +
    value
      .slice(index)
      .replace(/[a-z\d]/i, (each) => ({ z: 'a', Z: 'A', 9: '0' })[each] ?? String.fromCharCode(each.charCodeAt(0) + 1));
  return [
    ...new Set([
      shifted(0),
      shifted(value.length >> 1),
      shifted(value.length - 1),
      value + (value.at(-1) ?? 'a'),
      (value[0] ?? 'b') + value,
    ]),
  ].filter((each) => each !== value);
}

const plain = (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value);
const resultOf = ({ parts }) => show(at(parts, ['result']), Infinity);
const changedGoals = ({ work }) => [...work.hits].filter((goal) => goals[goal].text).sort((a, b) => a - b);

function isEdge(value, baseNumbers) {
  if (typeof value === 'number')
    return Math.abs(value) <= 1 || baseNumbers.some((each) => Math.abs(each) > 2 && Math.abs(value - each) <= 1);
  return typeof value !== 'string' || !/[\p{L}\p{N}]/u.test(value);
}

// The fields of a `Lone` record. Undefined if no part of the input is needed for the difference.
async function lone(search, own) {
  const tried = new Map();
  for (const [path, value] of search
    .parts(own.input)
    .filter(([, node]) => !isObject(node))
    .slice(0, MAX_PARTS)) {
    const some = [];
    for (const each of neighbours(value)) some.push(await search.comparer.compare(replaced(own.input, path, each)));
    tried.set(path, some.filter(Boolean));
  }
  const isGiven = (path) => (each) =>
    typeof nodeAt(each.input, path) === 'string' && table.test_words.has(nodeAt(each.input, path));
  // A file's name or a row's key has no neighbours: with another, the base finds nothing to work on.
  const wayOf = ({ base }) => `${base.ending} ${[...base.hits].sort()}`;
  const isOfItsSort = (each) => each.work.hits.size > 0 && wayOf(each) === wayOf(own);
  const needed = [...tried.keys()].filter(
    (path) =>
      tried.get(path).filter(isOfItsSort).length > 1 && tried.get(path).every((each) => !each.paths.length || isGiven(path)(each)),
  );
  if (!needed.length) return undefined;
  const values = needed.map((path) => nodeAt(own.input, path));
  const near = needed.flatMap((path) => tried.get(path).filter((each) => !isGiven(path)(each)));
  // Any value that a test spells may be another of its inputs.
  const isOther = ({ input }) =>
    needed.some(
      (path, index) =>
        plain(nodeAt(input, path)) !== plain(values[index]) && !table.test_words.has(String(plain(nodeAt(input, path)))),
    );
  const others = [...new Set([...near, ...search.compared.filter(isOther)])];
  const way = changedGoals(own);
  const isDecided = way.some((goal) => near.some(({ work }) => !work.hits.has(goal)));
  const hints = unitsOf(own.hits).map((unit) => table.hints[unit]);
  const operands = own.base.pairs
    .flatMap(({ operator, left, right }) => [
      [left, right, operator],
      [right, left, operator],
    ])
    .filter(([each]) => values.map(plain).includes(plain(each)));
  const baseNumbers = [
    ...hints.flatMap((each) => each.base_numbers),
    ...operands.map(([, other]) => other).filter((each) => typeof each === 'number'),
  ];
  const rest = [...tried]
    .filter(([path]) => !needed.includes(path))
    .flatMap(([, some]) => some.filter(({ paths }) => paths.length));
  const singling = way.filter((goal) => near.every(({ work }) => !work.hits.has(goal)));
  return {
    line: singling.length ? Math.min(...singling.map((goal) => goals[goal].line)) : 0,
    values: values.map(literal),
    neighbours: others.length,
    // A look-up in a table takes one way for every key.
    alike: others.filter(
      (each) =>
        each.paths.length || ((isDecided || !hints.some(({ looks_up }) => looks_up[1])) && `${changedGoals(each)}` === `${way}`),
    ).length,
    is_edge: values.every((value) => isEdge(value, baseNumbers)),
    has_siblings:
      hints.some(({ looks_up }) => looks_up[0]) ||
      operands.some(([, other, operator]) => /^[=!]/.test(operator) && !isEdge(other, [])),
    is_fixed: rest.every(({ work }) => resultOf(work) === resultOf(own.work)),
    base_computes: new Set(others.filter(({ base }) => base.ending === 'returns').map(({ base }) => resultOf(base))).size > 1,
  };
}

module.exports = { lone };
