// Builds and updates the page. Strings only ever become text nodes, so users' text stays text.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 */
export function by_id(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page has no #${id}.`);
  return /** @type {T} */ (found);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Record<string, string>} [attributes]
 */
export function button(label, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.onclick = action;
  return made;
}

/** @param {Node | null} node */
function key_of(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/**
 * @param {HTMLElement} shown
 * @param {HTMLElement} wanted
 */
function update(shown, wanted) {
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  shown.onclick = wanted.onclick;
  render(shown, [...wanted.childNodes]);
}

/**
 * Gives `parent` these children, and keeps the nodes that it has, so that focus and selection
 * survive a refresh. Children with `data-key` are matched by it, and others by position.
 * @param {HTMLElement} parent
 * @param {(Node | null | false)[]} children
 */
export function render(parent, children) {
  const wanted = children.filter((child) => child instanceof Node);
  const keys = new Set(wanted.map(key_of));
  for (const child of [...parent.childNodes]) if (!keys.has(key_of(child))) child.remove();
  const keyed = new Map([...parent.childNodes].map((child) => [key_of(child), child]));

  wanted.forEach((child, index) => {
    const here = parent.childNodes[index] ?? null;
    const key = key_of(child);
    const shown = key === key_of(here) ? here : key && keyed.get(key);
    if (!shown || shown.nodeName !== child.nodeName) return void parent.insertBefore(child, here);
    if (shown !== here) parent.insertBefore(shown, here);
    if (shown instanceof HTMLElement && child instanceof HTMLElement) update(shown, child);
    else if (shown.nodeValue !== child.nodeValue) shown.nodeValue = child.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Shows the message of an error in a notice, or hides the notice.
 * @param {string} id
 * @param {unknown} error
 */
export function show_error(id, error) {
  const notice = by_id(id);
  const text = error instanceof Error ? error.message : "";
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

let toast_timer = 0;

/** @param {string} text */
export function announce(text) {
  by_id("status").textContent = text;
  clearTimeout(toast_timer);
  toast_timer = window.setTimeout(() => (by_id("status").textContent = ""), 5000);
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb) {
  const dialog = by_id("confirm", HTMLDialogElement);
  by_id("confirm-text").textContent = question;
  by_id("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
