// A live table. Rows keep their elements across refreshes, so that focus and selection stay put.

import { action, setEnabled } from "./controls.js";
import { element, find, fromTemplate, setBadge, setText } from "./dom.js";
import { placed, setPlace, watchPlace } from "./place.js";
import { poll } from "./poll.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [style] classes of its cells
 * @property {string} [sort] what its heading sets `sort` to
 * @property {(item: Item) => string} text
 * @property {(item: Item) => string} [badge] the tone, if the text is shown as a badge
 * @property {(item: Item) => string} [href]
 */

/**
 * @template Item
 * @typedef {object} Listing
 * @property {string} title
 * @property {Column<Item>[]} columns
 * @property {(item: Item) => string} [identify] by default, the first column's text
 * @property {string} [pages] the key in the address for the cursors up to the page that is shown
 * @property {string[]} [keys] the others that it depends on
 * @property {HTMLElement[]} [controls]
 * @property {(after: string, signal: AbortSignal) => Promise<{items: Item[], next?: string | null,
 *   ifEmpty?: string, note?: string, restMs?: number}>} load with no `ifEmpty`, an empty one hides
 */

/** @template Item @param {Column<Item>} column */
function makeHeading({ heading, style, sort }) {
  const label = element(sort === undefined ? "span" : "button", "", heading);
  if (sort !== undefined) label.addEventListener("click", () => setPlace({ sort, pages: "" }));
  return element("th", style, label);
}

/** @template Item @param {Column<Item>} column */
function makeCell({ heading, style, badge, href }) {
  const cell = element("td", style, ...(href || badge ? [element(href ? "a" : "span")] : []));
  cell.dataset.heading = heading;
  return cell;
}

/** @template Item @param {HTMLElement} cell @param {Column<Item>} column @param {Item} item */
function fillCell(cell, column, item) {
  const holder = cell.querySelector("a") ?? cell.querySelector("span") ?? cell;
  const text = column.text(item);
  if (column.badge) setBadge(holder, text, column.badge(item));
  else setText(holder, text);
  if (column.href) holder.setAttribute("href", column.href(item));
  if (cell.matches(".number")) cell.classList.toggle("zero", text === "0" || text === "–");
}

/** @template Item @param {AbortSignal} ended @param {Listing<Item>} spec */
export function listing(ended, spec) {
  const { title, columns, identify = columns[0].text, pages = title, keys = [] } = spec;
  const card = find(fromTemplate("table"), ".listing");
  const body = find(card, "tbody");
  const headings = columns.map(makeHeading);
  card.ariaLabel = find(card, "h2").textContent = title;
  card.hidden = !spec.controls;
  find(card, "header").append(...(spec.controls ?? []));
  find(card, "thead tr").append(...headings);
  body.addEventListener("click", ({ target }) => {
    if (target instanceof Element && !target.closest("a") && getSelection()?.isCollapsed)
      target.closest("tr")?.querySelector("a")?.click();
  });

  /** @type {Map<string, HTMLTableRowElement>} */
  let rows = new Map();
  /** @param {Item[]} items */
  function showRows(items) {
    const wanted = new Map(items.map((item) => [identify(item), item]));
    for (const [key, row] of rows) if (!wanted.has(key)) row.remove();
    const old = rows;
    rows = new Map();
    for (const [key, item] of wanted) {
      const row = old.get(key) ?? element("tr", "", ...columns.map(makeCell));
      columns.forEach((column, index) => fillCell(row.cells[index], column, item));
      // Moving a row would take the focus from it, so those before it make way instead.
      if (row.contains(document.activeElement))
        while (body.children.item(rows.size) !== row) body.append(body.children[rows.size]);
      const there = body.children.item(rows.size);
      if (there !== row) body.insertBefore(row, there);
      rows.set(key, row);
    }
  }

  const cursors = () => placed(pages).split(".").filter(Boolean);
  let next = "";
  /** @param {string[]} wanted */
  function turn(wanted) {
    setPlace({ [pages]: wanted.join(".") });
    card.scrollIntoView();
    card.focus({ preventScroll: true });
  }
  const previousButton = action(card, "previous", () => turn(cursors().slice(0, -1)));
  const nextButton = action(card, "next", () => turn([...cursors(), next]));
  watchPlace(ended, [pages, ...keys], () => {
    setEnabled(nextButton, false);
    card.ariaBusy = "true";
  });

  poll(ended, card, [pages, ...keys], async (signal) => {
    const page = await spec.load(cursors().at(-1) ?? "", signal);
    const number = cursors().length + 1;
    next = page.next ?? "";
    showRows(page.items);
    columns.forEach(({ sort }, at) => {
      const order = sort === "name" ? "ascending" : "descending";
      headings[at].ariaSort = sort === placed("sort") ? order : null;
    });
    setText(find(card, "header .muted"), page.note ?? "");
    setText(find(card, ".empty"), rows.size ? "" : number > 1 ? "No more." : (page.ifEmpty ?? ""));
    setText(find(card, ".pager span"), `Page ${number}`);
    setEnabled(nextButton, next !== "");
    setEnabled(previousButton, number > 1);
    find(card, "table").hidden = !rows.size;
    find(card, ".pager").hidden = number === 1 && !next;
    card.hidden = !rows.size && number === 1 && !page.ifEmpty;
    card.ariaBusy = null;
    return page.restMs;
  });
  return card;
}
