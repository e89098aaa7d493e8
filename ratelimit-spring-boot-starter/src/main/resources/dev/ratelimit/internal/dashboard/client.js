// One client: finding them, what they have left, and why they were refused.

import { asFailure, ask } from './api.js';
import { ban, changePlan, liftBan, reset, targetOf } from './client-edits.js';
import { h } from './dom.js';
import { clock, ends, isAddress, number, span } from './format.js';
import {
  action,
  badge,
  bar,
  card,
  clientLink,
  code,
  empty,
  heading,
  link,
  note,
  notice,
  table,
  when,
} from './parts.js';
import { screen } from './state.js';

/** @import {Failure} from './api.js' */
/** @import {Target} from './client-edits.js' */
/** @import {Content} from './dom.js' */
/** @import {Client, Left, Overview, Refusal} from './replies' */

/** @type {Record<string, string>} */
const OUTCOMES = {
  refused: 'Over the limit',
  'would-refuse': 'Would be refused',
  banned: 'Banned',
  blocked: 'On the block list',
  'no-quota': 'The limit is 0',
  'cost-too-high': 'Costs more than the limit',
  unavailable: 'Redis was away',
};
// The route of a client who was searched for while Redis could not tell their handle.
const FOUND = 'found';

/** What was typed, by the handle that stands for it in the address bar. @type {Map<string, Target>} */
const typed = new Map();
/** @type {{handle?: string, client?: Client, failure?: Failure}} */
let shown = {};
let findError = '';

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
    findError && h('p.error', { role: 'alert' }, findError),
  );
}

/** @param {string} handle */
export async function loadClient(handle) {
  findError = '';
  try {
    if (handle === FOUND && !typed.has(FOUND)) location.hash = '#/clients';
    else shown = { handle, client: (await ask('ratelimitclients', { query: targetFor(handle) })).body };
  } catch (thrown) {
    shown = { handle, failure: asFailure(thrown) };
  }
}

/** @param {Overview} overview @param {string} handle */
export function clientScreen(overview, handle) {
  const { client, failure } = shown.handle === handle ? shown : {};
  if (!client) {
    const refusals = failure?.body?.recentRefusals;
    return [
      heading('Client', link('All clients', 'clients')),
      failure ? notice('warn', 'Their plan and limits cannot be shown.', failure.message) : empty('Loading…'),
      refusals && card('Recent refusals', 'Only those of the instance that answered', refusalsTable(refusals)),
    ];
  }
  const target = targetFor(handle);
  const until = client.temporary?.plan?.until;
  return [
    heading(
      client.client,
      [
        'On the plan ',
        badge('info', client.plan),
        until && ` (${ends(until)})`,
        ' · ',
        code(client.handle),
        ...(client.account ? [' · in ', clientLink(client.account)] : []),
      ],
      [
        action('ratelimitclients', 'Change plan', () => changePlan(client, target, overview)),
        action('ratelimitclients', 'Reset', () => reset(client, target)),
        action('ratelimitclients', 'Ban', () => ban({ label: client.client, target })),
      ],
    ),
    banNotice(client),
    client.account && banNotice(client.account, 'Their account is banned.'),
    card('Limits', 'What is left now', limitsTable(client, overview)),
    card(
      'Recent refusals',
      'Last hour',
      client.recentRefusals ? refusalsTable(client.recentRefusals) : empty('These need ratelimit.fleet.enabled.'),
    ),
  ];
}

/** @param {string} handle */
function targetFor(handle) {
  return typed.get(handle) ?? { client: handle };
}

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function find(event) {
  event.preventDefault();
  const text = event.target.querySelector('input')?.value.trim() ?? '';
  const target = event.submitter?.getAttribute('name') === 'account' ? { account: text } : targetOf(text);
  /** @param {string} handle */
  const open = (handle) => {
    typed.set(handle, target);
    shown = {};
    location.hash = `#/clients/${handle}`;
  };
  try {
    const { body } = await ask('ratelimitclients', { query: target });
    if (body.handle) open(body.handle);
    else if (body.bannedUntil) liftBan({ client: body.ip });
    else findError = `${body.ip} is a block of addresses, and is not banned. Give one address to see its limits.`;
  } catch (thrown) {
    const failure = asFailure(thrown);
    if (failure.body?.recentRefusals) open(FOUND);
    else findError = failure.message;
  }
  screen.draw();
}

