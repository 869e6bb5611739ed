import { z } from 'zod';
import { parseOptions } from '../errors/options';
import type { Trace } from '../traces/trace';
import type { BuiltIn, BuiltInArgs } from './built-in';
import { createScorer, type MetricOptions, metricOptions, scorerName, skip } from './scorer';

export interface BuiltInMetricOptions extends MetricOptions {
  /** Default: the function's name in kebab-case, such as `input-tokens`. */
  name?: string;
}

const optionsSchema = z.strictObject({ ...metricOptions, name: scorerName.optional() });

function traceMetric(defaultName: string, better: BuiltIn['direction'], read: (trace: Trace) => number | undefined) {
  return (options: BuiltInMetricOptions = {}): BuiltIn => {
    const { name = defaultName, direction = better, ...settings } = parseOptions(defaultName, optionsSchema, options);
    return createScorer(
      { name, kind: 'metric', direction, ...settings },
      ({ trace }: BuiltInArgs) => read(trace) ?? skip(`The trace does not record ${defaultName.replace('-', ' ')}.`),
    );
  };
}

// A latency that is unknown throws when it is read, and is left out of a copy.
const latencyMetric = traceMetric('latency', 'lower', (trace) => ({ ...trace }).latencyMs);

/** The milliseconds that the task or the traced request took. Skips a row with a call in a batch. Lower is better. */
export const latency = (options?: BuiltInMetricOptions): BuiltIn =>
  Object.assign(latencyMetric(options), { isLatency: true as const });

/** Skips a trace with no usage. Lower is better. */
export const inputTokens = traceMetric('input-tokens', 'lower', (trace) => trace.usage?.inputTokens);

/** Skips a trace with no usage. Lower is better. */
export const outputTokens = traceMetric('output-tokens', 'lower', (trace) => trace.usage?.outputTokens);

/** The dollars that the task's calls cost. Skips a row with a call whose price is unknown. Lower is better. */
export const cost = traceMetric('cost', 'lower', (trace) => trace.cost);

/** The number of tool calls. Neither way is better unless `direction` says so. */
export const toolCalls = traceMetric('tool-calls', 'neutral', (trace) => trace.toolCalls.length);
