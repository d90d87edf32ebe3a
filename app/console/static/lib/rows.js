import { fill, h } from "./dom.js";

const HEIGHT = 28; // as .rows > * > * in files.css
const SPARE = 12;

/** A scrolling list in which only the rows in sight exist. `render(item, index)` makes one. */
export class Rows {
  items = [];
  #sheet = h("div", { role: "none" });
  #first = null;

  constructor(attributes, render) {
    this.render = render;
    this.element = h(".rows", { ...attributes, onscroll: () => this.#draw() }, this.#sheet);
    new ResizeObserver(() => this.refresh()).observe(this.element);
  }

  refresh(items = this.items) {
    this.items = items;
    this.#sheet.style.height = `${items.length * HEIGHT}px`;
    this.#first = null;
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
    if (first === this.#first) return;
    this.#first = first;
    this.#sheet.style.paddingTop = `${first * HEIGHT}px`;
    const shown = this.items.slice(first, first + this.inSight + 2 * SPARE);
    fill(
      this.#sheet,
      shown.map((item, i) => this.render(item, first + i)),
    );
  }
}
