// What the marked tests call. Their calls are recorded as they are made, and replayed when the test's own body ends:
// its mocks are then still in place, and nothing that a replay does can keep it from making its other calls.
'use strict';
const { types } = require('util');
const { baseNameOf, goals, job, milliseconds, table, write } = require('./job.cjs');
const { Reports } = require('./reports.cjs');
const { Snapshot, isForeign, isObject } = require('./snapshot.cjs');
const { stepsBefore } = require('./sequences.cjs');
const { isPlain } = require('./structure.cjs');
const { BASE, marks, trace, valueOf } = require('./trace.cjs');
const { confirm, isWanted } = require('./witnesses.cjs');
const { isolated, environment } = require('./environment.cjs');

const MAX_CALLS_AT_A_SITE = 300;
const MAX_INNER_CALLS = { inATest: 12, inAll: 150 };
const MAX_RECORDING_MILLISECONDS = 2000;
const { now } = Date;

const origins = new WeakMap();
const reports = new Map();
const counts = new Map();
const running = [];
// For each unit, the last call of it that other code made.
const entered = new Map();
let [calls, innerCalls, awaited, order, recording] = [[], [], [], 0, 0];
let currentTest;
let replaying = Promise.resolve();

// Code may run after its call has returned, as that of a promise or a generator does.
trace.onReach = (reached) => {
  for (const goal of reached) {
    (running.at(-1) ?? calls.at(-1))?.hits.add(goal);
    entered.get(goals[goal].unit)?.hits.add(goal);
    if (!running.length) awaited.at(-1)?.hits.add(goal);
  }
};

// Plain data is all in a snapshot. Anything else may hide state, and is better made again.
const mayHideState = (value) =>
  isObject(value) &&
  !Array.isArray(value) &&
  !types.isDate(value) &&
  !ArrayBuffer.isView(value) &&
  (typeof value === 'function' ||
    !isPlain(value) ||
    Object.values(Object.getOwnPropertyDescriptors(value)).some((each) => each.get || typeof each.value === 'function'));

// The arguments, each with a name for it.
function labelled({ site, args }) {
  const texts = table.sites[site].arguments;
  return args.map((each, index) => [/^[\w$.]+$/.test(texts[index]) ? texts[index] : `argument${index + 1}`, each]);
}

