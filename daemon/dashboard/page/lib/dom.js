// Names and payloads reach the page only as text nodes; the CSP forbids parsing markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {...(Node | string)} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * The first match, which must exist and be of this kind.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function findAs(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {ParentNode} parent @param {string} selector */
export const find = (parent, selector) => findAs(parent, selector, HTMLElement);

/** @param {string} id */
export const fromTemplate = (id) =>
  document.importNode(findAs(document, `template#${id}`, HTMLTemplateElement).content, true);

/**
 * Leaves equal text alone, so that a selection in it survives and nothing is announced twice.
 * @param {Node} node @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {HTMLElement} list @param {[string, string][]} facts */
export function setFacts(list, facts) {
  if (list.textContent === facts.flat().join("")) return;
  const pairs = facts.map(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  list.replaceChildren(...pairs.map((pair) => element("div", "", ...pair)));
}

/** @param {HTMLElement} badge @param {string} text @param {string} tone */
export function setBadge(badge, text, tone) {
  badge.className = text && `badge ${tone}`;
  setText(badge, text);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
