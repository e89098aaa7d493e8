import { openDialog } from './dialog.js';
import { h } from './dom.js';
import { capital, clock, now, span } from './format.js';
import { action, card, clientLink, code, heading, note, table, when } from './parts.js';
import { undoing } from './writes.js';

/** @import {Content} from './dom.js' */
/** @import {Change, Overview} from './replies' */

/** @type {Record<string, string>} */
const ACTIONS = { set: 'Changed', drop: 'Reverted', clear: 'Reverted', undo: 'Undid a change to', reset: 'Reset' };
/** @type {Record<string, string>} */
const KINDS = { assignment: 'the plan of', ban: 'the ban on', 'network-ban': 'the ban on', client: '' };

/** @param {Overview} overview */
export function historyScreen({ history }) {
  const rows = history.map(row);
  return [
    heading('History', 'The last 100 live changes, from this page and from the endpoints.'),
    card('Changes', undefined, table(['When', 'What', 'Change', 'Who', ''], rows, 'Nobody has changed anything yet.')),
  ];
}

/** @param {Change} change @returns {Content[]} */
function row(change) {
  const { name = '', handle, until, undoAt } = change;
  const lines = differences(change).map(([field, from, to]) =>
    h('div', {}, `${field} `, from && h('span.muted', {}, `${from} → `), code(to || 'dropped')),
  );
  return [
    when(change.when),
    [`${verbOf(change)} `, handle ? clientLink({ client: name, handle }) : h('strong', {}, name)],
    [
      lines,
      until &&
        note(
          `for ${span((Date.parse(until) - Date.parse(change.when)) / 1000)}`,
          Date.parse(until) <= now() && ', now over',
        ),
    ],
    change.who,
    undoAt && action(undoAt, 'Undo', () => confirmUndo(change), { of: name || 'switches' }),
  ];
}

/** @param {Change} change */
function verbOf({ action, kind, scope }) {
  if (kind === 'switches') return `${ACTIONS[action]} the switches of ${scope === 'fleet' ? 'every' : 'one'} instance`;
  if (kind.endsWith('ban') && action !== 'undo') return action === 'set' ? 'Banned' : 'Lifted the ban on';
  return `${ACTIONS[action] ?? capital(action)} ${KINDS[kind] ?? `the ${kind}`}`;
}

/** @param {Change} change @returns {[field: string, from: string, to: string][]} */
function differences({ action, before, after }) {
  return Object.keys({ ...before, ...after })
    .filter((field) => before[field] !== after[field])
    .map((field) => {
      const [from = '', to = ''] = [before[field], after[field]];
      if (action === 'reset') return ['under', '', to];
      return field === 'bannedUntil' ? ['until', from && clock(from), to && clock(to)] : [field, from, to];
    });
}

/** @param {Change} change */
function confirmUndo(change) {
  openDialog({
    title: 'Undo this change',
    about: `${verbOf(change)} ${change.name ?? ''}`,
    writes: () => [undoing(change)],
    submit: 'Undo',
    done: 'Undone.',
  });
}
