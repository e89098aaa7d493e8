// Rules and plans: the list, one rule, and which rules a path meets.

import { asFailure, ask, server } from './api.js';
import { refusedTable } from './clients.js';
import { h } from './dom.js';
import { Answers, mostRefused } from './fleet.js';
import { counted, number } from './format.js';
import { action, badge, card, code, coverage, empty, ending, figure, heading, link, note, table } from './parts.js';
import {
  addRule,
  changeRuleState,
  editCondition,
  editPlan,
  editRule,
  extend,
  idOf,
  revert,
  stateOf,
} from './rule-edits.js';
import { screen } from './state.js';

/** @import {Content} from './dom.js' */
/** @import {Clients, Overview, Plan, Refused, Rule} from './replies' */

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'];

/** @type {{path: string, method: string, met?: string[], error?: string}} */
let tried = { path: '', method: 'GET' };
/** Whom one rule refuses. @type {{name: string, answers: Answers<Clients>, rows?: Refused[], problem?: string}} */
let refusing = { name: '', answers: new Answers() };

/** @param {Overview} overview */
export function rulesScreen(overview) {
  const rules = Object.values(overview.rules)
    .filter((rule) => tried.met?.includes(rule.name) ?? true)
    .sort((a, b) => a.name.localeCompare(b.name));
  const none = tried.met ? 'No rule limits this request.' : 'There are no rules.';
  return [
    heading(
      'Rules and plans',
      'Every rule that a request meets is checked, and the strictest decides.',
      action('ratelimit', 'Add a rule', () => addRule(overview)),
    ),
    card(
      'Rules',
      coverage(overview),
      pathForm(rules),
      table(
        ['Rule', 'Limit in force', 'State', '#Allowed', '#Refused', '#Would refuse', ''],
        rules.map((rule) => ruleRow(rule, overview)),
        none,
      ),
    ),
    card(
      'Plans',
      'What a rule with no limit of its own allows',
      table(
        ['Plan', 'Limit in force', 'From', ''],
        Object.values(overview.plans).map((plan) => planRow(plan, overview)),
      ),
    ),
  ];
}

/** It asks for this rule's clients alone, since other rules may be far busier. @param {string} name */
export async function loadRule(name) {
  if (refusing.name !== name) refusing = { name, answers: new Answers() };
  const { answers } = refusing;
  let found;
  try {
    answers.add(await ask('ratelimitclients', { query: { rule: name } }), server.instances);
    found = { rows: mostRefused(answers.latestFirst()) };
  } catch (thrown) {
    found = { problem: `Clients cannot be shown. ${asFailure(thrown).message}` };
  }
  if (refusing.name === name) refusing = { name, answers, ...found };
}

/** @param {Overview} overview @param {string} name */
export function ruleScreen(overview, name) {
  const rule = Object.values(overview.rules).find((it) => it.name === name);
  if (!rule)
    return [heading('No such rule', link('All rules', 'rules')), empty('It may have been deleted, or have ended.')];
  const { rows, problem } = refusing.name === name ? refusing : {};
  const { allowed, refused, wouldRefuse } = rule.fleetCounts ?? rule.counts;
  const fields = /** @type {const} */ ([
    'path',
    'exclude',
    'method',
    'when',
    'unless',
    'key',
    'algorithm',
    'cost',
    'count',
    'maxWait',
    'ban',
    'onStoreFailure',
    'status',
    'notifyAt',
    'tolerance',
  ]);
  const settings = fields
    .map((field) => ({ field, value: [rule[field]].flat().join(', ') }))
    .filter(({ value }) => value)
    .map(({ field, value }) => [field, [code(value), ending(rule.temporary?.[field])], source(rule.sources[field])]);
  const limits = Object.entries(rule.plans).map(([plan, limit]) => [
    plan,
    [code(limit), ending(limitEnding(rule, plan))],
    limitSource(rule, plan),
  ]);
  const counts = `${number(allowed)} allowed, ${number(refused)} refused, ${number(wouldRefuse)} would be refused`;
  return [
    heading(
      `Rule ${name}`,
      [stateBadge(rule), ` ${counts}. ${coverage(overview)}.`, ...stateEndings(rule)],
      [
        rule.temporary && action('ratelimit', 'Extend', () => extend('rule', rule)),
        rule.override && action('ratelimit', 'Revert', () => revert('rule', rule)),
        action('ratelimit', 'Change state', () => changeRuleState(rule)),
        action('ratelimit', 'Edit condition', () => editCondition(rule)),
        action('ratelimit', 'Edit limit', () => editRule(rule, overview), { style: 'primary' }),
      ],
    ),
    h(
      'div.columns',
      {},
      h(
        'div.stack',
        {},
        card('Limits in force', undefined, table(['Plan', 'Limit', 'From'], limits)),
        card(
          rule.shadow ? 'Whom it would refuse' : 'Whom it refuses',
          coverage(overview),
          rows ? refusedTable(rows, 'Nobody') : empty(problem ?? 'Loading…'),
        ),
      ),
      card('Settings', undefined, table(['Field', 'Value', 'From'], settings)),
    ),
  ];
}

