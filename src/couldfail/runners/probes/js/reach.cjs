// Hands loaders the marked copies of the watched files, and notes which test file reaches each mark or opens each file.
// `couldfail.runners.reach` has the format. Notes are written at once, since runners kill their workers.
'use strict';
const fs = require('fs');
const Module = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const { isMainThread } = require('worker_threads');
const { callers, followChildren, followContexts, testIn, wrap } = require('./hooks.cjs');

const SCRIPT = /\.([cm]?[jt]sx?|vue|svelte|astro)$/;
const BUILT = /(^|\/)\.?(dist|build|out|compiled)([-_]\w+)?\/|[.-](min|bundle|umd)\.[cm]?js$/;
const LOADERS = /^node:internal\/modules\/|\/node_modules\/(tsx|jiti)\//;
// These look at a file for its imports, its types or its lines, and do not run it.
const TOOLS =
  /^node:(?!internal\/fs\/)|\/node_modules\/(@?jest|@?vitest|@vitejs\/plugin-vue|ts-jest|(ts-node|typescript|nyc|c8)\/|[\w-]*istanbul|(@\w+\/)?source-map)/;
const RUNS_SCRIPTS = /(^|[\s/])(node|npm|npx|pnpm|yarn|tsx|ts-node)(\s|$)|\.[cm]?[jt]s\b|(^|\s)(\.\/|bin\/)/;

// Tests may replace any of these.
const { env } = process;
const { openSync, readFileSync, realpathSync, writeSync } = fs;
const folder = env.COULDFAIL_RUN;
const plan = JSON.parse(readFileSync(path.join(folder, 'plan.json'), 'utf8'));
const root = realpathSync(plan.root);
const parentTest = env.COULDFAIL_TEST;
const marked = JSON.parse(readFileSync(path.join(folder, 'marks.json'), 'utf8'));
const watched = Object.keys({ ...plan.watch, ...marked });
const names = new Set(watched.map((name) => path.basename(name)));
const replay = fs.existsSync(path.join(folder, 'replay-table.json')) && require('./replay/hooks.cjs');
const sources = readFileSync(path.join(folder, 'sources'));
const buildsFile = path.join(folder, 'builds.json');
const builds = fs.existsSync(buildsFile) ? JSON.parse(readFileSync(buildsFile, 'utf8')) : {};
const written = new Set();
const loaded = new Set();
const recorders = {};
const undo = [];
let unwritten = '';
let descriptor;
let marking = env.COULDFAIL_MARKS;
let test = '';
let sandbox;
let turn = 0;

function note(...fields) {
  const record = `${fields.join('\t')}\n`;
  if (!written.has(record)) unwritten += record;
  written.add(record);
  flush();
}

function flush() {
  try {
    descriptor ??= openSync(path.join(folder, 'reach'), 'a');
    if (unwritten) writeSync(descriptor, unwritten);
    unwritten = '';
  } catch {
    // A test has replaced the file system for now. Throwing here would change what it does.
  }
}

// Unset outside a test runner, and else `on` or `off`. A test may empty the environment.
const mode = () => (marking = env.COULDFAIL_MARKS || marking);
const doubt = (some = watched.filter((name) => mode() || SCRIPT.test(name))) => some.forEach((name) => note('maybe', name));
const relative = (file) => (path.isAbsolute(file) ? path.relative(root, file) : file);
const who = () => relative(test || parentTest || testIn(sandbox?.deref()) || testIn(globalThis) || '');

function recorderFor(key) {
  const [name, { marks } = {}] = Object.entries(marked).find(([, file]) => file.key === key) || [];
  if (!name) return () => doubt();
  note('code', name, marks.flat(2));
  const seen = marks.map(() => null);
  return (number) => {
    // This runs in hot loops, and a sandbox is slow to look into.
    const now = globalThis.__vitest_worker__?.filepath || turn;
    if (seen[number] === now) return;
    seen[number] = now;
    const [ran, mayHave] = marks[number];
    if (ran.length) note('ran', name, ran, who());
    if (mayHave.length) note('maybe', name, mayHave);
  };
}

// What a marked file calls.
function offerRecorder(scope) {
  const value = (key) => (recorders[key] ??= recorderFor(key));
  Reflect.defineProperty(scope, '__couldfail__', { value, configurable: true, writable: true });
  if (replay) Reflect.defineProperty(scope, '__couldfail_replay__', { value: replay, configurable: true, writable: true });
}

// Gives what a loader should run in place of this content.
function load(file, content) {
  const name = relative(file);
  const isNew = !loaded.has(name);
  loaded.add(name);
  // Node may run its loaders in a thread of their own. Only `expectLoaded` reads this record.
  if (!isMainThread && !name.includes('node_modules/')) note('served', name);
  if (!watched.includes(name)) {
    if (isNew && mayBeBuilt(name)) doubt(sourcesOf(name));
  } else if (!SCRIPT.test(name)) {
    if (mode()) note('read', name, who());
    else doubt([name]);
  } else if (mode() === 'on' && String(content) === marked[name]?.original) {
    note('loaded', name);
    return typeof content === 'string' ? marked[name].text : Buffer.from(marked[name].text);
  } else {
    doubt([name]);
  }
  return content;
}

