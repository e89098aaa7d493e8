import { server } from './api.js';

/** @type {[string, number][]} */
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
];
// A number is a count by what follows it, and a burst by what comes before. Either may have grouped digits.
const OF_A_COUNT = String.raw` *(?:[a-z]* *(?:/|\bper\b)|concurrent)`;
const BURST = String.raw`(?<=burst[ =:]*)\d+(?:[,_]\d{3}\b(?!(?:,\d{3})*${OF_A_COUNT}))*`;
const COUNT = String.raw`\d+(?:[,_]\d{3})*(?=${OF_A_COUNT}(?! *(?:1 ?)?mo))`;
const AMOUNT = new RegExp(`${BURST}|${COUNT}`, 'gi');

/** By the server's clock, which is the one that ends a change. */
export function now() {
  return Date.now() + server.aheadMillis;
}

/** @param {number} value */
export function number(value) {
  return value.toLocaleString('en-US');
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** In the largest unit that keeps some precision: `90 s`, `10 min`, `36 h`. @param {number} seconds */
export function span(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.max(0, Math.round(seconds / size))} ${unit}`;
}

/** @param {string} time */
export function ago(time) {
  const seconds = (now() - Date.parse(time)) / 1000;
  return seconds < 5 ? 'just now' : `${span(seconds)} ago`;
}

/** @param {string} time */
export function ends(time) {
  return `ends in ${span((Date.parse(time) - now()) / 1000)}`;
}

/**
 * In the browser's time zone, with the date unless it is today's.
 * @param {string | number} time
 * @param {'short' | 'medium'} [timeStyle] a short one has no seconds
 */
export function clock(time, timeStyle = 'medium') {
  const date = new Date(time);
  const today = date.toDateString() === new Date(now()).toDateString();
  return date.toLocaleString(undefined, {
    dateStyle: today ? undefined : 'medium',
    timeStyle,
    hourCycle: 'h23',
  });
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Multiplies the counts and bursts of limits such as `2/s burst 5, 100/15min`. A month is what a customer bought, so it
 * stays, as it does under a scale.
 * @param {string} limits
 * @param {number} factor
 */
export function multiplied(limits, factor) {
  return limits.replace(AMOUNT, (count) => String(Math.ceil(Number(count.replace(/[,_]/g, '')) * factor)));
}

/** Whether it looks like an address or a block of them. The server decides whether it is one. @param {string} text */
export function isAddress(text) {
  return /^(\d+(\.\d+){3}|[\da-f:.]*::[\da-f:.]*|([\da-f]{1,4}:){7}[\da-f]{1,4})(\/\d+)?$/i.test(text);
}
