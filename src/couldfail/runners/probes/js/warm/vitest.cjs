// Keeps a vitest that has read its settings. Each run gets new workers, and every module is transformed anew.
'use strict';
const fs = require('fs');
const os = require('os');
const path = require('path');
const { plan } = require('../loaded.cjs');
const held = require('./held.cjs');
const { serve } = require('./server.cjs');

const OF_ONE_RUN = ['../vitest_run.cjs', '../vitest_repeats.cjs', '../session.cjs', '../reach.cjs'];

function prepare() {
  process.env.COULDFAIL_STAYS = plan.warm;
  held.follow();
}

function obstacleIn({ config }) {
  if (config.globalSetup?.length) return 'it has a global set-up, whose state its runs would share';
  if (config.browser?.enabled || !/^(vm)?(threads|forks)$/i.test(config.pool ?? 'forks') || config.poolMatchGlobs?.length) {
    return 'its tests run in a browser or in a pool of their own';
  }
  if (config.typecheck?.enabled) return 'it checks types';
  if (config.experimental?.fsModuleCache || Object.values(config.deps?.optimizer ?? {}).some((each) => each?.enabled && each.include?.length)) {
    return 'it keeps transformed modules on disk';
  }
  return config.shard || config.related ? 'it runs a share of its tests' : undefined;
}

function obstacleTo(vitest) {
  // What is dropped between runs is partly private, so a version that we have not seen may keep more.
  if (!/^[34]\./.test(vitest.version) || !vitest.specifications?.getRelevantTestSpecifications) return 'only vitest 3 and 4 can stay';
  if (!fs.existsSync('/proc/self/stat')) return 'the processes that its tests leave cannot be seen here';
  if (os.tmpdir().startsWith(process.env.COULDFAIL_RUN)) return 'its temporary folder lasts only one run';
  return [vitest, ...vitest.projects].map(obstacleIn).find(Boolean);
}

const everyProject = (vitest) => [...new Set([vitest.getRootProject(), ...vitest.projects])];

function forgetLastRun(vitest) {
  for (const project of everyProject(vitest)) {
    const { vite, vitenode } = project;
    for (const { moduleGraph } of vite.environments ? Object.values(vite.environments) : [vite]) moduleGraph.invalidateAll();
    // Version 3 goes by the clock.
    for (const cache of vitenode ? [vitenode.fetchCache, ...Object.values(vitenode.fetchCaches)] : []) cache.clear();
    project.testFilesList = null;
  }
  vitest.specifications.clearCache();
  for (const name of ['filesMap', 'pathsSet', 'idMap', 'errorsSet']) vitest.state[name].clear();
  process.exitCode = undefined;
}

// `begin` is given each run's module, and `last` is that of the start.
function stay(vitest, last, begin) {
  const { specifications } = vitest;
  const find = specifications?.getRelevantTestSpecifications.bind(specifications);
  const obstacle = obstacleTo(vitest);
  if (obstacle) return serve(obstacle);

  async function run(filters, { changed }) {
    last.close();
    OF_ONE_RUN.forEach((name) => delete require.cache[require.resolve(name)]);
    delete process.env.COULDFAIL_MARKS;
    last = require('../vitest_run.cjs');
    if (last.plan.replay) return 'a comparison needs a new start';
    forgetLastRun(vitest);
    begin(last);
    const found = await find(filters);
    const isFound = (name) => found.some(({ moduleId }) => moduleId === path.join(held.root, name));
    // The settings may have listed the test files themselves.
    const unknown = changed.find(({ path: name, is_edit: isEdit }) => !isEdit && name in last.plan.select && !isFound(name));
    if (unknown && fs.existsSync(path.join(held.root, unknown.path))) return `${unknown.path} is new or gone`;
    // A file with no test chosen is only to be loaded, and nothing of that would be kept.
    const wanted = found.filter(({ moduleId }) => last.plan.select[path.relative(held.root, moduleId)]?.length !== 0);
    if (wanted.length) await vitest.runTestSpecifications(wanted, true);
    else last.log('end');
    await vitest.pool?.close();
    vitest.pool = undefined;
    held.noteScripts();
    for (const file of last.reach ? held.files() : []) last.reach.noteHeld(file);
    return Number(process.exitCode ?? 0);
  }

  // Only here does vitest say which filters its command has. It never gets its answer.
  specifications.getRelevantTestSpecifications = (filters) => {
    for (const { vite } of everyProject(vitest)) {
      const { configFile, configFileDependencies, root } = vite.config;
      [configFile, ...configFileDependencies].filter(Boolean).map((file) => path.resolve(file)).forEach(held.hold);
      held.holdSettingsAbove(path.join(root, 'package.json'));
    }
    // Vitest would take ten seconds to leave after an error.
    return serve(undefined, (request) => run(filters, request)).catch((error) => (console.error(error), process.exit(1)));
  };
}

module.exports = { prepare, stay };
