// What the process that stays has taken from the copy and may still hold, and whether a change touches that.
// Tests run in workers that last one run, so this is only about the runner, its settings and their plug-ins.
'use strict';
const { ChildProcess } = require('child_process');
const { createHash } = require('crypto');
const fs = require('fs');
const { createRequire, syncBuiltinESMExports } = require('module');
const path = require('path');
const { callers, followChildren, wrap } = require('../hooks.cjs');
const { plan } = require('../loaded.cjs');
const { followWrites, pathOf } = require('./leftovers.cjs');

// Compiled code reads these, and of that there is no record.
const SETTINGS = /(^|\/)(\.[^/]*|(package|[tj]sconfig[^/]*|[^/]*-lock|npm-shrinkwrap)\.json|[^/]*\.(config|workspace|projects)\.\w+)$/;
const READ_BY_NODE = /\.([cm]?[jt]sx?|json|vue|svelte|snap|md|txt|html|csv|sql)$/;
// No import finds another file because one of these has come or gone.
const NOT_LOOKED_FOR = /\.((test|spec)\.[cm]?[jt]sx?|snap|md)$/;
const RUNNER = /\/node_modules\/(vitest|tinypool|@vitest\/[\w-]+|vite-node)\/dist\//;

const { closeSync, existsSync, openSync, readFileSync, realpathSync } = fs;
const root = realpathSync(plan.root);
const digests = new Map();
const settled = new Set();
const compilers = new Set();
let isStarted = false;
let obstacle;

const isOwn = (file) => file.startsWith(root + path.sep) && !/\/node_modules(\/|$)/.test(file.slice(root.length));
const real = (file) => (existsSync(file) ? realpathSync.native(file) : file);

// By its descriptor, so that no probe takes this for the project's reading.
function contentOf(file) {
  let descriptor;
  try {
    descriptor = openSync(file);
    return readFileSync(descriptor);
  } catch (error) {
    return error.code;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

const digestOf = (file) => createHash('sha256').update(contentOf(file)).digest('hex');

function hold(given) {
  if (!given.startsWith(root + path.sep)) return;
  const file = isOwn(given) ? given : real(given);
  if (isOwn(file) && !digests.has(file) && !file.includes('.timestamp-')) digests.set(file, digestOf(file));
}

function holdWithWhatItExtends(file) {
  if (settled.has(file)) return;
  settled.add(file);
  hold(file);
  const lists = String(contentOf(file)).matchAll(/"(?:extends|path)"\s*:\s*(\[[^\]]*\]|"[^"]*")/g);
  for (const [, name] of [...lists].flatMap(([, list]) => [...list.matchAll(/"([^"]+)"/g)])) {
    const folders = /^[./]/.test(name) ? [path.dirname(file)] : (createRequire(file).resolve.paths(name) ?? []);
    const names = folders.flatMap((folder) => ['', '.json', '/tsconfig.json'].map((end) => path.resolve(folder, name) + end));
    names.filter(existsSync).map(real).forEach(holdWithWhatItExtends);
  }
}

// They may be generated, or extend a file of any name.
function holdSettingsAbove(file) {
  for (let folder = path.dirname(file); isOwn(path.join(folder, 'a')); folder = path.dirname(folder)) {
    hold(path.join(folder, 'package.json'));
    holdWithWhatItExtends(path.join(folder, 'tsconfig.json'));
  }
}

function opened(target) {
  const file = pathOf(target);
  if (!file?.startsWith(root + path.sep)) return;
  const [by] = isStarted ? callers() : [];
  // What vite's loader has read is dropped before each run, and vitest itself reads anew.
  if (by?.name === 'loadAndTransform') holdSettingsAbove(file);
  else if (!RUNNER.test(by?.file)) hold(file);
}

const isCompiler = ([program, ...args]) => /esbuild/.test(program) && args.some((arg) => arg.startsWith('--service='));
const isStartedByRunner = () => RUNNER.test(callers().find(({ file }) => !file.startsWith('node:'))?.file);

// From before the runner reads its settings.
function follow() {
  const openers = ['readFile', 'open'].flatMap((name) => [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]);
  for (const [owner, name] of [...openers, [fs, 'createReadStream']]) {
    wrap(owner, name, ([target], proceed) => (opened(target), proceed()));
  }
  followWrites((file) => {
    // The next run would not find it. And it may be a bundle, of files that were read unseen.
    if (isOwn(file) && !file.includes('.timestamp-')) obstacle ??= `its settings write ${path.relative(root, file)}`;
  });
  wrap(ChildProcess.prototype, 'spawn', ([{ args }], proceed, child) => {
    const result = proceed();
    if (isCompiler(args)) compilers.add(child.pid);
    return result;
  });
  followChildren(() => '', (words) => {
    if (!isCompiler(words) && !isStartedByRunner()) obstacle ??= `its settings start a program: ${words.join(' ').slice(0, 60)}`;
  });
  syncBuiltinESMExports();
}

// Node's loaders may read in a thread of their own, or past our hooks. The engine knows all that it has compiled.
function noteScripts() {
  isStarted = true;
  if (!process.features.inspector) return void (obstacle ??= 'this build of Node has no inspector');
  const session = new (require('inspector').Session)();
  const urls = [];
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  const files = urls.filter((url) => /^(file:)?\//.test(url)).map((url) => pathOf(url.startsWith('/') ? url : new URL(url)));
  [...files, ...Object.keys(require.cache)].filter((file) => file && isOwn(file)).forEach(hold);
}

// Why a run would not be as from a new start, if so.
function staleness({ changed, ignored }) {
  if (ignored.length) return `${ignored[0]} has changed, which git ignores`;
  for (const { path: name, is_edit: isEdit } of changed) {
    if (SETTINGS.test(name) || !READ_BY_NODE.test(name)) return `it may have read ${name}`;
    if (!isEdit && !NOT_LOOKED_FOR.test(name)) return `${name} is new or gone`;
  }
  // By content: a build's output is in no request, and a file may have been read in an earlier run's state.
  const [file] = [...digests].find(([each, digest]) => digestOf(each) !== digest) ?? [];
  return file && `it has read ${path.relative(root, file)}`;
}

module.exports = { compilers, files: () => [...digests.keys()], follow, hold, holdSettingsAbove, noteScripts, obstacle: () => obstacle, root, staleness };
