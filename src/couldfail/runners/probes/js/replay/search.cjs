// Looks for inputs on which the versions differ, guided by what each input ran and compared.
'use strict';
const { featuresOf, kindOf, likenessOf, unitsOf } = require('./comparison.cjs');
const { having, itemsOf, keyOf, listing, nodeAt, partsOf, replaced } = require('./inputs.cjs');
const { baseNameOf, effort, job, table } = require('./job.cjs');
const { isObject } = require('./snapshot.cjs');
const { around, inPlaceOf, interleaved, ofOtherTypes, resized, simpler, sizeOf, take, variations } = require('./variations.cjs');
const { seeded } = require('./environment.cjs');

const BATCH = 16;
const ENOUGH = 40;
const MAX_INPUTS = 800;
const MAX_PARTS = 60;
const MAX_SEEN = 12;
const MAX_KINDS = 4;
const AFTER_A_DIFFERENCE = 60;
const SHRINKING_STEPS = 80;
const SHRINKING_MILLISECONDS = 100;

const isFirst = (tried, input) => tried.size < tried.add(keyOf(input)).size;

// What the searches of one callee's calls share.
class SharedFindings {
  features = new Set();
  // For each place in the arguments, the primitives that tests gave there.
  seen = new Map();
  searches = 0;

  see(place, value) {
    if (!isObject(value)) this.seen.set(place, new Set([...(this.seen.get(place) ?? []), value].slice(0, MAX_SEEN)));
  }
}

class Search {
  // `words` are those that any call was given. One of them may be a key that the code looks up.
  constructor(comparer, own, shared, words) {
    Object.assign(this, { comparer, sequence: comparer.sequence, shared, compared: [], telling: [], found: new Map() });
    Object.assign(this, {
      generator: seeded(shared.searches++),
      tried: new Set([keyOf(own.input)]),
      urgent: [],
      queues: [],
      solved: new Set(),
    });
    const hints = unitsOf(own.hits).map((unit) => table.hints[unit]);
    const all = (name) => hints.flatMap((each) => each[name]);
    const options = all('options');
    this.pool = {
      constants: [...new Set(interleaved(hints.map((each) => each.constants)))],
      fields: new Set(all('fields')),
      options,
      words,
      unusual: all('unusual'),
      // Only an argument itself is taken for an object of options.
      mayHave: (node) => node.id.split('/').length === 2,
    };
    for (const [path, node] of this.parts(own.input)) shared.see(this.#placeOf(path), node);
    this.isNew = this.#note(own, true);
  }

  #placeOf([step, index, ...rest]) {
    return `${this.sequence.steps[step]?.label}/${index}/${rest.map((key) => (typeof key === 'number' ? '*' : key)).join('/')}`;
  }

  // The last step's come first. The list of a step's arguments is a part too.
  parts(input) {
    const last = this.sequence.steps.length - 1;
    const found = partsOf(input, (key) => this.pool.fields.has(key)).filter(([path]) => path[0] !== 'this' || path.length > 1);
    return [...found.filter(([path]) => path[0] === last), ...found.filter(([path]) => path[0] !== last)].slice(0, MAX_PARTS);
  }

