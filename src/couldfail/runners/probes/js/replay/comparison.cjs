// One input on two versions: whether it counts, and what differs beyond chance.
'use strict';
const { goals } = require('./job.cjs');
const { A_COPY } = require('./runs.cjs');
const { at, differences, show } = require('./structure.cjs');
const { THE_BASE, WORK } = require('./trace.cjs');

const SEEDS = 6;
const MAX_HANGS = 2;
const NONSENSE = /\bNaN\b|"[^"]*(undefined|\[object Object\]|Invalid Date)[^"]*"/;

// Where one of them fails, what it left behind is beside the point.
function between(one, other) {
  // A new copy does no harm.
  const found = differences(one.parts, other.parts).filter(([part]) => part !== 'shared' || at(one.parts, [part]) === A_COPY);
  return one.ending === other.ending ? found : found.filter(([part]) => part === 'result');
}

// What is too often harmless to be a witness. It goes on from "it".
function lesserDifference(base, work) {
  if (base.ending === 'raises' && base.isAsync !== work.isAsync)
    return base.isAsync ? 'throws where the base gave a promise that rejects' : 'rejects where the base threw at once';
  return base.order === work.order ? '' : 'calls its mocks or callbacks in another order';
}

const overlap = (a, b) => a.every((key, index) => index >= b.length || key === b[index]);
const amountOf = (value) => (typeof value === 'number' ? value : value?.getTime && typeof value === 'object' ? +value : NaN);

class Comparer {
  constructor(sequence) {
    this.sequence = sequence;
    this.hangs = 0;
    // Why the last input did not count, and the goals of inputs on which chance hid a difference.
    this.why = '';
    this.unsteady = new Set();
  }

  prepare(inputs) {
    return this.sequence.prepare(
      inputs.flatMap((input) => [
        [input, THE_BASE],
        [input, WORK],
      ]),
    );
  }

  // Undefined for an input that is outside the base's domain, or that cannot be judged.
  async compare(input) {
    const base = await this.sequence.run(input, THE_BASE);
    const isOwn = input === this.sequence.own;
    const isNonsense = NONSENSE.test(show(at(base.parts, ['result']), Infinity));
    if (isOwn) this.allowsNonsense = isNonsense;
    if (!/returns|raises/.test(base.ending) || (isNonsense && !this.allowsNonsense)) return this.#leaveOut(base);
    const work = await this.sequence.run(input, WORK);
    if (work.ending === 'outside' || (work.ending === 'hangs' && (isOwn || ++this.hangs > MAX_HANGS)))
      return this.#leaveOut(work);
    if ([...base.hits].some((goal) => !goals[goal].isBase) || [...work.hits].some((goal) => goals[goal].isBase)) {
      return this.#leaveOut({ ending: 'mixed', hits: [...base.hits, ...work.hits] });
    }
    const hits = new Set([...base.hits, ...work.hits]);
    const paths = await this.steadyDifferences(input, [THE_BASE, base], [WORK, work]);
    if (paths.isUnsteady) hits.forEach((goal) => this.unsteady.add(goal));
    const pairs = [...base.pairs, ...work.pairs];
    const gaps = new Map();
    for (const { place, left, right } of pairs) {
      const gap = amountOf(left) - amountOf(right);
      if (Math.abs(gap) < Math.abs(gaps.get(place) ?? Infinity)) gaps.set(place, gap);
    }
    const crashes = base.ending === 'returns' && /crashes|hangs/.test(work.ending);
    return {
      input,
      isOwn,
      base,
      work,
      hits,
      pairs,
      gaps,
      paths,
      crashes,
      lesser: paths.length ? '' : lesserDifference(base, work),
    };
  }

  // Each side comes with its outcome. Gives the paths at which they differ, and neither differs from itself.
  async steadyDifferences(input, ...sides) {
    const [[, one], [, other]] = sides;
    let paths = between(one, other);
    if (!paths.length) return paths;
    if (other.ending === 'hangs') {
      const isLoop = other.turns > this.sequence.limits.turns;
      return isLoop || (await this.sequence.run(input, sides[1][0])).ending === 'hangs' ? paths : [];
    }
    for (let seed = 1; paths.length && seed < (one.usedChance || other.usedChance ? SEEDS : 2); seed++) {
      await this.sequence.prepare(sides.map(([side]) => [input, side, seed]));
      for (const [side, first] of sides) {
        const noise = between(first, await this.sequence.run(input, side, seed));
        paths = paths.filter((path) => !noise.some((each) => overlap(path, each)));
      }
    }
    return Object.assign(paths, { isUnsteady: !paths.length });
  }

  #leaveOut({ ending, outside, hits }) {
    const words = {
      outside: `needs the outside world (${outside})`,
      hangs: 'takes too long',
      mixed: "runs in an object that the work's code has built",
    };
    this.why = words[ending] ?? "fails on the base's code";
    this.lastHits = hits;
  }
}

// An input is worth varying further if it is the first to have one of these.
function featuresOf({ base, hits, gaps, pairs }) {
  const result = at(base.parts, ['result']);
  const shape =
    typeof result === 'string'
      ? /^(""|0|null|undefined|true|false)$/.exec(result)?.[0]
      : `${result.kind}${Math.min(result.entries.size, 2)}`;
  const equal = pairs.filter(({ left, right }) => left === right).map(({ place }) => `${place}=`);
  return [
    ...hits,
    ...[...gaps].map(([place, gap]) => `${place}:${Math.sign(gap)}`),
    ...equal,
    `${base.ending} ${shape}`,
    `${hits.size} goals`,
  ];
}

// Differences of one kind are one finding.
const likenessOf = ({ base, work, paths }) => `${base.ending} ${work.ending} ${paths[0][0]}`;
const kindOf = (comparison) => `${likenessOf(comparison)} ${comparison.crashes ? '' : [...comparison.hits].sort()}`;
const unitsOf = (hits) => [...new Set([...hits].map((goal) => goals[goal].unit))].sort((a, b) => a - b);

module.exports = { Comparer, featuresOf, kindOf, likenessOf, unitsOf };
