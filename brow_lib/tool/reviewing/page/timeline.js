// The timeline: drawing it, scrolling and zooming it, and what the pointer does in it.
// Under a ruler, each action has a lane with its score, events and phases. Only the visible range is drawn.

import { addEvent, frameDuration, replace } from "./edits.js";
import { $, clamp, clearCanvas, element, formatTime, rowAt, spansWithout } from "./helpers.js";
import { boundaries, isRejected, isSame, isUnchecked, withEnds, withPhaseStart } from "./marks.js";
import { select } from "./navigation.js";
import { playhead, seek, snapToFrame } from "./player.js";
import { enqueue } from "./queue.js";
import { onUpdate, state, update } from "./state.js";
import { watchedIn } from "./watching.js";

const RULER_HEIGHT = 22; // pixels, as in style.css
const TICKS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200]; // seconds
const MIN_TICK_SPACING = 76; // pixels
const UNSEEN = 255; // the score of a frame in which the action cannot be seen; other scores are in hundredths
const COLOURS = { stripe: "#f5f7fa", chosen: "#e9f2fb", grid: "#e3e8ee", text: "#5d6b7a", gap: "#c9d0d8" };
const CHECKED_COLOUR = "#1fae7a2e";
const WATCHED_COLOUR = "#7b61ff44";
const OUTSIDE_PASSAGE_COLOUR = "#141b2433";
const MARK_COLOURS = { score: "#46556a", plain: "#8d7fd1", rejected: "#b3321f", selected: "#141b24" };

/** `visible` is { first, last } in seconds. `draft` is a mark that is being dragged, drawn instead of `original`. */
function drawLanes(canvas, codes, visible, { draft, original }) {
  const { context, width, height } = clearCanvas(canvas);
  const { face } = state;
  const laneHeight = (height - RULER_HEIGHT) / codes.length;
  const x = (time) => ((time - visible.first) / (visible.last - visible.first)) * width;
  const top = (code) => RULER_HEIGHT + codes.indexOf(code) * laneHeight;
  const isVisible = (start, end) => end >= visible.first && start <= visible.last;

  codes.forEach((code, index) => {
    context.fillStyle = code === state.filter ? COLOURS.chosen : COLOURS.stripe;
    if (code === state.filter || index % 2 === 0) context.fillRect(0, top(code), width, laneHeight);
  });
  context.fillStyle = CHECKED_COLOUR;
  for (const code of codes) {
    for (const [start, end] of face.coding.checkedFor(code))
      context.fillRect(x(start), top(code), x(end) - x(start), laneHeight);
  }
  context.fillStyle = WATCHED_COLOUR;
  for (const [start, end] of watchedIn(face.coding)) context.fillRect(x(start), 0, x(end) - x(start), RULER_HEIGHT);
  drawRuler(context, visible, x, width, height);
  context.fillStyle = COLOURS.gap;
  for (const [start, end] of face.gaps) {
    if (isVisible(start, end)) context.fillRect(x(start), RULER_HEIGHT, Math.max(1, x(end) - x(start)), height);
  }

  const marks = face.coding.marks.filter((mark) => isVisible(mark.start, mark.end) && !isSame(mark, original));
  for (const mark of draft ? [...marks, draft] : marks)
    drawMark(context, mark, x, top(mark.action) + 1, laneHeight - 2);

  const coarseRows = rowAt(face.coarse.times, visible.last) - rowAt(face.coarse.times, visible.first);
  const { times, scores } = coarseRows > width ? face.coarse : face.fine;
  const columns = columnsOf(times, visible, x);
  for (const code of codes) {
    if (scores.has(code)) drawScore(context, columns, scores.get(code), top(code) + 1.5, laneHeight - 3);
  }

  if (state.passage?.id === face.id) {
    context.fillStyle = OUTSIDE_PASSAGE_COLOUR;
    context.fillRect(0, 0, x(state.passage.start), height);
    context.fillRect(x(state.passage.end), 0, width, height);
  }

  const selectedMark = draft ?? marks.find((mark) => isSame(mark, state.selected));
  if (selectedMark) {
    Object.assign(context, { strokeStyle: MARK_COLOURS.selected, lineWidth: 2 });
    context.strokeRect(
      x(selectedMark.start),
      top(selectedMark.action),
      x(selectedMark.end) - x(selectedMark.start),
      laneHeight,
    );
  }
}

function drawRuler(context, { first, last }, x, width, height) {
  const step = TICKS.find((seconds) => (seconds / (last - first)) * width >= MIN_TICK_SPACING) ?? TICKS.at(-1);
  const places = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  context.font = "11px system-ui, sans-serif";
  for (let tick = Math.floor(first / step); tick * step <= last; tick++) {
    const left = Math.round(x(tick * step));
    context.fillStyle = COLOURS.grid;
    context.fillRect(left, 6, 1, height);
    context.fillStyle = COLOURS.text;
    context.fillText(formatTime(tick * step, places), left + 4, 16);
  }
}

