// One call of a test, made again on either version, with the calls that built its objects.
//
// Those come first because a snapshot cannot see closures and #private fields, and because each version should work
// on objects of its own making. Where they do not lead to the state that the test had, the call is made alone.
'use strict';
const { turn } = require('./environment.cjs');
const { nodeFor } = require('./inputs.cjs');
const { milliseconds } = require('./job.cjs');
const { Run, bounded, stateOf } = require('./runs.cjs');
const { Snapshot, isObject } = require('./snapshot.cjs');
const { differences, listed } = require('./structure.cjs');
const { WORK, trace } = require('./trace.cjs');

const MAX_STEPS = 40;
const OWN_LIMITS = { milliseconds: 1000, turns: 2e7 };

// The calls that made and then used the objects that this one is given. What other tests did to them is left out.
function stepsBefore(call, found = new Set()) {
  for (const origin of call.origins) {
    for (const earlier of [
      origin.call,
      ...origin.uses.filter((use) => use.order < call.order && (use.test ?? call.test) === call.test),
    ]) {
      if (found.size <= MAX_STEPS && !found.has(earlier)) stepsBefore(earlier, found.add(earlier));
    }
  }
  return found;
}

const outline = (values) => listed('array', '', values.map(stateOf));

class CallSequence {
  constructor(call, earlier) {
    this.call = call;
    this.steps = [...earlier, call].sort((a, b) => a.order - b.order);
    // An object that was made for many tests starts from the state that this one found.
    const isOwn = (step) => step.test === call.test;
    this.snapshot = Snapshot.merged([...this.steps.filter(isOwn), ...this.steps].map((step) => step.snapshot));
    this.limits = OWN_LIMITS;
    this.made = new Map(
      this.steps
        .slice(0, -1)
        .map((step, index) => [step.result, index])
        .filter(([result]) => isObject(result))
        .reverse(),
    );
    this.nodes = new Map();
    this.ready = new WeakMap();
    this.snapshot.restore();
    const entries = this.steps.map((step, index) => [index, nodeFor(step.args, `${index}`, this)]);
    if (call.name !== undefined && !this.made.has(call.target)) {
      const receiver = nodeFor(call.target, 'this', this);
      if (receiver?.kind === 'live' || receiver?.kind === 'object')
        entries.push(['this', Object.assign(receiver, { kind: 'live' })]);
    }
    this.own = { kind: 'object', id: '', ref: {}, entries };
    this.nodes.set('', this.own);
  }

  static withEarlierSteps(call) {
    const earlier = stepsBefore(call);
    return earlier.size && earlier.size <= MAX_STEPS ? new CallSequence(call, earlier) : undefined;
  }

  twice() {
    const first = { ...this.call, order: this.call.order - 0.5, result: undefined };
    return Object.assign(new CallSequence(this.call, [...this.steps.slice(0, -1), first]), { isTwice: true });
  }

  static async of(call) {
    const whole = CallSequence.withEarlierSteps(call);
    if (whole) {
      call.snapshot.restore();
      const had = outline([call.target, ...call.args, ...call.kept.map(([, each]) => each)]);
      let has;
      await whole.run(whole.own, WORK, 0, (objects) => (has = outline(objects)));
      // Times and ids may differ, but nothing else.
      const isChance = (path) => /(id|At|[tT]ime\w*|[dD]ate|Id|ID)$/.test(path.at(-1));
      if (has && differences(had, has).every(isChance)) return whole;
    }
    return new CallSequence(call, []);
  }

  // Gives {ending, parts, hits, pairs}. An ending is `returns`, `raises`, `crashes`, `hangs` or `outside`.
  async run(input, side, seed = 0, beforeTheCall = undefined) {
    const ready = this.ready.get(input)?.findIndex((each) => each.side === side && each.seed === seed);
    if (ready >= 0) return this.ready.get(input).splice(ready, 1)[0].outcome;
    const run = new Run(this, input, side, seed, beforeTheCall);
    await run.play();
    return run.end();
  }

  // Makes these runs, each an [input, side, seed], before they are asked for. A watchdog is a thread, which takes
  // longer to start than most calls take, so one serves for all of them.
  async prepare(runs) {
    if (!this.isSynchronous || runs.length < 2) return;
    const end = milliseconds() + this.limits.milliseconds / 4;
    bounded(this.limits, () => {
      for (const [input, side, seed = 0] of runs) {
        const run = new Run(this, input, side, seed);
        if (!run.playAtOnce()) return;
        this.ready.set(input, [...(this.ready.get(input) ?? []), { side, seed, outcome: run.end() }]);
        if (milliseconds() > end) return;
      }
    });
    Object.assign(trace, WORK, { hits: new Set(), maxTurns: Infinity });
    await turn();
  }

  // From here on, an input may take only so much longer than the test's own.
  limitBy(...outcomes) {
    const most = (name) => Math.max(...outcomes.map((each) => each[name]));
    this.limits = {
      milliseconds: Math.ceil(Math.min(100 + 10 * most('time'), OWN_LIMITS.milliseconds)),
      turns: 2e5 + 20 * most('turns'),
    };
    this.isSynchronous = !outcomes.some(({ leavesWork }) => leavesWork);
  }
}

module.exports = { CallSequence, stepsBefore };
