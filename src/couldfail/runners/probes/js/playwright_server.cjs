// Sees to it that the server of a Playwright run is the copy's own, built from the copy's code.
'use strict';
const { spawnSync } = require('child_process');
const fs = require('fs');
const net = require('net');
const path = require('path');
const { isLoopback, isOpen, settings } = require('./browser.cjs');
const { plan } = require('./session.cjs');

const CALL = /\b(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)? ([\w:.-]+)/g;
const BUILDS = /(?<!serve|-s|node)\sbuild\b(?![/.])/;
const SERVES_SOURCE = /\s(dev|develop)(?![\w/.-])|\bvite(\s+(?!preview)|$)|\b(ng|nx|webpack|vue-cli-service) serve\b|webpack-dev-server|\bparcel\b|(react-scripts|craco|expo|docusaurus) start/m;
const FANS_OUT = /\s(--filter|-F|-w|--workspace|--prefix|-C|--cwd)\b|\b(turbo|nx|lerna|yarn workspace)\b/;
const OUTPUT = /^(\.output|_site|storybook-static|(dist|build|out)([-_]\w+)?)$/;
const BUILD_MILLISECONDS = 600_000;
const root = fs.realpathSync(plan.root);

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const portOf = (url) => Number(url.port || (url.protocol === 'https:' ? 443 : 80));
const parsed = (url) => (/^https?:\/\//.test(url) ? new URL(url) : undefined);

function packageAbove(folder) {
  const file = path.join(folder, 'package.json');
  if (fs.existsSync(file)) return { folder, scripts: JSON.parse(fs.readFileSync(file, 'utf8').trim()).scripts ?? {} };
  return folder.startsWith(root + path.sep) ? packageAbove(path.dirname(folder)) : { folder, scripts: {} };
}

// With the bodies of the scripts that it calls. Of their names only `build` says what they do.
function expanded(command, scripts, depth = 0) {
  return command.replace(CALL, (call, name) => {
    if (depth > 5 || !(name in scripts)) return call;
    const bodies = [scripts[`pre${name}`], scripts[name]].filter(Boolean).join('\n');
    return `${/^build\b/.test(name) ? call : ''}\n${expanded(bodies, scripts, depth + 1)}`;
  });
}

// What git ignores was copied from the checkout, and was built from whatever that held at the time.
function removeStaleOutput(folder) {
  // The build may be what makes the server's folder. One outside the copy is not ours to clear.
  if (!fs.existsSync(folder) || !(fs.realpathSync(folder) + path.sep).startsWith(root + path.sep)) return;
  for (const name of fs.readdirSync(folder).filter((each) => OUTPUT.test(each))) {
    if (spawnSync('git', ['check-ignore', '-q', name], { cwd: folder }).status === 0) fs.rmSync(path.join(folder, name), { recursive: true });
  }
}

function ownServer(server, configFolder, built) {
  const port = server.port ?? (parsed(server.url) && portOf(parsed(server.url)));
  if (settings.allowed.includes(port)) return server;
  const start = path.resolve(configFolder, server.cwd ?? '.');
  const own = packageAbove(path.resolve(start, /^cd\s+([\w./-]+)/.exec(server.command)?.[1] ?? '.'));
  const text = expanded(server.command ?? '', own.scripts);
  if (/\b(docker|podman|supabase)\b/.test(text)) throw new Error('its server runs in a container, outside the scratch copy');
  const fresh = { ...server, reuseExistingServer: false };
  if (settings.builds || BUILDS.test(text) || SERVES_SOURCE.test(text)) return fresh;
  const { folder, scripts } = FANS_OUT.test(text) ? packageAbove(root) : own;
  if (FANS_OUT.test(text) && !scripts.build) throw new Error(`nothing builds what \`${server.command}\` serves`);
  if (built.has(folder)) return fresh;
  built.add(folder);
  new Set([start, folder]).forEach(removeStaleOutput);
  if (!scripts.build) return fresh;
  const command = `(cd ${quoted(folder)} && npm run build >&2) && { ${server.command}\n}`;
  return { ...fresh, command, timeout: (server.timeout ?? 60_000) + BUILD_MILLISECONDS };
}

function answers(url) {
  return new Promise((resolve) => {
    const socket = net.connect(portOf(url), url.hostname.replace(/[[\]]/g, ''), () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });
}

// Throws where the tests would reach any other server.
async function withOwnServers(config, projects, configFolder) {
  const servers = [config, ...projects].flatMap((each) => each.webServer ?? []);
  const sites = projects.map((project) => parsed(project.use?.baseURL ?? config.use?.baseURL)).filter(Boolean);
  const served = servers.map((server) => parsed(server.url ?? (server.port && `http://localhost:${server.port}`))).filter(Boolean);
  for (const url of [...served, ...sites]) {
    if (!isLoopback(url.hostname) && !isOpen(url.hostname)) throw new Error(`it tests ${url.origin}, which does not serve this change`);
    if (isLoopback(url.hostname) && settings.taken.includes(portOf(url))) {
      throw new Error(`port ${portOf(url)} is taken, and the server there is not the scratch copy's`);
    }
  }
  const mayStartOne = servers.length || config.globalSetup || settings.builds;
  for (const url of mayStartOne ? [] : sites.filter(({ hostname }) => isLoopback(hostname))) {
    if (!(await answers(url))) throw new Error(`its settings start no server for ${url.origin}`);
  }
  const built = new Set();
  const owned = (webServer) => (Array.isArray(webServer) ? webServer.map(owned) : ownServer(webServer, configFolder, built));
  for (const each of new Set([config, ...projects])) if (each.webServer) each.webServer = owned(each.webServer);
}

module.exports = { withOwnServers };
