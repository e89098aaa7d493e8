// Every change goes through this dialog: it shows what will change and for how long, and then offers to undo it.

import { asFailure } from './api.js';
import { byId, h, render } from './dom.js';
import { chip, fieldOf, idOf } from './fields.js';
import { clock } from './format.js';
import { note } from './parts.js';
import { change, effectsOf } from './preview.js';
import { refresh, state } from './state.js';
import { showToast } from './toast.js';
import { blamedIn, labelOf, plainly } from './words.js';
import { apply, asRevert, ownIds, preview } from './writes.js';

/** @import {Field, Values} from './fields.js' */
/** @import {Change, Effect} from './replies' */
/** @import {Step, Write} from './writes.js' */
/** @typedef {string | ((effects: Effect[], reply?: any) => string)} Text */
/**
 * A form has `writes`, which the server previews. One that it cannot preview has `changes`, `lasts` and `send` instead.
 * @typedef {object} Form
 * @property {string} title
 * @property {string} [about]
 * @property {Field[]} [fields]
 * @property {[text: string, change: (values: Values) => Values][]} [shortcuts] buttons that fill in several fields
 * @property {(values: Values) => Write[]} [writes] may throw a {@link Mistake}
 * @property {(effects: Effect[]) => (string | false)[]} [warnings] that must be seen first; may throw a {@link Mistake}
 * @property {(change: Change) => boolean} [watches] the changes that outdate its first values
 * @property {[what: string, from: string, to: string][]} [changes]
 * @property {string} [lasts]
 * @property {() => Promise<{body: any}>} [send]
 * @property {Text} submit
 * @property {boolean} [dangerous]
 * @property {Text} done
 */

const TYPING_MILLIS = 250;
const PREVIEW_KEPT_MILLIS = 15_000;
const OUTDATED = 412;

const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'));
/** @type {OpenForm | undefined} */
let latest;

/** What is wrong with one field, as far as the page itself can tell. */
export class Mistake extends Error {
  /** @param {string} field its name @param {string} message */
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

/** @param {Form} form */
export function openDialog(form) {
  dialog.replaceChildren();
  latest = new OpenForm(form);
  latest.draw();
  dialog.showModal();
  latest.look();
}

/** Call it when the page has learnt more. */
export function refreshDialog() {
  latest?.follow();
}

for (const leaving of ['hashchange', 'pagehide']) addEventListener(leaving, () => dialog.close());

/** @param {Change} change someone else's */
function meanwhile({ who, when, before, after }) {
  const fields = Object.keys({ ...before, ...after }).filter((field) => before[field] !== after[field]);
  const values = fields.map((field) => `${labelOf(field)}: ${plainly(after[field] ?? 'reverted')}.`);
  return [`This was changed meanwhile, by ${who} at ${clock(when)}.`, ...values].join(' ');
}

/** One opening of the dialog. Its replies may outlast it, and must then leave the next one alone. */
class OpenForm {
  /** @type {{steps: Step[], warnings: string[]}} */
  #shown = { steps: [], warnings: [] };
  /** @type {{field?: Field, message?: string}} */
  #error = {};
  /** The changes that the form's first values took account of. */
  #known = new Set(state.overview?.history.map(({ id }) => id));
  #looked = { at: 0, after: state.overview?.history[0]?.id };
  #current = false;
  #sending = false;
  #timeChosen = false;
  #round = 0;
  #timer = 0;

  /** @param {Form} form */
  constructor(form) {
    this.form = form;
    this.fields = form.fields ?? [];
    /** @type {Values} */
    this.values = Object.fromEntries(this.fields.map((field) => [field.name, field.value]));
  }

  get #isOpen() {
    return latest === this && dialog.open;
  }

