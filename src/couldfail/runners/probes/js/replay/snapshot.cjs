// The state of all that some values reach, which can be put back in place. So no object needs to be cloneable.
// Closures and #private fields are out of its sight: `sequences.cjs` makes those objects anew.
'use strict';
const { EventEmitter } = require('events');
const { Stream } = require('stream');
const { types } = require('util');
const { valueOf } = require('./trace.cjs');

const MAX_OBJECTS = 1000;
const MAX_ITEMS = 5000;
const { getTime, setTime } = Date.prototype;

const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';
const own = (object, key) => Reflect.getOwnPropertyDescriptor(object, key);

// What belongs to the runner or the system, and goes on living while calls are replayed.
const isForeign = (value) =>
  value instanceof Stream ||
  types.isPromise(value) ||
  Boolean(own(value, 'globalThis') || own(value, '_idleTimeout') || own(value, '_runnable')) ||
  (value instanceof EventEmitter && Boolean(own(value, '_handle') || own(value, 'execPath')));

// The arguments of each call so far, for a mock of jest, vitest, sinon or node:test.
function callsOn(value) {
  if (typeof value !== 'function') return undefined;
  return valueOf(() => (value.isSinonProxy ? value.args : value.mock?.calls));
}

function contentOf(object) {
  if (types.isMap(object) || types.isSet(object)) return object.size > MAX_ITEMS ? undefined : [...object];
  if (types.isDate(object)) return getTime.call(object);
  return ArrayBuffer.isView(object) && object.byteLength <= 20 * MAX_ITEMS ? bytesOf(object).slice() : undefined;
}

const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

function stateOf(object) {
  const isList = Array.isArray(object);
  const keys = isList || ArrayBuffer.isView(object) ? [] : Object.keys(object);
  if (keys.length > MAX_ITEMS || (isList && object.length > MAX_ITEMS)) return undefined;
  const items = isList ? Array.prototype.slice.call(object) : undefined;
  return {
    keys,
    fields: keys.map((key) => own(object, key)),
    items,
    content: contentOf(object),
    lastIndex: own(object, 'lastIndex'),
  };
}

function putBack(object, { keys, fields, items, content, lastIndex }) {
  if (items) {
    if (object.length !== items.length) Reflect.set(object, 'length', items.length);
    return items.forEach((item, index) => Object.is(object[index], item) || Reflect.set(object, index, item));
  }
  if (content instanceof Uint8Array) return bytesOf(object).set(content);
  const now = Object.keys(object);
  const hasMoved = now.length !== keys.length || now.some((key, index) => key !== keys[index]);
  if (hasMoved) now.forEach((key) => Reflect.deleteProperty(object, key));
  keys.forEach((key, index) => {
    const field = fields[index];
    if (hasMoved || ('value' in field && !Object.is(object[key], field.value))) Reflect.defineProperty(object, key, field);
  });
  if (lastIndex) Reflect.defineProperty(object, 'lastIndex', lastIndex);
  if (typeof content === 'number') setTime.call(object, content);
  else if (content) {
    object.clear();
    content.forEach((item) => (types.isMap(object) ? object.set(...item) : object.add(item)));
  }
}

// Of a package, only mocks matter.
function rootsIn({ name, isPackage }, value) {
  if (!isPackage) return [[name, value]];
  const members = (valueOf(() => Object.keys(value)) ?? []).map((key) => [`${name}.${key}`, own(value, key).value]);
  return [[name, value], ...members].filter(([, each]) => callsOn(each));
}

class Snapshot {
  // `roots` are [label, value]. Mocks that they reach are kept with a label each.
  constructor(roots, variables = []) {
    this.states = new Map();
    this.mocks = new Map();
    this.variables = new Map(variables.map((variable) => [variable, valueOf(variable.get)]));
    const waiting = [...roots, ...[...this.variables].flatMap(([variable, value]) => rootsIn(variable, value))];
    const count = waiting.length;
    for (let next = 0; next < waiting.length && this.states.size < MAX_OBJECTS; next++) {
      const [label, value] = waiting[next];
      if (!isObject(value) || this.states.has(value) || this.mocks.has(value)) continue;
      if (callsOn(value)) this.mocks.set(value, label);
      else if (typeof value !== 'function' || next < count) {
        const state = valueOf(() => !isForeign(value) && stateOf(value));
        if (!state) continue;
        this.states.set(value, state);
        const held = [
          ...(state.items ?? []),
          ...(Array.isArray(state.content) ? state.content.flat(types.isMap(value) ? 1 : 0) : []),
        ];
        // The exports of a compiled module are getters.
        const read = (field, key) => (field.get && next < count ? valueOf(() => value[key]) : field.value);
        state.keys.forEach((key, index) => waiting.push([`${label}.${key}`, read(state.fields[index], key)]));
        for (const item of held) if (isObject(item)) waiting.push([`${label}[…]`, item]);
      }
    }
  }

  // Of the same objects and variables, as they are now.
  static ofAll(snapshots) {
    const now = new Snapshot([]);
    for (const { states, variables } of snapshots) {
      for (const object of states.keys())
        if (!now.states.has(object))
          now.states.set(
            object,
            valueOf(() => stateOf(object)),
          );
      for (const variable of variables.keys()) now.variables.set(variable, valueOf(variable.get));
    }
    return now;
  }

  // Each object as the first of them has it.
  static merged(snapshots) {
    const merged = new Snapshot([]);
    for (const name of ['states', 'mocks', 'variables'])
      merged[name] = new Map(snapshots.flatMap((each) => [...each[name]]).reverse());
    return merged;
  }

  restore() {
    for (const [variable, value] of this.variables) if (variable.set) valueOf(() => variable.set(value));
    // An object that refuses stays as it is, and the call then differs from itself.
    for (const [object, state] of this.states) if (state) valueOf(() => putBack(object, state));
  }
}

module.exports = { Snapshot, callsOn, isForeign, isObject, own };
