// Which instances are shedding load, whom they shed, and why.

import { h } from './dom.js';
import { heardFrom } from './fleet.js';
import { code, notice } from './parts.js';

/** @import {Overview} from './replies' */

const MOST_LISTED = 5;

/** @param {Overview} overview */
export function overloadNotice(overview) {
  const all = heardFrom(overview);
  const full = all.filter((instance) => instance.overload);
  if (full.length === 0) return undefined;
  const which = all.length === 1 ? 'This instance is' : `${full.length} of ${all.length} instances are`;
  const lines = full.slice(0, MOST_LISTED).map(({ id, overload }) => h('div', {}, code(id), ` ${overload}`));
  return notice('warn', `${which} overloaded.`.replace(/^(1 of \d+ instances) are/, '$1 is'), lines);
}
