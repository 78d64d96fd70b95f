// Shares one test file's time among its calls, and writes what their inputs showed.
'use strict';
const { Comparer, kindOf, unitsOf } = require('./comparison.cjs');
const { keyOf } = require('./inputs.cjs');
const { effort, goals, job, table, write } = require('./job.cjs');
const { lone } = require('./lone_inputs.cjs');
const { Lessons, Search } = require('./search.cjs');
const { Story, THE_BASE, WORK } = require('./stories.cjs');
const { callOf, differenceOf, script } = require('./witnesses.cjs');

// Inputs in a row that may show nothing new: for a call that does something new, and for any other.
const PATIENCE = { new: 250, known: 30 };
const MAX_INPUTS = { call: 700, file: 2500 };
const MAX_DIFFERENCES = 3;
const MAX_LONE = 12;
const INPUTS_FOR_A_MUTANT = 40;

class Reports {
  constructor(test) {
    Object.assign(this, {
      test,
      lessons: new Map(),
      told: new Set(),
      met: new Set(),
      kinds: new Set(),
      differences: [],
      inputs: 0,
      lones: 0,
    });
    this.allowed = (job.seconds * 1000) / table.test_files;
    this.left = this.allowed;
    for (const [unit, why] of Object.entries(table.refused)) write('not-compared', { unit: Number(unit), why });
  }

  async compare(call) {
    const started = effort();
    try {
      await this.#compare(await Story.of(call), started);
    } finally {
      this.left -= effort() - started;
    }
  }

  async #compare(story, started) {
    const comparer = new Comparer(story);
    const own = await comparer.compare(story.own);
    if (!own) {
      const hits = [...comparer.lastHits, ...(await story.run(story.own, WORK)).hits];
      return unitsOf(hits)
        .filter((unit) => job.units[unit].base)
        .forEach((unit) => write('not-compared', { unit, why: comparer.why }));
    }
    if (!own.hits.size) return;
    story.limitBy(own.base, own.work);
    const { label } = story.call;
    const search = new Search(comparer, own, this.lessons.get(label) ?? this.lessons.set(label, new Lessons()).get(label));
    const units = unitsOf(own.hits);
    const isSettled = units.every((unit) => this.#countFor(unit) >= MAX_DIFFERENCES);
    // A call that reaches a goal for the first time always gets its turn. Time is kept back for those that may follow.
    const isFirst = [...own.hits].some((goal) => !this.met.has(goal));
    const share = isFirst
      ? 1.2 / (2 + Math.max(this.#unmet(), 1))
      : this.inputs > MAX_INPUTS.file || this.left < this.allowed / 3
      ? 0
      : search.isNew
      ? 0.2
      : 0.05;
    const hadTime =
      !isSettled &&
      (await search.run(
        isFirst ? PATIENCE.new : search.isNew ? PATIENCE.new / 2 : PATIENCE.known,
        MAX_INPUTS.call,
        started + this.left * share,
      ));
    this.inputs += search.tried.size;
    const hits = new Set(search.compared.flatMap((each) => [...each.hits]));
    hits.forEach((goal) => this.met.add(goal));
    await this.#writeDifferences(search, own);
    await this.#tryMutants(search, started + this.left * 0.7);
    for (const unit of unitsOf(comparer.unsteady)) write('not-compared', { unit, why: 'differs from itself', is_unsteady: true });
    for (const unit of unitsOf(hits)) {
      const missing = goals
        .filter((goal, number) => goal.unit === unit && goal.text && !hits.has(number))
        .map(({ text }) => text);
      if (!hadTime) missing.push('came from a search that had enough time');
      const told = [...this.told]
        .map((each) => each.split(' ').map(Number))
        .filter(([each]) => each === unit)
        .map(([, group]) => group);
      write('compared', {
        unit,
        inputs: search.compared.filter((each) => unitsOf(each.hits).includes(unit)).length,
        missing,
        told,
      });
    }
  }

  // How many functions no call has reached yet.
  #unmet() {
    return goals.filter(({ text, isBase }, goal) => isBase && !text && !this.met.has(goal)).length;
  }

  #countFor(unit) {
    return this.differences.filter(({ units }) => units.includes(unit)).length;
  }

  async #writeDifferences(search, own) {
    const found = [];
    for (const [kind, comparison] of search.found) {
      const isWanted = unitsOf(comparison.hits).some((unit) => this.#countFor(unit) < MAX_DIFFERENCES + comparison.crashes);
      if (isWanted && !this.kinds.has(kind)) found.push(await search.shrunk(comparison));
      this.kinds.add(kind);
    }
    for (const comparison of found.sort((a, b) => b.crashes - a.crashes || keyOf(a.input).length - keyOf(b.input).length)) {
      const record = differenceOf(search.story, comparison, this.test);
      const isWanted = record.units.some((unit) => this.#countFor(unit) < MAX_DIFFERENCES + record.crashes);
      if (!isWanted || this.differences.some(({ call, kind }) => call === record.call || kind === kindOf(comparison))) continue;
      this.differences.push({ ...record, kind: kindOf(comparison) });
      write('difference', record);
    }
    const fields = own.paths.length && this.lones++ < MAX_LONE && (await lone(search, own));
    if (fields)
      write('lone', {
        units: differenceOf(search.story, own, this.test).units,
        test: this.test,
        call: callOf(script(search.story, own.input)),
        ...fields,
      });
  }

  async #tryMutants({ comparer, story, telling, compared }, end) {
    const inputs = [...new Set([...telling, ...compared])].filter(({ paths }) => !paths.length);
    for (const [index, [unit, group, isBase]] of table.mutants.entries()) {
      if (this.told.has(`${unit} ${group}`) || this.#countFor(unit)) continue;
      const side = { isBase, mutant: index + 1 };
      const some = inputs.filter(({ hits }) => [...hits].some((goal) => goals[goal].unit === unit)).slice(0, INPUTS_FOR_A_MUTANT);
      for (const [place, { input, base, work }] of some.entries()) {
        if (effort() > end) return;
        if (place === 1) await story.prepare(some.slice(1).map((each) => [each.input, side]));
        const outcome = await story.run(input, side);
        if (
          outcome.ending === 'outside' ||
          !(await comparer.steadyDifferences(input, isBase ? [THE_BASE, base] : [WORK, work], [side, outcome])).length
        )
          continue;
        this.told.add(`${unit} ${group}`);
        break;
      }
    }
  }
}

module.exports = { Reports };
