// Calls the bookshop's API as one of its clients, and shows what came back.

import { byId, h, render } from './dom.js';
import { field, once, remembered, select } from './fields.js';

/** @typedef {{status: number, headers: Headers, body: string, at: number}} Answer */
/** @typedef {{statuses: number[], last?: Answer, failed?: boolean}} Log */
/** @typedef {{plan: string, limits: {rule: string, limit: string}[]}} Usage */

/** @type {Record<string, {label: string, hint: string}>} */
const CLIENTS = {
  'demo-free': { label: 'Free', hint: 'X-API-Key: demo-free' },
  'demo-paid': { label: 'Paid', hint: 'X-API-Key: demo-paid' },
};
/** @type {Record<string, {label: string, hint: string, rules: string[]}>} */
const PATHS = {
  'api/books': { label: 'GET /api/books', hint: 'Limited by the client’s plan.', rules: ['api', 'user'] },
  'api/search': {
    label: 'GET /api/search',
    hint: 'Has a tighter limit of its own too.',
    rules: ['api', 'user', 'search'],
  },
};
/** @type {Record<number, string>} */
const REASONS = { 200: 'OK', 429: 'Too Many Requests', 503: 'Service Unavailable' };
const HEADERS = ['Retry-After', 'X-RateLimit-Limit', 'X-RateLimit-Remaining', 'X-RateLimit-Reset'];
// With limits switched off, no refusal would ever come.
const MOST_IN_A_ROW = 1000;
const MARKS = 80;
const LONGEST_BODY = 400;

/** @type {Map<string, Log>} */
const logs = new Map();
/** By client. Null if the application did not say. @type {Map<string, Usage | null>} */
const usages = new Map();
const [chosen, remember] = remembered({ client: 'demo-free', path: 'api/books' });
/** @type {AbortController | undefined} */
let sending;
let gaveUp = false;

function currentLog() {
  const log = logs.get(chosen.client + chosen.path) ?? { statuses: [] };
  logs.set(chosen.client + chosen.path, log);
  return log;
}

/** One after another, up to the first that does not pass. @param {number} most */
async function send(most) {
  stop();
  const run = new AbortController();
  const log = currentLog();
  sending = most > 1 ? run : undefined;
  let sent = 0;
  do {
    draw();
    await sendOne(log);
  } while (++sent < most && !run.signal.aborted && !log.failed && log.last?.status === 200);
  if (sending === run) sending = undefined;
  gaveUp = sent === MOST_IN_A_ROW && log.last?.status === 200;
  await readLimits();
}

/** @param {string} path @param {string} client */
function get(path, client) {
  return fetch(path, { headers: { 'X-API-Key': client }, signal: AbortSignal.timeout(10_000), cache: 'no-store' });
}

/** They are asked for, because the dashboard can change them. Asking spends no token. */
async function readLimits() {
  const { client } = chosen;
  draw();
  const usage = get('api/usage', client).then((response) => (response.ok ? response.json() : null));
  usages.set(client, await usage.catch(() => null));
  draw();
}

/** @param {Log} log */
async function sendOne(log) {
  try {
    const response = await get(chosen.path, chosen.client);
    log.last = { status: response.status, headers: response.headers, body: await response.text(), at: Date.now() };
    log.statuses.push(response.status);
    log.failed = false;
  } catch {
    log.failed = true;
  }
}

function stop() {
  sending?.abort();
  sending = undefined;
  gaveUp = false;
}

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  stop();
  remember(change);
  readLimits();
}

function draw() {
  const log = currentLog();
  render(
    byId('requests'),
    h('div.halves.card-body', {}, h('div.stack', {}, controls(), tokens(log)), h('div.exchange', {}, exchange(log))),
  );
}

