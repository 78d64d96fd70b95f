// The process that stays. `couldfail.runners.warm` has the protocol.
'use strict';
const { appendFileSync, createReadStream } = require('fs');
const path = require('path');
const { createInterface } = require('readline');
const loaded = require('../loaded.cjs');
const held = require('./held.cjs');
const { processesHere, removeLeftovers } = require('./leftovers.cjs');

const pipe = (name) => path.join(loaded.plan.warm, name);
const answer = (fields) => appendFileSync(pipe('answers'), `${JSON.stringify(fields)}\n`);

// `run` gives an exit code, or the reason why it ran no test.
async function serve(obstacle, run) {
  held.noteScripts();
  const refused = obstacle || held.obstacle();
  answer(refused ? { refused } : { ready: true });
  if (refused) process.exit(0);
  const [folder, atStart] = [process.cwd(), new Set(processesHere())];
  for await (const line of createInterface({ input: createReadStream(pipe('requests')) })) {
    const request = JSON.parse(line);
    loaded.reopen();
    const result = held.staleness(request) || (process.chdir(folder), await run(request));
    const isRefused = typeof result === 'string';
    if (isRefused) answer({ refused: result });
    // A process that a test has left running would serve the next run with old code.
    const hasStrays = processesHere().some((pid) => !atStart.has(pid) && !held.compilers.has(pid));
    answer({ exit: isRefused ? 0 : result, is_spent: !removeLeftovers() || hasStrays || Boolean(held.obstacle()) });
  }
  process.exit(0);
}

module.exports = { serve };
