/** A script that scrolls each long text to its first mark: when the page loads, and when its row is opened. */
export const REVEAL_MARKS = `{
  function reveal(within) {
    for (const text of within.querySelectorAll('pre')) {
      const mark = text.querySelector('mark, ins, del');
      if (mark && mark.offsetTop > text.clientHeight - 30) text.scrollTop = mark.offsetTop - text.clientHeight / 3;
    }
  }
  addEventListener('toggle', ({ target }) => target.matches('.row[open]') && reveal(target), true);
  for (const detail of document.querySelectorAll('.card > .detail')) reveal(detail);
}`;
