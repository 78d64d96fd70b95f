// What the marked code calls: which version is to run, and what it has done.
'use strict';
const { isDate } = require('util').types;

const BASE = -1;
const WORK = { isBase: false, mutant: 0 };
const THE_BASE = { isBase: true, mutant: 0 };
const MAX_PAIRS = 60;
const OPERATORS = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '==': (a, b) => a == b,
  '!=': (a, b) => a != b,
  '===': (a, b) => a === b,
  '!==': (a, b) => a !== b,
};

// `hits` is set during a replay. `variables` has each changed file's top-level names, as {name, get, set, isPackage,
// shows, values}. The last two say whether unchanged code can see it, and what it is on other sides.
const trace = { isBase: false, mutant: 0, hits: undefined, pairs: [], turns: 0, maxTurns: Infinity, variables: new Map() };
let wasBase;

const marks = {
  is: (side) => (side === BASE ? trace.isBase : side === trace.mutant),
  hit(...goals) {
    if (trace.hits) for (const goal of goals) trace.hits.add(goal);
    else if (!trace.isBase) trace.onReach(goals);
  },
  truth: (goal, value) => (marks.hit(value ? goal : goal + 1), value),
  nullish: (goal, value) => (marks.hit(value == null ? goal : goal + 1), value),
  // An object is taken to stand for a type that has no such value.
  falsy: (goal, value) => (value != null && (!value || Object(value) === value) && marks.hit(goal), value),
  enter() {},
  // `limit` is the goal that both sides be equal, or -1.
  compare(place, limit, operator, left, right) {
    if (limit >= 0 && (left === right || (isDate(left) && +left === +right))) marks.hit(limit);
    if (trace.hits && trace.pairs.length < MAX_PAIRS) trace.pairs.push({ place, operator, left, right });
    return OPERATORS[operator](left, right);
  },
  tick() {
    if (++trace.turns > trace.maxTurns) throw new RangeError('couldfail stopped this loop');
  },
  // A module may be loaded in the middle of a replay.
  loadBase(begins) {
    if (begins) wasBase = trace.isBase;
    trace.isBase = begins || wasBase;
  },
  module: (file, variables) => trace.variables.set(file, variables),
};

// A variable may not be set yet, and a definition of the base's may have failed.
function valueOf(get) {
  try {
    return get();
  } catch {
    return undefined;
  }
}

module.exports = { BASE, THE_BASE, WORK, marks, trace, valueOf };
