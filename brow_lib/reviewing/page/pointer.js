// What the mouse or a finger does in the timeline.

import { $ } from "./dom.js";
import { addEvent, frameStep, replace } from "./edits.js";
import { report } from "./faces.js";
import { boundaries, isRejected, isSame, withEnds, withTurn } from "./marks.js";
import { seek, snapped } from "./player.js";
import { select } from "./selection.js";
import { state, update } from "./state.js";
import { clamp } from "./time.js";
import { canvas, dragged, look, redraw, secondsAPixel, sight, under, whole, zoom } from "./timeline.js";

const REACH = 5; // pixels within which a boundary or a brief event is hit
const LEAST_DRAG = 3; // pixels; less is a click
const WHEEL_LINE = 16; // pixels

/** The event under the pointer, and the index of the boundary there, or -1. */
function hit({ time, action }) {
  const { coding } = state.face;
  const reach = REACH * secondsAPixel();
  const away = (mark) => Math.max(mark.start - time, time - mark.end, 0);
  const near = coding.marks.filter((mark) => mark.action === action && away(mark) <= reach);
  const inHand = near.find((mark) => isSame(mark, state.selected));
  const mark = inHand ?? near.sort((one, other) => away(one) - away(other))[0];
  if (!mark || isRejected(mark) || (!inHand && mark.end - mark.start < 3 * reach)) return { mark, boundary: -1 };
  const distances = boundaries(mark, coding.phasesOf(mark)).map((bound) => Math.abs(bound - time));
  const least = Math.min(...distances);
  return { mark, boundary: least <= reach ? distances.indexOf(least) : -1 };
}

const nearestFrame = (time) => snapped(time + frameStep() / 2);

// A gesture has `move`, which is called with each pointer event of a drag, and `end`.

function moving(mark, boundary) {
  const { coding } = state.face;
  const phases = coding.phasesOf(mark);
  const [earliest, latest] = coding.roomAt(mark.action, mark.start, mark);
  const movedTo = (time) => {
    if (boundary === 0) return withEnds(mark, clamp(time, earliest, mark.end - frameStep()), mark.end);
    if (boundary < phases.length) return withTurn(mark, phases, boundary, time, frameStep());
    return withEnds(mark, mark.start, clamp(time, Math.min(latest, mark.start + frameStep()), latest));
  };
  return {
    move(event) {
      const time = nearestFrame(under(event).time);
      Object.assign(dragged, { original: mark, draft: { ...movedTo(time), origin: "changed" } });
      seek(time);
    },
    end: (draft) => replace(mark, draft),
  };
}

function adding({ time, action }) {
  const from = nearestFrame(time);
  const room = state.face.coding.roomAt(action, from);
  return {
    move(event) {
      const to = clamp(nearestFrame(under(event).time), ...room);
      dragged.draft = { action, start: Math.min(from, to), end: Math.max(from, to), phases: [], origin: "added" };
      seek(to);
    },
    end: ({ start, end }) => end > start && addEvent(action, start, end),
  };
}

function panning({ time }) {
  return { move: (event) => look(sight.first + time - under(event).time) };
}

function gestureAt(down) {
  const place = under(down);
  const { mark, boundary } = hit(place);
  if (!place.action) return { move: (event) => seek(under(event).time) };
  if (boundary >= 0) return moving(mark, boundary);
  return down.shiftKey && (!mark || isRejected(mark)) ? adding(place) : panning(place);
}

function click(event) {
  const place = under(event);
  const { mark } = hit(place);
  if (!mark) return seek(place.time);
  if (state.filter && state.filter !== mark.action) update({ filter: "" });
  select({ coding: state.face.coding, mark });
}

let held = null; // { down, gesture, isDrag }

function release() {
  held = null;
  Object.assign(dragged, { draft: null, original: null });
  redraw();
}

canvas.addEventListener("pointerdown", (down) => {
  if (!state.face || down.button !== 0) return;
  if (state.hint) update({ hint: "" });
  canvas.setPointerCapture(down.pointerId);
  held = { down, gesture: gestureAt(down), isDrag: false };
});

canvas.addEventListener("pointermove", (event) => {
  if (held) {
    held.isDrag ||= Math.abs(event.clientX - held.down.clientX) >= LEAST_DRAG;
    if (held.isDrag) held.gesture.move(event);
    redraw();
  } else if (state.face) {
    const { mark, boundary } = hit(under(event));
    canvas.style.cursor = boundary >= 0 ? "ew-resize" : mark ? "pointer" : "";
  }
});

canvas.addEventListener("pointerup", (event) => {
  if (!held) return;
  const [{ gesture, isDrag }, { draft }] = [held, dragged];
  release();
  try {
    if (!isDrag) click(event);
    else if (draft) gesture.end(draft);
  } catch (error) {
    report(error);
  }
});
canvas.addEventListener("pointercancel", release);

canvas.addEventListener(
  "wheel",
  (event) => {
    const pageScrolls = $("main").scrollHeight > $("main").clientHeight;
    const isZoom = event.ctrlKey || event.metaKey;
    const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!state.face || (pageScrolls && !isZoom && !isSideways)) return;
    event.preventDefault();
    const pixels = (event.deltaX + event.deltaY) * (event.deltaMode ? WHEEL_LINE : 1);
    if (isZoom) zoom(2 ** clamp(-pixels / 100, -0.5, 0.5), under(event).time);
    else look(sight.first + pixels * secondsAPixel());
  },
  { passive: false },
);

function lookWherePointed(event) {
  if (!state.face || event.buttons !== 1) return;
  const { first, last } = whole();
  event.target.setPointerCapture(event.pointerId);
  look(first + (event.offsetX / event.target.clientWidth) * (last - first) - (sight.last - sight.first) / 2);
}
$("#overview").addEventListener("pointerdown", lookWherePointed);
$("#overview").addEventListener("pointermove", lookWherePointed);
