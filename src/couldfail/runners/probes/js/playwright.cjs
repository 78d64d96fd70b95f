// Rewrites the arguments of `playwright test`, and gives it settings that wrap the project's own.
'use strict';
const fs = require('fs');
const { createRequire } = require('module');
const path = require('path');
const { guardLaunches, guardRequests, note, settings } = require('./browser.cjs');

const SWITCHES = /^(-x|-u|--(update-snapshots|ui|headed|debug|last-failed|only-changed|max-failures|reporter|ui-host|ui-port))(=|$)/;
const MODES = /^(all|changed|missing|none|default)$/;
const VALUES = { '-u': MODES, '--update-snapshots': MODES, '--only-changed': /^[^-]/ };
const TAKES_A_VALUE = /^(-c|--(config|max-failures|reporter|ui-host|ui-port))$/;
const CONFIG = /^(-c|--config)(=|$)/;

const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
let configFolder;

function stop(why) {
  note('stopped', why);
  process.exit(1);
}

function configIn(args) {
  const at = args.findIndex((arg) => CONFIG.test(arg));
  const named = path.resolve(at < 0 ? '.' : args[at].replace(CONFIG, '') || args[at + 1]);
  const candidates = ['ts', 'js', 'mts', 'mjs', 'cts', 'cjs'].map((suffix) => path.join(named, `playwright.config.${suffix}`));
  return [named, ...candidates].find((file) => fs.existsSync(file) && fs.statSync(file).isFile());
}

// Beside the project's, so that relative paths hold. Compilers and linters pass over a name with a leading dot.
function wrapperFor(config) {
  const file = path.join(path.dirname(config), `.couldfail-playwright${path.extname(config)}`);
  const name = JSON.stringify(`./${path.basename(config)}`);
  const adapted = "globalThis[Symbol.for('couldfail.playwright')]";
  const text = config.endsWith('.cjs')
    ? `exports.default = ${adapted}(require(${name}));`
    : `import * as own from ${name};\nexport default ${adapted}(own);`;
  fs.writeFileSync(file, `/* eslint-disable */\n// @ts-nocheck\n${text}\n`);
  return file;
}

function attach(script) {
  const given = process.argv.slice(3);
  if (given.some((arg) => /^(--list|-h|--help)$/.test(arg))) return;
  if (settings.part !== 'all') process.exit(0);
  const { Reporter } = require('./playwright_reporter.cjs');
  const log = (Reporter.log = require('./session.cjs').start('playwright'));
  const config = configIn(given);
  if (!config) {
    // Without settings it would load every other runner's tests.
    log('end');
    process.exit(1);
  }
  configFolder = path.dirname(config);
  const dropped = (arg) => SWITCHES.test(arg) || CONFIG.test(arg);
  const isValue = (arg, before = '') => TAKES_A_VALUE.test(before) || VALUES[before]?.test(arg);
  const kept = given.filter((arg, index) => !dropped(arg) && !isValue(arg, given[index - 1]));
  process.argv.splice(3, Infinity, `--config=${wrapperFor(config)}`, '--pass-with-no-tests', ...kept);
  for (const name of ['PWDEBUG', 'PWTEST_WATCH', 'PW_TEST_CONNECT_WS_ENDPOINT', 'SELENIUM_REMOTE_URL']) delete process.env[name];
  // As a package manager would, for the server's command.
  process.env.PATH += [process.cwd(), path.dirname(script)].flatMap(binFoldersAbove).map((each) => path.delimiter + each).join('');
  process.env.COULDFAIL_PLAYWRIGHT = script;
  attachToChild();
}

function binFoldersAbove(folder) {
  const own = [path.join(folder, 'node_modules', '.bin')].filter((each) => fs.existsSync(each));
  return folder === path.dirname(folder) ? own : [...own, ...binFoldersAbove(path.dirname(folder))];
}

// Workers load the settings too.
function attachToChild() {
  guardRequests();
  globalThis[Symbol.for('couldfail.playwright')] = adapted;
}

// Tests match by their file and titles, joined by spaces and tags. Those of a serial group need each other.
function narrow(project, config) {
  const { plan } = require('./session.cjs');
  const files = Object.entries(plan.select).map(([file, names]) => [path.join(fs.realpathSync(plan.root), file), names]);
  const titled = (name) => name.replace(/( \[[^\]]*\])?( \(\d+\))?$/, '').split(' > ').map(escaped).join('[^]*');
  const wanted = files.map(([file, names]) => {
    const isWhole = !names || !fs.existsSync(file) || /\bserial\b/.test(fs.readFileSync(file, 'utf8'));
    return escaped(path.basename(file)) + (isWhole ? '' : `[^]*(${names.map(titled).join('|')})`);
  });
  const besides = (key, pattern) => [project[key] ?? config[key] ?? [], new RegExp(`^(?!${pattern})`)].flat();
  const testIgnore = besides('testIgnore', `(${files.map(([file]) => escaped(file)).join('|')})$`);
  Object.assign(project, { testIgnore, grepInvert: besides('grepInvert', `[^]*(${wanted.join('|')})`) });
}

// Gives the projects that run. The others stay, without tests, as arguments may name them.
function chooseProjects(config) {
  const all = config.projects ?? [config];
  const browserOf = (project) => {
    const use = { ...config.use, ...project.use };
    return use.browserName ?? use.defaultBrowserType ?? 'chromium';
  };
  const running = all.filter((project) => browserOf(project) === 'chromium');
  const helpers = new Set(running.flatMap((project) => [project.dependencies ?? [], project.teardown ?? []].flat()));
  const leftOut = all.filter((project) => !running.includes(project));
  leftOut.forEach((project) => (project.testIgnore = /^/));
  if (configFolder && leftOut.length) {
    process.on('exit', () => console.log(`couldfail left out: ${leftOut.map((each) => each.name ?? browserOf(each)).join(', ')}`));
  }
  if (require('./session.cjs').plan.select) running.filter(({ name }) => !helpers.has(name)).forEach((each) => narrow(each, config));
  return running;
}

async function adapted(exported) {
  let own = exported;
  while (own && 'default' in own) own = await own.default;
  const config = { ...own, updateSnapshots: 'none', maxFailures: 0 };
  config.projects &&= config.projects.map((project) => ({ ...project }));
  for (const each of [config, ...(config.projects ?? [])]) {
    if (each.use?.connectOptions) each.use = { ...each.use, connectOptions: undefined };
    // Playwright's own ffmpeg comes with its download, and nobody watches these.
    each.use = { ...each.use, video: 'off', trace: 'off' };
    if (!settings.asUser) each.retries = 0;
  }
  config.reporter = [['list'], [require.resolve('./playwright_reporter.cjs')]];
  const running = chooseProjects(config);
  const load = createRequire(process.env.COULDFAIL_PLAYWRIGHT);
  guardLaunches(load(path.join(path.dirname(process.env.COULDFAIL_PLAYWRIGHT), 'index.js')).chromium);
  if (!configFolder) return config;
  if (!running.length) stop('none of its projects is for Chromium');
  await require('./playwright_server.cjs').withOwnServers(config, running, configFolder).catch((error) => stop(error.message));
  return config;
}

module.exports = { attach, attachToChild };
