// Adjusts jest's resolved configuration, and is the reporter that it adds.
'use strict';
const { readFileSync } = require('fs');
const { createRequire } = require('module');
const { stripVTControlCharacters = (text) => text } = require('util');
const { failure, leaveUnmarked, likeliestFirst, logFatalErrors, plan, reach, selected, start, startMapping } = require('./session.cjs');

const WHOLE_RUN = {
  bail: 0,
  changedFilesWithAncestor: false,
  changedSince: undefined,
  lastCommit: false,
  onlyChanged: false,
  onlyFailures: false,
  watch: false,
  watchAll: false,
  watchman: false,
};
const SELECTED_RUN = { collectCoverage: false, coverageThreshold: undefined, passWithNoTests: true };

let log;
let usage;
let filesFound;

function wrapConfig(jestConfig, coreFile) {
  async function readConfigs(argv, ...rest) {
    if (argv.showConfig || argv.clearCache || argv.listTests) return jestConfig.readConfigs(argv, ...rest);
    if (!log) prepare(createRequire(coreFile)('@jest/core'));
    if (reach && !createRequire(coreFile)('@jest/transform').createScriptTransformer) reach.doubt();
    Object.assign(argv, { watch: false, watchAll: false });
    const read = await jestConfig.readConfigs(argv, ...rest).catch((error) => {
      log('error', failure(error));
      throw error;
    });
    const global = { ...read.globalConfig, ...WHOLE_RUN, ...(plan.select && SELECTED_RUN), updateSnapshot: 'none' };
    if (global.collectCoverage && global.coverageThreshold) leaveUnmarked();
    // A runner of another kind loads code in its own way.
    if (read.configs.some(({ runner }) => !/\/jest-runner\//.test(runner))) reach?.doubt();
    if (plan.stops) stopEarly(global);
    if (!plan.report) return { ...read, globalConfig: Object.freeze(global) };
    global.reporters = [...(global.reporters || [['default', {}]]), [__filename, {}]];
    const configs = read.configs.map((config) => Object.freeze({ ...config, testLocationInResults: true }));
    return { ...read, configs, globalConfig: Object.freeze(global) };
  }
  return Object.create(jestConfig, { readConfigs: { value: readConfigs } });
}

function stopEarly(global) {
  // Jest leaves without its teardown when it bails.
  if (!global.globalTeardown) global.bail = 1;
  if (!global.testSequencer?.includes('/@jest/test-sequencer/')) return;
  const { prototype } = require(global.testSequencer).default;
  const { sort } = prototype;
  prototype.sort = function (tests) {
    return likeliestFirst(sort.call(this, tests), (test) => test.path);
  };
}

function prepare({ SearchSource }) {
  log = start('jest');
  usage = startMapping();
  // Tests may run in this very process.
  usage?.follow();
  logFatalErrors(log);
  const search = SearchSource.prototype.getTestPaths;
  SearchSource.prototype.getTestPaths = async function (...args) {
    const found = await search.apply(this, args);
    const tests = found.tests.filter((test) => selected(test.path));
    filesFound = (filesFound || 0) + tests.length;
    return { ...found, tests };
  };
  // With no test files, jest leaves before it makes any reporter.
  process.on('exit', () => filesFound === 0 && log('end'));
}

const place = (test) => ({ file: test.path, project: test.context.config.displayName?.name });
const titles = (result) => [...result.ancestorTitles, result.title].map(String);

// Before version 30 a result does not say that it came from test.failing.
function expectedToFail(result, lines) {
  return result.failing ?? /\b(it|test)(\.\w+)*\.failing\b/.test(lines[result.location?.line - 1] || '');
}

function outcome(result, lines = []) {
  const common = {
    titles: titles(result),
    line: result.location?.line,
    seconds: (result.duration || 0) / 1000,
    retries: Math.max((result.invocations || 1) - 1, 0),
  };
  if (result.status === 'failed') {
    const detail = stripVTControlCharacters(result.failureMessages.join('\n\n'));
    // Jest's own assertions throw a plain Error, and it rewrites those of node:assert.
    const assertion = result.failureDetails?.[0]?.matcherResult || /^(Error: )?(expect|assert)[.(]/.test(detail);
    const message = assertion ? `AssertionError: ${detail.replace(/^Error: /, '')}` : detail;
    return { ...common, status: 'failed', message, detail };
  }
  if (result.status !== 'passed') return { ...common, status: 'skipped', message: result.status };
  if (expectedToFail(result, lines)) return { ...common, status: 'skipped', message: 'expected to fail' };
  return { ...common, status: 'passed' };
}

class Reporter {
  constructor({ testFailureExitCode }) {
    this.failureCode = testFailureExitCode;
    // Where two projects share a file, jest credits the live events of both to the first.
    this.running = new Set();
    this.filesDone = 0;
  }

  onTestFileStart(test) {
    // Jest begins the next file while it waits to leave.
    if (this.hasBailed) process.exit(this.failureCode);
    this.running.add(JSON.stringify(place(test)));
    log('open', place(test));
  }

  onTestCaseStart(test, started) {
    if (started.mode !== 'skip' && started.mode !== 'todo') this.live(test, started, { titles: titles(started) });
  }

  onTestCaseResult(test, result) {
    this.live(test, result, outcome(result));
  }

  live(test, { fullName }, state) {
    if (this.running.has(JSON.stringify(place(test)))) log('test', { ...place(test), key: fullName, ...state });
  }

  onTestFileResult(test, { testResults, testExecError, failureMessage }) {
    const file = place(test);
    this.running.delete(JSON.stringify(file));
    if (testResults.length) {
      const lines = readFileSync(test.path, 'utf8').split('\n');
      log('reset', file);
      testResults.forEach((result, index) => log('test', { ...file, key: `${index}`, ...outcome(result, lines) }));
    }
    if (testExecError) {
      const detail = [failureMessage, testExecError.stack].filter(Boolean).join('\n');
      const typed = /^\w*Error\b/.test(testExecError.stack) ? testExecError.stack : '';
      log('error', { ...file, message: typed || (testExecError.message ? failure(testExecError).message : ''), detail });
    }
    usage?.record(test.path, test.path);
    log('close', file);
    this.filesDone += 1;
  }

  onRunComplete(_, { runExecError, numFailedTests, numTotalTestSuites }) {
    this.hasBailed = plan.stops && numFailedTests > 0 && this.filesDone < numTotalTestSuites;
    if (runExecError) log('error', failure(runExecError));
    else if (!this.hasBailed) log('end');
  }
}

module.exports = Object.assign(Reporter, { wrapConfig });
