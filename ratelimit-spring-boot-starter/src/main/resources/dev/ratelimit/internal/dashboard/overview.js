// The first screen: is the limiter working, whom does it refuse, and what has been changed?

import { SERIES_NAMES } from './chart.js';
import { liftBan } from './client-edits.js';
import { mostRefusedTable } from './clients.js';
import { h } from './dom.js';
import { hasOwnSwitches, heardFrom, isPartial, reach, SERIES, selfOf } from './fleet.js';
import { capital, counted, ends, number, sum } from './format.js';
import { modeOf } from './instances.js';
import {
  action,
  card,
  clientLink,
  code,
  coverage,
  empty,
  ending,
  heading,
  link,
  note,
  nothing,
  table,
} from './parts.js';
import { asWritten, revert } from './rule-edits.js';
import { screen, state, storeName } from './state.js';
import { backToNormal, changeMode, changeScale, describe, MODES, switchesOf } from './switches.js';

/** @import {Content} from './dom.js' */
/** @import {Tone} from './parts.js' */
/** @import {Overview, Temporary, Traffic} from './replies' */

/** @type {Record<string, Tone>} */
const MODE_TONES = { enforce: 'good', shadow: 'warn', off: 'bad' };
const SHOWN = 6;
let minutes = 60;

/** @param {Overview} overview */
export function overviewScreen(overview) {
  const { traffic } = overview;
  return [
    heading('Overview', undefined, [
      action('ratelimit', 'Scale limits', changeScale),
      action('ratelimit', 'Change mode', () => changeMode()),
    ]),
    h('div.tiles', {}, modeTile(overview), storeTile(overview), instancesTile(overview), refusedTile(overview)),
    card(
      'Requests',
      traffic && ranges(),
      traffic ? chart(traffic, overview) : empty('The chart needs ratelimit.fleet.enabled.'),
    ),
    h(
      'div.columns',
      {},
      card('Most refused', coverage(overview), mostRefusedTable(SHOWN)),
      card('Changes in force', link('History', 'history'), changesInForce(overview)),
    ),
  ];
}

/** Whether limits are enforced, over the instances that are heard. @param {Overview} overview @returns {[Tone, string]} */
export function status(overview) {
  const { enabled, instances } = overview;
  if (!enabled) return ['bad', 'Disabled'];
  const modes = instances ? heardFrom(overview).map(modeOf) : [state.switches.mode];
  const mixed = new Set(modes).size > 1;
  const mode = mixed && modes.includes('enforce') ? 'enforce' : modes[0];
  const some = `${MODES[mode]} on ${modes.filter((it) => it === mode).length} of`;
  if (!isPartial(overview)) {
    return mixed ? ['warn', `${some} ${modes.length}`] : [MODE_TONES[mode], MODES[mode]];
  }
  const known = instances?.length ?? 1;
  return [
    'warn',
    known > 1 ? `${some} ${known}, ${known - modes.length} unknown` : `${MODES[mode]} here, others unknown`,
  ];
}

/** @param {string} title @param {Tone} tone @param {string} value @param {Content} detail */
function tile(title, tone, value, detail) {
  const shown = h(`div.value.${tone}`, {}, value);
  return h('section.card.tile', { 'aria-label': title }, h('h2', {}, title), shown, note(detail));
}

/** @param {Overview} overview */
function modeTile(overview) {
  const rules = Object.values(overview.rules).filter((rule) => rule.enabled);
  const shadow = rules.filter((rule) => rule.shadow).length;
  const { scale } = state.switches;
  const detail = [counted(rules.length, 'rule'), shadow && `${shadow} in shadow`, scale !== 1 && `scaled × ${scale}`];
  return tile('Limits', ...status(overview), link(detail.filter(Boolean).join(', '), 'rules'));
}

/** @param {Overview} overview */
function storeTile({ store }) {
  if (store.type === 'memory')
    return tile('Shared store', 'plain', 'Not used', 'Each instance counts in its own memory');
  const tone = store.state === 'down' ? 'bad' : store.degraded ? 'warn' : 'good';
  const detail = store.state === 'up' ? 'Limits are shared' : 'Limits are not shared';
  return tile(storeName(), tone, capital(store.state), detail);
}

/** @param {Overview} overview */
function instancesTile(overview) {
  const { instances, fleet } = overview;
  if (!instances) return tile('Instances', 'plain', 'Unknown', 'Reporting is turned off');
  const heard = heardFrom(overview);
  /** @type {[number, string][]} */
  const counts = [
    [instances.length - heard.length, fleet.state === 'shared' ? 'silent' : 'unknown'],
    [heard.filter((instance) => instance.degraded).length, 'degraded'],
    [heard.filter((instance) => instance.otherRules).length, 'on other rules'],
  ];
  const problems = counts.flatMap(([count, what]) => (count ? `${count} ${what}` : [])).join(', ');
  const value = heard.length < instances.length ? `${heard.length} of ${instances.length}` : number(heard.length);
  const detail = problems || (isPartial(overview) ? 'Others are unknown' : 'Healthy, on the same rules');
  return tile('Instances', problems || isPartial(overview) ? 'warn' : 'good', value, link(detail, 'instances'));
}

