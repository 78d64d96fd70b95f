// Applies the plan to a vitest that has started, and reports one run. A warm runner loads it anew for each.
'use strict';
const { failure, leaveUnmarked, likeliestFirst, plan, reach, selected, start, startMapping } = require('./session.cjs');
const { addRepeats } = require('./vitest_repeats.cjs');

const log = start('vitest');
const usage = startMapping();

function describeErrors(errors) {
  const described = errors.map((error) => {
    const { message, detail } = failure(error);
    const frames = error.stacks?.map(({ file, line, column }) => `    at ${file}:${line}:${column}`) || [];
    const compared = error.name === 'Error' && (error.diff || /^(Snapshot|expect\()/.test(error.message));
    return {
      message: compared ? `Assertion${message}` : message,
      detail: [frames.length ? message : detail, error.diff, ...frames].filter(Boolean).join('\n'),
    };
  });
  return { message: described[0]?.message, detail: described.map(({ detail }) => detail).join('\n\n') };
}

const isFile = (task) => 'filepath' in task;
const fileOf = (task) => (isFile(task) ? task : task.file);
const hasFailedTest = (task) => (task.tasks ? task.tasks.some(hasFailedTest) : task.result?.state === 'fail');
const place = (task) => ({ file: fileOf(task).filepath, project: fileOf(task).projectName || undefined });
const titles = (task) => (!task || isFile(task) ? [] : [...titles(task.suite), String(task.name)].filter(Boolean));

function outcome(task, final) {
  const { state, errors = [], note } = task.result || {};
  if (state === 'fail') return { status: 'failed', ...describeErrors(errors) };
  if (state === 'pass') return task.fails ? { status: 'skipped', message: 'expected to fail' } : { status: 'passed' };
  if (state === 'run') return {};
  return final ? { status: 'skipped', message: note || (task.mode === 'todo' ? 'todo' : 'skipped') } : undefined;
}

function logTest(task, final) {
  const state = outcome(task, final);
  if (!state) return;
  const { duration = 0, retryCount = 0 } = task.result || {};
  const identity = { ...place(task), key: task.id, titles: titles(task), line: task.location?.line };
  log('test', { ...identity, seconds: duration / 1000, retries: retryCount, alike_repeats: task.meta?.couldfailRepeats, ...state });
}

// In a run that was cut, a test that never got its turn looks like one that was skipped.
function logTree(task, isCut) {
  if (!task.tasks) return logTest(task, !isCut);
  task.tasks.forEach((inner) => logTree(inner, isCut));
  if (task.result?.state !== 'fail' || !task.result.errors?.length) return;
  const errors = { ...place(task), ...describeErrors(task.result.errors) };
  if (isFile(task)) log('error', errors);
  else log('test', { ...errors, key: task.id, titles: titles(task), line: task.location?.line, status: 'error' });
}

// Vitest fails a file for unused snapshots only when it may not write any, which was our doing.
function forgiveObsoleteSnapshots({ result, tasks }) {
  if (!result?.errors?.length) return;
  result.errors = result.errors.filter((error) => !/^Obsolete snapshots found/.test(error.message));
  if (!result.errors.length && !tasks.some((task) => task.result?.state === 'fail')) result.state = 'pass';
}

function prepareReach({ config: { coverage }, projects }) {
  const floors = { ...coverage, ...coverage.thresholds };
  const isFloor = (name) => /^(lines|functions|branches|statements|100)$|[*/]/.test(name) && floors[name];
  if (coverage.enabled && Object.keys(floors).some(isFloor)) leaveUnmarked();
  const isInNode = ({ config }) => !config.browser?.enabled && /^(vm)?(threads|forks)$/i.test(config.pool ?? 'forks');
  if (projects.every(isInNode) && !projects.some(({ config }) => config.experimental?.fsModuleCache)) return;
  leaveUnmarked();
  reach.doubt();
}

// A worker that runs several files loads what they share only once, so its own notes are not enough.
function noteImports({ projects }, { filepath, projectName }) {
  const project = projects.find(({ config }) => (config.name || '') === (projectName || '')) ?? projects[0];
  const server = project.vite ?? project.server;
  const graphs = server.environments ? Object.values(server.environments).map((each) => each.moduleGraph) : [server.moduleGraph];
  const files = [filepath, ...project.config.setupFiles, ...server.config.configFileDependencies];
  const modules = new Set(files.flatMap((file) => graphs.flatMap((graph) => [...(graph.getModulesByFile(file) ?? [])])));
  for (const { file, importedModules } of modules) {
    if (file?.includes('/node_modules/')) continue;
    if (file) files.push(file);
    importedModules.forEach((module) => modules.add(module));
  }
  files.forEach((file) => usage.record(file, filepath));
}

class Run {
  constructor(vitest, couldWriteSnapshots) {
    Object.assign(this, { vitest, couldWriteSnapshots });
    for (const { config } of [vitest, ...vitest.projects]) config.bail = plan.stops ? 1 : 0;
    if (reach) prepareReach(vitest);
    addRepeats(vitest);
  }

  update(updates) {
    for (const [id] of updates) {
      const task = this.vitest.state.idMap.get(id);
      if (task && isFile(task) && this.couldWriteSnapshots) forgiveObsoleteSnapshots(task);
      if (task && !task.tasks) logTest(task, false);
    }
  }

  finish(files, errors, interrupted) {
    if (this.finished) return;
    this.finished = true;
    const isCut = plan.stops && (interrupted || files.some(hasFailedTest));
    for (const file of files) {
      if (isCut && !/^(pass|fail|run)$/.test(file.result?.state)) continue;
      if (file.tasks.length && !file.meta?.typecheck) reach?.expectLoaded(file.filepath);
      if (usage) noteImports(this.vitest, file);
      log('reset', place(file));
      log('open', place(file));
      logTree(file, isCut);
      if (!['run', 'queued'].includes(file.result?.state ?? file.mode)) log('close', place(file));
    }
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of errors) {
        const file = files.find(({ filepath }) => filepath === error.VITEST_TEST_PATH);
        log('error', { ...(file && place(file)), ...describeErrors([error]) });
      }
    }
    if (!interrupted && !isCut) log('end');
  }
}

const inOrder = (specifications) => (plan.stops ? likeliestFirst(specifications, (each) => each.moduleId ?? each[1]) : specifications);

function close() {
  reach?.detach();
  usage?.close();
  log.close();
}

module.exports = { Run, close, inOrder, log, plan, reach, selected };
