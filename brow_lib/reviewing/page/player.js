// The playhead and the picture. Playing waits for frames that have not come, and never shows another in their place.

import { $, freshCanvas, setText } from "./dom.js";
import { report } from "./faces.js";
import { drawFrame } from "./portrait.js";
import { follow, hush } from "./sound.js";
import { onUpdate, state } from "./state.js";
import { clamp, clock } from "./time.js";

const LEAD = 0.4; // seconds that are played before and after an event
const LONGEST_TICK = 0.2; // seconds; after a hitch, playing goes on from where it was
const BATCHES_AHEAD = 3;

export const playhead = { time: 0, onMove: () => {} };
let run = null; // while playing: { until, restAt, lastTick }
let shown = { face: null, frame: null };

export function seek(time) {
  pause();
  moveTo(time);
}

export function step(frames) {
  const { reel } = state.face;
  if (reel?.times.length) seek(reel.times[clamp(reel.rowAt(playhead.time) + frames, 0, reel.times.length - 1)]);
}

/** The start of the frame that is shown at this time. */
export function snapped(time) {
  const { reel } = state.face;
  return reel?.times.length ? reel.times[reel.rowAt(time)] : time;
}

export function playEvent(mark) {
  moveTo(mark.start - LEAD);
  play(mark.end + LEAD, state.face.coding.apexOf(mark));
}

export function playOrPause() {
  const [first, last] = state.face.span;
  if (run) return pause();
  if (playhead.time >= last) moveTo(first);
  play(last, last);
}

function play(until, restAt) {
  const own = (run = { until: Math.min(until, state.face.span[1]), restAt, lastTick: null });
  setText($("#play"), "Pause");
  requestAnimationFrame(function again(now) {
    if (run !== own) return;
    tick(now / 1000);
    requestAnimationFrame(again);
  });
}

function pause() {
  run = null;
  hush();
  setText($("#play"), "Play");
}

function tick(now) {
  const { id, reel } = state.face;
  const passed = Math.min(now - (run.lastTick ?? now), LONGEST_TICK);
  run.lastTick = now;
  if (!reel || (reel.times.length && !reel.frame(reel.rowAt(playhead.time), state.isClose))) return hush();
  if (playhead.time >= run.until) return seek(run.restAt);
  moveTo(playhead.time + passed * state.speed);
  if (state.hasSound && state.speed === 1 && reel.times.length) follow(id, playhead.time);
  else hush();
}

function moveTo(time) {
  playhead.time = clamp(time, ...state.face.span);
  playhead.onMove();
  show();
}

function show({ redraw = false } = {}) {
  const { face, isClose } = state;
  if (!face) return;
  const { reel } = face;
  const row = reel?.times.length ? reel.rowAt(playhead.time) : null;
  const frame = row === null ? null : (reel.frame(row, isClose) ?? shown.frame);
  if (row !== null && !state.isStopped) {
    reel.want(row, isClose, run ? BATCHES_AHEAD : 1, show).catch((error) => {
      pause();
      if (error.message !== state.alert && face.lastTrouble !== error.message) {
        face.lastTrouble = error.message;
        report(error);
      }
    });
  }
  setText($("#position"), frame ? `${clock(frame.time)} · frame ${frame.number}` : clock(playhead.time));
  if (frame === shown.frame && !redraw) return;
  shown.frame = frame;
  const canvas = freshCanvas($("#picture"));
  const options = { showsPoints: state.showsPoints, isMarked: face.hasCompany && !isClose };
  if (frame) drawFrame(canvas, frame, reel.names, options);
  const isEmpty = frame && !frame.image && !frame.points.some(Boolean);
  setText($("#stage-note"), reel?.note || (!frame ? "Reading the recording…" : isEmpty ? "No face here" : ""));
}

onUpdate(() => {
  if (state.face !== shown.face) {
    shown = { face: state.face, frame: null };
    seek(state.face.span[0]);
  }
  show({ redraw: true });
});
new ResizeObserver(() => show({ redraw: true })).observe($("#stage"));
