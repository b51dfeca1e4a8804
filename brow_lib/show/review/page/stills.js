// Small close-ups of the resting face and of an event's apex. They are fetched only when they come into sight.

import { ask } from "./api.js";
import { element } from "./dom.js";
import { report } from "./faces.js";
import { drawFrame } from "./portrait.js";
import { decoded } from "./reel.js";

const SIDE = 280; // pixels
const KEPT = 400;

const fetched = new Map();
const inSight = new Set(); // canvases that are still blank
let isFetching = false;

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting) inSight.add(target);
    else inSight.delete(target);
  }
  fill();
});

/** Two figures. Where the rest is the person's, from other recordings, the event's own start stands in. */
export function restAndApex(coding, mark) {
  const before = coding.rest === null ? ["start", mark.start] : ["rest", coding.rest];
  return [before, ["apex", coding.apexOf(mark)]].map(([caption, time]) => {
    const canvas = element("canvas", { width: 1, height: 1 });
    canvas.dataset.path = `${coding.id}/still/${time.toFixed(4)}?${coding.saved.analysis.slice(0, 8)}`;
    watcher.observe(canvas);
    return element("figure", {}, canvas, element("figcaption", {}, caption));
  });
}

async function fill() {
  if (isFetching) return;
  isFetching = true;
  try {
    for (const canvas of inSight) {
      inSight.delete(canvas);
      watcher.unobserve(canvas);
      if (canvas.isConnected) draw(canvas, await stillAt(canvas.dataset.path));
    }
  } catch (error) {
    report(error);
  } finally {
    isFetching = false;
  }
}

async function stillAt(path) {
  if (!fetched.has(path)) fetched.set(path, await decoded(await ask(path)));
  if (fetched.size > KEPT) fetched.delete(fetched.keys().next().value);
  return fetched.get(path);
}

function draw(canvas, still) {
  if (!still?.size) return;
  Object.assign(canvas, { width: SIDE, height: SIDE });
  drawFrame({ pen: canvas.getContext("2d"), width: SIDE, height: SIDE }, still, still.names);
  canvas.dataset.frame = still.number;
}
