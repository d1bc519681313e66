// Parallel coordinates of a table: an axis for each chosen column that has a scale, and a line for each row.
// The first such column is the score. The plot and the table show the same rows.

const PLOT = { height: 330, top: 34, bottom: 14, left: 12, leastGap: 92 };
// An axis with more values than this is continuous, and one with fewer spaces them evenly.
const MOST_LEVELS = 12;
// In pixels. A shorter drag is a click, and a click this near a value picks it.
const REACH = 8;

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Where a column's values lie, from 0 at the bottom to 1 at the top, and the ticks as [place, label]. */
function scaleOf(rows, column, kind, isScore) {
  const labels = new Map(rows.map((row) => [row.values[column], row.texts[column]]));
  const values = [...labels.keys()].sort(compare);
  const numbers = values.filter(isNumber);
  const isContinuous = kind !== "unordered" && numbers.length > (isScore ? 1 : MOST_LEVELS);
  // Words and blanks, such as the score of a failed trial, lie below the numbers.
  const levels = [...values.filter((value) => !isNumber(value)), ...(isContinuous ? [] : numbers)];
  const step = isContinuous ? 0.08 : 1 / (levels.length - 1);
  const places = new Map(levels.map((value, i) => [value, values.length > 1 ? i * step : 0.5]));
  const ticks = levels.map((value) => [places.get(value), labels.get(value) || "none"]);
  if (isContinuous) {
    const [forward, back] = kind === "log" && numbers[0] > 0 ? [Math.log, Math.exp] : [Number, Number];
    const [low, high, floor] = [forward(numbers[0]), forward(numbers.at(-1)), levels.length * step];
    const place = (value) => floor + ((1 - floor) * (forward(value) - low)) / (high - low);
    for (const value of numbers) places.set(value, place(value));
    const round = numbers.every(Number.isInteger) ? Math.round : (value) => Number(value.toPrecision(3));
    const inner = [0.25, 0.5, 0.75].map((share) => round(back(low + share * (high - low))));
    for (const value of new Set([numbers[0], ...inner, numbers.at(-1)])) {
      const written = value && Math.abs(value) < 1e-3 ? value.toExponential() : String(value);
      if (value >= numbers[0] && value <= numbers.at(-1)) ticks.push([place(value), labels.get(value) ?? written]);
    }
  }
  return { places, ticks };
}

const heightOf = (place) => PLOT.height - PLOT.bottom - place * (PLOT.height - PLOT.top - PLOT.bottom);

