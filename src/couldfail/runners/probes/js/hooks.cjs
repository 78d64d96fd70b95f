// What the probes that follow a run share: stepping into Node's functions, and telling which test file is running.
'use strict';
const childProcess = require('child_process');
const vm = require('vm');

const JEST_STATE = Symbol.for('$$jest-matchers-object');
const MAKES_SANDBOXES = /\/node_modules\/(@?jest[-/]environment|@happy-dom\/jest|vitest\/)/;

// Tests may replace it.
const folder = process.env.COULDFAIL_RUN;

const testIn = (scope) => scope?.__vitest_worker__?.filepath || scope?.[JEST_STATE]?.state?.testPath;

// Gives a function that undoes it, also for those who have kept the wrapper.
function wrap(owner, name, around) {
  const before = owner[name];
  if (!before) return () => {};
  const handler = { apply: (real, self, args) => around(args, () => Reflect.apply(real, self, args), self) };
  owner[name] = new Proxy(before, handler);
  return () => {
    delete handler.apply;
    owner[name] = before;
  };
}

function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  if (!Reflect.set(Error, 'prepareStackTrace', (_, frames) => frames)) return [];
  Reflect.set(Error, 'stackTraceLimit', 20);
  const frames = new Error().stack;
  Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  if (!Array.isArray(frames)) return [];
  const passesOn = (file) => !file || file.startsWith(__dirname) || /^node:(fs|internal\/util)$|\/graceful-fs\//.test(file);
  return frames.map((frame) => ({ file: frame.getFileName(), name: frame.getFunctionName() })).filter(({ file }) => !passesOn(file));
}

// For use while a context is being made.
const isForATestFile = () => callers().some(({ file }) => MAKES_SANDBOXES.test(file));

function followContexts(made) {
  return wrap(vm, 'createContext', (_, proceed) => {
    const context = proceed();
    made(context, isForATestFile());
    return context;
  });
}

// Each child learns which test file started it. Gives the functions that undo that.
function followChildren(who, started = () => {}) {
  const inBackground = wrap(childProcess.ChildProcess.prototype, 'spawn', ([options], proceed) => {
    const pairs = options.envPairs || [];
    started(options.args || [], Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s))));
    if (pairs.includes(`COULDFAIL_RUN=${folder}`) && who()) {
      options.envPairs = [...pairs.filter((pair) => !pair.startsWith('COULDFAIL_TEST=')), `COULDFAIL_TEST=${who()}`];
    }
    return proceed();
  });
  const awaited = ['spawnSync', 'execSync', 'execFileSync'].map((name) =>
    wrap(childProcess, name, (args, proceed) => {
      const at = Array.isArray(args[1]) || (name !== 'execSync' && args.length > 2) ? 2 : 1;
      if (typeof (args[at] ?? {}) !== 'object') return proceed();
      const variables = args[at]?.env || process.env;
      started(args.flat().filter((arg) => typeof arg === 'string'), variables);
      if (!variables.COULDFAIL_RUN || !who()) return proceed();
      args[at] = { ...args[at], env: { ...variables, COULDFAIL_TEST: who() } };
      return proceed();
    }),
  );
  return [inBackground, ...awaited];
}

module.exports = { callers, followChildren, followContexts, testIn, wrap };
