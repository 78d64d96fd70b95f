// The reporter that couldfail adds to a Playwright run.
'use strict';
const { note, noted, settings } = require('./browser.cjs');

const plain = (text = '') => text.replace(/\x1b\[[\d;]*m/g, '');

function identity(test) {
  const titles = [test.title];
  let suite = test.parent;
  // Above the file there are only the project and the root.
  for (; suite.parent?.parent?.parent; suite = suite.parent) titles.unshift(suite.title);
  const { file, line } = test.location;
  return { file: suite.location?.file ?? file, project: suite.parent.title, key: test.id, titles: titles.filter(Boolean), line };
}

// A test that runs out of time says so first, and then what it was waiting for.
function failure(errors) {
  const texts = errors.map((error) => plain(error.message ?? error.value));
  const [text = 'Error: it was expected to fail, and passed'] = [...texts.filter((each) => !/^Test timeout of/.test(each)), ...texts];
  const waiting = /^\s*- (waiting for .*)/m.exec(text)?.[1];
  const head = text.split('\nCall log:')[0].trim();
  const isAssertion = /^Error: (.*\n\n)?(Timed out \d+ms waiting for )?expect[.(]/.test(head);
  const message = isAssertion ? `Assertion${head}` : head + (waiting ? ` (${waiting})` : '');
  return { message, detail: errors.map((error) => plain(error.stack ?? error.message)).join('\n\n') };
}

function outcome(test, result) {
  if (['skipped', 'interrupted'].includes(result.status)) {
    return { status: 'skipped', message: test.annotations.find(({ type }) => /^(skip|fixme)$/.test(type))?.description ?? 'skipped' };
  }
  if (result.status !== test.expectedStatus) return { status: 'failed', ...failure(result.errors) };
  return result.status === 'passed' ? { status: 'passed' } : { status: 'skipped', message: 'expected to fail' };
}

class Reporter {
  ended = new Map();
  output = '';

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    Object.assign(this, { config, suite });
  }

  onStdErr(chunk, test) {
    if (!test) this.output = (this.output + plain(String(chunk))).slice(-20_000);
  }

  onError(error) {
    if (/^Testing stopped early|^Error: No tests found/.test(plain(error.message))) return;
    const file = error.location?.file;
    if (file && !file.includes('/node_modules/')) return Reporter.log('error', { file, ...failure([error]) });
    const clue = this.output.split('\n').find((line) => /\b(\w*error|cannot|not found)\b/i.test(line) && !/\bnpm /.test(line));
    if (!noted('stopped')) note('stopped', plain(error.message).split('\n')[0] + (clue ? ` (${clue.trim()})` : ''));
  }

  onTestBegin(test) {
    Reporter.log('test', identity(test));
  }

  onTestEnd(test, result) {
    const seconds = test.results.reduce((sum, each) => sum + Math.max(0, each.duration), 0) / 1000;
    const retries = test.results.slice(0, -1).filter(({ status }) => ['failed', 'timedOut'].includes(status)).length;
    const event = { ...identity(test), seconds, retries, ...outcome(test, result) };
    Reporter.log('test', event);
    const isFinal = event.status !== 'failed' || result.retry >= test.retries;
    this.ended.set(test, { event, isFinal, from: result.startTime.getTime(), to: Date.now() });
    const failed = [...this.ended.values()].filter((each) => each.isFinal && each.event.status === 'failed');
    const [failures, patience] = settings.givesUp ?? [Infinity];
    if (failed.length >= failures && failed.reduce((sum, each) => sum + each.event.seconds, 0) >= patience) this.config.maxFailures = 1;
  }

  // A page shows a missing service only as something that never appears. One that a passing test missed too is no cause.
  explain() {
    const refusals = noted('refused').split('\n').map((line) => line.split(' '));
    const missedBy = ({ from, to }) => refusals.filter(([time]) => from <= time && time <= to).map(([, address]) => address);
    const all = [...this.ended.values()];
    const harmless = new Set(all.filter(({ event }) => event.status === 'passed').flatMap(missedBy));
    for (const each of all.filter(({ event }) => event.status === 'failed')) {
      const address = missedBy(each).find((one) => !harmless.has(one));
      const isPicture = noted('lent') && /toHaveScreenshot|snapshot doesn't exist/.test(each.event.message);
      const cause = (address && `net::ERR_CONNECTION_REFUSED at http://${address}/`) || (isPicture && 'a screenshot by another Chromium differs');
      if (cause) Reporter.log('test', { ...each.event, message: `Error: ${cause}\n${each.event.message}` });
    }
  }

  onEnd({ status }) {
    if (settings.asUser) this.explain();
    for (const test of this.suite?.allTests() ?? []) {
      if (!test.results.length) Reporter.log('test', { ...identity(test), status: 'skipped', message: 'a test before it failed' });
    }
    if (!['interrupted', 'timedout'].includes(status)) Reporter.log('end');
  }
}

module.exports = { Reporter, default: Reporter };
