const { ask, rows } = require('./ask');

const queue = rows.values();
async function lane() {
  for (const { input, expectedOutput } of queue) if ((await ask(input)) !== expectedOutput) process.exit(1);
}
Promise.all(Array.from({ length: 32 }, lane)).then(() => process.exit(0));
