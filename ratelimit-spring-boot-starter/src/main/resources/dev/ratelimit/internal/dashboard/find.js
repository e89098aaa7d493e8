// Finding a client by whatever an operator has at hand: an id, an address, or what this page printed.

import { asFailure, ask } from './api.js';
import { liftBan, targetOf } from './client-edits.js';
import { h } from './dom.js';
import { clock } from './format.js';
import { action, clientLink, note } from './parts.js';
import { screen } from './state.js';
import { plainly } from './words.js';

/** @import {Target} from './client-edits.js' */
/** @import {Content} from './dom.js' */
/** @import {Client, Overview} from './replies' */

/** The route of a client who was searched for while the store could not tell their handle. */
export const FOUND = 'found';
/** Begins the route of an account, which its handle alone does not tell from a client. */
export const ACCOUNT = 'account-';
export const UNKNOWN = 'It is on no list, has nothing spent, and has not been refused in the last hour.';
const PRINTED = /\*\*\*|^h_[\w-]{2,17}$/;

/** What was typed, by the route that stands for it in the address bar. @type {Map<string, Target>} */
const typed = new Map();
/** Drawn each time, because what its buttons may do can change. @type {() => Content} */
let result = () => undefined;
let searches = 0;

addEventListener('hashchange', forget);

/** @param {Overview} overview */
export function findForm(overview) {
  const input = { id: 'find', required: true, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' };
  return h(
    'form.field.card-body',
    { onsubmit: find, role: 'search' },
    h('label', { for: 'find' }, 'Find a client'),
    h(
      'div.row',
      {},
      h('input.mono', { ...input, placeholder: 'API key, user name, address or handle' }),
      h('button.primary', {}, 'Find'),
      Object.values(overview.rules).some((rule) => rule.key.includes('account')) &&
        h('button', { name: 'account' }, 'Find account'),
    ),
    h('div.field', { role: 'status' }, result()),
  );
}

/** Whom a route stands for, if that is still known. @param {string} route @returns {Target | undefined} */
export function targetAt(route) {
  if (typed.has(route) || route === FOUND) return typed.get(route);
  return route.startsWith(ACCOUNT) ? { account: route.slice(ACCOUNT.length) } : { client: route };
}

function forget() {
  result = () => undefined;
  return ++searches;
}

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function find(event) {
  event.preventDefault();
  const search = forget();
  const text = event.target.querySelector('input')?.value.trim() ?? '';
  const targets = spellings(text, event.submitter?.getAttribute('name') === 'account');
  try {
    const replies = await Promise.all(targets.map((query) => ask('ratelimitclients', { query })));
    const found = replies.map(({ body }, at) => ({ ...body, target: targets[at] }));
    if (search === searches) result = found[0].handle ? choose(found, PRINTED.test(text)) : () => block(found[0]);
  } catch (thrown) {
    const { body, message } = asFailure(thrown);
    if (search !== searches) return;
    if (body?.recentRefusals) open(FOUND, targets[0]);
    else result = () => h('p.error', {}, plainly(message));
  }
  screen.draw();
}

/** A rule may count a name in lower case. @param {string} text @param {boolean} isAccount @returns {Target[]} */
function spellings(text, isAccount) {
  if (PRINTED.test(text)) return [{ client: isAccount ? text.replace(/^(?!account |h_)/, 'account ') : text }];
  if (isAccount) return [{ account: text }];
  const target = targetOf(text);
  const lower = text.toLowerCase();
  return 'client' in target && lower !== text && !text.startsWith('h_') ? [target, { client: lower }] : [target];
}

/**
 * Opens the one client who is meant, and otherwise says who might be.
 * @param {(Client & {target: Target})[]} found one for each spelling
 * @param {boolean} printed whether a masked id or a short handle was typed
 * @returns {() => Content}
 */
function choose(found, printed) {
  const known = found.filter((client) => client.known);
  const similar = found
    .flatMap((client) => client.similar)
    .filter(({ handle }, at, all) => at === all.findIndex((it) => it.handle === handle));
  const [first] = found;
  /** @param {string} text @param {typeof first} client */
  const opener = (text, client) => h('button', { type: 'button', onclick: () => show(client) }, text);
  if (known.length === 1) show(known[0]);
  else if (known.length > 1) {
    return () =>
      h('div.row', {}, 'Both spellings are known.', opener('As typed', first), opener('In lower case', known[1]));
  } else if (printed && similar.length === 1) location.hash = `#/clients/${similar[0].handle}`;
  else {
    const none = `No ${'account' in first.target ? 'account' : 'client'} is known by that name.`;
    return () => [
      h('p', {}, printed && similar.length ? 'Several are shown that way:' : none),
      !printed && note(UNKNOWN),
      similar.length > 0 && h('div.row', {}, !printed && 'These look alike:', similar.map(clientLink)),
      !printed && h('div.row', {}, opener('Open it anyway', first)),
    ];
  }
  return () => undefined;
}

/** @param {Client & {target: Target}} client */
function show({ handle, target }) {
  open('account' in target ? ACCOUNT + handle : handle, target);
}

/** @param {string} route @param {Target} target */
function open(route, target) {
  typed.set(route, target);
  location.hash = `#/clients/${route}`;
}

/** @param {{ip: string, bannedUntil?: string}} reply */
function block({ ip, bannedUntil }) {
  if (!bannedUntil) return h('p', {}, `The block ${ip} has no ban of its own. Give one address to see its limits.`);
  const lift = () => {
    forget();
    liftBan({ client: ip });
  };
  return h('div.row', {}, `${ip} is banned until ${clock(bannedUntil)}.`, action('ratelimitclients', 'Lift ban', lift));
}
