// Draws a simulation as far as one of its requests: a row for the arrivals, and one for each algorithm.

import { ALGORITHMS } from './choices.js';
import { h } from './dom.js';

/** @import {Lane, Simulation, Step} from './simulation.js' */
/** @typedef {{at: number, kind: string}} Block */
/** @typedef {{simulation: Simulation, shown: number, periods: number, blockHeight: number}} View */

const COLUMNS_PER_PERIOD = 10;
const STACK_HEIGHT = 42;
/** The kinds of block, from the bottom of a stack to its top. @type {Record<string, string>} */
const KINDS = {
  arrived: '',
  allowed: 'Allowed',
  waited: 'Waited, drawn at its turn',
  uncounted: 'Allowed uncounted',
  refused: 'Refused, 429',
  unavailable: 'Refused, 503',
};

/** @param {number} millis */
export function duration(millis) {
  return millis < 120_000 ? `${Number((millis / 1000).toFixed(3))} s` : `${Number((millis / 60_000).toFixed(2))} min`;
}

/** @param {Simulation} simulation @param {number} shown @param {string} marked an algorithm */
export function timeline(simulation, shown, marked) {
  const { arrivals, lanes, period } = simulation;
  const arrived = arrivals.map((at) => ({ at, kind: 'arrived' }));
  const blocks = lanes.map((lane) => lane.steps.map((step, i) => ({ at: arrivals[i] + step.delay, kind: kind(step) })));
  // From the whole run, so that the scales stay still while it plays.
  const periods = Math.floor(Math.max(...blocks.flat().map((block) => block.at)) / period) + 1;
  const tallest = Math.max(...[arrived, ...blocks].flatMap((row) => stacks(row, period, periods).map((s) => s.length)));
  const view = { simulation, shown, periods, blockHeight: Math.min(14, STACK_HEIGHT / tallest) };
  return h(
    'div.timeline',
    {},
    h(
      'div.lane.arrivals',
      {},
      h('div.about', {}, h('h3', {}, 'Requests'), h('p.note', {}, 'As they arrive')),
      h('div.plot', {}, track(view, arrived), axis(view)),
    ),
    lanes.map((lane, i) => row(view, lane, blocks[i], lane.algorithm === marked)),
    legend(new Set(blocks.flat().map((block) => block.kind)), simulation),
  );
}

/** @param {Step} step */
function kind(step) {
  if (!step.allowed) return step.outcome === 'UNAVAILABLE' ? 'unavailable' : 'refused';
  if (step.outcome === 'UNCHECKED') return 'uncounted';
  return step.delay ? 'waited' : 'allowed';
}

/** @param {Step} step */
function verdict(step) {
  const alone = step.degraded ? ' locally' : '';
  return {
    allowed: `Allowed${alone}, ${step.remaining} left`,
    waited: `Allowed${alone} after ${duration(step.delay)}`,
    uncounted: 'Allowed uncounted',
    refused: `429${alone}, Retry-After: ${step.retryAfterSeconds}`,
    unavailable: `503, Retry-After: ${step.retryAfterSeconds}`,
  }[kind(step)];
}

/** @param {View} view @param {Lane} lane @param {Block[]} blocks @param {boolean} marked */
function row(view, lane, blocks, marked) {
  const steps = lane.steps.slice(0, view.shown);
  const last = steps.at(-1);
  const allowed = steps.filter((step) => step.allowed).length;
  const label = ALGORITHMS[lane.algorithm].label;
  return h(
    'div.lane',
    { role: 'group', 'aria-label': label, 'aria-current': marked && 'true' },
    h(
      'div.about',
      {},
      h('h3', {}, label),
      lane.burstLeftOut && h('p.note', {}, `Has no burst, so this is ${lane.rule.limit}`),
      h('p.note', {}, last && `Latest: ${verdict(last)}`),
    ),
    h('div.plot', {}, track(view, blocks, last?.busiest)),
    h(
      'dl',
      {},
      figure('Allowed', allowed),
      figure('Refused', steps.length - allowed),
      figure(`Most in any ${duration(view.simulation.period)}`, last?.busiest.allowed ?? 0),
    ),
  );
}

/** @param {string} name @param {number} value */
function figure(name, value) {
  return h('div', {}, h('dt.note', {}, name), h('dd', {}, String(value)));
}

/** @param {View} view @param {Block[]} blocks @param {Step['busiest']} [busiest] */
function track({ simulation, shown, periods, blockHeight }, blocks, busiest) {
  const { period, outage, arrivals } = simulation;
  const percent = (/** @type {number} */ millis) => `${(100 * millis) / (periods * period)}%`;
  const span = (/** @type {number} */ from, /** @type {number} */ to) => ({
    style: { left: percent(from), width: percent(to - from) },
  });
  return h(
    'div.track',
    { 'aria-hidden': 'true', style: { backgroundSize: `${percent(period)} 100%` } },
    outage && h('div.outage', span(outage.from, outage.to)),
    busiest && busiest.allowed > 0 && h('div.busiest', span(busiest.from, busiest.from + period)),
    shown > 0 && h('div.now', { style: { left: percent(arrivals[shown - 1]) } }),
    stacks(blocks.slice(0, shown), period, periods).map((stack) => column(stack, blockHeight)),
  );
}

/** The kinds of the blocks in each column. @param {Block[]} blocks @param {number} period @param {number} periods */
function stacks(blocks, period, periods) {
  const columns = Array.from({ length: periods * COLUMNS_PER_PERIOD }, () => /** @type {string[]} */ ([]));
  for (const block of blocks) columns[Math.floor((block.at * COLUMNS_PER_PERIOD) / period)].push(block.kind);
  return columns;
}

/** @param {string[]} stack @param {number} blockHeight */
function column(stack, blockHeight) {
  // Blocks too thin to count merge into one bar for each kind.
  const countable = blockHeight >= 5;
  const bars = Object.keys(KINDS).flatMap((name) => {
    const count = stack.filter((each) => each === name).length;
    const heights = countable ? Array(count).fill(blockHeight - 1) : count ? [count * blockHeight] : [];
    return heights.map((height) => h(`i.${name}`, { style: { height: `${Math.max(1, height)}px` } }));
  });
  return h('div.column', {}, bars);
}

/** @param {View} view */
function axis({ simulation, periods }) {
  const starts = Array.from({ length: periods }, (_, i) => h('span', {}, duration(i * simulation.period)));
  return h('div.axis.note', { 'aria-hidden': 'true' }, starts);
}

/** @param {Set<string>} used @param {Simulation} simulation */
function legend(used, { period, outage }) {
  return h(
    'div.legend.note',
    {},
    Object.keys(KINDS)
      .filter((name) => used.has(name))
      .map((name) => h('span', {}, h(`i.${name}`), KINDS[name])),
    h('span', {}, h('i.busiest'), `The busiest ${duration(period)}`),
    outage && h('span', {}, h('i.outage'), 'Store down'),
    h('span', {}, `A column is ${duration(period / COLUMNS_PER_PERIOD)}. Grey lines are the edges of windows.`),
  );
}
