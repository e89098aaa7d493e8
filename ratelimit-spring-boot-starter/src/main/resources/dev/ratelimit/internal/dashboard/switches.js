// The mode and the scale, which apply to every rule at once.

import { openDialog } from './dialog.js';
import { DURATION, durationOf, revertFields } from './fields.js';
import { hasOwnSwitches } from './fleet.js';
import { state, storeName } from './state.js';
import { MODES } from './words.js';

/** @import {Call} from './api.js' */
/** @import {Field} from './fields.js' */
/** @import {Instance, Temporary} from './replies' */
/** @import {Write} from './writes.js' */

// No instance's id has a space in it.
const FLEET = 'the fleet';
const EACH = 'each instance';
const ANY = 'any instance';

/** @param {Instance} [instance] without one, the fleet's */
export function switchesOf(instance) {
  return { mode: instance?.mode ?? state.switches.mode, scale: instance?.scale ?? state.switches.scale };
}

/** @param {{mode?: string, scale?: number}} switches */
export function describe({ mode, scale }) {
  return [mode && MODES[mode], scale && scale !== 1 && `limits × ${scale}`].filter(Boolean).join(', ');
}

/** @param {Instance} [instance] the one to offer first */
export function changeMode(instance) {
  const normal = switchesOf(instance).mode === 'enforce';
  change('mode', 'Change the mode', instance, {
    name: 'mode',
    label: 'Mode',
    value: normal ? 'off' : 'enforce',
    options: [
      ['enforce', 'Enforce: refuse what is over a limit'],
      ['shadow', 'Shadow: count, but refuse nothing'],
      ['off', 'Off: count and refuse nothing'],
    ],
    hint: 'Bans and the block list hold in every mode.',
  });
}

export function changeScale() {
  change('scale', 'Scale every limit', undefined, {
    name: 'scale',
    label: 'Multiply by',
    value: String(state.switches.scale),
    shortcuts: ['0.5', '1', '2', '10'].map((factor) => [`× ${factor}`, factor]),
    hint: 'Rate limits are rounded up. Monthly quotas stay as they are.',
  });
}

/** Gives the fleet's temporary switches a later end, or none. */
export function extendSwitches() {
  const { mode, scale, temporary } = state.switches;
  const ending = Object.entries({ mode, scale: String(scale) }).filter(([field]) => temporary[field]);
  openDialog({
    title: 'Extend the switches',
    fields: [{ ...DURATION, value: '1h' }],
    writes: (values) => [
      { endpoint: 'ratelimit', method: 'POST', body: { ...Object.fromEntries(ending), ...durationOf(values) } },
    ],
    submit: 'Apply',
    done: 'The switches have another end.',
  });
}

/** @param {Instance} [instance] without one, the fleet's switches are dropped @param {Temporary} [temporary] their ends */
export function backToNormal(instance, temporary) {
  const own = instance ? [] : instances().filter(hasOwnSwitches);
  openDialog({
    title: instance ? 'Follow the fleet again' : 'Back to normal',
    about: own.length ? `Dropping every change also drops the switches that were set on ${idsOf(own)} alone.` : '',
    fields: revertFields(temporary),
    writes: (values) => writesTo(instance?.id ?? FLEET, (scope) => ({ method: 'DELETE', query: { ...values, scope } })),
    submit: 'Apply',
    done: 'The switches are reverted.',
  });
}

/** @param {'mode' | 'scale'} name @param {string} title @param {Instance | undefined} instance @param {Field} field */
function change(name, title, instance, field) {
  const places = placesToChange();
  const own = instances().filter((it) => it[name] !== undefined);
  openDialog({
    title,
    about: [
      places[0][0] !== FLEET && `${storeName()} cannot pass a change on, so this page tells the instances one by one.`,
      own.length > 0 && `A ${name} set on one instance beats the fleet’s: ${idsOf(own)}.`,
    ]
      .filter(Boolean)
      .join(' '),
    fields: [field, { name: 'where', label: 'Where', value: instance?.id ?? places[0][0], options: places }, DURATION],
    writes: (values) =>
      writesTo(values.where, (scope) => ({
        method: 'POST',
        body: { [name]: values[name], scope, ...durationOf(values) },
      })),
    submit: 'Apply',
    done: `The ${name} has changed.`,
  });
}

/** @returns {[string, string][]} */
function placesToChange() {
  /** @type {[string, string][]} */
  const single = instances().map(({ id }) => [id, `Only ${id}`]);
  /** @type {[string, string]} */
  const fleet = [FLEET, fleetName()];
  /** @type {[string, string]} */
  const direct = single.length
    ? [EACH, `Each known instance, one by one (${single.length})`]
    : [ANY, 'Whichever instance answers'];
  return [...(state.overview?.store.degraded ? [direct, fleet] : [fleet, direct]), ...single];
}

function fleetName() {
  return state.overview?.store.type === 'memory' ? 'The instance that answers' : 'Every instance';
}

function instances() {
  return state.overview?.instances ?? [];
}

/** @param {Instance[]} some */
function idsOf(some) {
  return some.map(({ id }) => id).join(', ');
}

/** @param {string} where @param {(scope: string) => Call} call @returns {Write[]} */
function writesTo(where, call) {
  if (where === FLEET) return [{ endpoint: 'ratelimit', ...call('fleet'), label: fleetName() }];
  const ids = where === EACH ? instances().map(({ id }) => id) : [where === ANY ? undefined : where];
  return ids.map((instance) => ({
    endpoint: 'ratelimit',
    ...call('instance'),
    instance,
    label: instance ?? 'One instance',
  }));
}
