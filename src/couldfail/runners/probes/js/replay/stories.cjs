// One call of a test, made again on either version, with the calls that built its objects.
//
// Those come first because a snapshot cannot see closures and #private fields, and because each version should work
// on objects of its own making. Where they do not lead to the state that the test had, the call is made alone.
'use strict';
const { createHook } = require('async_hooks');
const { types } = require('util');
const vm = require('vm');
const { build, itemsOf, nodeAt, nodeFor } = require('./inputs.cjs');
const { goals, job, milliseconds, table } = require('./job.cjs');
const { Snapshot, callsOn, isObject } = require('./snapshot.cjs');
const { MAX_DRAINED, describe, differences, isError, isIterator, listed, literal, tree } = require('./structure.cjs');
const { BASE, trace, valueOf } = require('./trace.cjs');
const { nextTimer, reset, turn, world } = require('./world.cjs');

const MAX_STEPS = 40;
const MAX_TIMERS = 50;
const OWN_LIMITS = { milliseconds: 1000, turns: 2e7 };
const WORK = { isBase: false, mutant: 0 };
const THE_BASE = { isBase: true, mutant: 0 };
// What the engine says when code fails by no `throw` of its own.
const ACCIDENT = new RegExp(
  '^(Cannot (read|set|destructure|convert|use|create|assign|add|access|mix|define|delete) |Invalid (array|string|typed|count|time v|code point|regular e)' +
    '|Maximum call|Reduce of|Assignment to|Converting circ|URI malf|Unexpected (token|end|non-)|Division by|Iterator |Spread syntax|Right-hand)' +
    '|\\S is not (a function|a constructor|iterable|async iterable|defined|valid JSON)|\\(\\) \\w* ?argument must be|in JSON at|to a BigInt',
);
const LOGS = /(^|\.)(console|log(ger)?|debug|info|warn|trace)\b/i;

const TASK = Symbol.for('couldfail.task');
const script = new vm.Script('globalThis[Symbol.for("couldfail.task")]()');

