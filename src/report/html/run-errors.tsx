import { formatCount } from '../../common/text';
import type { RunReader } from '../../runs/reader';
import type { RunSummary } from '../../steps/summary';
import { clip, plural } from '../wording';
import type { ViewHref } from './row-section';
import { causeName, OTHER_CAUSES } from './row-tags';
import type { RunFigures } from './run-figures';

const MAX_MESSAGE = 400;

/** The first message of each of the summary's causes, by its name. */
export async function readErrorMessages(run: RunReader): Promise<Map<string, string>> {
  const { errors } = run.summary;
  const messages = new Map<string, string>();
  for await (const row of run.rowsAt(errors.map(({ firstIndex }) => firstIndex))) {
    for (const cause of errors.filter(({ firstIndex }) => firstIndex === row.index)) {
      const { error = '' } = row.scores.find(({ name }) => name === cause.scorer) ?? row;
      messages.set(causeName(cause), clip(error, MAX_MESSAGE));
    }
  }
  return messages;
}

interface ErrorsProps {
  errors: RunSummary['errors'];
  messages: Map<string, string>;
  figures: RunFigures;
  viewHref: ViewHref;
}

export function Errors({ errors, messages, figures, viewHref }: ErrorsProps) {
  const others = figures.otherCauses();
  return errors.length === 0 ? null : (
    <section id="errors" aria-label="Errors by cause">
      <h2>Errors by cause</h2>
      <ul class="card causes">
        {errors.map((error) => (
          <li>
            <p>
              <a href={viewHref({ cause: causeName(error) })} data-view>
                {plural(error.count, 'row')}
              </a>{' '}
              <span>
                <b class="error toned">{error.cause}</b> <span class="muted">in {error.scorer ?? 'the task'}</span>
              </span>
            </p>
            <code>{messages.get(causeName(error))}</code>
          </li>
        ))}
      </ul>
      {others.causes > 0 && (
        <p class="note">
          These are the {formatCount(errors.length)} commonest causes. Left out: {plural(others.causes, 'other cause')},
          with {plural(others.errors, 'error')}.{' '}
          <a href={viewHref({ cause: OTHER_CAUSES })} data-view>
            Show their rows
          </a>
        </p>
      )}
    </section>
  );
}
