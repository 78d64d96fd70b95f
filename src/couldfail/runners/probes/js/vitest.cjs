// Rewrites vitest's arguments, and is the reporter that they add.
'use strict';
const path = require('path');
const { failure, leaveUnmarked, logFatalErrors, plan, reach, selected, start } = require('./session.cjs');

const NOT_A_RUN = /^(bench|init|list|complete|-h|--help|-v|--version|--clearCache|--merge-?[rR]eports(=.*)?)$/;
const SWITCHES = /^(-w|--(no-)?watch|--run|--ui|--open|--standalone|-u|--update|--bail|--changed)(=|$)/;
const VALUES = { '--bail': /^\d+$/, '--changed': /^[^-]/, '-u': /^(new|all|none)$/, '--update': /^(new|all|none)$/ };

let log;

function withoutSwitches(args) {
  const dropped = (arg) => SWITCHES.test(arg) || (plan.select && /^--(no-)?coverage(\.enabled)?(=|$)/.test(arg));
  const isValue = (arg, before) => dropped(before) && (VALUES[before] || /^(true|false)$/).test(arg);
  return args.filter((arg, index) => !dropped(arg) && !isValue(arg, args[index - 1] || ''));
}

function attach() {
  if (process.argv.slice(2).some((arg) => NOT_A_RUN.test(arg))) return;
  log = start('vitest');
  logFatalErrors(log);
  const args = withoutSwitches(process.argv.splice(2));
  if (args[0] === 'watch' || args[0] === 'dev') args[0] = 'run';
  // Before version 1, `--coverage.enabled=false` gives a string, which turns coverage on.
  const added = ['--run', '--bail=0', ...(plan.select ? ['--no-coverage.enabled'] : [])];
  delete process.env.UPDATE_SNAPSHOT;
  const namesReporter = args.some((arg) => /^--reporter(=|$)/.test(arg));
  if (plan.report || namesReporter) {
    globalThis[Symbol.for('couldfail.vitest')] = Reporter;
    if (!namesReporter) added.push('--reporter=default');
    added.push(`--reporter=${path.join(__dirname, 'vitest_reporter.mjs')}`);
  } else {
    // A reporter flag would displace the configured reporters. This is the other way to stop snapshots being written.
    process.env.CI ||= 'true';
    reach?.doubt();
  }
  args.splice(args.includes('--') ? args.indexOf('--') : args.length, 0, ...added);
  process.argv.push(...args);
}

function restrict(project) {
  const glob = project.globTestFiles;
  project.globTestFiles = async function (...args) {
    const found = await glob.apply(this, args);
    if (Array.isArray(found)) return found.filter(selected);
    return Object.fromEntries(Object.entries(found).map(([kind, files]) => [kind, files.filter(selected)]));
  };
}

