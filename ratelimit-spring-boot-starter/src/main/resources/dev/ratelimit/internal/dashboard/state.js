// What the page knows, and the loop that keeps it fresh.

import { asFailure, ask, loadSettings, server } from './api.js';
import { Answers, combine, mostRefused, sharedSwitches } from './fleet.js';

/** @import {Failure} from './api.js' */
/** @import {Switches} from './fleet.js' */
/** @import {Clients, Overview, Refused} from './replies' */

// Two calls each time, and the settings now and then, stay within the smallest plan, should a configured rule cover the
// endpoints.
const POLL_MILLIS = 3000;
const SETTINGS_MILLIS = 10_000;
/** @type {Record<string, string>} */
const STORES = { redis: 'Redis', postgres: 'PostgreSQL' };

export const state = {
  /** @type {Overview | undefined} */
  overview: undefined,
  /** @type {Switches} */
  switches: { mode: 'enforce', scale: 1, temporary: {} },
  /** @type {Answers<Overview>} */
  answers: new Answers(),
  /** @type {(Clients & {top: Refused[]}) | undefined} */
  clients: undefined,
  /** @type {Failure | undefined} */
  clientsFailure: undefined,
  /** Why the overview is stale. @type {Failure | undefined} */
  failure: undefined,
  updatedAt: 0,
};

/** Set by the screen that is shown. */
export const screen = { draw() {}, async load() {} };

/** @type {Answers<Clients>} */
const clientAnswers = new Answers();
let timer = 0;
let started = 0;
let settingsAt = 0;

/** Reads everything on the screen now, and again every few seconds while the tab is visible. */
export async function refresh() {
  clearTimeout(timer);
  const round = ++started;
  try {
    // A deploy or another sign-in can change what this user may do.
    if (state.failure || Date.now() - settingsAt > SETTINGS_MILLIS) {
      await loadSettings();
      settingsAt = Date.now();
    }
    await Promise.all([loadOverview(), screen.load()]);
    state.failure = undefined;
  } catch (thrown) {
    state.failure = asFailure(thrown);
  }
  if (round === started && !document.hidden) {
    timer = setTimeout(refresh, Math.max(POLL_MILLIS, state.failure?.retryMillis || 0));
  }
  screen.draw();
}

/** @param {string} [instance] the one to ask, if not any */
export async function loadOverview(instance) {
  const answer = await ask('ratelimit', { instance });
  state.answers.add(answer, server.instances);
  state.overview = combine(state.answers.latestFirst(), state.overview);
  state.switches = sharedSwitches(answer.body, state.switches);
  state.updatedAt = Date.now();
  server.instances = Math.max(state.overview.instances?.length ?? 0, 3);
}

/** What to call the store at the start of a sentence. */
export function storeName() {
  return STORES[state.overview?.store.type ?? ''] ?? 'The store';
}

export async function loadClients() {
  try {
    const answer = await ask('ratelimitclients');
    clientAnswers.add(answer, server.instances);
    state.clients = { ...answer.body, top: mostRefused(clientAnswers.latestFirst()) };
    state.clientsFailure = undefined;
  } catch (thrown) {
    state.clientsFailure = asFailure(thrown);
  }
}
