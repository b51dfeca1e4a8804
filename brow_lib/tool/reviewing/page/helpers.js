// Helpers that know nothing of the review: requests to the server, elements, and times.

// Requests. Addresses are relative, so that each includes the secret key in the address of the page.

export class UnreachableError extends Error {}

export async function request(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`api/${path}`, body && options);
    text = await response.text();
  } catch {
    throw new UnreachableError("The review has stopped. Run brow review again, and open the address that it prints.");
  }
  if (response.status === 422) throw new Error(JSON.parse(text).trouble);
  if (!response.ok) throw new Error(`The server could not answer (${response.status}). Its terminal may say why.`);
  return JSON.parse(text);
}

/** Decodes base64 text into a typed array of the given type. */
export function fromBase64(text, ArrayType) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new ArrayType(bytes.buffer);
}

// Elements. Text always enters the page as text, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Leaves the element alone if it already has this text, so that a screen reader does not repeat it. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Clears a canvas and matches it to the screen's resolution. The context draws in CSS pixels. */
export function clearCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

// Times are in seconds, as in the tables.

export const TIME_TOLERANCE = 0.001; // closer times count as equal, because ELAN keeps whole milliseconds

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The index of the last of the increasing `times` that is not after `time`, or 0 if all are after it. */
export function rowAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function formatTime(time, places = 2) {
  const rounded = Math.max(0, Number(time.toFixed(places)));
  const seconds = (rounded % 60).toFixed(places).padStart(places ? places + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

// A span is [start, end]. Lists of them are in order, and do not overlap.

const lasts = ([start, end]) => end - start > TIME_TOLERANCE;

export const secondsIn = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);

export function spansWithin(spans, [first, last]) {
  return spans.map(([start, end]) => [Math.max(start, first), Math.min(end, last)]).filter(lasts);
}

export function spansWithout(spans, taken) {
  const without = (left, [first, last]) =>
    left.flatMap((span) => [...spansWithin([span], [-Infinity, first]), ...spansWithin([span], [last, Infinity])]);
  return taken.reduce(without, spans);
}

/** From spans in any order, which may overlap. */
export function joinedSpans(spans) {
  const joined = [];
  for (const [start, end] of spans.toSorted((one, other) => one[0] - other[0])) {
    const last = joined.at(-1);
    if (last && start <= last[1] + TIME_TOLERANCE) last[1] = Math.max(last[1], end);
    else joined.push([start, end]);
  }
  return joined;
}

export const columnCount = (grid) => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
