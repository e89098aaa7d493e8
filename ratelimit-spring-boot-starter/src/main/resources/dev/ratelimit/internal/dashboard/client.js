// One client: whether they are refused, why, and until when.

import { asFailure, ask } from './api.js';
import { ban, changePlan, liftBan, reset } from './client-edits.js';
import { limitsTable, rowsOf } from './client-limits.js';
import { h } from './dom.js';
import { ACCOUNT, targetAt, UNKNOWN } from './find.js';
import { clock, ends, number } from './format.js';
import {
  action,
  badge,
  card,
  clientLink,
  code,
  EVERYONE,
  empty,
  heading,
  link,
  note,
  notice,
  table,
  when,
} from './parts.js';
import { plainly } from './words.js';

/** @import {Failure} from './api.js' */
/** @import {Target} from './client-edits.js' */
/** @import {Content} from './dom.js' */
/** @import {Client, Coverage, Overview, Refusal, Standing} from './replies' */

/** @type {Record<string, string>} */
const OUTCOMES = {
  refused: 'Over the limit',
  'would-refuse': 'Would be refused',
  banned: 'Banned',
  blocked: 'On the block list',
  'no-quota': 'The limit is 0',
  'cost-too-high': 'Costs more than the limit',
  paused: 'The provider asked to wait',
  unavailable: 'Could not be checked',
};
const WITHOUT_RETRY = ['would-refuse', 'blocked', 'no-quota', 'cost-too-high'];

/** @type {{target?: Target, route?: string, client?: Client, failure?: Failure}} */
let shown = {};

/** @param {string} route */
export async function loadClient(route) {
  const target = targetAt(route);
  if (!target) return location.replace('#/clients');
  const reply = await ask('ratelimitclients', { query: target }).then(
    ({ body }) => ({ client: body }),
    (thrown) => ({ failure: asFailure(thrown) }),
  );
  // A slow reply must not take the place of the next client's.
  if (location.hash.endsWith(`/${route}`)) shown = { target, route, ...reply };
}

addEventListener('hashchange', () => {
  shown = {};
});

/** @param {Overview} overview @param {string} route */
export function clientScreen(overview, route) {
  const { client, target, failure } = shown.route === route ? shown : {};
  if (!client || !target) {
    return [
      heading('Client', link('All clients', 'clients')),
      failure ? notice('warn', 'Their plan and limits cannot be shown.', plainly(failure.message)) : empty('Loading…'),
      failure?.body?.recentRefusals && refusalsCard(failure.body),
    ];
  }
  const rows = rowsOf(client, overview);
  const isShared = client.client === EVERYONE;
  const isCaller = !isShared && !client.client.includes(' + ');
  return [
    heading(
      isShared ? 'All callers together' : client.client,
      isShared ? 'This is no client, but the one count that a global rule keeps.' : about(client, isCaller),
      [
        isCaller && action('ratelimitclients', 'Change plan', () => changePlan(client, target, overview)),
        client.known && action('ratelimitclients', 'Reset', () => reset(client, target, rows)),
        !isShared && action('ratelimitclients', 'Ban', () => ban({ label: client.client, target })),
      ],
    ),
    !client.known && notice('warn', 'Nothing is known by this name.', UNKNOWN),
    banNotice(client, 'Banned by an operator.'),
    client.account && banNotice(client.account, 'Their account is banned.'),
    client.otherBans.map((other) => banNotice(other, `They have called as ${other.client}, which is banned.`)),
    client.known &&
      card(
        'Limits',
        'What is left now',
        limitsTable(client, rows),
        /^\S*\*$/.test(client.client) &&
          h(
            'p.card-foot.note',
            {},
            'Their address can be refused before they are recognised. If in doubt, find that too.',
          ),
      ),
    refusalsCard(client),
  ];
}

/** @param {Client} client @param {boolean} hasPlan @returns {Content} */
function about(client, hasPlan) {
  const { account, handle } = client;
  const inAccount = account
    ? [' · in ', h('span.mono', {}, link(account.client, 'clients', ACCOUNT + account.handle))]
    : [];
  return [hasPlan && client.known ? [...planOf(client), ' · '] : [], code(handle), inAccount];
}

/** @param {Client} client */
function planOf({ plan, planSource, temporary }) {
  if (planSource === 'unlisted') return ['On no list, so a request with this id is counted by address'];
  if (planSource === 'unknown') return ['Plan unknown, shown as on ', badge('plain', plan)];
  const until = temporary?.plan?.until;
  return [
    'On the plan ',
    badge('info', plan),
    until && ` (${ends(until)})`,
    planSource === 'refusal' && ' when last refused',
  ];
}

/** @param {Standing} standing @param {string} title */
function banNotice({ client, handle, bannedUntil, bannedBlock, blocked }, title) {
  if (blocked)
    return notice('bad', `${client} is on the block list.`, ['Only a deploy changes ', code('ratelimit.block'), '.']);
  const lift = () => liftBan(bannedBlock ? { client: bannedBlock } : { client, handle });
  return (
    bannedUntil &&
    notice(
      'bad',
      bannedBlock ? `${client} is banned with all of ${bannedBlock}.` : title,
      `The ban ${ends(bannedUntil)}, at ${clock(bannedUntil)}.`,
      action('ratelimitclients', 'Lift ban', lift),
    )
  );
}

/** @param {{recentRefusals?: Refusal[], fleet: Coverage}} reply */
function refusalsCard({ recentRefusals, fleet }) {
  if (!recentRefusals) return card('Recent refusals', undefined, empty('These need ratelimit.fleet.enabled.'));
  const whole = fleet.state === 'shared';
  return card(
    'Recent refusals',
    whole ? 'Last hour' : 'Last hour, only the instance that answered',
    table(
      ['Last', 'Why', 'Rule', 'Counted as', 'Retry-After', 'Request', '#Times'],
      recentRefusals.map(refusalRow),
      whole ? 'No refusal of theirs is recorded.' : 'This instance has recorded no refusal of theirs.',
    ),
  );
}

/** @param {Refusal} row @returns {Content[]} */
function refusalRow(row) {
  const { rule, outcome, countedAs, cost = 1 } = row;
  return [
    h('div', { key: [row.since, row.instance, rule, countedAs?.handle].join() }, when(row.when)),
    [
      badge(outcome === 'would-refuse' ? 'warn' : 'bad', OUTCOMES[outcome] ?? outcome),
      row.limit && note(row.limit, row.plan && ` on ${row.plan}`),
      cost > 1 && note(`Cost ${number(cost)}`),
    ],
    rule ? link(rule, 'rules', rule) : h('span.muted', {}, 'None'),
    countedAs ? clientLink(countedAs) : h('span.muted', {}, 'Unknown'),
    retryOf(row),
    [code([row.method, row.route].filter(Boolean).join(' ')), note(row.instance)],
    [number(row.count), row.count > 1 && note(`since ${clock(row.since)}`)],
  ];
}

/** @param {Refusal} row @returns {Content} */
function retryOf({ when, outcome, retryAfterSeconds: seconds }) {
  if (seconds === undefined) return h('span.muted', {}, WITHOUT_RETRY.includes(outcome) ? 'None' : 'Unknown');
  return [`${number(seconds)} s`, note(`until ${clock(Date.parse(when) + 1000 * seconds)}`)];
}
