// A table whose rows keep their elements across refreshes, so that focus and selection stay put.

import { action, element, find, findAs, fromTemplate, onSubmit, setText } from "./dom.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [style] classes of its cells
 * @property {(item: Item) => string} text the first column's is the row's key
 * @property {(item: Item) => string} [badge] the tone, if the text is shown as a badge
 * @property {(item: Item) => string} [href]
 */

const PAGE_SIZE = 20;

/** @template Item */
export class Table {
  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();
  /** The cursor of each page up to the one shown. @type {string[]} */
  #cursors = [""];
  /** @type {string | null} */
  #next = null;

  /**
   * @param {string} title @param {Column<Item>[]} columns
   * @param {() => void} [reload] called when another page is wanted
   */
  constructor(title, columns, reload = () => {}) {
    this.columns = columns;
    this.reload = reload;
    this.card = find(fromTemplate("table"), ".listing");
    this.card.ariaLabel = find(this.card, "h2").textContent = title;
    this.form = find(this.card, "form");
    this.search = findAs(this.form, "input", HTMLInputElement);
    this.body = find(this.card, "tbody");
    const headings = columns.map(({ heading, style }) => element("th", style, heading));
    find(this.card, "thead tr").append(...headings);

    onSubmit(this.form, () => this.rewind());
    this.previousButton = action(this.card, "previous", () => {
      this.#turn(this.#cursors.slice(0, -1));
    });
    this.nextButton = action(this.card, "next", () => {
      if (this.#next) this.#turn([...this.#cursors, this.#next]);
    });
    this.body.addEventListener("click", ({ target }) => {
      if (target instanceof Element && !target.closest("a") && getSelection()?.isCollapsed)
        target.closest("tr")?.querySelector("a")?.click();
    });
  }

  get isOnFirstPage() {
    return this.#cursors.length === 1;
  }

  /** What asks LIST or QUEUES for the page that is wanted. */
  get pageOptions() {
    return ` limit=${PAGE_SIZE}${this.isOnFirstPage ? "" : ` after=${this.#cursors.at(-1)}`}`;
  }

  rewind() {
    this.#turn([]);
  }

  /** @param {string[]} cursors */
  #turn(cursors) {
    this.#cursors = cursors.length ? cursors : [""];
    this.#next = null;
    this.reload();
  }

  #makeRow() {
    const cells = this.columns.map(({ heading, style, badge, href }) => {
      const cell = element("td", style, ...(href || badge ? [element(href ? "a" : "span")] : []));
      cell.dataset.heading = heading;
      return cell;
    });
    return element("tr", "", ...cells);
  }

  /** @param {HTMLTableRowElement} row @param {Item} item */
  #fill(row, item) {
    this.columns.forEach((column, index) => {
      const cell = row.cells[index];
      const holder = cell.firstElementChild ?? cell;
      const text = column.text(item);
      setText(holder, text);
      if (cell.classList.contains("wide")) cell.title = text;
      if (cell.classList.contains("number")) cell.classList.toggle("zero", text === "0");
      if (column.href) holder.setAttribute("href", column.href(item));
      if (column.badge) holder.className = text && `badge ${column.badge(item)}`;
    });
  }

  /**
   * @param {Item[]} items @param {string | null} next the next page's cursor
   * @param {...(Node | string)} ifEmpty
   */
  show(items, next, ...ifEmpty) {
    const wanted = new Map(items.map((item) => [this.columns[0].text(item), item]));
    for (const [key, row] of this.#rows) {
      if (wanted.has(key)) continue;
      row.remove();
      this.#rows.delete(key);
    }
    [...wanted].forEach(([key, item], index) => {
      const row = this.#rows.get(key) ?? this.#makeRow();
      this.#rows.set(key, row);
      this.#fill(row, item);
      const there = this.body.children.item(index);
      if (there !== row) this.body.insertBefore(row, there);
    });

    const empty = find(this.card, ".empty");
    const note = element("div", "", ...ifEmpty);
    if (empty.textContent !== note.textContent) empty.replaceChildren(note);
    empty.hidden = items.length > 0;
    find(this.card, "table").hidden = !items.length;

    this.#next = next;
    this.nextButton.disabled = !next;
    this.previousButton.disabled = this.isOnFirstPage;
    find(this.card, ".pager").hidden = this.isOnFirstPage && !next;
    setText(find(this.card, ".pager span"), `Page ${this.#cursors.length}`);
  }
}
