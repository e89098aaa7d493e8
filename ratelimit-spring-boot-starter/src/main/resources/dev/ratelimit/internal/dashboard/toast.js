// Confirms a change, and offers to undo that very change.

import { asFailure } from './api.js';
import { h } from './dom.js';
import { refresh, screen } from './state.js';
import { plainly } from './words.js';
import { undo } from './writes.js';

/** @import {Made} from './writes.js' */

const SHOWN_MILLIS = 30_000;

/** @type {{text: string, made: Made[]} | undefined} */
let shown;
let timer = 0;

/** @param {string} text @param {Made[]} [made] */
export function showToast(text, made = []) {
  shown = { text, made };
  clearTimeout(timer);
  timer = setTimeout(dismiss, SHOWN_MILLIS);
  screen.draw();
}

export function toast() {
  if (!shown) return undefined;
  const { text, made } = shown;
  const onclick = async () => {
    showToast('Undoing…');
    await undo(made).then(
      (missed) => showToast(missed.length ? `Undone only in part. ${plainly(missed.join(' '))}` : 'Undone.'),
      (thrown) => showToast(plainly(asFailure(thrown).message)),
    );
    await refresh();
  };
  return h(
    'div.toast',
    {},
    h('span', {}, text),
    made.length > 0 && h('button', { type: 'button', onclick }, 'Undo'),
    h('button', { type: 'button', onclick: dismiss, 'aria-label': 'Dismiss' }, '×'),
  );
}

function dismiss() {
  shown = undefined;
  screen.draw();
}
