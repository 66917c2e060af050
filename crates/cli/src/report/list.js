const ROW_HEIGHT = 17;

/** A list that makes elements only for the rows in view, so that its length does not matter. */
class List {
  /** `describe` gives a row's `gutters`, `text` and `classes`. */
  constructor(element, describe, onClick) {
    Object.assign(this, { element, describe, onClick, rows: [] });
    this.extent = element.appendChild(document.createElement("div"));
    this.shown = element.appendChild(document.createElement("div"));
    this.shown.className = "rows";
    element.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(element);
  }

  setRows(rows) {
    this.rows = rows;
    this.extent.style.height = `${rows.length * ROW_HEIGHT}px`;
  }

  /** Scrolls to the row if it is out of view. */
  reveal(index) {
    const top = index * ROW_HEIGHT, { scrollTop, clientHeight } = this.element;
    if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) this.element.scrollTop = top - clientHeight / 2;
  }

  draw() {
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const inView = this.rows.slice(first, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 1);
    this.shown.style.cssText = `top: ${first * ROW_HEIGHT}px; line-height: ${ROW_HEIGHT}px`;
    this.shown.replaceChildren(...inView.map(row => {
      const { gutters = [], text, classes } = this.describe(row);
      const element = textElement("div", "");
      element.append(...gutters.map(gutter => textElement("span", gutter)), text);
      element.className = ["row", ...Object.keys(classes).filter(name => classes[name])].join(" ");
      element.style.height = `${ROW_HEIGHT}px`;
      element.onclick = () => getSelection().isCollapsed && this.onClick(row);
      return element;
    }));
  }
}

function textElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}
