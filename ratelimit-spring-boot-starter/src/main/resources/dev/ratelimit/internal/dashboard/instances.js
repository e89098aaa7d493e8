import { h } from './dom.js';
import { hasOwnSwitches } from './fleet.js';
import { ago, capital } from './format.js';
import { action, badge, card, code, empty, heading, note, table } from './parts.js';
import { backToNormal, changeMode, describe, switchesOf } from './switches.js';

/** @import {Content} from './dom.js' */
/** @import {Instance, Overview} from './replies' */

const WHO_IS_LISTED = {
  shared: 'Every instance that reports to this store. One on release 0.1.0 does not report.',
  alone: 'Without a shared store, an instance knows of no other. These have answered this page lately.',
  'cut-off': 'Instances cannot report now. Only those that answer this page are known, and new ones may be missing.',
  off: 'Reporting is turned off.',
};

/** @param {Overview} overview */
export function instancesScreen({ instances, fleet }) {
  const titles = ['Instance', 'Health', 'Limits', 'Configured rules', 'Last seen', ''];
  return [
    heading('Instances', WHO_IS_LISTED[fleet.state]),
    card(
      'Fleet',
      undefined,
      instances ? table(titles, instances.map(row)) : empty('This needs ratelimit.fleet.enabled.'),
    ),
  ];
}

/** What it has said itself, if it has. It may not have read the fleet's. @param {Instance} instance */
export function modeOf(instance) {
  return instance.inForce ?? switchesOf(instance).mode;
}

/** @param {Instance} instance @returns {Content[]} */
function row(instance) {
  const of = instance.id;
  const own = hasOwnSwitches(instance);
  const switches = { ...switchesOf(instance), mode: modeOf(instance) };
  return [
    [h('strong.mono', {}, instance.id), note(`Release ${instance.release}`)],
    health(instance),
    instance.silent
      ? [badge('plain', 'Unknown'), own && note(`Was: ${describe(switches)}`)]
      : [
          badge(switches.mode === 'enforce' ? 'good' : 'warn', describe(switches)),
          own && note('Set on this instance alone'),
        ],
    [code(instance.fingerprint), ' ', instance.otherRules && badge('warn', 'Differs')],
    capital(ago(instance.lastSeen)),
    [
      own && action('ratelimit', 'Revert', () => backToNormal(instance), { of }),
      action('ratelimit', 'Change mode', () => changeMode(instance), { of }),
    ],
  ];
}

/** @param {Instance} instance */
function health({ silent, degraded, storeState }) {
  if (silent) return [badge('bad', 'Silent'), note('Stopped, or cut off from the store')];
  if (!degraded) return badge('good', 'Healthy');
  return [
    badge('warn', 'Degraded'),
    note(storeState === 'up' ? 'Live changes or the lookup fail' : `Store: ${storeState}`),
  ];
}
