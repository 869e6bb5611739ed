import { piecesOf, type Piece } from '../../analysis/text-difference';
import { withoutMedia } from '../../models/transcript';
import { isRecord, parseJson } from '../../text/json';
import { readable, readableText } from '../readable';
import { Field } from './page';

/** The value with its fields in the order in which another has them. */
function inOrderOf(model: unknown, value: unknown): unknown {
  if (Array.isArray(model) && Array.isArray(value)) return value.map((item, at) => inOrderOf(model[at], item));
  if (!isRecord(model) || !isRecord(value)) return value;
  const names = new Set([...Object.keys(model).filter((name) => Object.hasOwn(value, name)), ...Object.keys(value)]);
  return Object.fromEntries([...names].map((name) => [name, inOrderOf(model[name], value[name])]));
}

/** Two objects get a line for each field, and images a placeholder, unless that would hide their difference. */
function toCompare(base: string, candidate: string): [string, string] {
  const areObjects = [base, candidate].every((text) => readableText(text) !== text);
  const was = withoutMedia(areObjects ? readableText(base) : base);
  const is = withoutMedia(areObjects ? readable(inOrderOf(parseJson(base), parseJson(candidate))) : candidate);
  return was === is && base !== candidate ? [base, candidate] : [was, is];
}

/** Two outputs side by side, each with the words marked that the other lacks. */
export function Difference(outputs: { base: string; candidate: string }) {
  const [base, candidate] = toCompare(outputs.base, outputs.candidate);
  const pieces = piecesOf(base, candidate).filter(({ text }) => text !== '');
  const side = (name: string, own: Piece['only'], Mark: 'del' | 'ins') => (
    <Field name={name} text={own === 'base' ? base : candidate}>
      {pieces.map(({ text, only }) => (only === undefined ? text : only === own && <Mark>{text}</Mark>))}
    </Field>
  );
  return (
    <div class="beside">
      {side('Baseline', 'base', 'del')}
      {side(base === candidate ? 'Candidate, the same' : 'Candidate', 'candidate', 'ins')}
    </div>
  );
}
