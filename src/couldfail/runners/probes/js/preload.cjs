// Loaded by every node process of a run. It attaches a probe if the process turns out to be a test runner.
'use strict';
const fs = require('fs');
const Module = require('module');
const path = require('path');

function mainScript() {
  const script = process.argv[1] || '';
  return fs.existsSync(script) ? fs.realpathSync(script) : script;
}

// Jest is noticed when it reads its configuration, as many tools start it through its API.
function watchForJest() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    const fromCore = request === 'jest-config' && /@jest\/core\//.test(parent?.filename);
    return fromCore ? require('./jest.cjs').wrapConfig(loaded, parent.filename) : loaded;
  };
}

// Yarn gives scripts a `node` that calls process.execPath, past our shim.
function routeYarnThroughShim() {
  process.env.COULDFAIL_NODE = process.execPath;
  process.execPath = path.join(require('./session.cjs').plan.cache, 'shims', 'yarn', 'node');
}

function hasCoverageFloor() {
  const settings = fs.readdirSync('.').filter((name) => /^(package\.json|Makefile|\.?(c8|nyc)(rc|\.config)\b.*)$/.test(name));
  const texts = [process.argv.join(' '), ...settings.map((name) => fs.readFileSync(name, 'utf8'))];
  const elsewhere = /\s(-c|--config|--nycrc-path)[\s=]/.test(texts[0]) || !settings.includes('package.json');
  return elsewhere || texts.some((text) => /check-?coverage|--100\b|\b100["']?\s*:|nyc-config/i.test(text));
}

function dropCoverageThresholds() {
  const { leaveUnmarked, plan, reach } = require('./session.cjs');
  if (reach && !plan.select && hasCoverageFloor()) leaveUnmarked();
  if (!plan.select) return;
  const args = process.argv.splice(2);
  if (args[0] === 'check-coverage') process.exit(0);
  process.argv.push('--check-coverage=false', ...args.filter((arg) => !/^--(check-coverage|100)(=|$)/.test(arg)));
}

function importsNodeTest(script) {
  if (!/\.[cm]?[jt]sx?$/.test(script) || script.includes('/node_modules/') || !fs.existsSync(script)) return false;
  return fs.statSync(script).isFile() && /['"]node:test['"]/.test(fs.readFileSync(script, 'utf8'));
}

// Python's Playwright starts the same script.
function attachToPlaywright() {
  const script = mainScript();
  const [command] = /\/(@playwright\/[\w-]+|playwright(-core|\/driver\/package)?)\/cli\.js$/.test(script) ? process.argv.slice(2) : [];
  // A browser has been found already, and a download would be lost with the sandbox.
  if (/^install(-deps)?$/.test(command)) process.exit(0);
  if (command === 'run-driver') require('./browser.cjs').guardRequests();
  else if (process.env.COULDFAIL_PLAYWRIGHT) require('./playwright.cjs').attachToChild();
  else if (command === 'test' && !process.env.COULDFAIL_INSIDE) require('./playwright.cjs').attach(script);
}

function attach() {
  if (process.env.COULDFAIL_BROWSER) attachToPlaywright();
  if (process.env.COULDFAIL_NODE_LOG) return require('./node_file.cjs').attachToChild();
  if (process.env.COULDFAIL_INSIDE) return;
  if (process.execArgv.includes('--test')) return require('./node_runner.cjs').attach();
  const script = mainScript();
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.c?js)?|lib\/cli\/cli\.c?js)$/.exec(script);
  if (mocha) return require('./mocha.cjs').attach(mocha[1]);
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/.test(script)) return require('./vitest.cjs').attach();
  if (/\/(c8\/bin\/c8|nyc\/bin\/nyc)\.js$/.test(script)) return dropCoverageThresholds();
  if (/\/yarn(pkg|-[\w.-]+)?\.c?js$/.test(script)) return routeYarnThroughShim();
  if (importsNodeTest(script)) return require('./node_runner.cjs').attachToScript(script);
  watchForJest();
}

const folder = process.env.COULDFAIL_RUN;
try {
  if (folder) require('./loaded.cjs');
  if (folder && process.env.COULDFAIL_STAYS) require('./warm/leftovers.cjs').noteWrites();
  if (folder && process.env.COULDFAIL_MAPS) require('./usage.cjs').follow();
  if (folder && fs.existsSync(path.join(folder, 'marks.json'))) require('./reach.cjs');
  if (folder && require('worker_threads').isMainThread) attach();
} catch (error) {
  fs.appendFileSync(path.join(folder, 'crash'), `${String(error).split('\n')[0]}\n${error?.stack}\n`);
  throw error;
}
