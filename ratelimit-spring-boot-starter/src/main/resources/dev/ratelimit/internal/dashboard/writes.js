// A write from its preview to its undoing. The server previews it with the code that makes it, and refuses it if what
// the preview started from has changed.

import { asFailure, ask } from './api.js';
import { loadOverview } from './state.js';

/** @import {Call} from './api.js' */
/** @import {Endpoint, Previewed} from './replies' */
/** @typedef {Call & {endpoint: Endpoint, label?: string}} Write `label` stands before each of its effects */
/** @typedef {Previewed & {write: Write}} Step a write, and what it would do */
/** @typedef {{id: string, undoAt?: Endpoint, instance?: string}} Made */

/** The ids that this page's writes have in the history. @type {Set<string>} */
export const ownIds = new Set();

/** @param {Write[]} writes */
export function preview(writes) {
  return each(writes, async (write) => {
    const { body, instance } = await ask(write.endpoint, withFields(write, { preview: 'true' }));
    // A change that is not shared must go to the instance that has previewed it, and be undone there.
    return /** @type {Step} */ ({ ...body, write: body.shared ? write : { ...write, instance } });
  });
}

/** Drops the live values, so that the configuration counts again, also after the next deploy. @param {Step} step @returns {Write} */
export function asRevert({ write: { body, ...write }, revert }) {
  return { ...write, method: 'DELETE', query: { field: revert.join(), ...(body?.scope && { scope: body.scope }) } };
}

/** @param {Step[]} steps */
export function apply(steps) {
  return each(steps, async ({ write, confirm }) => {
    const { endpoint, instance } = write;
    const { body } = await ask(endpoint, withFields(write, { confirm }));
    ownIds.add(confirm);
    // The change is made, whether or not this read works.
    if (instance) await loadOverview(instance).catch(() => undefined);
    return { id: confirm, undoAt: endpoint, instance, reply: body };
  });
}

/** Gives the reasons why some were not undone. @param {Made[]} changes */
export async function undo(changes) {
  const previewed = await preview(changes.map(undoing));
  return [...previewed.missed, ...(await apply(previewed.results)).missed];
}

/** @param {Made} change @returns {Write} */
export function undoing({ id, undoAt = 'ratelimit', instance }) {
  return { endpoint: undoAt, method: 'POST', body: { undo: id }, instance };
}

/** @param {Write} write @param {Record<string, string>} fields @returns {Call} */
function withFields(write, fields) {
  const part = write.body ? 'body' : 'query';
  return { ...write, [part]: { ...write[part], ...fields } };
}

/**
 * One instance that cannot be reached keeps no other from being changed.
 * @template T, R
 * @param {T[]} items
 * @param {(item: T) => Promise<R>} call
 */
async function each(items, call) {
  /** @type {R[]} */
  const results = [];
  const failures = [];
  for (const item of items) {
    try {
      results.push(await call(item));
    } catch (thrown) {
      failures.push(asFailure(thrown));
    }
  }
  if (failures.length && !results.length) throw failures[0];
  return { results, missed: failures.map(({ message }) => message) };
}
