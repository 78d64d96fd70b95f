// A difference in words, as the parts of a test, and as a key by which a run on the base's own code finds it again.
'use strict';
const { createHash } = require('crypto');
const { unitsOf } = require('./comparison.cjs');
const { itemsOf, keyOf, nodeAt, partsOf, restored, spelt, stored } = require('./inputs.cjs');
const { baseNameOf, goals, job, table, write } = require('./job.cjs');
const { isObject } = require('./snapshot.cjs');
const { CallSequence } = require('./sequences.cjs');
const { MAX_DRAINED, at, isName, isSpelt, reaching, show } = require('./structure.cjs');
const { WORK } = require('./trace.cjs');

const MAX_WHOLE = 100;
const MAX_EXPECTED = 2000;
const MAX_TRIES = 20;
const { parse, stringify } = JSON;
const digest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

// The statements of a sequence, and the expressions for its last call's receiver and arguments.
function script(sequence, input, named = -1) {
  const [setup, needs, imports] = [[], new Set(), new Set()];
  const names = [];
  const use = (text, site) => {
    for (const word of text.match(/[\w$]+/g) ?? []) if (Object.hasOwn(site.imports, word)) imports.add(site.imports[word]);
    const [first = text] = /^[\w$]+/.exec(text) ?? [];
    if (!Object.hasOwn(site.imports, first) && !/^(new|async|function)$|=>/.test(first) && !text.includes('=>')) needs.add(first);
    return text;
  };
  const setFields = (node, name, nameOf) => {
    const own = sequence.nodes.get(node.id);
    for (const [key, each] of node.entries) {
      if (each !== nodeAt(own, [key]) && !Object.is(each, NaN))
        setup.push(`${reaching(name, {}, key)} = ${spelt(each, nameOf)};`);
    }
    return name;
  };
  let call, receiver, args;
  sequence.steps.forEach((step, index) => {
    const site = table.sites[step.site];
    const nameOf = (node) => {
      if (node.kind === 'made') return names[node.step];
      const [first, position, ...rest] = node.id.split('/');
      const [start, keys] = first === 'this' ? [receiver, [position, ...rest]] : [site.arguments[position] ?? 'value', rest];
      const text =
        !keys.length || /^[\w$.]+$/.test(start)
          ? use(
              keys.reduce((each, key) => reaching(each, {}, key), start),
              site,
            )
          : use(isName(keys.at(-1)) ? keys.at(-1) : 'item', site);
      return node.isVaried ? setFields(node, text, nameOf) : text;
    };
    const made = names[sequence.made.get(step.target)];
    receiver = made ?? use(step.name === undefined ? site.callee : site.callee.replace(/\s*(\.#?[\w$]+|\[[^\]]*\])$/, ''), site);
    const self = step === sequence.call && nodeAt(input, ['this']);
    if (self?.isVaried) setFields(self, receiver, nameOf);
    args = itemsOf(nodeAt(input, [index])).map((node) => spelt(node, nameOf));
    if (step === sequence.call && named >= 0 && !isName(args[named]))
      setup.push(`const argument = ${args.splice(named, 1, 'argument')};`);
    call = `${step.isNew ? 'new ' : ''}${
      step.name === undefined ? receiver : reaching(receiver, {}, String(step.name))
    }(${args.join(', ')})`;
    if (step === sequence.call) return;
    const word = step.isNew ? step.label.replace(/^./, (letter) => letter.toLowerCase()) : 'made';
    const isUsed = sequence.steps.some((later) => later.origins.some((origin) => origin.call === step));
    names[index] = names.includes(word) || !isName(word) || word === step.label ? `made${index}` : word;
    if (sequence.made.has(step.result) && sequence.made.get(step.result) < index)
      names[index] = names[sequence.made.get(step.result)];
    const statement = `${isUsed ? `const ${names[index]} = ` : ''}${step.isAsync ? 'await ' : ''}${call};`;
    setup.push(step.hasThrown ? `try { ${statement} } catch {}` : statement);
  });
  return { setup, call, receiver, args, needs: [...needs], imports: [...imports] };
}

const callOf = ({ setup, call }, time) =>
  show(
    [...(time === false ? [] : [`/* at ${new Date(time).toJSON()} */`]), ...setup, call].join(' ').replace(/\s*\n\s*/g, ' '),
    400,
  );

const unwrapped = (each) => (each.kind === 'promise' || each.kind === 'throws' ? each.entries.get('') : each);
const startOf = (path) => path.slice(0, /arguments|variables|calls/.test(path[0]) ? 2 : 1);

// The expression for the part at `path`, given that for its start.
function expressionFor({ parts }, path, first) {
  const { length } = startOf(path);
  return path.slice(length).reduce((text, key, index) => reaching(text, at(parts, path.slice(0, length + index)), key), first);
}

// Passes on this outcome, and fails on one that differs at `path`.
function pinOf(sequence, input, outcome, path) {
  const [part, name] = path;
  if (
    outcome.ending === 'hangs' ||
    outcome.usedChance ||
    outcome.usedClock ||
    /waited|shared|variables|calls/.test(part) ||
    sequence.call.inner
  )
    return undefined;
  const { receiver, args, ...told } = script(sequence, input, part === 'arguments' ? name : -1);
  const pin = { ...told, is_async: Boolean(outcome.isAsync), printed: part === 'printed' };
  const whole = unwrapped(at(outcome.parts, startOf(path)));
  const where = isSpelt(whole) && show(whole, Infinity).length <= MAX_WHOLE ? startOf(path) : path;
  const expected = unwrapped(at(outcome.parts, where));
  const subject = expressionFor(outcome, where, { this: receiver, arguments: args[name] }[part] ?? 'result');
  if (at(outcome.parts, ['result']).kind === 'throws') pin.raises = unwrapped(at(outcome.parts, ['result'])).name || 'Error';
  const isIterator = expected.kind === 'iterator' && !outcome.isAsync && expected.entries.size < MAX_DRAINED;
  const value = isIterator ? { ...expected, kind: 'array' } : expected;
  if (!isSpelt(value) || show(value, Infinity).length > MAX_EXPECTED) return part === 'result' ? pin : undefined;
  return {
    ...pin,
    subject: isIterator ? `Array.from(${subject})` : subject === 'result' ? '' : subject,
    expected: show(value, Infinity),
  };
}

// A field that no test names may be tied to others in a way that no caller would break.
function setsAnUnusedField(sequence, input) {
  const isSet = (node, [key, each]) =>
    !table.test_words.has(key) && keyOf(each) !== keyOf(nodeAt(sequence.nodes.get(node.id), [key]));
  return partsOf(input, () => true).some(([, node]) => node?.kind === 'live' && node.entries.some((entry) => isSet(node, entry)));
}

// The likeliest first: that with the goal which the fewest inputs without a difference have met.
function suspects({ hits }, compared) {
  const changed = [...hits].filter((goal) => goals[goal].text);
  const innocence = (goal) => compared.filter((each) => !each.paths.length && each.hits.has(goal)).length;
  return changed.length
    ? [...new Set(changed.sort((a, b) => innocence(a) - innocence(b)).map((goal) => goals[goal].unit))]
    : unitsOf(hits);
}

function differenceOf({ sequence, compared }, comparison, test) {
  const {
    base,
    work,
    input,
    paths: [path],
  } = comparison;
  const [part, name] = path;
  const shown = (where) =>
    [base, work].map(({ parts }) => show(at(parts, where), Infinity).replace(/^undefined$/, part === 'calls' ? '[]' : '$&'));
  // A short value is shown whole.
  const whole = shown(startOf(path));
  const isWhole =
    whole.every((text) => text.length <= MAX_WHOLE) &&
    whole[0] !== whole[1] &&
    (part === 'result' || isSpelt(at(base.parts, startOf(path))));
  const where = isWhole ? startOf(path) : path;
  const [before, after] = aroundTheDifference(...shown(where));
  const labels = {
    this: 'this',
    arguments: `arguments[${name}]`,
    variables: name,
    calls: `the calls of ${name}`,
    waited: 'the wait in milliseconds',
  };
  const fails = part === 'result' && (base.ending !== 'returns' || work.ending !== 'returns');
  return {
    units: suspects(comparison, compared),
    test,
    call: callOf(script(sequence, input), base.usedClock && !sequence.call.isClockReal && sequence.call.time),
    base: before,
    work: after,
    aspect: fails ? 'error' : { result: 'result', shared: 'result', printed: 'printed' }[part] ?? 'state',
    where: expressionFor(base, where, labels[part] ?? ''),
    crashes: comparison.crashes,
    is_own: comparison.isOwn && !sequence.isTwice && !sequence.call.inner,
    is_inner: Boolean(sequence.call.inner) || setsAnUnusedField(sequence, input),
    // With no other change, its callers are the base's.
    is_exact: Boolean(sequence.call.inner) && job.units.length === 1,
    key: stringify({
      labels: [sequence.call.label, baseNameOf(sequence.call.label)],
      own: ownOf(sequence),
      input: stored(input),
      path,
      base: answerOf(base, path),
    }),
    pin: pinOf(sequence, input, base, path),
    work_pin: pinOf(sequence, input, work, path),
  };
}

// Long texts are cut so that the place where they part is shown.
function aroundTheDifference(one, other) {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  return [one, other].map((text) => show(same > 120 ? `…${text.slice(same - 40)}` : text));
}

// Times and the copy's own path differ between runs.
const ownOf = (sequence) =>
  digest(
    sequence.steps
      .map((_, index) => spelt(nodeAt(sequence.own, [index]), () => ''))
      .join()
      .replace(/\d{10,}|\d{4}-\d\d-\d\dT[\d:.]+Z|"\/tmp\/[^"]*"/g, ''),
  );

// The base's own objects lack the fields that only the work gives them.
function answerOf({ ending, parts }, path) {
  const outline = (each) =>
    isObject(each) && each.kind === 'instance'
      ? each.name
      : isObject(each)
      ? [each.kind, each.name, [...each.entries].map(([key, inner]) => [key, outline(inner)])]
      : each;
  return digest(stringify([ending, outline(at(parts, path))]));
}

// A Python probe's keys are not for this one.
const wanted = job.confirm.filter(([, key]) => key.startsWith('{"labels"')).map(([, key]) => ({ key, ...parse(key), tries: 0 }));
const isWanted = (call) => wanted.some(({ labels, tries }) => tries < MAX_TRIES && labels.includes(call.label));

// Makes the keyed calls that go back to this one, on the code as it is.
async function confirm(call) {
  for (const sequence of [CallSequence.withEarlierSteps(call), new CallSequence(call, [])].flatMap((each) =>
    each ? [each, each.twice()] : [],
  )) {
    for (const each of wanted.filter(
      ({ labels, own, tries }) => tries < MAX_TRIES && labels.includes(call.label) && own === ownOf(sequence),
    )) {
      each.tries++;
      if (answerOf(await sequence.run(restored(each.input, sequence.nodes), WORK), each.path) !== each.base) continue;
      each.tries = MAX_TRIES;
      write('confirmed', { key: each.key });
    }
  }
}

module.exports = { confirm, differenceOf, isWanted };
