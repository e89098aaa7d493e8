// Changes to rules and plans.

import { ask } from './api.js';
import { DURATION, durationOf, openDialog } from './dialog.js';
import { multiplied, number } from './format.js';

/** @import {Field, Values} from './dialog.js' */
/** @import {Change, Overview, Plan, Rule} from './replies' */
/** @typedef {Field & {sentWith?: string[]}} LimitField `sentWith` names fields that are not sent without this one */

const PLAN = 'plans.';
const SYNTAX = 'Write 100/min, or 10/s burst 50, or unlimited.';

/** @param {Rule} rule */
export function stateOf(rule) {
  return !rule.enabled ? 'Off' : rule.shadow ? 'Shadow' : 'Enforced';
}

/** The fields hold limits as written, since the server applies the scale and the region's share to them. @param {Rule} rule @param {Overview} overview */
export function editRule(rule, overview) {
  const own = new Map(Object.entries(rule.plansAsWritten ?? {}));
  const perPlan = Object.values(overview.plans)
    .filter((plan) => !rule.limit || own.has(plan.name))
    .map((plan) => ({
      ...limitField(PLAN + plan.name, `Limit on ${plan.name}`, own.get(plan.name) ?? asWritten(plan)),
      hint:
        plan.extends && own.has(plan.name)
          ? `Without a limit of its own in this rule, it follows the one on ${plan.extends}.`
          : undefined,
      // A limit for an ancestor would take the place of this plan's own, and of its monthly quota with it.
      sentWith: own.has(plan.name) ? [] : ancestorsOf(plan, overview).map((name) => PLAN + name),
    }));
  const general = rule.limit
    ? [limitField('limit', perPlan.length ? 'Limit on other plans' : 'Limit', rule.limit)]
    : [];
  editLimits('rule', rule.name, [...perPlan, ...general], overview);
}

/** @param {Plan} plan @param {Overview} overview */
export function editPlan(plan, overview) {
  editLimits('plan', plan.name, [limitField('limit', 'Limit', asWritten(plan))], overview);
}

/** @param {Rule} rule */
export function editCondition(rule) {
  /** @type {Field[]} */
  const fields = [
    { name: 'when', label: 'When all of', value: rule.when.join(', '), blamedBy: /^The field 'when'/ },
    { name: 'unless', label: 'Unless any of', value: rule.unless.join(', '), blamedBy: /^The field 'unless'/ },
  ];
  /** @param {Values} values */
  const edited = (values) =>
    Object.fromEntries(
      fields.filter(({ name, value }) => values[name] !== value).map(({ name }) => [name, values[name]]),
    );
  openDialog({
    title: `Edit the condition of ${rule.name}`,
    about: 'Write terms such as anonymous, plan:free, header:X-Tenant or ip:10.0.0.0/8, with commas between.',
    fields: [...fields, DURATION],
    changes: (values) => fields.map(({ name, label, value }) => [label, value || 'none', values[name] || 'none']),
    submit: 'Apply',
    send: (values) => post('rule', rule.name, { ...edited(values), ...durationOf(values) }),
    done: `The rule ${rule.name} has changed.`,
    made: isAbout('rule', rule.name),
  });
}

/** @param {Rule} rule */
export function changeRuleState(rule) {
  const { wouldRefuse } = rule.fleetCounts ?? rule.counts;
  /** @type {Record<string, Values>} */
  const bodies = {
    Enforced: { shadow: 'false', ...(rule.enabled ? {} : { enabled: 'true' }) },
    Shadow: { shadow: 'true', ...(rule.enabled ? {} : { enabled: 'true' }) },
    Off: { enabled: 'false' },
  };
  /** @type {Field} */
  const field = {
    name: 'state',
    label: 'State',
    value: stateOf(rule) === 'Enforced' ? 'Shadow' : 'Enforced',
    options: [
      ['Enforced', 'Enforced: refuse what is over the limit'],
      ['Shadow', 'Shadow: count, but refuse nothing'],
      ['Off', 'Off: count nothing'],
    ],
  };
  openDialog({
    title: `Change the state of ${rule.name}`,
    about: rule.shadow
      ? `In shadow it would have refused ${number(wouldRefuse)}. Whoever is over it now is refused at once.`
      : '',
    fields: [field, DURATION],
    changes: (values) => [[`Rule ${rule.name}`, stateOf(rule), values.state]],
    submit: 'Apply',
    send: (values) => post('rule', rule.name, { ...bodies[values.state], ...durationOf(values) }),
    done: `The rule ${rule.name} has changed.`,
    made: isAbout('rule', rule.name),
  });
}

