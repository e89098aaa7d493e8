// What a client has left, and what their next request would get.

import { h } from './dom.js';
import { clock, isAddress, now, number, span } from './format.js';
import { badge, bar, clientLink, code, EVERYONE, link, note, table } from './parts.js';
import { state } from './state.js';

/** @import {Content} from './dom.js' */
/** @import {Client, Left, Named, Overview, Refusal, Rule} from './replies' */
/**
 * @typedef {object} Row
 * @property {Rule} rule
 * @property {Left} left
 * @property {Refusal} [refusal] the request that it is about, if not just any
 * @property {Named} [other] the key, if it is neither theirs nor their account's
 */

/**
 * Their own counts, and every other that has refused them. A refusal knows more than an id does: the address, the plan,
 * the cost and the rest of the key.
 * @param {Client} client
 * @param {Overview} overview
 * @returns {Row[]}
 */
export function rowsOf(client, { rules }) {
  const own = [client.handle, client.account?.handle];
  /** @type {Row[]} */
  const refused = (client.recentRefusals ?? []).flatMap((refusal) => {
    const { rule = '', now: left, countedAs } = refusal;
    const other = own.includes(countedAs?.handle) ? undefined : countedAs;
    return left && rules[rule] ? { rule: rules[rule], left, refusal, other } : [];
  });
  const others = Object.entries(client.rules)
    .filter(([name]) => rules[name] && !client.ruledOut.includes(name) && couldCount(rules[name], client.client))
    .map(([name, left]) => ({ rule: rules[name], left }))
    .filter((row) => !refused.some((it) => it.rule === row.rule && (!it.other || isUncounted(row, client))));
  return [...refused, ...others]
    .filter(({ rule }) => rule.enabled)
    .sort((a, b) => Number(isOver(b.left)) - Number(isOver(a.left)) || leastShare(a.left) - leastShare(b.left));
}

/** @param {Client} client @param {Row[]} rows */
export function limitsTable(client, rows) {
  const cells = rows.map((row) => {
    const { rule, left, other } = row;
    const uncounted = isUncounted(row, client);
    return [
      h(
        'div',
        { key: rule.name + (other?.handle ?? '') },
        h('strong', {}, link(rule.name, 'rules', rule.name)),
        ' ',
        rule.shadow && badge('warn', 'Shadow'),
        other && note('Counted as ', clientLink(other)),
        !other && client.account && rule.key.join() === 'account' && note('Shared with their account'),
      ),
      uncounted ? note('Counted by address, not by this id') : (left.each ?? [left]).map(leftBar),
      barred(client) ?? (uncounted ? badge('plain', 'Unknown') : verdict(row, client)),
    ];
  });
  return table(['Rule', 'Left', 'Next request'], cells, 'No rule counts by this key.');
}

/** The labels of the keys that refuse them, and that a reset leaves. @param {Client} client @param {Row[]} rows */
export function beyondReset(client, rows) {
  const { account, bannedBlock, otherBans } = client;
  const counts = rows
    .filter(({ rule, left }) => isOver(left) && !rule.shadow)
    .map(({ rule, other }) => other ?? (rule.key.join() === 'account' ? account : undefined));
  const keys = [...counts, account?.bannedUntil ? account : undefined, ...otherBans].flatMap((it) => it?.client ?? []);
  return [...new Set(bannedBlock ? [bannedBlock, ...keys] : keys)].map((it) =>
    it === EVERYONE ? 'one of all callers' : it,
  );
}

/** What a reset would take back. @param {Client} client @param {Row[]} rows @returns {[string, string, string][]} */
export function withinReset(client, rows) {
  /** @type {[string, string, string][]} */
  const changes = [];
  if (client.bannedUntil && !client.bannedBlock) changes.push(['Operator’s ban', 'Banned', 'No ban']);
  for (const { rule, left, other } of rows) {
    if (other || (client.account && rule.key.join() === 'account')) continue;
    if (left.banned && !client.bannedUntil) changes.push([rule.name, 'Banned', 'No ban']);
    if (left.paused) changes.push([rule.name, 'Paused', 'No pause']);
    for (const { limit, remaining = 0 } of left.each ?? [left]) {
      const full = capacityOf(limit);
      if (remaining < full) changes.push([`${rule.name}, ${limit}`, leftOf(remaining, full), 'Full']);
    }
  }
  return changes;
}