function controls() {
  const { client, path } = chosen;
  const clients = select('client', CLIENTS, client, (choice) => choose({ client: choice }));
  const paths = select('path', PATHS, path, (choice) => choose({ path: choice }));
  return [
    h('div.fields', {}, field('Client', clients, CLIENTS[client].hint), field('Request', paths, PATHS[path].hint)),
    h('p', { id: 'limits' }, limits(usages.get(client))),
    h(
      'div.row',
      {},
      h('button.primary', { onclick: () => send(1) }, 'Send one'),
      h('button', { onclick: once(() => sending || send(MOST_IN_A_ROW)) }, 'Send until refused'),
      sending && h('button', { onclick: () => choose({}) }, 'Stop'),
      gaveUp && h('span.note', {}, `Stopped after ${MOST_IN_A_ROW.toLocaleString('en')} without a refusal.`),
    ),
  ];
}

/** @param {Usage | null} [usage] */
function limits(usage) {
  if (!usage) return h('span.muted', {}, usage === null ? 'The limit cannot be read right now.' : 'Reading the limit…');
  const rules = PATHS[chosen.path].rules;
  const limits = usage.limits.filter(({ rule }) => rules.includes(rule)).map(({ limit }) => limit);
  if (limits.length === 0) return `On the ${usage.plan} plan, this request has no limit.`;
  return [`On the ${usage.plan} plan, this request is limited to `, h('strong', {}, limits.join(', ')), '.'];
}

/** @param {Log} log */
function tokens({ last, statuses }) {
  const left = last?.headers.get('X-RateLimit-Remaining');
  const limit = last?.headers.get('X-RateLimit-Limit');
  const share = left && Number(limit) ? Number(left) / Number(limit) : 0;
  const passed = statuses.filter((status) => status === 200).length;
  const unknown = last ? 'The last answer had no limit headers.' : 'Send a request to see the tokens left.';
  return h(
    left === '0' ? 'div.tokens.bad' : 'div.tokens.allowed',
    { id: 'tokens' },
    h(
      'p',
      {},
      h('span.total', {}, left),
      h('span.muted', {}, left ? ` of ${limit} tokens left at the last answer` : unknown),
    ),
    h('div.bar', {}, h('div', { style: { width: `${100 * share}%` } })),
    h(
      'div.marks',
      { 'aria-hidden': 'true' },
      statuses.slice(-MARKS).map((status) => h(status === 200 ? 'i.allowed' : 'i.refused')),
    ),
    last &&
      h(
        'p.note',
        {},
        `${passed} allowed, ${statuses.length - passed} not allowed, since this page loaded.`,
        left && passed + Number(left) > Number(limit) && ' Spent tokens have been coming back all the while.',
      ),
  );
}

/** @param {Log} log */
function exchange({ last, failed }) {
  const answer = failed ? undefined : last;
  const status = answer && `${answer.status} ${REASONS[answer.status] ?? ''}`;
  const headers = HEADERS.filter((name) => answer?.headers.has(name));
  return [
    h('pre.mono.muted', {}, `curl -i -H 'X-API-Key: ${chosen.client}' ${new URL(chosen.path, location.href)}`),
    h(
      'div.row',
      {},
      h(
        'span',
        { role: 'status' },
        answer && h(answer.status === 200 ? 'span.badge.good' : 'span.badge.bad', {}, status),
        failed && h('span.error', {}, 'No answer. Check that the application is running, then send again.'),
        !answer && !failed && h('span.muted', {}, 'Nothing sent yet. The answer will appear here.'),
      ),
      answer && h('span', { id: 'retry' }, countdown(answer)),
    ),
    answer && h('pre.mono', {}, headers.map((name) => `${name}: ${answer.headers.get(name)}`).join('\n')),
    answer && h('pre.mono.muted.body', {}, shortened(answer.body)),
  ];
}

/** @param {string} body */
function shortened(body) {
  return body.length > LONGEST_BODY ? `${body.slice(0, LONGEST_BODY)}…` : body;
}

/** @param {Answer} answer */
function countdown({ headers, at }) {
  if (!headers.has('Retry-After')) return '';
  const seconds = Math.ceil(Number(headers.get('Retry-After')) - (Date.now() - at) / 1000);
  return seconds > 0 ? `Try again in ${seconds} s.` : 'The wait is over. Send again.';
}

readLimits();
setInterval(() => currentLog().last?.headers.has('Retry-After') && draw(), 250);
// An application that has just started may not know the client's plan yet.
setInterval(() => usages.get(chosen.client) === null && readLimits(), 2000);
