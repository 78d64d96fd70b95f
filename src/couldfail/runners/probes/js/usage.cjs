// Notes the project's files that each test file loads or reads. `couldfail.runners.usage` has the format.
// Notes are written at once, since runners kill their workers.
'use strict';
const fs = require('fs');
const { syncBuiltinESMExports } = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const vm = require('vm');
const { followChildren, followContexts, testIn, wrap } = require('./hooks.cjs');
const loaded = require('./loaded.cjs');

const BUILT = /(^|\/)\.?(dist|build|out|compiled)([-_]\w+)?\/.*\.[cm]?js$/;
const TEST = /\.(test|spec)\.[cm]?[jt]sx?$/;

// Tests may replace any of these.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = fs;
const { COULDFAIL_RUN: folder, COULDFAIL_TEST: parentTest } = process.env;
const root = realpathSync(loaded.plan.root);
const buildsFile = path.join(folder, 'builds.json');
const outputs = existsSync(buildsFile) ? Object.keys(JSON.parse(readFileSync(buildsFile, 'utf8'))) : [];
const written = new Set();
let descriptor;
let sandbox;
// What jest has loaded into a sandbox that does not yet say whose it is.
let early = [];

const relative = (file) => (path.isAbsolute(file) ? path.relative(root, file) : file);
const isOwn = (file) => file.startsWith(root + path.sep) && !/\/node_modules\/|[\t\n]/.test(file.slice(root.length));
const who = () => relative(parentTest || testIn(sandbox?.deref()) || testIn(globalThis) || '');

function write(name, test) {
  const record = `file\t${name}\t${test}\n`;
  if (written.has(record)) return false;
  written.add(record);
  descriptor ??= openSync(path.join(folder, 'usage'), 'a');
  writeSync(descriptor, record);
  return true;
}

// Any file of a package may be in its build, and so may those of the workspace's packages that it needs.
function writePackage(home, test) {
  const manifest = path.join(home, 'package.json');
  if (!existsSync(manifest)) return home === root || writePackage(path.dirname(home), test);
  if (!write(`${relative(home) || '.'}/`, test)) return;
  const { dependencies, devDependencies } = JSON.parse(readFileSync(manifest, 'utf8'));
  for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
    const link = [home, root].map((each) => path.join(each, 'node_modules', name)).find(existsSync);
    if (link && isOwn(realpathSync(link))) writePackage(realpathSync(link), test);
  }
}

function record(file, test) {
  const name = relative(file);
  if (!isOwn(file) || !write(name, relative(test))) return;
  const isBuilt = BUILT.test(name) || outputs.some((output) => `${name}/`.startsWith(`${output}/`));
  if (isBuilt) writePackage(path.dirname(file), relative(test));
}

function used(target) {
  try {
    const given = target?.protocol === 'file:' || /^file:/.test(target) ? fileURLToPath(target) : target;
    // A worker reads its next test file while the last one's sandbox is still there.
    if (typeof given !== 'string' || given.includes('/node_modules/') || TEST.test(given)) return;
    const [file, test] = [path.resolve(given), who()];
    if (test) [...early.splice(0), file].forEach((each) => record(each, test));
    else if (sandbox) early.push(file);
  } catch {
    // A test has replaced the file system, or given a bad path. Throwing here would change what it does.
  }
}

function follow() {
  loaded.listeners.push(used);
  for (const name of ['readFile', 'createReadStream']) wrap(fs, name, ([target], proceed) => (used(target), proceed()));
  // Vitest's workers are handed their modules, and do not read them.
  for (const name of ['runInThisContext', 'runInContext']) {
    wrap(vm, name, (args, proceed) => {
      const file = args.at(-1)?.filename;
      if (typeof file === 'string') used(file.replace(/\?.*/, ''));
      return proceed();
    });
  }
  followContexts((context, isForATestFile) => {
    if (isForATestFile) [sandbox, early] = [new WeakRef(context), []];
  });
  followChildren(who);
  syncBuiltinESMExports();
}

// A warm runner's next run has a new folder.
function close() {
  if (descriptor !== undefined) fs.closeSync(descriptor);
  descriptor = undefined;
  written.clear();
}

module.exports = { close, follow, record };
