// Runs the built command line in this process, outside Jest's sandbox, where its libraries have loaded already.
const { resolve, sep } = require('node:path');

const DIST = resolve(__dirname, '../../dist') + sep;
let latest = Promise.resolve();

/** Commands take turns, since each has the process's folder, variables and streams to itself. */
exports.runInProcess = (...command) => (latest = Promise.allSettled([latest]).then(() => run(...command)));

async function run(args, folder, env) {
  const { argv, env: ownEnv, stdout, stderr } = process;
  const [ownFolder, writeStdout, writeStderr] = [process.cwd(), stdout.write, stderr.write];
  const output = { stdout: '', stderr: '' };
  const collect = (stream) => (text, onWritten) => {
    output[stream] += text;
    if (typeof onWritten === 'function') onWritten();
    return true;
  };

  process.chdir(folder);
  process.argv = [process.execPath, 'temporal-evals', ...args];
  process.env = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
  [stdout.write, stderr.write] = [collect('stdout'), collect('stderr')];
  try {
    await require(`${DIST}cli/program`)
      .runProgram()
      .catch(require(`${DIST}cli/explain`).explain);
    return { code: require(`${DIST}cli/exit-codes`).exitCode(), ...output };
  } finally {
    // No state of ours, and no file of the user's, outlives a command.
    for (const path of Object.keys(require.cache))
      if (path.startsWith(DIST) || path.startsWith(process.cwd() + sep)) delete require.cache[path];
    module.children.length = 0;
    [stdout.write, stderr.write] = [writeStdout, writeStderr];
    Object.assign(process, { argv, env: ownEnv });
    process.chdir(ownFolder);
  }
}
