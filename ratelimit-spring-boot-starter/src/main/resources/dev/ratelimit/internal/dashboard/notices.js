// What an operator must know on every screen.

import { server } from './api.js';
import { h } from './dom.js';
import { heardFrom, isPartial, reach } from './fleet.js';
import { capital, clock } from './format.js';
import { modeOf } from './instances.js';
import { overloadNotice } from './overload.js';
import { action, code, notice } from './parts.js';
import { state, storeName } from './state.js';
import { changeMode } from './switches.js';

/** @import {Endpoint, Overview} from './replies' */

/** @type {Endpoint[]} */
const ENDPOINTS = ['ratelimit', 'ratelimitclients'];
/** @type {Record<string, string>} */
const STORE_STATES = { partial: 'is failing in part', overloaded: 'is overloaded', connecting: 'is not connected yet' };
/** @type {Record<string, string>} */
const FALLBACKS = { local: 'Counted by each instance', open: 'Not limited', closed: 'Answering 503' };
const ONE_AT_A_TIME =
  'Rules, changes and a client’s limits are those of whichever answered last. A change reaches only one.';

export function notices() {
  const { overview, failure, updatedAt } = state;
  const stale = overview ? `These figures are from ${clock(updatedAt)}.` : 'Nothing can be shown.';
  return [failure && notice('bad', stale, failure.message), ...(overview ? problems(overview) : []), readOnly()];
}

/** @param {Overview} overview */
function problems(overview) {
  const { enabled, store, fleet, refresh, overridesNotApplied } = overview;
  return [
    !enabled && notice('bad', 'Nothing is limited.', [code('ratelimit.enabled'), ' is false.']),
    store.state !== 'up' && outage(overview),
    overloadNotice(overview),
    store.overrides && notice('warn', 'Live changes cannot be read, so some may be missing here.', store.overrides),
    store.lookup && notice('warn', 'Customers’ plans cannot be looked up.', store.lookup),
    fleet.state === 'cut-off' && (isPartial(overview) || store.state === 'up') && partial(overview),
    fleet.state === 'alone' &&
      heardFrom(overview).length > 1 &&
      notice('warn', 'Several instances have answered, and they share no store.', ONE_AT_A_TIME),
    fleet.lostAt && loss(fleet.lostAt, store.type),
    refresh && !refresh.applied && notice('warn', 'The last refresh was refused.', refresh.problem),
    ...Object.entries(overridesNotApplied)
      .slice(0, 3)
      .map(([entry, why]) => notice('warn', `The live change to ${entry} is not applied.`, why)),
  ];
}

/** @param {Overview} overview */
function partial(overview) {
  const why = `${capital(overview.fleet.problem ?? 'instances cannot report')}.`;
  return notice('warn', `This page covers only ${reach(overview)}.`, `${why} What any other does is unknown.`);
}

/** @param {string} time @param {string} type */
function loss(time, type) {
  const noticed = `Noticed at ${clock(time)}.`;
  return type === 'redis'
    ? notice('warn', 'Redis came back empty.', [
        `${noticed} Put back by the running instances: live changes, operators’ bans, assigned plans, the months that `,
        'they had seen, and their last hour’s figures. Lost: what was spent of rates, and the bans that rules had imposed.',
      ])
    : notice('warn', `${storeName()} had lost its list of instances.`, `${noticed} Counts may have been lost with it.`);
}

/** @param {Overview} overview */
function outage(overview) {
  const { store, rules, instances } = overview;
  const suspended = instances && !isPartial(overview) && heardFrom(overview).every((it) => modeOf(it) !== 'enforce');
  const enforced = Object.values(rules).filter((rule) => rule.enabled && !rule.shadow);
  const effects = Object.entries(FALLBACKS).map(([fallback, effect]) => {
    const names = enforced.filter((rule) => rule.onStoreFailure === fallback).map((rule) => rule.name);
    return names.length > 0 && h('div', {}, `${effect}: ${names.join(', ')}.`);
  });
  return notice(
    'bad',
    `${storeName()} ${STORE_STATES[store.state] ?? 'is down'}.`,
    [
      `${capital(store.problem ?? 'no reason is known')}. Instances can still be switched or scaled one by one. `,
      suspended ? 'No instance is enforcing limits.' : ['While they enforce:', ...effects],
    ],
    action('ratelimit', 'Switch instances', () => changeMode()),
  );
}

function readOnly() {
  const locked = ENDPOINTS.filter((endpoint) => server.settings?.endpoints[endpoint]?.writable === false);
  const role = server.settings?.missingRole;
  if (role && locked.length === 0) return notice('info', 'Read-only.', ['Changes need the role ', code(role), '.']);
  const grants = locked.map((endpoint) => h('div', {}, code(`management.endpoint.${endpoint}.access=unrestricted`)));
  const text = 'To make changes here, protect the endpoints with a private port or Spring Security, and then set:';
  return locked.length > 0 && notice('info', 'Read-only.', [text, grants]);
}
