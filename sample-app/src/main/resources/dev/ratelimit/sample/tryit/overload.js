// Has the server flood itself, with overload protection and without, and draws what became of each second's requests.

import { byId, h, render } from './dom.js';
import { once } from './fields.js';

/** @typedef {{served: number, shed: number, late: number}} Fates */
/** @typedef {{paid: Fates, free: Fates}} Second */

const SECONDS = 10;
const CALM_SECONDS = 3;
const FLOOD = 240;
const INTRO =
  'A warehouse can answer 80 requests a second. Paid callers send 40 throughout. After three seconds, free ones send ' +
  '200. Everyone gives up after 1.5 s.';
const LEGEND = { paid: 'Paid, served', free: 'Free, served', shed: 'Told to retry (503)', late: 'Gave up waiting' };

/** @type {Map<boolean, Second[]>} by whether protection was on */
const runs = new Map();
/** @type {boolean | undefined} */
let running;
let problem = '';

/** @param {boolean} protection */
async function run(protection) {
  /** @type {Second[]} */
  const seconds = [];
  runs.set(protection, seconds);
  running = protection;
  problem = '';
  draw();
  try {
    const headers = { 'Content-Type': 'application/json' };
    const reply = await fetch('try/overload', { method: 'POST', headers, body: JSON.stringify({ protection }) });
    if (!reply.ok || !reply.body)
      throw new Error(reply.status === 409 ? 'Another run is under way.' : reply.statusText);
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let text = '';
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      const lines = (text + part.value).split('\n');
      text = lines.pop() ?? '';
      seconds.push(...lines.map((line) => JSON.parse(line)));
      draw();
    }
  } catch (error) {
    problem = `The run failed. ${/** @type {Error} */ (error).message}`;
  }
  running = undefined;
  draw();
}

/** @param {Second | undefined} second */
function column(second) {
  if (!second) return h('div');
  const { paid, free } = second;
  const parts = { paid: paid.served, free: free.served, shed: paid.shed + free.shed, late: paid.late + free.late };
  return h(
    'div',
    {},
    Object.entries(parts).map(([fate, count]) => h(`i.${fate}`, { style: { height: `${(100 * count) / FLOOD}%` } })),
  );
}

/** @param {Second[]} seconds @param {boolean} protection */
function summary(seconds, protection) {
  if (running === protection) return 'Running, for about ten seconds…';
  if (seconds.length < SECONDS) return 'Not run yet.';
  const flood = seconds.slice(CALM_SECONDS);
  const sum = (/** @type {(second: Second) => number} */ count) => flood.reduce((all, it) => all + count(it), 0);
  const paid = sum((it) => it.paid.served) / sum((it) => it.paid.served + it.paid.shed + it.paid.late);
  const rate = sum((it) => it.paid.served + it.free.served) / flood.length;
  return `In the flood, ${Math.floor(100 * paid)}% of paid requests were served, and ${Math.round(rate)} a second in all.`;
}

/** @param {boolean} protection */
function half(protection) {
  const seconds = runs.get(protection) ?? [];
  const label = protection ? 'Overload it with protection' : 'Overload it without protection';
  return h(
    'div.run',
    { id: protection ? 'protected' : 'unprotected' },
    h('button', { type: 'button', disabled: running !== undefined, onclick: once(() => run(protection)) }, label),
    h(
      'div.seconds',
      { 'aria-hidden': 'true' },
      Array.from({ length: SECONDS }, (_, i) => column(seconds[i])),
    ),
    h('p', { 'aria-live': 'polite' }, summary(seconds, protection)),
  );
}

function draw() {
  const legend = Object.entries(LEGEND).map(([fate, label]) => h('span', {}, h(`i.${fate}`), label));
  render(
    byId('overload'),
    h(
      'div.card-body.stack',
      {},
      h('p', {}, INTRO),
      h('div.halves', {}, half(false), half(true)),
      h('p.note.fates', {}, legend),
      problem && h('p', { role: 'alert' }, problem),
    ),
  );
}

draw();
