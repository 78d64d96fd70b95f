// Rewrites vitest's arguments, and is the reporter that they add.
'use strict';
const { failure, logFatalErrors, plan, reach } = require('./session.cjs');

const NOT_A_RUN = /^(bench|init|list|complete|-h|--help|-v|--version|--clearCache|--merge-?[rR]eports(=.*)?)$/;
const SWITCHES = /^(-w|--(no-)?watch|--run|--ui|--open|--standalone|-u|--update|--bail|--changed)(=|$)/;
const VALUES = { '--bail': /^\d+$/, '--changed': /^[^-]/, '-u': /^(new|all|none)$/, '--update': /^(new|all|none)$/ };
// Vite would load a file: it would make a second copy of the probe's modules, and may refuse one outside the project.
const REPORTER = `data:text/javascript;base64,${btoa("export default globalThis[Symbol.for('couldfail.vitest')]")}`;

// The module of the run that is going on.
let current;
let warm;
const log = (...args) => current.log(...args);

function withoutSwitches(args) {
  const dropped = (arg) => SWITCHES.test(arg) || (plan.select && /^--(no-)?coverage(\.enabled)?(=|$)/.test(arg));
  const isValue = (arg, before) => dropped(before) && (VALUES[before] || /^(true|false)$/).test(arg);
  return args.filter((arg, index) => !dropped(arg) && !isValue(arg, args[index - 1] || ''));
}

function attach() {
  if (process.argv.slice(2).some((arg) => NOT_A_RUN.test(arg))) return;
  current = require('./vitest_run.cjs');
  logFatalErrors(log);
  if (process.env.COULDFAIL_STAY_WARM) {
    delete process.env.COULDFAIL_STAY_WARM;
    warm = require('./warm/vitest.cjs');
    warm.prepare();
  }
  const args = withoutSwitches(process.argv.splice(2));
  if (args[0] === 'watch' || args[0] === 'dev') args[0] = 'run';
  // Before version 1, `--coverage.enabled=false` gives a string, which turns coverage on.
  const added = ['--run', '--bail=0', ...(plan.select ? ['--no-coverage.enabled'] : [])];
  delete process.env.UPDATE_SNAPSHOT;
  const namesReporter = args.some((arg) => /^--reporter(=|$)/.test(arg));
  if (plan.report || namesReporter) {
    globalThis[Symbol.for('couldfail.vitest')] = Reporter;
    if (!namesReporter) added.push('--reporter=default');
    added.push(`--reporter=${REPORTER}`);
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
    if (Array.isArray(found)) return found.filter(current.selected);
    return Object.fromEntries(Object.entries(found).map(([kind, files]) => [kind, files.filter(current.selected)]));
  };
}

// An order that the project has chosen is left alone.
function takeOrderFromPlan({ sequence }) {
  if (sequence.sequencer?.name !== 'BaseSequencer') return;
  sequence.sequencer = class extends sequence.sequencer {
    async sort(specifications) {
      return current.inOrder(await super.sort(specifications));
    }
  };
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    this.couldWriteSnapshots = vitest.config.snapshotOptions.updateSnapshot !== 'none';
    for (const { config } of [vitest, ...vitest.projects]) {
      Object.assign(config, { changed: false, includeTaskLocation: true });
      config.snapshotOptions.updateSnapshot = 'none';
    }
    vitest.snapshot.options.updateSnapshot = 'none';
    this.begin(current);
    takeOrderFromPlan(vitest.config);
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
    return warm?.stay(vitest, current, (next) => this.begin(next));
  }

  begin(module) {
    current = module;
    this.run = new module.Run(this.vitest, this.couldWriteSnapshots);
  }

  onTaskUpdate(updates) {
    this.run.update(updates);
  }

  onTestRunEnd(modules, errors, reason) {
    this.run.finish(modules.map((module) => module.task), errors, reason === 'interrupted');
  }

  onFinished(files = [], errors = []) {
    this.run.finish(files, errors, this.vitest.isCancelling);
  }
}

module.exports = { attach };
