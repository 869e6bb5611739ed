import { Catalog } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { faultOf } from '../../engine/publishing/channel';
import { invalidInput } from '../../errors/errors';
import { nameDestinations } from '../../publish/destination';
import { sendSample } from '../../publish/sample';
import { EXIT, raiseExitCode } from '../exit-codes';
import { paint, print } from '../terminal';

/** Sends one sample to each destination, with no retry. It needs neither Temporal nor the store. */
export async function test(file: string, { key }: { key?: string }): Promise<void> {
  const catalog = new Catalog(await loadDefinitions([file]), file);
  const chosen = key === undefined ? catalog.scheduled() : [catalog.find(key) ?? catalog.get('monitor', key)];
  const definitions = chosen.filter(({ publish }) => publish.length > 0);
  if (definitions.length === 0) {
    const lacking = key === undefined ? `No monitor or evaluation in ${file} has a` : `"${key}" has no`;
    throw invalidInput(`${lacking} destination. Add one, as in publish: [slack(url)].`);
  }
  for (const definition of definitions) {
    for (const { name, destination } of nameDestinations(definition.publish)) {
      const fault = await faultOf(() => sendSample(destination, definition));
      if (fault !== undefined) raiseExitCode(EXIT.failed);
      const outcome = fault === undefined ? 'took the sample' : `failed: ${fault.cause}`;
      await print(
        `${fault === undefined ? paint('green', '✓') : paint('red', '✗')} ${definition.key}: ${name} ${outcome}`,
      );
    }
  }
}
