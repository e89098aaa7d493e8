// The fields of a dialog.

import { h } from './dom.js';
import { note } from './parts.js';

/** @typedef {Record<string, string>} Values */
/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} value at first
 * @property {[value: string, text: string][]} [options] make it a list to choose from
 * @property {[text: string, value: string][]} [shortcuts] buttons that fill it in
 * @property {string} [hint]
 * @property {string[]} [sentAs] what the server's errors call it, if not by its name
 */

/** The field that says how long a change holds. @type {Field} */
export const DURATION = {
  name: 'for',
  label: 'For',
  value: '10m',
  shortcuts: [
    ['10 minutes', '10m'],
    ['1 hour', '1h'],
    ['1 day', '1d'],
    ['No end', ''],
  ],
};

/** The part of a body that {@link DURATION} gives. @param {Values} values @returns {Values} */
export function durationOf(values) {
  return values.for ? { for: values.for } : {};
}

/** What a revert drops. Unless asked, it leaves a lasting change that lies beneath. @param {object} [temporary] @returns {Field[]} */
export function revertFields(temporary = {}) {
  /** @type {[string, string][]} */
  const options = [
    ['true', 'Only the temporary changes'],
    ['false', 'Every live change'],
  ];
  return Object.keys(temporary).length ? [{ name: 'temporary', label: 'Drop', value: 'true', options }] : [];
}

/** @param {Field} field */
export function idOf(field) {
  return `field-${field.name}`;
}

/** @param {Field} field @param {string} value @param {string | false | undefined} error @param {(changed: Values) => void} set */
export function fieldOf(field, value, error, set) {
  const id = idOf(field);
  const props = {
    id,
    value,
    'aria-invalid': Boolean(error),
    'aria-describedby': `${id}-about`,
    oninput: (/** @type {{target: HTMLInputElement}} */ event) => set({ [field.name]: event.target.value }),
  };
  const options = field.options?.map(([value, text]) => h('option', { value }, text));
  const chips = field.shortcuts?.map(([text, given]) =>
    chip(text, () => set({ [field.name]: given }), given === value),
  );
  return h(
    'div.field',
    {},
    h('label', { for: id }, field.label),
    h(
      'div.row',
      {},
      options
        ? h('select', { ...props, onchange: props.oninput }, options)
        : h('input.mono', { ...props, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' }),
      chips,
    ),
    h('div', { id: `${id}-about` }, error ? h('p.error', { role: 'alert' }, error) : field.hint && note(field.hint)),
  );
}

/** @param {string} text @param {() => void} onclick @param {boolean} [pressed] */
export function chip(text, onclick, pressed) {
  return h('button.chip', { type: 'button', onclick, 'aria-pressed': pressed }, text);
}
