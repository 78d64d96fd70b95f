// Looks for inputs on which the versions differ, guided by what each input ran and compared.
'use strict';
const { featuresOf, kindOf, likenessOf, unitsOf } = require('./comparison.cjs');
const { having, itemsOf, keyOf, listing, nodeAt, partsOf, replaced } = require('./inputs.cjs');
const { effort, job, table } = require('./job.cjs');
const { isObject } = require('./snapshot.cjs');
const { baseNameOf } = require('./stories.cjs');
const { around, inPlaceOf, interleaved, resized, simpler, sizeOf, take, variations } = require('./variations.cjs');
const { seeded } = require('./world.cjs');

const BATCH = 16;
const ENOUGH = 40;
const MAX_INPUTS = 800;
const MAX_PARTS = 60;
const MAX_KINDS = 4;
const AFTER_A_DIFFERENCE = 60;
const SHRINKING_STEPS = 80;
const SHRINKING_MILLISECONDS = 100;

const isFirst = (tried, input) => tried.size < tried.add(keyOf(input)).size;

// What the searches of one callee's calls share.
class Lessons {
  features = new Set();
  // For each place in the arguments, the primitives that tests gave there.
  seen = new Map();
  searches = 0;
}

class Search {
  constructor(comparer, own, lessons) {
    Object.assign(this, { comparer, story: comparer.story, lessons, compared: [], telling: [], found: new Map() });
    Object.assign(this, {
      dice: seeded(lessons.searches++),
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
      // Only an argument itself is taken for an object of options.
      mayHave: (node) => node.id.split('/').length === 2,
    };
    for (const [path, node] of this.parts(own.input)) {
      if (!isObject(node))
        lessons.seen.set(this.#placeOf(path), new Set([...(lessons.seen.get(this.#placeOf(path)) ?? []), node].slice(0, 12)));
    }
    this.isNew = this.#note(own, true);
  }

  #placeOf([step, index, ...rest]) {
    return `${this.story.steps[step]?.label}/${index}/${rest.map((key) => (typeof key === 'number' ? '*' : key)).join('/')}`;
  }

  // The last step's come first. The list of a step's arguments is a part too.
  parts(input) {
    const last = this.story.steps.length - 1;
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
        const comparison = (this.story.ready.has(input) || effort() < end) && (await this.comparer.compare(input));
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
    const { features } = this.lessons;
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
    if (path.length === 1) return yield* this.#argumentLists(this.story.steps[path[0]], node);
    // The items of a typed array and the time of a date have their own ranges.
    const above = nodeAt(this.story.own, path.slice(0, -1));
    if (above?.kind === 'date') return;
    const seen = [...(this.lessons.seen.get(this.#placeOf(path)) ?? [])];
    const others = parts
      .filter(([other]) => other.length > 1 && path.some((key, index) => key !== other[index]))
      .map(([, each]) => each);
    const varied = variations(node ?? seen.find((each) => each != null), this.pool, others.slice(0, 20))[Symbol.iterator]();
    // Twice, so that it gets two turns in three.
    const twice = { [Symbol.iterator]: () => varied };
    yield* interleaved([twice, twice, seen]);
  }

  // With an optional argument left out, or put in as the base's default suggests.
  #argumentLists(step, node) {
    const name = step.isNew ? `${step.label}.constructor` : baseNameOf(step.label);
    const unit = job.units.findIndex(({ base }) => base && (base.name === name || base.name.endsWith(`.${name}`)));
    const parameters = table.hints[unit]?.parameters ?? [];
    const items = itemsOf(node);
    const [next, example, isOptional] = parameters[items.length] ?? [];
    const added = example == null ? [] : take(variations(example, this.pool, items), 24);
    if (isOptional && example == null && /^\{|opt|conf/i.test(next))
      added.push(having({ kind: 'object', ref: {}, id: `${node.id}/${items.length}` }, []));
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
    const pick = (items) => items[Math.floor(this.dice() * items.length)];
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
    const varied = parts.filter(([path, node]) => keyOf(node) !== keyOf(nodeAt(this.story.own, path)));
    for (const [path, node] of varied) {
      const own = nodeAt(this.story.own, path);
      if (own !== undefined && (path[0] === 'this' || keyOf(own).length <= keyOf(node).length + 2))
        yield replaced(input, path, own);
    }
    const lists = parts.filter(
      ([path, node]) => path[0] !== 'this' && node?.kind === 'array' && node.entries.some(([, each]) => isObject(each)),
    );
    for (const [path, node] of [...lists, ...varied]) for (const each of simpler(node)) yield replaced(input, path, each);
  }
}

module.exports = { Lessons, Search };
