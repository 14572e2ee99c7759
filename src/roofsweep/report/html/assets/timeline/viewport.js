// The stretch of time in sight. It changes many times a second, so it redraws only the canvases.

import { keep } from "../core/selection.js";

const NARROWEST_NS = 20;
const SAVE_AFTER_MS = 150;

/** @param {Span} span */
export const spanText = (span) => span.map(Math.round).join("_");

/** @param {string} text @returns {Span | null} */
export function parseSpan(text) {
  const [from, to] = (text.match(/^(-?\d{1,16})_(-?\d{1,16})$/) ?? []).slice(1).map(Number);
  return from <= to ? [from, to] : null;
}

/** With a `share` of its length more on each side. @param {Span} span @param {number} share @returns {Span} */
export function padded([from, to], share) {
  const margin = Math.max(share * (to - from), NARROWEST_NS / 2);
  return [from - margin, to + margin];
}

export class Viewport {
  /** @param {Span} whole @param {Span} usual @param {Span} [chosen] */
  constructor(whole, usual, chosen) {
    this.whole = whole;
    this.usual = usual;
    this.span = this.within(chosen ?? usual);
    /** A range that is being dragged. @type {Span} */
    this.draft = null;
    /** @type {Map<Element, () => void>} */
    this.painters = new Map();
    this.observer = new ResizeObserver(() => this.paint());
    this.frame = 0;
    this.saving = 0;
  }

  get length() {
    return this.span[1] - this.span[0];
  }

  get isOnPage() {
    return [...this.painters.keys()].some((element) => element.isConnected);
  }

  /** @param {Span} span @returns {Span} */
  within([from, to]) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, NARROWEST_NS), last - first);
    const start = Math.min(Math.max((from + to - length) / 2, first), last - length);
    return [start, start + length];
  }

  /** Calls `painter` once `element` has a size, and after each change. @param {Element} element @param {() => void} painter */
  watch(element, painter) {
    this.painters.set(element, painter);
    this.observer.observe(element);
  }

  paint() {
    if (this.isOnPage) for (const painter of this.painters.values()) painter();
    else this.observer.disconnect();
  }

  repaint() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  /** Browsers limit how often the URL may change, so it follows once the movement rests. @param {Span} span */
  move(span) {
    this.span = this.within(span);
    this.repaint();
    clearTimeout(this.saving);
    this.saving = setTimeout(() => this.save(), SAVE_AFTER_MS);
  }

  save() {
    if (this.saving && this.isOnPage) keep({ zoom: spanText(this.span) });
    clearTimeout(this.saving);
    this.saving = 0;
  }

  /** @param {Span} span */
  jump(span) {
    this.move(span);
    this.save();
  }

  /** A `factor` above 1 is closer. `about` stays where it is. @param {number} factor @param {number} [about] @returns {Span} */
  zoomed(factor, about = this.span[0] + this.length / 2) {
    const scale = Math.max(1 / factor, NARROWEST_NS / this.length);
    return [about + (this.span[0] - about) * scale, about + (this.span[1] - about) * scale];
  }

  /** @param {number} ns @returns {Span} */
  panned(ns) {
    return [this.span[0] + ns, this.span[1] + ns];
  }

  /** The least change that makes `span` large enough to see, and puts it in sight. @param {Span} span @returns {Span} */
  revealing([from, to]) {
    const fitting = Math.max(this.length, 1.2 * (to - from));
    const length = to > from && fitting > 300 * (to - from) ? 30 * (to - from) : fitting;
    if (length === this.length && from >= this.span[0] && to <= this.span[1]) return this.span;
    return this.within([(from + to - length) / 2, (from + to + length) / 2]);
  }
}
