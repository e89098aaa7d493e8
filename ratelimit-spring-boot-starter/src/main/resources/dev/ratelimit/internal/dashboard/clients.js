// The lists of clients: the most refused, the banned, and those with an assigned plan.

import { ban, dropAssignment, liftBan } from './client-edits.js';
import { h } from './dom.js';
import { findForm } from './find.js';
import { capital, clock, ends, number } from './format.js';
import {
  action,
  badge,
  bar,
  card,
  clientLink,
  coverage,
  empty,
  ending,
  heading,
  link,
  note,
  nothing,
  table,
} from './parts.js';
import { state } from './state.js';

/** @import {Content} from './dom.js' */
/** @import {Clients, Overview, Refused} from './replies' */

const SHOWN = 50;

/** @param {Overview} overview */
export function clientsScreen(overview) {
  return [
    heading(
      'Clients',
      'Ids are masked here. Find a client by the whole id.',
      action('ratelimitclients', 'Ban a client or a block', () => ban()),
    ),
    h('div.card', {}, findForm(overview)),
    h(
      'div.columns',
      {},
      card('Most refused', coverage(overview), mostRefusedTable(SHOWN)),
      h('div.stack', {}, card('Bans', undefined, once(bansTable)), card('Assigned plans', undefined, once(plansTable))),
    ),
  ];
}

/** @param {number} most */
export function mostRefusedTable(most) {
  return once(({ top }) => refusedTable(top.slice(0, most), 'Nobody has been refused in the last hour'));
}

/** @param {Refused[]} rows @param {string} none */
export function refusedTable(rows, none) {
  const cells = rows.map((row) => [
    h('div', { key: [row.handle, row.rule, row.shadow].join() }, clientLink(row)),
    [row.rule ? link(row.rule, 'rules', row.rule) : 'Ban or block list', ' ', row.shadow && badge('warn', 'Shadow')],
    [number(row.refusals), bar(row.refusals / rows[0].refusals, row.shadow ? 'warn' : 'bad')],
  ]);
  return table(['Client', 'Rule', '#Refusals'], cells, state.overview && nothing(none, state.overview));
}

/** Draws once the lists are there, and until then says why they are not. @param {(clients: NonNullable<typeof state.clients>) => Content} draw */
function once(draw) {
  if (state.clientsFailure) return empty(`Clients cannot be shown. ${state.clientsFailure.message}`);
  return state.clients ? draw(state.clients) : empty('Loading…');
}

/** @param {Clients} clients */
function bansTable({ bans }) {
  const rows = bans
    .toSorted((a, b) => b.bannedUntil.localeCompare(a.bannedUntil))
    .slice(0, SHOWN)
    .map((row) => [
      clientLink(row),
      [capital(ends(row.bannedUntil)), note(clock(row.bannedUntil))],
      action('ratelimitclients', 'Lift', () => liftBan(row), { of: row.client }),
    ]);
  return [table(['Client', 'Until', ''], rows, 'No operator has banned anyone.'), rest(bans)];
}

/** @param {Clients} clients */
function plansTable({ assignments }) {
  const rows = assignments
    .slice(0, SHOWN)
    .map((row) => [
      clientLink(row),
      [row.plan, ending(row.temporary?.plan, (plan) => plan ?? 'their usual one')],
      action('ratelimitclients', 'Revert', () => dropAssignment(row), { of: row.client }),
    ]);
  return [table(['Client', 'Plan', ''], rows, 'Everyone is on their usual plan.'), rest(assignments)];
}

/** @param {unknown[]} all */
function rest(all) {
  return (
    all.length > SHOWN && h('p.card-foot', {}, `And ${number(all.length - SHOWN)} more. Find one by id or address.`)
  );
}