function mayBeBuilt(name) {
  // Vite runs its settings from a file of the last kind.
  if (!SCRIPT.test(name) || /(^|\/)(node_modules|\.yarn)\/|\.pnp\.|\.timestamp-/.test(name)) return false;
  if (name.startsWith('../')) return mode() && !path.resolve(root, name).startsWith(__dirname);
  const stem = (each) => each.replace(SCRIPT, '').replace(/(^|\/)(src|lib|cjs|esm?)\//, '$1');
  return BUILT.test(name) || !sources.includes(`\n${name}\n`) || watched.some((each) => stem(each) === stem(name));
}

// Unknown, unless couldfail has built it.
function sourcesOf(name) {
  const [, inputs] = Object.entries(builds).find(([output]) => `${name}/`.startsWith(`${output}/`)) || [];
  return inputs && watched.filter((each) => inputs.includes(each));
}

// Gives the file's path if a loader is asking for it.
function opened(target, [flags]) {
  const given = target?.protocol === 'file:' ? fileURLToPath(target) : target;
  if (typeof given !== 'string' || /^[wa]/.test(flags)) return;
  const isNamed = names.has(path.basename(given));
  if (!isNamed && (!SCRIPT.test(given) || given.includes('/node_modules/'))) return;
  const file = isNamed ? realpathSync(given) : path.resolve(given);
  const [by = { file: '' }] = callers();
  if (LOADERS.test(by.file) || (by.name === 'loadAndTransform' && globalThis[Symbol.for('couldfail.vitest')])) return file;
  if (!mode()) return;
  const name = relative(file);
  const isTool = TOOLS.test(by.file);
  if (!watched.includes(name)) {
    if (!isTool && !name.startsWith('../') && mayBeBuilt(name) && fs.existsSync(file)) doubt(sourcesOf(name));
    return;
  }
  if (!isTool) note('read', name, who());
  // A test may evaluate the text that it reads, and a tool obeys its settings.
  if (isTool !== SCRIPT.test(name)) doubt([name]);
}

function copied(source) {
  const below = `${relative(realpathSync(source))}/`;
  if (mode()) doubt(watched.filter((name) => below === '/' || name.startsWith(below)));
}

function followFiles() {
  let within = false;
  const openers = ['readFile', 'open', 'copyFile', 'cp'].flatMap((name) => [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]);
  for (const [owner, name] of [...openers, [fs, 'createReadStream']]) {
    const unwrap = wrap(owner, name, ([target, ...rest], proceed) => {
      if (within) return proceed();
      let file;
      within = true;
      try {
        try {
          if (name.startsWith('cp')) copied(target);
          file = opened(target, name.startsWith('open') ? rest : []);
        } catch {
          // A bad path, which the real call is about to report.
        }
        const result = proceed();
        if (!file) return result;
        if (name === 'readFileSync') return load(file, result);
        if (name === 'readFile' && owner === fs.promises) return result.then((content) => load(file, content));
        return load(file), result;
      } finally {
        within = false;
      }
    });
    undo.push(unwrap);
  }
}

// A replay's texts may not fit the types that other files expect. And ts-jest takes its first file from jest's cache.
function forTsJest(transformer, file, content) {
  const text = typeof content === 'string' && !/^#!|@ts-nocheck/.test(content) ? `// @ts-nocheck\n${content}` : content;
  if (text !== undefined) transformer._cacheFS?.set(file, text);
  return text;
}

// Jest shares what it has read with its transformers, so the place to step in is where it asks for a transform.
function followJest() {
  const unwrap = wrap(Module, '_load', ([request], proceed) => {
    const exported = proceed();
    if (request !== '@jest/transform' || !exported.createScriptTransformer) return exported;
    const value = async (...args) => {
      const transformer = await exported.createScriptTransformer(...args);
      for (const name of ['transform', 'transformAsync', 'transformJson']) {
        wrap(transformer, name, (given, proceedWithTransform) => {
          given[2] = load(given[0], given[2]);
          if (replay && /\.[cm]?tsx?$/.test(given[0])) given[2] = forTsJest(transformer, given[0], given[2]);
          return proceedWithTransform();
        });
      }
      return transformer;
    };
    return new Proxy({}, { get: (_, name) => (name === 'createScriptTransformer' ? value : exported[name]) });
  });
  const unfollow = followContexts((context, isForATestFile) => {
    offerRecorder(context);
    if (isForATestFile) turn = sandbox = new WeakRef(context);
  });
  undo.push(unwrap, unfollow);
}

// A child that lacks our variables, or that is not node, runs and reads unseen.
function started(words, variables) {
  if (!mode()) return;
  const command = words.join(' ');
  const isFollowed = variables.COULDFAIL_RUN && variables.NODE_OPTIONS?.includes('preload.cjs');
  const isNode = RUNS_SCRIPTS.test(command) || command.includes(root);
  if ((isNode && !isFollowed) || /(^|[\s/])(bun|deno|docker|electron|workerd)(\s|$)/.test(command)) doubt();
  else doubt(watched.filter((name) => command.includes(path.basename(name)) && !(isNode && SCRIPT.test(name))));
}

flush();
offerRecorder(globalThis);
followFiles();
followJest();
undo.push(...followChildren(who, started));
Module.syncBuiltinESMExports();
process.on('exit', flush);

module.exports = {
  doubt,
  // From here on, what runs is this test file's doing.
  begin(file) {
    turn = test = file || '';
  },
  // For a file that a warm runner read before this run.
  noteHeld(file) {
    if (watched.includes(relative(file))) doubt([relative(file)]);
    else load(file);
  },
  // A warm runner loads this module anew for each run.
  detach() {
    undo.reverse().forEach((step) => step());
    Module.syncBuiltinESMExports();
    process.off('exit', flush);
    if (descriptor !== undefined) fs.closeSync(descriptor);
    descriptor = undefined;
  },
  // A test file that was loaded unseen shows a loader that we do not know.
  expectLoaded(file) {
    const name = relative(file);
    if (!loaded.has(name) && !readFileSync(path.join(folder, 'reach')).includes(`served\t${name}\n`)) doubt();
  },
};
