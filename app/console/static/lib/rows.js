import { h } from "./dom.js";

const HEIGHT = 28;
const SPARE = 12;

/** A scrolling list in which only the rows in sight exist. `render(item, index)` makes one. */
export class Rows {
  items = [];
  #sheet = h("div", { role: "none" });
  #drawn = new Map(); // index → element

  constructor(attributes, render) {
    this.render = render;
    this.element = h(".rows", { ...attributes, onscroll: () => this.#draw() }, this.#sheet);
    new ResizeObserver(() => this.refresh()).observe(this.element);
  }

  refresh(items = this.items) {
    this.items = items;
    this.#sheet.style.height = `${items.length * HEIGHT}px`;
    this.#drawn.clear();
    this.#sheet.replaceChildren();
    this.#draw();
  }

  get inSight() {
    return Math.ceil(this.element.clientHeight / HEIGHT);
  }

  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const lowest = (index + 1) * HEIGHT - clientHeight;
    this.element.scrollTop = Math.min(Math.max(scrollTop, lowest), index * HEIGHT);
    this.refresh();
  }

  #draw() {
    const first = Math.max(Math.floor(this.element.scrollTop / HEIGHT) - SPARE, 0);
    const end = Math.min(first + this.inSight + 2 * SPARE, this.items.length);
    for (const [index, row] of this.#drawn) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#drawn.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#drawn.has(index)) continue;
      const row = this.render(this.items[index], index);
      Object.assign(row.style, { top: `${index * HEIGHT}px`, height: `${HEIGHT}px` });
      this.#sheet.insertBefore(row, this.#drawn.get(index + 1) ?? null);
      this.#drawn.set(index, row);
    }
  }
}
