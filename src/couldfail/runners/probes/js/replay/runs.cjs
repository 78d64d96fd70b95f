// One input on one version: makes the calls of a sequence, waits for them, and describes what they did.
'use strict';
const { createHook } = require('async_hooks');
const { types } = require('util');
const vm = require('vm');
const { environment, nextTimer, reset, turn } = require('./environment.cjs');
const { isAccident, unchecked } = require('./errors.cjs');
const { build, itemsOf, nodeAt } = require('./inputs.cjs');
const { baseNameOf, goals, milliseconds, table } = require('./job.cjs');
const { callsOn, isObject } = require('./snapshot.cjs');
const { MAX_DRAINED, describe, isIterator, isPlain, listed, literal, tree } = require('./structure.cjs');
const { BASE, WORK, trace, valueOf } = require('./trace.cjs');

const A_COPY = 'a copy';
const MAX_TIMERS = 50;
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
    environment.fault ??= error;
  }
  return true;
}

// Looking at an iterator would use it up.
const stateOf = (value) => (isIterator(value) ? '' : describe(value, { left: 300 }));

class Run {
  constructor(sequence, input, side, seed, beforeTheCall) {
    Object.assign(this, { sequence, input, beforeTheCall, started: milliseconds(), answer: {}, results: [] });
    Object.assign(this, { heard: new Map(), listeners: new Map(), others: new Map(), standIns: new Map(), toldInOrder: [] });
    sequence.snapshot.restore();
    // Another seed also moves a real clock, so that times are seen to be chance.
    reset(seed, sequence.call.time + (sequence.call.isClockReal ? seed : 0));
    Object.assign(trace, side, { hits: new Set(), pairs: [], turns: 0, maxTurns: sequence.limits.turns });
    this.mocks = [...sequence.snapshot.mocks]
      .filter(([, label]) => !LOGS.test(label))
      .map(([mock, label]) => [mock, label, callsOn(mock)?.length]);
    for (const [variable, value] of sequence.snapshot.variables) {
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
    const step = this.sequence.made.get(value);
    return step < this.results.length ? this.results[step] : this.#onThisSide(value);
  }

  #kept() {
    return this.sequence.call.kept.map(([name, each]) => [name, this.standIns.get(each) ?? each]);
  }

  // A callback that gives nothing back is there to be told something.
  #listened(callback, label) {
    const apply = (real, self, args) => {
      const told = this.#told(args);
      const calls = this.heard.get(label) ?? this.heard.set(label, []).get(label);
      if (calls.length < MAX_DRAINED) calls.push(told);
      const result = unchecked(() => Reflect.apply(real, self, args));
      if (result !== undefined && !/\bpush\b/.test(real)) calls.splice(calls.indexOf(told) >>> 0, 1);
      else if (this.toldInOrder.length < MAX_DRAINED) this.toldInOrder.push(label);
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
    this.hangs ||= !bounded(this.sequence.limits, task);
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
    if (step === this.sequence.call) {
      build(nodeAt(this.input, ['this']), given);
      this.beforeTheCall?.([this.target, ...this.args, ...this.#kept().map(([, each]) => each)]);
    }
    if (step.inner) return Reflect.apply(step.inner.callee, step.name && this.target, args);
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
    const end = milliseconds() + this.sequence.limits.milliseconds;
    for (let timers = 0; !answer && !environment.outside && !this.hangs; ) {
      await turn();
      const timer = !answer && nextTimer();
      if (timer) this.#bounded(timer);
      this.hangs ||= !answer && (milliseconds() > end || (timers += Boolean(timer)) > 20 * MAX_TIMERS);
    }
    return answer ?? {};
  }

  // Takes steps until one gives a promise.
  #goOn() {
    const { steps, call } = this.sequence;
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
    if (!this.promise && !environment.timers.length) this.#finish(this.answer);
    return Boolean(this.parts);
  }

  async play() {
    const watch = this.sequence.isSynchronous === undefined ? createHook({ init: () => (this.leavesWork = true) }) : undefined;
    watch?.enable();
    this.#bounded(() => this.#goOn());
    watch?.disable();
    this.leavesWork ||= environment.timers.length > 0;
    while (this.promise && !this.hangs && !environment.outside) {
      this.answer = await this.#settled(this.promise);
      this.promise = undefined;
      if (this.results.push(this.answer.value) < this.sequence.steps.length) this.#bounded(() => this.#goOn());
    }
    await turn();
    for (let count = 0; !this.hangs && environment.timers.length && count < MAX_TIMERS; count++, await turn())
      this.#bounded(nextTimer());
    if (this.hangs || environment.outside) return;
    const answer = environment.fault && !('error' in this.answer) ? { error: environment.fault } : this.answer;
    if (isIterator(answer.value)) this.#bounded(() => this.#finish(answer));
    else this.#finish(answer);
  }

  end() {
    const { hits, pairs, turns } = trace;
    const { outside, usedChance, usedClock } = environment;
    Object.assign(trace, WORK, { hits: new Set(), pairs: [], maxTurns: Infinity });
    const ending = outside ? 'outside' : !this.parts || turns > this.sequence.limits.turns ? 'hangs' : this.ending;
    const parts = ending === 'hangs' || !this.parts ? tree('parts', '', [['result', 'does not end']]) : this.parts;
    const { isAsync, leavesWork, order } = this;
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
      order,
      time: milliseconds() - this.started,
    };
  }

  // A caller that changes the result would change the argument too.
  #sharing(result) {
    const isData = valueOf(() => (Array.isArray(result) || isPlain(result)) && Object.keys(result).length);
    const place = isData ? this.args.indexOf(result) : -1;
    return place < 0 ? A_COPY : `arguments[${place}] itself`;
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
    const shown = [...this.sequence.snapshot.variables.keys()].filter(({ shows }) => shows);
    const variables = [...shown.map(({ name, get }) => [name, valueOf(get)]), ...this.#kept()];
    const since = (mock, count) => [...(callsOn(mock) ?? [])].slice(count, count + MAX_DRAINED);
    const mocks = this.mocks.map(([mock, label, count]) => [
      label,
      since(mock, count).map((each) => this.#told(each.arguments ?? each)),
    ]);
    const numbered = ([mock, label, count]) =>
      [...((mock.isSinonProxy ? mock.callIds : mock.mock.invocationCallOrder) ?? [])].slice(count).map((at) => [at, label]);
    const inOrder = this.mocks.flatMap(numbered).sort(([a], [b]) => a - b);
    this.order = String([...inOrder.map(([, label]) => label), ...this.toldInOrder]);
    const called = [...mocks, ...this.heard].filter(([, calls]) => calls.length);
    this.parts = tree('parts', '', [
      ['result', this.isAsync && !fails ? tree('promise', '', [['', value]]) : value],
      ['printed', literal(environment.printed)],
      [
        'arguments',
        group(
          [...this.args.entries()].filter(([, each]) => isObject(each)),
          stateOf,
        ),
      ],
      ['this', this.sequence.call.name === undefined ? '' : stateOf(this.target)],
      ['variables', group(variables, stateOf)],
      ['calls', group(called, (calls) => listed('calls', '', calls))],
      ['shared', this.#sharing(answer.value)],
      ['waited', String(environment.waited)],
    ]);
  }
}

async function gathered(iterator) {
  const items = [];
  for await (const item of iterator) if (items.push(item) >= MAX_DRAINED) break;
  return items;
}

module.exports = { A_COPY, Run, bounded, stateOf };