class ParallelPlot {
  constructor(data) {
    this.data = data;
    const columns = [...data.headers.keys()].filter((column) => data.headers[column].dataset.scale);
    this.axes = columns.map((column, i) => {
      const { scale, plotted } = data.headers[column].dataset;
      const { places, ticks } = scaleOf(data.rows, column, scale, i === 0);
      const y = (row) => heightOf(places.get(row.values[column]));
      return { column, heading: data.headings[column], isPlotted: plotted !== undefined, places, ticks, y };
    });
    this.chosen = this.axes.filter((axis) => axis.isPlotted);
    this.lines = new Map(data.rows.map((row) => [row, this.#line(row)]));
    // The winner is drawn last, over the others, and before it the best.
    const layer = (row) => (row.node.querySelector(".marked") ? -Infinity : this.axes[0].y(row));
    const drawn = data.rows.toSorted((a, b) => layer(b) - layer(a)).map((row) => this.lines.get(row));
    this.axesLayer = shape("g");
    const lines = shape("g", { class: "lines", "stroke-opacity": data.rows.length > 300 ? 0.45 : 0.8 }, ...drawn);
    this.svg = shape("svg", { height: PLOT.height, role: "img", "aria-label": "Parallel coordinates" }, lines, this.axesLayer);
    this.frame = element("div", { className: "scroll" }, this.svg);
    this.clear = element("button", { type: "button", className: "more" }, "Clear the ranges");
    this.clear.addEventListener("click", () => {
      for (const axis of this.axes) this.#select(axis, null);
    });
    data.filter.append(this.clear);
    const choices = this.axes.filter((axis) => axis.places.size > 1).map((axis) => this.#choice(axis));
    const help =
      "A line is a row of the table. Darker is better, and orange is the winner. Drag along an axis to keep a " +
      "range, or click a value; click elsewhere on the axis to undo that. Axes stand in the order you tick them.";
    data.filter.before(
      element(
        "div",
        { className: "parallel" },
        element("p", { className: "note" }, help),
        element("p", { className: "controls", role: "group", ariaLabel: "Axes" }, ...choices),
        this.frame,
      ),
    );
    data.onFilter = (passing) => {
      for (const [row, line] of this.lines) line.classList.toggle("out", !passing.has(row));
      this.clear.hidden = !data.ranges.size;
    };
    data.update();
    new ResizeObserver(() => this.#draw()).observe(this.frame.parentElement);
  }

  #line(row) {
    const [score] = this.axes;
    // Good trials lie close together, so the colour changes fastest among them.
    const share = score.places.get(row.values[score.column]) ** 2;
    const named = this.axes.map((axis) => `${axis.heading} ${row.texts[axis.column] || "none"}`);
    const stroke = `hsl(212 ${35 + 50 * share}% ${76 - 50 * share}%)`;
    const line = shape("polyline", { stroke }, shape("title", {}, named.join("\n")));
    line.classList.toggle("winner", row.node.querySelector(".marked") !== null);
    return line;
  }

  #choice(axis) {
    const box = element("input", { type: "checkbox", checked: axis.isPlotted });
    box.addEventListener("change", () => {
      this.chosen = box.checked ? [...this.chosen, axis] : this.chosen.filter((each) => each !== axis);
      // A range on an axis that is out of sight would hide rows for no visible reason.
      if (!box.checked) this.#select(axis, null);
      this.#draw();
    });
    return element("label", {}, box, axis.heading);
  }

  #draw() {
    const gap = Math.max(PLOT.leastGap, (this.frame.clientWidth - PLOT.left) / (this.chosen.length || 1));
    const x = (i) => Math.round(PLOT.left + i * gap);
    this.svg.setAttribute("width", Math.floor(PLOT.left + this.chosen.length * gap));
    for (const [row, line] of this.lines) {
      line.setAttribute("points", this.chosen.map((axis, i) => `${x(i)},${axis.y(row).toFixed(1)}`).join(" "));
    }
    this.axesLayer.replaceChildren(...this.chosen.map((axis, i) => this.#axis(axis, x(i), gap)));
  }

  #axis(axis, x, gap) {
    const room = Math.floor((gap - 14) / 7);
    // An encoder's name ends with what tells it apart from others of its maker.
    const fitted = (text) => {
      const end = text.length > room ? text.slice(text.lastIndexOf("/") + 1) : text;
      return end.length > room ? `${end.slice(0, room - 1)}…` : end;
    };
    const label = (text, attributes) => shape("text", attributes, fitted(text), shape("title", {}, text));
    axis.band = shape("rect", { class: "range", x: -7, width: 14 });
    const grip = shape("rect", { class: "grip", x: -12, width: 44, y: PLOT.top - 12, height: PLOT.height });
    const group = shape(
      "g",
      { class: "axis", transform: `translate(${x})`, "data-axis": axis.heading },
      shape("line", { y1: heightOf(0), y2: heightOf(1) }),
      label(axis.heading, { class: "heading", x: -6, y: 13 }),
      axis.band,
      grip,
      ...axis.ticks.flatMap(([place, text]) => [
        shape("line", { x1: -4, x2: 4, y1: heightOf(place), y2: heightOf(place) }),
        label(text, { x: 9, y: heightOf(place) + 4 }),
      ]),
    );
    this.#drawRange(axis);
    // A finger on an axis chooses a range, and anywhere else it scrolls. SVG shapes take no touch-action.
    group.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    group.addEventListener("pointerdown", (down) => this.#drag(axis, group, down));
    return group;
  }

  #drag(axis, group, down) {
    const heightAt = (event) => event.clientY - this.svg.getBoundingClientRect().top;
    const start = heightAt(down);
    let hasMoved = false;
    group.setPointerCapture(down.pointerId);
    group.onpointermove = (event) => {
      const end = heightAt(event);
      hasMoved ||= Math.abs(end - start) > REACH;
      if (hasMoved) this.#select(axis, [Math.min(start, end), Math.max(start, end)]);
    };
    group.onpointerup = () => {
      if (hasMoved) return;
      const tick = axis.ticks.map(([place]) => heightOf(place)).find((y) => Math.abs(y - start) <= REACH);
      const isChosen = axis.range && axis.range[0] <= tick && tick <= axis.range[1];
      this.#select(axis, tick === undefined || isChosen ? null : [tick - REACH, tick + REACH]);
    };
    group.onlostpointercapture = () => (group.onpointermove = group.onpointerup = null);
  }

  /** Keeps the rows that cross the axis between two heights or, with null, all of them. */
  #select(axis, range) {
    axis.range = range;
    if (range) this.data.ranges.set(axis.column, (row) => range[0] <= axis.y(row) && axis.y(row) <= range[1]);
    else if (!this.data.ranges.delete(axis.column)) return;
    this.#drawRange(axis);
    this.data.update();
  }

  #drawRange({ band, range }) {
    const [top, bottom] = range ?? [0, 0];
    band.setAttribute("y", top);
    band.setAttribute("height", bottom - top);
  }
}

for (const table of tables) {
  if (table.headers.some((header) => header.dataset.scale)) new ParallelPlot(table);
}
