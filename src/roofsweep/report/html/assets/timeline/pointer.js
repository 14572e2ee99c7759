// What the mouse does on the canvases.

import { h, refill } from "../core/dom.js";
import { clipped } from "../core/format.js";
import { figuresOf } from "./event_text.js";
import { keyOf, labelOf, spanOf } from "./runs.js";
import { GUTTER, timeAt } from "./sheet.js";
import { change, setRange, zoomTo } from "./stage.js";

// In pixels. A press that moves less is a click.
const LEAST_DRAG = 3;
const WHEEL_TO_DOUBLE = 240;
const LINE = 16;

/**
 * `begin` is told of a press, and gives what follows the pointer and what ends the drag.
 * @param {HTMLElement} canvas
 * @param {(press: PointerEvent) => {move: (now: PointerEvent) => void, end: () => void}} begin
 * @param {(click: MouseEvent) => void} onclick
 */
function onDrag(canvas, begin, onclick) {
  let hasMoved = false;
  canvas.addEventListener("pointerdown", (press) => {
    if (press.button !== 0) return;
    const { move, end } = begin(press);
    hasMoved = false;
    canvas.setPointerCapture(press.pointerId);
    canvas.onpointermove = (now) => {
      hasMoved ||= Math.hypot(now.clientX - press.clientX, now.clientY - press.clientY) >= LEAST_DRAG;
      if (hasMoved) move(now);
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (hasMoved) end();
    };
  });
  canvas.addEventListener("click", (click) => hasMoved || onclick(click));
}

/** @param {Stage} stage @param {HTMLElement} canvas @param {PointerEvent} press */
function ranging(stage, canvas, press) {
  const { viewport } = stage;
  /** @param {PointerEvent} event */
  const time = (event) => Math.min(Math.max(timeAt(canvas, viewport.span, event), viewport.span[0]), viewport.span[1]);
  const start = time(press);
  /** @param {PointerEvent} now */
  const move = (now) => {
    viewport.draft = [Math.min(start, time(now)), Math.max(start, time(now))];
    viewport.repaint();
  };
  return { move, end: () => setRange(stage, viewport.draft) };
}

/** @param {Stage} stage @param {import("./pane.js").Pane} pane @param {PointerEvent} press */
function panning({ viewport }, { canvas, element }, press) {
  const [held, scrolled] = [timeAt(canvas, viewport.span, press), element.scrollTop];
  /** @param {PointerEvent} now */
  const move = (now) => {
    viewport.move(viewport.panned(held - timeAt(canvas, viewport.span, now)));
    element.scrollTop = scrolled + press.clientY - now.clientY;
  };
  return { move, end: () => viewport.save() };
}

/**
 * Sideways it pans. Over the tracks it zooms only with Ctrl, which is also how a pinch arrives, and otherwise scrolls.
 * @param {Stage} stage @param {HTMLElement} canvas @param {(event: WheelEvent) => number} about @param {boolean} scrolls
 */
function onWheel({ viewport }, canvas, about, scrolls) {
  /** @param {WheelEvent} event */
  const turn = (event) => {
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? LINE * delta : delta));
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      viewport.move(viewport.panned(((across || down) * viewport.length) / (canvas.clientWidth - GUTTER)));
    } else if (!scrolls || event.ctrlKey || event.metaKey) {
      viewport.move(viewport.zoomed(2 ** (-down / WHEEL_TO_DOUBLE), about(event)));
    } else return;
    event.preventDefault();
  };
  canvas.addEventListener("wheel", turn, { passive: false });
}

/** @param {HTMLElement} tooltip @param {TimedEvent | null} event @param {MouseEvent} pointer */
function showTooltip(tooltip, event, { clientX, clientY }) {
  tooltip.hidden = !event;
  if (!event) return;
  const figures = figuresOf(event).map((figure) => h("div", null, figure.join(": ")));
  const { name, full_name } = labelOf(event);
  refill(tooltip, [h("b", null, clipped(name, 200)), figures, full_name && h("small", null, clipped(full_name, 200))]);
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 24)}px`;
  tooltip.style.top = `${Math.min(clientY + 18, innerHeight - tooltip.offsetHeight - 8)}px`;
}

/** @param {Stage} stage @param {import("./pane.js").Pane} pane @param {HTMLElement} tooltip */
export function workPane(stage, pane, tooltip) {
  const { canvas } = pane;
  /** @param {MouseEvent} click */
  const onclick = (click) => {
    const event = pane.eventAt(click);
    const others = click.shiftKey || click.ctrlKey || click.metaKey ? stage.selected : [];
    const events = others.includes(event) ? others.filter((other) => other !== event) : [...others, event];
    if (event && click.detail === 2 && !others.length) zoomTo(stage, spanOf([event]));
    change(stage, { event: events.filter(Boolean).map(keyOf) });
  };
  onDrag(canvas, (press) => (press.shiftKey ? ranging(stage, canvas, press) : panning(stage, pane, press)), onclick);
  onWheel(stage, canvas, (event) => timeAt(canvas, stage.viewport.span, event), true);
  canvas.addEventListener("mousemove", (now) => showTooltip(tooltip, now.buttons ? null : pane.eventAt(now), now));
  for (const end of ["mouseleave", "wheel"]) {
    canvas.addEventListener(end, (/** @type {MouseEvent} */ now) => showTooltip(tooltip, null, now), { passive: true });
  }
}

/** The ruler and the histograms: a drag makes a range, and a click clears it. @param {Stage} stage @param {HTMLElement} canvas */
export function workRuler(stage, canvas) {
  onDrag(
    canvas,
    (press) => ranging(stage, canvas, press),
    () => setRange(stage, null),
  );
  onWheel(stage, canvas, (event) => timeAt(canvas, stage.viewport.span, event), false);
  return canvas;
}

/** A drag moves the frame, or outside it draws a new one. A click centres it. @param {Stage} stage @param {HTMLElement} canvas */
export function workMinimap(stage, canvas) {
  const { viewport } = stage;
  /** @param {MouseEvent} event */
  const time = (event) => timeAt(canvas, viewport.whole, event);
  /** @param {PointerEvent} press */
  const begin = (press) => {
    const [start, [from, to]] = [time(press), viewport.span];
    const slack = (LEAST_DRAG * (viewport.whole[1] - viewport.whole[0])) / (canvas.clientWidth - GUTTER);
    const canMove = viewport.length < 0.9 * (viewport.whole[1] - viewport.whole[0]);
    const isHeld = canMove && start >= from - slack && start <= to + slack;
    /** @param {PointerEvent} now */
    const move = (now) =>
      viewport.move(
        isHeld
          ? [from + time(now) - start, to + time(now) - start]
          : [Math.min(start, time(now)), Math.max(start, time(now))],
      );
    return { move, end: () => viewport.save() };
  };
  onDrag(canvas, begin, (click) =>
    viewport.jump(viewport.panned(time(click) - viewport.span[0] - viewport.length / 2)),
  );
  onWheel(stage, canvas, () => undefined, false);
  return canvas;
}