/** @param {Omit<Client, 'rules'>} client */
function banNotice({ client, handle, bannedUntil, bannedBlock }, title = 'Banned by an operator.') {
  const lift = () => liftBan(bannedBlock ? { client: bannedBlock } : { client, handle });
  return (
    bannedUntil &&
    notice(
      'bad',
      bannedBlock ? `Banned with all of ${bannedBlock}.` : title,
      `The ban ${ends(bannedUntil)}, at ${clock(bannedUntil)}.`,
      action('ratelimitclients', 'Lift ban', lift),
    )
  );
}

/** @param {Client} client @param {Overview} overview */
function limitsTable(client, overview) {
  // A handle could be any key, so its reply has rules that count by address even when it is an id's.
  const applies = (/** @type {string} */ name) =>
    overview.rules[name]?.enabled && (isAddress(client.client) || overview.rules[name].key.join() !== 'ip');
  const rows = Object.entries(client.rules)
    .filter(([name]) => applies(name))
    .sort(([, a], [, b]) => leastShare(a) - leastShare(b))
    .map(([name, rule]) => [
      [
        h('strong', {}, link(name, 'rules', name)),
        ' ',
        overview.rules[name].shadow && badge('warn', 'Shadow'),
        client.account && overview.rules[name].key.join() === 'account' && note('Shared with their account'),
      ],
      (rule.each ?? [rule]).map(leftBar),
      verdict(rule),
    ]);
  return table(['Rule', 'Left', 'Next request'], rows, 'No rule counts by this key.');
}

/** Zero if it is unlimited. @param {string} limit */
function capacityOf(limit) {
  return Number(limit.match(/burst (\d+)/)?.[1] ?? limit.match(/^\d+/)?.[0] ?? 0);
}

/** @param {Left} rule */
function leastShare(rule) {
  return Math.min(...(rule.each ?? [rule]).map(({ limit, remaining = 1 }) => remaining / (capacityOf(limit) || 1)));
}

/** @param {Left} left */
function leftBar({ limit, remaining = 0, resetAfterSeconds = 0 }) {
  const capacity = capacityOf(limit);
  if (!capacity) return code(limit);
  const share = remaining / capacity;
  const refill = remaining < capacity && resetAfterSeconds > 0 && `, full in ${span(resetAfterSeconds)}`;
  return h(
    'div.left',
    {},
    h('div.change', {}, code(limit), h('span.note', {}, `${number(remaining)} of ${number(capacity)} left`, refill)),
    bar(share, share < 0.05 ? 'bad' : share < 0.25 ? 'warn' : 'good'),
  );
}

/** @param {Left} rule */
function verdict({ limit, banned, retryAfterSeconds = 0 }) {
  if (limit === '0') return badge('bad', 'Never fits');
  if (!retryAfterSeconds) return badge('good', 'Fits');
  return badge('bad', `${banned ? 'Banned for' : 'Fits in'} ${span(retryAfterSeconds)}`);
}

/** @param {Refusal[]} refusals */
function refusalsTable(refusals) {
  /** @type {Content[][]} */
  const rows = refusals.map((row) => [
    when(row.when),
    [
      badge(row.outcome === 'would-refuse' ? 'warn' : 'bad', OUTCOMES[row.outcome] ?? row.outcome),
      row.limit && note(row.limit, row.plan && ` on ${row.plan}`),
    ],
    row.rule ? link(row.rule, 'rules', row.rule) : h('span.muted', {}, 'None'),
    code([row.method, row.route].filter(Boolean).join(' ')),
    h('span.note', {}, row.instance),
    [number(row.count), row.count > 1 && note(`since ${clock(row.since)}`)],
  ]);
  return table(
    ['Last', 'Why', 'Rule', 'Request', 'Instance', '#Times'],
    rows,
    'They have not been refused in the last hour.',
  );
}
