// Drawing the timeline: a ruler, and for each action its score, events and phases. Only what is in sight is drawn.

import { freshCanvas } from "./dom.js";
import { isRejected, isSame, isUnchecked } from "./marks.js";
import { state } from "./state.js";
import { clock, rowAt } from "./time.js";

export const RULER = 22; // pixels, as in style.css
const TICKS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200]; // seconds
const TICK_ROOM = 76; // pixels
const UNSEEN = 255; // among scores, which are in hundredths
const COLOURS = { stripe: "#f5f7fa", chosen: "#e9f2fb", grid: "#e3e8ee", text: "#5d6b7a", gap: "#c9d0d8" };
const MARK_COLOURS = { score: "#46556a", plain: "#8d7fd1", rejected: "#b3321f", selected: "#141b24" };

/** `sight` is { first, last } in seconds. `draft` is a mark that is being dragged, in place of its `original`. */
export function drawLanes(canvas, codes, sight, { draft, original }) {
  const { pen, width, height } = freshCanvas(canvas);
  const { face } = state;
  const laneHeight = (height - RULER) / codes.length;
  const x = (time) => ((time - sight.first) / (sight.last - sight.first)) * width;
  const top = (code) => RULER + codes.indexOf(code) * laneHeight;
  const inSight = (start, end) => end >= sight.first && start <= sight.last;

  codes.forEach((code, index) => {
    pen.fillStyle = code === state.filter ? COLOURS.chosen : COLOURS.stripe;
    if (code === state.filter || index % 2 === 0) pen.fillRect(0, top(code), width, laneHeight);
  });
  drawRuler(pen, sight, x, width, height);
  pen.fillStyle = COLOURS.gap;
  for (const [start, end] of face.gaps) {
    if (inSight(start, end)) pen.fillRect(x(start), RULER, Math.max(1, x(end) - x(start)), height);
  }

  const marks = face.coding.marks.filter((mark) => inSight(mark.start, mark.end) && !isSame(mark, original));
  for (const mark of draft ? [...marks, draft] : marks) drawMark(pen, mark, x, top(mark.action) + 1, laneHeight - 2);

  const roughRows = rowAt(face.rough.times, sight.last) - rowAt(face.rough.times, sight.first);
  const { times, scores } = roughRows > width ? face.rough : face.fine;
  const columns = columnsOf(times, sight, x);
  for (const code of codes) {
    if (scores[code]) drawScore(pen, columns, scores[code], top(code) + 1.5, laneHeight - 3);
  }

  const inHand = draft ?? marks.find((mark) => isSame(mark, state.selected));
  if (inHand) {
    Object.assign(pen, { strokeStyle: MARK_COLOURS.selected, lineWidth: 2 });
    pen.strokeRect(x(inHand.start), top(inHand.action), x(inHand.end) - x(inHand.start), laneHeight);
  }
}

function drawRuler(pen, { first, last }, x, width, height) {
  const step = TICKS.find((seconds) => (seconds / (last - first)) * width >= TICK_ROOM) ?? TICKS.at(-1);
  const places = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  pen.font = "11px system-ui, sans-serif";
  for (let tick = Math.floor(first / step); tick * step <= last; tick++) {
    const left = Math.round(x(tick * step));
    pen.fillStyle = COLOURS.grid;
    pen.fillRect(left, 6, 1, height);
    pen.fillStyle = COLOURS.text;
    pen.fillText(clock(tick * step, places), left + 4, 16);
  }
}

function drawMark(pen, mark, x, top, height) {
  const [left, width] = [x(mark.start), Math.max(1.5, x(mark.end) - x(mark.start))];
  if (isRejected(mark)) {
    Object.assign(pen, { strokeStyle: MARK_COLOURS.rejected, lineWidth: 1 });
    pen.beginPath();
    pen.rect(left, top + 0.5, width, height - 1);
    pen.moveTo(left, top + height);
    pen.lineTo(left + width, top);
    pen.stroke();
    return;
  }
  const phases = width < 4 ? [] : state.face.coding.phasesOf(mark);
  pen.globalAlpha = isUnchecked(mark) ? 0.42 : 1;
  pen.fillStyle = width < 4 ? state.study.colours.apex : MARK_COLOURS.plain;
  if (!phases.length) pen.fillRect(left, top, width, height);
  for (const [name, start, end] of phases) {
    pen.fillStyle = state.study.colours[name] ?? MARK_COLOURS.plain;
    pen.fillRect(x(start), top, x(end) - x(start), height);
  }
  pen.globalAlpha = 1;
}

/** The rows in sight, in groups that fall on one column of pixels: each is [x, first row, row after the last]. */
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

/** Each column's highest score, so that no brief event is lost. The line breaks where the action is unseen. */
function drawScore(pen, columns, scores, top, height) {
  let isDrawing = false;
  pen.beginPath();
  for (const [x, first, stop] of columns) {
    let highest = -1;
    for (let row = first; row < stop; row++) if (scores[row] !== UNSEEN) highest = Math.max(highest, scores[row]);
    if (highest >= 0) pen[isDrawing ? "lineTo" : "moveTo"](x, top + height * (1 - highest / 100));
    isDrawing = highest >= 0;
  }
  Object.assign(pen, { strokeStyle: MARK_COLOURS.score, lineWidth: 1 / devicePixelRatio });
  pen.stroke();
}

/** The whole recording: checked events in green, and a frame around the part that is in sight. */
export function drawOverview(canvas, whole, sight) {
  const { pen, width, height } = freshCanvas(canvas);
  const x = (time) => ((time - whole.first) / (whole.last - whole.first)) * width;
  for (const [colour, top, unchecked] of [
    ["#9aa7b6", 4, true],
    ["#1fae7a", height / 2, false],
  ]) {
    pen.fillStyle = colour;
    for (const mark of state.face.coding.marks) {
      const isShown = isUnchecked(mark) === unchecked && (!state.filter || mark.action === state.filter);
      if (isShown) pen.fillRect(x(mark.start), top, Math.max(1, x(mark.end) - x(mark.start)), height / 2 - 4);
    }
  }
  Object.assign(pen, { strokeStyle: "#0b62a4", lineWidth: 1.5 });
  pen.strokeRect(x(sight.first) + 1, 1, Math.max(2, x(sight.last) - x(sight.first) - 2), height - 2);
}
