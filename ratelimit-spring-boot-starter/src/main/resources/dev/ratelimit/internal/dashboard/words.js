// The endpoints speak to programs. This says the same in the words of the page.

import { capital, clock } from './format.js';

/** @type {Record<string, string>} */
export const MODES = { enforce: 'Enforcing', shadow: 'Shadow only', off: 'Switched off' };

/** @type {Record<string, string>} */
const LABELS = { when: 'When all of', unless: 'Unless any of', banned: 'Ban', bannedUntil: 'Banned until' };
/** @type {Record<string, (value: string) => string>} */
const VALUES = { state: capital, mode: (mode) => MODES[mode], scale: (scale) => `× ${scale}`, banned: () => 'Banned' };
/** @type {Record<string, string>} */
const ABSENT = { state: 'No such rule', banned: 'No ban', plan: 'their usual one' };
const FIELD = /The field '([^']*)'/;
const ADVICE_FOR_PROGRAMS = /\b(GET|DELETE|undoAt|with ip|either client|the scope '|or remove it)\b/;

/** @param {string} field */
export function labelOf(field) {
  return LABELS[field] ?? capital(field.replaceAll('-', ' ').replace('plans.', 'limit on '));
}

/** @param {string} field @param {string | null} [value] */
export function wordsFor(field, value) {
  return value ? (VALUES[field]?.(value) ?? value) : (ABSENT[field] ?? 'none');
}

/** The field of the call that an error is about. @param {string} message */
export function blamedIn(message) {
  return message.match(FIELD)?.[1];
}

/** @param {string} message an error of the server's @param {string} [label] of the field that it is about */
export function plainly(message, label) {
  return message
    .split(/(?<=\.) (?=[A-Z])/)
    .filter((sentence, at) => at === 0 || !ADVICE_FOR_PROGRAMS.test(sentence))
    .join(' ')
    .replace(FIELD, label ? `“${label}”` : 'What you typed')
    .replace('leave it out', 'leave it empty')
    .replace(/break (rule|plan):/, 'break the $1 ')
    .replace(/break assignment:/, 'break the plan of ')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => clock(time));
}
