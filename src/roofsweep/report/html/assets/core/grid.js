// Every table of the page: sorting, filters, in-cell bars, a selected row, and its CSV file.

import { button, textField } from "./controls.js";
import { card, h, note, notices, refill } from "./dom.js";
import { fileName, saveCsv } from "./download.js";
import { FILTER_HELP, parseFilter } from "./filter.js";
import { isMissing, isNumber, MISSING, number } from "./format.js";

const PAGE = 200;
const COLLATOR = new Intl.Collator("en", { numeric: true });
const states = new Map();

/** @param {Column<any>} column @param {any} row */
const cellValue = (column, row) => (column.value ? column.value(row) : row[column.field]);
/** @param {Column<any>} column */
const keyOf = (column) => String(column.key ?? column.field ?? column.title);

/** @param {Column<any>} column @param {any} row */
function cellText(column, row) {
  const value = cellValue(column, row);
  if (isMissing(value)) return column.blank ?? MISSING;
  return column.format ? column.format(value, row) : String(value);
}

/**
 * What is missing goes last, whichever the direction.
 * @param {any[]} rows @param {Column<any>} column @param {number} direction
 */
function sorted(rows, column, direction) {
  return rows.toSorted((first, second) => {
    const [one, other] = [cellValue(column, first), cellValue(column, second)];
    if (isMissing(one) || isMissing(other)) return Number(isMissing(one)) - Number(isMissing(other));
    return direction * (isNumber(one) && isNumber(other) ? one - other : COLLATOR.compare(one, other));
  });
}

