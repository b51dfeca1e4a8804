// Which part of the timeline is in sight, and which lanes it has.

import { $, element } from "./dom.js";
import { frameStep } from "./edits.js";
import { drawLanes, drawOverview, RULER } from "./lanes.js";
import { playhead } from "./player.js";
import { onUpdate, state, update } from "./state.js";
import { clamp } from "./time.js";

const FIRST_SECONDS = 30; // of a longer recording
const LEAST_SECONDS = 0.3;

export const canvas = $("#lanes canvas");
export const sight = { first: 0, last: 1 };
export const dragged = { draft: null, original: null };
let codes = [];
let drawn = { face: null, selected: null, lanes: "" };
let isDue = false;

export const whole = () => ({ first: state.face.span[0], last: state.face.span[1] + frameStep() });
export const secondsAPixel = () => (sight.last - sight.first) / canvas.clientWidth;

/** The time and the action under the pointer. On the ruler there is no action. */
export function under({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const lane = Math.floor(((clientY - box.top - RULER) / (box.height - RULER)) * codes.length);
  return { time: sight.first + (clientX - box.left) * secondsAPixel(), action: codes[lane] };
}

export function look(first, seconds = sight.last - sight.first) {
  const all = whole();
  const length = Math.min(Math.max(seconds, LEAST_SECONDS), all.last - all.first);
  sight.first = clamp(first, all.first, all.last - length);
  sight.last = sight.first + length;
  redraw();
}

export function zoom(factor, about = clamp(playhead.time, sight.first, sight.last)) {
  const before = sight.last - sight.first;
  const after = Math.max(before / factor, LEAST_SECONDS);
  look(about - ((about - sight.first) * after) / before, after);
}

export function redraw() {
  if (isDue || !state.face) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (state.view !== "timeline") return;
    drawLanes(canvas, codes, sight, dragged);
    drawOverview($("#overview"), whole(), sight);
    placePlayhead();
    Object.assign(canvas.dataset, sight);
  });
}

function placePlayhead() {
  $("#playhead").style.transform = `translateX(${(playhead.time - sight.first) / secondsAPixel()}px)`;
}

function bringIntoSight(start, end) {
  if (start < sight.first || end > sight.last) look(start - 0.15 * (sight.last - sight.first));
}

function listLanes() {
  const { coding, rough } = state.face;
  const used = new Set(coding.marks.map((mark) => mark.action));
  const marked = new Set([...coding.saved.tiers, ...used]);
  const hasLane = (code) =>
    state.hasFewLanes && used.size ? used.has(code) : marked.has(code) || code in rough.scores;
  const actions = state.study.actions.filter(({ code }) => hasLane(code));
  codes = actions.map(({ code }) => code);
  const lanes = JSON.stringify([codes, [...marked].sort(), state.filter]);
  if (lanes === drawn.lanes) return;
  drawn.lanes = lanes;
  const labels = actions.map(({ code, name }) => {
    const label = element("button", { value: code }, element("b", {}, code), element("span", {}, name));
    label.className = marked.has(code) ? "" : "score-only";
    label.title = marked.has(code) ? `Go through ${code} alone` : "Too unsure from this input for events: a score only";
    label.ariaPressed = code === state.filter;
    label.onclick = () => update({ filter: state.filter === code ? "" : code });
    return label;
  });
  $("#labels").replaceChildren(...labels);
  $("#labels").style.setProperty("--lanes", codes.length);
}

onUpdate(() => {
  const { face, selected } = state;
  if (!face) return;
  listLanes();
  if (face !== drawn.face) look(0, FIRST_SECONDS);
  if (selected && selected !== drawn.selected) bringIntoSight(selected.start, selected.end);
  drawn = { ...drawn, face, selected };
  redraw();
});

let lastTime = 0;
playhead.onMove = () => {
  // The sight follows a playhead that runs out of it or jumps, but not one that the coder has scrolled away from.
  const wasInSight = lastTime >= sight.first && lastTime <= sight.last;
  const hasJumped = Math.abs(playhead.time - lastTime) > 0.5;
  lastTime = playhead.time;
  if (!dragged.draft && (wasInSight || hasJumped)) bringIntoSight(playhead.time, playhead.time);
  placePlayhead();
};
new ResizeObserver(redraw).observe(canvas);
