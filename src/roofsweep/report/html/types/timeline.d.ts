// The types that the modules of the Timeline view share. Times are in nanoseconds.

/** From and to. */
type Span = [number, number];

/** Its times are on its run's own clock. `call` is the call that started it, and `started` is what it started. */
interface TimedEvent {
  id: number;
  track: Track;
  label: number;
  start: number;
  end: number;
  amount: number | null;
  depth: number;
  call: TimedEvent | null;
  started: TimedEvent[] | null;
}

/** One row of a track. `reach` is the latest end so far, which can be searched even where events overlap. */
interface Lane {
  events: TimedEvent[];
  starts: Float64Array;
  ends: Float64Array;
  reach: Float64Array;
  labels: Int32Array;
}

/** A counter or an allocation `isLevel`: it is drawn as a value over time, up to its `peak`. */
interface Track extends Pick<Data.TrackEvents, "kind" | "node" | "process" | "device" | "lane"> {
  run: Run;
  number: number;
  title: string;
  events: TimedEvent[];
  lanes: Lane[];
  isLevel: boolean;
  peak: number;
}

/** A variant's median run. `shift` moves its times to the ruler's, and `shown` are the tracks that are not hidden. */
interface Run extends Omit<Data.TimelinePart, "tracks"> {
  variant: Data.VariantEntry;
  tracks: Track[];
  events: TimedEvent[];
  inOrder: TimedEvent[];
  extent: Span;
  shift: number;
  shown: Track[];
}

/** `packed` is the colour as a pixel of an image, without its alpha. */
interface Paint {
  fill: string;
  ink: string;
  packed: number;
}

/** All that the URL says of the view. The baseline's run comes first. Spans are on the ruler's clock. */
interface Stage {
  runs: Run[];
  target: Run;
  viewport: import("../assets/timeline/viewport.js").Viewport;
  range: Span | null;
  selected: TimedEvent[];
  query: string;
  hits: TimedEvent[];
  bookmarks: Bookmark[];
  density: string;
  /** By label. */
  paints: Map<Run, Paint[]>;
}

interface Bookmark {
  written: string;
  name: string;
  span: Span;
}

/** A heading, or a track. */
interface PaneRow {
  top: number;
  height: number;
  heading?: string;
  track?: Track;
}

/** A cleared canvas. `x` gives the place of a time, to the right of the tracks' names. */
interface Sheet {
  pen: CanvasRenderingContext2D;
  width: number;
  height: number;
  x: (ns: number) => number;
}

/** A group of events. Samples of a counter have no times, and only copies and fills have `bytes`. */
interface EventTotals extends Partial<Record<"total" | "inside" | "min" | "max" | "bytes", number>> {
  variant: string;
  kind: string;
  name: string;
  count: number;
}

interface ActivitySide {
  variant: Data.VariantEntry;
  activity: Data.ActivityPart;
}
