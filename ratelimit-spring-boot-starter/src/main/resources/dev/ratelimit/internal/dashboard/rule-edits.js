// Changes to rules and plans.

import { Mistake, openDialog } from './dialog.js';
import { DURATION, durationOf, revertFields } from './fields.js';
import { multiplied, number } from './format.js';

/** @import {Form} from './dialog.js' */
/** @import {Field, Values} from './fields.js' */
/** @import {Effect, Overview, Plan, Rule} from './replies' */
/** @import {Write} from './writes.js' */
/** @typedef {'rule' | 'plan'} Kind */

const PLAN = 'plans.';
const SYNTAX = 'Write 100/min, or 10/s burst 50, or unlimited.';

/** @param {Rule} rule */
export function stateOf(rule) {
  return !rule.enabled ? 'Off' : rule.shadow ? 'Shadow' : 'Enforced';
}

/** @param {Overview} overview */
export function addRule(overview) {
  /** @type {Field[]} */
  const fields = [
    { name: 'name', label: 'Name', value: '' },
    { name: 'path', label: 'Path', value: '', hint: 'Such as /api/books/**, or several with commas between.' },
    { name: 'method', label: 'Method', value: '', hint: 'Such as POST. Leave it empty for all.' },
    {
      name: 'key',
      label: 'Count by',
      value: 'client',
      hint: 'Such as client, ip, account, global or header:X-Tenant.',
    },
    { name: 'limit', label: 'Limit', value: '', hint: `${SYNTAX} Leave it empty for each plan’s own.` },
    { ...DURATION, value: '' },
  ];
  const taken = () => new Mistake('name', 'There is already a rule of that name.');
  openDialog({
    title: 'Add a rule',
    about: 'It starts in shadow: it refuses nobody, and its page lists whom it would refuse.',
    fields,
    writes: ({ name, ...settings }) => {
      if (!name || !settings.path) return [];
      if (!/^[a-z\d][\w-]*$/i.test(name)) throw new Mistake('name', 'Use letters, digits, dashes and underscores.');
      if (Object.keys(overview.rules).some((it) => idOf(it) === idOf(name))) throw taken();
      const given = Object.entries(settings).filter(([, value]) => value);
      return post('rule', name, { ...Object.fromEntries(given), shadow: 'true' }, {});
    },
    warnings: (effects) => {
      // Someone else may have taken the name since the dialog was opened.
      if (effects.length && !effects.some(({ field, before }) => field === 'state' && !before[0].value)) throw taken();
      return [];
    },
    submit: 'Add rule',
    done: (_, rule) => `The rule ${rule.name} is added, in shadow.`,
  });
}

/** The fields hold limits as written, since the server applies the scale and the region's share to them. @param {Rule} rule @param {Overview} overview */
export function editRule(rule, overview) {
  const own = new Map(Object.entries(rule.plansAsWritten ?? {}));
  const perPlan = Object.values(overview.plans)
    .filter((plan) => !rule.limit || own.has(plan.name))
    .map((plan) => ({
      name: PLAN + idOf(plan.name),
      label: `Limit on ${plan.name}`,
      value: own.get(plan.name) ?? asWritten(plan),
      hint:
        plan.extends && own.has(plan.name)
          ? `Without a limit of its own in this rule, it follows the one on ${plan.extends}.`
          : undefined,
    }));
  const general = rule.limit
    ? [{ name: 'limit', label: perPlan.length ? 'Limit on other plans' : 'Limit', value: rule.limit }]
    : [];
  openDialog(limitsForm('rule', rule, [...perPlan, ...general], overview));
}

/** @param {Plan} plan @param {Overview} overview */
export function editPlan(plan, overview) {
  /** @param {Effect[]} effects */
  const movedNow = (effects) => effects.filter(({ before, after }) => before[0].value !== after[0].value);
  /** @param {Effect[]} effects */
  const following = (effects) => movedNow(effects).flatMap(({ rule }) => rule ?? []);
  const overridden = Object.values(overview.rules).filter(
    (rule) => rule.sources[PLAN + plan.name] === 'live' && (rule.limit || rule.plansAsWritten?.[plan.name]),
  );
  openDialog({
    ...limitsForm('plan', plan, [{ name: 'limit', label: 'Limit', value: asWritten(plan) }], overview),
    warnings: (effects) => {
      if (!movedNow(effects).length) return [];
      const kept = overridden.filter(({ name }) => !following(effects).includes(name));
      return [
        !following(effects).length && 'No caller would notice now: every rule has a limit of its own for this plan.',
        ...kept.map(({ name }) => `The rule ${name} does not follow, because its own live limit wins.`),
      ];
    },
    done: (effects) =>
      `The plan ${plan.name} has changed. Rules whose limit changed with it: ${following(effects).join(', ') || 'none'}.`,
  });
}

/** @param {Rule} rule */
export function editCondition(rule) {
  /** @type {Field[]} */
  const fields = [
    { name: 'when', label: 'When all of', value: rule.when.join(', ') },
    { name: 'unless', label: 'Unless any of', value: rule.unless.join(', ') },
  ];
  openDialog({
    title: `Edit the condition of ${rule.name}`,
    about: 'Write terms such as anonymous, plan:free, header:X-Tenant or ip:10.0.0.0/8, with commas between.',
    fields: [...fields, DURATION],
    writes: (values) => post('rule', rule.name, edited(rule, fields, values), values),
    watches: ({ kind, name }) => kind === 'rule' && name === rule.name,
    submit: 'Apply',
    done: `The rule ${rule.name} has changed.`,
  });
}

