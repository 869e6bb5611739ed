import { formatCount, plural } from '../../text/text';
import type { RunView } from '../views/run';
import type { ViewHref } from './row-section';
import { OTHER_CAUSES } from './row-tags';

export function Errors({ view, viewHref }: { view: RunView; viewHref: ViewHref }) {
  const { causes, others } = view.errors;
  return causes.length === 0 ? null : (
    <section id="errors" aria-label="Errors by cause">
      <h2>Errors by cause</h2>
      <ul class="card causes">
        {causes.map(({ name, cause, place, count, groups }) => (
          <li>
            <p>
              <a href={viewHref({ cause: name })} data-view>
                {plural(count, view.unit)}
              </a>{' '}
              <span>
                <b class="error toned">{cause}</b> <span class="muted">in {place}</span>
              </span>
            </p>
            <div>
              {groups.map(({ count, example, isMixed }) => (
                <div>
                  {(groups.length > 1 || isMixed) && (
                    <span class="muted">
                      {formatCount(count)} × {isMixed && 'various messages, such as '}
                    </span>
                  )}
                  <code>{example?.message}</code>
                </div>
              ))}
            </div>
          </li>
        ))}
      </ul>
      {others.causes > 0 && (
        <p class="note">
          These are the {formatCount(causes.length)} commonest causes. Left out: {plural(others.causes, 'other cause')},
          with {plural(others.errors, 'error')}.{' '}
          <a href={viewHref({ cause: OTHER_CAUSES })} data-view>
            Show their rows
          </a>
        </p>
      )}
    </section>
  );
}
