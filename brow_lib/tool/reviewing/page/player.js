// The player: fetching frames, drawing them, the sound, and the playhead that drives all three.

import { $, clamp, clearCanvas, formatTime, fromBase64, request, rowAt, setText, TIME_TOLERANCE } from "./helpers.js";
import { InvalidEditError, onUpdate, passageInHand, showError, state } from "./state.js";
import { noteWatched } from "./watching.js";

const BATCH_SIZE = 10; // frames
const MAX_CACHED_BATCHES = 30;

/** Adds an `image` that is ready to be drawn, if the frame has a picture. */
async function decodeFrame({ picture, ...frame }) {
  if (!picture) return frame;
  const image = Object.assign(new Image(), { src: picture });
  await image.decode();
  return { ...frame, image };
}

/** A face's frames, fetched in batches. The server decodes them, so each is exactly the frame that was measured. */
export class FrameSource {
  #batches = new Map();
  #queue = [];
  #isFetching = false;

  static async open(id) {
    const { times, names, note } = await request(`${id}/reel`);
    return Object.assign(new FrameSource(), { id, names, note, times: fromBase64(times, Float64Array) });
  }

  rowAt(time) {
    return rowAt(this.times, time + Math.min(TIME_TOLERANCE, this.frameDuration / 2));
  }

  /** The mean time between frames. */
  get frameDuration() {
    return this.times.length > 1 ? (this.times.at(-1) - this.times[0]) / (this.times.length - 1) : 1 / 30;
  }

  frame(row, isCloseUp) {
    return this.#batches.get(this.#path(row, isCloseUp))?.[row % BATCH_SIZE];
  }

