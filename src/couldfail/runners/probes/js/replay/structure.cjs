// Values as trees that can be compared and shown. A leaf is its own source text, and any other tree has a `kind`,
// a `name` and a map of `entries`.
'use strict';
const { types } = require('util');
const { table } = require('./job.cjs');
const { isForeign, isObject, own } = require('./snapshot.cjs');
const { valueOf } = require('./trace.cjs');

const MAX_DEPTH = 12;
const MAX_DRAINED = 100;
const MAX_TEXT = 1e6;
const TOLERANCE = 1e-9;
const ABSENT = 'undefined';
const ORDERED = ['array', 'set', 'iterator', 'calls'];
const { stringify } = JSON;

const tree = (kind, name, entries) => ({ kind, name, entries: new Map(entries) });
const listed = (kind, name, items) =>
  tree(
    kind,
    name,
    items.map((item, index) => [index, item]),
  );
const isName = (key) => /^[A-Za-z_$][\w$]*$/.test(key);
const isPrivate = (key) => /^[_$]/.test(key) || table.private.has(key);
const isError = (value) => types.isNativeError(value) || (isObject(value) && typeof valueOf(() => value.stack) === 'string');

function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  return !prototype || (!Object.getPrototypeOf(prototype) && Boolean(own(prototype, 'hasOwnProperty')));
}

function literal(value) {
  if (typeof value === 'string') return value.length > MAX_TEXT ? `[${value.length} characters]` : stringify(value);
  return typeof value === 'bigint' ? `${value}n` : String(value);
}

// `room.left` counts the objects that may still be looked into.
function describe(value, room = { left: 3000 }, above = []) {
  if (!isObject(value)) return literal(value);
  if (typeof value === 'function') return '[function]';
  if (above.includes(value)) return '[circular]';
  if (above.length > MAX_DEPTH || room.left-- <= 0) return '[…]';
  const path = [...above, value];
  return valueOf(() => describeObject(value, (each) => describe(each, room, path), above.length)) ?? '[unreadable]';
}

function describeObject(value, inner, depth) {
  if (Array.isArray(value))
    return listed('array', '', Array.from(value.length > 1e4 ? [value.length, ...value.slice(0, 1e4)] : value, inner));
  if (isForeign(value)) return '[object]';
  if (types.isDate(value)) return `new Date(${Number.isNaN(+value) ? 'NaN' : stringify(value)})`;
  if (types.isRegExp(value)) return String(value);
  if (types.isSet(value)) return listed('set', '', [...value].map(inner));
  if (types.isMap(value))
    return tree(
      'map',
      '',
      [...value].map(([key, each]) => [show(inner(key), Infinity), inner(each)]),
    );
  if (types.isTypedArray(value)) return `${value.constructor.name}.from([${value.subarray(0, 1e4).join(', ')}])`;
  if (types.isAnyArrayBuffer(value)) return inner(new Uint8Array(value));
  if (types.isBoxedPrimitive(value)) return `Object(${literal(value.valueOf())})`;
  if (isIterator(value) && value[Symbol.iterator]) return drained(value, inner);
  const fields = Object.keys(value).map((key) => [key, inner(valueOf(() => value[key]))]);
  if (isPlain(value)) return tree('object', '', fields);
  const name = String(value.constructor?.name ?? '');
  if (isError(value))
    return tree('error', value.name === 'Error' ? name : String(value.name), [
      ['message', literal(value.message)],
      ...(value.cause === undefined ? [] : [['cause', inner(value.cause)]]),
      ...fields.filter(([key]) => !/^(name|stack)$/.test(key)),
    ]);
  if (typeof value.outerHTML === 'string' || /^URL(SearchParams)?$/.test(name))
    return `new ${name}(${literal(value.outerHTML ?? String(value))})`;
  const shown = depth < 3 ? gettersOf(value).map((key) => [key, inner(valueOf(() => value[key]))]) : [];
  const items =
    depth < 3 && value[Symbol.iterator] && !fields.length ? [['[Symbol.iterator]()', inner(value[Symbol.iterator]())]] : [];
  return tree('instance', name, [...fields, ...shown, ...items]);
}

const isIterator = (value) =>
  isObject(value) && typeof value.next === 'function' && Boolean(value[Symbol.iterator] ?? value[Symbol.asyncIterator]);

// What ends it is its last item, and its `error`.
function drained(iterator, inner) {
  const items = [];
  try {
    for (let step; items.length < MAX_DRAINED && !(step = iterator.next()).done; ) items.push(inner(step.value));
    return listed('iterator', '', items);
  } catch (error) {
    return { ...listed('iterator', '', [...items, tree('throws', '', [['', inner(error)]])]), error };
  }
}

