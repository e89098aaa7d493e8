// The form controls that both halves of the page use.

import { h } from './dom.js';

/**
 * A control with its label, and below it a hint or what is wrong.
 * @param {string} label
 * @param {import('./dom.js').Description} control with an `id`
 * @param {string} hint
 * @param {string} [error]
 */
export function field(label, control, hint, error) {
  const id = control.props.id;
  const props = { ...control.props, 'aria-describedby': `${id}-about`, 'aria-invalid': error ? 'true' : undefined };
  return h(
    'div.field',
    {},
    h('label', { for: id }, label),
    { ...control, props },
    h(error ? 'p.note.error' : 'p.note', { id: `${id}-about`, 'aria-live': 'polite' }, error || hint),
  );
}

/**
 * @param {string} id
 * @param {Record<string, {label: string, hint: string}>} options by value
 * @param {string} value
 * @param {(value: string) => void} onChoice
 */
export function select(id, options, value, onChoice) {
  const onchange = (/** @type {Event} */ event) => onChoice(valueIn(event));
  return h(
    'select',
    // Otherwise Back restores the list's old choice, and tells the page nothing.
    { id, value, onchange, autocomplete: 'off' },
    Object.entries(options).map(([value, option]) => h('option', { value }, option.label)),
  );
}

/** @param {Event} event of a field */
export function valueIn(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}

/**
 * Choices that outlast a visit to another page, such as the dashboard, and Back.
 * @template {Record<string, string>} T
 * @param {T} defaults
 * @returns {[T, (change: Partial<T>) => void]} the choices, and the way to change them
 */
export function remembered(defaults) {
  const chosen = { ...defaults, ...history.state };
  return [
    chosen,
    (change) => {
      Object.assign(chosen, change);
      history.replaceState({ ...history.state, ...change }, '');
    },
  ];
}

/** A click handler that takes a double click as one click. @param {() => void} action */
export function once(action) {
  return (/** @type {MouseEvent} */ event) => event.detail < 2 && action();
}
