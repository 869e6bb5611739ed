// Has the last release's own code fill a store, and keeps its dump with what that code prints of it. It needs sqlite3, or
// pg_dump where EVALS_DATABASE_URL names an empty PostgreSQL database. Usage: node scripts/record-fixtures.js FOLDER
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } = require('node:fs');
const { createServer } = require('node:http');
const { hostname, tmpdir } = require('node:os');
const { join, resolve } = require('node:path');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { folder: released } = require('./build-released');

const fixtures = resolve(process.argv[2]);
const postgres = process.env.EVALS_DATABASE_URL;
const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'fixtures-')));
const FILE = 'kept.eval.js';
const WINDOW = 'watched-2026-01-01T01:00:00Z';
const traceId = (number) => String(number).padStart(32, '0');
const portable = (content) => content.replaceAll(cwd, '/project').replaceAll(`"${hostname()}"`, '"laptop"');

function traces() {
  const messages = (role, content) => ({ stringValue: JSON.stringify([{ role, parts: [{ type: 'text', content }] }]) });
  const spans = [1, 2, 3, 4].map((number) => ({
    traceId: traceId(number),
    spanId: traceId(number).slice(16),
    name: 'chat',
    startTimeUnixNano: `${Date.UTC(2026, 0, 1, 0, number)}000000`,
    endTimeUnixNano: `${Date.UTC(2026, 0, 1, 0, number, 1)}000000`,
    attributes: [
      { key: 'gen_ai.operation.name', value: { stringValue: 'chat' } },
      { key: 'gen_ai.input.messages', value: messages('user', `t${number}`) },
      { key: 'gen_ai.output.messages', value: messages('assistant', 'No.') },
    ],
  }));
  return JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
}

function start(command, FAULT) {
  const args = [join(released, 'dist/cli/main.js'), ...command.split(' ')];
  const env = { ...process.env, FAULT };
  return spawn(process.execPath, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
}

async function cli(command, { fault, exits = 0 } = {}) {
  const child = start(command, fault);
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (code !== exits) throw new Error(`"${command}" ended with ${code}:\n${stdout}`);
  return stdout;
}

async function fill() {
  await cli(`run ${FILE} --id base --cache --label branch=main`);
  await cli(`run ${FILE} --id trials --trials 2 --baseline base`, { fault: 'refuse judge q2', exits: 1 });
  writeFileSync(join(cwd, 'verdicts.csv'), 'id,value,note,author\nr0,pass,,a\nr1,fail,Not the answer,a\nr1,fail,,b\n');
  await cli('annotate base verdicts.csv --scorer right');
  await cli('rescore base --id rescored');
  await cli(`run ${FILE} --id unloaded`, { fault: 'dataset', exits: 2 });

  writeFileSync(join(cwd, 'traces.json'), traces());
  await cli('traces import traces.json');
  await cli(`monitor run ${FILE} --id ${WINDOW} --from 2026-01-01T00:00:00Z --to 2026-01-01T01:00:00Z`, { exits: 1 });
  await cli(`forget --trace ${traceId(4)}`);

  const killed = start(`run ${FILE} --id killed`, 'hang judge q2');
  while (!existsSync(join(cwd, 'hanging'))) await sleep(100);
  await sleep(1000);
  process.kill(-killed.pid, 'SIGKILL');
}

function dump() {
  const flags = ['--inserts', '--no-owner', '--no-privileges', '--no-comments'];
  const [program, ...args] = postgres ? ['pg_dump', ...flags, postgres] : ['sqlite3', '.evals/evals.db', '.dump'];
  return execFileSync(program, args, { cwd, encoding: 'utf8' }).replace(/^(--.*|\\.*|SET .*|SELECT pg_.*|)\n/gm, '');
}

async function record() {
  // It is down, so the alert stays in its queue.
  const hook = createServer((_, response) => response.writeHead(503).end()).listen(0, '127.0.0.1');
  await once(hook, 'listening');
  process.env.HOOK_URL = `http://127.0.0.1:${hook.address().port}`;
  cpSync(join(fixtures, FILE), join(cwd, FILE));
  await fill().finally(() => hook.close());

  const suffix = postgres ? '.postgres' : '';
  // Before anything reads the killed run, which would close it.
  writeFileSync(join(fixtures, `store${suffix}.sql`), portable(dump()));
  const reads = ['base', 'trials', 'rescored', 'unloaded', 'killed', WINDOW]
    .flatMap((id) => [`show ${id} --json`, `show ${id} --rows --json`])
    .concat('traces list --json');
  const lines = [];
  for (const command of reads) {
    const printed = (await cli(command)).split('\n').filter(Boolean);
    lines.push(`{"command":"${command}","printed":[${printed.join(',')}]}\n`);
  }
  writeFileSync(join(fixtures, `printed${suffix}.jsonl`), portable(lines.join('')));
  if (postgres) return;
  await cli('report trials bundle');
  rmSync(join(cwd, 'bundle/report.html'));
  cpSync(join(cwd, 'bundle'), join(fixtures, 'bundle'), { recursive: true });
  const manifest = join(fixtures, 'bundle/run.json');
  writeFileSync(manifest, portable(readFileSync(manifest, 'utf8')));
}

record().finally(() => rmSync(cwd, { recursive: true }));
