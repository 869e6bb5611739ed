import { Session } from '../../client/session';
import type { Catalog, Definition } from '../../definitions/definition';
import { shareParams } from '../../definitions/params';
import { invalidInput } from '../../errors/errors';
import { variantsOf } from '../../runs/variants';
import type { OutputOptions } from '../conclude';
import { inputFromFlags, type RunOptions, type Selection } from '../run-flags';
import { runLocally } from '../run-locally';

export function run(files: string[], options: RunOptions & { watch?: boolean }): Promise<void> {
  const { id, param, matrix, watch } = options;
  const variants = matrix && variantsOf(matrix, param);
  function plan(catalog: Catalog) {
    const evaluations = select(catalog, 'evaluation', options);
    // With no --param, a run that is continued keeps its own.
    const keepsParams = param === undefined && matrix === undefined && id !== undefined;
    // Every variant's params are checked. The first tells which names each evaluation takes.
    const [shares = []] = keepsParams
      ? []
      : (variants ?? [{ params: {} }]).map(({ params }) => shareParams(evaluations, { ...param, ...params }));
    const common = inputFromFlags(options);
    return evaluations.map((definition, position) => {
      const cache = common.cache ?? (watch && definition.cache === undefined ? true : undefined);
      const share = shares[position];
      const axes = share && matrix && withNamesOf(matrix, share);
      const params = share && withNamesOf(param ?? {}, share);
      const isVaried = axes !== undefined && Object.keys(axes).length > 0;
      return { evaluation: definition.key, params, ...common, cache, ...(isVaried && { matrix: axes }) };
    });
  }
  const evaluations = options.key === undefined ? 'all' : 'chosen';
  return Session.use((session) => runLocally(session, files, { ...options, evaluations }, plan));
}

const withNamesOf = <Value>(values: Record<string, Value>, named: object): Record<string, Value> =>
  Object.fromEntries(Object.entries(values).filter(([name]) => Object.hasOwn(named, name)));

export function runMonitors(
  file: string,
  options: Selection & OutputOptions & { from: Date; to: Date },
): Promise<void> {
  const { label: labels, from, to } = options;
  if (from >= to) throw invalidInput('--from must be before --to.');
  const window = { from: from.toISOString(), to: to.toISOString() };
  const plan = (catalog: Catalog) =>
    select(catalog, 'monitor', options).map(({ key }) => ({ monitor: key, window, labels }));
  return Session.use((session) => runLocally(session, [file], options, plan));
}

function select<Kind extends Definition['kind']>(catalog: Catalog, kind: Kind, { key, id }: Selection) {
  const selected = key === undefined ? catalog.all(kind) : [...new Set(key)].map((one) => catalog.get(kind, one));
  if (selected.length === 0) {
    const other =
      kind === 'monitor' ? 'evaluations. Use "temporal-evals run"' : 'monitors. Use "temporal-evals monitor run"';
    throw invalidInput(`There is no ${kind} to run, only ${other}.`);
  }
  if (id !== undefined && selected.length > 1) {
    throw invalidInput(`--id names one run. Choose one of ${selected.map((one) => one.key).join(', ')} with --key.`);
  }
  return selected;
}
