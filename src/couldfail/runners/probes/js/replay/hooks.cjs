// What the marked tests call. Their calls are recorded as they are made, and replayed when the test's own body ends:
// its mocks are then still in place, and nothing that a replay does can keep it from making its other calls.
'use strict';
const { types } = require('util');
const { job, milliseconds, table, write } = require('./job.cjs');
const { Reports } = require('./reports.cjs');
const { Snapshot, isObject } = require('./snapshot.cjs');
const { isPlain } = require('./structure.cjs');
const { BASE, marks, trace, valueOf } = require('./trace.cjs');
const { confirm, isWanted } = require('./witnesses.cjs');
const { apart, world } = require('./world.cjs');

const MAX_CALLS_AT_A_SITE = 300;
const MAX_RECORDING_MILLISECONDS = 2000;
const { now } = Date;

const origins = new WeakMap();
const reports = new Map();
const counts = new Map();
const running = [];
let [calls, awaited, order, recording] = [[], [], 0, 0];
let replaying = Promise.resolve();

// Code may run after its call has returned, as that of a promise or a generator does.
trace.onReach = () => {
  for (const call of running.length ? [running.at(-1)] : [awaited.at(-1), calls.at(-1)]) if (call) call.reaches = true;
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

function record(scope, call, proceed) {
  const count = counts.get(call.site) ?? 0;
  if (world.isOn || count >= MAX_CALLS_AT_A_SITE || recording > MAX_RECORDING_MILLISECONDS) return proceed();
  const started = milliseconds();
  counts.set(call.site, count + 1);
  const { callee, arguments: texts } = table.sites[call.site];
  const { target, name, args } = call;
  const variables = [...trace.variables.values()].flat();
  const roots = [
    [callee.replace(/\.[\w$]+$/, ''), target],
    ...args.map((each, index) => [/^[\w$.]+$/.test(texts[index]) ? texts[index] : `argument${index + 1}`, each]),
    ['arguments', args],
  ];
  const time = valueOf(() => scope.Date.now()) ?? now();
  const held = args
    .filter(isObject)
    .flatMap((each) => [
      each,
      ...(valueOf(() => (Array.isArray(each) || isPlain(each)) && Object.values(each).slice(0, 20)) || []),
    ]);
  Object.assign(call, {
    order: order++,
    label: String(name ?? /[\w$]*$/.exec(callee)[0]),
    time,
    isClockReal: Math.abs(time - now()) < 50,
  });
  Object.assign(call, {
    snapshot: new Snapshot(roots, variables),
    origins: [...new Set([target, ...held].map((each) => origins.get(each)))].filter(Boolean),
  });
  const isDiverged = ({ get, values }) => values[BASE] && [target, valueOf(() => target[name])].includes(valueOf(get) ?? NaN);
  call.reaches = variables.some(isDiverged);
  call.origins.forEach((origin) => origin.uses.push(call));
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

// A call also counts if it shows what changed code did to its object before.
const matters = (call) =>
  call.reaches ||
  call.origins.some((origin) => [origin.call, ...origin.uses].some((each) => each.reaches && each.order < call.order));

async function replay(scope, test) {
  const made = calls;
  [calls, awaited] = [[], []];
  const report = reports.get(test) ?? reports.set(test, new Reports(test)).get(test);
  const chosen = made.filter(job.confirm.length ? isWanted : matters);
  if (!chosen.length || (report.left <= 0 && !job.confirm.length)) return;
  const snapshots = new Set();
  const gather = (call) =>
    snapshots.has(call.snapshot) ||
    (snapshots.add(call.snapshot), call.origins.forEach((origin) => [origin.call, ...origin.uses].forEach(gather)));
  chosen.forEach(gather);
  const present = Snapshot.ofAll(snapshots);
  await apart(scope, async () => {
    for (const call of chosen) {
      try {
        if (job.confirm.length) await confirm(call);
        else if (report.left > 0) await report.compare(call);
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
    if (endsByCallback && typeof done === 'function') {
      return body.call(
        this,
        ...args.slice(0, -1),
        Object.assign((...told) => void (world.isOn || finish().then(() => done(...told))), done),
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
  test: (file, endsByCallback, body) => withReplay(scope, file, endsByCallback, body),
  call:
    (site, target) =>
    (...args) =>
      record(scope, { site, target, args }, () => Reflect.apply(target, undefined, args)),
  make:
    (site, target) =>
    (...args) =>
      record(scope, { site, target, args, isNew: true }, () => Reflect.construct(target, args)),
  method(site, target, name) {
    const method = target[name];
    if (typeof method !== 'function') return method;
    return (...args) => record(scope, { site, target, name, args }, () => Reflect.apply(method, target, args));
  },
});