// All that is needed to make the call again.
function prepare(scope, call) {
  const { callee } = table.sites[call.site];
  const { target, name, args } = call;
  const within = (each) => valueOf(() => (Array.isArray(each) || isPlain(each)) && Object.values(each).slice(0, 20)) || [];
  const objects = [target, ...args.filter(isObject).flatMap((each) => [each, ...within(each)])];
  call.origins = [...new Set(objects.map((each) => origins.get(each)))].filter(Boolean);
  // An object keeps what it was made from, often where no snapshot could find it.
  call.kept = call.origins.flatMap((origin) => labelled(origin.call)).filter(([, each]) => isObject(each));
  // An inner call comes in the middle of a test's own, so no earlier calls lead up to it.
  if (call.inner) call.origins = [];
  call.origins.forEach((origin) => origin.uses.push(call));
  const variables = [...trace.variables.values()].flat();
  const roots = [[callee.replace(/\.#?[\w$]+$/, ''), target], ...labelled(call), ...call.kept, ['arguments', args]];
  call.snapshot = new Snapshot(roots, variables);
  call.time = valueOf(() => scope.Date.now()) ?? now();
  call.isClockReal = Math.abs(call.time - now()) < 50;
  call.label = String(name ?? /[\w$]*$/.exec(callee)[0]);
  // Two functions may have one name.
  call.callee = `${call.label} ${valueOf(() => String(name === undefined ? target : target[name]))}`;
  const isCalled = ({ get, values }) => values[BASE] && [target, valueOf(() => target[name])].includes(valueOf(get) ?? NaN);
  Object.assign(call, { order: order++, test: currentTest, hits: new Set(), hasDiverged: variables.some(isCalled) });
}

function record(scope, call, proceed) {
  const count = counts.get(call.site) ?? 0;
  if (environment.isOn || count >= MAX_CALLS_AT_A_SITE || recording > MAX_RECORDING_MILLISECONDS) return proceed();
  const started = milliseconds();
  counts.set(call.site, count + 1);
  prepare(scope, call);
  const gave = (result) => {
    call.result = result;
    if (valueOf(() => mayHideState(result)) && !origins.has(result) && !call.snapshot.states.has(result))
      origins.set(result, { call, uses: [] });
  };
  calls.push(call);
  running.push(call);
  recording += milliseconds() - started;
  try {
    const result = proceed();
    if (!types.isPromise(result)) return gave(result), result;
    call.isAsync = true;
    awaited.push(call);
    result.then(gave, () => (call.hasThrown = true)).then(() => (awaited = awaited.filter((each) => each !== call)));
    return result;
  } catch (error) {
    call.hasThrown = true;
    throw error;
  } finally {
    running.pop();
  }
}

// What a rewritten function is given by other code. A request or a response has ended by the time of the replay.
function enter(scope, site, unit, self, receiver, given) {
  if (environment.isOn || trace.isBase) return;
  entered.delete(unit);
  const [count, started] = [counts.get(site) ?? 0, milliseconds()];
  if (count >= MAX_INNER_CALLS.inAll || recording > MAX_RECORDING_MILLISECONDS) return;
  if (innerCalls.filter((each) => each.site === site).length >= MAX_INNER_CALLS.inATest) return;
  const [callee, outer, args] = [valueOf(self), running.at(-1), [...given]];
  const isDirect = outer && callee === valueOf(() => (outer.name === undefined ? outer.target : outer.target[outer.name]));
  if (typeof callee !== 'function' || isDirect || [receiver, ...args].some((each) => valueOf(() => isForeign(each)))) return;
  const [, name] = table.sites[site].callee.split('.');
  const call = { site, args, inner: { unit, callee }, name, target: name ? receiver : callee };
  counts.set(site, count + 1);
  prepare(scope, call);
  innerCalls.push(call);
  entered.set(unit, call);
  recording += milliseconds() - started;
}

// A call also counts if it shows what changed code did to its object before.
const reaches = (call) => call.hits.size || call.hasDiverged;
const matters = (call) => [call, ...stepsBefore(call)].some(reaches);

async function replay(scope, test) {
  const made = [...calls, ...innerCalls];
  [calls, innerCalls, awaited, currentTest] = [[], [], [], undefined];
  if (!reports.has(test)) reports.set(test, [new Reports(test, false), new Reports(test, true)]);
  const [outer, inner] = reports.get(test);
  outer.see(made.filter((call) => !call.inner));
  inner.see(made);
  const compare = (call) => (call.inner ? outer.isSettled(call.inner.unit) || inner.compare(call) : outer.compare(call));
  const chosen = made.filter(job.confirm.length ? isWanted : matters);
  if (!chosen.length) return;
  const present = Snapshot.ofAll(new Set(chosen.flatMap((call) => [call, ...stepsBefore(call)].map(({ snapshot }) => snapshot))));
  await isolated(scope, async () => {
    for (const call of chosen) {
      try {
        await (job.confirm.length ? confirm(call) : compare(call));
      } catch (error) {
        job.units.forEach((_, unit) =>
          write('not-compared', { unit, why: `could not be replayed (${String(error?.message).slice(0, 200)})` }),
        );
      }
    }
  });
  Object.assign(trace, { hits: undefined, isBase: false, mutant: 0, maxTurns: Infinity });
  present.restore();
}

// Runners read a test's `length`, and vitest its text.
function withReplay(scope, test, endsByCallback, body) {
  const finish = () => (replaying = replaying.then(() => replay(scope, test)));
  function wrapped(...args) {
    if (typeof this?.timeout === 'function') this.timeout(this.timeout() && this.timeout() + job.seconds * 1000 + 2000);
    const done = args.at(-1);
    currentTest = {};
    if (endsByCallback && body.length && typeof done === 'function') {
      return body.call(
        this,
        ...args.slice(0, -1),
        Object.assign((...told) => void (environment.isOn || finish().then(() => done(...told))), done),
      );
    }
    return (async () => body.apply(this, args))().then(finish, (error) => finish().then(() => Promise.reject(error)));
  }
  return Object.defineProperties(wrapped, {
    length: { value: body.length },
    name: { value: body.name },
    toString: { value: () => String(body) },
  });
}

module.exports = (scope) => ({
  ...marks,
  enter: (...told) => enter(scope, ...told),
  test: (file, endsByCallback, body) => (typeof body === 'function' ? withReplay(scope, file, endsByCallback, body) : body),
  call:
    (site, target) =>
    (...args) =>
      record(scope, { site, target, args }, () => Reflect.apply(target, undefined, args)),
  make:
    (site, target) =>
    (...args) =>
      record(scope, { site, target, args, isNew: true }, () => Reflect.construct(target, args)),
  method(site, target, name) {
    // On the base, the work's tests may call a function by its new name.
    const method = target[name] ?? (job.confirm.length ? target[baseNameOf(name)] : undefined);
    if (typeof method !== 'function') return method;
    return (...args) => record(scope, { site, target, name, args }, () => Reflect.apply(method, target, args));
  },
});
