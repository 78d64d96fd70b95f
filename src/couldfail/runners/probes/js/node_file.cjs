// Follows node:test inside the process that runs the tests.
//
// A reporter would not do: its events travel through the stdout that tests print to, and are lost on process.exit().
// Each test is an async resource, so a hook gets hold of it as it is made.
'use strict';
const { createHook } = require('async_hooks');
const { readFileSync } = require('fs');
const { fileURLToPath } = require('url');
const { failure, logFatalErrors, openLog, reach } = require('./session.cjs');

const kind = (test) => test.constructor.name;
const titles = (test) => (test.parent ? [...titles(test.parent), String(test.name)] : []);
const anyAbove = (test, holds) => Boolean(test) && (holds(test) || anyAbove(test.parent, holds));
const cause = (error) => (error.code === 'ERR_TEST_FAILURE' && typeof error.cause === 'object' && error.cause) || error;

// Undefined for a group that has nothing of its own to say.
function outcome(test, children) {
  const skipped = (reason) => ({ status: 'skipped', message: typeof test.message === 'string' ? test.message : reason });
  const { error } = test;
  if (test.filtered && kind(test) === 'Suite' && children.length) return undefined;
  if (test.skipped || test.filtered) return skipped('skipped');
  if (test.isTodo) return skipped('todo');
  if (error?.failureType === 'subtestsFailed') return undefined;
  if (error && !test.passed) {
    const own = kind(test) !== 'Suite' && !['hookFailed', 'cancelledByParent'].includes(error.failureType);
    return { status: own ? 'failed' : 'error', ...failure(cause(error)) };
  }
  if (kind(test) === 'Suite') return undefined;
  if (test.expectFailure) return skipped('expected to fail');
  if (!test.passed || anyAbove(test, (above) => above.isTodo)) return skipped('did not count');
  const ran = (child) => !child.skipped && !child.filtered && !child.isTodo;
  return children.length && !children.some(ran) ? skipped('all of its subtests were skipped') : { status: 'passed' };
}

// Without a file, the process runs several, and each test says where it is from.
function observe(log, file, onEnd = () => {}) {
  const keys = new Map();
  const children = new Map();
  const finished = new Set();
  const closing = new Set();
  let root;
  let drained = false;
  let tearingDown = false;
  reach?.begin(file);

  const isCase = (test) => test.parent && ['Test', 'Suite'].includes(kind(test));
  const place = (test) => {
    const defined = test.loc?.file?.startsWith('file:') ? fileURLToPath(test.loc.file) : test.loc?.file;
    const line = !file || defined === file ? test.loc?.line : undefined;
    return { file: file || defined, key: keys.get(test), titles: titles(test), line };
  };
  const finish = (test) => {
    closing.delete(test);
    finished.add(test);
    const state = outcome(test, children.get(test) || []);
    const seconds = test.endTime && test.startTime ? Math.max(Number(test.endTime - test.startTime) / 1e9, 0) : 0;
    log(state ? 'test' : 'drop', { ...place(test), seconds, ...state });
    if (isCase(test.parent)) children.set(test.parent, children.get(test.parent) || []).get(test.parent).push(test);
  };

  function instrument(prototype) {
    const { run, postRun, diagnostic } = prototype;
    prototype.run = function (...args) {
      // The next test starts from within the last one's postRun, and may never return.
      for (const test of closing) finish(test);
      if (isCase(this) && kind(this) === 'Test' && !finished.has(this)) log('test', place(this));
      if (this.hookType === 'after' && root.hooks?.after?.includes(this)) tearingDown = true;
      return run.apply(this, args);
    };
    prototype.postRun = function (...args) {
      if (isCase(this)) closing.add(this);
      const result = postRun.apply(this, args);
      if (this === root) drained = true;
      else if (closing.has(this)) finish(this);
      return result;
    };
    // This is all that node says about an error that came after its test had ended.
    prototype.diagnostic = function (message) {
      if (this === root && /^(Error|Warning): .*asynchronous activity/.test(message)) {
        log('error', { file, message: /the error "(.*?)" (?:and|which) /s.exec(message)?.[1], detail: message });
      }
      return diagnostic.call(this, message);
    };
  }

  createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || typeof resource.postRun !== 'function') return;
      if (!root) instrument(Object.getPrototypeOf((root = resource)));
      keys.set(resource, `${keys.size}`);
    },
  }).enable();

  logFatalErrors(log, () => file);
  let idle = false;
  process.on('beforeExit', () => (idle = true));
  process.on('exit', () => {
    if (file && root) reach?.expectLoaded(file);
    if (root?.error?.failureType === 'hookFailed') log('error', { file, ...failure(cause(root.error)) });
    const left = [...keys.keys()].filter((test) => isCase(test) && !finished.has(test));
    const plainScript = !root && file && !readFileSync(file, 'utf8').includes('node:test');
    if (!(idle || drained || plainScript || (tearingDown && !left.length))) return;
    left.forEach(finish);
    if (file && ![...keys.keys()].some((test) => kind(test) === 'FileTest')) log('close', { file });
    onEnd();
  });
}

function attachToChild() {
  const { COULDFAIL_NODE_LOG: logFile, COULDFAIL_NODE_FILE: file } = process.env;
  delete process.env.COULDFAIL_NODE_LOG;
  delete process.env.COULDFAIL_NODE_FILE;
  observe(openLog(logFile), file);
}

module.exports = { attachToChild, observe };