/** @param {Rule} rule */
export function changeRuleState(rule) {
  const { wouldRefuse } = rule.fleetCounts ?? rule.counts;
  /** @type {Values} */
  const on = rule.enabled && !rule.temporary?.enabled ? {} : { enabled: 'true' };
  /** @type {Record<string, Values>} */
  const bodies = { Enforced: { shadow: 'false', ...on }, Shadow: { shadow: 'true', ...on }, Off: { enabled: 'false' } };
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
    writes: (values) => post('rule', rule.name, bodies[values.state], values),
    submit: 'Apply',
    done: `The rule ${rule.name} has changed.`,
  });
}

/** Gives its temporary changes a later end, or none. @param {Kind} kind @param {Rule | Plan} entry */
export function extend(kind, entry) {
  openDialog({
    title: `Extend the changes to the ${kind} ${entry.name}`,
    fields: [{ ...DURATION, value: '1h' }],
    writes: (values) => post(kind, entry.name, temporaryValues(entry), values),
    submit: 'Apply',
    done: `The changes to the ${kind} ${entry.name} have another end.`,
  });
}

/** @param {Kind} kind @param {Rule | Plan} entry */
export function revert(kind, { name, temporary }) {
  /** @param {Effect[]} effects */
  const deletes = (effects) =>
    effects.some(({ rule, field, after }) => !rule && ['state', 'limit'].includes(field) && !after[0].value);
  openDialog({
    title: `Revert the ${kind} ${name}`,
    fields: revertFields(temporary),
    writes: (query) => [{ endpoint: 'ratelimit', method: 'DELETE', path: pathOf(kind, name), query }],
    warnings: (effects) => [deletes(effects) && `This deletes the ${kind}, which is not in the configuration.`],
    submit: (effects) => (deletes(effects) ? `Delete ${kind}` : 'Revert'),
    done: (_, { deleted, override }) =>
      `The ${kind} ${name} ${deleted ? 'is deleted' : override ? 'has only its lasting changes' : 'is as configured again'}.`,
  });
}

/** @param {Plan} plan */
function asWritten(plan) {
  return plan.limitAsWritten ?? plan.limit;
}

/** @param {Kind} kind @param {Rule | Plan} entry @param {Field[]} fields @param {Overview} overview @returns {Form} */
function limitsForm(kind, entry, fields, { scale }) {
  /** @param {number} factor @returns {(values: Values) => Values} */
  const times = (factor) => (values) =>
    Object.fromEntries(fields.map((field) => [field.name, multiplied(values[field.name], factor)]));
  return {
    title: `Edit the ${kind} ${entry.name}`,
    about: `${SYNTAX} Halve and Double leave monthly quotas.${scale === 1 ? '' : ` The scale of × ${scale} applies on top.`}`,
    shortcuts: [
      ['Halve', times(0.5)],
      ['Double', times(2)],
    ],
    fields: [...fields, DURATION],
    writes: (values) => post(kind, entry.name, edited(entry, fields, values), values),
    watches: (change) => change.kind === kind && change.name === entry.name,
    submit: 'Apply',
    done: `The ${kind} ${entry.name} has changed.`,
  };
}

/**
 * Only what was edited, so that the rest goes on following the configuration. If that is nothing, what is about to end,
 * so that it can get another end.
 * @param {Rule | Plan} entry
 * @param {Field[]} fields
 * @param {Values} values
 * @returns {Values}
 */
function edited(entry, fields, values) {
  const typed = fields.filter(({ name, value }) => values[name] !== value).map(({ name }) => [name, values[name]]);
  const ending = Object.entries(temporaryValues(entry)).filter(([field]) => fields.some(({ name }) => name === field));
  return Object.fromEntries(typed.length ? typed : ending);
}

/** @param {Rule | Plan} entry @returns {Values} */
function temporaryValues({ override = {}, temporary = {} }) {
  return Object.fromEntries(Object.entries(override).filter(([field]) => temporary[field]));
}

/** @param {Kind} kind @param {string} name @param {Values} settings @param {Values} time @returns {Write[]} */
function post(kind, name, settings, time) {
  const all = Object.entries(settings);
  const plans = all
    .filter(([field]) => field.startsWith(PLAN))
    .map(([field, limit]) => {
      // In the body, a semicolon begins another plan's limit.
      if (limit.includes(';')) throw new Mistake(field, 'Give only this plan’s limits here, with commas between.');
      return `${field.slice(PLAN.length)}=${limit}`;
    });
  const body = {
    ...Object.fromEntries(all.filter(([field]) => !field.startsWith(PLAN))),
    ...(plans.length ? { plans: plans.join(';') } : {}),
    ...durationOf(time),
  };
  return all.length ? [{ endpoint: 'ratelimit', method: 'POST', path: pathOf(kind, name), body }] : [];
}

/** As the server stores a name. @param {string} name */
export function idOf(name) {
  return name.toLowerCase().replace(/[-_]/g, '');
}

/** @param {Kind} kind @param {string} name */
function pathOf(kind, name) {
  return `/${kind}s/${encodeURIComponent(name)}`;
}