function drawMark(context, mark, x, top, height) {
  const [left, width] = [x(mark.start), Math.max(1.5, x(mark.end) - x(mark.start))];
  if (isRejected(mark)) {
    Object.assign(context, { strokeStyle: MARK_COLOURS.rejected, lineWidth: 1 });
    context.beginPath();
    context.rect(left, top + 0.5, width, height - 1);
    context.moveTo(left, top + height);
    context.lineTo(left + width, top);
    context.stroke();
    return;
  }
  const phases = width < 4 ? [] : state.face.coding.phasesOf(mark);
  context.globalAlpha = isUnchecked(mark) ? 0.42 : 1;
  context.fillStyle = width < 4 ? state.study.colours.apex : MARK_COLOURS.plain;
  if (!phases.length) context.fillRect(left, top, width, height);
  for (const [name, start, end] of phases) {
    context.fillStyle = state.study.colours[name] ?? MARK_COLOURS.plain;
    context.fillRect(x(start), top, x(end) - x(start), height);
  }
  context.globalAlpha = 1;
}

/** Groups the visible rows by the column of pixels they fall on. Each group is [x, first row, row after the last]. */
function columnsOf(times, { first, last }, x) {
  const columns = [];
  const stop = Math.min(times.length, rowAt(times, last) + 2);
  for (let row = rowAt(times, first); row < stop; row++) {
    const previous = columns.at(-1);
    if (previous && x(times[row]) - previous[0] < 1) previous[2] = row + 1;
    else columns.push([x(times[row]), row, row + 1]);
  }
  return columns;
}

/** Draws each column's highest score, so that no brief event is lost. The line breaks where the action is unseen. */
function drawScore(context, columns, scores, top, height) {
  let isDrawing = false;
  context.beginPath();
  for (const [x, first, stop] of columns) {
    let highest = -1;
    for (let row = first; row < stop; row++) if (scores[row] !== UNSEEN) highest = Math.max(highest, scores[row]);
    if (highest >= 0) context[isDrawing ? "lineTo" : "moveTo"](x, top + height * (1 - highest / 100));
    isDrawing = highest >= 0;
  }
  Object.assign(context, { strokeStyle: MARK_COLOURS.score, lineWidth: 1 / devicePixelRatio });
  context.stroke();
}

/** Draws the whole recording, with watched and checked time, events, and a box around the visible range. */
function drawOverview(canvas, wholeRange, visible) {
  const { context, width, height } = clearCanvas(canvas);
  const x = (time) => ((time - wholeRange.first) / (wholeRange.last - wholeRange.first)) * width;
  context.fillStyle = WATCHED_COLOUR;
  for (const [start, end] of spansWithout(watchedIn(state.face.coding), state.face.coding.checkedFor(state.filter)))
    context.fillRect(x(start), 0, Math.max(1, x(end) - x(start)), height);
  context.fillStyle = CHECKED_COLOUR;
  for (const [start, end] of state.face.coding.checkedFor(state.filter))
    context.fillRect(x(start), 0, Math.max(1, x(end) - x(start)), height);
  for (const [colour, top, unchecked] of [
    ["#9aa7b6", 4, true],
    ["#1fae7a", height / 2, false],
  ]) {
    context.fillStyle = colour;
    for (const mark of state.face.coding.marks) {
      const isShown = isUnchecked(mark) === unchecked && (!state.filter || mark.action === state.filter);
      if (isShown) context.fillRect(x(mark.start), top, Math.max(1, x(mark.end) - x(mark.start)), height / 2 - 4);
    }
  }
  Object.assign(context, { strokeStyle: "#0b62a4", lineWidth: 1.5 });
  context.strokeRect(x(visible.first) + 1, 1, Math.max(2, x(visible.last) - x(visible.first) - 2), height - 2);
}

// Which range of time is visible, and which lanes are shown.

const INITIAL_SECONDS = 30; // how much of a longer recording is visible when it opens
const MIN_SECONDS = 0.3;

const canvas = $("#lanes canvas");
const visible = { first: 0, last: 1 };
const dragged = { draft: null, original: null };
let codes = [];
let drawn = { face: null, selected: null, lanes: "" };
let isRedrawPending = false;

const wholeRange = () => ({ first: state.face.coding.span[0], last: state.face.coding.span[1] });
export const visibleRange = () => [visible.first, visible.last];
const secondsPerPixel = () => (visible.last - visible.first) / canvas.clientWidth;

