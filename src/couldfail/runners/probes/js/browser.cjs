// Keeps a browser run from servers that it did not start, and lends Playwright the machine's Chromium.
// `couldfail.runners.browser_runs` writes the settings.
'use strict';
const fs = require('fs');
const net = require('net');
const path = require('path');

const { COULDFAIL_RUN: folder } = process.env;
const settings = JSON.parse(process.env.COULDFAIL_BROWSER);
const NO_BROWSER = /xecutable doesn't exist|distribution '.*' is not found/;

const isLoopback = (host) => /^((.*\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1?\]?)$/.test(host);
const isOpen = (host) => !settings.hosts || settings.hosts.includes(host);
const note = (name, text) => fs.appendFileSync(path.join(folder, `browser-${name}`), text);
const noted = (name) => (fs.existsSync(path.join(folder, `browser-${name}`)) ? fs.readFileSync(path.join(folder, `browser-${name}`), 'utf8') : '');
const noteRefused = (host, port) => isLoopback(host) && note('refused', `${Date.now()} localhost:${port}\n`);

// For requests that no browser makes: those of a test, of the server, or of its proxy. A database does not speak HTTP.
function guardRequests() {
  const { connect, write } = net.Socket.prototype;
  const targets = new WeakMap();
  net.Socket.prototype.connect = function (...args) {
    const [first, second] = Array.isArray(args[0]) ? args[0] : args;
    const { port, host } = typeof first === 'object' ? (first ?? {}) : { port: first, host: second };
    if (Number(port)) {
      const target = { port: Number(port), host: typeof host === 'string' ? host : 'localhost' };
      targets.set(this, target);
      this.once(require('events').errorMonitor, (error) => error.code === 'ECONNREFUSED' && noteRefused(target.host, port));
    }
    return connect.apply(this, args);
  };
  net.Socket.prototype.write = function (chunk, ...rest) {
    const { host, port } = targets.get(this) ?? {};
    const isTaken = host && isLoopback(host) && settings.taken.includes(port);
    // A build may fetch fonts, so other hosts can still be read.
    const isShut = host && !isLoopback(host) && !isOpen(host);
    const [, method] = ((isTaken || isShut) && /^([A-Z]{3,7}) (\/|https?:)\S* HTTP\/1/.exec(String(chunk.slice(0, 9000)))) || [];
    if (!method || (isShut && ['GET', 'HEAD'].includes(method))) return write.call(this, chunk, ...rest);
    this.destroy(Object.assign(new Error(`connect ECONNREFUSED ${host}:${port}`), { code: 'ECONNREFUSED' }));
    return false;
  };
}

function watchRequests(context) {
  context.on('requestfailed', (request) => {
    const { hostname, port } = new URL(request.url());
    if (/CONNECTION_REFUSED|NAME_NOT_RESOLVED/.test(request.failure()?.errorText)) noteRefused(hostname, port || 80);
  });
  return context;
}

function guardLaunches(chromium) {
  for (const [name, at] of [['launch', 0], ['launchPersistentContext', 1]]) {
    const launch = chromium[name].bind(chromium);
    chromium[name] = async (...args) => {
      // Playwright Test keeps the project's options here, and those that are passed take their place.
      const given = { ...(chromium._playwright ?? chromium)._defaultLaunchOptions, ...args[at] };
      const attempt = (more) => launch(...args.slice(0, at), { ...given, headless: true, args: [...(given.args ?? []), settings.flag], ...more });
      const started = await attempt().catch((error) => {
        if (!NO_BROWSER.test(error.message)) throw error;
        note('lent', '.');
        return attempt({ channel: undefined, executablePath: settings.chromium ?? undefined });
      });
      note('opened', '.');
      if (at) return watchRequests(started);
      const newContext = started.newContext.bind(started);
      return Object.assign(started, { newContext: async (...options) => watchRequests(await newContext(...options)) });
    };
  }
}

module.exports = { guardLaunches, guardRequests, isLoopback, isOpen, note, noted, settings };
