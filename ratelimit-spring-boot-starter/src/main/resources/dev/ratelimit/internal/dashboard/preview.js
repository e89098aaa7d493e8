// Shows what the server says that a change would do: each value, each end, and what follows it.

import { h } from './dom.js';
import { now, span } from './format.js';
import { note } from './parts.js';
import { labelOf, wordsFor } from './words.js';

/** @import {Effect, Stage} from './replies' */
/** @import {Step} from './writes.js' */

/** @param {Step[]} steps @param {string} duration as typed */
export function effectsOf(steps, duration) {
  const effects = steps.flatMap((step) => step.effects);
  if (!effects.length) return [note(steps.length ? 'Nothing in force would change.' : 'Nothing would change yet.')];
  const lasts = effects.every(({ before, after }) => before.length === 1 && after.length === 1);
  const returns = duration && effects.every(isInterlude);
  const rows = steps.flatMap(({ write, effects }) =>
    effects.map(({ rule, field, before, after }) => [
      change(
        write.label ?? (rule ? `Under ${rule}` : labelOf(field)),
        wordsFor(field, before[0].value) + (before[0].until ? ` (${left(before[0].until)} left)` : ''),
        wordsFor(field, after[0].value),
      ),
      !lasts && !returns && h('div.note.course', {}, after.map((stage, at) => stageOf(field, stage, at)).join(', ')),
    ]),
  );
  const [{ field, before }] = effects;
  const back = effects.length === 1 ? ` What follows: ${wordsFor(field, before[0].value)}.` : '';
  return [
    ...rows.flat(),
    returns && note(`For ${duration}. Then it undoes itself.${back}`),
    lasts && note('From now on, until someone changes it.'),
    steps.length === 1 && !steps[0].shared && note(`Only on the instance ${steps[0].write.instance}, until it stops.`),
  ];
}

/** @param {string} what @param {string} from @param {string} to */
export function change(what, from, to) {
  return h(
    'div.change',
    {},
    h('span', {}, what),
    h('span', {}, h('span.muted', {}, `${from} → `), h('strong', {}, to)),
  );
}

/** Whether one lasting value gives way to another, and then comes back. @param {Effect} effect */
function isInterlude({ before, after }) {
  return before.length === 1 && after.length === 2 && after[1].value === before[0].value;
}

/** @param {string} field @param {Stage} stage @param {number} at */
function stageOf(field, { value, until }, at) {
  if (at === 0) return until ? `ends in ${left(until)}` : 'no end';
  return `then ${wordsFor(field, value)}${until ? ` until ${left(until)} from now` : ''}`;
}

/** @param {string} until */
function left(until) {
  return span((Date.parse(until) - now()) / 1000);
}
