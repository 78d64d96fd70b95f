// Searches around each call of one test file, and writes what the inputs showed.
'use strict';
const { Budget } = require('./budget.cjs');
const { Comparer, kindOf, unitsOf } = require('./comparison.cjs');
const { keyOf } = require('./inputs.cjs');
const { effort, goals, job, table, write } = require('./job.cjs');
const { lone } = require('./lone_inputs.cjs');
const { SharedFindings, Search } = require('./search.cjs');
const { CallSequence } = require('./sequences.cjs');
const { THE_BASE, WORK } = require('./trace.cjs');
const { differenceOf } = require('./witnesses.cjs');

const MAX_DIFFERENCES = 3;
const INNER_SHARE = 0.6;
const ENOUGH_INPUTS = 200;
const MAX_WORDS = 12;
const MAX_LONE = 12;
const MUTANT_INPUTS = { forOneCall: 40, inAll: 200 };

class Reports {
  #shared = new Map();
  #kinds = new Set();
  #differences = [];
  #lones = 0;
  #words = [];
  // For each unit, the groups of mutants that were told.
  #told = job.units.map(() => new Set());
  #mutantInputs = table.mutants.map(() => 0);

  // For each unit, how many inputs ran its changed lines. And the goals that any met.
  #inputs = job.units.map(() => 0);
  #met = new Set();

  // `isInner` is for the calls that other code makes, as against the tests.
  constructor(test, isInner) {
    Object.assign(this, { test, isInner, budget: new Budget(test, isInner ? INNER_SHARE : 1) });
    for (const [unit, why] of Object.entries(table.unlike)) write('not-compared', { unit: Number(unit), why, is_unlike: true });
    for (const [unit, why] of Object.entries(table.refused)) write('not-compared', { unit: Number(unit), why });
  }

