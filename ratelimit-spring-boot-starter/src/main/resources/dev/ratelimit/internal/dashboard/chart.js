// <traffic-chart>: requests a second. Its `data` is the endpoint's `traffic`, with the minutes to show.

import { h, render } from './dom.js';
import { SERIES } from './fleet.js';
import { clock, now } from './format.js';
import uPlot from './uPlot.js';

/** @import {Traffic} from './replies' */

export const SERIES_NAMES = { allowed: 'Allowed', refused: 'Refused', wouldRefuse: 'Would be refused' };
const HEIGHT = 240;
const DARK = matchMedia('(prefers-color-scheme: dark)');

class TrafficChart extends HTMLElement {
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {number[][]} */
  #columns = [];
  #tip = document.createElement('div');
  #resizing = new ResizeObserver(() => this.#plot?.setSize({ width: this.clientWidth, height: HEIGHT }));
  #repaint = () => this.#plot?.redraw(false, true);

  /** @param {{traffic: Traffic, minutes: number}} data */
  set data({ traffic, minutes }) {
    this.#columns = columnsOf(traffic, minutes, now());
    this.#plot?.setData(/** @type {uPlot.AlignedData} */ (this.#columns));
  }

  connectedCallback() {
    this.#plot = new uPlot(this.#options(), /** @type {uPlot.AlignedData} */ (this.#columns), this);
    this.#plot.over.append(this.#tip);
    this.#resizing.observe(this);
    DARK.addEventListener('change', this.#repaint);
  }

  disconnectedCallback() {
    DARK.removeEventListener('change', this.#repaint);
    this.#resizing.disconnect();
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  /** @returns {uPlot.Options} */
  #options() {
    /** @param {string} name */
    const colour =
      (name, alpha = '') =>
      () =>
        getComputedStyle(this).getPropertyValue(`--${name}`).trim() + alpha;
    const axis = { stroke: colour('muted'), font: '12px system-ui, sans-serif', ticks: { show: false } };
    const lines = SERIES.map((series) => ({
      stroke: colour(series),
      fill: colour(series, '1f'),
      width: 2,
      dash: series === 'wouldRefuse' ? [5, 4] : undefined,
      points: { show: false },
    }));
    return {
      width: this.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { y: { range: (_, __, most) => [0, Math.max(1, most * 1.1)] } },
      axes: [
        { ...axis, size: 30, space: 80, grid: { show: false }, values: '{HH}:{mm}', incrs: [60, 120, 300, 600, 1200] },
        { ...axis, size: 56, grid: { stroke: colour('line'), width: 1 }, values: (_, ticks) => ticks.map(rate) },
      ],
      series: [{}, ...lines],
      hooks: { setCursor: [(plot) => this.#explain(plot)] },
    };
  }

  /** @param {uPlot} plot */
  #explain({ cursor: { idx, left = 0 }, over }) {
    const [time, ...rates] = this.#columns.map((column) => column[idx ?? -1]);
    if (time === undefined) return render(this.#tip, []);
    const rows = SERIES.map((series, at) =>
      h('div.change', {}, h(`span.key.${series}`, {}, SERIES_NAMES[series]), h('strong', {}, rate(rates[at]))),
    );
    const style =
      left < over.clientWidth / 2 ? { left: `${left + 12}px` } : { right: `${over.clientWidth - left + 12}px` };
    render(this.#tip, h('div.tip', { style }, h('div.note', {}, clock(time * 1000)), rows));
  }
}

/**
 * The times, and each series as a rate, for the same steps that the totals count.
 * @param {Traffic} traffic
 * @param {number} minutes
 * @param {number} nowMillis
 */
export function columnsOf(traffic, minutes, nowMillis) {
  const start = Date.parse(traffic.start) / 1000;
  const times = traffic.allowed.map((_, step) => start + step * traffic.stepSeconds);
  // The last step is still running, and its reports take a moment to arrive. Its rate is that of the time so far.
  const seconds = times.map((time) => Math.min(traffic.stepSeconds, Math.max(1, nowMillis / 1000 - time - 0.5)));
  const rates = SERIES.map((series) => traffic[series].map((count, step) => count / seconds[step]));
  // Before its first report, it would look like a drop.
  const end = seconds.at(-1) === 1 && rates.every((line) => !line.at(-1)) ? -1 : undefined;
  return [times, ...rates].map((column) => column.slice(-1 - (minutes * 60) / traffic.stepSeconds, end));
}

/** @param {number} perSecond */
function rate(perSecond) {
  return `${perSecond.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 3 })}/s`;
}

customElements.define('traffic-chart', TrafficChart);
