// The plan of a run, and the log that a probe writes: one JSON event a line, flushed at once.
//
//   start, end    the runner began; it reached its end
//   open, close   the same for a file
//   test          a test's latest state: running while it has no status
//   drop, reset   forget one test of a file; forget all of them
//   error         a failure outside any test
//   crash         a file's own process ended with a failure
'use strict';
const { appendFileSync, closeSync, existsSync, openSync, readFileSync, realpathSync } = require('fs');
const path = require('path');
const { inspect } = require('util');

// Tests may replace any of these.
const { stringify } = JSON;
const { COULDFAIL_RUN: folder } = process.env;

const plan = JSON.parse(readFileSync(path.join(folder, 'plan.json'), 'utf8'));
const root = realpathSync(plan.root);
const reach = existsSync(path.join(folder, 'marks.json')) ? require('./reach.cjs') : undefined;
const stem = (file) => path.basename(file, path.extname(file));
const typed = Object.keys(plan.select || {}).filter((file) => /\.[cm]?tsx?$/.test(file));
const compiledStems = new Set(typed.map(stem));

// A selected TypeScript file also selects what may have been compiled from it.
function selected(file) {
  if (!plan.select) return true;
  const relative = path.relative(root, existsSync(file) ? realpathSync(file) : path.resolve(file));
  return relative in plan.select || (/\.[cm]?js$/.test(file) && compiledStems.has(stem(file)));
}

// The selection has its likeliest file first.
function likeliestFirst(tests, fileOf) {
  const places = new Map(Object.keys(plan.select || {}).map((name, index) => [path.join(root, name), index]));
  const place = (test) => places.get(fileOf(test)) ?? places.size;
  return [...tests].sort((one, other) => place(one) - place(other));
}

// JSON may hold half of a surrogate pair, which strict readers refuse.
const wellFormed = (_, value) => (typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\ufffd') : value);

function openLog(file) {
  if (!plan.report) return Object.assign(() => {}, { file, close() {} });
  const descriptor = openSync(file, 'a');
  const log = (event, fields) => appendFileSync(descriptor, `${stringify({ event, ...fields }, wellFormed)}\n`);
  return Object.assign(log, { file, close: () => closeSync(descriptor) });
}

// From here on, runners that the tests start are left alone.
function start(runner) {
  process.env.COULDFAIL_INSIDE = '1';
  if (reach) process.env.COULDFAIL_MARKS ||= 'on';
  const order = `${String(Date.now()).padStart(15, '0')}-${process.pid}`;
  const log = openLog(path.join(folder, `${runner}-${order}.jsonl`));
  log('start');
  return log;
}

// For a runner that can say what each test file uses. Gives what notes that, if the plan asks for it.
function startMapping() {
  if (!plan.maps) return void delete process.env.COULDFAIL_MAPS;
  process.env.COULDFAIL_MAPS = '1';
  return require('./usage.cjs');
}

// For a run with a coverage floor: marks are statements, and would shift the figures that are held against it.
function leaveUnmarked() {
  if (reach) process.env.COULDFAIL_MARKS = 'off';
}

function failure(error) {
  if (typeof error?.message !== 'string') {
    const message = `Error: thrown ${inspect(error)}`;
    return { message, detail: message };
  }
  const message = `${error.name || 'Error'}: ${error.message}`;
  const stack = typeof error.stack === 'string' ? error.stack : '';
  const detail = stack.includes(error.message) ? stack : `${message}\n${stack}`;
  return { message, detail: error.cause?.stack ? `${detail}\nCaused by: ${error.cause.stack}` : detail };
}

function logFatalErrors(log, currentFile = () => undefined) {
  process.on('uncaughtExceptionMonitor', (error) => {
    if (!process.listenerCount('uncaughtException')) log('error', { file: currentFile(), ...failure(error) });
  });
}

module.exports = { failure, leaveUnmarked, likeliestFirst, logFatalErrors, openLog, plan, reach, selected, start, startMapping };