// False if it had to be stopped.
function bounded(limits, task) {
  globalThis[TASK] = task;
  try {
    script.runInThisContext({ timeout: limits.milliseconds, displayErrors: false });
  } catch (error) {
    if (error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false;
    world.fault ??= error;
  }
  return true;
}

// A test's own check, as against one in the product.
const isTestsCheck = (error) =>
  isError(error) &&
  Boolean(
    error.matcherResult ||
      (/Assertion/.test(error.name) && /[./](test|spec)s?[./]|node_modules/.test(error.stack.split(/\n\s+at /)[1])),
  );

const isAccident = (error) =>
  isTestsCheck(error) ||
  (isError(error) && /^(Type|Range|Reference|Syntax|URI)Error$/.test(error.name) && ACCIDENT.test(error.message)) ||
  /^ERR_(INVALID_ARG|OUT_OF_RANGE|BUFFER)/.test(error?.code);

// What a test's callback expects holds only for the test's own input.
function unchecked(callback) {
  try {
    return callback();
  } catch (error) {
    if (!isTestsCheck(error)) throw error;
  }
}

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

// Looking at an iterator would use it up.
const stateOf = (value) => (isIterator(value) ? '' : describe(value, { left: 300 }));
const outline = (values) => listed('array', '', values.map(stateOf));

class Story {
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
    return earlier.size && earlier.size <= MAX_STEPS ? new Story(call, earlier) : undefined;
  }

  twice() {
    const first = { ...this.call, order: this.call.order - 0.5, result: undefined };
    return Object.assign(new Story(this.call, [...this.steps.slice(0, -1), first]), { isTwice: true });
  }

  static async of(call) {
    const whole = Story.withEarlierSteps(call);
    if (whole) {
      call.snapshot.restore();
      const had = outline([call.target, ...call.args, ...call.kept.map(([, each]) => each)]);
      let has;
      await whole.run(whole.own, WORK, 0, (objects) => (has = outline(objects)));
      // Times and ids may differ, but nothing else.
      const isChance = (path) => /(id|At|[tT]ime\w*|[dD]ate|Id|ID)$/.test(path.at(-1));
      if (has && differences(had, has).every(isChance)) return whole;
    }
    return new Story(call, []);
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

class Run {
  constructor(story, input, side, seed, beforeTheCall) {
    Object.assign(this, { story, input, beforeTheCall, started: milliseconds(), answer: {}, results: [] });
    Object.assign(this, { heard: new Map(), listeners: new Map(), others: new Map(), standIns: new Map() });
    story.snapshot.restore();
    // Another seed also moves a real clock, so that times are seen to be chance.
    reset(seed, story.call.time + (story.call.isClockReal ? seed : 0));
    Object.assign(trace, side, { hits: new Set(), pairs: [], turns: 0, maxTurns: story.limits.turns });
    this.mocks = [...story.snapshot.mocks]
      .filter(([, label]) => !LOGS.test(label))
      .map(([mock, label]) => [mock, label, callsOn(mock)?.length]);
    for (const [variable, value] of story.snapshot.variables) {
      const get = variable.values[side.mutant] ?? (side.isBase && variable.values[BASE]);
      const other = get ? valueOf(get) : value;
      if (get && variable.set) valueOf(() => variable.set(other));
      if (isObject(value) && variable.values[BASE]) this.others.set(value, { other, name: variable.name });
      else if (isObject(value) && get) this.others.set(value, { other });
    }
  }

  // What this side has in the place of one of the work's top-level values.
  #onThisSide(value) {
    const { other, name } = this.others.get(value) ?? { other: value };
    if (name)
      goals.forEach((goal, number) => goal.isBase === trace.isBase && goal.names.includes(name) && trace.hits.add(number));
    return other;
  }

  #given(value) {
    const step = this.story.made.get(value);
    return step < this.results.length ? this.results[step] : this.#onThisSide(value);
  }

  #kept() {
    return this.story.call.kept.map(([name, each]) => [name, this.standIns.get(each) ?? each]);
  }

  // A callback that gives nothing back is there to be told something.
  #listened(callback, label) {
    const apply = (real, self, args) => {
      const told = this.#told(args);
      const calls = this.heard.get(label) ?? this.heard.set(label, []).get(label);
      if (calls.length < MAX_DRAINED) calls.push(told);
      const result = unchecked(() => Reflect.apply(real, self, args));
      if (result !== undefined && !/\bpush\b/.test(real)) calls.splice(calls.indexOf(told) >>> 0, 1);
      return result;
    };
    if (!this.listeners.has(callback)) this.listeners.set(callback, new Proxy(callback, { apply }));
    return this.listeners.get(callback);
  }

  #told(args) {
    return listed(
      'array',
      '',
      [...args].map((each) => (isIterator(each) ? '[iterator]' : describe(each, { left: 200 }))),
    );
  }

  #bounded(task) {
    this.hangs ||= !bounded(this.story.limits, task);
  }

  #begin(step, index) {
    const given = (node) => this.#given(node.ref);
    const { imports, arguments: texts } = table.sites[step.site];
    const isCallback = (each, at) =>
      typeof each === 'function' &&
      each === step.args[at] &&
      !callsOn(each) &&
      !(texts[at] in imports) &&
      !/^[A-Z]|^[\w$]+\./.test(texts[at]);
    this.args = itemsOf(nodeAt(this.input, [index])).map((node) => build(node, given));
    const args = this.args.map((each, at) =>
      isCallback(each, at) ? this.#listened(each, /^[\w$]+$/.test(texts[at]) ? texts[at] : 'the callback') : each,
    );
    step.args.forEach((each, at) => isObject(each) && this.standIns.set(each, this.args[at]));
    this.target = this.#given(step.target);
    if (step === this.story.call) {
      build(nodeAt(this.input, ['this']), given);
      this.beforeTheCall?.([this.target, ...this.args, ...this.#kept().map(([, each]) => each)]);
    }
    if (step.isNew) return Reflect.construct(this.target, args);
    if (step.name === undefined) return Reflect.apply(this.target, undefined, args);
    return Reflect.apply(this.#onThisSide(this.target[step.name] ?? this.target[baseNameOf(step.name)]), this.target, args);
  }

  // Until the promise has settled, with the timers that it waits for.
  async #settled(promise) {
    let answer;
    promise.then(
      (value) => (answer = { value }),
      (error) => (answer = { error }),
    );
    const end = milliseconds() + this.story.limits.milliseconds;
    for (let timers = 0; !answer && !world.outside && !this.hangs; ) {
      await turn();
      const timer = !answer && nextTimer();
      if (timer) this.#bounded(timer);
      this.hangs ||= !answer && (milliseconds() > end || (timers += Boolean(timer)) > 20 * MAX_TIMERS);
    }
    return answer ?? {};
  }

  // Takes steps until one gives a promise.
  #goOn() {
    const { steps, call } = this.story;
    for (let step; (step = steps[this.results.length]); this.results.push(this.answer.value)) {
      if ('error' in this.answer && !steps[this.results.length - 1].hasThrown) return;
      try {
        this.answer = { value: this.#begin(step, this.results.length) };
      } catch (error) {
        this.answer = { error };
      }
      const { value } = this.answer;
      const isStream = step === call && isIterator(value) && value[Symbol.asyncIterator];
      this.promise = isStream ? gathered(value) : types.isPromise(value) && value;
      this.isAsync = step === call && Boolean(this.promise);
      if (this.promise) return;
    }
  }

  // False if there is something to wait for.
  playAtOnce() {
    this.#goOn();
    if (!this.promise && !world.timers.length) this.#finish(this.answer);
    return Boolean(this.parts);
  }

  async play() {
    const watch = this.story.isSynchronous === undefined ? createHook({ init: () => (this.leavesWork = true) }) : undefined;
    watch?.enable();
    this.#bounded(() => this.#goOn());
    watch?.disable();
    this.leavesWork ||= world.timers.length > 0;
    while (this.promise && !this.hangs && !world.outside) {
      this.answer = await this.#settled(this.promise);
      this.promise = undefined;
      if (this.results.push(this.answer.value) < this.story.steps.length) this.#bounded(() => this.#goOn());
    }
    await turn();
    for (let count = 0; !this.hangs && world.timers.length && count < MAX_TIMERS; count++, await turn())
      this.#bounded(nextTimer());
    if (this.hangs || world.outside) return;
    const answer = world.fault && !('error' in this.answer) ? { error: world.fault } : this.answer;
    if (isIterator(answer.value)) this.#bounded(() => this.#finish(answer));
    else this.#finish(answer);
  }

  end() {
    const { hits, pairs, turns } = trace;
    const { outside, usedChance, usedClock } = world;
    Object.assign(trace, WORK, { hits: new Set(), pairs: [], maxTurns: Infinity });
    const ending = outside ? 'outside' : !this.parts || turns > this.story.limits.turns ? 'hangs' : this.ending;
    const parts = ending === 'hangs' || !this.parts ? tree('parts', '', [['result', 'does not end']]) : this.parts;
    const { isAsync, leavesWork } = this;
    return {
      ending,
      parts,
      hits,
      pairs,
      turns,
      outside,
      usedChance,
      usedClock,
      isAsync,
      leavesWork,
      time: milliseconds() - this.started,
    };
  }

  #finish(answer) {
    const fails = 'error' in answer;
    const value = fails ? tree('throws', '', [['', describe(answer.error)]]) : describe(answer.value);
    this.ending = isAccident(fails ? answer.error : value.error) ? 'crashes' : fails ? 'raises' : 'returns';
    const group = (entries, describeEach) =>
      tree(
        'parts',
        '',
        entries.map(([name, each]) => [name, describeEach(each)]),
      );
    const shown = [...this.story.snapshot.variables.keys()].filter(({ shows }) => shows);
    const variables = [...shown.map(({ name, get }) => [name, valueOf(get)]), ...this.#kept()];
    const since = (mock, count) => [...(callsOn(mock) ?? [])].slice(count, count + MAX_DRAINED);
    const mocks = this.mocks.map(([mock, label, count]) => [
      label,
      since(mock, count).map((each) => this.#told(each.arguments ?? each)),
    ]);
    const called = [...mocks, ...this.heard].filter(([, calls]) => calls.length);
    this.parts = tree('parts', '', [
      ['result', this.isAsync && !fails ? tree('promise', '', [['', value]]) : value],
      ['printed', literal(world.printed)],
      [
        'arguments',
        group(
          [...this.args.entries()].filter(([, each]) => isObject(each)),
          stateOf,
        ),
      ],
      ['this', this.story.call.name === undefined ? '' : stateOf(this.target)],
      ['variables', group(variables, stateOf)],
      ['calls', group(called, (calls) => listed('calls', '', calls))],
      ['waited', String(world.waited)],
    ]);
  }
}

async function gathered(iterator) {
  const items = [];
  for await (const item of iterator) if (items.push(item) >= MAX_DRAINED) break;
  return items;
}

// That of a function which the change renames.
function baseNameOf(name) {
  const last = (version) => version?.name.split('.').at(-1);
  return last(job.units.find(({ base, work }) => base && last(work) === name)?.base) ?? name;
}

module.exports = { Story, THE_BASE, WORK, baseNameOf, stepsBefore };
