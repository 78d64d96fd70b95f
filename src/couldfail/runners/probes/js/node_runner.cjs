// The process of `node --test` that starts one child for each test file.
'use strict';
const { ChildProcess, spawnSync } = require('child_process');
const path = require('path');
const { observe } = require('./node_file.cjs');
const { leaveUnmarked, plan, selected, start } = require('./session.cjs');

const STDERR_LIMIT = 20000;
const UNWANTED = /^--(watch(-preserve-output)?|test-update-snapshots|test-rerun-failures)(=|$)/;
const THRESHOLDS = /^--test-coverage-(lines|branches|functions)(=|$)/;
const TAKES_VALUE = /^--test-(rerun-failures|coverage-\w+)$/;

// Node has read its flags by now, so dropping one takes a new process.
function restartWithoutUnwantedFlags() {
  const unwanted = (flag) => UNWANTED.test(flag) || (plan.select && THRESHOLDS.test(flag));
  const isValue = (before) => unwanted(before) && TAKES_VALUE.test(before);
  const kept = process.execArgv.filter((flag, index, all) => !unwanted(flag) && !isValue(all[index - 1] || ''));
  if (kept.length === process.execArgv.length) return;
  const { status, error } = spawnSync(process.execPath, [...kept, ...process.argv.slice(1)], { stdio: 'inherit' });
  if (error) throw error;
  process.exit(status ?? 1);
}

function followChildren(log) {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    if (!options.envPairs?.some((pair) => pair.startsWith('NODE_TEST_CONTEXT='))) return spawn.call(this, options);
    const file = path.resolve(options.cwd || '', options.args[options.args.length - 1]);
    if (!selected(file)) return spawn.call(this, { ...options, file: '/bin/sh', args: ['sh', '-c', ':'] });
    log('open', { file });
    const envPairs = [...options.envPairs, `COULDFAIL_NODE_LOG=${log.file}`, `COULDFAIL_NODE_FILE=${file}`];
    const result = spawn.call(this, { ...options, envPairs });
    let stderr = '';
    this.stderr?.on('data', (chunk) => (stderr = (stderr + chunk).slice(-STDERR_LIMIT)));
    this.on('close', (code, signal) => {
      if (code !== 0) log('crash', { file, detail: `${stderr}\nThe process ended with ${signal || `code ${code}`}.` });
    });
    return result;
  };
}

function attach() {
  restartWithoutUnwantedFlags();
  const log = start('node');
  const flags = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  // Node lays its counts over the text on disk.
  if (flags.includes('test-coverage')) leaveUnmarked();
  if (!plan.report) return;
  if (/test-isolation[= ]none/.test(flags)) return observe(log, undefined, () => log('end'));
  followChildren(log);
  let interrupted = false;
  // Node's own handlers for these signals exit as if the run were over.
  for (const signal of ['SIGINT', 'SIGTERM']) process.prependOnceListener(signal, () => (interrupted = true));
  process.on('exit', () => interrupted || log('end'));
}

// `node some.test.js`, or a script that calls node:test's run().
function attachToScript(file) {
  restartWithoutUnwantedFlags();
  const log = start('node');
  if (!plan.report) return;
  followChildren(log);
  observe(log, file, () => log('end'));
}

module.exports = { attach, attachToScript };