  // Ends after `patience` inputs in a row that show nothing new, or at the time `end`.
  // Gives false if time ran out before it had tried much.
  async run(patience, end) {
    let stop = patience;
    for (
      let turn = 0;
      this.tried.size < Math.min(stop, MAX_INPUTS) && turn < 3 * Math.min(stop, MAX_INPUTS) && effort() < end;

    ) {
      const [news, kinds] = [this.telling.length, this.found.size];
      const batch = Array.from({ length: BATCH }, () => this.#next(turn++)).filter(
        (each) => each && isFirst(this.tried, each.input),
      );
      await this.comparer.prepare(batch.map(({ input }) => input));
      for (const { input, parent, path } of batch) {
        const comparison = (this.sequence.ready.has(input) || effort() < end) && (await this.comparer.compare(input));
        if (comparison) this.#note(comparison);
        if (comparison && parent) this.urgent.push(...this.#solutions(parent, comparison, path));
      }
      if (this.found.size && !kinds) stop = this.tried.size + AFTER_A_DIFFERENCE;
      else if (this.telling.length > news && !this.found.size) stop = this.tried.size + patience;
    }
    return effort() < end || this.compared.length >= ENOUGH;
  }

  #next(turn) {
    if (this.urgent.length && turn % 3) return { input: this.urgent.shift() };
    if (!this.queues.length || (turn >= 100 && turn % 4 === 0)) return { input: this.#atRandom() };
    const [parent, queue] = this.queues.shift();
    const { done, value: [path, node] = [] } = queue.next();
    if (!done) this.queues.push([parent, queue]);
    return !done && { input: replaced(parent.input, path, node), parent, path };
  }

  #note(comparison, isOwn = false) {
    this.compared.push(comparison);
    const { features } = this.shared;
    const news = featuresOf(comparison).filter((each) => !features.has(each));
    news.forEach((each) => features.add(each));
    if (news.length || isOwn) {
      this.telling.push(comparison);
      this.queues.push([comparison, this.#variations(comparison.input)]);
      this.urgent.push(...take(this.#guesses(comparison), 30));
    }
    if (comparison.paths.length && this.found.size < MAX_KINDS && !this.found.has(kindOf(comparison)))
      this.found.set(kindOf(comparison), comparison);
    return news.length > 0;
  }

  *#valuesFor(path, node, parts) {
    if (path.length === 1) return yield* this.#argumentLists(this.sequence.steps[path[0]], node);
    // The items of a typed array and the time of a date have their own ranges.
    const above = nodeAt(this.sequence.own, path.slice(0, -1));
    if (above?.kind === 'date') return;
    const seen = [...(this.shared.seen.get(this.#placeOf(path)) ?? [])];
    const others = parts
      .filter(([other]) => other.length > 1 && path.some((key, index) => key !== other[index]))
      .map(([, each]) => each);
    const varied = variations(node ?? seen.find((each) => each != null), this.pool, others.slice(0, 20))[Symbol.iterator]();
    // Twice, so that it gets two turns in three.
    const twice = { [Symbol.iterator]: () => varied };
    yield* interleaved([ofOtherTypes(node, this.#kindsAt(path, seen), this.pool), twice, twice, seen]);
  }

  // The kinds of value that the base declares or tests for at this place, and those that tests gave there.
  #kindsAt([step, ...keys], seen) {
    const parameter = step !== 'this' && keys.length === 1 && this.#parametersOf(this.sequence.steps[step])[keys[0]];
    const isField = (step === 'this' || keys.length > 1) && Object.hasOwn(table.field_kinds, keys.at(-1));
    const declared = isField ? table.field_kinds[keys.at(-1)] : parameter?.[3] ?? [];
    // The items of one list keep to one type.
    const given = keys.slice(1).some(Number.isInteger) ? [] : seen.filter((each) => each !== undefined);
    return new Set([...declared, ...given.map((each) => typeof each)]);
  }

  #parametersOf(step) {
    const name = step.isNew ? `${step.label}.constructor` : baseNameOf(step.label);
    const units = step.hasDiverged ? [...job.units.keys()] : unitsOf(step.hits);
    const unit = units.find((each) => `.${job.units[each].base?.name}`.endsWith(`.${name}`));
    return table.hints[step.inner?.unit ?? unit]?.parameters ?? [];
  }

  // With an optional argument left out, or put in as the base's default suggests.
  #argumentLists(step, node) {
    const parameters = this.#parametersOf(step);
    const items = itemsOf(node);
    const [next, example, isOptional] = parameters[items.length] ?? [];
    const added = example == null ? [] : take(variations(example, this.pool, items), 24);
    if (isOptional && example == null && /^\{|opt|conf/i.test(next)) {
      const empty = having({ kind: 'object', ref: {}, id: `${node.id}/${items.length}` }, []);
      added.push(empty, ...take(variations(empty, this.pool, []), 12));
    }
    const isSpread = parameters.length <= items.length && parameters.at(-1)?.[0].startsWith('...');
    const fewer = items.length && (isSpread || parameters[items.length - 1]?.[2]) ? [items.slice(0, -1)] : [];
    return [...fewer, ...(isSpread ? [[...items, items.at(-1)]] : []), ...added.map((each) => [...items, each])].map((each) =>
      listing(node, each),
    );
  }

  *#variations(input) {
    const parts = this.parts(input);
    const self = this;
    yield* interleaved(
      parts.map(function* ([path, node]) {
        for (const each of self.#valuesFor(path, node, parts)) yield [path, each];
      }),
    );
  }

  #atRandom() {
    const pick = (items) => items[Math.floor(this.generator() * items.length)];
    let { input } = pick(this.telling);
    for (let count = pick([2, 2, 3]); count; count--) {
      const parts = this.parts(input);
      const [path, node] = pick(parts);
      const values = take(this.#valuesFor(path, node, parts), pick([6, 12, 50]));
      if (values.length) input = replaced(input, path, pick(values));
    }
    return input;
  }

  // Where the code compares a part of the input with something, that is put in its place.
  #guesses({ input, pairs }) {
    const parts = this.parts(input).filter(([path]) => path.length > 1);
    function* forPair(seen, wanted) {
      for (const [path, node] of parts) for (const each of inPlaceOf(node, seen, wanted)) yield replaced(input, path, each);
    }
    const unlike = pairs.filter((pair, index) => pairs.slice(0, index).filter(({ place }) => place === pair.place).length < 2);
    return interleaved(unlike.flatMap(({ left, right }) => [forPair(left, right), forPair(right, left)]));
  }

  // If moving a number narrows the gap in a comparison, moving it further may close it.
  *#solutions(parent, child, path) {
    const node = nodeAt(parent.input, path);
    const measure = (each) => (each?.kind === 'date' ? each.entries[0][1] : sizeOf(each) ?? each);
    const [before, after] = [node, nodeAt(child.input, path)].map(measure);
    if (typeof before !== 'number' || typeof after !== 'number' || before === after || path.length === 1) return;
    for (const [place, gap] of child.gaps) {
      const first = parent.gaps.get(place) ?? gap;
      const key = `${this.telling.indexOf(parent)} ${path} ${place}`;
      if (!gap || first === gap || this.solved.has(key)) continue;
      this.solved.add(key);
      const near = around(Number((before - (first * (after - before)) / (gap - first)).toPrecision(14)), before);
      const values =
        typeof node === 'number'
          ? near
          : near.flatMap((each) => (node.kind === 'date' ? [having(node, [['time', each]])] : resized(node, each)));
      yield* values.map((each) => replaced(parent.input, path, each));
    }
  }

  // Towards the test's own input first, so that what is left of the variation is what matters.
  async shrunk(comparison) {
    const end = effort() + SHRINKING_MILLISECONDS;
    const tried = new Set([keyOf(comparison.input)]);
    for (let isSmaller = !comparison.isOwn && comparison.work.ending !== 'hangs'; isSmaller; ) {
      isSmaller = false;
      const inputs = take(this.#simplerInputs(comparison.input), SHRINKING_STEPS).filter((input) => !tried.has(keyOf(input)));
      await this.comparer.prepare(inputs.slice(0, BATCH));
      for (const input of inputs) {
        if (tried.size > SHRINKING_STEPS || effort() > end) return comparison;
        const smaller = isFirst(tried, input) && (await this.comparer.compare(input));
        isSmaller = Boolean(smaller?.paths?.length) && likenessOf(smaller) === likenessOf(comparison);
        if (isSmaller && (comparison = smaller)) break;
      }
    }
    return comparison;
  }

  *#simplerInputs(input) {
    const parts = this.parts(input).filter(([path]) => path.length > 1);
    const varied = parts.filter(([path, node]) => keyOf(node) !== keyOf(nodeAt(this.sequence.own, path)));
    for (const [path, node] of varied) {
      const own = nodeAt(this.sequence.own, path);
      if (own !== undefined && (path[0] === 'this' || keyOf(own).length <= keyOf(node).length + 2))
        yield replaced(input, path, own);
    }
    const lists = parts.filter(
      ([path, node]) => path[0] !== 'this' && node?.kind === 'array' && node.entries.some(([, each]) => isObject(each)),
    );
    for (const [path, node] of [...lists, ...varied]) for (const each of simpler(node)) yield replaced(input, path, each);
  }
}

module.exports = { SharedFindings, Search };
