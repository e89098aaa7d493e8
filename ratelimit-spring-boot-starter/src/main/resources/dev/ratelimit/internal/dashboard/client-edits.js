// Changes to single clients and to blocks of addresses.

import { ask } from './api.js';
import { DURATION, durationOf, openDialog } from './dialog.js';
import { isAddress } from './format.js';

/** @import {Field, Values} from './dialog.js' */
/** @import {Client, Overview} from './replies' */
/** @typedef {{client: string} | {ip: string} | {account: string}} Target */

/** @param {string} text an id, a handle, an address or a block @returns {Target} */
export function targetOf(text) {
  return isAddress(text) ? { ip: text } : { client: text };
}

/** @param {{label: string, target: Target}} [known] without it, the operator says whom */
export function ban(known) {
  /** @type {Field} */
  const whom = {
    name: 'whom',
    label: 'Address, block or id',
    value: known?.label ?? '',
    shortcuts: known?.label.includes('.')
      ? [
          ['This address', known.label],
          ['Its /24', known.label.replace(/\d+$/, '0/24')],
        ]
      : undefined,
    hint: 'Such as 203.0.113.7 or 203.0.113.0/24.',
    blamedBy: /'ip'|'client'|handle/,
  };
  /** @type {Field} */
  const time = { ...DURATION, shortcuts: DURATION.shortcuts?.filter(([, value]) => value), blamedBy: /'banFor'/ };
  const fixed = known && !isAddress(known.label) ? known : undefined;
  /** @type {{ip?: string, handle?: string}} */
  let banned = {};
  openDialog({
    title: fixed ? `Ban ${fixed.label}` : 'Ban a client or a block',
    about: 'Their requests get 429 in every mode. This page stays open to you.',
    fields: fixed ? [time] : [whom, time],
    changes: ({ whom = fixed?.label }) => (whom ? [[whom, 'Served', 'Banned']] : []),
    lasts: (values) => (values.for ? `For ${values.for}. Then the ban lifts itself.` : 'A ban needs an end.'),
    submit: 'Ban',
    dangerous: true,
    send: async (values) => {
      banned = (await post({ ...(fixed?.target ?? targetOf(values.whom)), banFor: values.for })).body;
    },
    done: 'The ban is in force.',
    made: (change) => (banned.handle ? change.handle === banned.handle : change.name === banned.ip),
  });
}

/** @param {{client: string, handle?: string}} banned a block has no handle */
export function liftBan({ client, handle }) {
  openDialog({
    title: `Lift the ban on ${client}`,
    changes: () => [[client, 'Banned', 'Served']],
    lasts: () => 'From now on.',
    submit: 'Lift ban',
    send: () => drop({ ...targetOf(handle ?? client), what: 'ban' }),
    done: 'The ban is lifted.',
    made: (change) => (handle ? change.handle === handle : change.name === client),
  });
}

/** @param {Client} client @param {Target} target @param {Overview} overview */
export function changePlan(client, target, overview) {
  /** @type {[string, string][]} */
  const options = Object.values(overview.plans).map(({ name, limit }) => [name, `${name} (${limit})`]);
  openDialog({
    title: `Change the plan of ${client.client}`,
    about: 'What they have spent stays spent.',
    fields: [{ name: 'plan', label: 'Plan', value: client.plan, options, blamedBy: /'plan'/ }, DURATION],
    changes: (values) => [['Plan', client.plan, values.plan]],
    submit: 'Apply',
    send: (values) => post({ ...target, plan: values.plan, ...durationOf(values) }),
    done: 'The plan has changed.',
    made: (change) => change.handle === client.handle,
  });
}

/** @param {{client: string, handle: string, plan: string}} assignment */
export function dropAssignment({ client, handle, plan }) {
  openDialog({
    title: `Revert the plan of ${client}`,
    changes: () => [['Plan', plan, 'their usual one']],
    lasts: () => 'From now on.',
    submit: 'Revert',
    send: () => drop({ client: handle, what: 'plan' }),
    done: 'They are on their usual plan again.',
    made: (change) => change.handle === handle,
  });
}

/** @param {Client} client @param {Target} target */
export function reset(client, target) {
  openDialog({
    title: `Reset ${client.client}`,
    about: `Refills their limits and lifts their own bans. Their plan stays${client.account ? ', as does what their account has spent' : ''}.`,
    changes: () => [['Every limit', 'As spent', 'Full']],
    lasts: () => 'What they had spent is forgotten, so this cannot be undone.',
    submit: 'Reset',
    dangerous: true,
    send: () => drop(target),
    done: 'Their limits are full again.',
  });
}

/** @param {Values} body */
function post(body) {
  return ask('ratelimitclients', { method: 'POST', body });
}

/** @param {Values} query */
function drop(query) {
  return ask('ratelimitclients', { method: 'DELETE', query });
}