/** @param {number} remaining @param {number} capacity */
function leftOf(remaining, capacity) {
  return `${number(remaining)} of ${number(capacity)} left`;
}

/** @param {Left} left */
function isOver({ limit, tooCostly, retryAfterSeconds }) {
  return limit === '0' || Boolean(tooCostly || retryAfterSeconds);
}

/** A handle could be any key's, so its reply has every rule. @param {Rule} rule @param {string} label */
function couldCount({ key }, label) {
  const parts = label.split(' + ');
  /** @param {string} part @param {number} at */
  const fits = (part, at) => !/^(ip|subnet:\d+)$/.test(part) || isAddress(parts[at]);
  return label === EVERYONE || (key.length === parts.length && key.every(fits));
}

/** Only code that names an unlisted id can have spent anything under it. @param {Row} row @param {Client} client */
function isUncounted({ rule, left, refusal }, { planSource }) {
  const byClient = rule.key.includes('client') || rule.key.includes('account');
  return planSource === 'unlisted' && byClient && !refusal && !left.resetAfterSeconds && !left.paused;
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
  const full = limit.includes('month') ? `renews ${after(resetAfterSeconds)}` : `full in ${span(resetAfterSeconds)}`;
  const refill = remaining < capacity && resetAfterSeconds > 0 && `, ${full}`;
  return h(
    'div.left',
    {},
    h('div.change', {}, code(limit), h('span.note', {}, leftOf(remaining, capacity), refill)),
    bar(share, share < 0.05 ? 'bad' : share < 0.25 ? 'warn' : 'good'),
  );
}

/** What refuses them before any rule does. @param {Client} client @returns {Content} */
function barred(client) {
  const addresses = client.otherBans.filter((it) => isAddress(it.client));
  const [longest] = [client, ...(client.account ? [client.account] : []), ...addresses]
    .filter((it) => it.blocked || it.bannedUntil)
    .sort(
      (a, b) =>
        Number(b.blocked ?? 0) - Number(a.blocked ?? 0) || (b.bannedUntil ?? '').localeCompare(a.bannedUntil ?? ''),
    );
  if (!longest) return undefined;
  const where = addresses.includes(longest) && note(`from ${longest.client}`);
  if (longest.blocked || !longest.bannedUntil) return [badge('bad', 'Blocked'), where];
  return [badge('bad', 'Banned'), where, note(`until ${clock(longest.bannedUntil)}`)];
}

/** @param {Row} row @param {Client} client @returns {Content} */
function verdict({ rule, left, refusal }, { plan, planSource }) {
  const { retryAfterSeconds: wait = 0 } = left;
  const held = left.banned ? 'Banned for' : left.paused && 'Paused for';
  const never = isOver(left) && (!wait || left.tooCostly);
  const text = never ? 'Never fits' : wait ? `${held || 'Fits in'} ${span(wait)}` : 'Fits';
  if (planSource === 'unknown' && !refusal && !held && new Set(Object.values(rule.plans)).size > 1) {
    return [badge('plain', 'Unknown'), note(`On ${plan}: ${text.toLowerCase()}`)];
  }
  const cost = refusal?.cost !== undefined && refusal.cost > 1 && note(`at a cost of ${number(refusal.cost)}`);
  if (!isOver(left)) return [badge('good', text), cost];
  const enforced = !rule.shadow && state.switches.mode === 'enforce';
  return [
    badge(enforced ? 'bad' : 'warn', enforced ? text : 'Over, but not enforced'),
    cost,
    !never && note(`${enforced && !held ? 'at' : 'until'} ${after(wait)}`),
  ];
}

/** The time that far from now. A distant one is rounded, or it would change with every poll. @param {number} seconds */
function after(seconds) {
  const time = now() + 1000 * seconds;
  return seconds > 3600 ? clock(Math.round(time / 60_000) * 60_000, 'short') : clock(time);
}
