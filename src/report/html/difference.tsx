import { diffArrays } from 'diff';
import { sharedStart } from '../../analysis/text-difference';
import { Field } from './page';

/** The work grows with the square of this. Texts that differ more get one mark, from the first change to the last. */
const MAX_EDITS = 120;

/** A word, a run of spaces, or any other character. Chinese and Japanese have no spaces, so they go by character. */
const TOKEN = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}]){1,100}|\s+|./gsu;

export interface Piece {
  text: string;
  /** Unset if both texts have it. */
  only?: 'base' | 'candidate';
}

export function piecesOf(base: string, candidate: string): Piece[] {
  const [was, is] = [base.match(TOKEN) ?? [], candidate.match(TOKEN) ?? []];
  const changes = diffArrays(was, is, { maxEditLength: MAX_EDITS });
  if (changes === undefined) return outerPieces(was, is);
  return changes.map(({ value, added, removed }) => ({
    text: value.join(''),
    only: added ? 'candidate' : removed ? 'base' : undefined,
  }));
}

function outerPieces(was: string[], is: string[]): Piece[] {
  const start = sharedStart(was, is);
  const end = sharedStart(was.slice(start).reverse(), is.slice(start).reverse());
  return [
    { text: was.slice(0, start).join('') },
    { text: was.slice(start, was.length - end).join(''), only: 'base' },
    { text: is.slice(start, is.length - end).join(''), only: 'candidate' },
    { text: is.slice(is.length - end).join('') },
  ];
}

/** Two outputs side by side, each with the words marked that the other lacks. */
export function Difference({ base, candidate }: { base: string; candidate: string }) {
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
