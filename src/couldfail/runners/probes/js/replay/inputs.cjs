// An input, as a tree that is never changed. A leaf is a primitive, and any other node stands for the object `ref`:
//   array, set, map, object, date   plain data, which is built anew once `isVaried`
//   live                            any other object, whose public fields are set in place
//   made                            what an earlier step of the sequence gave
//   other                           passed as it is
'use strict';
const { types } = require('util');
const { isForeign, isObject, own } = require('./snapshot.cjs');
const { isName, isPlain, isPrivate, literal } = require('./structure.cjs');

const MAX_ENTRIES = 200;
const MAX_NODES = 300;
const isSequence = (node) => node?.kind === 'array' || node?.kind === 'set';

// `id` says where the test's own input has it. `room.made` has the sequence's own objects, each with its step.
function nodeFor(value, id, room, above = []) {
  if (!isObject(value)) return value;
  const node = { kind: 'other', ref: value, id, entries: [] };
  room.nodes.set(id, node);
  if (room.made.has(value)) return Object.assign(node, { kind: 'made', step: room.made.get(value) });
  if (typeof value === 'function' || above.includes(value) || above.length > 6 || room.nodes.size > MAX_NODES || isForeign(value))
    return node;
  const [kind, entries] = contentOf(value);
  if (entries.length > MAX_ENTRIES || (kind === 'live' && above.length > 3)) return node;
  return Object.assign(node, {
    kind,
    entries: entries.map(([key, each]) => [key, nodeFor(each, `${id}/${String(key)}`, room, [...above, value])]),
  });
}

function contentOf(value) {
  if (Array.isArray(value) || types.isSet(value)) return [Array.isArray(value) ? 'array' : 'set', [...[...value].entries()]];
  if (types.isMap(value)) return [...value.keys()].some(isObject) ? ['other', []] : ['map', [...value]];
  if (types.isDate(value)) return ['date', [['time', +value]]];
  if (ArrayBuffer.isView(value))
    return types.isTypedArray(value) && value.length <= MAX_ENTRIES ? ['array', [...value.entries()]] : ['other', []];
  const fields = Object.keys(value).filter((key) => 'value' in own(value, key));
  const isData = isPlain(value) && !types.isProxy(value) && fields.length === Reflect.ownKeys(value).length;
  return [isData ? 'object' : 'live', fields.filter((key) => isData || !isPrivate(key)).map((key) => [key, value[key]])];
}

const having = (node, entries) => ({ ...node, entries, isVaried: true });
const itemsOf = (node) => node.entries.map(([, item]) => item);
const listing = (node, items) => having(node, [...items.entries()]);
const nodeAt = (start, path) => path.reduce((node, key) => node?.entries?.find(([each]) => each === key)?.[1], start);

function replaced(node, [key, ...rest], value) {
  const put = (each) => (rest.length ? replaced(each, rest, value) : value);
  return having(
    node,
    node.entries.map((entry) => (entry[0] === key ? [key, put(entry[1])] : entry)),
  );
}

// Every [path, node] below this one, the outer ones first. `admits` says whether a live object's field may be set.
function partsOf(input, admits) {
  const found = [[[], input]];
  for (const [path, node] of found) {
    const entries = node?.entries ?? [];
    const some =
      entries.length > 8 && node.kind !== 'object' && node.kind !== 'live' && path.length > 1
        ? [...entries.slice(0, 5), ...entries.slice(-2)]
        : entries;
    for (const [key, each] of some) if (node.kind !== 'live' || admits(key)) found.push([[...path, key], each]);
  }
  return found.slice(1);
}

// `given` is what stands for a node that is passed as it is.
function build(node, given) {
  if (!isObject(node)) return node;
  if (!node.isVaried && !holdsMade(node)) return given(node);
  const entries = node.entries.map(([key, each]) => [key, build(each, given)]);
  const items = entries.map(([, item]) => item);
  const { kind, ref } = node;
  if (kind === 'live') return entries.forEach(([key, each]) => Reflect.set(ref, key, each)), ref;
  if (kind === 'object') return Object.setPrototypeOf(Object.fromEntries(entries), Object.getPrototypeOf(ref));
  // Through its own constructor, which may be of another realm.
  return kind === 'array' ? ref.constructor.from(items) : new ref.constructor({ date: items[0], set: items, map: entries }[kind]);
}

const holdsMade = (node) => node.entries.some(([, each]) => isObject(each) && (each.kind === 'made' || holdsMade(each)));

// As JSON, for another process in which the test has given the same input.
function stored(node) {
  if (!isObject(node)) return node === null || /^(string|boolean)$/.test(typeof node) ? node : [typeof node, String(node)];
  return node.isVaried ? { id: node.id, entries: node.entries.map((entry) => entry.map(stored)) } : { id: node.id };
}

function restored(data, nodes) {
  if (!isObject(data)) return data;
  if (Array.isArray(data)) return { number: Number, bigint: BigInt }[data[0]]?.(data[1]);
  // An object of options that the test left out, or a field that only the work has.
  const node = nodes.get(data.id) ?? (data.entries && { kind: 'object', ref: {} });
  return data.entries
    ? having(
        node,
        data.entries.map((entry) => entry.map((each) => restored(each, nodes))),
      )
    : node;
}

// As source text. `named` gives a name for what cannot be spelt.
function spelt(node, named) {
  if (!isObject(node)) return literal(node);
  const hasMethods = node.kind === 'object' && !node.isVaried && node.entries.some(([, each]) => each?.kind === 'other');
  if (hasMethods || /^(live|made|other)$/.test(node.kind)) return named(node);
  const entries = node.entries.map(([key, each]) => [key, spelt(each, named)]);
  const items = `[${entries.map(([, text]) => text).join(', ')}]`;
  if (node.kind === 'date') return `new Date(${literal(new Date(node.entries[0][1]).toJSON())})`;
  if (node.kind === 'map') return `new Map([${entries.map(([key, text]) => `[${literal(key)}, ${text}]`).join(', ')}])`;
  if (node.kind === 'set') return `new Set(${items})`;
  if (node.kind === 'array') return ArrayBuffer.isView(node.ref) ? `${node.ref.constructor.name}.from(${items})` : items;
  return entries.length ? `{ ${entries.map(([key, text]) => `${isName(key) ? key : literal(key)}: ${text}`).join(', ')} }` : '{}';
}

// Equal for equal inputs.
const keyOf = (node) =>
  isObject(node)
    ? `${node.entries.length ? '' : node.id}{${node.entries.map(([key, each]) => `${String(key)}:${keyOf(each)}`)}}`
    : literal(node);

module.exports = {
  build,
  having,
  isSequence,
  itemsOf,
  keyOf,
  listing,
  nodeAt,
  nodeFor,
  partsOf,
  replaced,
  restored,
  spelt,
  stored,
};
