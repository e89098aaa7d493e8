// Describes elements, and brings the page in line with a description. Text only ever becomes a text node, so nothing
// that a caller sent can turn into markup.

/** @typedef {{tag: string, key?: string, props: Record<string, any>, children: (Description | string)[]}} Description */
/** @typedef {Description | string | false | null | undefined} Part */
/** @typedef {Part | (Part | Part[])[]} Content */

/** @type {WeakMap<Node, Description>} */
const described = new WeakMap();

/**
 * Describes an element. Props are attributes, except handlers such as `onclick`, `style`, which is an object, and
 * `value`, `checked` and `data`, which are set as properties. An element with a `key` never stands for one with
 * another, and is found again wherever it moves among its siblings.
 * @param {string} selector a tag with its classes, such as `p.muted.small`
 * @param {Record<string, any>} [props]
 * @param {...Content} content
 * @returns {Description}
 */
export function h(selector, { key, ...props } = {}, ...content) {
  const [tag, ...classes] = selector.split('.');
  return { tag, key, props: { ...props, class: classes.join(' ') || undefined }, children: partsOf(content) };
}

/**
 * Changes only what differs, so that focus, selections and scrolling outlast a refresh.
 * @param {Element} parent
 * @param {Content} content
 */
export function render(parent, content) {
  const focused = document.activeElement;
  const old = [...parent.childNodes];
  const unused = new Set(old);
  const parts = partsOf([content]);
  const nodes = parts.map((part, index) => {
    const candidates = typeof part !== 'string' && part.key ? [...unused] : old.slice(index, index + 1);
    const kept = candidates.find((node) => fits(node, part));
    return kept && unused.delete(kept) ? kept : create(part);
  });
  for (const node of unused) node.remove();
  parts.forEach((part, index) => {
    const node = nodes[index];
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
    if (typeof part !== 'string') update(/** @type {HTMLElement} */ (node), part);
    else if (node.nodeValue !== part) node.nodeValue = part;
  });
  // An element loses the focus when it is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** What the content is about, in a form that outlasts a refresh. @param {Content} content @returns {string} */
export function keyOf(content) {
  return partsOf([content])
    .map((it) => (typeof it === 'string' ? it : (it.key ?? it.props.href ?? it.props.datetime ?? keyOf(it.children))))
    .join('');
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A part that is left out becomes empty text, so that its neighbours keep their places. @param {Content[]} content */
function partsOf(content) {
  return content.flat(2).map((part) => part || '');
}

/** @param {Node} node @param {Description | string} part */
function fits(node, part) {
  const old = described.get(node);
  return typeof part === 'string' ? node instanceof Text : old?.tag === part.tag && old.key === part.key;
}

/** @param {Description | string} part */
function create(part) {
  return typeof part === 'string' ? document.createTextNode(part) : document.createElement(part.tag);
}

/** @param {HTMLElement} element @param {Description} description */
function update(element, description) {
  const before = described.get(element)?.props ?? {};
  described.set(element, description);
  // A custom element draws its own content.
  if (!description.tag.includes('-')) render(element, description.children);
  for (const name of Object.keys({ ...before, ...description.props })) {
    const value = description.props[name];
    if (value === before[name]) continue;
    if (name === 'style') {
      element.removeAttribute('style');
      Object.assign(element.style, value);
    } else if (/^(on.*|value|checked|data)$/.test(name)) Reflect.set(element, name, value ?? '');
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}
