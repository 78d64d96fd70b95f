// What a run leaves outside the copy. A new start would not find it, as each has a sandbox of its own.
'use strict';
const fs = require('fs');
const { syncBuiltinESMExports } = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const { wrap } = require('../hooks.cjs');
const { plan } = require('../loaded.cjs');

// Each with the place of its target among the arguments.
const WRITERS = { open: 0, writeFile: 0, appendFile: 0, createWriteStream: 0, mkdir: 0, copyFile: 1, cp: 1, rename: 1, link: 1, symlink: 1 };

// Tests may replace any of these.
const { existsSync, openSync, readFileSync, readdirSync, realpathSync, rmSync, writeSync } = fs;
const folder = process.env.COULDFAIL_RUN;
const notes = path.join(folder, 'written');
const isWithin = (file, parent) => `${file}/`.startsWith(`${parent}/`);

function pathOf(target) {
  if (target?.protocol === 'file:' && !target.host) return fileURLToPath(target);
  return typeof target === 'string' || Buffer.isBuffer(target) ? path.resolve(String(target)) : undefined;
}

function followWrites(written) {
  for (const [name, at] of Object.entries(WRITERS)) {
    for (const [owner, key] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) {
      wrap(owner, key, (args, proceed) => {
        const file = pathOf(args[at]);
        const onlyReads = name === 'open' && !(typeof args[1] === 'number' ? args[1] & 3 : typeof args[1] === 'string' && /[wa+]/.test(args[1]));
        if (file && !onlyReads && !(name === 'mkdir' && existsSync(file))) written(file);
        return proceed();
      });
    }
  }
  syncBuiltinESMExports();
}

// In each process of a run.
function noteWrites() {
  const known = [realpathSync(plan.root), plan.root, plan.cache, folder, '/dev', '/proc'];
  let descriptor;
  followWrites((file) => {
    if (known.some((parent) => isWithin(file, parent))) return;
    const kind = existsSync(file) ? 'changed' : 'made';
    while (!existsSync(path.dirname(file))) file = path.dirname(file);
    known.push(file);
    descriptor ??= openSync(notes, 'a');
    writeSync(descriptor, `${JSON.stringify([kind, file])}\n`);
  });
}

// False if the run has changed a file that was there before.
function removeLeftovers() {
  const lines = existsSync(notes) ? readFileSync(notes, 'utf8').split('\n').slice(0, -1) : [];
  try {
    const records = lines.map((line) => JSON.parse(line));
    const made = records.filter(([kind]) => kind === 'made').map(([, file]) => file);
    made.forEach((file) => rmSync(file, { recursive: true, force: true }));
    return records.every(([, file]) => made.some((parent) => isWithin(file, parent)));
  } catch (error) {
    console.error(`couldfail could not remove what the run has left: ${error.message}`);
    return false;
  }
}

// Empty if it has ended, or is another user's.
function factsOf(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch (error) {
    if (!['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(error.code)) throw error;
    return '';
  }
}

const statusOf = (pid) => factsOf(pid, 'stat').replace(/.*\) /s, '').split(' ');

// Those of this session, and those that have left it with its variables.
function processesHere() {
  const [session, mark] = [statusOf('self')[3], `COULDFAIL_STAYS=${plan.warm}\0`];
  const isHere = (pid) => {
    const status = statusOf(pid);
    return status[0] !== 'Z' && (status[3] === session || factsOf(pid, 'environ').includes(Buffer.from(mark).toString('latin1')));
  };
  return (existsSync('/proc/self') ? readdirSync('/proc') : []).map(Number).filter((pid) => pid && isHere(pid));
}

module.exports = { followWrites, noteWrites, pathOf, processesHere, removeLeftovers };
