// The job and the records of `couldfail.runners.replay`, and the table of `couldfail.runners.marks.replay`.
'use strict';
const { openSync, readFileSync, writeSync } = require('fs');
const path = require('path');

const { parse, stringify } = JSON;
const folder = process.env.COULDFAIL_RUN;
const read = (name) => JSON.parse(readFileSync(path.join(folder, name), 'utf8'));
const job = read('replay.json');
const table = read('replay-table.json');
for (const name of ['words', 'kept_words', 'private', 'test_words']) table[name] = new Set(table[name]);
const goals = table.goals.found.map(([unit, isBase, text, line, names]) => ({ unit, isBase, text, line, names }));
const descriptor = openSync(path.join(folder, 'replay'), 'a');
const written = new Set();

// JSON may hold half of a surrogate pair, which strict readers refuse.
const wellFormed = (_, value) => (typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\ufffd') : value);

function write(type, fields) {
  const line = `${stringify({ type, ...fields }, wellFormed)}\n`;
  if (!written.has(line)) writeSync(descriptor, line);
  written.add(line);
}

// What the processes of one run tell each other. The last line may be half written.
const notesFile = openSync(path.join(folder, 'replay-notes'), 'a');
const notes = {
  add: (note) => writeSync(notesFile, `${stringify(note)}\n`),
  read: () =>
    readFileSync(path.join(folder, 'replay-notes'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => parse(line)),
};

// Tests replace the clock.
const { cpuUsage, hrtime } = process;
const milliseconds = ([seconds, nanoseconds] = hrtime()) => seconds * 1e3 + nanoseconds / 1e6;
// The search's clock. It counts mostly the processor's time, so that a busy machine finds much what an idle one does.
const effort = ({ user, system } = cpuUsage()) => (3 * ((user + system) / 1e3) + milliseconds()) / 4;

// That of a function which the change renames.
function baseNameOf(name) {
  const last = (version) => version?.name.split('.').at(-1);
  return last(job.units.find(({ base, work }) => base && last(work) === name)?.base) ?? name;
}

module.exports = { baseNameOf, effort, goals, job, milliseconds, notes, table, write };
