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
import { extend, revert } from './rule-edits.js';
import { screen, state, storeName } from './state.js';
import { backToNormal, changeMode, changeScale, extendSwitches } from './switches.js';
import { MODES, wordsFor } from './words.js';

/** @import {Content} from './dom.js' */
/** @import {Tone} from './parts.js' */
/** @import {Overview, Plan, Rule, Temporary, Traffic} from './replies' */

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
  const { scale, temporary } = state.switches;
  const detail = [counted(rules.length, 'rule'), shadow && `${shadow} in shadow`, scale !== 1 && `scaled × ${scale}`];
  return tile('Limits', ...status(overview), [
    link(detail.filter(Boolean).join(', '), 'rules'),
    ending(temporary.mode, (mode) => wordsFor('mode', mode)),
  ]);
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
    ...Object.values(overview.rules).flatMap((rule) => overrideRows('rule', rule)),
    ...Object.values(overview.plans).flatMap((plan) => overrideRows('plan', plan)),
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
function switchRows(overview) {
  const { mode, scale, temporary } = state.switches;
  // The usual value is a change too, while another is to follow it.
  const changed = {
    mode: mode !== 'enforce' || temporary.mode ? mode : undefined,
    scale: scale !== 1 || temporary.scale ? scale : undefined,
  };
  const of = 'every instance';
  const fleet = [
    'Every instance',
    switchLines(changed, temporary),
    [
      Object.keys(temporary).length > 0 && action('ratelimit', 'Extend', extendSwitches, { of }),
      action('ratelimit', 'Revert', () => backToNormal(undefined, temporary), { of }),
    ],
  ];
  const own = heardFrom(overview)
    .filter(hasOwnSwitches)
    .map((instance) => {
      const answer = state.answers.latestFirst().find((it) => selfOf(it) === instance.id);
      return [
        code(instance.id),
        switchLines(instance, answer && (answer.temporary ?? {})),
        action('ratelimit', 'Revert', () => backToNormal(instance, answer?.temporary), { of: instance.id }),
      ];
    });
  return changed.mode || changed.scale ? [fleet, ...own] : own;
}

/** @param {{mode?: string, scale?: number}} switches @param {Temporary} [temporary] if it is known */
function switchLines({ mode, scale }, temporary) {
  return Object.entries({ mode, scale })
    .filter(([, value]) => value)
    .map(([field, value]) =>
      h(
        'div',
        {},
        field === 'scale' && 'Limits ',
        wordsFor(field, String(value)),
        temporary && (ending(temporary[field], (then) => wordsFor(field, then)) ?? note('no end')),
      ),
    );
}

/** One row, if it has a live change. @param {'rule' | 'plan'} kind @param {Rule | Plan} entry @returns {Content[][]} */
function overrideRows(kind, entry) {
  const { name, override, temporary, created } = entry;
  if (!override) return [];
  const fields = Object.entries(override);
  const endings = fields.map(([field]) => temporary?.[field]);
  /** Fields that end together say so once, after the last of them. @param {number} at */
  const endsWithNext = (at) =>
    at + 1 < fields.length && JSON.stringify(endings[at]) === JSON.stringify(endings[at + 1]);
  const essence = temporary?.[kind === 'rule' ? 'path' : 'limit'];
  const beneath = !created ? 'as configured' : essence && !essence.then ? `no such ${kind}` : 'not set';
  const lines = fields.map(([field, value], at) =>
    h(
      'div',
      {},
      `${field} `,
      code(value),
      !endsWithNext(at) && (ending(endings[at], (then) => then ?? beneath) ?? note('no end')),
    ),
  );
  const what = [`${capital(kind)} `, kind === 'rule' ? link(name, 'rules', name) : link(name, 'rules')];
  const buttons = [
    temporary && action('ratelimit', 'Extend', () => extend(kind, entry), { of: name }),
    action('ratelimit', 'Revert', () => revert(kind, entry), { of: name }),
  ];
  return [[[...what, created && note('Added live')], lines, buttons]];
}