/** @param {Rule} rule @param {Overview} overview @returns {Content[]} */
function ruleRow(rule, overview) {
  const counts = rule.fleetCounts ?? rule.counts;
  const where = rule.path.length
    ? `${rule.method.join(', ')} ${rule.path.join(', ')}`
    : rule.programmatic
      ? 'Called from code'
      : 'Annotated methods';
  return [
    [
      h('strong', {}, link(rule.name, 'rules', rule.name)),
      note(where),
      rule.when.length > 0 && note(`only when ${rule.when.join(' and ')}`),
      rule.unless.length > 0 && note(`unless ${rule.unless.join(' or ')}`),
      note(`by ${rule.key.join(' + ')}`),
    ],
    limitsOf(rule),
    [stateBadge(rule), ...stateEndings(rule)],
    number(counts.allowed),
    figure(counts.refused, 'bad'),
    figure(counts.wouldRefuse, 'warn'),
    [
      action('ratelimit', 'Edit', () => editRule(rule, overview), { of: rule.name }),
      action('ratelimit', stateOf(rule) === 'Enforced' ? 'Shadow' : 'Enforce', () => changeRuleState(rule), {
        of: rule.name,
      }),
    ],
  ];
}

/** One line if every plan has the same limit from the same place, and otherwise one for each. @param {Rule} rule */
function limitsOf(rule) {
  const plans = Object.keys(rule.plans);
  const same = rule.limit && !rule.plansAsWritten;
  return (same ? plans.slice(0, 1) : plans).map((plan) =>
    h(
      'div.limit',
      {},
      !same && h('span.muted', {}, `${plan} `),
      code(rule.plans[plan]),
      ' ',
      h('span.note', {}, 'from '),
      limitSource(rule, plan),
      ending(limitEnding(rule, plan)),
    ),
  );
}

/** @param {Rule} rule @param {string} plan */
function limitSource(rule, plan) {
  return rule.limit || rule.plansAsWritten?.[plan] ? source(rule.sources[`plans.${plan}`]) : source('the plan');
}

/** @param {Rule} rule @param {string} plan */
function limitEnding(rule, plan) {
  return rule.temporary?.[rule.plansAsWritten?.[plan] ? `plans.${idOf(plan)}` : 'limit'];
}

/** The state has two settings, which the server takes as true, yes or on. @param {Rule} rule */
function stateEndings({ temporary }) {
  const holds = (/** @type {string} */ flag) => /^(true|yes|on)$/i.test(flag);
  return [
    ending(temporary?.enabled, (enabled = 'true') => (holds(enabled) ? 'on' : 'off')),
    ending(temporary?.shadow, (shadow = 'false') => (holds(shadow) ? 'in shadow' : 'enforced')),
  ];
}

/** @param {Rule} rule */
function stateBadge(rule) {
  return badge(!rule.enabled ? 'plain' : rule.shadow ? 'warn' : 'good', stateOf(rule));
}

/** @param {string} layer */
function source(layer) {
  return layer === 'live' ? badge('info', 'a live change') : h('span.note', {}, layer);
}

/** @param {Plan} plan @param {Overview} overview @returns {Content[]} */
function planRow(plan, overview) {
  const of = `plan ${plan.name}`;
  return [
    [h('strong', {}, plan.name), plan.extends && note(`extends ${plan.extends}`)],
    [code(plan.limit), ending(plan.temporary?.limit)],
    source(plan.source),
    [
      plan.override && action('ratelimit', 'Revert', () => revert('plan', plan), { of }),
      action('ratelimit', 'Edit', () => editPlan(plan, overview), { of }),
    ],
  ];
}

/** @param {Rule[]} rules those that are shown */
function pathForm(rules) {
  const conditional = rules.filter((rule) => rule.when.length + rule.unless.length > 0).length;
  const proviso = conditional ? `, ${conditional} of them only under the condition shown` : '';
  const { path, method, met, error } = tried;
  const options = METHODS.map((name) => h('option', { value: name }, name));
  const showAll = () => show({ path: '', method });
  return h(
    'form.field.card-body',
    { onsubmit: tryPath },
    h('label', { for: 'path' }, 'Which rules does this path meet?'),
    h(
      'div.row',
      {},
      h('select', { name: 'verb', value: method, 'aria-label': 'Method' }, options),
      h('input.mono', {
        id: 'path',
        name: 'path',
        value: path,
        placeholder: '/api/search',
        required: true,
        autocapitalize: 'off',
      }),
      h('button', {}, 'Check'),
      met && h('button', { type: 'button', onclick: showAll }, 'Show all'),
    ),
    h(
      'div',
      { role: 'status' },
      error && h('p.error', {}, error),
      met &&
        note(
          `${method} ${path} meets ${counted(met.length, 'rule')}${proviso}. Rules on service methods are left out.`,
        ),
    ),
  );
}

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function tryPath(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  // A query selects no rule, and may hold a key.
  const query = { path: String(form.get('path')).trim().replace(/\?.*/, ''), method: String(form.get('verb')) };
  try {
    show({ ...query, met: Object.keys((await ask('ratelimit', { query })).body.rules) });
  } catch (thrown) {
    show({ ...query, error: asFailure(thrown).message });
  }
}

/** @param {typeof tried} result */
function show(result) {
  tried = result;
  screen.draw();
}
