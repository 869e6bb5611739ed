// Takes a reviewer through the rows. The store alone says what is annotated, so nothing is lost with the tab but the
// chance to undo.
import type {
  Label,
  NextRequest,
  NextRow,
  Queue,
  Receipt,
  Reviewer,
  RowAddress,
} from '../../web/dashboard/review/protocol';
import { ask, byId, closest, messageOf } from '../dom';

/** Nobody reads a row this fast, so a key that comes sooner was meant for the last one. */
const READING_MS = 400;
const MAX_UNDOS = 100;

const bar = byId('review-bar', HTMLElement);
const place = byId('review-row', HTMLElement);
const said = byId('review-said', HTMLElement);
const note = byId('note', HTMLInputElement);
const correction = byId('correction', HTMLTextAreaElement);
const author = byId('author', HTMLInputElement);
const ownLabels = byId('own-labels', HTMLDetailsElement);
const button = (id: string) => byId(id, HTMLButtonElement);

const target = bar.dataset.target ?? '';
const scorer = new URLSearchParams(target).get('scorer');
const done = JSON.parse(sessionStorage.getItem(target) ?? '[]') as { label: Label; receipt: Receipt }[];
let queue: Queue | undefined;
let shown: NextRow['shown'];

/** Each browser is a reviewer of its own, so that people who type no name do not overwrite each other. */
const browser = localStorage.getItem('reviewer') ?? `reviewer-${Math.random().toString(36).slice(2, 10)}`;
localStorage.setItem('reviewer', browser);
author.placeholder = browser;
author.value = localStorage.getItem('author') ?? '';
const reviewer = (): Reviewer => ({ browser, author: author.value });

const post = <Answer>(path: string, body: object): Promise<Answer> =>
  ask(`/review/${path}?${target}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });

function say(text: string, isProblem = false): void {
  said.className = isProblem ? 'note bad toned' : 'note';
  said.textContent = text;
}

function fill(label?: Label): void {
  note.value = label?.note ?? '';
  correction.value = label?.expectedOutput ?? '';
}

async function listOwnLabels(): Promise<void> {
  if (!ownLabels.open) return;
  const list = byId('own-list', HTMLElement);
  try {
    list.innerHTML = await post<string>('own', reviewer());
  } catch (error) {
    list.textContent = messageOf(error);
  }
}

/** Shows the next row, or else this one. If it does not come, the last must not be labelled again. */
async function show(row?: RowAddress): Promise<void> {
  const request: NextRequest = { ...reviewer(), queue, row };
  try {
    const next = await post<NextRow>('next', request);
    ({ queue, shown } = next);
    place.innerHTML = next.html;
    byId('review-count', HTMLElement).textContent = queue.annotated.toLocaleString('en-US');
    byId('review-total', HTMLElement).textContent = queue.scored.toLocaleString('en-US');
  } catch (error) {
    shown = undefined;
    place.replaceChildren();
    say(`${said.textContent} ${messageOf(error)} Reload the page to go on.`, true);
  }
  fill(shown?.label);
  if (scrollY > place.offsetTop - bar.offsetHeight) scrollTo(0, 0);
  void listOwnLabels();
}

const keepUndos = (): void => sessionStorage.setItem(target, JSON.stringify(done.slice(-MAX_UNDOS)));

async function annotate(value: Label['value']): Promise<void> {
  if (shown === undefined) return;
  const label = { value, note: note.value, expectedOutput: correction.value };
  done.push({ label, receipt: await post<Receipt>('annotation', { ...shown.row, ...reviewer(), ...label, scorer }) });
  say(`Saved as a ${value}.`);
  await show();
}

async function undo(): Promise<void> {
  const last = done.at(-1);
  if (last === undefined) return;
  const { label, receipt } = last;
  const isUndone = await post<boolean>('undo', receipt);
  done.pop();
  say(isUndone ? `Took back the ${label.value}.` : 'This row was labelled again since, and that label stands.');
  await show(receipt);
  if (shown?.label === undefined) fill(label);
}

/** Does one thing at a time, and drops what comes meanwhile, as it would judge a row that nobody has seen. */
async function act(work: () => Promise<void>, pauseMs = READING_MS): Promise<void> {
  if (place.ariaBusy) return;
  place.ariaBusy = 'true';
  await work().catch((error: unknown) => say(`Not saved. ${messageOf(error)}`, true));
  for (const id of ['pass', 'fail', 'copy-output']) button(id).ariaDisabled = String(shown === undefined);
  button('undo').ariaDisabled = String(done.length === 0);
  setTimeout(() => (place.ariaBusy = null), pauseMs);
  keepUndos();
}

const KEYS: Record<string, () => void> = {
  p: () => void act(() => annotate('pass')),
  f: () => void act(() => annotate('fail')),
  u: () => void act(undo),
  n: () => note.focus(),
  c: () => correction.focus(),
};

for (const id of ['pass', 'fail', 'undo'])
  button(id).addEventListener('click', () => KEYS[button(id).ariaKeyShortcuts ?? '']?.());

button('copy-output').addEventListener('click', () => {
  correction.value ||= shown?.output ?? '';
  correction.focus();
});

addEventListener('keydown', (event) => {
  if (event.isComposing) return;
  const field = closest(event, 'input, textarea');
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
  if (event.key === 'Escape' || (event.key === 'Enter' && !(field === correction && isPlain))) field?.blur();
  const action = KEYS[event.key.toLowerCase()];
  if (field !== null || !isPlain || event.repeat || action === undefined) return;
  event.preventDefault();
  action();
});

author.addEventListener('input', () => localStorage.setItem('author', author.value));
author.addEventListener('change', () => {
  queue = undefined;
  void listOwnLabels();
});

ownLabels.addEventListener('toggle', () => void listOwnLabels());
ownLabels.addEventListener('click', (event) => {
  const row = closest(event, '[data-row]')?.dataset.row;
  if (row === undefined) return;
  say('');
  void act(() => show(JSON.parse(row) as RowAddress));
});

void act(() => show(), 0);
