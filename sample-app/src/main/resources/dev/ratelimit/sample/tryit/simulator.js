// Asks the server for a simulation, and moves through its requests. Every decision is the server's.

import { ALGORITHMS, TRAFFIC } from './choices.js';
import { byId, h, render } from './dom.js';
import { field, once, remembered, select, valueIn } from './fields.js';
import { duration, timeline } from './timeline.js';

/** @import {Lane, Simulation} from './simulation.js' */

const LIMIT_HINT = 'Such as 60/min or 5/s burst 10. The simulator takes up to 100, over a period from 1s to 1h.';
const TYPING_PAUSE = 350;
const PLAY_MILLIS = 6000;

const [chosen, remember] = remembered({ limit: '5/10s', algorithm: 'token-bucket', traffic: 'edge' });
/** @type {Simulation | undefined} */
let simulation;
/** @type {{limit?: string, server?: string}} */
let problem = {};
/** @type {AbortController | undefined} */
let loading;
/** How many requests have arrived. */
let shown = 0;
/** The next frame, while playing. */
let playing = 0;

/** @param {number} [pause] for more typing, before the server is asked */
async function load(pause = 0) {
  loading?.abort();
  const mine = new AbortController();
  loading = mine;
  moveTo(shown);
  await new Promise((resolve) => setTimeout(resolve, pause));
  const reply = await ask(mine.signal);
  if (mine.signal.aborted) return;
  loading = undefined;
  simulation = reply.simulation;
  problem = reply;
  moveTo(simulation?.arrivals.length ?? 0);
}

/** @param {AbortSignal} replaced @returns {Promise<{simulation?: Simulation, limit?: string, server?: string}>} */
async function ask(replaced) {
  try {
    const query = new URLSearchParams({ limit: chosen.limit, traffic: chosen.traffic });
    const signal = AbortSignal.any([replaced, AbortSignal.timeout(15_000)]);
    const response = await fetch(`try/simulation?${query}`, { signal });
    if (response.ok) return { simulation: await response.json() };
    const explained = response.status === 400 && response.headers.get('Content-Type')?.includes('problem+json');
    return explained ? { limit: (await response.json()).detail } : { server: `It answered ${response.status}.` };
  } catch {
    return { server: 'It did not answer. Check that the application is running.' };
  }
}

/** Also pauses. @param {number} count */
function moveTo(count) {
  cancelAnimationFrame(playing);
  playing = 0;
  shown = count;
  draw();
}

/** @param {number} total */
function play(total) {
  const from = shown === total ? 0 : shown;
  const start = performance.now();
  const frame = () => {
    const count = Math.min(total, from + Math.floor(((performance.now() - start) / PLAY_MILLIS) * total));
    playing = count < total ? requestAnimationFrame(frame) : 0;
    if (count === shown) return;
    shown = count;
    draw();
  };
  frame();
  draw();
}

function draw() {
  const lane = simulation?.lanes.find((each) => each.algorithm === chosen.algorithm);
  render(byId('simulator'), [
    form(),
    h(
      'div.result',
      { 'aria-busy': String(Boolean(loading)) },
      simulation && lane ? [player(simulation), timeline(simulation, shown, chosen.algorithm), rule(lane)] : nothing(),
    ),
  ]);
}

function form() {
  const limit = h('input.mono', {
    id: 'limit',
    value: chosen.limit,
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
    oninput: (/** @type {Event} */ event) => {
      remember({ limit: valueIn(event) });
      load(TYPING_PAUSE);
    },
  });
  const algorithm = select('algorithm', ALGORITHMS, chosen.algorithm, (choice) => {
    remember({ algorithm: choice });
    draw();
  });
  const traffic = select('traffic', TRAFFIC, chosen.traffic, (choice) => {
    remember({ traffic: choice });
    load();
  });
  return h(
    'div.fields.card-body',
    {},
    field('Limit', limit, LIMIT_HINT, problem.limit),
    field('Algorithm', algorithm, ALGORITHMS[chosen.algorithm].hint),
    field('Traffic', traffic, TRAFFIC[chosen.traffic].hint),
  );
}

function nothing() {
  if (loading) return h('p.empty', {}, 'Running the simulation…');
  if (problem.limit) return h('p.empty', {}, 'Correct the limit to see the timeline.');
  return h(
    'div.card-body',
    {},
    h(
      'div.notice.bad',
      { role: 'alert' },
      h('div', {}, h('strong', {}, 'The server ran no simulation. '), problem.server),
      h('button', { onclick: () => load() }, 'Try again'),
    ),
  );
}

/** @param {Simulation} simulation */
function player({ arrivals }) {
  const total = arrivals.length;
  const place = shown ? `Request ${shown} of ${total}, at ${duration(arrivals[shown - 1])}` : 'Before any request';
  return h(
    'div.player.row.card-body',
    {},
    h('button.primary', { onclick: once(() => (playing ? moveTo(shown) : play(total))) }, playing ? 'Pause' : 'Play'),
    h('button', { onclick: () => moveTo(Math.max(0, shown - 1)) }, 'Back'),
    h('button', { onclick: () => moveTo((shown % total) + 1) }, 'Step'),
    h('input', {
      type: 'range',
      autocomplete: 'off',
      max: total,
      value: shown,
      'aria-label': 'Position',
      'aria-valuetext': place,
      oninput: (/** @type {Event} */ event) => moveTo(Number(valueIn(event))),
    }),
    h('span.muted', { id: 'place', 'aria-live': playing ? 'off' : 'polite' }, place),
  );
}

/** @param {Lane} lane */
function rule(lane) {
  const fields = Object.entries(lane.rule).map(([name, value]) => `      ${name}: ${value}`);
  return h(
    'div.halves.card-foot',
    {},
    h(
      'div',
      {},
      h('h3', {}, `Use the ${ALGORITHMS[lane.algorithm].label.toLowerCase()}`),
      h('p.muted', {}, 'This rule in application.yml gives your own API the marked row’s behaviour.'),
    ),
    h(
      'pre.mono.exchange',
      { id: 'rule' },
      ['ratelimit:\n  rules:\n    api:\n      path: /api/**', ...fields].join('\n'),
    ),
  );
}

load();