  /** @param {Values} changed */
  #set(changed) {
    if (Object.entries(changed).every(([name, value]) => name !== 'for' && this.values[name] === value)) return;
    this.values = { ...this.values, ...changed };
    this.#timeChosen ||= 'for' in changed;
    this.#error = {};
    this.#forget();
    this.#timer = setTimeout(() => this.look(), TYPING_MILLIS);
    this.draw();
  }

  /** Drops the preview, and any that is on its way. */
  #forget() {
    clearTimeout(this.#timer);
    this.#current = false;
    return ++this.#round;
  }

  follow() {
    const { at, after } = this.#looked;
    const old = after !== state.overview?.history[0]?.id || Date.now() - at > PREVIEW_KEPT_MILLIS;
    if (old && this.#current && !this.#sending) this.look();
  }

  /** Has the values previewed. */
  async look() {
    if (!this.#isOpen) return;
    const round = this.#forget();
    this.#looked = { at: Date.now(), after: state.overview?.history[0]?.id };
    try {
      const { steps, missed, values } = await this.#preview();
      if (round !== this.#round) return;
      this.#shown = { steps, warnings: [...this.#warnings(steps), ...missed] };
      if (values.for !== this.values.for?.trim()) this.values.for = values.for;
      this.#current = true;
    } catch (thrown) {
      if (round !== this.#round) return;
      this.#shown = { steps: [], warnings: [] };
      this.#fail(thrown);
    }
    this.draw();
  }

  /** Going back to the configured values is for good, unless the operator has chosen a time. */
  async #preview() {
    const values = Object.fromEntries(
      this.fields.map(({ name, value }) => [
        name,
        name === 'for' && !this.#timeChosen ? value : this.values[name].trim(),
      ]),
    );
    const { results: steps, missed } = await preview(this.form.writes?.(values) ?? []);
    const goesBack = steps.length > 0 && steps.every(({ revert }) => revert.length);
    if (!goesBack || (this.#timeChosen && values.for)) return { steps, missed, values };
    const back = await preview(steps.map(asRevert));
    return { steps: back.results, missed: [...missed, ...back.missed], values: { ...values, for: '' } };
  }

  /** @param {Step[]} steps */
  #warnings(steps) {
    const afresh = steps.flatMap((step) => step.afresh).join(', ');
    const watched = state.overview?.history.find((it) => this.form.watches?.(it));
    const other = [...steps.map((step) => step.latest), watched].find(
      (it) => it && !this.#known.has(it.id) && !ownIds.has(it.id),
    );
    return [
      other && meanwhile(other),
      afresh && `Counting starts afresh under ${afresh}: what was spent does not carry over to a new period or key.`,
      ...(this.form.warnings?.(steps.flatMap((step) => step.effects)) ?? []),
    ].flatMap((warning) => warning || []);
  }

  /** @param {unknown} thrown */
  #fail(thrown) {
    const { message } = thrown instanceof Mistake ? thrown : asFailure(thrown);
    const blamed = thrown instanceof Mistake ? thrown.field : blamedIn(message);
    const field = this.fields.find(({ name, sentAs = [] }) => blamed && [name, ...sentAs].includes(blamed));
    this.#error = { field, message: plainly(message, field?.label) };
  }

  /** Dropping an override that has no effect still tidies up. */
  #hasEffect() {
    return (
      this.form.send || this.#shown.steps.some(({ effects, write }) => effects.length || !write.body || write.body.undo)
    );
  }

  async #submit() {
    if (this.#sending) return;
    this.#sending = true;
    this.#error = {};
    this.draw();
    const seen = this.#shown.warnings;
    if (!this.#current) await this.look();
    const ready = this.#current && this.#isOpen && this.#hasEffect();
    if (ready && this.#shown.warnings.every((warning) => seen.includes(warning))) await this.#send();
    this.#sending = false;
    this.draw();
    if (this.#isOpen && this.#error.field) byId(idOf(this.#error.field)).focus();
  }

  async #send() {
    const { steps } = this.#shown;
    try {
      const { results: made, missed } = await apply(steps);
      const reply = (await this.form.send?.())?.body ?? made[0]?.reply;
      if (this.#isOpen) dialog.close();
      showToast([this.#say(this.form.done, steps, reply), ...missed.map((it) => plainly(it))].join(' '), made);
    } catch (thrown) {
      const outdated = asFailure(thrown).status === OUTDATED;
      if (outdated) await this.look();
      this.#fail(outdated ? new Mistake('', 'Nothing was changed, because the preview was out of date.') : thrown);
      if (!this.#isOpen) showToast(`${this.form.title}: ${this.#error.message}`);
    }
    refresh();
  }

  /** @param {Text} text @param {Step[]} steps @param {unknown} [reply] */
  #say(text, steps, reply) {
    const effects = steps.flatMap((step) => step.effects);
    return typeof text === 'string' ? text : text(effects, reply);
  }

  draw() {
    if (latest !== this) return;
    const { form, fields, values } = this;
    const { steps, warnings } = this.#shown;
    const { field: blamed, message } = this.#error;
    const set = (/** @type {Values} */ changed) => this.#set(changed);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.#submit();
    };
    const shortcuts = form.shortcuts?.map(([text, change]) => chip(text, () => set(change(this.values))));
    const waiting = !this.#current && !message;
    const submit = { type: 'submit', disabled: this.#current && !this.#hasEffect(), 'aria-busy': this.#sending };
    render(
      dialog,
      h(
        'form.stack',
        { onsubmit },
        h('div', {}, h('h2', { id: 'dialog-title' }, form.title), h('p.muted', {}, form.about)),
        shortcuts && h('div.row', {}, shortcuts),
        fields.map((field) => fieldOf(field, values[field.name], blamed === field && message, set)),
        h(
          'div.preview',
          { 'aria-live': 'polite', 'aria-busy': waiting },
          form.changes?.map((row) => change(...row)) ??
            (waiting && !steps.length ? note('Checking…') : effectsOf(steps, values.for)),
          form.lasts && note(form.lasts),
          warnings.map((warning) => h('p.warning', {}, warning)),
        ),
        !blamed && message && h('p.error', { role: 'alert' }, message),
        h(
          'div.row.end',
          {},
          h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel'),
          h(
            form.dangerous ? 'button.danger' : 'button.primary',
            submit,
            this.#sending ? 'Sending…' : this.#say(form.submit, steps),
          ),
        ),
      ),
    );
  }
}
