// The types that the page's modules share. data.d.ts has those of the data. Neither goes into report.html.

declare const Plotly: any;

/** An element, which may be a field or a folded part. */
type Widget = HTMLElement &
  Partial<Pick<HTMLInputElement, "value" | "checked" | "files">> &
  Partial<Pick<HTMLInputElement, "selectionStart" | "selectionEnd" | "setSelectionRange">> &
  Partial<Pick<HTMLDetailsElement, "open">>;

interface ParentNode {
  querySelector(selectors: string): Widget;
  querySelectorAll(selectors: string): NodeListOf<Widget>;
}

/** What `h` takes as a child. */
type Child = Node | string | number | false | null | undefined | Child[];
/** Attributes for `h`, or options for Plotly. */
type Properties = Record<string, any>;
/** Changes to the selection. */
type Changes = Record<string, string | number | string[] | null>;
type Scalar = string | number;
type Cell = Scalar | null | undefined;

type Kernel = Data.KernelTimes & Omit<Data.KernelPart, "times">;
type Variant = Data.VariantEntry & Omit<Data.VariantPart, "kernels"> & { kernels: Kernel[] };
type Topic = keyof Data.VariantPart["hints"];
type Figure = Data.SpeedOfLight & Partial<Omit<Data.SystemFigure, "figure">>;

/** A variant and one of its kernels, if it has any. */
interface Side {
  variant: Variant;
  kernel?: Kernel;
}

/** The summary's rows, which share one selection. */
interface Top extends Side {
  rows: Data.KernelTimes[];
  pick: (row: Data.KernelTimes) => void;
}

type StoredMetric = Data.KernelPart["metrics"][number];
type Metrics = import("../assets/parts/metrics.js").Metrics;
type Definition = Data.MetricDefinition & { key: string; pinned: boolean };
type Metric = Definition & { value: Cell; min: Cell; max: Cell; median: Cell; extra?: Record<string, number | null> };
type MetricPair = Definition & { old?: Metric; fresh?: Metric; difference: number; percent: number; change: string };

/** What the comparison's toolbar shows. */
interface MetricChoices {
  query: string;
  sections: string[];
  section: string;
  set: string;
  written: string;
  threshold: number;
  isPair: boolean;
}

/** `unpinned` overrides the study's own pins, and `plain` lists the columns without bars. */
interface Arrangement {
  pins: string[];
  unpinned: string[];
  columns: string[];
  filters: [string, string][];
  plain: string[];
  bars: boolean;
}

interface Head {
  title: string;
  about?: string;
  tools?: Child;
  /** In twelfths of the page. */
  span?: number;
  above?: Child;
  /** Ends the name of a saved file, in place of the title. */
  file?: string;
  /** Whose table it is, such as `{ Variant: "after" }`. These lead the CSV file's columns and its name. */
  whose?: Record<string, string>;
}

/** It has either a `field` or a `value`. */
interface Column<Row> {
  title: string;
  field?: keyof Row;
  value?: (row: Row) => Cell;
  key?: string;

  format?: (value: any, row?: Row) => string;
  cell?: (row: Row) => Child;
  /** In place of N/A. */
  blank?: string;
  tip?: (row: Row) => Cell;
  tone?: (row: Row) => string;
  numeric?: boolean;
  /** Classes. */
  kind?: string;
  /** True, or the value that fills the cell. */
  bar?: boolean | number;
  colour?: (row: Row) => string;

  description?: string;
  subtitle?: string;
  actions?: Child;

  unit?: string;
  /** More text for its filter to search. */
  also?: (row: Row) => string;

  csvTitle?: string;
  only?: "page" | "csv";
}

interface GridOptions<Row> {
  id: string;
  columns: Column<NoInfer<Row>>[];
  rows: Row[];
  rowKey?: (row: Row) => string;
  selected?: string;
  onselect?: (row: Row) => void;
  /** For headings between rows. */
  group?: (row: NoInfer<Row>) => string;
  /** Sorting leaves these on top. */
  isPinned?: (row: NoInfer<Row>) => boolean;
  /** By column. */
  filters?: Map<string, string>;
  onfilter?: () => void;
  /** Is told the rows that pass the filters. */
  onrows?: (rows: NoInfer<Row>[]) => void;
  height?: number;
  /** The text for no rows. */
  nothing?: string;
}

interface FilterColumn {
  title: string;
  unit?: string;
  values: Cell[];
}

/** By Plotly's names for its events. */
type Handlers = Record<string, (event: any) => unknown>;

interface ChartSpec {
  id: string;
  height: number;
  leastWidth?: number;
  data: Properties[];
  layout: Properties;
  on?: Handlers;
}

/** A variant's kernels on a roofline, and their marker. */
interface Series {
  variant: Variant;
  kernels: Kernel[];
  shape?: string;
}

interface Point {
  kernel: Kernel;
  level: string;
  intensity: number;
  pct: number | null;
  perSecond: number;
}

type PointRow = Point & { variant: Variant; op: string };
type RoofLine = Data.Roof & { whose: string | null; usual: boolean };
type ShownStep = Data.Step & { source: Variant; target: Variant };
type Ranges = Record<"x" | "y", number[]>;
type Box = Record<"x" | "y" | "halfWidth" | "halfHeight", number>;
type PickKernel = (variant: string, label: string) => void;

/** One roofline: one device, one op. Its items are "dram" for a level's points, and "roof:dram". */
interface Scene {
  op: string;
  series: Series[];
  selected: Kernel;
  roofs: RoofLine[];
  arrows: { ends: Kernel[]; levels: string[]; label: string }[];
  isShown: (item: string) => boolean;
  /** The items that the reader has hidden. */
  hidden: string[];
  legend: string;
  isWide: boolean;
  height: number;
}

interface RooflineOptions {
  id: string;
  /** The variants of one device. */
  subjects: Series[];
  selected: Kernel;
  height: number;
  onpick?: PickKernel;
}
