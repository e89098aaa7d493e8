// Calls to the server. Every address is relative to this file's, so no port, context path or prefix matters.

/** @import {Endpoint, Settings} from './replies' */
/**
 * @typedef {object} Call
 * @property {'POST' | 'DELETE'} [method]
 * @property {string} [path] below the endpoint's
 * @property {Record<string, string>} [query] its `client` travels in a header, because it can be an API key
 * @property {Record<string, string>} [body]
 * @property {string} [instance] the only one that may answer
 */

const INSTANCE = 'X-RateLimit-Instance';
const OTHER_INSTANCE = 409;
const TIMEOUT_MILLIS = 10_000;

/** The paths that have answered. @type {Set<string>} */
const read = new Set();

export const server = {
  /** @type {Settings | undefined} */
  settings: undefined,
  /** How far its clock is ahead of the browser's. */
  aheadMillis: 0,
  /** How many instances a load balancer may be choosing from. */
  instances: 1,
};

/** A call that failed, in words for the operator. Without a reply, the status is 0. */
export class Failure extends Error {
  /** @param {string} message @param {Response} [response] @param {any} [body] */
  constructor(message, response, body) {
    super(message);
    this.status = response?.status ?? 0;
    this.signedOut = response?.type === 'opaqueredirect' || response?.status === 401;
    this.retryMillis = 1000 * Number(response?.headers.get('Retry-After'));
    this.body = body;
  }
}

/** @param {unknown} thrown */
export function asFailure(thrown) {
  return thrown instanceof Failure ? thrown : new Failure(String(thrown));
}

export async function loadSettings() {
  server.settings = await bodyOf(await send(new URL('settings', import.meta.url), {}, {}));
}

/** @param {Endpoint} endpoint */
export function canWrite(endpoint) {
  return !server.settings?.missingRole && (server.settings?.endpoints[endpoint]?.writable ?? false);
}

/**
 * @param {Endpoint} endpoint
 * @param {Call} [call]
 * @returns {Promise<{body: any, instance: string}>}
 */
export async function ask(endpoint, call = {}) {
  // A balancer that chooses at random misses one instance this often in a row about once in 3,000 times.
  for (let tries = 8 * server.instances; tries > 0; tries--) {
    const response = await attempt(endpoint, call);
    if (response.status !== OTHER_INSTANCE || !call.instance) {
      return { body: await bodyOf(response), instance: response.headers.get(INSTANCE) ?? '' };
    }
  }
  throw new Failure(`No call reached ${call.instance}. If it still runs, open this page at its own address.`);
}

/** @param {Endpoint} endpoint @param {Call} call */
async function attempt(endpoint, { method, path = '', query = {}, body, instance }) {
  // A CSRF token can be replaced at any time, so each write gets a fresh one.
  if (method) await loadSettings();
  const exposed = server.settings?.endpoints[endpoint];
  if (!exposed) throw new Failure(`Add ${endpoint} to management.endpoints.web.exposure.include.`);
  if (method && !exposed.writable) throw new Failure('This page has become read-only. Nothing was changed.');
  const url = new URL(exposed.url + path, import.meta.url);
  url.search = String(new URLSearchParams('client' in query ? { ...query, client: '' } : query));
  /** @type {Record<string, string>} */
  const headers = {};
  if ('client' in query) headers['X-RateLimit-Client'] = encodeURIComponent(query.client);
  if (instance) headers[INSTANCE] = instance;
  if (body) headers['Content-Type'] = 'application/json';
  const csrf = method ? server.settings?.csrf : undefined;
  // Where the token is kept in a cookie, some set-ups want it masked in the header and some do not. As a parameter,
  // all want it masked, as it is here.
  if (csrf?.header === 'X-XSRF-TOKEN') url.searchParams.set('_csrf', csrf.token);
  else if (csrf) headers[csrf.header] = csrf.token;
  if (method && !isSecureContext) {
    // On plain HTTP, behind a proxy that replaces Host, nothing else tells the server that this is not another site.
    // biome-ignore lint/suspicious/noDocumentCookie: there is no cookieStore on plain HTTP
    document.cookie = `ratelimit-origin=${location.origin}; path=${url.pathname}; max-age=60; samesite=strict`;
  }
  return send(url, { method, body: body && JSON.stringify(body) }, headers);
}

/** @param {URL} url @param {RequestInit} request @param {Record<string, string>} headers */
async function send(url, request, headers) {
  // A page that was opened with a user and password in its address cannot fetch with them.
  url.username = url.password = '';
  // With this header, Spring Security answers 401 without the challenge that opens a password prompt. The first read
  // of a path goes without it, since the browser may need the challenge to send a password that it has.
  if (request.method || read.has(url.pathname)) headers['X-Requested-With'] = 'XMLHttpRequest';
  try {
    const response = await fetch(url, {
      ...request,
      headers: { ...headers, Accept: 'application/json' },
      cache: 'no-store',
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MILLIS),
    });
    if (response.ok) read.add(url.pathname);
    // The header counts whole seconds, so a small difference means nothing.
    const ahead = Date.parse(response.headers.get('Date') ?? '') - Date.now();
    server.aheadMillis = Math.abs(ahead) > 3000 ? ahead : 0;
    return response;
  } catch {
    throw new Failure(
      `The application did not answer.${request.method ? ' The change may still have been made.' : ''}`,
    );
  }
}

/** @param {Response} response */
async function bodyOf(response) {
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  // Boot's own error replies have an `error` too, which only repeats their `status`.
  throw new Failure(body?.error && !body.status ? body.error : explain(response), response, body);
}

/** @param {Response} response */
function explain({ type, status }) {
  if (type === 'opaqueredirect' || status === 401) return 'You are not signed in. Reload the page to sign in.';
  if (status === 403) return 'The application does not allow you to do this (403).';
  if (status === 429) return 'A configured rule limits this page too (429). It waits for its turn.';
  return `The application, or a proxy before it, answered ${status}.`;
}
