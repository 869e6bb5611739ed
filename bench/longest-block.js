// Loaded into a command with --require. It notes the longest time, in seconds, for which the event loop stood still.
const { writeFileSync } = require('node:fs');
const { monitorEventLoopDelay } = require('node:perf_hooks');

const delays = monitorEventLoopDelay();
delays.enable();
process.on('exit', () => writeFileSync('longest-block', String(delays.max / 1e9)));