/** @param {'rule' | 'plan'} kind @param {string} name @param {Values} override */
export function revert(kind, name, override) {
  openDialog({
    title: `Revert the ${kind} ${name}`,
    about: `Drops every live change to it. A ${kind} that was created live is deleted.`,
    changes: () => Object.entries(override).map(([field, value]) => [field, value, 'as configured']),
    lasts: () => 'From now on.',
    submit: 'Revert',
    send: () => ask('ratelimit', { method: 'DELETE', path: pathOf(kind, name) }),
    done: `The ${kind} ${name} is as configured again.`,
    made: isAbout(kind, name),
  });
}

/** @param {Plan} plan */
export function asWritten(plan) {
  return plan.limitAsWritten ?? plan.limit;
}

/** @param {Plan | undefined} plan @param {Overview} overview @returns {string[]} */
function ancestorsOf(plan, overview) {
  return plan?.extends ? [plan.extends, ...ancestorsOf(overview.plans[plan.extends], overview)] : [];
}

/** @param {'rule' | 'plan'} kind @param {string} name @param {LimitField[]} fields @param {Overview} overview */
function editLimits(kind, name, fields, overview) {
  /** @param {number} factor @returns {(values: Values) => Values} */
  const times = (factor) => (values) =>
    Object.fromEntries(fields.map((field) => [field.name, multiplied(values[field.name], factor)]));
  openDialog({
    title: `Edit the ${kind} ${name}`,
    about: `${SYNTAX} Halve and Double leave monthly quotas. What is spent stays spent.${overview.scale === 1 ? '' : ` The scale of × ${overview.scale} applies on top.`}`,
    shortcuts: [
      ['Halve', times(0.5)],
      ['Double', times(2)],
    ],
    fields: [...fields, DURATION],
    changes: (values) => fields.map((field) => [field.label, field.value, values[field.name]]),
    submit: 'Apply',
    send: (values) => post(kind, name, { ...bodyOf(fields, values), ...durationOf(values) }),
    done: `The ${kind} ${name} has changed.`,
    made: isAbout(kind, name),
  });
}

/** Only what was edited, so that the rest goes on following the configuration. @param {LimitField[]} fields @param {Values} values @returns {Values} */
function bodyOf(fields, values) {
  const typed = fields.filter(({ name, value }) => values[name] !== value).map(({ name }) => name);
  const edited = fields
    .filter(({ name, sentWith = [] }) => [name, ...sentWith].some((it) => typed.includes(it)))
    .map(({ name }) => name);
  const plans = edited.filter((name) => name !== 'limit').map((name) => `${name.slice(PLAN.length)}=${values[name]}`);
  return {
    ...(edited.includes('limit') ? { limit: values.limit } : {}),
    ...(plans.length ? { plans: plans.join(';') } : {}),
  };
}

/** @param {string} name @param {string} label @param {string} value @returns {Field} */
function limitField(name, label, value) {
  // The server names a plan by its id, which has no capitals, dashes or underscores.
  const id = name.replace(/[-_]/g, '').replaceAll('.', '\\.');
  return { name, label, value, blamedBy: new RegExp(`\\b${id}\\b`, 'i') };
}

/** @param {string} kind @param {string} name @param {Values} body */
function post(kind, name, body) {
  return ask('ratelimit', { method: 'POST', path: pathOf(kind, name), body });
}

/** @param {string} kind @param {string} name */
function pathOf(kind, name) {
  return `/${kind}s/${encodeURIComponent(name)}`;
}

/** @param {string} kind @param {string} name @returns {(change: Change) => boolean} */
function isAbout(kind, name) {
  return (change) => change.kind === kind && change.name === name;
}
