// The frame around the screens, and which of them the address shows.

import { server } from './api.js';
import { clientScreen, loadClient } from './client.js';
import { clientsScreen } from './clients.js';
import { refreshDialog } from './dialog.js';
import { byId, h, render } from './dom.js';
import { historyScreen } from './history.js';
import { instancesScreen } from './instances.js';
import { notices } from './notices.js';
import { overviewScreen, status } from './overview.js';
import { badge, empty } from './parts.js';
import { loadRule, ruleScreen, rulesScreen } from './rules.js';
import { loadClients, refresh, screen, state } from './state.js';
import { toast } from './toast.js';

/** @import {Content} from './dom.js' */
/** @import {Overview} from './replies' */
/** @typedef {{draw: (overview: Overview, name: string) => Content, load?: (name: string) => Promise<void>}} Screen */

/** Each tab has a list, and some have a screen for one of its rows. @type {{id: string, title: string, all: Screen, one?: Screen}[]} */
const TABS = [
  { id: '', title: 'Overview', all: { draw: overviewScreen, load: loadClients } },
  { id: 'rules', title: 'Rules', all: { draw: rulesScreen }, one: { draw: ruleScreen, load: loadRule } },
  {
    id: 'clients',
    title: 'Clients',
    all: { draw: clientsScreen, load: loadClients },
    one: { draw: clientScreen, load: loadClient },
  },
  { id: 'instances', title: 'Instances', all: { draw: instancesScreen } },
  { id: 'history', title: 'History', all: { draw: historyScreen } },
];

function route() {
  // Names and handles hold nothing that an address would escape.
  const [, id, name = ''] = location.hash.split('/');
  const tab = TABS.find((it) => it.id === id) ?? TABS[0];
  const shown = (name && tab.one) || tab.all;
  screen.load = async () => shown.load?.(name);
  screen.draw = () => {
    const { overview, failure } = state;
    document.title = [tab.title, server.settings?.application, 'Rate limits'].filter(Boolean).join(' · ');
    render(byId('header'), header(tab.id));
    render(byId('notices'), notices());
    render(byId('main'), overview ? shown.draw(overview, name) : !failure && empty('Loading…'));
    render(byId('toast'), toast());
    byId('main').classList.toggle('stale', Boolean(failure));
    refreshDialog();
  };
  byId('main').replaceChildren();
  screen.draw();
  return refresh();
}

/** @param {string} current */
function header(current) {
  const { overview, failure } = state;
  const tabs = TABS.map(({ id, title }) =>
    h('a', { href: `#/${id}`, 'aria-current': id === current && 'page' }, title),
  );
  return h(
    'div',
    {},
    h('div.brand', {}, h('strong', {}, 'Rate limits'), h('span.muted', {}, server.settings?.application)),
    h('nav', {}, tabs),
    failure
      ? badge('bad', failure.signedOut ? 'Signed out' : failure.status === 403 ? 'No access' : 'No answer')
      : overview && badge(...status(overview)),
  );
}

addEventListener('hashchange', () => {
  route();
  byId('main').focus({ preventScroll: true });
  scrollTo(0, 0);
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());
route();