/** @param {Overview} overview */
function refusedTile(overview) {
  const { traffic } = overview;
  const title = 'Refused, last minute';
  if (!traffic) return tile(title, 'plain', 'Unknown', 'Reporting is turned off');
  const steps = -1 - 60 / traffic.stepSeconds;
  const refused = sum(traffic.refused.slice(steps));
  const all = refused + sum(traffic.allowed.slice(steps));
  const counts = all ? `${number(refused)} of ${counted(all, 'request')}` : 'No requests';
  if (isPartial(overview)) return tile(title, 'plain', 'Unknown', `${counts} on ${reach(overview)}`);
  if (!all) return tile(title, 'plain', counts, undefined);
  const share = (refused / all).toLocaleString('en-US', { style: 'percent', maximumSignificantDigits: 2 });
  return tile(title, 'plain', share, counts);
}

function ranges() {
  const buttons = [5, 15, 60].map((range) => {
    const onclick = () => {
      minutes = range;
      screen.draw();
    };
    return h('button.chip', { type: 'button', onclick, 'aria-pressed': minutes === range }, `${range} min`);
  });
  return h('div.row', {}, buttons);
}

/** @param {Traffic} traffic @param {Overview} overview */
function chart(traffic, overview) {
  const totals = SERIES.map((series) => sum(traffic[series].slice(-1 - (minutes * 60) / traffic.stepSeconds)));
  if (!sum(totals)) return empty(nothing(`No request has met a rule in the last ${minutes} minutes`, overview));
  const legend = SERIES.map((series, at) =>
    h('div', {}, h(`div.key.${series}`, {}, SERIES_NAMES[series]), h('div.total', {}, number(totals[at]))),
  );
  const label = `Requests a second in the last ${minutes} minutes`;
  return [
    h('div.legend', {}, legend, isPartial(overview) && note(`Only on ${reach(overview)}`)),
    h('traffic-chart', { data: { traffic, minutes }, role: 'img', 'aria-label': label }),
  ];
}

/** @param {Overview} overview */
function changesInForce(overview) {
  const { bans = [], assignments = [] } = state.clients ?? {};
  const rows = [
    ...switchRows(overview),
    ...Object.values(overview.rules).flatMap(({ name, override, temporary }) =>
      override ? [overrideRow('rule', name, override, temporary)] : [],
    ),
    ...Object.values(overview.plans)
      .filter((plan) => plan.source === 'live')
      .map((plan) => overrideRow('plan', plan.name, { limit: asWritten(plan) }, plan.temporary)),
    ...bans
      .slice(0, SHOWN)
      .map((ban) => [
        ['Ban on ', clientLink(ban)],
        capital(ends(ban.bannedUntil)),
        action('ratelimitclients', 'Lift', () => liftBan(ban), { of: ban.client }),
      ]),
  ];
  const more = [
    bans.length > SHOWN && counted(bans.length - SHOWN, 'more ban'),
    assignments.length > 0 && counted(assignments.length, 'assigned plan'),
  ].filter(Boolean);
  return [
    table(['What', 'Now', ''], rows, 'Rules and plans are as configured.'),
    more.length > 0 && h('p.card-foot', {}, link(more.join(' and '), 'clients')),
  ];
}

/** @param {Overview} overview @returns {Content[][]} */
function switchRows({ instances = [] }) {
  const { mode, scale, temporary } = state.switches;
  const fleet = [
    'Every instance',
    [describe(state.switches), ending(temporary.mode ?? temporary.scale)],
    action('ratelimit', 'Revert', () => backToNormal(), { of: 'every instance' }),
  ];
  const own = instances.filter(hasOwnSwitches).map((instance) => {
    const ends = state.answers.latestFirst().find((answer) => selfOf(answer) === instance.id)?.temporary;
    return [
      code(instance.id),
      [describe(switchesOf(instance)), ending(instance.mode ? ends?.mode : ends?.scale)],
      action('ratelimit', 'Revert', () => backToNormal(instance), { of: instance.id }),
    ];
  });
  return mode === 'enforce' && scale === 1 ? own : [fleet, ...own];
}

/** @param {'rule' | 'plan'} kind @param {string} name @param {Record<string, string>} override @param {Temporary} [temporary] */
function overrideRow(kind, name, override, temporary) {
  const fields = Object.entries(override);
  const endings = fields.map(([field]) => temporary?.[field]);
  /** Fields that end together say so once, after the last of them. @param {number} at */
  const endsWithNext = (at) =>
    at + 1 < fields.length && !endings[at]?.then && endings[at]?.until === endings[at + 1]?.until;
  return [
    [`${capital(kind)} `, kind === 'rule' ? link(name, 'rules', name) : link(name, 'rules')],
    fields.map(([field, value], at) =>
      h('div', {}, `${field} `, code(value), !endsWithNext(at) && (ending(endings[at]) ?? note('no end'))),
    ),
    action('ratelimit', 'Revert', () => revert(kind, name, override), { of: name }),
  ];
}
