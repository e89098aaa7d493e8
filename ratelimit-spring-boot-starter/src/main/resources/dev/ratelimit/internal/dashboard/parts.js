// The pieces that the screens are made of.

import { canWrite } from './api.js';
import { h, keyOf } from './dom.js';
import { isPartial, reach } from './fleet.js';
import { ago, clock, ends, number } from './format.js';

/** @import {Content, Part} from './dom.js' */
/** @import {Ending, Endpoint, Overview} from './replies' */
/** @typedef {'good' | 'warn' | 'bad' | 'info' | 'plain'} Tone */

/** The label of the one count that a global rule has. */
export const EVERYONE = 'everyone';

/** @param {string} title @param {Content} [about] @param {Content} [actions] */
export function heading(title, about, actions) {
  return h('div.heading', {}, h('div', {}, h('h1', {}, title), h('p.muted', {}, about)), h('div.row', {}, actions));
}

/** @param {string} title @param {Content} aside @param {...Content} content */
export function card(title, aside, ...content) {
  const top = h('div.card-top', {}, h('h2', {}, title), h('div.muted', {}, aside));
  return h('section.card', { key: title, 'aria-label': title }, top, ...content);
}

/**
 * On a phone, each row becomes a block, and its cells show their titles. A row is known by its first cell, so that
 * the focus stays with it when others come and go.
 * @param {string[]} titles one that starts with `#` is of numbers, and an empty one of buttons
 * @param {Content[][]} rows
 * @param {string} [whenEmpty]
 */
export function table(titles, rows, whenEmpty = '') {
  if (!rows.length) return empty(whenEmpty);
  const names = titles.map((title) => title.replace('#', ''));
  const styles = titles.map((title) => (title.startsWith('#') ? '.number' : title ? '' : '.buttons'));
  const head = names.map((name, at) => h(`${name ? 'th' : 'td'}${styles[at]}`, {}, name));
  /** @param {Content} cell @param {number} at */
  const cellOf = (cell, at) => h(`td${styles[at]}`, { 'data-title': names[at] }, h('div', {}, cell));
  const body = rows.map((cells) => h('tr', { key: keyOf(cells[0]) }, cells.map(cellOf)));
  return h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body));
}

/** @param {string} text */
export function empty(text) {
  return h('p.empty', {}, text);
}

/** @param {Tone} tone @param {string} text */
export function badge(tone, text) {
  return h(`span.badge.${tone}`, {}, text);
}

/** @param {Tone} tone @param {string} title @param {Content} text @param {Content} [action] */
export function notice(tone, title, text, action) {
  return h(`div.notice.${tone}`, { key: title }, h('div', {}, h('strong', {}, title), ' ', text), action);
}

/** A second, quieter line. @param {...Content} content */
export function note(...content) {
  return h('div.note', {}, ...content);
}

/** @param {string} text */
export function code(text) {
  return h('code', {}, text);
}

/** @param {string} text @param {...string} route */
export function link(text, ...route) {
  return h('a', { href: `#/${route.map(encodeURIComponent).join('/')}` }, text);
}

/** @param {{client: string, handle?: string}} row */
export function clientLink({ client, handle }) {
  if (handle && client === EVERYONE) return link('All callers together', 'clients', handle);
  // Masked ids can look alike. The start of the handle tells them apart.
  const hint = handle && client.includes('*') && h('span.note', {}, ` ${handle.slice(0, 8)}`);
  return h('span.mono', {}, handle ? link(client, 'clients', handle) : client, hint);
}

/**
 * A button that leads to a write, and is off while the endpoint is read-only.
 * @param {Endpoint} endpoint
 * @param {string} text
 * @param {() => void} onclick
 * @param {{style?: string, of?: string}} [options] `of` names the row, for someone who cannot see it
 */
export function action(endpoint, text, onclick, { style = 'plain', of } = {}) {
  const disabled = !canWrite(endpoint);
  const title = disabled && `The endpoint ${endpoint} is read-only for you`;
  return h(`button.${style}`, { type: 'button', onclick, disabled, title, 'aria-label': of && `${text} ${of}` }, text);
}

/** A count that stands out unless it is zero. @param {number} value @param {Tone} tone */
export function figure(value, tone) {
  return h(value ? `span.figure.${tone}` : 'span.muted', {}, number(value));
}

/** @param {number} share from 0 to 1 @param {Tone} tone */
export function bar(share, tone) {
  return h(`div.bar.${tone}`, { 'aria-hidden': true }, h('div', { style: { width: `${100 * share}%` } }));
}

/** @param {string} time @returns {Part[]} */
export function when(time) {
  return [h('time', { datetime: time }, ago(time)), note(clock(time))];
}

/** Each end of a value, and what follows. @param {Ending} [first] @param {(value?: string) => string | undefined} [words] */
export function ending(first, words = (value) => value) {
  const course = [];
  for (let end = first; end; end = end.next) {
    course.push(ends(end.until), words(end.then) && `then ${words(end.then)}`);
  }
  return first && note(course.filter(Boolean).join(', ').replaceAll(', ends', ', which ends'));
}

/** Whom and what time the counts cover. @param {Overview} overview */
export function coverage(overview) {
  const { fleet, instances = [] } = overview;
  if (fleet.state === 'off') return 'This instance, since it started';
  const reporting = instances.every((instance) => !instance.silent && !instance.inForce);
  if (fleet.state === 'shared') return `Last hour, ${reporting ? 'every instance' : 'as far as instances reported'}`;
  return `Last hour, ${reach(overview)}`;
}

/** Says that nothing happened, of no more instances than are known. @param {string} text @param {Overview} overview */
export function nothing(text, overview) {
  return isPartial(overview) ? `${text}, on ${reach(overview)}. The rest is unknown.` : `${text}.`;
}
