// Notes each file of a package, and each file outside the copy, that this process reads. Node's loaders and jest's read
// through these two functions. Notes are written at once, since runners kill their workers.
'use strict';
const fs = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');

const { openSync, writeSync } = fs;
const folder = process.env.COULDFAIL_RUN;
const plan = JSON.parse(fs.readFileSync(path.join(folder, 'plan.json'), 'utf8'));
const { root, cache } = plan;
const npm = path.resolve(process.execPath, '../../lib/node_modules/npm');
const ours = [folder, cache, __dirname, npm].map((each) => each + path.sep);
const seen = new Set();
const listeners = [];
let descriptor;

function note(target) {
  try {
    const file = target?.protocol === 'file:' ? fileURLToPath(target) : target;
    if (typeof file !== 'string' || !file.startsWith(path.sep) || seen.has(file)) return;
    seen.add(file);
    if (file.startsWith(root + path.sep) ? !file.includes('/node_modules/') : ours.some((each) => file.startsWith(each))) return;
    descriptor ??= openSync(path.join(folder, 'installed'), 'a');
    writeSync(descriptor, `${file}\n`);
  } catch {
    // A test has replaced the file system, or given a bad path. Throwing here would change what it does.
  }
}

for (const [owner, name] of [[fs, 'readFileSync'], [fs.promises, 'readFile']]) {
  owner[name] = new Proxy(owner[name], {
    apply(read, self, args) {
      note(args[0]);
      for (const listener of listeners) listener(args[0]);
      return Reflect.apply(read, self, args);
    },
  });
}

// The run's folder has been made anew.
function reopen() {
  if (descriptor !== undefined) fs.closeSync(descriptor);
  descriptor = undefined;
}

module.exports = { listeners, plan, reopen };