/** The time and the action under the pointer. On the ruler there is no action. */
function pointerPosition({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const lane = Math.floor(((clientY - box.top - RULER_HEIGHT) / (box.height - RULER_HEIGHT)) * codes.length);
  return { time: visible.first + (clientX - box.left) * secondsPerPixel(), action: codes[lane] };
}

export function showRange(first, seconds = visible.last - visible.first) {
  const all = wholeRange();
  const length = Math.min(Math.max(seconds, MIN_SECONDS), all.last - all.first || MIN_SECONDS);
  visible.first = clamp(first, all.first, all.last - length);
  visible.last = visible.first + length;
  redraw();
}

export function zoom(factor, centre = clamp(playhead.time, visible.first, visible.last)) {
  const before = visible.last - visible.first;
  const after = Math.max(before / factor, MIN_SECONDS);
  showRange(centre - ((centre - visible.first) * after) / before, after);
}

function redraw() {
  if (isRedrawPending || !state.face) return;
  isRedrawPending = true;
  requestAnimationFrame(() => {
    isRedrawPending = false;
    if (state.view !== "timeline") return;
    drawLanes(canvas, codes, visible, dragged);
    drawOverview($("#overview"), wholeRange(), visible);
    placePlayhead();
    Object.assign(canvas.dataset, visible);
  });
}

function placePlayhead() {
  $("#playhead").style.transform = `translateX(${(playhead.time - visible.first) / secondsPerPixel()}px)`;
}

function scrollIntoRange(start, end) {
  if (start < visible.first || end > visible.last) showRange(start - 0.15 * (visible.last - visible.first));
}

function listLanes() {
  const { coding, coarse } = state.face;
  const used = new Set(coding.marks.map((mark) => mark.action));
  const marked = new Set([...coding.saved.tiers, ...used]);
  const hasLane = (code) =>
    state.hasFewLanes && used.size ? used.has(code) : marked.has(code) || coarse.scores.has(code);
  const actions = state.study.actions.filter(({ code }) => hasLane(code));
  codes = actions.map(({ code }) => code);
  const lanes = JSON.stringify([codes, [...marked].sort(), state.filter]);
  if (lanes === drawn.lanes) return;
  drawn.lanes = lanes;
  const labels = actions.map(({ code, name }) => {
    const label = element("button", { value: code }, element("b", {}, code), element("span", {}, name));
    label.className = marked.has(code) ? "" : "score-only";
    label.title = marked.has(code)
      ? `Go through and check ${code} alone`
      : "Too unsure from this input for events: a score only";
    label.ariaPressed = code === state.filter;
    label.onclick = () => enqueue(() => update({ filter: state.filter === code ? "" : code }));
    return label;
  });
  $("#labels").replaceChildren(...labels);
  $("#labels").style.setProperty("--lanes", codes.length);
}

onUpdate(() => {
  const { face, selected } = state;
  if (!face) return;
  listLanes();
  if (face !== drawn.face) showRange(0, INITIAL_SECONDS);
  if (selected && selected !== drawn.selected) scrollIntoRange(selected.start, selected.end);
  drawn = { ...drawn, face, selected };
  redraw();
});

let lastTime = 0;
playhead.onMove = () => {
  // The view follows a playhead that runs out of it or jumps, but not one that the coder has scrolled away from.
  const wasVisible = lastTime >= visible.first && lastTime <= visible.last;
  const hasJumped = Math.abs(playhead.time - lastTime) > 0.5;
  lastTime = playhead.time;
  if (!dragged.draft && (wasVisible || hasJumped)) scrollIntoRange(playhead.time, playhead.time);
  placePlayhead();
};
let lastWatched = "";
playhead.onWatched = () => {
  // An hour's lanes are slow to draw, so playback redraws them only when the shading has grown by a pixel or two.
  const step = 2 * secondsPerPixel();
  const watched = watchedIn(state.face.coding).flat().map((time) => Math.round(time / step)).join();
  if (watched !== lastWatched) redraw();
  lastWatched = watched;
};
new ResizeObserver(redraw).observe(canvas);

// What the mouse or a finger does in the timeline.

const HIT_RADIUS = 5; // pixels within which a boundary or a brief event is hit
const MIN_DRAG = 3; // pixels; a shorter drag counts as a click
const WHEEL_LINE = 16; // pixels

/** The event under the pointer, and the index of the boundary there, or -1. */
function hitTest({ time, action }) {
  const { coding } = state.face;
  const radius = HIT_RADIUS * secondsPerPixel();
  const distanceTo = (mark) => Math.max(mark.start - time, time - mark.end, 0);
  const near = coding.marks.filter((mark) => mark.action === action && distanceTo(mark) <= radius);
  const selectedMark = near.find((mark) => isSame(mark, state.selected));
  const mark = selectedMark ?? near.sort((one, other) => distanceTo(one) - distanceTo(other))[0];
  if (!mark || isRejected(mark) || (!selectedMark && mark.end - mark.start < 3 * radius)) return { mark, boundary: -1 };
  const distances = boundaries(mark, coding.phasesOf(mark)).map((bound) => Math.abs(bound - time));
  const nearest = Math.min(...distances);
  return { mark, boundary: nearest <= radius ? distances.indexOf(nearest) : -1 };
}

const nearestFrame = (time) => snapToFrame(time + frameDuration() / 2);

// A gesture has `move`, which is called with each pointer event of a drag, and may have `end`, which saves the draft.

function moveGesture(mark, boundary) {
  const { coding } = state.face;
  const phases = coding.phasesOf(mark);
  const [earliest, latest] = coding.freeTimeAt(mark.action, mark.start, mark);
  const movedTo = (time) => {
    if (boundary === 0) return withEnds(mark, clamp(time, earliest, mark.end - frameDuration()), mark.end);
    if (boundary < phases.length) return withPhaseStart(mark, phases, boundary, time, frameDuration());
    return withEnds(mark, mark.start, clamp(time, Math.min(latest, mark.start + frameDuration()), latest));
  };
  return {
    move(event) {
      const time = nearestFrame(pointerPosition(event).time);
      Object.assign(dragged, { original: mark, draft: { ...movedTo(time), origin: "changed" } });
      seek(time);
    },
    end: (draft) => replace(mark, draft),
  };
}

function addGesture({ time, action }) {
  const from = nearestFrame(time);
  const freeTime = state.face.coding.freeTimeAt(action, from);
  return {
    move(event) {
      const to = clamp(nearestFrame(pointerPosition(event).time), ...freeTime);
      dragged.draft = { action, start: Math.min(from, to), end: Math.max(from, to), phases: [], origin: "added" };
      seek(to);
    },
    end: ({ start, end }) => end > start && addEvent({ action }, start, end),
  };
}

function panGesture({ time }) {
  return { move: (event) => showRange(visible.first + time - pointerPosition(event).time) };
}

function gestureAt(down) {
  const position = pointerPosition(down);
  const { mark, boundary } = hitTest(position);
  if (!position.action) return { move: (event) => seek(pointerPosition(event).time) };
  if (boundary >= 0) return moveGesture(mark, boundary);
  return down.shiftKey && (!mark || isRejected(mark)) ? addGesture(position) : panGesture(position);
}

function click(position) {
  const { mark } = hitTest(position);
  if (!mark) return seek(position.time);
  return select({ coding: state.face.coding, mark });
}

let press = null; // { down, gesture, isDrag }

function release() {
  press = null;
  Object.assign(dragged, { draft: null, original: null });
  redraw();
}

canvas.addEventListener("pointerdown", (down) => {
  if (!state.face || down.button !== 0) return;
  if (state.hint) update({ hint: "" });
  canvas.setPointerCapture(down.pointerId);
  press = { down, gesture: gestureAt(down), isDrag: false };
});

canvas.addEventListener("pointermove", (event) => {
  if (press) {
    press.isDrag ||= Math.abs(event.clientX - press.down.clientX) >= MIN_DRAG;
    if (press.isDrag) press.gesture.move(event);
    redraw();
  } else if (state.face) {
    const { mark, boundary } = hitTest(pointerPosition(event));
    canvas.style.cursor = boundary >= 0 ? "ew-resize" : mark ? "pointer" : "";
  }
});

canvas.addEventListener("pointerup", (event) => {
  if (!press) return;
  const [{ gesture, isDrag }, { draft }] = [press, dragged];
  const [{ face }, position] = [state, pointerPosition(event)];
  release();
  enqueue(() => {
    if (state.face !== face) return; // the pointer was on a recording that has been left since
    return isDrag ? draft && gesture.end(draft) : click(position);
  });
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
    if (isZoom) zoom(2 ** clamp(-pixels / 100, -0.5, 0.5), pointerPosition(event).time);
    else showRange(visible.first + pixels * secondsPerPixel());
  },
  { passive: false },
);

function centreOnPointer(event) {
  if (!state.face || event.buttons !== 1) return;
  const { first, last } = wholeRange();
  event.target.setPointerCapture(event.pointerId);
  showRange(first + (event.offsetX / event.target.clientWidth) * (last - first) - (visible.last - visible.first) / 2);
}
$("#overview").addEventListener("pointerdown", centreOnPointer);
$("#overview").addEventListener("pointermove", centreOnPointer);
