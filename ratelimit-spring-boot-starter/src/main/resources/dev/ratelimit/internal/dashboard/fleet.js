// Behind a load balancer, each answer comes from another instance. This makes one steady picture of them. It matters
// most while the store is down, when each instance can speak only for itself.

import { counted, now, sum } from './format.js';

/** @import {Change, Clients, Instance, Overview, Refused, Series, Temporary, Traffic} from './replies' */
/** @typedef {{mode: string, scale: number, temporary: Temporary}} Switches */

/** @type {Series[]} */
export const SERIES = ['allowed', 'refused', 'wouldRefuse'];
const LEAST_KEPT_MILLIS = 30_000;
const KEPT_MILLIS_PER_INSTANCE = 10_000;

/**
 * The latest answer of each instance that was heard lately.
 * @template T
 */
export class Answers {
  /** @type {Map<string, {body: T, at: number}>} */
  #heard = new Map();

  /** @param {{instance: string, body: T}} answer @param {number} instances */
  add({ instance, body }, instances) {
    this.#heard.delete(instance);
    this.#heard.set(instance, { body, at: Date.now() });
    // The more there are, the longer it takes until each has had its turn.
    const oldest = Date.now() - Math.max(LEAST_KEPT_MILLIS, KEPT_MILLIS_PER_INSTANCE * instances);
    for (const [id, { at }] of this.#heard) if (at < oldest) this.#heard.delete(id);
  }

  latestFirst() {
    return [...this.#heard.values()].map(({ body }) => body).reverse();
  }
}

/**
 * @param {Overview[]} answers the latest first
 * @param {Overview} [previous] the picture so far
 * @returns {Overview}
 */
export function combine(answers, previous) {
  const [latest] = answers;
  const history = historyOf(answers);
  const fleet = { ...latest.fleet, lostAt: answers.flatMap((it) => it.fleet.lostAt ?? []).sort()[0] };
  const single = answers.filter(speaksForItself);
  const heard = single.flatMap(ownEntry);
  if (!speaksForItself(latest)) {
    // One that is silent but answers this page has not been killed.
    const instances = latest.instances?.map((it) => (it.silent && heard.find(({ id }) => id === it.id)) || it);
    return { ...latest, history, fleet, instances };
  }
  const unheard = [...single, previous]
    .flatMap(mayBeRunning)
    .filter((known, at, all) => at === all.findIndex(({ id }) => id === known.id))
    .filter((known) => !heard.some(({ id }) => id === known.id))
    .map((known) => ({ ...known, silent: true }));
  const rules = structuredClone(latest.rules);
  for (const { name, fleetCounts } of Object.values(rules)) {
    for (const series of SERIES) {
      if (fleetCounts) fleetCounts[series] = sum(single.map((it) => it.rules[name]?.fleetCounts?.[series] ?? 0));
    }
  }
  // None of them can compare its rules with another's.
  const [usual] = heard.map(({ fingerprint }) => fingerprint).sort();
  const instances = [...heard, ...unheard]
    .map((it) => ({ ...it, otherRules: it.fingerprint !== usual }))
    .sort((a, b) => a.id.localeCompare(b.id));
  return { ...latest, history, fleet, rules, instances, traffic: total(single.flatMap((it) => it.traffic ?? [])) };
}

/** The instances that are not silent. @param {Overview} overview */
export function heardFrom({ instances = [] }) {
  return instances.filter((instance) => !instance.silent);
}

/**
 * Whether instances may be running of which nothing is known. One that has started during an outage knows no other.
 * @param {Overview} overview
 */
export function isPartial(overview) {
  return (
    overview.fleet.state === 'cut-off' && heardFrom(overview).length < Math.max(2, overview.instances?.length ?? 0)
  );
}

/** Such as `1 of 2 instances`. @param {Overview} overview */
export function reach(overview) {
  const [heard, known] = [heardFrom(overview).length, overview.instances?.length ?? 0];
  if (heard < known) return `${heard} of ${known} instances`;
  return known > 1 ? counted(known, 'known instance') : 'this instance';
}

/** @param {Clients[]} answers the latest first @returns {Refused[]} */
export function mostRefused(answers) {
  /** @type {Map<string, Refused>} */
  const rows = new Map();
  for (const answer of speaksForItself(answers[0]) ? answers.filter(speaksForItself) : [answers[0]]) {
    for (const row of answer.fleetMostRefused ?? answer.mostRefused) {
      const key = [row.handle, row.rule, row.shadow].join();
      rows.set(key, { ...row, refusals: row.refusals + (rows.get(key)?.refusals ?? 0) });
    }
  }
  return [...rows.values()].sort((a, b) => b.refusals - a.refusals);
}

/**
 * The switches of the whole fleet. An instance with switches of its own hides them, so those seen before then stand.
 * @param {Overview} answer
 * @param {Switches} before
 * @returns {Switches}
 */
export function sharedSwitches(answer, before) {
  /** @param {string} field */
  const source = (field) => (answer.instances && answer.sources[field] === 'instance' ? aged(before) : answer);
  const endings = ['mode', 'scale'].map((field) => [field, source(field).temporary?.[field]]);
  return {
    mode: source('mode').mode,
    scale: source('scale').scale,
    temporary: Object.fromEntries(endings.filter(([, ending]) => ending)),
  };
}

/** Without what has ended since. @param {Switches} switches @returns {Switches} */
function aged({ mode, scale, temporary }) {
  /** @param {string} field */
  const over = (field) => Date.parse(temporary[field]?.until) <= now();
  return {
    mode: over('mode') ? (temporary.mode.then ?? 'enforce') : mode,
    scale: over('scale') ? Number(temporary.scale.then ?? 1) : scale,
    temporary: Object.fromEntries(Object.entries(temporary).filter(([field]) => !over(field))),
  };
}

/** @param {Instance} instance */
export function hasOwnSwitches(instance) {
  return instance.mode !== undefined || instance.scale !== undefined;
}

/** @param {Overview} answer */
export function selfOf(answer) {
  return answer.instances?.find((instance) => instance.self)?.id;
}

/** @param {Overview | Clients} answer */
function speaksForItself(answer) {
  return answer.fleet.state === 'cut-off' || answer.fleet.state === 'alone';
}

/** @param {Overview} answer @returns {Instance[]} */
function ownEntry({ instances = [], enabled, mode }) {
  return instances.filter((it) => it.self).map((it) => ({ ...it, inForce: enabled ? mode : 'off' }));
}

/** One that was silent while it could have reported is taken for dead. @param {Overview} [picture] */
function mayBeRunning(picture) {
  if (picture?.fleet.state === 'shared') return heardFrom(picture);
  return picture?.fleet.state === 'cut-off' ? (picture.instances ?? []) : [];
}

/** A change to one instance is known there first, and can be undone only there. @param {Overview[]} answers */
function historyOf(answers) {
  /** @type {Map<string, Change>} */
  const changes = new Map(answers[0].history.map((change) => [change.id, change]));
  for (const answer of answers) {
    for (const change of answer.history) {
      if (change.scope === 'instance' && (change.undoAt || !changes.has(change.id))) {
        changes.set(change.id, { ...change, instance: change.undoAt && selfOf(answer) });
      }
    }
  }
  return [...changes.values()].sort((a, b) => Date.parse(b.when) - Date.parse(a.when));
}

/** Each instance answered at another time, so its steps are shifted to match the first's. @param {Traffic[]} charts */
function total(charts) {
  const all = { ...charts[0] };
  /** @param {Traffic} chart */
  const shift = (chart) => (Date.parse(all.start) - Date.parse(chart.start)) / 1000 / all.stepSeconds;
  for (const series of SERIES) {
    all[series] = all[series].map((_, step) => sum(charts.map((chart) => chart[series][step + shift(chart)] ?? 0)));
  }
  return all;
}
