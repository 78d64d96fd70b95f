// Wraps the two steps of mocha's command line, and listens to its runner beside the project's reporter.
'use strict';
const { existsSync } = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { failure, logFatalErrors, plan, reach, selected, start } = require('./session.cjs');

const lines = new WeakMap();
let log;

function attach(mochaFolder) {
  const stem = path.join(mochaFolder, 'lib/cli/run-helpers');
  const helpers = require(existsSync(`${stem}.cjs`) ? `${stem}.cjs` : stem);
  const { handleRequires, runMocha } = helpers;
  // The first process may only start a second one with node's flags, so the log opens as late as this.
  const begin = () => log || logFatalErrors((log = start('mocha')));
  const report = (error) => {
    log('error', failure(error));
    throw error;
  };
  helpers.handleRequires = async (...args) => {
    begin();
    return Promise.resolve(handleRequires(...args)).catch(report);
  };
  helpers.runMocha = async (mocha, options) => {
    begin();
    mocha.bail(false);
    mocha.options.bail = false;
    if (plan.report) observe(mocha, options);
    return runMocha(mocha, { ...options, watch: false }).catch(report);
  };
}

function noteLines({ prototype }) {
  const { addTest } = prototype;
  prototype.addTest = function (test) {
    const names = test.file ? [`${test.file}:`, `${pathToFileURL(test.file)}:`] : [];
    const frame = `${new Error().stack}`.split('\n').find((line) => names.some((name) => line.includes(name)));
    lines.set(test, Number(/:(\d+):\d+\)?$/.exec(frame)?.[1]) || undefined);
    return addTest.call(this, test);
  };
}

// Every file is loaded, selected or not, since any of them may set up the others. One that fails does not end the run.
function loadEachFile(mocha, options, broken) {
  const load = mocha.loadFilesAsync;
  mocha.loadFilesAsync = async (...args) => {
    const { files, suite } = mocha;
    for (const file of files) {
      const [suites, tests] = [suite.suites.length, suite.tests.length];
      mocha.files = [file];
      try {
        await load.apply(mocha, args);
      } catch (error) {
        [suite.suites.length, suite.tests.length] = [suites, tests];
        // The interface still believes itself inside the `describe` that threw.
        suite.removeAllListeners('pre-require');
        mocha.ui(options.ui);
        if (!selected(file)) continue;
        console.error(`Could not load ${file}:`, error);
        log('error', { file, ...failure(error) });
        broken.push(file);
      }
    }
    mocha.files = files;
  };
}

function observe(mocha, options) {
  const broken = [];
  let loading = true;
  noteLines(mocha.suite.constructor);
  loadEachFile(mocha, options, broken);
  // Mocha leaves at once when no file matches.
  process.on('exit', () => loading && !mocha.files.length && log('end'));
  const run = mocha.run;
  mocha.run = (done) => {
    loading = false;
    if (mocha.options.parallel) mocha.files = mocha.files.filter(selected);
    if (plan.select) mocha.options.failZero = false;
    const Reporter = mocha._reporter;
    mocha._reporter = function (runner, ...rest) {
      listen(runner, mocha);
      noteLostRejections(runner, broken);
      return new Reporter(runner, ...rest);
    };
    return run.call(mocha, (failures) => done(failures + broken.length));
  };
}

// Some versions of mocha hand an unhandled rejection to other listeners, and say nothing if there is none.
function noteLostRejections(runner, broken) {
  process.prependListener('unhandledRejection', function note(reason, promise) {
    const handled = process.listeners('unhandledRejection').some((other) => ![note, runner.unhandled].includes(other));
    if (handled || broken.includes(promise)) return;
    broken.push(promise);
    console.error('Unhandled rejection:', reason);
    log('error', { file: runner.currentRunnable?.file, ...failure(reason) });
  });
}

function listen(runner, { suite: root, files, options }) {
  const waiting = new Set();
  const keys = new WeakMap();
  const failed = new Set();
  let count = 0;
  const keyOf = (test) => keys.get(test) ?? keys.set(test, `${count++}`).get(test);
  const record = (runnable, state) => {
    const test = runnable.retriedTest?.() || runnable;
    const key = keyOf(test);
    waiting.delete(test);
    if (failed.has(key)) return;
    if (state.status === 'failed') failed.add(key);
    log('test', {
      file: runnable.file || runnable.parent?.file || runnable.ctx?.currentTest?.file,
      key,
      titles: runnable.titlePath().filter(Boolean),
      line: lines.get(test),
      seconds: (runnable.duration || 0) / 1000,
      retries: Math.max(runnable.currentRetry?.() || 0, 0),
      ...state,
    });
  };
  const wanted = (test) => !test.file || selected(test.file);
  const list = () => root.eachTest((test) => wanted(test) && waiting.add(test));
  const prune = (suite) => {
    suite.tests = suite.tests.filter(wanted);
    suite.suites.forEach(prune);
  };
  // `.only` removes the other tests without a trace.
  const { filterOnly } = root;
  root.filterOnly = () => (list(), filterOnly.call(root));

  runner.on('start', () => (list(), prune(root)));
  // In parallel mode events arrive after the fact, as copies.
  if (!options.parallel) runner.on('test', (test) => record(test, {}));
  if (reach && !options.parallel) {
    files.forEach(reach.expectLoaded);
    // A hook outside any `describe` serves every file.
    for (const event of ['test', 'hook']) runner.on(event, (each) => reach.begin(event === 'hook' && each.parent.root ? '' : each.file));
    runner.on('hook end', (hook) => reach.begin(hook.ctx?.currentTest?.file));
  }
  runner.on('pass', (test) => record(test, options.dryRun ? { status: 'skipped' } : { status: 'passed' }));
  runner.on('pending', (test) => record(test, { status: 'skipped', message: 'pending' }));
  runner.on('fail', (test, error) => {
    record(test, { status: test.type === 'test' ? 'failed' : 'error', ...failure(error) });
    const interrupted = test.type === 'hook' && /"before each"/.test(test.title) && test.ctx?.currentTest;
    if (interrupted && !options.parallel) record(interrupted, { status: 'skipped', message: 'its hook failed' });
  });
  runner.on('end', () => {
    for (const test of [...waiting]) record(test, { status: 'skipped', message: 'did not run' });
    const namedAsTests = files.filter((file) => selected(file) && /[._-](test|spec)\.\w+$/.test(file));
    for (const file of namedAsTests) log('close', { file });
    log('end');
  });
}

module.exports = { attach };
