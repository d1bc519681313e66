// Sorting and filtering. Values are read from the cells, so the page holds them once and needs no script to show them.

const FILTER_FROM = 11;
// A longer table shows only its first rows until asked, since laying out thousands takes a second each time.
const PAGE_FROM = 41;
const PAGE_ROWS = 20;
// A band such as "1e-05 to 3e-05" counts as its lower end.
const NUMBER = /^[-+]?(\d[\d,]*\.?\d*|\.\d+)(e[-+]?\d+)?(?=%?$| to )/i;
const COMPARISON = /^([^<>=!]+)(<=|>=|!=|<|>|=)(.*)$/;
const OPERATORS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A number if the text is one, and otherwise the text. */
function parse(text) {
  const number = NUMBER.exec(text);
  return number ? Number(number[0].replaceAll(",", "")) : text;
}

const isNumber = (value) => typeof value === "number";
const normalised = (heading) => heading.toLowerCase().replaceAll(" ", "_");

/** In either direction, numbers come before words and blank cells come last. */
function compare(a, b, sign = 1) {
  const rank = (value) => (isNumber(value) ? 0 : value === "" ? 2 : 1);
  return rank(a) - rank(b) || sign * (isNumber(a) ? a - b : collator.compare(a, b));
}

class DataTable {
  /** Called with the set of rows that pass the filters, whenever it may have changed. */
  onFilter = () => {};
  /** Further tests that a row must pass, by the index of a column. */
  ranges = new Map();
  #terms = [];
  #showsAll = false;

  constructor(table) {
    this.table = table;
    this.headers = [...table.tHead.rows[0].cells];
    this.headings = this.headers.map((header) => header.textContent);
    this.rows = [...table.tBodies[0].rows].map((node) => {
      const texts = [...node.cells].map((cell) => cell.textContent.trim());
      return { node, texts, values: texts.map(parse), isTotal: node.classList.contains("total") };
    });
    this.order = this.rows;
    if (this.rows.length > 2) this.#addSorting();
    if (this.rows.length >= FILTER_FROM || table.querySelector("th[data-scale]")) this.#addFilter();
  }

  #addSorting() {
    for (const [column, header] of this.headers.entries()) {
      const button = element("button", { type: "button", title: "Sort" }, ...header.childNodes);
      button.addEventListener("click", () => this.#sort(column));
      header.append(button);
    }
  }

  /** Numbers begin with the largest and words with A. A third click restores the first order. */
  #sort(column) {
    const header = this.headers[column];
    const steps = ["ascending", "descending"];
    if (this.rows.some((row) => isNumber(row.values[column]))) steps.reverse();
    const direction = steps[steps.indexOf(header.getAttribute("aria-sort")) + 1];
    for (const each of this.headers) each.removeAttribute("aria-sort");
    this.order = this.rows;
    if (direction) {
      header.setAttribute("aria-sort", direction);
      const sign = direction === "ascending" ? 1 : -1;
      const sorted = this.rows.filter((row) => !row.isTotal);
      sorted.sort((a, b) => compare(a.values[column], b.values[column], sign));
      this.order = this.rows.map((row) => (row.isTotal ? row : sorted.shift()));
    }
    this.table.tBodies[0].append(...this.order.map((row) => row.node));
    this.update();
  }

  #addFilter() {
    const column = this.rows[0]?.values.findIndex(isNumber) ?? -1;
    const example = column < 0 ? "" : `, or ${normalised(this.headings[column])}>=${this.rows[0].values[column]}`;
    const input = element("input", { type: "search", ariaLabel: "Filter", placeholder: `Filter by words${example}` });
    input.addEventListener("input", () => {
      // Spaces around an operator are allowed, so that "F1 > 0.5" is one term.
      const terms = input.value.toLowerCase().replace(/\s*([<>!]?=|[<>])\s*/g, "$1").split(/\s+/);
      this.#terms = terms.filter(Boolean).map((term) => this.#test(term));
      this.update();
    });
    this.count = element("output");
    this.more = element("button", { type: "button", className: "more" });
    this.more.addEventListener("click", () => {
      this.#showsAll = !this.#showsAll;
      this.update();
      if (!this.#showsAll) this.more.scrollIntoView({ block: "nearest" });
    });
    this.filter = element("p", { className: "controls" }, input, this.count);
    this.table.parentElement.before(this.filter);
    this.table.parentElement.after(this.more);
    this.update();
  }

  /** A term compares a column with a value if it names one, and is otherwise text to find in any cell. */
  #test(term) {
    const [, name, operator, given] = COMPARISON.exec(term) ?? [];
    const column = this.headings.map(normalised).indexOf(name);
    if (column < 0) return (row) => row.texts.some((text) => text.toLowerCase().includes(term));
    if (!given) return () => true;
    const wanted = parse(given);
    return ({ values: { [column]: value } }) =>
      typeof value === typeof wanted
        ? OPERATORS[operator](isNumber(value) ? value : normalised(value), wanted)
        : operator === "!=";
  }

  update() {
    if (!this.filter) return;
    const tests = [...this.#terms, ...this.ranges.values()];
    const passing = this.order.filter((row) => tests.every((test) => test(row)));
    const isLong = passing.length >= PAGE_FROM;
    const shown = new Set(isLong && !this.#showsAll ? passing.slice(0, PAGE_ROWS) : passing);
    for (const row of this.rows) row.node.hidden = !shown.has(row);
    const [found, all] = [passing, this.rows].map((rows) => rows.length.toLocaleString("en"));
    this.count.value = tests.length ? `${found} of ${all} rows` : "";
    this.more.hidden = !isLong;
    this.more.textContent = this.#showsAll ? `Show the first ${PAGE_ROWS} rows` : `Show all ${found} rows`;
    this.onFilter(new Set(passing));
  }
}

const tables = [...document.querySelectorAll("[data-table] table")].map((table) => new DataTable(table));

// On a narrow screen, a heat map opens at its best cell.
for (const cell of document.querySelectorAll(".heat.marked")) {
  const frame = cell.closest(".scroll");
  frame.scrollLeft = cell.getBoundingClientRect().right - frame.getBoundingClientRect().right + 4;
}