/** @template Row */
class Grid {
  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.options = options;
    if (!states.has(this.options.id)) states.set(this.options.id, { most: PAGE });
    this.state = states.get(this.options.id);
    this.visible = this.options.columns.filter((column) => column.only !== "csv");
    if (!this.visible.some((column) => keyOf(column) === this.state.by)) this.state.by = undefined;
    this.head = h("thead");
    this.body = h("tbody", { onkeydown: this.onKey.bind(this) });
    this.foot = h("div.grid-foot");
    const table = h("table", { "data-grid": this.options.id }, this.head, this.body);
    const style = { "max-height": this.options.height ? `${this.options.height}px` : "none" };
    this.element = h("div.grid", null, h("div.scroll", { key: `scroll:${this.options.id}`, style }, table), this.foot);
    this.fillHead();
    this.fillBody();
  }

  /** @param {Column<Row>} column */
  filterOf(column) {
    const text = this.options.filters?.get(keyOf(column))?.trim();
    return text ? parseFilter(text, { ...column, values: this.options.rows.map((row) => cellValue(column, row)) }) : {};
  }

  shownRows() {
    const tests = this.visible
      .map((column) => ({ column, test: this.filterOf(column).passes }))
      .filter(({ test }) => test);
    /** @param {Row} row */
    const passes = (row) =>
      tests.every(({ column, test }) =>
        test(cellValue(column, row), [cellText(column, row), column.also?.(row) ?? []].flat()),
      );
    const by = this.visible.find((column) => keyOf(column) === this.state.by);
    const rows = this.options.rows.filter(passes);
    if (!by) return rows;
    const ordered = sorted(rows, by, this.state.direction);
    return this.options.isPinned
      ? ordered.sort((one, other) => Number(this.options.isPinned(other)) - Number(this.options.isPinned(one)))
      : ordered;
  }

  /**
   * Numbers start from the largest. A third press gives back the first order.
   * @param {Column<Row>} column
   */
  sortBy(column) {
    const first = column.numeric ? -1 : 1;
    const isAgain = this.state.by === keyOf(column);
    this.state.by = isAgain && this.state.direction !== first ? undefined : keyOf(column);
    this.state.direction = isAgain ? -first : first;
    this.fillHead();
    this.fillBody();
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const order =
      this.state.by === keyOf(column) ? ["descending", "ascending"][Number(this.state.direction > 0)] : null;
    const key = `sort:${this.options.id}:${keyOf(column)}`;
    const title =
      column.only === "page"
        ? h("span.unseen", null, column.title)
        : button(column.title, () => this.sortBy(column), { key, kind: "sort" });
    return h(
      "th",
      { scope: "col", class: column.numeric ? "number" : "", "aria-sort": order, title: column.description },
      h("div", null, title, column.actions),
      column.subtitle ? h("small", null, column.subtitle) : null,
    );
  }

  /** @param {Column<Row>} column */
  filterField(column) {
    const mark = () => field.setAttribute("aria-invalid", String(Boolean(this.filterOf(column).fault)));
    /** @param {string} text */
    const change = (text) => {
      this.options.filters.set(keyOf(column), text);
      this.options.onfilter();
      mark();
      this.fillBody();
    };
    const placeholder = column.unit === "ns" ? "> 10us" : column.numeric ? "> 0" : "LIKE %text%";
    const properties = { placeholder, title: FILTER_HELP, key: `filter:${keyOf(column)}`, size: 1 };
    const field = textField(
      `Filter ${column.title}`,
      this.options.filters.get(keyOf(column)) ?? "",
      change,
      properties,
    );
    mark();
    return h("td", null, field);
  }

  fillHead() {
    /** @param {(column: Column<Row>) => Child} cell */
    const row = (cell) => this.visible.map(cell, this);
    refill(this.head, [
      h("tr", null, row(this.heading)),
      this.options.filters && h("tr.filters", null, row(this.filterField)),
    ]);
  }

  /** @param {Column<Row>} column @param {Row} row @param {number} full */
  cell(column, row, full) {
    const value = cellValue(column, row);
    const classes = [column.numeric && "number", column.kind, isMissing(value) && !column.cell && "missing"];
    const tip = column.tip?.(row) ?? (isNumber(value) ? `${value} ${column.unit ?? ""}` : null);
    const properties = { class: classes.filter(Boolean).join(" "), title: tip, "data-tone": column.tone?.(row) };
    const cell = h("td", properties, column.cell?.(row) ?? cellText(column, row));
    if (full && isNumber(value)) {
      cell.classList.add("bar");
      cell.style.setProperty("--fill", String(Math.min(Math.abs(value) / full, 1)));
      if (column.colour) cell.style.setProperty("--bar", column.colour(row));
    }
    return cell;
  }

  /** @param {Row} row @param {number[]} fulls @param {boolean} isStop */
  line(row, fulls, isStop) {
    const cells = this.visible.map((column, at) => this.cell(column, row, fulls[at]));
    if (!this.options.onselect) return h("tr", null, cells);
    const key = this.options.rowKey(row);
    /** @param {MouseEvent & {target: Widget}} event */
    const onclick = (event) => event.target.closest("a, button") || this.options.onselect(row);
    const properties = {
      key: `row:${this.options.id}:${key}`,
      "aria-selected": key === this.options.selected,
      onclick,
    };
    return h("tr", { ...properties, tabindex: isStop ? 0 : -1 }, cells);
  }

  fillBody() {
    const rows = this.shownRows();
    this.options.onrows?.(rows);
    const selected =
      this.options.onselect && this.options.selected
        ? rows.findIndex((row) => this.options.rowKey(row) === this.options.selected)
        : -1;
    const shown = rows.filter((_, at) => at < this.state.most || at === selected);
    /** @param {Column<Row>} column */
    const largest = (column) => rows.reduce((most, row) => Math.max(most, Math.abs(cellValue(column, row)) || 0), 0);
    const fulls = this.visible.map((column) => (column.bar === true ? largest(column) : column.bar));
    const byPin =
      this.options.isPinned &&
      rows.some(this.options.isPinned) &&
      ((/** @type {Row} */ row) => (this.options.isPinned(row) ? "Pinned" : "Others"));
    const group = (this.state.by === undefined ? this.options.group : byPin) || (() => null);
    const lines = shown.map((row, at) => [
      group(row) && (at === 0 || group(row) !== group(shown[at - 1]))
        ? h("tr.group", null, h("th", { colspan: this.visible.length, scope: "colgroup" }, group(row)))
        : null,
      this.line(row, fulls, row === rows[Math.max(selected, 0)]),
    ]);
    refill(this.body, lines);
    refill(this.foot, [this.faults(), this.remarks(rows.length, shown.length)]);
  }

  faults() {
    const lines = this.visible.flatMap((column) => {
      const { fault } = this.filterOf(column);
      return fault ? [h("span", { role: "alert" }, `The filter of ${column.title} is ignored: ${fault}`)] : [];
    });
    return notices(lines, "bad");
  }

  /** @param {number} passing @param {number} shown */
  remarks(passing, shown) {
    const more = () => {
      this.state.most += 5 * PAGE;
      this.fillBody();
    };
    return [
      passing < this.options.rows.length &&
        note(`The filters keep ${number(passing)} of ${number(this.options.rows.length)} rows.`),
      !this.options.rows.length && note(this.options.nothing ?? "Nothing to show."),
      shown < passing &&
        button(`Show more (${number(shown)} of ${number(passing)})`, more, { key: `more:${this.options.id}` }),
    ];
  }

  /** @param {KeyboardEvent & {target: HTMLElement}} event */
  onKey(event) {
    if (!event.target.matches("tr")) return;
    const lines = [...this.body.querySelectorAll("tr[tabindex]")];
    const at = lines.indexOf(event.target);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: lines.length - 1 }[event.key];
    if (next !== undefined) lines[next]?.focus();
    else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  }

  /**
   * Every row that passes the filters, with whole numbers.
   * @param {Record<string, string>} whose
   */
  csv(whose) {
    /** @type {Column<Row>[]} */
    const columns = [
      ...Object.entries(whose).map(([title, name]) => ({ title, value: () => name })),
      ...this.options.columns.filter((column) => column.only !== "page"),
    ];
    const titles = columns.map(({ title, csvTitle = title, unit }) => (unit ? `${csvTitle} (${unit})` : csvTitle));
    return [titles, ...this.shownRows().map((row) => columns.map((column) => cellValue(column, row)))];
  }
}

/**
 * A card with one table.
 * @template Row @param {Head} head @param {GridOptions<Row>} options @param {...Child} below
 */
export function gridCard(head, options, ...below) {
  const grid = new Grid(options);
  const whose = head.whose ?? {};
  const save = () => saveCsv(fileName(Object.values(whose), head.file ?? head.title), grid.csv(whose));
  const csv = button("CSV", save, { name: `Download ${head.title} as CSV`, kind: "quiet" });
  return card({ ...head, tools: [head.tools, csv] }, head.above, grid.element, below);
}

/**
 * Scrolls each table, and not the page, to its selected row.
 * @param {Element} root
 */
export function revealSelectedRows(root) {
  for (const line of root.querySelectorAll('tr[aria-selected="true"]')) {
    const box = line.closest(".scroll");
    const top = line.offsetTop - box.querySelector("thead").offsetHeight;
    const isHidden = top < box.scrollTop || line.offsetTop + line.offsetHeight > box.scrollTop + box.clientHeight;
    if (isHidden) box.scrollTop = top;
  }
}