  /** Fetches the batch with this row and `ahead` more batches. They replace any batches still waiting to be fetched. */
  async prefetch(row, isCloseUp, ahead, onArrival) {
    const rows = Array.from({ length: 1 + ahead }, (_, index) => row + index * BATCH_SIZE);
    this.#queue = rows.filter((next) => next < this.times.length).map((next) => this.#path(next, isCloseUp));
    if (this.#isFetching) return;
    this.#isFetching = true; // one request at a time, so that the server's decoder only moves forwards
    try {
      for (let path; (path = this.#queue.find((queued) => !this.#batches.has(queued))); onArrival()) {
        this.#batches.set(path, await Promise.all((await request(path)).frames.map(decodeFrame)));
        if (this.#batches.size > MAX_CACHED_BATCHES) this.#batches.delete(this.#batches.keys().next().value);
      }
    } finally {
      this.#isFetching = false;
    }
  }

  #path(row, isCloseUp) {
    return `${this.id}/frames/${row - (row % BATCH_SIZE)}/${BATCH_SIZE}${isCloseUp ? "?close" : ""}`;
  }
}

// Drawing a frame: its picture with the facial points or, without a picture, a line drawing through the points.

const bothSides = (...parts) => ["right", "left"].map((side) => parts.map((part) => `${side}_${part}`));
const STROKES = [
  ...bothSides("brow_outer", "brow_middle", "brow_inner"),
  ...bothSides("eye_outer", "upper_lid", "eye_inner"),
  ...bothSides("eye_outer", "lower_lid", "eye_inner"),
  ["nose_bridge", "nose_tip"],
  ["right_nostril", "left_nostril"],
  ...["upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip"].map((lip) => [
    "right_lip_corner",
    lip,
    "left_lip_corner",
  ]),
];
const JAW = ["right_temple", "chin", "left_temple"];

/** Fits the frame into the given size. With `showsBox`, a box tells this face from others in the picture. */
export function drawFrame({ context, width, height }, frame, names, { showsPoints = false, showsBox = false } = {}) {
  const scale = Math.min(width / frame.size[0], height / frame.size[1]);
  const [left, top] = [(width - scale * frame.size[0]) / 2, (height - scale * frame.size[1]) / 2];
  const placed = frame.points.map((point) => point && [left + scale * point[0], top + scale * point[1]]);
  const seen = placed.filter(Boolean);
  if (frame.image) context.drawImage(frame.image, left, top, scale * frame.size[0], scale * frame.size[1]);
  if (!seen.length) return;

  const [xs, ys] = [0, 1].map((axis) => seen.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  const size = Math.max(Math.max(...xs) - x, Math.max(...ys) - y);
  if (!frame.image) drawFace(context, (name) => placed[names.indexOf(name)], size);
  if (frame.image && showsBox) {
    Object.assign(context, { strokeStyle: "#ffd166", lineWidth: 1.5 });
    context.strokeRect(x - 0.2 * size, y - 0.3 * size, Math.max(...xs) - x + 0.4 * size, 1.45 * size);
  }
  if (showsPoints) drawDots(context, seen, Math.max(1.2, size / 95));
}

function drawDots(context, points, radius) {
  context.fillStyle = "#4dffb0";
  for (const point of points) {
    context.beginPath();
    context.arc(...point, radius, 0, 2 * Math.PI);
    context.fill();
  }
}

function drawFace(context, pointOf, size) {
  Object.assign(context, { strokeStyle: "#dfe6ee", lineCap: "round", lineJoin: "round" });
  for (const stroke of STROKES) {
    const points = stroke.map(pointOf).filter(Boolean);
    if (!points.length) continue;
    context.lineWidth = size / (stroke[0].includes("brow") || points.length === 1 ? 28 : 70);
    context.beginPath();
    context.moveTo(...points[0]);
    if (points.length === 1) context.lineTo(points[0][0] + 0.1, points[0][1]);
    else if (points.length === 2) context.lineTo(...points[1]);
    else context.quadraticCurveTo(...controlPoint(...points), ...points[2]);
    context.stroke();
  }
  const [right, chin, left] = JAW.map(pointOf);
  if (right && chin && left) {
    const drop = [0, 1].map((axis) => chin[axis] - (right[axis] + left[axis]) / 2);
    const below = (point) => [point[0] + (4 / 3) * drop[0], point[1] + (4 / 3) * drop[1]];
    Object.assign(context, { strokeStyle: "#66778c", lineWidth: size / 70 });
    context.beginPath();
    context.moveTo(...right);
    context.bezierCurveTo(...below(right), ...below(left), ...left);
    context.stroke();
  }
}

/** The control point of the parabola that passes through the middle point. */
const controlPoint = (first, middle, last) => [0, 1].map((axis) => 2 * middle[axis] - (first[axis] + last[axis]) / 2);

// The recording's sound is fetched in chunks, and follows the playhead.

const CHUNK_SECONDS = 10; // each chunk is fetched with one second more, which plays while the next one starts
const MAX_DRIFT = 0.1; // seconds
const MAX_CACHED_CHUNKS = 6;

const audioChunks = new Map();
let audioContext = null;
let playing = null;

function syncAudio(id, time) {
  const start = Math.floor(time / CHUNK_SECONDS) * CHUNK_SECONDS;
  const buffer = audioChunk(id, start);
  if (!buffer) return stopAudio();
  audioChunk(id, start + CHUNK_SECONDS);
  audioContext ??= new AudioContext();
  if (audioContext.state !== "running") return void audioContext.resume();
  if (playing?.buffer === buffer && Math.abs(audioContext.currentTime - playing.origin - time) < MAX_DRIFT) return;
  stopAudio();
  const source = new AudioBufferSourceNode(audioContext, { buffer });
  source.connect(audioContext.destination);
  source.start(0, time - start);
  playing = { source, buffer, origin: audioContext.currentTime - time };
}

function stopAudio() {
  playing?.source.stop();
  playing = null;
}

/** The chunk's audio buffer. It is null while it is being fetched, or if there is no sound. */
function audioChunk(id, start) {
  const path = `${id}/sound/${start}/${CHUNK_SECONDS + 1}`;
  if (!audioChunks.has(path)) {
    audioChunks.set(path, null);
    if (audioChunks.size > MAX_CACHED_CHUNKS) audioChunks.delete(audioChunks.keys().next().value);
    request(path).then(
      ({ samples }) => samples && audioChunks.set(path, bufferOf(fromBase64(samples, Int16Array))),
      () => {}, // fetching the frames reports any fault, so the sound need not
    );
  }
  return audioChunks.get(path);
}

function bufferOf(samples) {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: state.study.soundRate });
  buffer.copyToChannel(
    Float32Array.from(samples, (sample) => sample / 32768),
    0,
  );
  return buffer;
}

// The playhead. Playback waits for a frame that has not arrived, and never shows another in its place.
// A frame has been watched once it was painted, by playing or by a step. On a slow machine, playback slows down.

const EVENT_MARGIN = 0.4; // seconds that are played before and after an event
const MAX_TICK = 0.2; // seconds; after a stall, playback continues from where it was
const MAX_SKIP = 0.04; // seconds between two frames that are shown, where the screen cannot show all
const BATCHES_AHEAD = 3;

export const playhead = { time: 0, onMove: () => {}, onWatched: () => {} };
let playback = null; // while playing: { until, returnTo, lastTick, watchedTo }, all in seconds
let shown = { face: null, frame: null, isPainted: false };
let isStepping = false;
let isInSight = true;
let waiter = null; // { resolve, reject } of a command that waits for the frame at the playhead

export function seek(time) {
  pause();
  isStepping = false;
  moveTo(time);
}

export function stepFrames(count) {
  const { frames } = state.face;
  if (!frames?.times.length) return;
  watchFrame();
  seek(frames.times[clamp(frames.rowAt(playhead.time) + count, 0, frames.times.length - 1)]);
  isStepping = true;
}

/** Whether the coder can see the frame at the playhead. Where an input has no frames, the timeline is all there is. */
function isPresented() {
  const { frames } = state.face;
  if (!frames || !isInSight || state.isOverview || $("dialog[open]")) return false;
  if (!frames.times.length) return true;
  return shown.isPainted && shown.frame === frames.frame(frames.rowAt(playhead.time), state.isCloseUp);
}

/** Notes the frame at the playhead as watched, and the time back to `since`. Returns the time at which it ends. */
function watchFrame(since = Infinity) {
  if (!isPresented()) return undefined;
  const { frames, coding, span } = state.face;
  const row = frames.rowAt(playhead.time);
  const start = frames.times[row] ?? playhead.time;
  const isLast = frames.times.length ? row === frames.times.length - 1 : playhead.time >= span[1];
  const end = isLast ? coding.span[1] : (frames.times[row + 1] ?? playhead.time);
  noteWatched(coding, [Math.min(start, since), end]);
  playhead.onWatched();
  return end;
}

/** The start time of the frame that is shown at `time`. */
export function snapToFrame(time) {
  const { frames } = state.face;
  return frames?.times.length ? frames.times[frames.rowAt(time)] : time;
}

/** Pauses, and resolves to the time of the frame at the playhead once the coder can see that frame. */
export async function shownTime() {
  const arrived = new Promise((resolve, reject) => (waiter = { resolve, reject }));
  seek(playhead.time);
  await arrived;
  seek(snapToFrame(playhead.time));
  return playhead.time;
}

export function playEvent({ start, end }, returnTo) {
  playSpan(start - EVENT_MARGIN, end + EVENT_MARGIN, returnTo);
}

function playSpan(start, end, returnTo) {
  seek(start);
  play(end, returnTo);
}

/** The frame that begins at a passage's end is the next one's. */
export function playPassage({ start, end }, from) {
  playSpan(from, end - 2 * TIME_TOLERANCE, start);
}

/** Within a random passage, playback stops at its end. */
export function playOrPause() {
  if (playback) return pause();
  const [first, last] = state.face.span;
  const passage = passageInHand();
  const isInPassage = passage && passage.start <= playhead.time && playhead.time < passage.end - TIME_TOLERANCE;
  if (isInPassage) playPassage(passage, playhead.time);
  else playSpan(playhead.time >= last ? first : playhead.time, last, last);
}

function play(until, returnTo) {
  const thisPlayback = (playback = { until: Math.min(until, state.face.span[1]), returnTo, lastTick: null });
  setText($("#play"), "Pause");
  requestAnimationFrame(function onAnimationFrame(now) {
    if (playback !== thisPlayback) return;
    tick(now / 1000);
    requestAnimationFrame(onAnimationFrame);
  });
}

function pause() {
  playback = null;
  stopAudio();
  setText($("#play"), "Play");
}

function tick(now) {
  const { id, frames } = state.face;
  const elapsed = Math.min(now - (playback.lastTick ?? now), MAX_TICK);
  playback.lastTick = now;
  if (!isPresented()) return stopAudio();
  playback.watchedTo = watchFrame(playback.watchedTo);
  if (playhead.time >= playback.until) return seek(playback.returnTo);
  moveTo(Math.min(playhead.time + elapsed * state.speed, playback.until, furthestStep(frames)));
  if (state.hasSound && state.speed === 1 && frames.times.length) syncAudio(id, playhead.time);
  else stopAudio();
}

/** How far the playhead may go at once, so that no frame is passed over unseen. */
function furthestStep({ times }) {
  if (!times.length) return Infinity;
  const row = state.face.frames.rowAt(playhead.time);
  const furthest = Math.max(row + 1, rowAt(times, times[row] + MAX_SKIP));
  return furthest + 1 < times.length ? times[furthest + 1] - 2 * TIME_TOLERANCE : Infinity;
}

function moveTo(time) {
  playhead.time = clamp(time, ...state.face.span);
  playhead.onMove();
  showFrame();
}

function showFrame({ redraw = false } = {}) {
  const { face, isCloseUp } = state;
  if (!face) return;
  const { frames } = face;
  const row = frames?.times.length ? frames.rowAt(playhead.time) : null;
  const arrived = row === null ? null : frames.frame(row, isCloseUp);
  const frame = arrived ?? (row === null ? null : shown.frame);
  const isWaiting = !frames || (row !== null && !arrived);
  $("#stage").ariaBusy = isWaiting;
  if (!isWaiting) waiter?.resolve();
  else if (state.isStopped) waiter?.reject(new InvalidEditError("The review has stopped. Run brow review again."));
  if (row !== null && !state.isStopped) {
    frames.prefetch(row, isCloseUp, playback ? BATCHES_AHEAD : 1, showFrame).catch((error) => {
      pause();
      waiter?.reject(error);
      if (error.message !== state.alert && face.lastError !== error.message) {
        face.lastError = error.message;
        showError(error);
      }
    });
  }
  setText($("#position"), arrived ? `${formatTime(frame.time)} · frame ${frame.number}` : formatTime(playhead.time));
  if (frame === shown.frame && !redraw) return;
  if (frame !== shown.frame) notePainting(frame);
  const canvas = clearCanvas($("#picture"));
  const options = { showsPoints: state.showsPoints, showsBox: face.hasOtherFaces && !isCloseUp };
  if (frame) drawFrame(canvas, frame, frames.names, options);
  const isEmpty = frame && !frame.image && !frame.points.some(Boolean);
  setText($("#stage-note"), frames?.note || (!frame ? "Reading the recording…" : isEmpty ? "No face here" : ""));
}

/** The frame is on the screen once an animation frame has come while it was still the one that is drawn. */
function notePainting(frame) {
  Object.assign(shown, { frame, isPainted: false });
  requestAnimationFrame(() => {
    if (shown.frame !== frame || !state.face) return;
    shown.isPainted = true;
    if (isStepping) watchFrame();
  });
}

onUpdate(() => {
  if (state.face !== shown.face) {
    shown = { face: state.face, frame: null, isPainted: false };
    if (state.face) seek(state.face.span[0]);
  }
  if (state.isOverview) pause();
  showFrame({ redraw: true });
});
new ResizeObserver(() => showFrame({ redraw: true })).observe($("#stage"));
new IntersectionObserver((changes) => (isInSight = changes.at(-1).intersectionRatio >= 0.5), {
  threshold: 0.5,
}).observe($("#stage"));
