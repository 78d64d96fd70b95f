// The environment of a replayed call: fixed chance, a fixed clock, timers that need no wait, and no way out.
'use strict';
const childProcess = require('child_process');
const crypto = require('crypto');
const dgram = require('dgram');
const fs = require('fs');
const net = require('net');
const { format } = require('util');

const WRITES = 'appendFile chmod chown copyFile cp link mkdir mkdtemp rename rm rmdir symlink truncate unlink utimes writeFile';
const MAX_PRINTED = 20000;
const { setImmediate } = globalThis;

// `outside` names what the call needed, and `fault` is an error that nothing caught.
const environment = {
  isOn: false,
  outside: '',
  fault: undefined,
  printed: '',
  usedChance: false,
  usedClock: false,
  start: 0,
  waited: 0,
  timers: [],
};
let generator;

// Mulberry32.
function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const random = () => ((environment.usedChance = true), generator());
const digit = () => Math.floor(random() * 16).toString(16);
const uuid = () => 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, digit);

function filled(view) {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  bytes.forEach((_, index) => (bytes[index] = random() * 256));
  return view;
}

function refuse(what) {
  environment.outside ||= what;
  throw new Error(`couldfail allows a replayed call no ${what}`);
}

// For good, since modules keep what they have imported.
function intercept(owner, name, instead) {
  if (!owner[name]) return;
  const apply = (real, self, args) => {
    const proceed = () => Reflect.apply(real, self, args);
    return environment.isOn ? instead(args, proceed) : proceed();
  };
  owner[name] = new Proxy(owner[name], { apply });
}

const inEachForm = (name) => [
  [fs, name],
  [fs, `${name}Sync`],
  [fs.promises, name],
];
for (const [owner, name] of [...WRITES.split(' ').flatMap(inEachForm), [fs, 'createWriteStream']])
  intercept(owner, name, () => refuse('a file'));
for (const [owner, name] of inEachForm('open')) {
  intercept(owner, name, ([, flags], proceed) =>
    (typeof flags === 'number' ? flags & 3 : /^[wa]|^r.*\+/.test(typeof flags === 'string' && flags))
      ? refuse('a file')
      : proceed(),
  );
}
for (const [owner, name] of [
  [net.Socket, 'connect'],
  [net.Server, 'listen'],
  [dgram.Socket, 'bind'],
])
  intercept(owner.prototype, name, () => refuse('a socket'));
for (const name of ['spawnSync', 'execSync', 'execFileSync']) intercept(childProcess, name, () => refuse('a process'));
intercept(childProcess.ChildProcess.prototype, 'spawn', () => refuse('a process'));
intercept(crypto, 'randomUUID', uuid);
intercept(crypto, 'randomFillSync', ([buffer, ...range], proceed) => (range.length ? proceed() : filled(buffer)));
intercept(crypto, 'randomBytes', ([size, callback], proceed) => (callback ? proceed() : filled(proceed())));

function addTimer(repeats) {
  return (run, delay, ...args) => {
    const wait = Math.max(Number(delay) || 0, 0);
    const timer = { run: () => run(...args), at: environment.waited + wait, every: repeats && Math.max(wait, 1) };
    environment.timers.push(timer);
    return Object.assign(timer, { ref: () => timer, unref: () => timer, refresh: () => timer, hasRef: () => true });
  };
}

const dropTimer = (timer) => void (environment.timers = environment.timers.filter((each) => each !== timer));

// Moves the clock on to the next timer, and gives what that is to run.
function nextTimer() {
  const timer = environment.timers.reduce((first, each) => (each.at < first.at ? each : first), environment.timers[0]);
  if (!timer) return undefined;
  environment.waited = timer.at;
  if (timer.every) timer.at += timer.every;
  else dropTimer(timer);
  return timer.run;
}

function print(text) {
  if (environment.printed.length < MAX_PRINTED) environment.printed += text;
  return true;
}

function replacements(scope) {
  const now = () => ((environment.usedClock = true), environment.start + environment.waited);
  const clock = new Proxy(scope.Date, {
    construct: (real, args, target) => Reflect.construct(real, args.length ? args : [now()], target === clock ? real : target),
    get: (real, name) => (name === 'now' ? now : real[name]),
  });
  const { emit, stdout } = process;
  const { write } = stdout;
  const isStubbed = !/\[native code\]|undici|fetchImpl/.test(scope.fetch) || scope.fetch?.mock;
  const timers = { setTimeout: addTimer(false), setInterval: addTimer(true), clearTimeout: dropTimer, clearInterval: dropTimer };
  const exits = { exit: () => refuse('the end of the process'), kill: () => refuse('a process'), chdir: () => refuse('a file') };
  return [
    [scope, { Date: clock, ...timers, ...(isStubbed ? {} : { fetch: async () => refuse('a socket') }) }],
    [scope.Math, { random }],
    [scope.crypto ?? {}, { randomUUID: uuid, getRandomValues: filled }],
    [
      scope.console,
      { log: (...args) => void print(`${format(...args)}\n`), debug() {}, info() {}, warn() {}, error() {}, trace() {} },
    ],
    [scope.process ?? {}, exits],
    [process.stderr, { write: () => true }],
    // A runner's own messages are bytes, and what a package writes is taken for a log.
    [
      stdout,
      {
        write: (text, ...rest) =>
          typeof text !== 'string'
            ? write.call(stdout, text, ...rest)
            : /node_modules|node:/.test(new Error().stack.split('\n')[2]) || print(text),
      },
    ],
    [
      process,
      {
        emit: (event, ...args) =>
          /^(unhandledRejection|uncaughtException)/.test(event)
            ? ((environment.fault ??= args[0]), true)
            : emit.call(process, event, ...args),
      },
    ],
  ];
}

// Runs `work` with the environment replaced in the test's own realm.
async function isolated(scope, work) {
  await turn();
  const undo = replacements(scope).flatMap(([owner, values]) =>
    Object.entries(values).map(([name, value]) => {
      const before = Reflect.getOwnPropertyDescriptor(owner, name);
      Reflect.defineProperty(owner, name, { value, configurable: true, writable: true });
      return () => (before ? Reflect.defineProperty(owner, name, before) : delete owner[name]);
    }),
  );
  reset(0, 0);
  try {
    await work();
    await turn();
  } finally {
    environment.isOn = false;
    undo.reverse().forEach((each) => each());
  }
}

function reset(seed, start) {
  generator = seeded(seed);
  Object.assign(environment, {
    isOn: true,
    outside: '',
    fault: undefined,
    printed: '',
    usedChance: false,
    usedClock: false,
    start,
    waited: 0,
    timers: [],
  });
}

const turn = () => new Promise((resolve) => setImmediate(resolve));

module.exports = { isolated, nextTimer, reset, seeded, turn, environment };
