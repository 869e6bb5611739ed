const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const released = require('../scripts/build-released');

const commandIn =
  (root) =>
  (...args) => [process.execPath, join(root, 'dist/cli/main.js'), ...args];

/** The command line of temporal-evals with these arguments: today's, and the last release's. */
exports.command = commandIn(join(__dirname, '..'));
exports.releasedCommand = commandIn(released.folder);

function readProc(path) {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

const withDescendants = (pid) => [
  pid,
  ...readProc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean).flatMap(withDescendants),
];

/** Runs a command to its end. Memory is the sum of its processes' peak resident sizes, which Linux keeps. */
exports.measure = async function measure([program, ...args], options) {
  const startedAt = performance.now();
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-2000)));

  const peaks = new Map();
  const sampling = setInterval(() => {
    for (const pid of withDescendants(child.pid)) {
      const [, name, kilobytes] = /Name:\s+(\S+).*VmHWM:\s+(\d+)/s.exec(readProc(`${pid}/status`)) ?? [];
      if (name !== undefined) peaks.set(pid, { isServer: name.startsWith('temporal'), megabytes: kilobytes / 1024 });
    }
  }, 50);
  const [code] = await once(child, 'exit');
  clearInterval(sampling);
  if (code !== 0) throw new Error(`${args.join(' ')} exited with ${code}:\n${log}`);

  const sum = (isServer) =>
    [...peaks.values()].reduce((total, peak) => total + (peak.isServer === isServer ? peak.megabytes : 0), 0);
  return { seconds: (performance.now() - startedAt) / 1000, nodeMb: sum(false), serverMb: sum(true) };
};
