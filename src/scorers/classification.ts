import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { asText, hashJson } from '../text/json';
import { clip } from '../text/text';
import { type BuiltIn, isBlank, quote } from './built-in';
import { comparableText } from './comparable-text';
import { type AnswerOptions, answerOptions, answerScorer, matchOrMiss } from './expected';

const NO_CLASS = '(none)';
const MAX_NAME_LENGTH = 200;

/** Emphasis, code marks or quotes around a whole text. */
const WRAPPED = /^(?:(\*\*|__|[*_`"'])(?<inner>.+)\1|[“‘](?<quoted>.+)[”’])$/;
const FULL_STOP = /(?<=[^.!])[.!。]$/;
/** Only these words are dropped, since a class may have a colon of its own, as `Hardware: other` does. */
const HEADING =
  /^\**(?:(?:final )?answer|category|class|classification|intent|label|sentiment|topic)\**:(?:\*\*)? ?(?=.)/i;

/** The class that a value names: `**Label:** "Spam".` names `Spam`. */
function classOf(value: unknown): string {
  if (isBlank(value)) return NO_CLASS;
  // A pattern that repeats can overflow V8's stack on megabytes of space.
  const text = comparableText(asText(value))
    .trim()
    .replace(/\s(?=\s)/g, '')
    .replace(/\s/g, ' ');
  // The hash keeps apart two long texts that begin alike.
  if (text.length > MAX_NAME_LENGTH)
    return `${clip(text, MAX_NAME_LENGTH)} ${hashJson(text.toLowerCase()).slice(0, 8)}`;
  return undecorated(text);
}

function undecorated(text: string): string {
  const { inner, quoted } = WRAPPED.exec(text)?.groups ?? {};
  const barer = (inner ?? quoted ?? text.replace(HEADING, '').replace(FULL_STOP, '')).trim();
  return barer === text || barer === '' ? text : undecorated(barer);
}

/**
 * Passes when the output names the class in `expectedOutput`, in any case. `show` and the report then add a
 * confusion matrix, each class's precision, recall and F1, and macro F1.
 */
export function classification<Output = unknown>(options: AnswerOptions<Output> = {}): BuiltIn<Output> {
  const { select, ...common } = parseOptions('classification', z.strictObject(answerOptions), options);
  // A row with nothing to select must still reach the matrix, or its class's recall would look better than it is.
  const selectOrNull = select && (async (output: never) => (await select(output)) ?? null);

  return answerScorer(
    { ...common, select: selectOrNull },
    {
      name: 'classification',
      classifies: true,
      skipsBlank: true,
      against(output) {
        const predicted = classOf(output);
        return (answer) => {
          const expected = classOf(answer);
          const matches = predicted.toLowerCase() === expected.toLowerCase();
          const verdict = matchOrMiss(matches, () => `Expected ${quote(expected)}, got ${quote(predicted)}.`);
          return { ...verdict, classes: { expected, predicted } };
        };
      },
    },
  );
}
