// Shares the search's time among test files, and a file's among its calls. Calls come one by one, so time is kept
// back for those that may be the first to reach a changed line.
'use strict';
const { goals, job, notes, table } = require('./job.cjs');
const { trace } = require('./trace.cjs');

const MAX_INPUTS = 3000;
// In milliseconds. Each file starts with nothing compiled, and gets little done in less.
const LEAST_FOR_A_FILE = 300;
// `patience` is how many inputs in a row may show nothing new, `share` is of the time that is left, and `kept` is
// the part of all time that such a call leaves alone while goals are unmet.
const PLANS = {
  first: { patience: 300, share: 0.5, kept: 0 },
  unlike: { patience: 120, share: 0.2, kept: 0.3 },
  alike: { patience: 32, share: 0.08, kept: 0.4 },
  again: { patience: 48, share: 0.1, kept: 0 },
  firstEntry: { patience: 150, share: 0.15, kept: 0.2 },
  entry: { patience: 16, share: 0.03, kept: 0.7 },
};

class Budget {
  met = new Set();
  inputs = 0;
  #ways = new Map();

  // `share` is of the file's time.
  constructor(test, share) {
    // Files that ran before this one may have left some of theirs.
    const earlier = notes.read().filter(([file]) => file !== test);
    const spent = earlier.reduce((sum, [, time]) => sum + time, 0);
    const files = table.test_files - new Set(earlier.map(([file]) => file)).size;
    this.test = test;
    this.left = this.allowed =
      share * Math.max((job.seconds * 1000 - spent) / Math.max(files, 1), Math.min(job.seconds * 500, LEAST_FOR_A_FILE));
    this.spend(0);
  }

  spend(time) {
    this.left -= time;
    notes.add([this.test, time]);
  }

  #isFirst(hits) {
    return [...hits].some((goal) => goals[goal].text && !this.met.has(goal));
  }

  // By the goals that it met in the test. One that met a new goal may overdraw.
  admits({ callee, hits }) {
    if ([...hits].some((goal) => !this.met.has(goal))) return this.left > -this.allowed / 2;
    const way = `${callee} ${[...hits].sort()}`;
    this.#ways.set(way, (this.#ways.get(way) ?? 0) + 1);
    return this.left > (this.#ways.get(way) > 3 && this.#unmet() ? this.allowed / 2 : 0);
  }

  // The loaded units that have unmet goals.
  #unmet() {
    const unmet = goals.filter(({ unit }, goal) => !this.met.has(goal) && trace.variables.has(job.units[unit].path));
    return new Set(unmet.map(({ unit }) => unit)).size;
  }

  // For a call whose own input met these goals. `isUnlike` is whether it did anything that its callee had not.
  planFor(hits, isUnlike, isAgain) {
    const isFirst = this.#isFirst(hits);
    const entry = [...hits].some((goal) => !this.met.has(goal)) ? 'firstEntry' : 'entry';
    const name = isFirst ? 'first' : ![...hits].some((goal) => goals[goal].text) ? entry : isUnlike ? 'unlike' : 'alike';
    hits.forEach((goal) => this.met.add(goal));
    const { patience, share, kept } = PLANS[isAgain && !isFirst ? 'again' : name];
    const unmet = this.#unmet();
    if (isFirst) return { isFirst, patience, time: Math.max(this.left, this.allowed / 4) * Math.min(share, 1.3 / (1 + unmet)) };
    const isSpent = this.inputs > MAX_INPUTS || (unmet && this.left < kept * this.allowed);
    return { patience, time: isSpent ? 0 : this.left * share };
  }
}

module.exports = { Budget };