  #sharedFor({ callee }) {
    return this.#shared.get(callee) ?? this.#shared.set(callee, new SharedFindings()).get(callee);
  }

  // What all of a test's calls were given, before the first of them is searched.
  see(calls) {
    for (const call of calls) call.args.forEach((each, index) => this.#sharedFor(call).see(`${call.label}/${index}/`, each));
    const words = calls.flatMap(({ args }) => args).filter((each) => typeof each === 'string' && /^[a-z]\w{2,20}$/i.test(each));
    this.#words = [...new Set([...this.#words, ...words])].slice(-MAX_WORDS);
  }

  // Whether calling the unit directly could add little.
  isSettled(unit) {
    const isCovered = goals.every((goal, number) => goal.unit !== unit || !goal.text || this.#met.has(number));
    return this.#differences.some(({ units }) => units.includes(unit)) || (isCovered && this.#inputs[unit] >= ENOUGH_INPUTS);
  }

  async compare(call) {
    if (!this.budget.admits(call)) return;
    const started = effort();
    try {
      const sequence = await CallSequence.of(call);
      // A cache or a counter shows only in a further call.
      if (await this.#compare(sequence)) await this.#compare(sequence.twice());
    } finally {
      this.budget.spend(effort() - started);
    }
  }

  // Gives true if the call was the first to reach some changed code, and showed no difference.
  async #compare(sequence) {
    const comparer = new Comparer(sequence);
    const own = await comparer.compare(sequence.own);
    if (!own) {
      if (sequence.isTwice || this.isInner) return false;
      const units = unitsOf([...comparer.lastHits, ...sequence.call.hits]).filter((unit) => job.units[unit].base);
      return units.forEach((unit) => write('not-compared', { unit, why: comparer.why }));
    }
    if (!own.hits.size) return;
    sequence.limitBy(own.base, own.work);
    const search = new Search(comparer, own, this.#sharedFor(sequence.call), this.#words);
    const { patience, time, isFirst } = this.budget.planFor(own.hits, search.isNew, sequence.isTwice);
    const hadTime = this.#wants(unitsOf(own.hits)) && (await search.run(patience, effort() + time));
    this.budget.inputs += search.tried.size;
    await this.#writeDifferences(search);
    if (own.paths[0]?.[0] === 'result' && !sequence.isTwice && !this.isInner && this.#lones++ < MAX_LONE)
      await this.#writeLone(search, own);
    await this.#tryMutants(search, effort() + Math.max(time / 2, 5));
    // An inner call may run in a closure that cannot be put back.
    if (this.isInner && comparer.unsteady.size) return false;
    for (const { hits, lesser } of search.compared.filter((each) => each.lesser && !this.isInner))
      for (const unit of unitsOf(hits)) write('not-compared', { unit, why: lesser, is_unlike: true });
    for (const unit of unitsOf(comparer.unsteady)) write('not-compared', { unit, why: 'differs from itself', is_unsteady: true });
    const hits = new Set(search.compared.flatMap((each) => [...each.hits]));
    for (const unit of unitsOf(hits)) {
      const missing = goals
        .filter((goal, number) => goal.unit === unit && goal.text && !hits.has(number))
        .map(({ text }) => text);
      const inputs = search.compared.filter((each) => unitsOf(each.hits).includes(unit)).length;
      // Meeting each goal once shows little. There has to have been a search too.
      if (!hadTime) missing.push('came from a search that had enough time');
      write('compared', { unit, inputs, missing, told: [...this.#told[unit]], is_inner: this.isInner });
      const runsChange = (each) => [...each.hits].some((goal) => goals[goal].unit === unit && goals[goal].text);
      this.#inputs[unit] += search.compared.filter(runsChange).length;
    }
    hits.forEach((goal) => this.#met.add(goal));
    // What only a varied input has met still deserves a search from a test's own.
    hits.forEach((goal) => goals[goal].isBase && this.budget.met.add(goal));
    return isFirst && !search.found.size && !sequence.call.isNew;
  }

  // A crash is reported even after other differences.
  #wants(units, crashes = false) {
    return units.some((unit) => this.#differences.filter((each) => each.units.includes(unit)).length < MAX_DIFFERENCES + crashes);
  }

  async #writeDifferences(search) {
    const [found, { site }] = [[], search.sequence.call];
    for (const [kind, comparison] of search.found) {
      if (!this.#kinds.has(kind) && this.#wants(unitsOf(comparison.hits), comparison.crashes))
        found.push(await search.shrunk(comparison));
      this.#kinds.add(kind);
    }
    for (const comparison of found.sort((a, b) => b.crashes - a.crashes || keyOf(a.input).length - keyOf(b.input).length)) {
      const [record, kind] = [differenceOf(search, comparison, this.test), kindOf(comparison)];
      const isKnown = this.#differences.some(
        (each) =>
          each.kind === kind ||
          each.call === record.call ||
          (each.site === site && each.base === record.base && each.work === record.work),
      );
      if (isKnown || !this.#wants(record.units, record.crashes)) continue;
      this.#differences.push({ ...record, kind, site });
      write('difference', record);
    }
  }

  async #writeLone(search, own) {
    const fields = await lone(search, own);
    const { units, test, call } = differenceOf(search, own, this.test);
    if (fields) write('lone', { units, test, call, ...fields });
  }

  async #tryMutants({ comparer, sequence, telling, compared }, end) {
    const alike = [...new Set([...telling, ...compared])].filter(({ paths }) => !paths.length);
    for (const [index, [unit, group, isBase]] of table.mutants.entries()) {
      if (this.#told[unit].has(group) || this.#differences.some(({ units }) => units.includes(unit))) continue;
      const side = { isBase, mutant: index + 1 };
      const hasLines = goals.some((goal) => goal.unit === unit && goal.text);
      const reaches = ({ hits }) => [...hits].some((goal) => goals[goal].unit === unit && (goals[goal].text || !hasLines));
      // Every call gets a few tries, as it may be the first that shows what the mutant does.
      const some = alike.filter(reaches).slice(0, this.#mutantInputs[index] < MUTANT_INPUTS.inAll ? MUTANT_INPUTS.forOneCall : 1);
      for (const [place, { input, base, work }] of some.entries()) {
        if (place && effort() > end) break;
        if (place === 1) await sequence.prepare(some.slice(1).map((each) => [each.input, side]));
        this.#mutantInputs[index]++;
        const outcome = await sequence.run(input, side);
        const sound = isBase ? [THE_BASE, base] : [WORK, work];
        const isTold = outcome.ending !== 'outside' && (await comparer.steadyDifferences(input, sound, [side, outcome])).length;
        if (isTold && this.#told[unit].add(group)) break;
      }
    }
  }
}

module.exports = { Reports };
