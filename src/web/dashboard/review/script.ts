/**
 * Takes the reader through the page's queue of rows, and loads the page again for the next queue. The store alone says
 * what is annotated, so nothing is lost with the tab but the chance to undo.
 */
export const REVIEW_SCRIPT = `{
  const [bar, place, said, count] = ['bar', 'row', 'said', 'count'].map((id) => document.getElementById('review-' + id));
  const control = (name) => bar.querySelector('[name=' + name + ']');
  const [note, author] = [control('note'), control('author')];
  const state = JSON.parse(bar.dataset.state);
  const { scorer, queue } = state;
  const done = JSON.parse(sessionStorage.getItem(location.search) ?? '[]');
  author.value = localStorage.getItem('author') ?? '';

  const shown = () => JSON.parse(place.querySelector('[data-subject]')?.dataset.subject ?? 'null');

  async function ask(address, options) {
    // The page's own address may hold a password, with which fetch refuses to work.
    const response = await fetch(location.origin + address, options).catch(() => {
      throw new Error('The server does not answer.');
    });
    if (response.ok) return response.json();
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    throw new Error(page.querySelector('.note')?.textContent ?? 'The server answers with status ' + response.status + '.');
  }

  const readRow = ({ run, index }) => ask('/review/row?' + new URLSearchParams({ run, index, scorer }));

  const save = (annotation) =>
    ask('/review/annotation', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ ...annotation, scorer }),
    });

  function show(html) {
    place.innerHTML = html;
    if (scrollY > place.offsetTop - bar.offsetHeight) scrollTo(0, 0);
  }

  async function showNext() {
    while (queue.length > 0) {
      const { html, isAnnotated } = await readRow(queue.shift());
      if (!isAnnotated) return show(html);
      // Someone else has got there first.
      state.annotated++;
    }
    place.replaceChildren();
    location.reload();
  }

  async function annotate(value) {
    const subject = shown();
    if (subject === null) return;
    const annotation = { ...subject, value, note: note.value, author: author.value };
    await save(annotation);
    done.push(annotation);
    state.annotated++;
    note.value = '';
    said.textContent = 'Saved as a ' + value + '.';
    remember();
    // Should the next row not come, this one must not be annotated again.
    await showNext().catch((error) => {
      place.replaceChildren();
      said.textContent += ' ' + error.message + ' Reload the page to go on.';
    });
  }

  async function undo() {
    const last = done.at(-1);
    if (last === undefined) return;
    const { html } = await readRow(last);
    await save({ ...last, value: null });
    done.pop();
    state.annotated--;
    const subject = shown();
    if (subject !== null) queue.unshift(subject);
    show(html);
    note.value = last.note;
    said.textContent = 'Took back the ' + last.value + '.';
    remember();
  }

  const remember = () => sessionStorage.setItem(location.search, JSON.stringify(done.slice(-100)));

  function refresh() {
    count.textContent = state.annotated.toLocaleString('en-US');
    for (const name of ['pass', 'fail']) control(name).ariaDisabled = shown() === null;
    control('undo').ariaDisabled = done.length === 0;
  }

  /** A key that comes before the next row does is dropped, as it would judge a row that nobody has seen. */
  async function act(name) {
    if (place.ariaBusy) return;
    place.ariaBusy = true;
    said.className = 'note';
    try {
      await (name === 'undo' ? undo() : annotate(name));
    } catch (error) {
      said.className = 'note bad toned';
      said.textContent = 'Not saved. ' + error.message;
    }
    refresh();
    place.ariaBusy = null;
  }

  for (const name of ['pass', 'fail', 'undo']) control(name).addEventListener('click', () => act(name));
  author.addEventListener('input', () => localStorage.setItem('author', author.value));
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
    if (event.target.matches('input')) {
      if (event.key === 'Enter' || event.key === 'Escape') event.target.blur();
      return;
    }
    const name = { p: 'pass', f: 'fail', u: 'undo', n: 'note' }[event.key.toLowerCase()];
    if (name === undefined) return;
    event.preventDefault();
    if (name === 'note') note.focus();
    else act(name);
  });
  refresh();
}`;
