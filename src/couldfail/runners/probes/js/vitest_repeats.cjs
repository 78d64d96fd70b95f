// Has vitest's workers run some tests several times over, so that couldfail can tell a result from chance.
'use strict';
const { realpathSync } = require('fs');
const path = require('path');
const { plan } = require('./session.cjs');

// Its text is a set-up file, so it may use nothing from this module.
function inWorker(repeat, select) {
  const [TIMES, MOST_TESTS, MOST_MILLISECONDS] = [4, 8, 2000];
  const [worker, vitest, now] = [globalThis.__vitest_worker__, globalThis.__vitest_index__, performance.now.bind(performance)];
  let [tests, spent] = [0, 0];

  function wants(failed, milliseconds) {
    if (!(failed || repeat === 'all') || tests >= MOST_TESTS || spent + TIMES * milliseconds > MOST_MILLISECONDS) return false;
    [tests, spent] = [tests + 1, spent + TIMES * milliseconds];
    return true;
  }

  // Vitest compares its count with this before each attempt, which is the only moment when the last one is all over.
  function repeatsOf(test) {
    let [attempts, started, first] = [-1];
    return {
      valueOf() {
        if (++attempts === 0) return (started = now()), 0;
        const { state, errors } = test.result;
        first ??= { state, errors };
        if (attempts === 1 && !wants(state === 'fail', now() - started)) return 0;
        const goesOn = state === first.state && attempts <= TIMES;
        if (!goesOn) test.meta.couldfailRepeats = state === first.state ? TIMES : 0;
        Object.assign(test.result, goesOn ? { state: 'run', errors: undefined } : first);
        return goesOn ? attempts : 0;
      },
    };
  }

  function arrange(task, titles, names) {
    const title = titles.filter(Boolean).join(' > ');
    if (task.tasks) task.tasks.forEach((inner) => arrange(inner, [...titles, inner.name], names));
    else if (task.repeats || task.retry || task.fails || task.concurrent) return;
    else if (!names || names.some((name) => name.startsWith(title))) task.repeats = repeatsOf(task);
  }

  const file = worker?.current;
  if (file?.filepath) vitest?.beforeAll(() => arrange(file, [], select[file.filepath]));
}

const OURS = 'data:text/javascript;couldfail;base64,';

function addRepeats({ version, projects }) {
  const select = Object.entries(plan.select ?? {}).map(([name, tests]) => [path.join(realpathSync(plan.root), name), tests]);
  const code = `(${inWorker})(${JSON.stringify(plan.repeat)}, ${JSON.stringify(Object.fromEntries(select))})`;
  for (const { config } of projects) {
    const canLoadIt = /^[34]\./.test(version) && !config.browser?.enabled && /^(threads|forks)$/.test(config.pool ?? 'forks');
    const ours = plan.repeat && canLoadIt ? [OURS + Buffer.from(code).toString('base64')] : [];
    config.setupFiles = [...config.setupFiles.filter((file) => !file.startsWith(OURS)), ...ours];
  }
}

module.exports = { addRepeats };
