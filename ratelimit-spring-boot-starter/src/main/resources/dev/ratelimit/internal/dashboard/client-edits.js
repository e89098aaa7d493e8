// Changes to single clients and to blocks of addresses.

import { ask } from './api.js';
import { beyondReset, withinReset } from './client-limits.js';
import { openDialog } from './dialog.js';
import { DURATION, durationOf, revertFields } from './fields.js';
import { clock, isAddress } from './format.js';

/** @import {Row} from './client-limits.js' */
/** @import {Field, Values} from './fields.js' */
/** @import {Client, Effect, Overview, Temporary} from './replies' */
/** @import {Write} from './writes.js' */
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
    sentAs: ['ip', 'client'],
  };
  /** @type {Field} */
  const time = { ...DURATION, shortcuts: DURATION.shortcuts?.filter(([, value]) => value), sentAs: ['banFor'] };
  const fixed = known && !isAddress(known.label) ? known : undefined;
  /** @param {Effect[]} effects */
  const cutShort = (effects) =>
    effects.find(({ before, after }) => Date.parse(before[0].until ?? '') > Date.parse(after[0].until ?? ''));
  openDialog({
    title: fixed ? `Ban ${fixed.label}` : 'Ban a client or a block',
    about: 'Their requests get 429 in every mode. This page stays open to you.',
    fields: fixed ? [time] : [whom, time],
    writes: ({ whom = fixed?.label, for: banFor }) =>
      whom ? post({ ...(fixed?.target ?? targetOf(whom)), banFor }, whom) : [],
    warnings: (effects) => {
      const until = cutShort(effects)?.before[0].until;
      return until ? [`They are already banned until ${clock(until)}. This would end the ban sooner.`] : [];
    },
    submit: (effects) => (cutShort(effects) ? 'Shorten the ban' : 'Ban'),
    dangerous: true,
    done: (effects) => (cutShort(effects) ? 'The ban ends sooner.' : 'The ban is in force.'),
  });
}

/** @param {{client: string, handle?: string}} banned a block has no handle */
export function liftBan({ client, handle }) {
  openDialog({
    title: `Lift the ban on ${client}`,
    writes: () => drop({ ...targetOf(handle ?? client), what: 'ban' }, client),
    submit: 'Lift ban',
    done: (_, { bannedBlock }) =>
      bannedBlock ? `This ban is lifted, but they are still banned with all of ${bannedBlock}.` : 'The ban is lifted.',
  });
}

/** @param {Client} client @param {Target} target @param {Overview} overview */
export function changePlan(client, target, overview) {
  /** @type {[string, string][]} */
  const options = Object.values(overview.plans).map(({ name, limit }) => [name, `${name} (${limit})`]);
  const shared = Object.values(overview.rules)
    .filter(({ enabled, key }) => client.account && enabled && key.join() === 'account')
    .map(({ name }) => name)
    .join(', ');
  const kept = shared && ` Under ${shared}, their account’s plan still applies, unless theirs is an exempt one.`;
  openDialog({
    title: `Change the plan of ${client.client}`,
    about: `Their rates may be counted afresh on the other plan.${kept}`,
    fields: [{ name: 'plan', label: 'Plan', value: client.plan, options }, DURATION],
    writes: (values) => post({ ...target, plan: values.plan, ...durationOf(values) }),
    submit: 'Apply',
    done: `The plan has changed.${kept}`,
  });
}

/** @param {{client: string, handle: string, temporary?: Temporary}} assignment */
export function dropAssignment({ client, handle, temporary }) {
  openDialog({
    title: `Revert the plan of ${client}`,
    fields: revertFields(temporary),
    writes: (values) => drop({ client: handle, what: 'plan', ...values }),
    submit: 'Revert',
    done: (effects) => `They are on ${effects[0]?.after[0].value ?? 'their usual plan'} again.`,
  });
}

/** @param {Client} client @param {Target} target @param {Row[]} rows */
export function reset(client, target, rows) {
  const changes = withinReset(client, rows);
  const others = beyondReset(client, rows);
  const still = others.length > 0 && `still refused as ${others.join(' and ')}`;
  openDialog({
    title: `Reset ${client.client}`,
    about: `Refills their limits and lifts their own bans and pauses. Their plan stays${client.account ? ', as does what their account has spent' : ''}.`,
    changes: changes.length ? changes : [['Their own limits', 'As spent', 'Full']],
    lasts: `What they had spent is forgotten, so this cannot be undone.${still ? ` They are ${still}.` : ''}`,
    submit: 'Reset',
    dangerous: true,
    send: () => ask('ratelimitclients', { method: 'DELETE', query: target }),
    done: still ? `Their own limits are full again, but they are ${still}.` : 'Their limits are full again.',
  });
}

/** @param {Values} body @param {string} [label] @returns {Write[]} */
function post(body, label) {
  return [{ endpoint: 'ratelimitclients', method: 'POST', body, label }];
}

/** @param {Values} query @param {string} [label] @returns {Write[]} */
function drop(query, label) {
  return [{ endpoint: 'ratelimitclients', method: 'DELETE', query, label }];
}