function gettersOf(value) {
  const found = [];
  for (let above = Object.getPrototypeOf(value); above && Object.getPrototypeOf(above); above = Object.getPrototypeOf(above)) {
    found.push(...Object.getOwnPropertyNames(above).filter((key) => own(above, key).get && !isPrivate(key)));
  }
  return found.slice(0, 20);
}

function areClose(one, other) {
  const [a, b] = [Number(one), Number(other)];
  return (
    !(Number.isSafeInteger(a) && Number.isSafeInteger(b)) &&
    Math.abs(a - b) <= TOLERANCE * Math.max(Math.abs(a), Math.abs(b), 1e-3) &&
    Number.isFinite(a - b)
  );
}

// The fields of two instances by which a caller could tell them apart. One that only the work has is new, and no loss.
function visibleKeys(base, work) {
  const isNamed = (key) => table.kept_words.has(key) || table.test_words.has(key);
  const mayBeRenamed = [...work.keys()].some((key) => !base.has(key));
  return [...base.keys()].filter((key) => {
    if (isPrivate(key)) return work.has(key) && (table.kept_words.has(key) || !table.words.has(key));
    return work.has(key) || isNamed(key) || !mayBeRenamed;
  });
}

function areIdentical(one, other) {
  if (typeof one === 'string' || typeof other === 'string') return one === other;
  if (one.kind !== other.kind || one.name !== other.name || one.entries.size !== other.entries.size) return false;
  const others = other.entries.entries();
  for (const [key, each] of one.entries) {
    const { value } = others.next();
    if (key !== value[0] || !areIdentical(each, value[1])) return false;
  }
  return true;
}

// The paths at which two trees differ.
function differences(base, work, path = [], found = []) {
  if (areIdentical(base, work)) return found;
  if (typeof base === 'string' || typeof work === 'string') {
    if (!(typeof base === typeof work && areClose(base, work))) found.push(path);
    return found;
  }
  const [ours, theirs] = [base, work].map(({ entries }) => [...entries.keys()]);
  if (base.kind !== work.kind || base.name !== work.name || (ORDERED.includes(base.kind) && ours.length !== theirs.length))
    return found.push(path), found;
  const keys = base.kind === 'instance' ? visibleKeys(base.entries, work.entries) : new Set([...ours, ...theirs]);
  const before = found.length;
  for (const key of keys) differences(base.entries.get(key) ?? ABSENT, work.entries.get(key) ?? ABSENT, [...path, key], found);
  const isFromData = base.kind === 'map' || (base.kind === 'object' && !ours.some((key) => table.words.has(key)));
  if (found.length === before && isFromData && ours.some((key, index) => key !== theirs[index])) found.push(path);
  return found;
}

const at = (start, path) => path.reduce((each, key) => each.entries?.get(key) ?? ABSENT, start);

function show(value, limit = 160) {
  const text = typeof value === 'string' ? value : spell(value);
  return text.length > limit ? `${text.slice(0, limit - 1)}…` : text;
}

function spell({ kind, name, entries }) {
  const items = [...entries].map(([key, each]) => [key, show(each, Infinity)]);
  const values = items.map(([, text]) => text).join(', ');
  if (kind === 'throws' || kind === 'promise') return `${kind === 'throws' ? 'raises' : 'a promise of'} ${values}`;
  if (kind === 'error') return `${name}(${items[0][1]})`;
  if (kind === 'map') return `new Map([${items.map(([key, text]) => `[${key}, ${text}]`).join(', ')}])`;
  if (ORDERED.includes(kind))
    return { set: `new Set([${values}])`, iterator: `an iterator of [${values}]` }[kind] ?? `[${values}]`;
  const fields = items.map(([key, text]) => `${isName(key) ? key : stringify(key)}: ${text}`).join(', ');
  return `${name && `${name} `}{${fields && ` ${fields} `}}`;
}

// Whether `show` gives source text for it.
const isSpelt = (value) =>
  typeof value === 'string'
    ? !/^(\[|Symbol\()/.test(value)
    : /^(array|object|set|map|calls)$/.test(value.kind) && [...value.entries.values()].every(isSpelt);

// The expression for a part of what `subject` is.
function reaching(subject, { kind }, key) {
  if (kind === 'throws' || kind === 'promise') return subject;
  if (kind === 'map') return `${subject}.get(${key})`;
  if (kind === 'set' || kind === 'iterator') return `Array.from(${subject})[${key}]`;
  return typeof key === 'string' && isName(key.replace(/^#/, ''))
    ? `${subject}.${key}`
    : /^\[Symbol/.test(key)
    ? subject + key
    : `${subject}[${stringify(key)}]`;
}

module.exports = {
  MAX_DRAINED,
  at,
  describe,
  differences,
  isError,
  isIterator,
  isName,
  isPlain,
  isPrivate,
  isSpelt,
  listed,
  literal,
  reaching,
  show,
  tree,
};
