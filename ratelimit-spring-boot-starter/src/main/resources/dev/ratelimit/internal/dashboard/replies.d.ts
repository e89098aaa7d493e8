// What the page reads of the server's replies. Only the type check uses this file.

export type Endpoint = 'ratelimit' | 'ratelimitclients';

export interface Settings {
  application: string;
  /** Those that are exposed. */
  endpoints: Partial<Record<Endpoint, { url: string; writable: boolean }>>;
  /** What this user lacks in order to write. */
  missingRole?: string;
  csrf?: { header: string; token: string };
}

export type Ending = { until: string; then?: string; next?: Ending };
export type Temporary = Record<string, Ending>;
export type Series = 'allowed' | 'refused' | 'wouldRefuse';
export type Counts = Record<Series, number>;
export type Traffic = { start: string; stepSeconds: number } & Record<Series, number[]>;

export interface Coverage {
  state: 'shared' | 'alone' | 'cut-off' | 'off';
  problem?: string;
  /** When the store was found to have lost its data. */
  lostAt?: string;
}

export interface Overview {
  enabled: boolean;
  mode: string;
  scale: number;
  sources: Record<string, string>;
  temporary?: Temporary;
  store: { type: string; state: string; degraded: boolean; problem?: string; overrides?: string; lookup?: string };
  plans: Record<string, Plan>;
  rules: Record<string, Rule>;
  overridesNotApplied: Record<string, string>;
  refresh?: { applied: boolean; problem?: string };
  history: Change[];
  fleet: Coverage;
  instances?: Instance[];
  traffic?: Traffic;
}

export interface Plan {
  name: string;
  limit: string;
  limitAsWritten?: string;
  extends?: string;
  source: string;
  override?: Record<string, string>;
  created?: boolean;
  temporary?: Temporary;
}

export interface Rule {
  name: string;
  path: string[];
  exclude: string[];
  method: string[];
  when: string[];
  unless: string[];
  programmatic: boolean;
  key: string[];
  limit?: string;
  plansAsWritten?: Record<string, string>;
  override?: Record<string, string>;
  created?: boolean;
  algorithm: string;
  cost: string;
  count: string;
  maxWait: string;
  ban: string;
  shadow: boolean;
  enabled: boolean;
  onStoreFailure: string;
  status: number;
  notifyAt: string[];
  tolerance: string;
  plans: Record<string, string>;
  sources: Record<string, string>;
  temporary?: Temporary;
  counts: Counts;
  fleetCounts?: Counts;
}

export interface Instance {
  id: string;
  self: boolean;
  release: string;
  storeState: string;
  degraded: boolean;
  mode?: string;
  scale?: number;
  fingerprint: string;
  otherRules: boolean;
  lastSeen: string;
  silent: boolean;
  overload?: string;
  /** Added by the page: its mode, as it has said itself while it could not report. */
  inForce?: string;
}

export interface Change {
  id: string;
  when: string;
  who: string;
  action: string;
  kind: string;
  name?: string;
  handle?: string;
  scope: string;
  before: Record<string, string>;
  after: Record<string, string>;
  until?: string;
  undoAt?: Endpoint;
  /** Added by the page: the only instance that can undo it. */
  instance?: string;
}

export interface Previewed {
  confirm: string;
  effects: Effect[];
  afresh: string[];
  revert: string[];
  shared: boolean;
  latest?: Change;
}

export interface Effect {
  rule?: string;
  field: string;
  before: Stage[];
  after: Stage[];
}

export interface Stage {
  value?: string;
  until?: string;
}

export interface Clients {
  bans: { client: string; handle?: string; bannedUntil: string }[];
  assignments: { client: string; handle: string; plan: string; temporary?: Temporary }[];
  mostRefused: Refused[];
  fleetMostRefused?: Refused[];
  fleet: Coverage;
}

export interface Refused {
  client: string;
  handle: string;
  refusals: number;
  shadow: boolean;
  rule?: string;
}

export interface Named {
  client: string;
  handle: string;
}

export interface Standing extends Named {
  plan: string;
  planSource?: 'refusal' | 'unknown' | 'unlisted';
  temporary?: Temporary;
  bannedUntil?: string;
  bannedBlock?: string;
  blocked?: boolean;
  account?: Standing;
}

export interface Client extends Standing {
  known: boolean;
  similar: Named[];
  rules: Record<string, Left>;
  ruledOut: string[];
  otherBans: Standing[];
  fleet: Coverage;
  recentRefusals?: Refusal[];
}

export interface Left {
  tooCostly?: boolean;
  limit: string;
  remaining?: number;
  banned?: boolean;
  paused?: boolean;
  retryAfterSeconds?: number;
  resetAfterSeconds?: number;
  each?: Left[];
}

export interface Refusal {
  when: string;
  since: string;
  rule?: string;
  plan?: string;
  limit?: string;
  outcome: string;
  countedAs?: Named;
  cost?: number;
  retryAfterSeconds?: number;
  now?: Left;
  method?: string;
  route?: string;
  instance: string;
  count: number;
}