function describeErrors(errors) {
  const described = errors.map((error) => {
    const { message, detail } = failure(error);
    const frames = error.stacks?.map(({ file, line, column }) => `    at ${file}:${line}:${column}`) || [];
    const compared = error.name === 'Error' && (error.diff || /^(Snapshot|expect\()/.test(error.message));
    return {
      message: compared ? `Assertion${message}` : message,
      detail: [frames.length ? message : detail, error.diff, ...frames].filter(Boolean).join('\n'),
    };
  });
  return { message: described[0]?.message, detail: described.map(({ detail }) => detail).join('\n\n') };
}

const isFile = (task) => 'filepath' in task;
const fileOf = (task) => (isFile(task) ? task : task.file);
const place = (task) => ({ file: fileOf(task).filepath, project: fileOf(task).projectName || undefined });
const titles = (task) => (!task || isFile(task) ? [] : [...titles(task.suite), String(task.name)].filter(Boolean));

function outcome(task, final) {
  const { state, errors = [], note } = task.result || {};
  if (state === 'fail') return { status: 'failed', ...describeErrors(errors) };
  if (state === 'pass') return task.fails ? { status: 'skipped', message: 'expected to fail' } : { status: 'passed' };
  if (state === 'run') return {};
  return final ? { status: 'skipped', message: note || (task.mode === 'todo' ? 'todo' : 'skipped') } : undefined;
}

function logTest(task, final) {
  const state = outcome(task, final);
  if (!state) return;
  const { duration = 0, retryCount = 0 } = task.result || {};
  const identity = { ...place(task), key: task.id, titles: titles(task), line: task.location?.line };
  log('test', { ...identity, seconds: duration / 1000, retries: retryCount, ...state });
}

function logTree(task) {
  if (!task.tasks) return logTest(task, true);
  task.tasks.forEach(logTree);
  if (task.result?.state !== 'fail' || !task.result.errors?.length) return;
  const errors = { ...place(task), ...describeErrors(task.result.errors) };
  if (isFile(task)) log('error', errors);
  else log('test', { ...errors, key: task.id, titles: titles(task), line: task.location?.line, status: 'error' });
}

// Vitest fails a file for unused snapshots only when it may not write any, which was our doing.
function forgiveObsoleteSnapshots({ result, tasks }) {
  if (!result?.errors?.length) return;
  result.errors = result.errors.filter((error) => !/^Obsolete snapshots found/.test(error.message));
  if (!result.errors.length && !tasks.some((task) => task.result?.state === 'fail')) result.state = 'pass';
}

function prepareReach({ config: { coverage }, projects }) {
  const floors = { ...coverage, ...coverage.thresholds };
  const isFloor = (name) => /^(lines|functions|branches|statements|100)$|[*/]/.test(name) && floors[name];
  if (coverage.enabled && Object.keys(floors).some(isFloor)) leaveUnmarked();
  const isInNode = ({ config }) => !config.browser?.enabled && /^(vm)?(threads|forks)$/i.test(config.pool ?? 'forks');
  if (projects.every(isInNode) && !projects.some(({ config }) => config.experimental?.fsModuleCache)) return;
  leaveUnmarked();
  reach.doubt();
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    this.couldWriteSnapshots = vitest.config.snapshotOptions.updateSnapshot !== 'none';
    for (const { config } of [vitest, ...vitest.projects]) {
      Object.assign(config, { bail: 0, changed: false, includeTaskLocation: true });
      config.snapshotOptions.updateSnapshot = 'none';
    }
    vitest.snapshot.options.updateSnapshot = 'none';
    if (reach) prepareReach(vitest);
    if (plan.select) {
      vitest.config.passWithNoTests = true;
      vitest.projects.forEach(restrict);
    }
    // Older versions leave without a word to reporters when they find no test file.
    const run = vitest.runFiles;
    vitest.runFiles = (...args) => {
      this.foundFiles = true;
      return run.apply(vitest, args).catch((error) => {
        log('error', failure(error));
        throw error;
      });
    };
    process.on('exit', () => this.foundFiles || log('end'));
  }

  onTaskUpdate(updates) {
    for (const [id] of updates) {
      const task = this.vitest.state.idMap.get(id);
      if (task && isFile(task) && this.couldWriteSnapshots) forgiveObsoleteSnapshots(task);
      if (task && !task.tasks) logTest(task, false);
    }
  }

  onTestRunEnd(modules, errors, reason) {
    this.finish(modules.map((module) => module.task), errors, reason === 'interrupted');
  }

  onFinished(files = [], errors = []) {
    this.finish(files, errors, this.vitest.isCancelling);
  }

  finish(files, errors, interrupted) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) {
      if (file.tasks.length && !file.meta?.typecheck) reach?.expectLoaded(file.filepath);
      log('reset', place(file));
      log('open', place(file));
      logTree(file);
      if (!['run', 'queued'].includes(file.result?.state ?? file.mode)) log('close', place(file));
    }
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of errors) {
        const file = files.find(({ filepath }) => filepath === error.VITEST_TEST_PATH);
        log('error', { ...(file && place(file)), ...describeErrors([error]) });
      }
    }
    if (!interrupted) log('end');
  }
}

module.exports = { attach };
